#include "src/core/NEON/GradientMemory.h"

namespace normkit::cpu
{
namespace
{
/// Reading these from L2 costs less than working them out again. Measured on AMD Zen 5.
constexpr size_t max_kept_slopes = 160 << 10;
} // namespace

TileMemory::TileMemory(const GradientTiling &tiling, Arena &arena)
    : stride(Arena::stride(tiling.tile_groups)),
      all_sums(arena.take<double>(tiling.tile_groups, GroupSums::count * tiling.num_parts))
{
    for (float **array :
         {&groups.pivots, &groups.centres, &groups.scales, &groups.shifts, &groups.means, &groups.bends})
    {
        *array = arena.take<float>(tiling.tile_groups);
    }
    for (double **array : {&hard.means, &hard.scales, &hard.bends})
    {
        *array = arena.take<double>(tiling.tile_groups);
    }
}

SharedMemory::SharedMemory(const GradientTiling &tiling, Arena &arena)
    : stride(Arena::stride(tiling.pass.num_parameters)), gamma(arena.take<float>(tiling.pass.num_parameters)),
      beta(arena.take<float>(tiling.pass.num_parameters)),
      slots(arena.take<double>(tiling.pass.num_parameters, 2 * tiling.num_slots))
{
}

BlockMemory::BlockMemory(const GradientTiling &tiling, Arena &arena)
    : capacity(round_up(tiling.block_lanes * tiling.block_rows, 4 * max_width)),
      keeps_slopes(tiling.has_slopes && tiling.num_parts == 1 && tiling.pass.statistics == Statistics::Measured &&
                   tiling.pass.has(Output) && tiling.num_blocks * capacity <= max_kept_slopes)
{
    const bool has_pending = tiling.form == GradientForm::ParametersByLane && tiling.num_slots != 0;
    const size_t pending = tiling.down->step.parameter != 0 ? capacity : tiling.block_lanes;
    pending_gamma = has_pending ? arena.take<float>(pending) : nullptr;
    pending_beta = has_pending ? arena.take<float>(pending) : nullptr;
    slopes = tiling.is_activated ? arena.take<float>(capacity, keeps_slopes ? tiling.num_blocks : 1) : nullptr;

    // Most passes never touch the rest, but any may meet a hard group.
    spare = arena.take<float>(capacity);
    for (const Operand stream : OperandsIn(tiling.pass.operands & stream_operands))
    {
        staged[stream] = arena.take<float>(capacity);
    }
}
} // namespace normkit::cpu
