#include "src/core/NEON/CpuBackend.h"

#include "src/core/NEON/Copying.h"
#include "src/core/NEON/CpuPaths.h"
#include "src/core/NEON/Gradients.h"
#include "src/core/NEON/HostWorkspace.h"
#include "src/core/NEON/LocalResponse.h"
#include "src/core/NEON/Normalize.h"
#include "src/core/NEON/Pixels.h"
#include "src/core/NEON/Quantization.h"
#include "src/core/plan/Build.h"

#include <optional>

namespace normkit::cpu
{
namespace
{
/// A layer with less work than this is done before a sleeping thread would have woken. Measured on AMD Zen 3.
constexpr size_t min_shared_tasks = 3;

bool is_response(const Pass &pass)
{
    return is_built(Kind::LocalResponse) &&
           (pass.operation == Operation::LocalResponse || pass.operation == Operation::LocalResponseBackward);
}

/// In elements of a plain layer.
size_t cost_per_element(const Pass &pass)
{
    const bool is_slow = is_response(pass) || is_long(KernelActivation(pass.activation).epilogue) || pass.has(Gate);
    const bool has_more_streams = (pass.operands & set_of(ResidualBefore, ResidualAfter, InputBias)) != 0;
    return is_slow ? 4 : has_more_streams || pass.operation == Operation::Pixels ? 2 : 1;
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
        _normalization.reset();
        _rows = nullptr;
        if (has_backward && pass.operation == Operation::NormalizeBackward)
        {
            return _demand = gradients_demand(_gradient_tiling.emplace(pass));
        }
        if (is_response(pass))
        {
            const size_t floats = _slicing.emplace(pass).floats;
            _demand.scratch_per_thread = floats <= stack_floats ? 0 : round_up(floats * sizeof(float), host_alignment);
            return _demand;
        }
        if ((is_built(Kind::Pixels) && pass.operation == Operation::Pixels) || quantizes_rows(pass) ||
            copies_elements(pass))
        {
            return _demand;
        }
        const Normalization &driver = _normalization.emplace(_kernels, pass);
        _demand.shared_scratch = round_up(driver.shared_scratch(), host_alignment);
        _demand.scratch_per_thread = round_up(driver.scratch_per_thread(), host_alignment);
        _rows = driver.single_rows().is_possible() && driver.single_rows().is_few() ? &driver.single_rows() : nullptr;
        return _demand;
    }

    void run(const Locations &locations, const Resources &resources) const override
    {
        if (_rows == nullptr || _rows->count() != 1 || resources.share.total != 1)
        {
            return run_any(locations, resources);
        }
        if (!_rows->normalize_first(locations))
        {
            finish_rows(locations, {{0, 1}, 1});
        }
    }

private:
    // These two are not inlined, so that a decode step saves no registers for them.

    __attribute__((noinline)) void run_any(const Locations &locations, const Resources &resources) const
    {
        if (_rows != nullptr)
        {
            if (const SingleRows::Rest rest = _rows->normalize(locations, resources.share.of(_rows->count()));
                rest.rows.count != 0)
            {
                finish_rows(locations, rest);
            }
            return;
        }
        const Invocation invocation{_kernels, *_pass, locations};
        const Workers workers(resources, _demand, _task_size);
        if (_normalization)
        {
            _normalization->run(invocation, workers);
        }
        else if (has_backward && _pass->operation == Operation::NormalizeBackward)
        {
            compute_gradients(invocation, *_gradient_tiling, workers);
        }
        else if (is_built(Kind::Pixels) && _pass->operation == Operation::Pixels)
        {
            normalize_pixels(invocation, workers);
        }
        else if (quantizes_rows(*_pass))
        {
            quantize_rows(invocation, workers);
        }
        else if (copies_elements(*_pass))
        {
            copy_elements(invocation, workers);
        }
        else if (has_backward && is_response(*_pass) && _pass->operation != Operation::LocalResponse)
        {
            differentiate_local_response(invocation, *_slicing, workers);
        }
        else if (is_built(Kind::LocalResponse))
        {
            normalize_local_response(invocation, *_slicing, workers);
        }
    }

    __attribute__((noinline)) void finish_rows(const Locations &locations, const SingleRows::Rest &rest) const
    {
        _normalization->finish_rows({_kernels, *_pass, locations}, rest, nullptr);
    }

    const SingleRows *_rows = nullptr; ///< The normalization's, if it has a few that can go that way.
    const Kernels &_kernels;
    const Pass *_pass = nullptr;
    size_t _task_size = 0;
    Demand _demand;
    std::optional<Normalization> _normalization;
    std::optional<Slicing> _slicing;
    std::optional<GradientTiling> _gradient_tiling;
};

class CpuBackend final : public Backend
{
public:
    std::unique_ptr<Runner> make_runner() const override { return std::make_unique<CpuRunner>(_kernels); }
    /// With its input and output, a slab takes about 100 KB, which any L2 holds.
    Abilities abilities() const override { return {16 << 10, false, false}; }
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
