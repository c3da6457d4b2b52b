#include "src/core/NEON/Applier.h"

#include <cstring>

namespace normkit::cpu
{
namespace
{
/// The workspace's slot arrays. A set has the scales, the shifts, the centres and the factors.
enum SlotArray
{
    FirstSet = 0,
    SecondSet = 4, ///< For each element of narrow rows, or in F16.
    Factors = 8,
    Addends
};

constexpr size_t unlimited = SIZE_MAX;
/// Making a row's table costs as much as the table then saves on this many elements. Modelled on Neoverse N1.
constexpr size_t min_lanes_to_look_up = 768;

constexpr std::array<uint8_t, 256> all_bytes = []
{
    std::array<uint8_t, 256> bytes{};
    for (size_t index = 0; index != bytes.size(); ++index)
    {
        bytes[index] = static_cast<uint8_t>(index);
    }
    return bytes;
}();

/// Streaming part of a cache line is slow, so rows must fill their lines, or have few ends for their length.
bool is_streamable(const Rows &rows, size_t bytes)
{
    const size_t offsets = reinterpret_cast<uintptr_t>(rows.data) | rows.stride | bytes;
    return offsets % (rows.stride == bytes || bytes >= 4096 ? 16 : 64) == 0;
}

const float *floats_of(const void *array)
{
    return static_cast<const float *>(array);
}

/// The index of the first F16 scale from `first` on that is `unfit_for_halves`, or `end`.
size_t find_unfit(const void *scales, size_t first, size_t end)
{
    for (uint16_t scale = 0; first != end; ++first)
    {
        std::memcpy(&scale, static_cast<const uint8_t *>(scales) + first * sizeof(scale), sizeof(scale));
        if (scale == unfit_for_halves)
        {
            break;
        }
    }
    return first;
}

Block rows_in(Block block, Range rows)
{
    block.at.advance(*block.row_step, rows.first);
    block.rows = rows.count;
    return block;
}
} // namespace

Applier::Coefficients Applier::Coefficients::from(Form form, size_t row, size_t lane) const
{
    const size_t size = are_halves ? sizeof(uint16_t) : sizeof(float);
    const auto moved = [&](const void *array, size_t index) -> const void *
    { return array != nullptr ? static_cast<const uint8_t *>(array) + index * size : nullptr; };
    const size_t index = starts_by_lane(form) ? lane : row * first.step;
    const size_t second_index = row * second.step + (form == Form::RowThenLane ? lane : 0);
    return {{moved(first.scale, index), moved(first.shift, index), first.step},
            moved(pivots, index),
            floats_of(moved(factors, index)),
            {moved(second.scale, second_index), moved(second.shift, second_index), second.step},
            are_halves};
}

Applier::Applier(const Invocation &invocation, const Tiling &tiling, const ApplyMethod &method,
                 const Prologue &prologue, const Workspace &workspace)
    : _invocation(invocation), _tiling(tiling), _method(method), _prologue(prologue), _workspace(workspace),
      _stores_sum(prologue.is_stored_first() && invocation.pass.statistics != Statistics::Measured),
      _may_use_halves(method.fused_in_halves[0] != nullptr),
      _gamma(invocation, Gamma, method.gamma, Storage::F32, workspace.parameters(0), workspace.capacities().parameters),
      _beta(invocation, Beta, method.beta, Storage::F32, workspace.parameters(1), workspace.capacities().parameters)
{
    const Pass &pass = invocation.pass;
    if (tiling.exceeds_cache() && pass.has(Output))
    {
        // An output that is also read is in the cache already.
        const auto is_output = [&](Operand stream)
        { return pass.has(stream) && invocation.address(stream) == invocation.address(Output); };
        _streams = !is_output(Input) && !is_output(ResidualBefore) && !is_output(ResidualAfter) &&
                   !is_output(prologue.stream());
    }
    if (_may_use_halves && method.form == Form::RowThenLane)
    {
        _may_use_halves = invocation.kernels.halves.are_fit[at(invocation.storage(Gamma))](
            invocation.address(Gamma), pass.has(Beta) ? invocation.address(Beta) : nullptr, pass.num_parameters);
        const size_t capacity = workspace.capacities().parameters;
        _half_gamma.emplace(invocation, Gamma, method.gamma, Storage::F16, workspace.parameters(2), capacity);
        _half_beta.emplace(invocation, Beta, method.beta, Storage::F16,
                           workspace.parameters(2) + (capacity + max_width) / 2, capacity);
    }
}

Applier::~Applier()
{
    if (_streams)
    {
        _invocation.kernels.end_streaming();
    }
}

/// The statistics of some groups, each `times` over, in `copies`.
Applier::Coefficients Applier::spread(Range groups, size_t times, size_t copies) const
{
    const auto each = [&](const float *values, size_t array) -> const float *
    {
        return values == nullptr           ? nullptr
               : times == 1 && copies == 1 ? values + groups.first
                                           : _invocation.spread(values + groups.first, groups.count, times, copies,
                                                                _workspace.slots(FirstSet + array));
    };
    return {{each(_statistics->scale(), 0), each(_statistics->shift(), 1), _tiling.period()},
            each(_statistics->centres(), 2),
            each(_statistics->factors(), 3),
            {},
            false};
}

Affine Applier::parameters(size_t first, size_t lanes, size_t rows, size_t step)
{
    const void *const gamma = _gamma.read(first, lanes, rows, step);
    const bool skips_beta = _method.only_scales && _method.kernel_form == Form::RowThenLane && !reads_missing_beta();
    return {gamma, skips_beta ? gamma : _beta.read(first, lanes, rows, step), rows > 1 ? lanes : 0};
}

/// The same for an Along block, whose rows may go on into further samples.
Affine Applier::row_parameters(size_t first, size_t lanes, size_t rows, size_t step)
{
    if (_tiling.slots_per_sample() == 0 || step == 0)
    {
        return parameters(first, lanes, rows, step);
    }
    const size_t each = _invocation.pass.num_parameters;
    // Two copies or more come from the buffer, which is padded.
    const Affine all = parameters(0, each, std::max<size_t>(divide_up(first % each + lanes * rows, each), 2), 0);
    return {floats_of(all.scale) + first % each, floats_of(all.shift) + first % each, step};
}

void Applier::compose(Coefficients &floats, const Affine &by, size_t count, size_t array) const
{
    float *const scale = _workspace.slots(array);
    float *const shift = _workspace.slots(array + 1);
    _invocation.kernels.compose({floats_of(floats.first.scale), floats_of(floats.first.shift), floats_of(by.scale),
                                 floats_of(by.shift), count, scale, shift});
    floats.first = {scale, shift, floats.first.step};
}

/// Returns whether all are fit. `by` is what is to be composed with them, if anything.
bool Applier::make_halves(const Coefficients &floats, const Affine &by, size_t count, Coefficients &halves) const
{
    float *const scale = _workspace.slots(SecondSet);
    float *const shift = _workspace.slots(SecondSet + 1);
    float *const pivots = _workspace.slots(SecondSet + 2);
    const Findings findings = _invocation.kernels.halves.compose(
        {floats_of(floats.first.scale), floats_of(floats.first.shift), floats_of(by.scale), floats_of(by.shift), count,
         scale, shift, floats_of(floats.pivots), pivots, _method.half_divisor, _method.reach});
    halves = {{scale, shift, floats.first.step}, findings.has_centre ? pivots : nullptr, nullptr, {}, true};
    return !findings.is_out_of_range && floats.factors == nullptr;
}

void Applier::prepare(const TileStatistics &statistics)
{
    _statistics = &statistics;
    if (!_tiling.is_across())
    {
        return;
    }
    const Tile &tile = statistics.tile();
    const size_t count = tile.slots * _tiling.fold();
    _by_slot = spread({0, statistics.num_groups()}, _tiling.slots_per_group(), _tiling.fold());
    _by_slot.first.step = _method.form == Form::Packed ? _tiling.period() : 0;
    Affine by{};
    if (_method.composes())
    {
        const bool varies = _invocation.pass.lanes.step.parameter != 0;
        const size_t lanes = !varies ? 1 : _tiling.slots_per_sample() != 0 ? _tiling.slots_per_sample() : tile.slots;
        by = parameters(tile.at.parameter, lanes, count / lanes, 0);
    }
    Coefficients halves;
    if (_may_use_halves && make_halves(_by_slot, by, count, halves))
    {
        _by_slot = halves;
    }
    else if (_method.composes())
    {
        compose(_by_slot, by, count, FirstSet);
    }
}

void Applier::apply(Share part)
{
    const size_t capacity = _workspace.capacities().parameters;
    const auto apply_block = [&](const Block &block)
    {
        const size_t step = block.row_step->parameter;
        size_t max_lanes = unlimited;
        size_t max_rows = unlimited;
        if (_method.form == Form::LaneThenRow)
        {
            max_rows = step != 0 ? capacity : unlimited;
        }
        else if (_method.kernel_form == Form::RowThenLane)
        {
            max_lanes = _method.reads_parameters_directly && !reads_missing_beta() ? unlimited : capacity;
            max_rows = step == 0 ? unlimited : step == block.lanes ? std::max<size_t>(capacity / step, 1) : 1;
        }
        else if (!_tiling.is_across() && (step != 0 || _method.form == Form::Packed))
        {
            max_rows = _workspace.capacities().slots / _tiling.period();
        }
        const auto apply_piece = [&](const Block &piece, size_t /*row*/, size_t /*lane*/)
        { _tiling.is_across() ? apply_lanes(piece) : apply_rows(piece); };
        if (block.lanes <= max_lanes && block.rows <= max_rows)
        {
            return apply_piece(block, 0, 0);
        }
        _tiling.for_each_piece(
            block, max_lanes, [&](size_t) { return max_rows; }, apply_piece);
    };
    _tiling.for_each_block(_statistics->tile(), part, false, apply_block);
}

void Applier::apply_lanes(const Block &block)
{
    const size_t slot = block.at.statistic - _statistics->tile().at.statistic;
    Coefficients coefficients = slot == 0 ? _by_slot : _by_slot.from(Form::Lane, 0, slot);
    if (_method.form == Form::LaneThenRow)
    {
        const size_t step = block.row_step->parameter;
        coefficients.second = parameters(block.at.parameter, 1, step != 0 ? block.rows : 1, step);
    }
    write(block, coefficients);
}

void Applier::apply_rows(const Block &block)
{
    const size_t period = _tiling.period();
    const size_t step = block.row_step->parameter;
    // Each row has coefficients of its own, unless nothing tells the rows apart.
    const size_t groups = block.rows_per_item != 0         ? block.rows / block.rows_per_item
                          : block.row_step->statistic != 0 ? block.rows
                                                           : 1;
    const size_t rows = groups > 1 || period != 1 || (step != 0 && _method.composes()) ? block.rows : 1;
    const size_t distinct = std::min(groups, _statistics->num_groups());
    Coefficients floats = spread({block.at.statistic - _statistics->tile().at.statistic, distinct},
                                 rows / groups * period, groups / distinct);
    floats.first.step = rows > 1 || period != 1 ? period : 0;
    const Affine by = _method.composes() ? row_parameters(block.at.parameter, period, rows, step) : Affine{};
    const bool follows_by_lane = _method.kernel_form == Form::RowThenLane;
    const size_t parameter_rows = step != 0 ? block.rows : 1;

    Coefficients halves;
    if (_may_use_halves)
    {
        const bool are_all_fit = make_halves(floats, by, rows * period, halves);
        if (follows_by_lane)
        {
            const void *const gamma = _half_gamma->read(block.at.parameter, block.lanes, parameter_rows, step);
            halves.second = {
                gamma,
                _method.only_scales ? gamma : _half_beta->read(block.at.parameter, block.lanes, parameter_rows, step),
                step};
        }
        if (are_all_fit)
        {
            return write(block, halves);
        }
    }
    if (_method.composes())
    {
        compose(floats, by, rows * period, FirstSet);
    }
    else if (follows_by_lane)
    {
        floats.second = parameters(block.at.parameter, block.lanes, parameter_rows, step);
    }
    _may_use_halves || floats.factors != nullptr || reads_missing_beta()
        ? write_each_run(block, floats, _may_use_halves ? &halves : nullptr)
        : write_rows(block, floats);
}

/// Each row is written in the way that it would be alone.
void Applier::write_each_run(const Block &block, const Coefficients &floats, const Coefficients *halves)
{
    enum class Way
    {
        Rescaled,
        InFloats,
        InHalves
    };
    const auto way_of = [&](size_t row)
    {
        const size_t index = row * floats.first.step;
        if (floats.factors != nullptr && floats.factors[index] != 1.f)
        {
            return Way::Rescaled;
        }
        const size_t end = index + _tiling.period();
        return halves != nullptr && find_unfit(halves->first.scale, index, end) == end ? Way::InHalves : Way::InFloats;
    };
    for (size_t first = 0, end = 0; first != block.rows; first = end)
    {
        const Way way = way_of(first);
        end = first + 1;
        if (way == Way::InHalves && floats.factors == nullptr && floats.first.step != 0)
        {
            // The usual case: one of many channels is not fit.
            const size_t count = block.rows * floats.first.step;
            end = find_unfit(halves->first.scale, end * floats.first.step, count) / floats.first.step;
        }
        while (end != block.rows && way_of(end) == way)
        {
            ++end;
        }
        Coefficients run = (way == Way::InHalves ? *halves : floats).from(_method.form, first, 0);
        run.factors = way == Way::Rescaled ? run.factors : nullptr;
        run.pivots = _method.only_scales && way != Way::Rescaled ? nullptr : run.pivots;
        write_rows(rows_in(block, {first, end - first}), run);
    }
}

void Applier::write_rows(const Block &block, const Coefficients &coefficients)
{
    if (_method.flattens)
    {
        return write_flattened(block, coefficients);
    }
    if (!_method.looks_up || block.lanes < min_lanes_to_look_up || coefficients.pivots != nullptr)
    {
        return write(block, coefficients);
    }
    const Rows input = _invocation.rows(Input, block);
    const Rows output = _invocation.rows(Output, block);
    uint8_t table[all_bytes.size()];
    for (size_t row = 0; row != block.rows; ++row)
    {
        if (row == 0 || coefficients.first.step != 0)
        {
            const Coefficients own = coefficients.from(Form::Row, row, 0);
            run_steps(map_of(own, rows_of(all_bytes.data(), 0), {table, 0}, sizeof(table), 1), own, block);
        }
        _invocation.kernels.look_up(input.data + row * input.stride, output.data + row * output.stride, block.lanes,
                                    table);
    }
}

void Applier::write_flattened(const Block &block, const Coefficients &coefficients)
{
    const Capacities &capacities = _workspace.capacities();
    const size_t height = std::min(capacities.slots, capacities.staged) / block.lanes;
    const bool follows_by_lane = _method.form == Form::RowThenLane;
    for (size_t row = 0; row < block.rows; row += height)
    {
        const Block piece =
            row == 0 && block.rows <= height ? block : rows_in(block, {row, std::min(height, block.rows - row)});
        const size_t count = piece.rows * piece.lanes;
        const size_t values = coefficients.first.step != 0 ? piece.rows : 1;
        const auto each = [&](const void *array, size_t index) -> const float *
        {
            return array == nullptr ? nullptr
                                    : _invocation.spread(floats_of(array) + row * coefficients.first.step, values,
                                                         count / values, 1, _workspace.slots(SecondSet + index));
        };
        const bool needs_shift = !_method.only_scales || follows_by_lane || coefficients.pivots != nullptr;
        Coefficients flat{
            {each(coefficients.first.scale, 0), needs_shift ? each(coefficients.first.shift, 1) : nullptr, 0},
            each(coefficients.pivots, 2),
            each(coefficients.factors, 3),
            {},
            false};
        if (follows_by_lane)
        {
            compose(flat, row_parameters(piece.at.parameter, piece.lanes, piece.rows, piece.row_step->parameter), count,
                    SecondSet);
        }
        write(_invocation.flatten(piece), flat);
    }
}

MapKernel Applier::kernel_for(const Coefficients &coefficients) const
{
    const MapKernel *const kernels = coefficients.are_halves ? _method.fused_in_halves : _method.fused;
    return coefficients.factors != nullptr ? nullptr : kernels[coefficients.pivots != nullptr ? 1 : 0];
}

Map Applier::map_of(const Coefficients &coefficients, Rows input, Rows output, size_t lanes, size_t rows) const
{
    return {input,
            output,
            lanes,
            rows,
            coefficients.first,
            coefficients.pivots,
            coefficients.second,
            {},
            _tiling.lookahead(),
            coefficients.are_halves && _method.half_divisor != 1.f ? _method.half_divisor : _method.activation.a,
            _method.activation.b};
}

void Applier::write(const Block &block, const Coefficients &coefficients) const
{
    const bool is_staged = _stores_sum || _prologue.needs_buffer() || block.run_lanes != 0;
    const bool subtracts_bias =
        is_staged && _prologue.has_pivots(block) && !_method.flattens && coefficients.pivots == nullptr &&
        (coefficients.first.step != 0 || block.row_step->bytes[InputBias] == 0 || block.rows == 1);
    const MapKernel kernel = subtracts_bias ? _method.fused[1] : is_staged ? nullptr : kernel_for(coefficients);
    if (kernel == nullptr)
    {
        return write_in_pieces(block, coefficients);
    }
    Map map = map_of(coefficients, _invocation.rows(_prologue.stream(), block), _invocation.rows(Output, block),
                     block.lanes, block.rows);
    if (subtracts_bias)
    {
        _prologue.write_pivots(block, coefficients.first.step != 0 ? block.rows : 1, _workspace.slots(Addends));
        map.pivots = _workspace.slots(Addends);
    }
    if (_invocation.pass.has(_method.other))
    {
        map.other = _invocation.rows(_method.other, block);
    }
    map.streams = _streams && is_streamable(map.output, block.lanes * size_of(_invocation.storage(Output)));
    kernel(map);
}

void Applier::write_in_pieces(const Block &block, Coefficients coefficients) const
{
    const Form form = _method.kernel_form;
    if (coefficients.pivots != nullptr && kernel_for(coefficients) == nullptr)
    {
        // A first step will take x * factor + addend, and finds the addends in place of the pivots.
        const size_t count =
            starts_by_lane(form) ? block.lanes : std::max<size_t>(block.rows * coefficients.first.step, 1);
        float *const factors = _workspace.slots(Factors);
        float *const addends = _workspace.slots(Addends);
        coefficients.factors != nullptr ? std::copy_n(coefficients.factors, count, factors)
                                        : std::fill_n(factors, count, 1.f);
        std::transform(floats_of(coefficients.pivots), floats_of(coefficients.pivots) + count, addends,
                       [](float pivot) { return -pivot; });
        coefficients.factors = factors;
        coefficients.pivots = addends;
    }
    const size_t capacity = _workspace.capacities().staged;
    const auto write_piece = [&](const Block &piece, size_t row, size_t lane)
    {
        if (_stores_sum)
        {
            _prologue.store(piece, _workspace);
        }
        const Coefficients own = row == 0 && lane == 0 ? coefficients : coefficients.from(form, row, lane);
        Map map = map_of(own, _prologue.read(piece, _workspace),
                         _invocation.place(Output, piece, _workspace.staged(Stage::Output)), piece.lanes, piece.rows);
        if (_invocation.pass.has(_method.other))
        {
            map.other = _invocation.gather(_method.other, piece, _workspace.staged(Stage::Other));
        }
        map.streams = _streams && piece.run_lanes == 0 &&
                      is_streamable(map.output, piece.lanes * size_of(_invocation.storage(Output)));
        const MapKernel kernel = kernel_for(own);
        kernel != nullptr ? kernel(map) : run_steps(map, own, piece);
        _invocation.scatter(Output, piece, map.output);
    };
    _tiling.for_each_piece(
        block, capacity, [&](size_t lanes) { return capacity / lanes; }, write_piece);
}
} // namespace normkit::cpu
