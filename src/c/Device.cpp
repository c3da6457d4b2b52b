#include "src/c/Device.h"

#include "src/c/Failure.h"

#include <algorithm>

using namespace normkit;

const c::Device &c::device_of(normkit_backend backend, const char *origin)
{
    if (backend != NORMKIT_BACKEND_CPU && backend != NORMKIT_BACKEND_OPENCL)
    {
        fail("%s: backend is %d; it must be a normkit_backend", origin, backend);
    }
    return backend == NORMKIT_BACKEND_OPENCL ? opencl_device : cpu_device;
}

normkit_device c::make_device(const std::string &name, const std::string &details, bool is_active)
{
    normkit_device device{};
    name.copy(device.name, sizeof(device.name) - 1);
    details.copy(device.details, sizeof(device.details) - 1);
    device.is_active = is_active ? 1 : 0;
    return device;
}

normkit_status normkit_list_devices(normkit_backend backend, normkit_device *devices, size_t capacity, size_t *count)
{
    return c::guarded(
        [&]
        {
            size_t &total = c::required(count, "normkit_list_devices", "count") = 0;
            const c::Device &device = c::device_of(backend, "normkit_list_devices");
            if (capacity != 0)
            {
                c::required(devices, "normkit_list_devices", "devices");
            }
            const std::vector<normkit_device> all = device.list();
            std::copy_n(all.begin(), std::min(capacity, all.size()), devices);
            total = all.size();
        });
}

const char *normkit_version()
{
    return NORMKIT_VERSION;
}
