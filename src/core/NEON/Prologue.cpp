#include "src/core/NEON/Prologue.h"

#include "src/core/NEON/Doubling.h"
#include "src/core/NEON/InDouble.h"

#include <cstring>

namespace normkit::cpu
{
bool Prologue::may_need_buffer(const Pass &pass)
{
    if (!is_plain_addition(pass))
    {
        return is_present(pass);
    }
    return !pass.has(Sum) && (pass.operation == Operation::Multiply || pass.has(ResidualAfter) ||
                              pass.encodings[Output].storage != pass.encodings[Input].storage);
}

bool Prologue::can_subtract_bias() const
{
    const Pass &pass = _invocation.pass;
    if ((pass.operands & set_of(InputBias, ResidualBefore, Sum)) != set_of(InputBias) || pass.is_gate_first ||
        !pass.is_centred || !has_image_layers)
    {
        return false;
    }
    const bool is_by_lane = pass.lanes.step.bytes[InputBias] != 0;
    // `SingleRows` may have stored these sums, over the input too.
    const bool are_single_rows = pass.statistics == Statistics::Measured && pass.rows.rank == 0;
    return _invocation.storage(Input) == Storage::F32 && _invocation.storage(InputBias) == Storage::F32 &&
           (pass.traversal == Traversal::Across ? is_by_lane && pass.rows.axes[0].step.bytes[InputBias] == 0
                                                : !is_by_lane && pass.lanes.step.parameter == 0 && !are_single_rows);
}

void Prologue::write_pivots(const Block &block, size_t rows, float *pivots) const
{
    const Rows bias = _invocation.rows(InputBias, block);
    const Pass &pass = _invocation.pass;
    const auto values_of = [&](size_t row) { return reinterpret_cast<const float *>(bias.data + row * bias.stride); };
    if (pass.traversal == Traversal::Along)
    {
        for (size_t row = 0; row != rows; ++row)
        {
            pivots[row] = -*values_of(row);
        }
        return;
    }
    const size_t lanes = std::min(block.lanes, pass.lanes.size);
    for (size_t row = 0; row != rows; ++row)
    {
        pivots = std::transform(values_of(row), values_of(row) + lanes, pivots, [](float value) { return -value; });
    }
}

void Prologue::choose_stream()
{
    const Pass &pass = _invocation.pass;
    if (pass.has(Sum) && !pass.is_gate_first)
    {
        _stream = Sum;
        return;
    }
    const auto is_output = [&](Operand stream)
    { return pass.has(stream) && _invocation.address(stream) == _invocation.address(Output); };
    _has_pivots = can_subtract_bias();
    _needs_buffer = _has_pivots || pass.operation == Operation::Multiply || _invocation.storage(Output) != storage() ||
                    is_output(ResidualAfter) ||
                    (rescales_exactly(pass) && (is_output(Input) || is_output(ResidualBefore)));
    _stream = !_needs_buffer ? Output : pass.has(Sum) ? Sum : Input;
}

void Prologue::store(const Block &block, const Workspace &workspace) const
{
    const size_t height = std::max<size_t>(workspace.capacities().staged / block.lanes, 1);
    if (block.rows <= height || !workspace.capacities().stages_streams)
    {
        return store_piece(block, workspace);
    }
    Block piece = block;
    for (size_t row = 0; row < block.rows; row += height, piece.at.advance(*block.row_step, height))
    {
        piece.rows = std::min(height, block.rows - row);
        store_piece(piece, workspace);
    }
}

void Prologue::store_piece(const Block &block, const Workspace &workspace) const
{
    workspace.formed().rows = 0;
    if (_invocation.pass.has(Sum))
    {
        const Rows sum = _invocation.place(Sum, block, workspace.staged(Stage::Input));
        add(block, workspace, sum);
        _invocation.scatter(Sum, block, sum);
    }
    if (_stream == Output)
    {
        const Rows values = _invocation.place(Output, block, workspace.staged(Stage::Input));
        form_values(block, workspace, values);
        _invocation.scatter(Output, block, values);
    }
}

Rows Prologue::read_staged(const Block &block, const Workspace &workspace) const
{
    if (!_needs_buffer)
    {
        return _invocation.gather(_stream, block, workspace.staged(Stage::Input));
    }
    const Rows result = rows_of(workspace.staged(Stage::Input), block.lanes * size_of(storage()));
    if (_invocation.pass.operation != Operation::Multiply)
    {
        Workspace::Formed &formed = workspace.formed();
        if (formed.offset != block.at.bytes[Output] || formed.row_step != block.row_step ||
            formed.lanes != block.lanes || formed.rows != block.rows || block.run_lanes != 0)
        {
            form_values(block, workspace, result);
            formed = {block.at.bytes[Output], block.run_lanes == 0 ? block.row_step : nullptr, block.lanes, block.rows};
        }
        return result;
    }
    // At most one of two factors is broadcast along the lanes.
    Map map{broadcast(Input, block, workspace.staged(Stage::Other)), result, block.lanes, block.rows};
    map.other = broadcast(Factor, block, workspace.staged(Stage::Other));
    _invocation.kernels.multiply[at(_invocation.storage(Input))](map);
    return result;
}

/// A map from the sum and the gate. A sum that the caller wants has been stored.
Map Prologue::gather_factors(const Block &block, const Workspace &workspace, const Rows &result) const
{
    const Pass &pass = _invocation.pass;
    Map map{rows_of(workspace.staged(Stage::Input), block.lanes * size_of(sum_storage(pass))), result, block.lanes,
            block.rows};
    if (pass.has(Sum) || !adds(pass))
    {
        map.input = _invocation.gather(pass.has(Sum) ? Sum : Input, block, workspace.staged(Stage::Output));
    }
    else
    {
        add(block, workspace, map.input);
    }
    map.other = _invocation.gather(Gate, block, workspace.staged(Stage::Other));
    return map;
}

void Prologue::form_values(const Block &block, const Workspace &workspace, const Rows &result) const
{
    const Pass &pass = _invocation.pass;
    const Kernels &kernels = _invocation.kernels;
    if (!pass.is_gate_first)
    {
        return add(block, workspace, result);
    }
    const Storage type = sum_storage(pass);
    Map map = gather_factors(block, workspace, result);
    if (map.input.data != result.data && type == _invocation.storage(Gate) && kernels.gate_first[at(type)] != nullptr)
    {
        return kernels.gate_first[at(type)](map);
    }
    if (type != Storage::F32)
    {
        const Rows floats = rows_of(workspace.staged(Stage::Values), block.lanes * sizeof(float));
        kernels.convert[at(type)]({map.input, floats, block.lanes, block.rows});
        map.input = floats;
    }
    kernels.gate[at(_invocation.storage(Gate))](map);
}

void Prologue::rescale(const Block &block, const Workspace &workspace, Form form, const Map &map) const
{
    const Kernels &kernels = _invocation.kernels;
    const auto rows_in = [&](const float *buffer) { return rows_of(buffer, block.lanes * sizeof(float)); };
    float *const values = workspace.staged(Stage::Values);
    float *const gates = workspace.staged(Stage::Output);
    float *const rounded = workspace.staged(Stage::Input);
    workspace.formed().rows = 0;
    const Map factors = gather_factors(block, workspace, {});
    kernels.convert[at(sum_storage(_invocation.pass))]({factors.input, rows_in(values), block.lanes, block.rows});
    kernels.convert[at(_invocation.storage(Gate))]({factors.other, rows_in(gates), block.lanes, block.rows});
    // The other groups keep the bits that they would have alone.
    Map product{rows_in(values), rows_in(rounded), block.lanes, block.rows};
    product.other = rows_in(gates);
    kernels.gate[at(Storage::F32)](product);
    for (size_t row = 0, index = 0; row != map.rows; ++row)
    {
        for (size_t lane = 0; lane != map.lanes; ++lane, ++index)
        {
            const Coefficient by = first_at(map.first, form, row, lane);
            values[index] = static_cast<float>(by(by.scale == 1 ? rounded[index] : values[index] * silu(gates[index])));
        }
    }
}

MapKernel Prologue::adding_map(const Kernels &kernels, const Pass &pass, bool is_bias_by_lane)
{
    const Storage type = pass.encodings[Input].storage;
    const Storage residual = pass.has(ResidualBefore) ? pass.encodings[ResidualBefore].storage : type;
    if (pass.has(InputBias))
    {
        const bool are_alike = residual == type && pass.encodings[InputBias].storage == type;
        return are_alike ? kernels.add_bias[at(type)][is_bias_by_lane][pass.has(ResidualBefore)] : nullptr;
    }
    return residual == type ? kernels.add[at(type)] : residual == Storage::F32 ? kernels.accumulate[at(type)] : nullptr;
}

void Prologue::add(const Block &block, const Workspace &workspace, const Rows &result) const
{
    const Pass &pass = _invocation.pass;
    const bool is_by_lane = pass.lanes.step.bytes[InputBias] != 0 || block.run_lanes != 0;
    const MapKernel kernel = adding_map(_invocation.kernels, pass, is_by_lane);
    Map map{_invocation.gather(Input, block, workspace.staged(Stage::Output)), result, block.lanes, block.rows};
    if (kernel == nullptr || (pass.has(InputBias) && block.lanes < _invocation.kernels.width))
    {
        return add_in_steps(block, workspace, map);
    }
    if (pass.has(InputBias))
    {
        const Rows bias = is_by_lane ? broadcast(InputBias, block, workspace.staged(Stage::Values))
                                     : _invocation.rows(InputBias, block);
        map.first = {nullptr, bias.data, bias.stride / size_of(_invocation.storage(InputBias))};
    }
    if (pass.has(ResidualBefore))
    {
        map.other = _invocation.gather(ResidualBefore, block, workspace.staged(Stage::Other));
    }
    if (first_addend(pass) != Input)
    {
        std::swap(map.input, map.other);
    }
    kernel(map);
}

/// For any types. The map has the input and the result, which only the last step writes.
void Prologue::add_in_steps(const Block &block, const Workspace &workspace, Map map) const
{
    const Pass &pass = _invocation.pass;
    const Kernels &kernels = _invocation.kernels;
    const Storage type = sum_storage(pass);
    const Rows result = map.output;
    const auto run = [&](MapKernel kernel, bool is_last)
    {
        map.output = is_last ? result : rows_of(workspace.staged(Stage::Values), block.lanes * sizeof(float));
        kernel(map);
        map.input = map.output;
    };
    if (_invocation.storage(Input) != Storage::F32)
    {
        run(kernels.convert[at(_invocation.storage(Input))], false);
    }
    for (const Operand addend : {InputBias, ResidualBefore})
    {
        if (pass.has(addend))
        {
            map.other = broadcast(addend, block, workspace.staged(Stage::Other));
            run(kernels.accumulate[at(_invocation.storage(addend))],
                type == Storage::F32 && (addend == ResidualBefore || !pass.has(ResidualBefore)));
        }
    }
    if (type != Storage::F32)
    {
        map.first = identity;
        map.b = __builtin_inff();
        map.a = -map.b;
        run(kernels.narrow[at(type)], true);
    }
}

/// As `Invocation::gather`, for a stream that may be broadcast along the lanes, or along a plane of packs.
Rows Prologue::broadcast(Operand stream, const Block &block, float *buffer) const
{
    const Pass &pass = _invocation.pass;
    const bool is_by_lane = pass.lanes.step.bytes[stream] != 0;
    const bool is_periodic = block.lanes > pass.lanes.size && block.run_lanes == 0 && pass.rows.rank != 0 &&
                             pass.rows.axes[0].step.bytes[stream] == 0;
    if (is_by_lane && !is_periodic)
    {
        return _invocation.gather(stream, block, buffer);
    }
    const Rows rows = _invocation.rows(stream, block);
    const size_t size = size_of(_invocation.storage(stream));
    const size_t period = is_by_lane ? pass.lanes.size * size : size;
    const size_t lanes = block.run_lanes != 0 ? block.run_lanes : block.lanes;
    const size_t step = block.run_lanes != 0 ? block.run_step->bytes[stream] : rows.stride;
    const size_t bytes = lanes * size;
    for (size_t run = 0; run < block.lanes / lanes * block.rows; ++run)
    {
        uint8_t *const to = rows_of(buffer, 0).data + run * bytes;
        std::memcpy(to, rows.data + run * step, period);
        fill_by_doubling(to, period, bytes);
    }
    return rows_of(buffer, block.lanes * size);
}
} // namespace normkit::cpu
