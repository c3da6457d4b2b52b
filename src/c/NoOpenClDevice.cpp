#ifndef NORMKIT_OPENCL

#include "src/c/Device.h"
#include "src/c/Failure.h"

namespace
{
template <typename Result, typename... Arguments>
Result unavailable(Arguments... /*arguments*/)
{
    throw normkit::Error(normkit::Error::Cause::Backend, "OpenCL: this build of normkit has no OpenCL back end");
}
} // namespace

const normkit::c::Device normkit::c::opencl_device = {unavailable, unavailable, unavailable};

normkit_status normkit_set_opencl_queue(void * /*queue*/)
{
    return normkit::c::guarded(unavailable<void>);
}

normkit_status normkit_get_opencl_queue(void ** /*queue*/)
{
    return normkit::c::guarded(unavailable<void>);
}

normkit_status normkit_set_opencl_cache(const char * /*folder*/)
{
    return normkit::c::guarded(unavailable<void>);
}

#endif
