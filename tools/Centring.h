#pragma once

/// @file
/// What keeps float64 files within the error bound of a library that computes in F32.
///
/// Rounding changes a value by a share of itself. That is harmless in a product or a quotient, but not in a difference
/// of nearly equal values: in F32, 1e9 + N(0, 1) is a constant. So a layer's first subtraction is done here, in
/// float64, and what remains is rounded.

#include "tools/Array.h"
#include "tools/Job.h"

namespace normkit::cli
{
/// Whether rounding has changed values that the layer goes on to add or subtract.
bool needs_centring(const normkit_options &options, const Arrays &arrays);

/// Rewrites the layer and its F32 arrays into an equivalent whose differences are already taken, and returns the means
/// that it measured, if any. The bias, the residual and a gate that come before go into the input, and leave a finished
/// `NORMKIT_SUM` if `keeps_sum`. Arrays and axes that do not fit the layer are left for the library to refuse.
std::vector<double> centre(normkit_options &options, Arrays &arrays, bool keeps_sum);

/// Adds those means to the saved and the running mean, once the layer has run.
void restore_means(const normkit_options &options, Arrays &arrays, const std::vector<double> &means);

/// Throws if a float64 value is too small for F32, and no epsilon keeps the layer from magnifying its loss.
void refuse_underflow(const Job &job, const Arrays &arrays);
} // namespace normkit::cli
