#pragma once

/// @file
/// A workload with its memory. Every contender reads and writes the same buffers.

#include "benchmark/common/Workload.h"

#include <functional>
#include <memory>

namespace bench
{
/// Streams repeat after this many elements, which keeps set-up short under an emulator. It is a prime, so neighbouring
/// rows and planes differ.
constexpr size_t period = 8191;

inline size_t size_of(normkit_type type)
{
    return type == NORMKIT_F32 ? 4 : type == NORMKIT_S8 || type == NORMKIT_U8 ? 1 : 2;
}

/// Elements of one type, aligned to a cache line.
struct Buffer
{
    /// Integers span `range` on each side of zero.
    Buffer(normkit_type type, size_t size, float range = 4);

    size_t bytes() const { return size * size_of(type); }
    uint8_t *data() const { return memory.get(); }
    bool is_quantized() const { return type >= NORMKIT_S8; }
    /// The real value of an element.
    float get(size_t index) const;
    /// Stores the nearest value that the type has.
    void set(size_t index, float value) const;

    normkit_type type;
    size_t size;
    float scale;
    int zero_point;
    std::unique_ptr<uint8_t, void (*)(void *)> memory;
    Shape shape, strides; ///< An operand's, in the order of memory.
};

struct Problem : Workload
{
    /// Fills the inputs with seeded random values. The parameters' values are exact in every float type.
    explicit Problem(const Workload &workload);
    Problem(const Problem &) = delete;

    const Buffer &operator[](Role role) const { return buffers.at(role); }

    /// The bytes of the streams and a dynamic output's scales, each read or written once: the least that the layer must
    /// move.
    size_t traffic() const;
    /// Overwrites the outputs with values that fail the check.
    void spoil_outputs() const;
    /// Writes or reads the outputs, as raw files whose names are `prefix` and the operand's.
    void exchange_outputs(const std::string &prefix, bool writes) const;

    /// For the peers, a small operand's values in the order of `shape_of`. Gamma has the unit offset added. A missing
    /// gamma is 1, and anything else 0.
    std::vector<float> parameter(Role role) const;
    /// For the peers, batch normalization as x * scale + shift, or the same for the bytes of pixels.
    std::pair<std::vector<float>, std::vector<float>> folded() const;

    std::map<Role, Buffer> buffers;
    std::vector<normkit_tensor> tensors; ///< The buffers, in their order, as the C interface takes them.
};

/// A prepared computation. It borrows its problem.
using Call = std::function<void()>;
} // namespace bench
