#pragma once

/// @file
/// The roles that tensors have in a layer, and the table from which their checks, messages and ids follow.
/// docs/architecture.md lists the steps of adding one.

#include <array>
#include <cstddef>
#include <cstdint>

namespace normkit
{
enum Operand : uint8_t
{
    // The streams, which hold an element for each element of the output:
    Input,
    Output, ///< If it is missing, the layer runs in place.
    ResidualBefore,
    Sum,
    ResidualAfter,
    InputBias, ///< It broadcasts.
    Gate,
    // The parameters:
    Gamma,
    Beta,
    // The statistics, and what is indexed like them:
    Mean,
    Variance,
    SavedMean,
    SavedVariance,
    RunningMean,
    RunningVariance,
    Bias,
    FusedBias,
    // The scales of integers, which Composition.h folds into a pass or gives passes of their own:
    InputScales,
    OutputScales,
    Scales, ///< Those of a dynamic output.

    // The gradients of a backward layer, which is one that has the output's:
    GammaGradient,
    BetaGradient,
    // Backward.h gives the rest to its passes in the streams' places.
    OutputGradient,
    SumGradient,
    InputGradient,
    ResidualBeforeGradient,
    ResidualAfterGradient,
    InputBiasGradient,
    GateGradient
};
constexpr size_t num_streams = Gamma;
constexpr size_t num_forward_operands = GammaGradient;
constexpr size_t num_operands = GateGradient + 1;
constexpr size_t num_pass_operands = OutputGradient;

// Layers that have no residual use its place for their own second input.
constexpr Operand Factor = ResidualBefore;   ///< Of a multiplication.
constexpr Operand Squares = ResidualBefore;  ///< Of a local response normalization that is given them.
constexpr Operand Incoming = ResidualBefore; ///< The gradient that a backward pass starts from.
constexpr Operand Bypass = Gate;             ///< The later residual, in a backward pass.
constexpr Operand BypassGradient = Sum;

/// One bit for each operand.
using OperandSet = uint32_t;
static_assert(num_operands < 32, "more operands need a wider OperandSet, and wider shifts here and in the tests");

template <typename... Rest>
constexpr OperandSet set_of(Rest... operands)
{
    return (0U | ... | (1U << operands));
}

/// The lowest operand in a set that is not empty.
inline Operand first_of(OperandSet set)
{
    return static_cast<Operand>(__builtin_ctz(set));
}

/// The members of a set, for a range-based `for`.
class OperandsIn
{
public:
    explicit OperandsIn(OperandSet set) : _set(set) {}

    OperandsIn begin() const { return *this; }
    static OperandsIn end() { return OperandsIn(0); }
    Operand operator*() const { return first_of(_set); }
    void operator++() { _set &= _set - 1; }
    bool operator!=(OperandsIn other) const { return _set != other._set; }

private:
    OperandSet _set;
};

/// How an operand is named and checked. Which layers take it is in Kinds.cpp, and what they do with it in Pass.h.
struct OperandRule
{
    enum Direction : uint8_t
    {
        Read,
        Written,
        Updated
    };
    enum Shape : uint8_t
    {
        LikeOutput,
        Broadcast, ///< To the output's shape.
        LikeParameters,
        LikeStatistics,
        LikeBlocks ///< The output's, with a divisor of its size along the fastest axis.
    };
    enum Types : uint8_t
    {
        AnyType,
        AnyFloat,
        FloatBesideFloat, ///< Any float, and the input must be one too.
        OnlyF32,
        OfSum ///< The type that the input and the earlier residual share, or else F32.
    };

