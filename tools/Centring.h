#pragma once

#include "tools/Job.h"

namespace normkit::cli
{
/// Keeps float64 files within the error bound of a library that computes in F32.
///
/// Rounding changes a value by a share of itself. That is harmless in a product or a quotient, but not in a difference
/// of nearly equal values: in F32, 1e9 + N(0, 1) is a constant. So a layer's first subtraction is done here, in
/// float64, and what remains is rounded.
class Centring
{
public:
    /// Where rounding has changed values that a valid layer adds or subtracts, rewrites it into an equivalent whose
    /// differences are already taken. Throws if a value is too small for F32, and the layer would magnify its loss.
    Centring(const Job &job, normkit_options &options, Arrays &arrays);

    /// Once the layer has run, gives the original's sum, and its saved and running means.
    void restore(const normkit_options &options, Arrays &arrays);

private:
    void centre(const normkit_options &options, Arrays &arrays);

    Arrays::node_type _sum;
    std::vector<double> _means; ///< The input's own, if they were subtracted.
};
} // namespace normkit::cli
