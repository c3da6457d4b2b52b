#include "src/core/plan/Description.h"

namespace normkit
{
void Description::set_axes(AxisSet named, AxisSet batch, size_t rank)
{
    const KindRule::Axes meaning = rule().axes;
    const AxisSet all = axes_from(0, rank);
    channels = meaning == KindRule::Channels || meaning == KindRule::ChannelsOfSamples ? named : 0;
    reduced = meaning == KindRule::None                ? axes_from(0, max_rank)
              : meaning == KindRule::Channels          ? all & ~named
              : meaning == KindRule::ChannelsOfSamples ? all & ~named & ~batch
                                                       : named;
    kept = all & ~reduced & ~channels;
}

OperandSet Description::overwritten() const
{
    OperandSet operands = given & written_operands;
    for (const Operand output : OperandsIn(_present & ~given))
    {
        operands |= set_of(first_of(operand_rules[output].replaces));
    }
    return operands;
}

void Description::refuse(const char *format, ...) const
{
    va_list arguments;
    va_start(arguments, format);
    const std::string reason = format_text(format, arguments);
    va_end(arguments);
    fail("%s: %s", rule().name, reason.c_str());
}

void Description::refuse_strides(const char *format, ...) const
{
    va_list arguments;
    va_start(arguments, format);
    const std::string reason = format_text(format, arguments);
    va_end(arguments);
    throw Error(Error::Cause::Strides, rule().name + (": " + reason));
}

const char *Description::name_of(Operand operand) const
{
    if (has(operand) && (*this)[operand].name != nullptr)
    {
        return (*this)[operand].name;
    }
    for (const KindRule::Renaming &renaming : rule().renamings)
    {
        if (renaming.name != nullptr && renaming.operand == operand)
        {
            return renaming.name;
        }
    }
    return operand_rules[operand].name;
}

void Description::tidy(Shape &any) const
{
    if (style != ShapeStyle::NumPy)
    {
        for (; any.rank > 1 && any[any.rank - 1] == 1; --any.rank)
        {
        }
        any.rank == 0 ? any.append(1) : void();
    }
}

std::string Description::text_of(const Shape &any) const
{
    const bool is_numpy = style == ShapeStyle::NumPy;
    std::string text = "(";
    for (size_t index = 0; index < any.rank; ++index)
    {
        text.append(index > 0 ? ", " : "").append(std::to_string(any[is_numpy ? any.rank - 1 - index : index]));
    }
    return text + (is_numpy && any.rank == 1 ? ",)" : ")");
}
} // namespace normkit
