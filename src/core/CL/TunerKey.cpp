#include "src/core/CL/TunerKey.h"

#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/ResponseLaunches.h"

#include <algorithm>

namespace normkit::opencl
{
namespace
{
/// The fields' first bits. Each operand's type has three, from bit 0.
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

template <typename Value>
uint64_t field(size_t first_bit, Value value)
{
    return static_cast<uint64_t>(value) << first_bit;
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
    for (const Operand operand : OperandsIn(pass.operands & kernel_operands))
    {
        types |= field(size_t{3} * operand, static_cast<int>(pass.encodings[operand].storage) + 1);
    }
    if (pass.operation == Operation::LocalResponse)
    {
        return types | window_features(pass.window);
    }
    const auto adjusts = [&](Operand operand, const Parameter &parameter)
    { return pass.has(operand) && (parameter.scale != 1 || parameter.offset != 0); };
    return types | field(ActivationFunction, pass.activation.function) | field(IsCentred, pass.is_centred) |
           field(GivesDeviation, pass.deviation.is_given_directly) |
           field(Multiplies, pass.operation == Operation::Multiply) |
           field(AdjustsParameters, adjusts(Gamma, pass.gamma) || adjusts(Beta, pass.beta));
}
} // namespace

std::string tuner_key(const Pass &pass)
{
    std::string key = to_hex(features_of(pass));
    for (const size_t size :
         {pass.items.count * pass.packs.size, pass.rows.count, pass.lanes.size, pass.lanes_per_group})
    {
        key += "-" + std::to_string(size);
    }
    return key;
}
} // namespace normkit::opencl
