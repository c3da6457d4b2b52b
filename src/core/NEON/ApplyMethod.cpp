#include "src/core/NEON/ApplyMethod.h"

#include "src/core/NEON/Prologue.h"

#include <cmath>
#include <iterator>

namespace normkit::cpu
{
namespace
{
/// Results that a smaller slope has multiplied could lose too much as subnormal halves.
constexpr float min_slope_for_halves = 0x1p-10f;
/// With longer rows, F16 parameters that follow by lane could overflow.
constexpr size_t max_group_for_halves = 1 << 14;

Decoding decoding_of(const Pass &pass, Operand operand, const Parameter &parameter)
{
    return pass.has(operand) ? Decoding{-parameter.offset, parameter.scale, -0.f}
                             : Decoding{0.f, 1.f, parameter.offset};
}
} // namespace

KernelActivation::KernelActivation(const Activation &activation) : a(activation.a), b(activation.b)
{
    using Function = Activation::Function;
    // In the order of `Function`.
    static constexpr Epilogue epilogues[] = {
        Epilogue::Logistic, Epilogue::Tanh,      Epilogue::Relu,  Epilogue::Clamp,  Epilogue::Clamp, Epilogue::AnyLeaky,
        Epilogue::SoftRelu, Epilogue::Elu,       Epilogue::Abs,   Epilogue::Square, Epilogue::Sqrt,  Epilogue::Linear,
        Epilogue::None,     Epilogue::HardSwish, Epilogue::Swish, Epilogue::Gelu};
    static_assert(std::size(epilogues) == at(Function::Gelu) + 1);
    const Function function = activation.function;
    epilogue = function == Function::Swish && a == 1.f && !activation.is_precise ? Epilogue::Silu
               : function == Function::Gelu && activation.is_precise             ? Epilogue::PreciseGelu
               : function == Function::LeakyRelu && a > 0.f && a <= 1.f          ? Epilogue::Leaky
                                                                                 : epilogues[at(function)];
    if (is_clamp(epilogue))
    {
        a = epilogue == Epilogue::None ? -INFINITY : function == Function::LuBoundedRelu ? activation.b : 0.f;
        b = epilogue == Epilogue::Clamp ? activation.a : INFINITY;
    }
}

ApplyMethod::ApplyMethod(const Kernels &kernels, const Pass &pass, const Tiling &tiling)
    : activation(pass.activation), gamma(decoding_of(pass, Gamma, pass.gamma)), beta(decoding_of(pass, Beta, pass.beta))
{
    form = tiling.period() != 1 ? Form::Packed
           : tiling.is_across() ? (tiling.has_row_parameters() ? Form::LaneThenRow : Form::Lane)
                                : (pass.lanes.step.parameter != 0 ? Form::RowThenLane : Form::Row);
    flattens = !tiling.is_across() && tiling.lanes() < std::max(kernels.width, min_row_lanes) &&
               pass.operation == Operation::Normalize;
    kernel_form = flattens ? Form::Lane : form;
    has_parameters = pass.has(Gamma) || pass.has(Beta) || gamma.shift != 1.f || beta.shift != 0.f;
    const Storage storage = Prologue::storage_of(pass);
    const Storage output = pass.encodings[Output].storage;
    const bool gates = pass.has(Gate) && !pass.is_gate_first;
    other = gates ? Gate : ResidualAfter;
    if (pass.has(OutputScales))
    {
        encode_by_parameters(pass);
    }
    if (gates)
    {
        // Given statistics do not limit what is gated, and only the steps look at that.
        if (storage == output && pass.encodings[Gate].storage == output && pass.statistics == Statistics::Measured)
        {
            fuse_plainly(kernels.gated[at(storage)], pass);
        }
    }
    else if (storage == output)
    {
        if (is_float(storage) || encodes_by_parameters || encode_by_parameters(pass))
        {
            fuse(kernels, pass, tiling);
        }
    }
    else if (output == Storage::F32)
    {
        fuse_plainly(kernels.to_floats[at(storage)], pass);
    }
    else if (storage == Storage::F32 && (is_float(output) || encodes_by_parameters || encode_by_parameters(pass)))
    {
        fuse_plainly(kernels.from_floats[at(output)], pass);
    }
    reads_parameters_directly = fused_in_halves[0] == nullptr &&
                                ParameterReader::is_direct(pass, Gamma, gamma, Storage::F32) &&
                                (only_scales || ParameterReader::is_direct(pass, Beta, beta, Storage::F32));
    looks_up = size_of(storage) == 1 && size_of(output) == 1 && kernel_form == Form::Row && !pass.has(ResidualAfter) &&
               kernels.look_up != nullptr;
}

bool ApplyMethod::encode_by_parameters(const Pass &pass)
{
    const Encoding &output = pass.encodings[Output];
    // A quantized ReLU's range usually ends where the ReLU does, and then saturation does its work.
    const float low = activation.a / output.scale + output.offset;
    const float high = activation.b / output.scale + output.offset;
    const float codes = size_of(output.storage) == 1 ? 0x1p8f : 0x1p16f;
    const float lowest = output.storage == Storage::S8 || output.storage == Storage::S16 ? -codes / 2 : 0.f;
    const bool saturates = low <= lowest && high >= lowest + codes - 1;
    // The offset joins the shift, and costs as much accuracy as a mean of that size would.
    const bool is_only_shift = has_no_shifts(pass) && is_float(pass.encodings[Input].storage);
    const bool is_moderate =
        (is_only_shift || std::abs(output.offset) * output.scale <= max_folded_mean) && output.scale >= 0x1p-20f;
    if (!pass.has(OutputScales) && (!is_clamp(activation.epilogue) || !is_moderate || pass.has(ResidualAfter)))
    {
        return false;
    }
    for (Decoding *decoding : {&gamma, &beta})
    {
        decoding->scale /= output.scale;
        decoding->shift /= output.scale;
    }
    (pass.has(OutputScales) ? beta.zero_point : beta.shift) += output.offset;
    activation =
        KernelActivation(saturates ? Activation{} : Activation{Activation::Function::LuBoundedRelu, high, low});
    has_parameters = has_parameters || pass.has(OutputScales) || output.scale != 1.f || output.offset != 0.f;
    return encodes_by_parameters = true;
}

void ApplyMethod::fuse(const Kernels &kernels, const Pass &pass, const Tiling &tiling)
{
    const Storage storage = pass.encodings[Output].storage;
    Epilogue last = activation.epilogue;
    if (pass.has(ResidualAfter))
    {
        last = is_clamp(last) && pass.encodings[ResidualAfter].storage == storage ? Epilogue::AddClamp : Epilogue::Add;
    }
    if (at(last) >= num_fused_epilogues)
    {
        return;
    }
    const auto &by_centring = kernels.fused[at(storage)][at(kernel_form)];
    only_scales = has_no_shifts(pass) && is_float(storage) && by_centring[at(Centring::None)][at(last)] != nullptr;
    const size_t centring = at(only_scales ? Centring::None : Centring::Folded);
    fused[0] = by_centring[centring][at(last)];
    fused[1] = only_scales ? nullptr : by_centring[at(Centring::Pivoted)][at(last)];

    if (pass.allows_fast_math && storage == Storage::F16 && suits_halves(pass, tiling))
    {
        fused_in_halves[0] = kernels.halves.fused[at(kernel_form)][centring][at(last)];
        fused_in_halves[1] = kernels.halves.fused[at(kernel_form)][at(Centring::Pivoted)][at(last)];
        if (pass.statistics == Statistics::Measured)
        {
            reach = std::sqrt(static_cast<float>(pass.group_size)) + 1.f;
        }
        else if (last == Epilogue::Leaky)
        {
            // Nothing keeps y from overflowing where a * y does not. So the map makes a * y, and gets y from that.
            int exponent = 0;
            const float fraction = std::frexp(1 / activation.a, &exponent);
            // NOLINTNEXTLINE(bugprone-incorrect-roundings): the fraction is positive.
            half_divisor = std::ldexp(static_cast<float>(static_cast<int>(fraction * 0x1p11f + 0.5f)), exponent - 11);
        }
    }
}

/// For maps that have no activation and no later residual.
void ApplyMethod::fuse_plainly(const PlainMaps &maps, const Pass &pass)
{
    if (activation.epilogue == Epilogue::None && !pass.has(ResidualAfter))
    {
        const auto &by_centring = maps[at(kernel_form)];
        only_scales = has_no_shifts(pass) && by_centring[at(Centring::None)] != nullptr;
        fused[0] = by_centring[at(only_scales ? Centring::None : Centring::Folded)];
        fused[1] = only_scales ? nullptr : by_centring[at(Centring::Pivoted)];
    }
}

bool ApplyMethod::suits_halves(const Pass &pass, const Tiling &tiling) const
{
    const bool is_measured = pass.statistics == Statistics::Measured;
    // Whether an Across tile is fit for F16 is decided for all of it, so that may not hold several samples.
    if (flattens || tiling.has_tiny_samples() ||
        (activation.epilogue == Epilogue::Leaky && activation.a < min_slope_for_halves))
    {
        return false;
    }
    if (form != Form::RowThenLane)
    {
        return true;
    }
    const Storage type = pass.encodings[Gamma].storage;
    const bool has_like_beta = pass.has(Beta) && pass.encodings[Beta].storage == type && beta.changes_nothing();
    // 1 + gamma is rounded, which leaves no room for a large beta's errors.
    return is_measured && pass.has(Gamma) && type != Storage::BF16 && tiling.lanes() >= max_width &&
           pass.group_size <= max_group_for_halves && gamma.scale == 1.f &&
           (only_scales ? std::abs(gamma.pivot) <= 1.f : has_like_beta && gamma.pivot == 0.f);
}
} // namespace normkit::cpu
