#pragma once

#include "tests/process/Probe.h"

namespace probe
{
/// A small layer on the default OpenCL device. It has not been run.
inline Call opencl_call(normkit_kind kind = NORMKIT_LAYER, const Library &library = Library::linked())
{
    Call call(library, "OpenCL", kind, {4, 8, 96});
    call.options.backend = NORMKIT_BACKEND_OPENCL;
    return call;
}
} // namespace probe
