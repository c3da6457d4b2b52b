#pragma once

/// @file
/// The devices that the back end can use, and what it calls them.

#include "src/core/CL/Driver.h"

namespace normkit::opencl
{
struct DeviceDescription
{
    cl_device_id id;
    std::string platform;
    std::string name;
    std::string type; ///< "GPU", "CPU" or "accelerator".
    std::string version;
};

/// Those of all platforms. If there is none, it throws an error that lists what was tried.
std::vector<DeviceDescription> list_devices();

/// The one that `NORMKIT_CL_DEVICE` picks, or else the first GPU, or else the first.
DeviceDescription default_device();

/// Throws for a device that `list_devices` would leave out.
void check_usable(cl_device_id device);

bool has_extension(cl_device_id device, std::string_view extension);

/// The device's name, and then in brackets what tells it from other models of that name, as in
/// "QUALCOMM Adreno(TM) [Adreno(TM) 740, 6 units]". An update of the driver does not change it.
std::string model_of(cl_device_id device);

/// The device's name alone. Any text that is not a `model_of` stays as it is.
std::string_view name_of_model(std::string_view model);
} // namespace normkit::opencl
