#include "arm_compute/core/CL/CLDevices.h"

#include "src/core/CL/Driver.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace arm_compute
{
namespace
{
/// Empty if the device can be used.
std::string flaw_of(const CLDeviceDescription &device)
{
    // The version is "OpenCL major.minor ...".
    if (device.version.rfind("OpenCL 1.0", 0) == 0 || device.version.rfind("OpenCL 1.1", 0) == 0)
    {
        return "it has " + device.version + "; 1.2 is needed";
    }
    if (QUERIED(cl_bool, clGetDeviceInfo, device.id, CL_DEVICE_AVAILABLE) == CL_FALSE)
    {
        return "it is not available";
    }
    return QUERIED(cl_bool, clGetDeviceInfo, device.id, CL_DEVICE_COMPILER_AVAILABLE) ? "" : "it has no compiler";
}

void add_devices(cl_platform_id platform, std::vector<CLDeviceDescription> &devices, std::string &tried)
{
    std::string name = "a platform";
    try
    {
        name = QUERIED(std::string, clGetPlatformInfo, platform, CL_PLATFORM_NAME);
        cl_uint count = 0;
        CHECKED(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
        std::vector<cl_device_id> ids(count);
        CHECKED(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr);
        for (cl_device_id id : ids)
        {
            const auto type = QUERIED(cl_device_type, clGetDeviceInfo, id, CL_DEVICE_TYPE);
            const char *kind = (type & CL_DEVICE_TYPE_GPU) != 0   ? "GPU"
                               : (type & CL_DEVICE_TYPE_CPU) != 0 ? "CPU"
                                                                  : "accelerator";
            CLDeviceDescription device{id, name, QUERIED(std::string, clGetDeviceInfo, id, CL_DEVICE_NAME), kind,
                                       QUERIED(std::string, clGetDeviceInfo, id, CL_DEVICE_VERSION)};
            if (const std::string flaw = flaw_of(device); !flaw.empty())
            {
                tried.append("\n  ").append(device.name).append(": ").append(flaw);
                continue;
            }
            devices.push_back(std::move(device));
        }
    }
    catch (const CLError &error)
    {
        // One broken platform does not hide the others.
        tried += "\n  " + name + ": " + error.what();
    }
}

std::string lower_case(std::string text)
{
    std::transform(text.begin(), text.end(), text.begin(), [](unsigned char c) { return std::tolower(c); });
    return text;
}

CLDeviceDescription pick(const std::vector<CLDeviceDescription> &devices, const std::string &wish)
{
    const bool is_index = wish.find_first_not_of("0123456789") == std::string::npos;
    std::string list;
    for (size_t index = 0; index < devices.size(); ++index)
    {
        const std::string label = devices[index].name + " (" + devices[index].platform + ")";
        if (is_index ? wish == std::to_string(index) : lower_case(label).find(lower_case(wish)) != std::string::npos)
        {
            return devices[index];
        }
        list += "\n  " + std::to_string(index) + ": " + label;
    }
    throw CLError(CL_DEVICE_NOT_FOUND, "OpenCL: NORMKIT_CL_DEVICE is \"" + wish + "\", which picks none of:" + list);
}
} // namespace

std::vector<CLDeviceDescription> list_cl_devices()
{
    std::string tried = normkit::opencl::driver().tried;
    std::vector<CLDeviceDescription> devices;
    if (opencl_is_available())
    {
        cl_uint count = 0;
        CHECKED(clGetPlatformIDs, 0, nullptr, &count);
        std::vector<cl_platform_id> platforms(count);
        CHECKED(clGetPlatformIDs, count, platforms.data(), nullptr);
        for (cl_platform_id platform : platforms)
        {
            add_devices(platform, devices, tried);
        }
    }
    if (devices.empty())
    {
        throw CLError(CL_DEVICE_NOT_FOUND, "OpenCL: no device was found. Tried:" + tried);
    }
    return devices;
}

CLDeviceDescription default_cl_device()
{
    const std::vector<CLDeviceDescription> devices = list_cl_devices();
    if (const char *wish = std::getenv("NORMKIT_CL_DEVICE"); wish != nullptr && *wish != '\0')
    {
        return pick(devices, wish);
    }
    const auto gpu =
        std::find_if(devices.begin(), devices.end(), [](const auto &device) { return device.type == "GPU"; });
    return gpu != devices.end() ? *gpu : devices.front();
}
} // namespace arm_compute
