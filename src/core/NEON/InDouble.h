#pragma once

/// @file
/// The kernels' arithmetic on one element in double, for the rare one that a gate needs more than F32 for.

#include "src/core/NEON/Kernels.h"

#include <cmath>

namespace normkit::cpu
{
inline double silu(double x)
{
    return x / (1 + std::exp(-x));
}

/// One element's part of an F32 `Affine`.
struct Coefficient
{
    Coefficient(const Affine &affine, size_t index)
        : scale(static_cast<const float *>(affine.scale)[index]), shift(static_cast<const float *>(affine.shift)[index])
    {
    }
    double operator()(double x) const { return x * scale + shift; }

    double scale;
    double shift;
};

inline Coefficient first_at(const Affine &first, Form form, size_t row, size_t lane)
{
    return {first, starts_by_lane(form) ? lane : row * first.step + (form == Form::Packed ? lane % first.step : 0)};
}
} // namespace normkit::cpu
