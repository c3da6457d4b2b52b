#pragma once

/// @file
/// Random choices inside a RapidCheck property. A failing case shrinks towards the first of each choice.

#include "tests/support/Case.h"

namespace arm_compute::test
{
/// From 0 to `limit` - 1.
size_t any_below(size_t limit);

inline bool one_in(size_t odds)
{
    return any_below(odds) == odds - 1;
}

template <typename T>
T any_of(std::initializer_list<T> choices)
{
    return choices.begin()[any_below(choices.size())];
}

/// A call that `validate` must accept.
Case any_valid_case();
Case any_valid_backward_case();

/// Changes one thing at random, which is likely to make the call invalid.
void perturb(Case &spec);

/// Checks a property with the level's number of cases and a fixed seed, unless `RC_PARAMS` says otherwise. The property
/// returns what is wrong, or nothing.
void check_property(const std::function<std::string()> &property);
} // namespace arm_compute::test
