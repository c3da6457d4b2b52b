#pragma once

#include "python/src/Errors.h"

namespace normkit::python
{
/// Adds two things to the module:
///
/// - `route(*arguments)`, the `Route` that a call with those arguments has to take.
/// - `function_type(call)`, which makes the type of the public functions. `type(native)` is one of them.
///
/// torch.compile cannot read a native function, and a wrapper in Python would add a quarter to a small call's time. So
/// the type's `__call__`, which the compiler reads, is the Python function `call`, and its native call is a shortcut to
/// the same effect: straight to `native` if the route is direct, and otherwise to `__call__`.
void bind_routing(nb::module_ &module);
} // namespace normkit::python
