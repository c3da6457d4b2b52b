#pragma once

#include "arm_compute/core/ITensorInfo.h"
#include "arm_compute/core/LayerDescriptor.h"

#include "src/core/plan/Pass.h"

#include <array>

namespace arm_compute::detail
{
constexpr size_t max_dimensions = TensorShape::num_max_dimensions;

/// What the plan reads of a tensor info, as plain data.
struct TensorLayout
{
    std::array<size_t, max_dimensions> shape;         ///< 1 past the rank.
    std::array<size_t, max_dimensions> strides;       ///< In bytes; 0 where the size is 1.
    std::array<size_t, max_dimensions> given_strides; ///< As the info has them, for `describes`.
    size_t offset;                                    ///< Of the first element, in bytes.
    size_t span;                                      ///< Bytes from the first element to the end of the last.
    size_t count;                                     ///< Elements.
    DataType type;
    DataLayout data_layout;
    Encoding encoding;
    UniformQuantizationInfo quantization; ///< As an 8-bit tensor's info gave it.

    /// Whether the info still describes the same elements.
    bool describes(const ITensorInfo &info) const;
    /// Lays the shape out without gaps, and sets the count and the span to match. Returns false if they overflow.
    bool make_dense();
    bool is_dense() const;
};

/// Only an unknown type or rank 0 means "not initialised": an empty batch is initialised.
inline bool is_initialised(const ITensorInfo &info)
{
    return info.data_type() != DataType::UNKNOWN && info.tensor_shape().num_dimensions() != 0;
}

/// Reads an operand's info, and refuses one that no layer could use. `quantized_like`, if it is given and has the
/// same type, lends its scale and offset.
Status read_layout(const LayerDescriptor &layer, Operand operand, const ITensorInfo &info, TensorLayout &layout,
                   const TensorLayout *quantized_like = nullptr);

/// The layouts of a layer's operands. Only those of present operands are initialised.
class Layouts
{
public:
    bool has(Operand operand) const { return (_present & (1U << operand)) != 0; }
    /// One bit for each present operand.
    uint32_t present() const { return _present; }

    const TensorLayout &operator[](Operand operand) const { return _layouts[operand]; }
    /// Marks the operand as present, for the caller to fill.
    TensorLayout &add(Operand operand)
    {
        _present |= 1U << operand;
        return _layouts[operand];
    }

private:
    uint32_t _present = 0;
    std::array<TensorLayout, num_operands> _layouts;
};

} // namespace arm_compute::detail
