#include "src/c/Call.h"

#include "src/c/Options.h"

#include <algorithm>
#include <cinttypes>

namespace normkit::c
{
namespace
{
static_assert(NORMKIT_MAX_RANK == max_rank && static_cast<Storage>(NORMKIT_U16) == Storage::U16);

/// In the order of `normkit_type`.
constexpr const char *type_names[] = {"F32", "F16", "BFLOAT16", "S8", "U8", "S16", "U16"};

constexpr auto operands_by_role = []
{
    std::array<Operand, num_operands> operands{};
    for (size_t operand = 0; operand < num_operands; ++operand)
    {
        operands[operand_rules[operand].role] = static_cast<Operand>(operand);
    }
    return operands;
}();

OperandSet check_roles(const Call &call)
{
    OperandSet given = 0;
    for (const normkit_tensor &tensor : call)
    {
        const auto index = [&] { return &tensor - call.begin(); };
        if (tensor.struct_size != sizeof(normkit_tensor))
        {
            fail("normkit_tensor: its size is given as %" PRIu32 " in tensors[%td]; it must be that of tensors[0]",
                 tensor.struct_size, index());
        }
        if (static_cast<uint32_t>(tensor.role) >= num_operands)
        {
            fail("normkit_tensor: tensors[%td] has role %d; it must be a normkit_role", index(), tensor.role);
        }
        const Operand operand = operands_by_role[tensor.role];
        if ((given & set_of(operand)) != 0)
        {
            fail("normkit_tensor: tensors[%td] repeats the role %s", index(), operand_rules[operand].name);
        }
        given |= set_of(operand);
    }
    return given;
}

void check_members(const Description &layer, Operand operand, const normkit_tensor &tensor, normkit_backend backend)
{
    const auto name = [&] { return layer.name_of(operand); };
    if (static_cast<uint32_t>(tensor.type) >= std::size(type_names))
    {
        layer.refuse("%s has type %d; it must be a normkit_type", name(), tensor.type);
    }
    if (static_cast<uint32_t>(tensor.memory) > NORMKIT_IMPORT)
    {
        layer.refuse("%s has memory %d; it must be a normkit_memory", name(), tensor.memory);
    }
    if (tensor.memory != NORMKIT_HOST_POINTER && backend != NORMKIT_BACKEND_OPENCL)
    {
        layer.refuse("%s is %s; the CPU back end takes host pointers", name(),
                     tensor.memory == NORMKIT_CL_MEM ? "a cl_mem" : "an import");
    }
    if (tensor.reserved != 0)
    {
        layer.refuse("%s sets its reserved member; it must be 0", name());
    }
    if (static_cast<uint32_t>(tensor.rank) > NORMKIT_MAX_RANK)
    {
        layer.refuse("%s has rank %d; it must be from 0 to %d", name(), tensor.rank, NORMKIT_MAX_RANK);
    }
    if (tensor.rank > 0 && tensor.shape == nullptr)
    {
        layer.refuse("%s has rank %d and a null shape", name(), tensor.rank);
    }
}

/// A value that does not fit becomes one that validation refuses as an overflow.
size_t saturated_product(int64_t value, size_t factor)
{
    size_t product = 0;
    return __builtin_mul_overflow(value, factor, &product) ? SIZE_MAX : product;
}

void describe_geometry(const Description &layer, const normkit_tensor &tensor, View &view)
{
    const auto rank = view.shape.rank = static_cast<size_t>(tensor.rank);
    view.is_dense = tensor.strides == nullptr;
    for (size_t axis = 0; axis < rank; ++axis)
    {
        const int64_t size = tensor.shape[axis];
        if (size < 0)
        {
            layer.refuse("%s has size %" PRId64 " along axis %zu; a size cannot be negative",
                         layer.name_of(view.operand), size, axis);
        }
        view.shape.sizes[rank - 1 - axis] = saturated_product(size, 1);
        view.is_dense |= size == 0;
    }
    const size_t element_size = size_of(view.encoding.storage);
    for (size_t axis = 0; !view.is_dense && axis < rank; ++axis)
    {
        const int64_t stride = tensor.strides[axis];
        const bool is_walked = tensor.shape[axis] > 1;
        if (stride < 0 && is_walked)
        {
            layer.refuse_strides("%s has a negative stride along axis %zu", layer.name_of(view.operand), axis);
        }
        view.strides[rank - 1 - axis] =
            is_walked ? saturated_product(stride, element_size) : static_cast<size_t>(stride) * element_size;
    }
}
} // namespace

void Call::describe(Description &layer) const
{
    const OperandSet given = check_roles(*this);
    describe_options(_options, given, layer);
    layer.reserve(_count + ((given & set_of(Output)) == 0 ? 1 : 0));
    for (const normkit_tensor &tensor : *this)
    {
        View &view = layer.add(operands_by_role[tensor.role]);
        view.name = tensor.name;
        check_members(layer, view.operand, tensor, _options.backend);
        std::memcpy(&view.signature, &tensor, sizeof(view.signature));
        view.type_name = type_names[tensor.type];
        const auto storage = static_cast<Storage>(tensor.type);
        view.encoding = is_float(storage) ? Encoding{storage}
                                          : Encoding{storage, tensor.scale, static_cast<float>(tensor.zero_point)};
        describe_geometry(layer, tensor, view);
    }
    if (layer.has(Input))
    {
        describe_axes(_options, layer);
    }
}

void refuse_memory(const Description &layer, const View &view, const normkit_tensor &tensor)
{
    const char *name = layer.name_of(view.operand);
    tensor.data == nullptr ? layer.refuse("%s has no memory", name)
                           : layer.refuse("%s has offset %zu, which overflows", name, tensor.offset);
    __builtin_unreachable();
}
} // namespace normkit::c
