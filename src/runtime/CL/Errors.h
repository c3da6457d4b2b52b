#pragma once

#include "arm_compute/core/CL/CLError.h"
#include "arm_compute/core/CL/OpenCL.h"
#include "src/core/CL/Driver.h"

namespace arm_compute::detail
{
/// Runs the body of a public function, and throws the back end's failures and the bindings' as a CLError.
template <typename Body>
decltype(auto) with_cl_errors(const Body &body)
{
    try
    {
        try
        {
            return body();
        }
        catch (const cl::Error &error)
        {
            normkit::opencl::fail_call(error.what(), error.err());
        }
    }
    catch (const normkit::Error &error)
    {
        if (error.cause() != normkit::Error::Cause::Backend)
        {
            throw;
        }
        const auto *from_driver = dynamic_cast<const normkit::opencl::DriverError *>(&error);
        throw CLError(from_driver != nullptr ? from_driver->code() : CL_INVALID_DEVICE, error.what());
    }
}
} // namespace arm_compute::detail
