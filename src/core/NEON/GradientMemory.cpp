#include "src/core/NEON/GradientMemory.h"

#include <cmath>

namespace normkit::cpu
{
namespace
{
/// Reading these from L2 costs less than working them out again. Measured on AMD Zen 5.
constexpr size_t max_kept_slopes = 96 << 10;
} // namespace

TileMemory::TileMemory(const GradientTiling &tiling, Arena &arena)
    : stride(Arena::stride(tiling.tile_groups)), sums(arena.take<double>(tiling.tile_groups, 2 * tiling.num_parts))
{
    float *const first = arena.take<float>(tiling.tile_groups, 7);
    const auto array = [&](size_t index)
    { return reinterpret_cast<float *>(reinterpret_cast<uintptr_t>(first) + index * stride * sizeof(float)); };
    groups = {first, array(1), array(2), array(3), array(4), array(5)};
    counts = array(6);
}

SharedMemory::SharedMemory(const GradientTiling &tiling, Arena &arena)
    : stride(Arena::stride(tiling.pass.num_parameters)), gamma(arena.take<float>(tiling.pass.num_parameters)),
      beta(arena.take<float>(tiling.pass.num_parameters)),
      slots(arena.take<double>(tiling.pass.num_parameters, 2 * tiling.num_slots))
{
}

BlockMemory::BlockMemory(const GradientTiling &tiling, Arena &arena)
    : capacity(round_up(tiling.block_lanes * tiling.block_rows, 4 * max_width)),
      keeps_slopes(tiling.num_parts == 1 && tiling.pass.statistics == Statistics::Measured &&
                   tiling.num_blocks * capacity <= max_kept_slopes)
{
    const Pass &pass = tiling.pass;
    Ramp ramp;
    const bool has_slopes =
        pass.activation.function != Activation::Function::Identity && !is_ramp(pass.activation, ramp);
    slopes = has_slopes ? arena.take<float>(capacity, keeps_slopes ? tiling.num_blocks : 1) : nullptr;

    const bool has_pending = tiling.form == GradientForm::ParametersByLane && tiling.num_slots != 0;
    const size_t pending = tiling.down->step.parameter != 0 ? capacity : tiling.block_lanes;
    pending_gamma = has_pending ? arena.take<float>(pending) : nullptr;
    pending_beta = has_pending ? arena.take<float>(pending) : nullptr;

    for (const Operand stream : OperandsIn(pass.operands & stream_operands))
    {
        if (pass.packs.size != 1 || tiling.lanes < max_width ||
            pass.lanes.step.bytes[stream] != size_of(pass.encodings[stream].storage))
        {
            staged[stream] = arena.take<float>(capacity);
        }
    }
}

bool is_ramp(const Activation &activation, Ramp &ramp)
{
    using Function = Activation::Function;
    const Function function = activation.function;
    const bool is_bounded = function == Function::BoundedRelu || function == Function::LuBoundedRelu;
    ramp = {function == Function::LuBoundedRelu ? activation.b : 0.f,
            is_bounded ? std::nextafter(activation.a, -INFINITY) : INFINITY,
            function == Function::LeakyRelu ? activation.a : 0.f};
    return is_bounded || function == Function::Relu || function == Function::LeakyRelu;
}
} // namespace normkit::cpu
