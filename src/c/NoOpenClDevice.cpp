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

normkit_status normkit_import_memory(const normkit_context * /*context*/, const normkit_external_memory * /*memory*/,
                                     normkit_import **import)
{
    if (import != nullptr)
    {
        *import = nullptr;
    }
    return normkit::c::guarded(unavailable<void>);
}

normkit_status normkit_map_import(normkit_import * /*import*/)
{
    return normkit::c::guarded(unavailable<void>);
}

normkit_status normkit_unmap_import(normkit_import * /*import*/)
{
    return normkit::c::guarded(unavailable<void>);
}

void normkit_release_import(normkit_import * /*import*/) {}

#endif
