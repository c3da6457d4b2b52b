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
    FusedBias = 14
};

/// Whether the tensor has the input's shape. The others hold a value per channel.
inline bool is_stream(Role role)
{
    return role <= Role::ResidualAfter;
}

inline bool is_output(Role role)
{
    return role == Role::Output || role == Role::Sum || role == Role::FusedBias;
}

/// Elements of one type, aligned to a cache line.
class Buffer
{
public:
    /// The scale concerns the 8-bit types.
    Buffer(Type type, size_t size, float scale = 1.f);

    Type type() const { return _type; }
    size_t size() const { return _size; }
    size_t bytes() const { return _size * size_of(_type); }
    uint8_t *data() const { return _data.get(); }
    bool is_quantized() const { return size_of(_type) == 1; }
    float scale() const { return is_quantized() ? _scale : 1.f; }
    int zero_point() const { return _type == Type::U8 ? 128 : 0; }

    /// The real value of an element.
    float get(size_t index) const;
    /// Stores the nearest value that the type has.
    void set(size_t index, float value);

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

    /// The bytes of the streams, each read or written once: the least that the layer must move.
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
