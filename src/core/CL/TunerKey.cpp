#include "src/core/CL/TunerKey.h"

#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/ResponseLaunches.h"

#include <algorithm>

namespace normkit::opencl
{
namespace
{
/// The fields' first bits. Each operand's type has three, from bit 0 in the order of their roles.
enum Field
{
    ActivationFunction = 40,
    ReachBefore = 44,
    ReachAfter = 48,
    Exponent = 52,
    IsCentred = 56,
    GivesDeviation,
    Multiplies,
    AdjustsParameters,
    IsPlanar,
    HasSmallKappa
};

constexpr OperandSet typed_in_first_word = kernel_operands & ~set_of(InputBias, Gate);
static_assert(3 * __builtin_popcount(typed_in_first_word) <= ActivationFunction,
              "saved files fix the first word, so a new operand's type goes in further_features_of");

template <typename Value>
uint64_t field(size_t first_bit, Value value)
{
    return static_cast<uint64_t>(value) << first_bit;
}

int type_of(const Pass &pass, Operand operand)
{
    return pass.has(operand) ? static_cast<int>(pass.encodings[operand].storage) + 1 : 0;
}

uint64_t window_features(const ResponseWindow &window)
{
    if (std::max(window.before, window.after) > max_reach)
    {
        return field(IsPlanar, window.is_planar);
    }
    return field(IsPlanar, window.is_planar) | field(ReachBefore, window.before) | field(ReachAfter, window.after) |
           field(Exponent, power_of(window)) | field(HasSmallKappa, window.kappa < ordinary_bases(window).first);
}

uint64_t features_of(const Pass &pass)
{
    uint64_t types = 0;
    for (const Operand operand : OperandsIn(pass.operands & typed_in_first_word))
    {
        types |= field(size_t{3} * operand_rules[operand].role, type_of(pass, operand));
    }
    if (is_response(pass))
    {
        return types | window_features(pass.window);
    }
    const auto adjusts = [&](Operand operand, const Parameter &parameter)
    { return pass.has(operand) && (parameter.scale != 1 || parameter.offset != 0); };
    return types | field(ActivationFunction, pass.activation.function) | field(IsCentred, pass.is_centred) |
           field(GivesDeviation, pass.deviation.given == Deviation::Given::Divisor) |
           field(Multiplies, pass.operation == Operation::Multiply) |
           field(AdjustsParameters, adjusts(Gamma, pass.gamma) || adjusts(Beta, pass.beta));
}

/// What the first word has no room for, in hexadecimal digits. It is 0 for every layer that version 0.1.0 could tune.
uint64_t further_features_of(const Pass &pass)
{
    // A block has at most 2^14 elements.
    const uint64_t backward = field(36, pass.operation >= Operation::NormalizeBackward) |
                              field(37, pass.has(GammaGradient)) | field(38, pass.has(BetaGradient));
    return backward | field(0, type_of(pass, InputBias)) | field(4, type_of(pass, Gate)) |
           field(8, pass.is_gate_first) | field(12, pass.norm) | field(16, pass.operation == Operation::Pixels) |
           field(20, pass.block_size) | field(40, pass.has(InputScales)) | field(41, pass.has(OutputScales));
}
} // namespace

std::string tuner_key(const Pass &pass)
{
    const uint64_t further = further_features_of(pass);
    std::string key = (further != 0 ? to_hex(further) : "") + to_hex(features_of(pass));
    for (const size_t size :
         {pass.items.count * pass.packs.size, pass.rows.count, pass.lanes.size, pass.lanes_per_group})
    {
        key += "-" + std::to_string(size);
    }
    return key;
}
} // namespace normkit::opencl
