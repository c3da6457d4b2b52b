#include "src/core/NEON/GradientTiling.h"

#include "src/core/NEON/Invocation.h"

#include <cmath>

namespace normkit::cpu
{
namespace
{
// These were measured on AMD Zen 5.

/// Two streams of this many floats stay in L1 from one sweep to the next.
constexpr size_t block_elements = 4096;
/// A row of one block keeps its parameters' sums pending. The widest models' rows are this long.
constexpr size_t max_block_lanes = 8192;
constexpr size_t max_block_rows = 64;
/// By lane, loading the coefficients and adding up the sums costs about as much as three rows.
constexpr size_t min_rows_by_lane = 16;
constexpr size_t max_lanes_by_lane = 256;
/// Two streams of this many stay in L2.
constexpr size_t cached_elements = 64 << 10;
constexpr size_t min_tile_lanes = 128;
constexpr size_t max_tile_lanes = 4096;

/// Streams of this size come from memory. Prefetching then gains 15 to 100%; below it, it costs up to 10%.
constexpr size_t prefetched_bytes = 4 << 20;

/// Blocks start at multiples of the kernels' packs.
constexpr size_t block_grain = 4 * max_width;
constexpr size_t max_slots = 16;
constexpr size_t max_tasks = 256;
/// Clearing a slot and adding it up costs a tenth of what this many elements for each parameter do.
constexpr size_t elements_per_sum = 32;

size_t largest_share(size_t things, size_t shares, size_t grain)
{
    return shares == 1 ? things : divide_up(things / grain, shares) * grain + things % grain;
}
} // namespace

GradientTiling::GradientTiling(const Pass &planned)
    : pass(planned), repetition(widen_lanes(pass)), lanes(pass.lanes.size * pass.packs.size)
{
    const bool has_parameters_by_lane = pass.lanes.step.parameter != 0;
    if (pass.traversal == Traversal::Along)
    {
        form = has_parameters_by_lane ? GradientForm::ParametersByLane : GradientForm::BothByRow;
        cut_along();
    }
    else
    {
        form = has_parameters_by_lane ? GradientForm::BothByLane : GradientForm::GroupsByLane;
        cut_across();
    }
    _row_blocks = has_items_as_rows ? 1 : divide_up(down->size, block_rows);
    num_blocks = _lane_blocks * _row_blocks * (has_items_as_rows ? 1 : pass.rows.count / down->size);
    deal_out();
    choose_method();
}

void GradientTiling::choose_method()
{
    using Function = Activation::Function;
    const Activation &activation = pass.activation;
    const Function function = activation.function;
    const bool is_bounded = function == Function::BoundedRelu || function == Function::LuBoundedRelu;
    is_ramp = is_bounded || function == Function::Relu || function == Function::LeakyRelu;
    ramp = {function == Function::LuBoundedRelu ? activation.b : 0.f,
            is_bounded ? std::nextafter(activation.a, -INFINITY) : INFINITY,
            function == Function::LeakyRelu ? activation.a : 0.f};
    is_activated = function != Function::Identity;
    has_slopes = is_activated && !(is_ramp && holds_parameters(form));
    reads_input = pass.statistics == Statistics::Measured || pass.has(GammaGradient) || is_activated;
    weight = pass.statistics == Statistics::Measured ? 1 / static_cast<double>(pass.group_size) : 0;
    prefetches = pass.num_elements() * size_of(pass.encodings[Incoming].storage) >= prefetched_bytes;
    watches_outliers = pass.statistics == Statistics::Measured && pass.has(Output) &&
                       static_cast<double>(pass.group_size) > outlier_distance * outlier_distance;
    needs_exact_mean = pass.is_centred && pass.has(GammaGradient);
}

void GradientTiling::cut_along()
{
    has_items_as_rows = pass.rows.count == 1;
    down = has_items_as_rows ? pass.items.axes.data() : pass.rows.axes.data();
    _lane_blocks = divide_up(lanes, max_block_lanes);
    block_lanes = largest_share(lanes, _lane_blocks, block_grain);
    block_rows = std::clamp<size_t>(block_elements / block_lanes, 1, std::min(max_block_rows, down->size));
    tile_groups = has_items_as_rows ? block_rows : 1;
    _tiles_in_line = has_items_as_rows ? divide_up(down->size, block_rows) : 1;
    num_tiles = has_items_as_rows ? pass.items.count / down->size * _tiles_in_line : pass.items.count;
}

void GradientTiling::cut_across()
{
    has_items_as_rows = false;
    down = pass.rows.axes.data();
    // Where not even a narrow tile would stay in the cache, a wide one is read in the order of memory.
    const size_t cached_lanes = cached_elements / pass.rows.count;
    const bool is_worth_cutting = pass.statistics == Statistics::Measured && 4 * cached_lanes >= min_tile_lanes;
    const size_t wanted = pass.rows.count <= max_rows_by_lane ? max_lanes_by_lane
                          : is_worth_cutting                  ? std::max(cached_lanes, min_tile_lanes)
                                                              : max_tile_lanes;
    _tile_grain = pass.lanes_per_group == 1 ? block_grain : pass.lanes_per_group;
    _tiles_in_line =
        repetition.group_copies != 1 ? 1 : std::clamp<size_t>(lanes / _tile_grain, 1, divide_up(lanes, wanted));
    tile_groups = largest_share(lanes, _tiles_in_line, _tile_grain);
    num_tiles = pass.items.count * _tiles_in_line;
    _lane_blocks = divide_up(tile_groups, max_lanes_by_lane);
    // A narrower tile's last block may be the wider for its remainder.
    block_lanes = _lane_blocks == 1 ? tile_groups : largest_share(tile_groups, _lane_blocks, block_grain) + block_grain;
    block_rows = std::min(std::clamp(block_elements / block_lanes, min_rows_by_lane, max_rows_by_lane), down->size);
}

void GradientTiling::deal_out()
{
    const size_t elements = pass.num_elements();
    const size_t tile_elements = elements / num_tiles;
    const bool has_sums = (pass.operands & parameter_gradients) != 0;
    const auto count_slots = [&](size_t within)
    { return has_sums ? std::min(max_slots, within / (elements_per_sum * pass.num_parameters)) : max_tasks; };

    const bool is_split = tile_elements >= 8 * task_elements || (num_tiles < 4 && tile_elements >= 2 * task_elements);
    num_parts =
        is_split ? std::min({2 * tile_elements / task_elements, num_blocks, count_slots(elements), max_slots}) : 1;
    num_parts = std::max<size_t>(num_parts, 1);

    // A narrow block adds zeros to the sums before its own, which may be another tile's.
    const bool are_lanes_apart =
        has_parameters_by_lane(form) ? lanes >= max_width : !is_by_lane() || _tiles_in_line == 1;
    const bool shares_no_parameter =
        are_lanes_apart && std::all_of(pass.items.axes.begin(), pass.items.axes.begin() + pass.items.rank,
                                       [](const Axis &axis) { return axis.step.parameter != 0; });
    const size_t most_runs = shares_no_parameter ? max_tasks : count_slots(elements);
    num_runs = num_parts > 1 ? 1 : std::max<size_t>(std::min({2 * elements / task_elements, num_tiles, most_runs}), 1);
    num_slots = !has_sums ? 0 : num_parts > 1 ? num_parts : shares_no_parameter ? 1 : num_runs;
}

Area GradientTiling::tile(size_t index) const
{
    const size_t outer = index / _tiles_in_line;
    const size_t inner = index % _tiles_in_line;
    Area area{{}, {0, lanes}, 1};
    pass.items.advance(area.at, has_items_as_rows ? outer * down->size + inner * block_rows : outer);
    if (has_items_as_rows)
    {
        area.rows = std::min(block_rows, down->size - inner * block_rows);
    }
    else
    {
        area.lanes = Share{inner, _tiles_in_line}.of(lanes, _tile_grain);
    }
    return area;
}

Area GradientTiling::block(const Area &tile, size_t index) const
{
    Area area = tile;
    if (_lane_blocks != 1)
    {
        area.lanes = Share{index % _lane_blocks, _lane_blocks}.of(tile.lanes.count, block_grain);
        area.lanes.first += tile.lanes.first;
        index /= _lane_blocks;
    }
    if (!has_items_as_rows)
    {
        const size_t row = index % _row_blocks * block_rows;
        pass.rows.advance(area.at, index / _row_blocks * down->size + row);
        area.rows = std::min(block_rows, down->size - row);
    }
    return area;
}
} // namespace normkit::cpu
