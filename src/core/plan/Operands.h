#pragma once

/// @file
/// The roles that tensors have in a layer.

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
    FusedBias
};
constexpr size_t num_streams = ResidualAfter + 1;
constexpr size_t num_operands = FusedBias + 1;

// Layers that have no residual use its place for their own second input.
constexpr Operand Factor = ResidualBefore;  ///< Of a multiplication.
constexpr Operand Squares = ResidualBefore; ///< Of a local response normalization that is given them.

/// One bit for each operand.
using OperandSet = uint32_t;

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

constexpr OperandSet stream_operands = (1U << num_streams) - 1;
constexpr OperandSet given_statistics = set_of(Mean, Variance);
constexpr OperandSet saved_statistics = set_of(SavedMean, SavedVariance);
constexpr OperandSet running_statistics = set_of(RunningMean, RunningVariance);
constexpr OperandSet written_operands = set_of(Output, Sum, FusedBias) | saved_statistics | running_statistics;

/// Where a tensor's first element lies. Tensors in different spaces never overlap.
struct Location
{
    void *space;       ///< Null for host memory; else what identifies the buffer, such as a `cl_mem`.
    uintptr_t address; ///< The host address, or the offset in the buffer in bytes.
};
using Locations = std::array<Location, num_operands>;
} // namespace normkit
