#include "src/core/NEON/Applier.h"

#include <cmath>

namespace normkit::cpu
{
namespace
{
/// Streaming part of a cache line is slow, so rows must fill their lines, or have few ends for their length.
bool is_streamable(const Rows &rows, size_t bytes)
{
    const size_t offsets = reinterpret_cast<uintptr_t>(rows.data) | rows.stride | bytes;
    return offsets % (rows.stride == bytes || bytes >= 4096 ? 16 : 64) == 0;
}

float encoded(const Encoding &encoding, float value)
{
    return value / encoding.scale + encoding.offset;
}

Form without_shifts(Form form)
{
    return form == Form::RowThenRow    ? Form::RowThenRowScale
           : form == Form::RowThenLane ? Form::RowThenLaneScale
           : form == Form::Lane        ? Form::LaneScale
                                       : form;
}
} // namespace

Applier::Applier(const Work &work, const Tiling &tiling, const Source &source)
    : _work(work), _tiling(tiling), _source(source), _activation(work.pass.activation),
      _gamma(work, Gamma, work.pass.gamma), _beta(work, Beta, work.pass.beta)
{
    const Pass &pass = work.pass;
    _form = tiling.is_across() ? (tiling.has_row_parameters() ? Form::LaneThenRow : Form::Lane)
                               : (pass.lanes.step.parameter != 0 ? Form::RowThenLane : Form::RowThenRow);
    // An output that is also read is in the cache already.
    const auto is_output = [&](Operand stream)
    { return pass.has(stream) && work.address(stream) == work.address(Output); };
    _streams = tiling.exceeds_cache() && !is_output(Input) && !is_output(ResidualBefore) && !is_output(ResidualAfter) &&
               !is_output(source.stream());

    _fused_a = _activation.a;
    _fused_b = _activation.b;
    if (work.storage(Output) == source.storage())
    {
        is_float(source.storage()) ? fuse_floats() : fuse_bytes();
    }
}

void Applier::fuse_bytes()
{
    const Encoding &output = _work.pass.encodings[Output];
    // A quantized ReLU's range usually ends where the ReLU does, and then saturation does its work.
    const float lowest = output.storage == Storage::S8 ? -128.f : 0.f;
    if (!_work.pass.has(ResidualAfter) && is_clamp(_activation.finish) && encoded(output, _activation.a) <= lowest &&
        encoded(output, _activation.b) >= lowest + 255.f)
    {
        _fused = _work.kernels.requantize[at(output.storage)][at(_form)];
        _fused_a = 1.f / output.scale;
        _fused_b = output.offset;
    }
}

void Applier::fuse_floats()
{
    const Pass &pass = _work.pass;
    const Storage storage = _source.storage();
    Finish finish = _activation.finish;
    if (pass.has(ResidualAfter))
    {
        finish = is_clamp(finish) && _work.storage(ResidualAfter) == storage ? Finish::AddClamp : Finish::Add;
    }
    if (at(finish) >= num_fused_finishes)
    {
        return;
    }
    const auto &fused = _work.kernels.fused[at(storage)];
    const bool has_shifts = pass.is_centred || pass.has(Beta) || pass.beta.offset != 0.f;
    const MapKernel scaling = has_shifts ? nullptr : fused[at(without_shifts(_form))][at(finish)];
    _fused = scaling != nullptr ? scaling : fused[at(_form)][at(finish)];
    _only_scales = scaling != nullptr;
}

Applier::~Applier()
{
    if (_streams)
    {
        _work.kernels.end_streaming();
    }
}

Affine Applier::parameters(Range range, size_t step, bool needs_padding)
{
    const Pass &pass = _work.pass;
    if (!pass.has(Gamma) && !pass.has(Beta))
    {
        return {&pass.gamma.offset, &pass.beta.offset, 0};
    }
    const float *gamma = _gamma.read(range, needs_padding);
    return {gamma, _only_scales && _form == Form::RowThenLane ? gamma : _beta.read(range, needs_padding), step};
}

void Applier::prepare(TileStatistics &statistics)
{
    if (_form == Form::Lane)
    {
        const Tile &tile = statistics.tile();
        const size_t step = _work.pass.lanes.step.parameter;
        _work.kernels.compose(
            statistics.scale.values, statistics.shift.values, tile.slots,
            parameters({tile.parameter, step != 0 ? tile.slots : 1}, step, tile.slots < _work.kernels.width));
        if (_tiling.fold() > 1)
        {
            statistics.repeat_coefficients();
        }
    }
}

void Applier::apply(const TileStatistics &statistics, Share part)
{
    const bool stores_source = _work.pass.statistics != Statistics::Measured && _source.is_stored_first();
    const bool must_fit_l1 = stores_source || is_staged(statistics);
    const bool is_by_lane = _form == Form::RowThenLane;
    const size_t max_lanes = must_fit_l1  ? staged_elements
                             : is_by_lane ? ParameterReader::capacity
                                          : SIZE_MAX - max_width;
    const auto apply_block = [&](const Block &block)
    {
        const auto max_rows = [&](size_t lanes)
        {
            const size_t step = block.row_step->parameter;
            const size_t readable =
                step == 0 ? SIZE_MAX : (ParameterReader::capacity - (is_by_lane ? lanes : 1)) / step + 1;
            return must_fit_l1 ? std::min(readable, staged_elements / lanes) : readable;
        };
        _tiling.for_each_piece(block, max_lanes, max_rows,
                               [&](const Block &piece)
                               {
                                   if (stores_source)
                                   {
                                       _source.store(piece);
                                   }
                                   apply_piece(statistics, piece);
                               });
    };
    _tiling.for_each_block(statistics.tile(), part, false, apply_block);
}

void Applier::apply_piece(const TileStatistics &statistics, const Block &piece)
{
    const size_t slot = piece.at.statistic - statistics.tile().statistic;
    Map map{_source.rows(piece),
            {},
            _work.rows(Output, piece),
            piece.lanes,
            piece.rows,
            {statistics.scale.values + slot, statistics.shift.values + slot, piece.row_step->statistic},
            identity,
            _fused_a,
            _fused_b,
            _tiling.lookahead(),
            false};
    if (_streams)
    {
        map.streams = is_streamable(map.output, piece.lanes * size_of(_work.storage(Output)));
    }
    if (_work.pass.has(ResidualAfter))
    {
        map.other = _work.rows(ResidualAfter, piece);
    }
    if (_form != Form::Lane)
    {
        const bool is_by_lane = _form == Form::RowThenLane;
        const size_t step = piece.row_step->parameter;
        map.second = parameters({piece.at.parameter, (piece.rows - 1) * step + (is_by_lane ? piece.lanes : 1)}, step,
                                is_by_lane && piece.lanes < _work.kernels.width);
    }
    is_staged(statistics) ? apply_staged(statistics, piece, map) : _fused(map);
}

__attribute__((noinline)) void Applier::apply_staged(const TileStatistics &statistics, const Block &piece,
                                                     const Map &whole) const
{
    const Kernels &kernels = _work.kernels;
    alignas(64) float combined[staged_elements];
    alignas(64) float buffer[staged_elements];
    Storage storage = _source.storage();
    Map step = whole;
    step.input = _source.read(piece, combined);
    step.output = rows_of(buffer, piece.lanes);
    const auto run = [&](MapKernel kernel, const Affine &first, const Affine &second, float a, float b)
    {
        step.streams = whole.streams && step.output.data == whole.output.data;
        step.first = first;
        step.second = second;
        step.a = a;
        step.b = b;
        kernel(step);
        step.input = step.output;
        step.ahead = 0;
        storage = Storage::F32;
    };

    if (statistics.needs_centring())
    {
        const size_t slot = piece.at.statistic - statistics.tile().statistic;
        run(kernels.widen[at(storage)][at(_tiling.is_across() ? Form::Lane : Form::RowThenRow)],
            {statistics.factors.values + slot, statistics.addends.values + slot, whole.first.step}, identity, 0.f, 0.f);
    }
    if (_fused != nullptr && storage == _source.storage())
    {
        step.output = whole.output;
        return run(_fused, whole.first, whole.second, whole.a, whole.b);
    }
    // Adding a shift of 0 where the fused kernel adds none would change the sign of a zero.
    run(_only_scales ? kernels.fused[at(storage)][at(without_shifts(_form))][at(Finish::None)]
                     : kernels.widen[at(storage)][at(_form)],
        whole.first, whole.second, 0.f, 0.f);
    if (_work.pass.has(ResidualAfter))
    {
        const Encoding &residual = _work.pass.encodings[ResidualAfter];
        run(kernels.add_decoded[at(residual.storage)], identity, identity, residual.scale, -residual.offset);
    }
    const bool clamps = is_clamp(_activation.finish);
    const Encoding &output = _work.pass.encodings[Output];
    if (!clamps)
    {
        step.output = output.storage == Storage::F32 ? whole.output : step.output;
        run(kernels.activate[at(_activation.finish)], identity, identity, _activation.a, _activation.b);
        if (output.storage == Storage::F32)
        {
            return;
        }
    }

    // A clamp is left until here, where it costs no pass of its own.
    const float scale = 1.f / output.scale;
    const float shift = is_float(output.storage) ? *identity.shift : output.offset;
    step.output = whole.output;
    run(kernels.narrow[at(output.storage)], {&scale, &shift, 0}, identity,
        clamps ? encoded(output, _activation.a) : -INFINITY, clamps ? encoded(output, _activation.b) : INFINITY);
}
} // namespace normkit::cpu
