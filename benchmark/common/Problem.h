#pragma once

/// @file
/// A workload with its memory. Every contender reads and writes the same buffers.

#include "benchmark/common/Workload.h"

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>

namespace bench
{
/// The values are those of `normkit_role`.
enum class Role
{
    Input = 0,
    Output = 1,
    ResidualBefore = 2, ///< The residual added before, or the second factor.
    Sum = 3,
    ResidualAfter = 4,
    Gamma = 5,
    Beta = 6,
    Mean = 7,
    Variance = 8,
    FusedBias = 14,
    InputBias = 15,
    Gate = 16,
    InputScales = 17,
    OutputScales = 18,
    Scales = 19,
    OutputGradient = 20,
    SumGradient = 21,
    InputGradient = 22,
    ResidualAfterGradient = 24,
    InputBiasGradient = 25,
    GateGradient = 26,
    GammaGradient = 27,
    BetaGradient = 28
};

/// Each gradient that a backward workload writes, and its operand.
inline const std::map<Role, Role> differentiated = {
    {Role::InputGradient, Role::Input},         {Role::ResidualAfterGradient, Role::ResidualAfter},
    {Role::InputBiasGradient, Role::InputBias}, {Role::GateGradient, Role::Gate},
    {Role::GammaGradient, Role::Gamma},         {Role::BetaGradient, Role::Beta}};

/// The operand of a written gradient, or else the role itself.
inline Role primal(Role role)
{
    return role >= Role::InputGradient ? differentiated.at(role) : role;
}

/// Whether the tensor has the input's shape. The others have an `Extent`, but for a dynamic output's scales.
inline bool is_stream(Role role)
{
    return primal(role) <= Role::ResidualAfter || primal(role) == Role::Gate || primal(role) >= Role::OutputGradient;
}

inline bool is_output(Role role)
{
    return role == Role::Output || role == Role::Sum || role == Role::FusedBias || role == Role::Scales ||
           role >= Role::InputGradient;
}

inline Extent extent_of(const Workload &w, Role role)
{
    return primal(role) == Role::Gamma || primal(role) == Role::Beta ? w.parameter_extent
           : primal(role) == Role::InputBias                         ? w.bias_extent
                                                                     : Extent::Channel;
}

/// A tensor's shape in the order of memory, slowest first.
std::vector<size_t> stored_shape(const Workload &w, Role role);

/// Elements of one type, aligned to a cache line.
class Buffer
{
public:
    /// The scale concerns the integer types.
    Buffer(Type type, size_t size, float scale = 1.f);

    Type type() const { return _type; }
    size_t size() const { return _size; }
    size_t bytes() const { return _size * size_of(_type); }
    uint8_t *data() const { return _data.get(); }
    bool is_quantized() const { return _type >= Type::S8; }
    float scale() const { return is_quantized() ? _scale : 1.f; }
    int zero_point() const { return _type == Type::U8 ? 128 : _type == Type::U16 ? 32768 : 0; }

    /// The real value of an element.
    float get(size_t index) const;
    /// Stores the nearest value that the type has.
    void set(size_t index, float value) const;

private:
    Type _type;
    size_t _size;
    float _scale;
    std::unique_ptr<uint8_t, void (*)(void *)> _data;
};

struct Problem
{
    /// Fills the inputs with seeded random values. The parameters' values are exact in every float type.
    explicit Problem(Workload description);

    bool has(Role role) const { return buffers.count(role) != 0; }
    const Buffer &operator[](Role role) const { return buffers.at(role); }

    /// The bytes of the streams and a dynamic output's scales, each read or written once: the least that the layer must
    /// move.
    size_t traffic() const;
    /// Overwrites the outputs with values that fail the check.
    void spoil_outputs() const;

    /// Write and read the outputs, or all the buffers, as the raw files `prefix` + role + ".bin".
    void save(const std::string &prefix, bool outputs_only) const;
    void load_outputs(const std::string &prefix) const;

    Workload workload;
    std::map<Role, Buffer> buffers;
};

/// A prepared computation. It borrows its problem.
using Call = std::function<void()>;

/// Problems that differ only in shape. A layer is configured for the first, and runs on each in turn.
using Rehearsal = std::vector<const Problem *>;
} // namespace bench
