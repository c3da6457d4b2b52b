#include "tests/support/TensorValues.h"

#include <stdexcept>

namespace arm_compute::test
{
namespace
{
/// Calls `use` with a value of the C++ type that stores `type`.
template <typename Use>
void with_storage(DataType type, Use use)
{
    switch (type)
    {
    case DataType::F32:
        return use(float{});
    case DataType::F16:
        return use(half{});
    case DataType::BFLOAT16:
        return use(bfloat16{});
    case DataType::S16:
    case DataType::QSYMM16:
        return use(int16_t{});
    case DataType::U16:
    case DataType::QASYMM16:
        return use(uint16_t{});
    default:
        return ElementType(type).is_unsigned() ? use(uint8_t{}) : use(int8_t{});
    }
}
} // namespace

Sizes sizes_of(const TensorShape &shape)
{
    return {shape[0], shape[1], shape[2], shape[3], shape[4], shape[5]};
}

TensorShape shape_of(const Sizes &sizes)
{
    return {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5]};
}

std::vector<size_t> element_offsets(const ITensorInfo &info)
{
    const size_t first = info.offset_first_element_in_bytes();
    const Strides &strides = info.strides_in_bytes();
    return index_map(sizes_of(info.tensor_shape()), [&](size_t dimension, size_t coordinate)
                     { return coordinate * strides[dimension] + (dimension == 0 ? first : 0); });
}

ElementType element_type_of(const ITensorInfo &info)
{
    const QuantizationInfo &quantization = info.quantization_info();
    if (is_data_type_float(info.data_type()) || quantization.scale().empty())
    {
        return info.data_type();
    }
    return {info.data_type(), quantization.uniform().scale, static_cast<double>(quantization.uniform().offset)};
}

Values read_values(const ITensor &tensor)
{
    return read_values(tensor, element_type_of(*tensor.info()));
}

Values read_values(const ITensor &tensor, const ElementType &element)
{
    const std::vector<size_t> offsets = element_offsets(*tensor.info());
    const uint8_t *buffer = tensor.buffer();
    Values values(offsets.size());
    with_storage(element.type,
                 [&](auto stored)
                 {
                     for (size_t i = 0; i < values.size(); ++i)
                     {
                         std::memcpy(&stored, buffer + offsets[i], sizeof(stored));
                         values[i] = (static_cast<float>(stored) - element.offset) * element.scale;
                     }
                 });
    return values;
}

void write_values(ITensor &tensor, const Values &values)
{
    const std::vector<size_t> offsets = element_offsets(*tensor.info());
    if (offsets.size() != values.size())
    {
        throw std::logic_error("write_values: the tensor has " + std::to_string(offsets.size()) + " elements, not " +
                               std::to_string(values.size()));
    }
    const ElementType element = element_type_of(*tensor.info());
    const bool is_float = is_data_type_float(element.type);
    uint8_t *buffer = tensor.buffer();
    with_storage(element.type,
                 [&](auto stored)
                 {
                     for (size_t i = 0; i < values.size(); ++i)
                     {
                         const double value = is_float ? element.round(values[i]) : element.nearest_code(values[i]);
                         stored = static_cast<decltype(stored)>(static_cast<float>(value));
                         std::memcpy(buffer + offsets[i], &stored, sizeof(stored));
                     }
                 });
}
} // namespace arm_compute::test
