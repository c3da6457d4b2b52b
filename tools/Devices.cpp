#include "tools/Devices.h"

#include "tools/Errors.h"

#include <algorithm>
#include <cstdio>
#include <vector>

namespace normkit::cli
{
namespace
{
std::vector<normkit_device> list_devices(normkit_backend backend)
{
    size_t count = 0;
    check(normkit_list_devices(backend, nullptr, 0, &count));
    std::vector<normkit_device> devices(count);
    check(normkit_list_devices(backend, devices.data(), devices.size(), &count));
    return devices;
}

std::string describe(const normkit_device &device)
{
    return device.details[0] == '\0' ? device.name : std::string(device.name) + " (" + device.details + ")";
}

void print(const char *heading, const std::vector<normkit_device> &devices)
{
    std::puts(heading);
    for (const normkit_device &device : devices)
    {
        std::printf("%c %s\n", device.is_active != 0 ? '*' : ' ', describe(device).c_str());
    }
}
} // namespace

void print_devices(std::optional<normkit_backend> backend)
{
    if (backend != NORMKIT_BACKEND_OPENCL)
    {
        print("CPU paths (* is in use; NORMKIT_CPU_PATH picks another):", list_devices(NORMKIT_BACKEND_CPU));
    }
    if (size_t count = 0; !backend && normkit_list_devices(NORMKIT_BACKEND_OPENCL, nullptr, 0, &count) != NORMKIT_OK)
    {
        std::printf("No OpenCL device: %s\n", normkit_last_error());
    }
    else if (backend != NORMKIT_BACKEND_CPU)
    {
        print("OpenCL devices (* is in use; NORMKIT_CL_DEVICE picks another):", list_devices(NORMKIT_BACKEND_OPENCL));
    }
}

std::string describe_device_in_use(normkit_backend backend)
{
    const std::vector<normkit_device> devices = list_devices(backend);
    const auto is_active = [](const normkit_device &device) { return device.is_active != 0; };
    const auto active = devices.at(std::find_if(devices.begin(), devices.end(), is_active) - devices.begin());
    if (backend == NORMKIT_BACKEND_OPENCL)
    {
        return "OpenCL device " + describe(active);
    }
    int32_t threads = 0;
    check(normkit_get_num_threads(&threads));
    return "CPU path " + describe(active) + ", " +
           (threads == 1 ? "1 thread" : "up to " + std::to_string(threads) + " threads");
}
} // namespace normkit::cli
