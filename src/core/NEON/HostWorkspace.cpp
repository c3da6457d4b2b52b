#include "src/core/NEON/HostWorkspace.h"

#include "src/core/plan/Counting.h"

#include <atomic>
#include <memory>

namespace normkit::cpu
{
namespace
{
/// Sizes grow in steps of this, so that most layers can use the first buffer that any of them made. Pages that are
/// never touched cost nothing.
constexpr size_t size_step = 256 << 10;

struct Buffer
{
    explicit Buffer(size_t wanted) : size(round_up(wanted, size_step)), bytes(new char[size + host_alignment]) {}

    size_t size;
    std::unique_ptr<char[]> bytes;
};

/// Buffers beyond these are freed after use.
std::array<std::atomic<Buffer *>, 64> idle_buffers;

/// At exit, or when the library is unloaded. A later layer just makes another.
[[gnu::destructor]] void free_idle_buffers()
{
    for (std::atomic<Buffer *> &idle : idle_buffers)
    {
        delete idle.exchange(nullptr);
    }
}

Buffer *take_idle_buffer()
{
    // One look can miss them all, while other threads take those ahead of it and return those behind.
    constexpr size_t looks = 4;
    for (size_t index = 0; index < looks * idle_buffers.size(); ++index)
    {
        std::atomic<Buffer *> &idle = idle_buffers[index % idle_buffers.size()];
        if (idle.load(std::memory_order_relaxed) != nullptr)
        {
            if (Buffer *buffer = idle.exchange(nullptr, std::memory_order_acquire))
            {
                return buffer;
            }
        }
    }
    return nullptr;
}

struct ReturnBuffer
{
    void operator()(Buffer *buffer) const
    {
        for (std::atomic<Buffer *> &idle : idle_buffers)
        {
            if (Buffer *none = nullptr; idle.compare_exchange_strong(none, buffer, std::memory_order_release))
            {
                return;
            }
        }
        delete buffer;
    }
};
} // namespace

void lend_host_workspace(size_t size, const Callback<Location> &use)
{
    std::unique_ptr<Buffer, ReturnBuffer> buffer(take_idle_buffer());
    if (buffer == nullptr || buffer->size < size)
    {
        delete buffer.release();
        buffer.reset(new Buffer(size));
    }
    use({nullptr, round_up(reinterpret_cast<uintptr_t>(buffer->bytes.get()), host_alignment)});
}
} // namespace normkit::cpu
