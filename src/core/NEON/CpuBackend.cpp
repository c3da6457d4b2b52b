#include "src/core/NEON/CpuBackend.h"

#include "src/core/NEON/CpuPaths.h"
#include "src/core/NEON/Drivers.h"
#include "src/core/NEON/Epilogue.h"
#include "src/core/NEON/HostWorkspace.h"

#include <variant>

namespace normkit::cpu
{
namespace
{
/// A layer with less work than this is done before a sleeping thread would have woken. Measured on AMD Zen 3.
constexpr size_t min_shared_tasks = 3;

/// In elements of a plain layer.
size_t cost_per_element(const Pass &pass)
{
    const bool is_slow = pass.operation == Operation::LocalResponse || is_long(Epilogue(pass.activation).finish);
    return is_slow ? 4 : pass.has(ResidualBefore) || pass.has(ResidualAfter) ? 2 : 1;
}

class CpuRunner final : public Runner
{
public:
    explicit CpuRunner(const Kernels &kernels) : _kernels(kernels) {}

    Demand prepare(const Pass &pass) override
    {
        _pass = &pass;
        _task_size = task_elements / cost_per_element(pass);
        const size_t tasks = pass.num_elements() / _task_size;
        _demand = {0, 0, tasks >= min_shared_tasks ? tasks : 1};
        if (pass.operation == Operation::LocalResponse)
        {
            _demand.scratch_per_thread = round_up(_cut.emplace<Slicing>(pass).floats * sizeof(float), host_alignment);
        }
        else
        {
            _cut.emplace<Tiling>(pass);
        }
        return _demand;
    }

    void run(const Locations &locations, const Resources &resources) const override
    {
        const Work work{_kernels, *_pass, locations};
        const Workers workers(resources, _demand, _task_size);
        const auto *tiling = std::get_if<Tiling>(&_cut);
        tiling != nullptr ? normalize(work, *tiling, workers)
                          : normalize_local_response(work, *std::get_if<Slicing>(&_cut), workers);
    }

private:
    const Kernels &_kernels;
    const Pass *_pass = nullptr;
    size_t _task_size = 0;
    Demand _demand;
    std::variant<std::monostate, Tiling, Slicing> _cut;
};

class CpuBackend final : public Backend
{
public:
    std::unique_ptr<Runner> make_runner() const override { return std::make_unique<CpuRunner>(_kernels); }
    /// With its input and output, a slab takes about 100 KB, which any L2 holds.
    size_t slab_elements() const override { return 16 << 10; }
    size_t alignment() const override { return host_alignment; }
    void lend_workspace(size_t size, void * /*queue*/, const Callback<Location> &use) const override
    {
        lend_host_workspace(size, use);
    }

private:
    const Kernels &_kernels = *active_path().kernels;
};
} // namespace

std::unique_ptr<Backend> make_backend()
{
    return std::make_unique<CpuBackend>();
}
} // namespace normkit::cpu
