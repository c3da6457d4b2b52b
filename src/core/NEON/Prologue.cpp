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
    _needs_buffer = pass.operation == Operation::Multiply || _invocation.storage(Output) != storage() ||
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

void Prologue::add(const Block &block, const Workspace &workspace, const Rows &result) const
{
    const Pass &pass = _invocation.pass;
    const Kernels &kernels = _invocation.kernels;
    const Storage type = _invocation.storage(Input);
    const bool has_residual = pass.has(ResidualBefore);
    const Storage residual = has_residual ? _invocation.storage(ResidualBefore) : type;
    Map map{_invocation.gather(Input, block, workspace.staged(Stage::Output)), result, block.lanes, block.rows};
    MapKernel kernel = nullptr;
    if (!pass.has(InputBias))
    {
        kernel = residual == type           ? kernels.add[at(type)]
                 : residual == Storage::F32 ? kernels.accumulate[at(type)]
                                            : nullptr;
    }
    else if (residual == type && _invocation.storage(InputBias) == type && block.lanes >= kernels.width)
    {
        const bool is_by_lane = pass.lanes.step.bytes[InputBias] != 0 || block.run_lanes != 0;
        kernel = kernels.add_bias[at(type)][is_by_lane][has_residual];
        const Rows bias = is_by_lane ? broadcast(InputBias, block, workspace.staged(Stage::Values))
                                     : _invocation.rows(InputBias, block);
        map.first = {nullptr, bias.data, bias.stride / size_of(type)};
    }
    if (kernel == nullptr)
    {
        return add_in_steps(block, workspace, map);
    }
    if (has_residual)
    {
        map.other = _invocation.gather(ResidualBefore, block, workspace.staged(Stage::Other));
    }
    if (residual != type)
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

/// As `Invocation::gather`, for a stream that may be broadcast along the lanes.
Rows Prologue::broadcast(Operand stream, const Block &block, float *buffer) const
{
    if (_invocation.pass.lanes.step.bytes[stream] != 0)
    {
        return _invocation.gather(stream, block, buffer);
    }
    const Rows rows = _invocation.rows(stream, block);
    const size_t size = size_of(_invocation.storage(stream));
    const size_t lanes = block.run_lanes != 0 ? block.run_lanes : block.lanes;
    const size_t step = block.run_lanes != 0 ? block.run_step->bytes[stream] : rows.stride;
    const size_t bytes = lanes * size;
    for (size_t run = 0; run < block.lanes / lanes * block.rows; ++run)
    {
        uint8_t *const to = rows_of(buffer, 0).data + run * bytes;
        std::memcpy(to, rows.data + run * step, size);
        fill_by_doubling(to, size, bytes);
    }
    return rows_of(buffer, block.lanes * size);
}
} // namespace normkit::cpu
