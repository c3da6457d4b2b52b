#include "src/core/plan/Kinds.h"

#include <iterator>

namespace normkit
{
namespace
{
using R = KindRule;

constexpr Operation normalize = Operation::Normalize;
constexpr OperandSet fusions =
    set_of(Gamma, Beta, ResidualBefore, Sum, ResidualAfter, InputBias, Gate) | scale_operands;
constexpr OperandSet statistics = given_statistics | saved_statistics;
constexpr unsigned int plain_floats = R::OnlyFloats | R::KeepsType | R::HasNoEpilogue;
} // namespace

// clang-format off
constexpr KindRule kind_rules[] = {
    {"BatchNormalization", normalize, R::Channels, given_statistics, fusions, R::Centres},
    {"BatchNormalization", normalize, R::Channels, 0, fusions | saved_statistics | running_statistics, R::Centres},
    {"InstanceNormalization", normalize, R::ChannelsOfSamples, 0, fusions | statistics, R::Centres},
    {"GroupNormalization", normalize, R::ChannelsOfSamples, 0, fusions | statistics, R::Centres},
    {"LayerNormalization", normalize, R::Reduced, 0, fusions | statistics, R::Centres},
    {"RMSNormalization", normalize, R::Reduced, 0, fusions | set_of(Variance, SavedVariance), 0},
    {"L2Normalize", normalize, R::Reduced, 0, fusions, 0},
    {"MeanStdDevNormalization", normalize, R::Reduced, 0, fusions | statistics, R::Centres},
    {"NormalizePlanarYUV", normalize, R::Channels, given_statistics, scale_operands,
        R::Centres | R::HasNoBackward, {{{Variance, "std"}}}},
    {"FuseBatchNormalization", normalize, R::Channels, given_statistics, set_of(Gamma, Beta, Bias, FusedBias),
        R::Centres | plain_floats | R::HasNoBackward, {{{Input, "input_weights"}, {Output, "fused_weights"}}}},
    {"LocalResponseNormalization", Operation::LocalResponse, R::Window, 0, 0, plain_floats},
    {"Activation", normalize, R::None, 0, 0, R::OnlyFloats | R::KeepsType},
    {"PixelWiseMultiplication", Operation::Multiply, R::None, set_of(Factor, Output), 0,
        R::OnlyFloats | R::HasNoBackward, {{{Input, "input1"}, {Factor, "input2"}}}},
    {"GlobalResponseNormalization", normalize, R::ChannelsOfSamples, 0, set_of(Gamma, Beta, ResidualAfter),
        R::OnlyFloats},
    {"NormalizePixels", Operation::Pixels, R::Channels, given_statistics | set_of(Output), 0,
        R::Centres | R::HasNoEpilogue | R::HasNoBackward, {{{Variance, "std"}}}},
    {"LocalResponseNormalization", Operation::LocalResponse, R::Window, set_of(Squares), 0,
        plain_floats | R::HasNoBackward, {{{Squares, "input_squared"}}}}};
// clang-format on
static_assert(std::size(kind_rules) == static_cast<size_t>(Kind::LocalResponseOfSquares) + 1);

OperandSet KindRule::allowed_backward() const
{
    OperandSet operands = allowed() & ~written_operands & ~scale_operands;
    for (const Operand gradient : OperandsIn(gradient_operands))
    {
        operands |= (operand_rules[gradient].primal & allowed()) != 0 ? set_of(gradient) : 0;
    }
    return operands;
}
} // namespace normkit
