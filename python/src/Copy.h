#pragma once

#include "python/src/View.h"

namespace normkit::python
{
/// For views of one shape and type that do not overlap. It needs no GIL, and uses the context's parallel-for if there
/// is one.
void copy_elements(const View &from, const View &to, const normkit_context &context);
} // namespace normkit::python
