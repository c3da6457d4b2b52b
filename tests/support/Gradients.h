#pragma once

/// @file
/// Every layer's gradients in float64, with the bound of docs/gradients.md: 2e-5 * (|right value| + R), where R
/// measures the terms before they cancel.
///
/// With dz the gradient that leaves the activation, s the scale times SiLU of a gate that comes after, and sigma the
/// divisor, epsilon included, R is:
///
/// - the input's, and the earlier residual's: the group's root mean square of dz * s * gamma / sigma, times SiLU of a
///   gate that comes first. The sum's gradient adds nothing to it.
/// - gamma's and beta's: the root of the sum of the squares of the terms that are added.
/// - the bias's: the same, where a term counts with the input's R beside its own size, and a group's mean is one
///   term, times the number of elements that take it.
/// - the later residual's: |dz|.
/// - a later gate's: |dz * scale| * (|gamma * normalized| + |beta|) times SiLU's slope, where a centred element
///   counts as no less than 1, as in the forward bound.
/// - an earlier gate's: that of the product, times |sum| and SiLU's slope.
/// - LRN's: the root of the sum of the squares of the element's own term and of one for each window that it is in.
/// - global response's input's: the sample's root mean square of |dz * s| * (1 + |gamma * n|), plus the root of the sum
///   of the squares of the terms that pass through the plane's norm and through the mean of the norms. An input
///   activation steeper than 1 multiplies it. The sample's sums of |x| and |dz * gamma * x|, times its channels,
///   must fit in F32.
///
/// Three factors may themselves be what is left of a cancellation. A smooth activation's slope counts as no less than
/// its change over a tenth of the forward bound, divided by 2e-5, which matters only around its zeros and far in its
/// tails. Behind a gate that comes first, whose product is no stored input, a centred element counts as no less than
/// one deviation. And what global response's input activation leaves of x counts as no less than min(|x|, 1) / 100.
///
/// Within the forward bound of a kink, the result may be anywhere between those that the two slopes give.

#include "tests/support/Formulas.h"

namespace arm_compute::test
{
/// By `Operand`, the gradients of all that the call has; those that are sums only if they have shapes. The call has
/// values for `OutputGradient`.
Results expect_gradients(const LayerDescriptor &layer, PlainCall call);
} // namespace arm_compute::test
