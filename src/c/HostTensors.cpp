#ifdef NORMKIT_OPENCL

#include "src/c/HostTensors.h"

#include "src/c/HostCopy.h"
#include "src/core/CL/ClBackend.h"
#include "src/core/CL/Import.h"
#include "src/core/threads/Claim.h"

namespace normkit::c
{
namespace
{
/// A smaller tensor is copied even where the device could use it in place. Guessed: copying this much takes as long
/// as a driver does to make a buffer and map its pages.
constexpr size_t min_borrowed = size_t{256} << 10;

/// A copy's buffer is let go after the run if it is larger. Guessed: it holds any activation of a model that fits a
/// phone, and one huge array does not tie up the device's memory for good.
constexpr size_t max_kept_copy = size_t{256} << 20;

/// OpenCL leaves two buffers over the same host memory undefined, and threads often share an input. So one run at a
/// time borrows, and any others copy.
std::atomic<unsigned int> borrower{0};

/// The buffers that stand for one run's host tensors: the tensors' own memory, or the queue's buffers for copies.
class HostBuffers
{
public:
    HostBuffers(const Plan &plan, const Locations &on_host, cl_command_queue queue)
        : _layer(plan.description()), _on_host(on_host), _queue(queue),
          _memory(static_cast<const opencl::ClBackend &>(plan.backend()).memory_for(queue)),
          _lock(_memory->host_copies_mutex)
    {
    }
    HostBuffers(const HostBuffers &) = delete;
    HostBuffers &operator=(const HostBuffers &) = delete;
    ~HostBuffers()
    {
        for (opencl::ReusedBuffer &buffer : _memory->host_copies)
        {
            if (buffer.size() > max_kept_copy)
            {
                buffer = {};
            }
        }
    }

    HostCopy copy_of(Operand operand) const { return {_layer[operand], address_of(operand)}; }

    /// It has the operand's elements, if that is read.
    cl_mem provide(Operand operand)
    {
        const HostCopy copy = copy_of(operand);
        if (cl_mem own = copy.size() >= min_borrowed && !copy.closes_gaps() ? borrow(operand) : nullptr)
        {
            return own;
        }
        _copied |= set_of(operand);
        cl_mem buffer = copy_buffer(operand);
        if ((read_operands & set_of(operand)) != 0)
        {
            copy.upload(*_memory->programs, _queue, buffer);
        }
        return buffer;
    }

    /// Waits, and leaves the results in the host's memory.
    void fetch_results()
    {
        for (std::unique_ptr<opencl::Import> &borrowed : _borrowed)
        {
            if (borrowed != nullptr)
            {
                borrowed->map(_queue, true);
                borrowed = nullptr;
            }
        }
        for (const Operand operand : OperandsIn(_copied & _layer.overwritten()))
        {
            copy_of(operand).download(*_memory->programs, _queue, copy_buffer(operand));
        }
    }

private:
    char *address_of(Operand operand) const { return reinterpret_cast<char *>(_on_host[operand].address); }

    cl_mem copy_buffer(Operand operand) const
    {
        return _memory->host_copies[operand].at_least(*_memory->programs, copy_of(operand).size(), true);
    }

    /// Null if it has to be copied.
    cl_mem borrow(Operand operand)
    {
        const size_t size = _layer[operand].span;
        bool is_written = false;
        for (const Operand other : OperandsIn(_layer.given))
        {
            if (!reaches_into(_on_host[operand], size, _on_host[other], _layer[other]))
            {
                continue;
            }
            if (_borrowed[other] != nullptr)
            {
                const bool is_same = address_of(other) == address_of(operand) && _layer[other].span == size;
                return is_same ? _borrowed[other]->buffer() : nullptr;
            }
            is_written |= (_layer.overwritten() & set_of(other)) != 0;
        }
        if (_claim ? *_claim : _claim.emplace(borrower))
        {
            _borrowed[operand] =
                opencl::Import::borrow(*_memory->programs, _queue, address_of(operand), size, !is_written);
        }
        return _borrowed[operand] != nullptr ? _borrowed[operand]->buffer() : nullptr;
    }

    const Description &_layer;
    const Locations &_on_host;
    cl_command_queue _queue;
    const std::shared_ptr<opencl::QueueMemory> _memory;
    const std::lock_guard<opencl::Mutex> _lock;
    std::optional<Claim> _claim;
    std::array<std::unique_ptr<opencl::Import>, num_operands> _borrowed;
    OperandSet _copied = 0;
};

void with_plan(const Backend &backend, const PlanCache *plans, const Call &call, const Callback<const Plan &> &use)
{
    if (plans != nullptr)
    {
        return plans->with_plan(call, use);
    }
    Plan plan;
    plan.make(backend, [&](Description &layer) { call.describe(layer); });
    use(plan);
}
} // namespace

void run_with_host_tensors(const Plan &plan, const PlanCache *plans, const Call &call, const Locations &locations,
                           const Context &context, cl_command_queue queue)
{
    HostBuffers buffers(plan, locations, queue);
    Locations on_device = locations;
    // The call as the device sees it.
    std::array<normkit_tensor, num_operands> tensors;
    std::array<std::array<int64_t, max_rank>, num_operands> strides;
    std::copy(call.begin(), call.end(), tensors.begin());
    bool closes_gaps = false;
    for (size_t index = 0; index < plan.description().num_given; ++index)
    {
        if (tensors[index].memory != NORMKIT_HOST_POINTER)
        {
            continue;
        }
        const Operand operand = plan.description().views()[index].operand;
        // The gradients of an empty input's parameters are still written.
        if (plan.description()[operand].count == 0)
        {
            on_device[operand] = {};
            continue;
        }
        on_device[operand] = {buffers.provide(operand), 0};
        if (const HostCopy copy = buffers.copy_of(operand); copy.closes_gaps())
        {
            copy.get_strides(strides[index].data());
            tensors[index].strides = strides[index].data();
            closes_gaps = true;
        }
    }

    const auto enqueue = [&](const Plan &chosen) { chosen.run(on_device, context); };
    closes_gaps ? with_plan(plan.backend(), plans, call.with(tensors.data()), enqueue) : enqueue(plan);
    buffers.fetch_results();
}
} // namespace normkit::c

#endif
