#include "src/core/NEON/Work.h"

#include "arm_compute/core/Half.h"

#include <cstring>

namespace normkit::cpu
{
namespace
{
template <typename T>
T element(const uint8_t *elements, size_t index)
{
    T value;
    std::memcpy(&value, elements + index * sizeof(T), sizeof(T));
    return value;
}

template <typename T>
void set_element(uint8_t *elements, size_t index, T value)
{
    std::memcpy(elements + index * sizeof(T), &value, sizeof(T));
}

void copy_rows(const Rows &from, const Rows &to, size_t bytes, size_t rows)
{
    if (from.stride == bytes && to.stride == bytes)
    {
        std::memcpy(to.data, from.data, bytes * rows);
        return;
    }
    for (size_t row = 0; row < rows; ++row)
    {
        std::memcpy(to.data + row * to.stride, from.data + row * from.stride, bytes);
    }
}

Rows from_row(const Rows &rows, size_t row)
{
    return {rows.data + row * rows.stride, rows.stride};
}

Affine from_row(const Affine &affine, size_t row)
{
    return {affine.scale + row * affine.step, affine.shift + row * affine.step, affine.step};
}
} // namespace

double Work::read(Operand operand, size_t index) const
{
    const Encoding &encoding = pass.encodings[operand];
    const uint8_t *elements = address(operand);
    switch (encoding.storage)
    {
    case Storage::F32:
        return element<float>(elements, index);
    case Storage::F16:
        return element<arm_compute::half>(elements, index);
    case Storage::BF16:
        return element<arm_compute::bfloat16>(elements, index);
    case Storage::S8:
        return (element<int8_t>(elements, index) - double{encoding.offset}) * encoding.scale;
    case Storage::U8:
        break;
    }
    return (elements[index] - double{encoding.offset}) * encoding.scale;
}

void Work::write(Operand operand, size_t index, double value) const
{
    const auto rounded = static_cast<float>(value);
    switch (storage(operand))
    {
    case Storage::F16:
        return set_element(address(operand), index, arm_compute::half(rounded));
    case Storage::BF16:
        return set_element(address(operand), index, arm_compute::bfloat16(rounded));
    default:
        return set_element(address(operand), index, rounded);
    }
}

void Work::read(Operand operand, size_t first, size_t count, const Parameter &how, float *to) const
{
    const Rows from = {address(operand) + first * size_of(storage(operand)), 0};
    const bool is_unchanged = how.scale == 1.f && how.offset == 0.f;
    if (is_unchanged && storage(operand) == Storage::F32)
    {
        std::memcpy(to, from.data, count * sizeof(float));
        return;
    }
    const bool has_offset = how.offset != 0.f;
    const Affine first_step = {has_offset ? identity.scale : &how.scale, &how.offset, 0};
    Map map{from, {}, rows_of(to, 0), count, 1, first_step, identity, 0.f, 0.f, 0, false};
    (is_unchanged ? kernels.convert[at(storage(operand))]
                  : kernels.widen[at(storage(operand))][at(Form::RowThenRow)])(map);
    if (has_offset && how.scale != 1.f)
    {
        map.input = map.output;
        map.first = {&how.scale, identity.shift, 0};
        kernels.widen[at(Storage::F32)][at(Form::RowThenRow)](map);
    }
}

// The copies are dense, so each row's vector runs over into the next rows, whose own results then replace it.
void map_narrow_rows(MapKernel kernel, const Map &map, size_t width, size_t input_size, size_t other_size,
                     size_t output_size)
{
    constexpr size_t capacity = 256;
    float input[capacity + max_width];
    float other[capacity + max_width];
    float output[capacity + max_width];
    Map padded = map;
    padded.lanes = width;
    padded.streams = false;
    padded.input = {rows_of(input, 0).data, map.lanes * input_size};
    padded.other = {rows_of(other, 0).data, map.lanes * other_size};
    padded.output = {rows_of(output, 0).data, map.lanes * output_size};
    const auto pad = [](const Rows &from, const Rows &to, size_t rows)
    {
        std::memset(to.data + rows * to.stride, 0, max_width * sizeof(float));
        copy_rows(from, to, to.stride, rows);
    };
    for (size_t row = 0; row < map.rows; row += padded.rows)
    {
        padded.rows = std::min(map.rows - row, capacity / map.lanes);
        padded.first = from_row(map.first, row);
        padded.second = from_row(map.second, row);
        pad(from_row(map.input, row), padded.input, padded.rows);
        if (other_size != 0)
        {
            pad(from_row(map.other, row), padded.other, padded.rows);
        }
        kernel(padded);
        copy_rows(padded.output, from_row(map.output, row), padded.output.stride, padded.rows);
    }
}
} // namespace normkit::cpu
