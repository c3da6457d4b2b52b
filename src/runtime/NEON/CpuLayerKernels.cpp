#include "arm_compute/core/NEON/kernels/NENormalizationLayerExKernel.h"
#include "arm_compute/core/NEON/kernels/NEPixelWiseMultiplicationKernel.h"
#include "arm_compute/runtime/NEON/functions/NEPixelWiseMultiplication.h"
#include "src/core/NEON/Workers.h"
#include "src/core/plan/Refusal.h"
#include "src/core/plan/Roles.h"
#include "src/runtime/NEON/CpuExecutor.h"

namespace arm_compute
{
namespace
{
using namespace detail;

constexpr size_t elements_per_step = 16 << 10;
constexpr size_t max_steps = 256;

/// Does, on the calling thread, the share of a driver's work that a part of the kernel's window stands for.
class WindowShare final : public normkit::cpu::IWorkers
{
public:
    WindowShare(const Window &part, const Window &whole) : _part(part), _steps(whole.num_iterations(Window::DimY)) {}

    size_t count() const override { return 1; }

    void run(size_t units, size_t /*elements*/, const normkit::cpu::RangeTask &task) const override
    {
        const normkit::cpu::Range range = normkit::cpu::units_in(_part, _steps, units);
        if (range.count != 0)
        {
            task(range);
        }
    }

private:
    const Window &_part;
    size_t _steps;
};

/// How far the window reaches past the edges of an XY plane, and no further than the plane is long.
BorderSize window_border(const LayerDescriptor &layer, const ITensorInfo &input)
{
    const Roles roles = roles_of(layer, input.data_layout());
    const auto reach = [&](size_t dimension, size_t distance) {
        return static_cast<unsigned int>(roles.reduces(dimension) ? std::min(distance, input.dimension(dimension)) : 0);
    };
    const size_t before = layer.local_response.reach_before();
    const size_t after = layer.local_response.reach_after();
    return {reach(1, before), reach(0, after), reach(1, after), reach(0, before)};
}
} // namespace

void CpuLayerKernel::bind(const LayerDescriptor &layer, const Operands<ITensor> &tensors)
{
    _operator = std::make_shared<Operator>(layer, infos_of(tensors), normkit::cpu::make_executor);
    _tensors = tensors;
    const size_t steps = std::clamp<size_t>(_operator->plan().plan.num_elements() / elements_per_step, 1, max_steps);
    Window window;
    window.set(Window::DimY, Window::Dimension(0, static_cast<int>(steps)));
    IKernel::configure(window);
}

void CpuLayerKernel::run(const Window &window, const ThreadInfo & /*info*/)
{
    LayerPlan scratch;
    Locations locations;
    const Pass &plan = configured(_operator).resolve(_tensors, scratch, locations).plan;
    if (plan.num_elements() != 0)
    {
        BorderSize border = border_size();
        border.limit(_tensors[ResidualBefore]->info()->padding());
        static_cast<const normkit::cpu::CpuExecutor &>(_operator->executor())
            .run(plan, locations, WindowShare(window, this->window()), border);
    }
}

void NEPixelWiseMultiplicationKernel::configure(const ITensor *input1, const ITensor *input2, ITensor *output,
                                                float scale, ConvertPolicy /*overflow_policy*/,
                                                RoundingPolicy /*rounding_policy*/)
{
    bind(describe_multiplication(scale), with_second(operands<ITensor>(input1, output), input2));
}

Status NEPixelWiseMultiplicationKernel::validate(const ITensorInfo *input1, const ITensorInfo *input2,
                                                 const ITensorInfo *output, float scale, ConvertPolicy overflow_policy,
                                                 RoundingPolicy rounding_policy)
{
    return NEPixelWiseMultiplication::validate(input1, input2, output, scale, overflow_policy, rounding_policy);
}

void NENormalizationLayerExKernel::configure(const ITensor *input, const ITensor *input_squared, ITensor *output,
                                             const NormalizationLayerInfo &norm_info)
{
    const LayerDescriptor layer = describe_local_response(norm_info);
    const Operands<ITensor> tensors = with_second(operands<ITensor>(input, output), input_squared);
    const Operands<ITensorInfo> infos = infos_of(tensors);
    validate(infos[Input], infos[ResidualBefore], infos[Output], norm_info).throw_if_error();

    BorderSize border = window_border(layer, *input->info());
    if (input_squared->info()->is_resizable())
    {
        input_squared->info()->extend_padding(border);
    }
    border.limit(input_squared->info()->padding());
    bind(layer, tensors);
    _border = border;
}

Status NENormalizationLayerExKernel::validate(const ITensorInfo *input, const ITensorInfo *input_squared,
                                              const ITensorInfo *output, const NormalizationLayerInfo &norm_info)
{
    const LayerDescriptor layer = describe_local_response(norm_info);
    if (input_squared == nullptr)
    {
        return refuse(layer, "input_squared is null; this call needs it");
    }
    return validate_layer(layer, with_second(operands(input, output), input_squared));
}
} // namespace arm_compute
