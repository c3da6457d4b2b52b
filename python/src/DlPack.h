#pragma once

#include "python/src/Errors.h"

#include <nanobind/ndarray.h>

namespace normkit::python
{
/// What an array has handed over through `__dlpack__`. nanobind's own import checks neither the version nor the flag of
/// a copy, and drops the producer's errors.
struct Export
{
    nb::object owner; ///< Calls the producer's deleter when it goes.
    const nb::dlpack::dltensor *tensor;
    bool is_read_only;
    bool is_copy; ///< False too if the producer does not say.
};

/// `name` is the argument's, for messages.
Export export_of(nb::handle array, const char *name);

/// Whether an export is the array's memory, and not a copy.
bool is_own_memory(nb::handle array, const char *name, const Export &exported);

/// Pinned memory is the CPU's too.
bool is_on_host(const nb::dlpack::dltensor &tensor);

/// Of its first element.
inline std::byte *address_of(const nb::dlpack::dltensor &tensor)
{
    return static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
}
} // namespace normkit::python
