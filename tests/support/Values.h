#pragma once

/// @file
/// Tensors as lists of real values in float64, dimension 0 fastest.

#include "arm_compute/core/Types.h"
#include "arm_compute/core/Utils.h"

#include <array>
#include <vector>

namespace arm_compute::test
{
using Values = std::vector<double>;
using Sizes = std::array<size_t, TensorShape::num_max_dimensions>;

/// The product of the sizes below dimension `end`.
size_t product(const Sizes &sizes, size_t end = Sizes().size());

/// The sizes of an element-wise result.
Sizes broadcast(Sizes first, const Sizes &second);

/// For each element of a shape, the sum over the dimensions of `term(dimension, coordinate)`.
template <typename Term>
std::vector<size_t> index_map(const Sizes &sizes, Term term)
{
    std::vector<size_t> map{0};
    for (size_t dimension = 0; dimension < sizes.size(); ++dimension)
    {
        const size_t inner = map.size();
        map.resize(inner * sizes[dimension]);
        for (size_t coordinate = sizes[dimension]; coordinate-- > 0;)
        {
            const size_t addend = term(dimension, coordinate);
            for (size_t i = 0; i < inner; ++i)
            {
                map[coordinate * inner + i] = map[i] + addend;
            }
        }
    }
    return map;
}

/// The values that a tensor can hold.
struct ElementType
{
    ElementType(DataType type = DataType::F32, double scale = 1, double offset = 0)
        : type(type), scale(scale), offset(offset)
    {
    }

    /// The nearest of them, with ties to even. Floats overflow to infinity, and integers saturate.
    double round(double value) const;
    /// The integer code of that value.
    double nearest_code(double value) const;
    bool is_unsigned() const
    {
        return type == DataType::U8 || type == DataType::QASYMM8 || type == DataType::U16 || type == DataType::QASYMM16;
    }
    /// Of an integer type.
    int num_codes() const
    {
        const bool is_wide =
            type == DataType::S16 || type == DataType::QSYMM16 || type == DataType::U16 || type == DataType::QASYMM16;
        return is_wide ? 1 << 16 : 1 << 8;
    }

    DataType type;
    double scale;
    double offset;
};
} // namespace arm_compute::test
