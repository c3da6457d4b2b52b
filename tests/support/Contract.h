#pragma once

/// @file
/// The accuracy contract of docs/accuracy.md, as a comparison.

#include "tests/support/Values.h"

#include <cmath>
#include <string>

namespace arm_compute::test
{
/// What the contract says of one element. Before it is rounded to the tensor's type, the result is within `tolerance`
/// of `right`; if `right` is NaN, so is the result.
struct Expected
{
    double right;
    double tolerance; ///< Infinite if the contract says nothing.

    /// The general bound, for a quantity of the order of `unit`.
    static Expected near(double right, double unit = 1)
    {
        return {right, std::isfinite(right) ? 1e-5 * (unit + std::fabs(right)) : 0};
    }
    /// The bound of a gradient, whose terms measure `size` before they cancel.
    static Expected gradient(double right, double size) { return {right, 2e-5 * (std::fabs(right) + size)}; }
    static Expected exactly(double right) { return {right, 0}; }
    static Expected anything() { return {0, HUGE_VAL}; }

    Expected in_units_of(double scale) const { return {right / scale, tolerance / std::fabs(scale)}; }
};

struct Comparison
{
    std::string fault;      ///< Empty if every element meets the contract; else a count and the first that does not.
    double worst_share = 0; ///< The largest error as a share of its tolerance. It is measured for F32 only.
};

Comparison compare(const std::vector<Expected> &expected, const Values &actual, const ElementType &element);
} // namespace arm_compute::test
