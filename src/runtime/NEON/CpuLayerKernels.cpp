#include "arm_compute/core/NEON/kernels/NENormalizationLayerExKernel.h"
#include "arm_compute/core/NEON/kernels/NEPixelWiseMultiplicationKernel.h"
#include "arm_compute/runtime/NEON/functions/NEPixelWiseMultiplication.h"
#include "arm_compute/runtime/Scheduler.h"
#include "src/runtime/NEON/CpuOperator.h"

namespace arm_compute
{
namespace
{
using namespace detail;

constexpr size_t elements_per_step = 16 << 10;
constexpr size_t max_steps = 256;
/// More threads than this are rare, and allocate theirs on first use.
constexpr size_t max_reserved_workspaces = 16;

LayerDescriptor describe_with_squares(const NormalizationLayerInfo &info)
{
    LayerDescriptor layer = describe(info);
    layer.takes_squares = true;
    return layer;
}

const ITensorInfo *info_of(const ITensor *tensor)
{
    return tensor != nullptr ? tensor->info() : nullptr;
}

/// How far the window reaches past the edges of an XY plane, and no further than the plane is long.
BorderSize window_border(const LayerDescriptor &layer, const ITensorInfo &input)
{
    const normkit::AxisSet spanned = named_axes(layer, input.data_layout());
    const auto reach = [&](size_t dimension, size_t distance)
    {
        return static_cast<unsigned int>(
            normkit::contains(spanned, dimension) ? std::min(distance, input.dimension(dimension)) : 0);
    };
    const size_t before = layer.local_response.reach_before();
    const size_t after = layer.local_response.reach_after();
    return {reach(1, before), reach(0, after), reach(1, after), reach(0, before)};
}
} // namespace

void CpuLayerKernel::bind(const LayerDescriptor &layer, const Operands<ITensor> &tensors)
{
    const auto bound = std::make_shared<BoundOperator>(layer, Tensors(layer, tensors), cpu_operators(layer));
    const normkit::Plan &plan = bound->op().configured();
    const size_t steps =
        std::clamp<size_t>(plan.description()[normkit::Output].count / elements_per_step, 1, max_steps);
    // Each of the scheduler's threads runs its part as a caller of its own.
    plan.reserve_workspace({}, std::min<size_t>({steps, Scheduler::get().num_threads(), max_reserved_workspaces}));
    _bound = bound;
    Window window;
    window.set(Window::DimY, Window::Dimension(0, static_cast<int>(steps)));
    IKernel::configure(window);
}

void CpuLayerKernel::run(const Window &window, const ThreadInfo & /*info*/)
{
    const BoundOperator &bound = configured(_bound);
    if (window.num_iterations_total() != 0)
    {
        normkit::Context context;
        context.resources.share = {static_cast<size_t>(window.y().start()), this->window().num_iterations(Window::DimY),
                                   static_cast<size_t>(window.y().end() - window.y().start())};
        bound.run(context);
    }
}

void NEPixelWiseMultiplicationKernel::configure(const ITensor *input1, const ITensor *input2, ITensor *output,
                                                float scale, ConvertPolicy /*overflow_policy*/,
                                                RoundingPolicy /*rounding_policy*/)
{
    bind(describe_multiplication(scale), operands<ITensor>(input1, output).with(ACL_SRC_1, input2));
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
    validate(info_of(input), info_of(input_squared), info_of(output), norm_info).throw_if_error();
    LayerDescriptor layer = describe_with_squares(norm_info);
    BorderSize border = window_border(layer, *input->info());
    if (input_squared->info()->is_resizable())
    {
        input_squared->info()->extend_padding(border);
    }
    border.limit(input_squared->info()->padding());
    layer.border = border;
    bind(layer, operands<ITensor>(input, output).with(ACL_SRC_1, input_squared));
    _border = border;
}

Status NENormalizationLayerExKernel::validate(const ITensorInfo *input, const ITensorInfo *input_squared,
                                              const ITensorInfo *output, const NormalizationLayerInfo &norm_info)
{
    return validate_layer(describe_with_squares(norm_info), operands(input, output).with(ACL_SRC_1, input_squared));
}
} // namespace arm_compute
