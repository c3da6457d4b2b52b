#pragma once

/// @file
/// How the shapes of parameters and statistics line up with the output's axes.

#include "src/core/plan/Description.h"

namespace normkit
{
/// The strides of a parameter or statistic, in bytes. Each is 0 where it does not vary.
struct Indexing
{
    std::array<size_t, max_rank> strides; ///< For each axis of the output that is not a channel axis.
    size_t per_channel;
    size_t per_group;
};

/// Of the operands that are not streams.
class Indexings
{
public:
    Indexing &operator[](Operand operand) { return _all[operand - num_streams]; }
    const Indexing &operator[](Operand operand) const { return _all[operand - num_streams]; }

private:
    std::array<Indexing, num_pass_operands - num_streams> _all;
};

// These need the description's `shape`.

size_t count_channels(const Description &layer);

/// The sizes of the axes that tell groups apart.
Shape statistics_shape(const Description &layer);

/// The usual one of gamma and beta.
Shape parameter_shape(const Description &layer);

/// Refuses a parameter or statistic whose shape does not fit. Only a flat one is matched by its number of elements.
void find_indexing(const Description &layer, const View &view, Indexing &indexing);
} // namespace normkit