    const char *name;
    int role;    ///< Its `normkit_role`.
    int pack_id; ///< Its id in an `ITensorPack`.
    Direction direction;
    Shape shape;
    Types types;
    OperandSet needs = 0;    ///< Must come with it, if the layer takes them.
    OperandSet replaces = 0; ///< The inputs that it may be exactly.
    bool is_implied = false; ///< If it is missing, it is the first of those.
    OperandSet primal = 0;   ///< What it is the gradient of.
};

/// In the order of `Operand`. The sum is written before the later residual is read, so it may not replace that.
inline constexpr std::array<OperandRule, num_operands> operand_rules = []
{
    using R = OperandRule;
    const auto gradient = [](Operand of, const char *name, int role, int pack_id, R::Direction direction,
                             R::Shape shape, OperandSet needs = 0, OperandSet replaces = 0)
    { return R{name, role, pack_id, direction, shape, R::AnyFloat, needs, replaces, false, set_of(of)}; };
    // clang-format off
    return std::array<OperandRule, num_operands>{{
        {"input",            0,  0,  R::Read,    R::LikeOutput,     R::AnyType},
        {"output",           1,  30, R::Written, R::LikeOutput,     R::AnyType,
                                     0, set_of(Input, ResidualBefore, ResidualAfter), true},
        {"residual_before",  2,  1,  R::Read,    R::LikeOutput,     R::FloatBesideFloat},
        {"sum",              3,  31, R::Written, R::LikeOutput,     R::OfSum, 0, set_of(Input, ResidualBefore)},
        {"residual_after",   4,  6,  R::Read,    R::LikeOutput,     R::AnyType},
        {"input_bias",       15, 7,  R::Read,    R::Broadcast,      R::FloatBesideFloat},
        {"gate",             16, 8,  R::Read,    R::LikeOutput,     R::FloatBesideFloat},
        {"gamma",            5,  2,  R::Read,    R::LikeParameters, R::AnyFloat},
        {"beta",             6,  3,  R::Read,    R::LikeParameters, R::AnyFloat},
        {"mean",             7,  4,  R::Read,    R::LikeStatistics, R::AnyFloat, set_of(Variance)},
        {"variance",         8,  5,  R::Read,    R::LikeStatistics, R::AnyFloat, set_of(Mean)},
        {"saved_mean",       9,  32, R::Written, R::LikeStatistics, R::OnlyF32},
        {"saved_variance",   10, 33, R::Written, R::LikeStatistics, R::OnlyF32},
        {"running_mean",     11, 34, R::Updated, R::LikeStatistics, R::AnyFloat},
        {"running_variance", 12, 35, R::Updated, R::LikeStatistics, R::AnyFloat},
        {"input_bias",       13, 7,  R::Read,    R::LikeStatistics, R::AnyFloat},
        {"fused_bias",       14, 36, R::Written, R::LikeStatistics, R::AnyFloat, 0, set_of(Bias), true},
        {"input_scales",     17, 9,  R::Read,    R::LikeParameters, R::OnlyF32},
        {"output_scales",    18, 10, R::Read,    R::LikeParameters, R::OnlyF32},
        {"scales_out",       19, 37, R::Written, R::LikeBlocks,     R::OnlyF32},
        gradient(Gamma,          "gamma_gradient",           27, 43, R::Written, R::LikeParameters),
        gradient(Beta,           "beta_gradient",            28, 44, R::Written, R::LikeParameters),
        gradient(Output,         "output_gradient",          20, 11, R::Read,    R::LikeOutput),
        gradient(Sum,            "sum_gradient",             21, 12, R::Read,    R::LikeOutput),
        gradient(Input,          "input_gradient",           22, 38, R::Written, R::LikeOutput,
                                                             0, set_of(OutputGradient)),
        gradient(ResidualBefore, "residual_before_gradient", 23, 39, R::Written, R::LikeOutput, set_of(ResidualBefore)),
        gradient(ResidualAfter,  "residual_after_gradient",  24, 40, R::Written, R::LikeOutput, set_of(ResidualAfter)),
        gradient(InputBias,      "input_bias_gradient",      25, 41, R::Written, R::Broadcast,  set_of(InputBias)),
        gradient(Gate,           "gate_gradient",            26, 42, R::Written, R::LikeOutput, set_of(Gate))}};
    // clang-format on
}();

/// The operands whose rule has this value in a column.
template <typename Value>
constexpr OperandSet operands_where(Value OperandRule::*column, Value value)
{
    OperandSet set = 0;
    for (size_t operand = 0; operand < num_operands; ++operand)
    {
        set |= operand_rules[operand].*column == value ? set_of(operand) : 0;
    }
    return set;
}

constexpr OperandSet all_operands = (1U << num_operands) - 1;
constexpr OperandSet stream_operands = (1U << num_streams) - 1;
constexpr OperandSet scale_operands = set_of(InputScales, OutputScales, Scales);
constexpr OperandSet gradient_operands = all_operands & ~operands_where(&OperandRule::primal, OperandSet{0});
constexpr OperandSet parameter_gradients = set_of(GammaGradient, BetaGradient);
constexpr OperandSet parameter_operands =
    operands_where(&OperandRule::shape, OperandRule::LikeParameters) & ~scale_operands;
constexpr OperandSet written_operands = all_operands & ~operands_where(&OperandRule::direction, OperandRule::Read);
constexpr OperandSet read_operands = all_operands & ~operands_where(&OperandRule::direction, OperandRule::Written);
constexpr OperandSet implied_operands = operands_where(&OperandRule::is_implied, true);
constexpr OperandSet given_statistics = set_of(Mean, Variance);
constexpr OperandSet saved_statistics = set_of(SavedMean, SavedVariance);
constexpr OperandSet running_statistics = set_of(RunningMean, RunningVariance);

static_assert(
    []
    {
        OperandSet roles = 0;
        for (const OperandRule &rule : operand_rules)
        {
            roles |= set_of(rule.role);
        }
        return roles == all_operands;
    }(),
    "each operand needs a row, with a role of its own; the roles have no gaps");

/// Where a tensor's first element lies. Tensors in different spaces never overlap.
struct Location
{
    void *space;       ///< Null for host memory; else what identifies the buffer, such as a `cl_mem`.
    uintptr_t address; ///< The host address, or the offset in the buffer in bytes.
};
using Locations = std::array<Location, num_operands>;
} // namespace normkit
