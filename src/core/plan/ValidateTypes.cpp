#include "src/core/plan/Build.h"
#include "src/core/plan/Validation.h"

namespace normkit
{
namespace
{
/// Up to here, a code minus the offset is exact in F32.
constexpr float max_quantization_offset = 1 << 23;

[[noreturn]] void refuse_type(const Description &layer, const View &view, const char *wanted, const char *reason = "",
                              const char *other = "")
{
    layer.refuse("%s has type %s; it must be %s%s%s", layer.name_of(view.operand), view.type_name, wanted, reason,
                 other);
}

void check_storage(const Description &layer, const View &view)
{
    constexpr const char *floats = "F32, F16 or BFLOAT16";
    const KindRule &kind = layer.rule();
    const OperandRule::Types types = operand_rules[view.operand].types;
    const View &input = layer[Input];
    const Storage storage = view.encoding.storage;
    if (types == OperandRule::FloatBesideFloat && !input.is_float())
    {
        refuse_type(layer, input, floats, " to take ", layer.name_of(view.operand));
    }
    if (types == OperandRule::OnlyF32 && storage != Storage::F32)
    {
        refuse_type(layer, view, "F32");
    }
    if ((types != OperandRule::AnyType || kind.has(KindRule::OnlyFloats) || layer.is_backward) && !view.is_float())
    {
        refuse_type(layer, view, floats);
    }
    if (types == OperandRule::OfSum && storage != layer.sum_storage())
    {
        const bool is_shared = layer.sum_storage() == input.encoding.storage;
        refuse_type(layer, view, is_shared ? input.type_name : "F32",
                    is_shared ? ", as the input is" : ", since the input's type and the residual's differ");
    }
    const bool follows_input =
        (view.operand == Output && kind.has(KindRule::KeepsType)) ||
        (view.operand == Factor && kind.operation == Operation::Multiply) ||
        (view.operand == Squares && kind.operation == Operation::LocalResponse && storage != Storage::F32);
    if (follows_input && storage != input.encoding.storage)
    {
        refuse_type(layer, view, input.type_name, ", like ", layer.name_of(Input));
    }
}

/// The operand that holds a tensor's scales, if there is one.
OperandSet scales_of(const Description &layer, Operand operand)
{
    return layer.given & (operand == Input    ? set_of(InputScales)
                          : operand == Output ? set_of(OutputScales, Scales)
                                              : 0);
}

void check_quantization(const Description &layer, const View &view)
{
    const char *name = layer.name_of(view.operand);
    if (!__builtin_isnormal(view.encoding.scale) || view.encoding.scale < 0.f)
    {
        layer.refuse("%s has quantization scale %g; it must be positive and finite", name, view.encoding.scale);
    }
    if (__builtin_fabsf(view.encoding.offset) > max_quantization_offset)
    {
        layer.refuse("%s has quantization offset %.0f; it must be from -%.0f to %.0f", name, view.encoding.offset,
                     max_quantization_offset, max_quantization_offset);
    }
}
} // namespace

void validate_type(const Description &layer, View &view)
{
    if (!is_built(view.encoding.storage))
    {
        layer.refuse("%s has type %s, which this build of normkit leaves out; NORMKIT_TYPES is " NORMKIT_TYPES,
                     layer.name_of(view.operand), view.type_name);
    }
    const View &input = layer[Input];
    if (layer.options.kind == Kind::PlanarYUV && (given_statistics & set_of(view.operand)) != 0 && !view.is_float() &&
        view.type_name == input.type_name && !layer.has(InputScales))
    {
        view.encoding = input.encoding; // As in ACL, whatever its own info says.
        return;
    }
    check_storage(layer, view);
    if (const OperandSet scales = scales_of(layer, view.operand))
    {
        const bool is_dynamic = scales == set_of(Scales);
        if (view.is_float() || (is_dynamic && view.element_size != 1))
        {
            refuse_type(layer, view, is_dynamic ? "an 8-bit type" : "an integer type", " to go with ",
                        layer.name_of(first_of(scales)));
        }
        view.encoding.scale = 1.f;
    }
    else if (view.operand == Output && (layer.given & set_of(Output, InputScales)) == set_of(InputScales))
    {
        layer.refuse("input_scales is given and the layer runs in place, so it needs output_scales too");
    }
    if (!view.is_float())
    {
        check_quantization(layer, view);
    }
}
} // namespace normkit
