#include "src/core/NEON/Invocation.h"

#include "src/core/NEON/Doubling.h"

#include <cstring>

namespace normkit::cpu
{
namespace
{
/// Copies the first and the last `Size` bytes of each row, which between them are all of it.
template <size_t Size>
void copy_both_ends(Rows from, Rows to, size_t bytes, size_t rows)
{
    for (const size_t last = bytes - Size; rows != 0; --rows, from.data += from.stride, to.data += to.stride)
    {
        std::memcpy(to.data, from.data, Size);
        std::memcpy(to.data + last, from.data + last, Size);
    }
}

Rows from_row(const Rows &rows, size_t row)
{
    return {rows.data + row * rows.stride, rows.stride};
}

const void *moved(const void *array, size_t bytes)
{
    return array != nullptr ? static_cast<const uint8_t *>(array) + bytes : nullptr;
}

Affine moved(const Affine &affine, size_t bytes_per_step)
{
    return {moved(affine.scale, affine.step * bytes_per_step), moved(affine.shift, affine.step * bytes_per_step),
            affine.step};
}
} // namespace

// For a row of under 64 bytes, a call to `memcpy` would cost more than the copy.
void copy_rows(const Rows &from, const Rows &to, size_t bytes, size_t rows)
{
    if (from.stride == bytes && to.stride == bytes)
    {
        std::memcpy(to.data, from.data, bytes * rows);
        return;
    }
    if (bytes >= 64)
    {
        for (size_t row = 0; row != rows; ++row)
        {
            std::memcpy(to.data + row * to.stride, from.data + row * from.stride, bytes);
        }
        return;
    }
    static constexpr decltype(&copy_both_ends<1>) by_size[] = {copy_both_ends<32>, copy_both_ends<16>,
                                                               copy_both_ends<8>,  copy_both_ends<4>,
                                                               copy_both_ends<2>,  copy_both_ends<1>};
    by_size[__builtin_clz(static_cast<unsigned>(bytes)) - __builtin_clz(32)](from, to, bytes, rows);
}

Block Invocation::flatten(const Block &block) const
{
    const bool has_runs = block.run_lanes != 0;
    Block flat{block.at,
               block.row_step,
               block.lanes * block.rows,
               1,
               0,
               has_runs ? block.run_lanes : block.lanes,
               has_runs ? block.run_step : block.row_step};
    bool has_gaps = false;
    for (size_t stream = 0; stream != num_streams; ++stream)
    {
        has_gaps |= flat.run_step->bytes[stream] != flat.run_lanes * pass.lanes.step.bytes[stream];
    }
    flat.run_lanes = has_gaps ? flat.run_lanes : 0;
    return flat;
}

Rows Invocation::place(Operand stream, const Block &block, float *buffer) const
{
    const size_t size = size_of(storage(stream));
    const bool has_gaps = block.run_lanes != 0 && block.run_step->bytes[stream] != block.run_lanes * size;
    return has_gaps ? rows_of(buffer, block.lanes * size) : rows(stream, block);
}

/// Between a block's runs in a stream and a dense buffer.
void Invocation::copy_runs(Operand stream, const Block &block, uint8_t *buffer, bool is_gathering) const
{
    const size_t bytes = block.run_lanes * size_of(storage(stream));
    const Rows strided = rows(stream, block);
    const size_t step = block.run_step->bytes[stream];
    const size_t per_row = block.lanes / block.run_lanes;
    const size_t runs = strided.stride == per_row * step ? per_row * block.rows : per_row;
    for (size_t row = 0; row != block.rows; row += runs / per_row, buffer += runs * bytes)
    {
        const Rows own = {strided.data + row * strided.stride, step};
        is_gathering ? copy_rows(own, {buffer, bytes}, bytes, runs) : copy_rows({buffer, bytes}, own, bytes, runs);
    }
}

Rows Invocation::gather(Operand stream, const Block &block, float *buffer) const
{
    const Rows result = place(stream, block, buffer);
    if (result.data != rows(stream, block).data)
    {
        copy_runs(stream, block, result.data, true);
    }
    return result;
}

void Invocation::scatter(Operand stream, const Block &block, const Rows &written) const
{
    if (written.data != rows(stream, block).data)
    {
        copy_runs(stream, block, written.data, false);
    }
}

void Invocation::read(Operand operand, Range range, float *to) const
{
    const uint8_t *const from = address(operand) + range.first * size_of(storage(operand));
    if (storage(operand) == Storage::F32)
    {
        std::memcpy(to, from, range.count * sizeof(float));
        return;
    }
    kernels.convert[at(storage(operand))]({rows_of(from, 0), rows_of(to, 0), range.count, 1});
}

void Invocation::write(Operand operand, Range range, const float *from) const
{
    Map map{
        rows_of(from, 0), {address(operand) + range.first * size_of(storage(operand)), 0}, range.count, 1, identity};
    map.b = __builtin_inff();
    map.a = -map.b;
    kernels.narrow[at(storage(operand))](map);
}

const float *Invocation::spread(const float *values, size_t count, size_t times, size_t copies, float *buffer) const
{
    if (times == 1 && copies == 1)
    {
        return values;
    }
    kernels.repeat(values, count, times, buffer);
    fill_by_doubling(buffer, count * times * sizeof(float), count * times * copies * sizeof(float));
    return buffer;
}

// The copies are dense, so each row's vector runs over into the next rows, whose own results then replace it.
void map_narrow_rows(const Map &map, MapKernel kernel, MapSizes sizes)
{
    constexpr size_t capacity = 96;
    float input[capacity + max_width];
    float other[capacity + max_width];
    float output[capacity + max_width];
    Map padded = map;
    padded.lanes = sizes.width;
    padded.streams = false;
    padded.input = {reinterpret_cast<uint8_t *>(input), map.lanes * sizes.input};
    padded.other = {reinterpret_cast<uint8_t *>(other), map.lanes * sizes.other};
    padded.output = {reinterpret_cast<uint8_t *>(output), map.lanes * sizes.output};
    const auto pad = [](const Rows &from, const Rows &to, size_t rows)
    {
        std::memset(to.data + rows * to.stride, 0, max_width * sizeof(float));
        copy_rows(from, to, to.stride, rows);
    };
    for (size_t row = 0; row < map.rows; row += padded.rows)
    {
        padded.rows = std::min(map.rows - row, capacity / map.lanes);
        padded.first = moved(map.first, row * sizes.coefficient);
        padded.pivots = moved(map.pivots, map.first.step * row * sizes.coefficient);
        padded.second = moved(map.second, row * sizes.coefficient);
        pad(from_row(map.input, row), padded.input, padded.rows);
        if (sizes.other != 0)
        {
            pad(from_row(map.other, row), padded.other, padded.rows);
        }
        kernel(padded);
        copy_rows(padded.output, from_row(map.output, row), padded.output.stride, padded.rows);
    }
}
} // namespace normkit::cpu
