#include "arm_compute/core/CL/CLDevices.h"

#include "src/core/CL/Devices.h"
#include "src/runtime/CL/Errors.h"

namespace arm_compute
{
namespace
{
CLDeviceDescription translated(const normkit::opencl::DeviceDescription &device)
{
    return {device.id, device.platform, device.name, device.type, device.version};
}
} // namespace

bool opencl_is_available()
{
    return !normkit::opencl::is_forked_child() && normkit::opencl::driver().handle != nullptr;
}

std::vector<CLDeviceDescription> list_cl_devices()
{
    std::vector<CLDeviceDescription> devices;
    for (const normkit::opencl::DeviceDescription &device : detail::with_cl_errors(normkit::opencl::list_devices))
    {
        devices.push_back(translated(device));
    }
    return devices;
}

CLDeviceDescription default_cl_device()
{
    return translated(detail::with_cl_errors(normkit::opencl::default_device));
}
} // namespace arm_compute
