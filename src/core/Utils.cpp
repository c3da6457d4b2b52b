#include "arm_compute/core/Utils.h"

#include "src/core/threads/Immortal.h"

namespace arm_compute
{
namespace
{
/// The entry for an enumerator. A value from outside the enumeration gets the first, which is UNKNOWN's.
template <typename Table, typename Enum>
const auto &look_up(const Table &table, Enum value)
{
    const auto index = static_cast<size_t>(value);
    return table[index < table.size() ? index : 0];
}

struct TypeFacts
{
    const char *name;
    size_t size;
};

/// In the order of DataType.
constexpr std::array<TypeFacts, static_cast<size_t>(DataType::SIZET) + 1> type_facts = {{
    {"UNKNOWN", 0},
    {"U8", 1},
    {"S8", 1},
    {"QSYMM8", 1},
    {"QASYMM8", 1},
    {"QASYMM8_SIGNED", 1},
    {"QSYMM8_PER_CHANNEL", 1},
    {"U16", 2},
    {"S16", 2},
    {"QSYMM16", 2},
    {"QASYMM16", 2},
    {"U32", 4},
    {"S32", 4},
    {"U64", 8},
    {"S64", 8},
    {"BFLOAT16", 2},
    {"F16", 2},
    {"F32", 4},
    {"F64", 8},
    {"SIZET", sizeof(size_t)},
}};
} // namespace

size_t data_size_from_type(DataType type)
{
    return look_up(type_facts, type).size;
}

const std::string &string_from_data_type(DataType type)
{
    using Names = std::array<std::string, type_facts.size()>;
    static const normkit::Immortal<Names> names(
        []
        {
            Names all;
            std::transform(type_facts.begin(), type_facts.end(), all.begin(),
                           [](TypeFacts facts) { return facts.name; });
            return all;
        }());
    return look_up(names.value, type);
}

const std::string &string_from_data_layout(DataLayout layout)
{
    using Names = std::array<std::string, 5>;
    static const normkit::Immortal<Names> names(Names{"UNKNOWN", "NCHW", "NHWC", "NCDHW", "NDHWC"});
    return look_up(names.value, layout);
}

std::string string_from_shape(const TensorShape &shape)
{
    std::string text = "(";
    for (size_t i = 0; i < shape.num_dimensions(); ++i)
    {
        text += i == 0 ? "" : ",";
        text += std::to_string(shape[i]);
    }
    return text + ")";
}
} // namespace arm_compute
