#include "src/c/Arguments.h"

#include "arm_compute/core/Utils.h"
#include "src/c/Failure.h"
#include "src/core/plan/Refusal.h"

#include <algorithm>
#include <cinttypes>
#include <numeric>

namespace arm_compute::c
{
using detail::LayerDescriptor;

namespace
{
constexpr DataType data_types[] = {DataType::F32, DataType::F16, DataType::BFLOAT16, DataType::QASYMM8_SIGNED,
                                   DataType::QASYMM8};

Status check_members(const LayerDescriptor &layer, const normkit_tensor &tensor)
{
    const auto name = [&] { return name_of(layer, tensor); };
    if (tensor.type < NORMKIT_F32 || tensor.type > NORMKIT_U8)
    {
        return refuse(layer, "%s has type %d; it must be a normkit_type", name(), tensor.type);
    }
    if (tensor.memory != NORMKIT_HOST_POINTER && tensor.memory != NORMKIT_CL_MEM)
    {
        return refuse(layer, "%s has memory %d; it must be a normkit_memory", name(), tensor.memory);
    }
    if (tensor.reserved != 0)
    {
        return refuse(layer, "%s sets its reserved member; it must be 0", name());
    }
    if (tensor.rank < 0 || tensor.rank > NORMKIT_MAX_RANK)
    {
        return refuse(layer, "%s has rank %d; it must be from 0 to %d", name(), tensor.rank, NORMKIT_MAX_RANK);
    }
    if (tensor.rank > 0 && tensor.shape == nullptr)
    {
        return refuse(layer, "%s has rank %d and a null shape", name(), tensor.rank);
    }
    return {};
}

/// Past this, no product or sum of the tensor's sizes and strides can overflow.
Status check_extent(const LayerDescriptor &layer, const normkit_tensor &tensor)
{
    const auto element_size = static_cast<ptrdiff_t>(data_size_from_type(data_type_of(tensor)));
    ptrdiff_t count = 1;
    ptrdiff_t end = 0;
    bool overflows = __builtin_add_overflow(tensor.offset, element_size, &end);
    for (int32_t axis = 0; axis < tensor.rank; ++axis)
    {
        const int64_t size = tensor.shape[axis];
        if (size < 0)
        {
            return refuse(layer, "%s has shape %s; a size cannot be negative", name_of(layer, tensor),
                          shape_of(tensor).text().c_str());
        }
        if (size > 1)
        {
            ptrdiff_t reach = count;
            overflows |= __builtin_mul_overflow(count, size, &count);
            overflows |=
                __builtin_mul_overflow(tensor.strides != nullptr ? tensor.strides[axis] : reach, size - 1, &reach);
            overflows |= __builtin_mul_overflow(std::max<ptrdiff_t>(reach, 0), element_size, &reach);
            overflows |= __builtin_add_overflow(end, reach, &end);
        }
    }
    overflows |= __builtin_mul_overflow(count, element_size, &count);
    return overflows ? refuse(layer, "%s has shape %s, whose size in bytes overflows with its strides and offset",
                              name_of(layer, tensor), shape_of(tensor).text().c_str())
                     : Status{};
}
} // namespace

Arguments::Arguments(const normkit_tensor *tensors, size_t count)
{
    const normkit_tensor *next = tensors;
    for (size_t index = 0; index < count; ++index)
    {
        const normkit_tensor &tensor = required(next, "normkit_tensor", "the array");
        if (tensor.struct_size != sizeof(normkit_tensor))
        {
            check_struct_size("normkit_tensor", &tensor, tensor.struct_size, sizeof(normkit_tensor));
            if (tensor.struct_size % alignof(normkit_tensor) != 0)
            {
                detail::fail("normkit_tensor: no version of it has size %" PRIu32, tensor.struct_size);
            }
        }
        if (tensor.role < NORMKIT_INPUT || tensor.role > NORMKIT_FUSED_BIAS)
        {
            detail::fail("normkit_tensor: tensors[%zu] has role %d; it must be a normkit_role", index, tensor.role);
        }
        const auto operand = static_cast<detail::Operand>(tensor.role);
        if (has(operand))
        {
            detail::fail("normkit_tensor: tensors[%zu] repeats the role %s", index, detail::operand_name({}, operand));
        }
        _present |= detail::set_of(operand);
        _tensors[operand] = &tensor;
        next = reinterpret_cast<const normkit_tensor *>(reinterpret_cast<const char *>(next) + tensor.struct_size);
    }
}

int64_t Sizes::product() const
{
    return std::accumulate(begin(), end(), int64_t{1}, std::multiplies<>());
}

Sizes Sizes::without_ones() const
{
    Sizes result;
    result._rank = std::remove_copy(begin(), end(), result._values.data(), 1) - result.begin();
    return result;
}

std::string Sizes::text() const
{
    std::string text = "(";
    for (size_t axis = 0; axis < _rank; ++axis)
    {
        text.append(axis > 0 ? ", " : "").append(std::to_string(_values[axis]));
    }
    return text + (_rank == 1 ? ",)" : ")");
}

Signature::Signature(const normkit_tensor &tensor)
    : _tensor(tensor), _shape(shape_of(tensor)), _strides(tensor.strides, tensor.strides != nullptr ? tensor.rank : 0)
{
}

bool Signature::matches(const normkit_tensor &tensor) const
{
    if (tensor.type != _tensor.type || tensor.rank != _tensor.rank || tensor.memory != _tensor.memory ||
        tensor.offset != _tensor.offset || tensor.reserved != 0 ||
        (is_quantized(tensor) && (tensor.scale != _tensor.scale || tensor.zero_point != _tensor.zero_point)))
    {
        return false;
    }
    const bool has_strides = tensor.strides != nullptr;
    return tensor.rank == 0 || (tensor.shape != nullptr && has_strides == (_strides.rank() != 0) &&
                                _shape.starts(tensor.shape) && _strides.starts(tensor.strides));
}

void check_tensor(const LayerDescriptor &layer, const normkit_tensor &tensor)
{
    check_members(layer, tensor).throw_if_error();
    check_extent(layer, tensor).throw_if_error();
}

const char *name_of(const LayerDescriptor &layer, const normkit_tensor &tensor)
{
    return tensor.name != nullptr ? tensor.name : operand_name(layer, static_cast<detail::Operand>(tensor.role));
}

DataType data_type_of(const normkit_tensor &tensor)
{
    return data_types[tensor.type];
}
} // namespace arm_compute::c
