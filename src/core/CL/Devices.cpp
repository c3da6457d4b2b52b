#include "src/core/CL/Devices.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace normkit::opencl
{
namespace
{
constexpr std::string_view model_start = " [";
constexpr std::string_view model_end = " units]";

/// Empty if the device can be used.
std::string flaw_of(cl_device_id device)
{
    // The version is "OpenCL major.minor ...".
    const auto version = QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_VERSION);
    if (version.rfind("OpenCL 1.0", 0) == 0 || version.rfind("OpenCL 1.1", 0) == 0)
    {
        return "it has " + version + "; 1.2 is needed";
    }
    if (QUERIED(cl_bool, clGetDeviceInfo, device, CL_DEVICE_AVAILABLE) == CL_FALSE)
    {
        return "it is not available";
    }
    if (QUERIED(cl_bool, clGetDeviceInfo, device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE)
    {
        return "it is big-endian; the kernels take words apart from their low end";
    }
    return QUERIED(cl_bool, clGetDeviceInfo, device, CL_DEVICE_COMPILER_AVAILABLE) ? "" : "it has no compiler";
}

void add_devices(cl_platform_id platform, std::vector<DeviceDescription> &devices, std::string &tried)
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
            DeviceDescription device{id, name, QUERIED(std::string, clGetDeviceInfo, id, CL_DEVICE_NAME), kind,
                                     QUERIED(std::string, clGetDeviceInfo, id, CL_DEVICE_VERSION)};
            if (const std::string flaw = flaw_of(id); !flaw.empty())
            {
                tried.append("\n  ").append(device.name).append(": ").append(flaw);
                continue;
            }
            devices.push_back(std::move(device));
        }
    }
    catch (const DriverError &error)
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

DeviceDescription pick(const std::vector<DeviceDescription> &devices, const std::string &wish)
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
    throw DriverError(CL_DEVICE_NOT_FOUND, "NORMKIT_CL_DEVICE is \"" + wish + "\", which picks none of:" + list);
}
} // namespace

std::vector<DeviceDescription> list_devices()
{
    refuse_forked_child();
    std::string tried = driver().tried;
    std::vector<DeviceDescription> devices;
    if (driver().handle != nullptr)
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
        throw DriverError(CL_DEVICE_NOT_FOUND, "no device was found. Tried:" + tried);
    }
    return devices;
}

DeviceDescription default_device()
{
    const std::vector<DeviceDescription> devices = list_devices();
    if (const char *wish = std::getenv("NORMKIT_CL_DEVICE"); wish != nullptr && *wish != '\0')
    {
        return pick(devices, wish);
    }
    const auto gpu =
        std::find_if(devices.begin(), devices.end(), [](const auto &device) { return device.type == "GPU"; });
    return gpu != devices.end() ? *gpu : devices.front();
}

void check_usable(cl_device_id device)
{
    if (const std::string flaw = flaw_of(device); !flaw.empty())
    {
        throw DriverError(CL_INVALID_DEVICE,
                          QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_NAME) + " cannot be used: " + flaw);
    }
}

bool has_extension(cl_device_id device, std::string_view extension)
{
    const std::string all = " " + QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS) + " ";
    return all.find(std::string(" ").append(extension).append(" ")) != std::string::npos;
}

std::string model_of(cl_device_id device)
{
    // Qualcomm's driver has one name for all its GPUs, and ends its version with the model. Other vendors put their
    // driver's release there, and one Mali comes with many counts of cores.
    const auto version = QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_VERSION);
    const size_t adreno = version.find("Adreno");
    return QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_NAME)
        .append(model_start)
        .append(adreno != std::string::npos ? version.substr(adreno) + ", " : "")
        .append(std::to_string(QUERIED(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS)))
        .append(model_end);
}

std::string_view name_of_model(std::string_view model)
{
    const bool has_end = model.size() >= model_end.size() && model.substr(model.size() - model_end.size()) == model_end;
    return has_end ? model.substr(0, model.rfind(model_start)) : model;
}
} // namespace normkit::opencl
