/// @file
/// The interface of what picks a layer's launch shape.
#pragma once

#include "arm_compute/core/CL/CLTypes.h"

#include <functional>
#include <string>

namespace arm_compute
{
/// Asked once for each layer, during `configure`, from whichever thread configures.
class ICLTuner
{
public:
    /// Runs the layer with a launch shape, on buffers of its own, and returns the seconds that the device took.
    using Trial = std::function<double(const CLLaunchShape &)>;

    virtual ~ICLTuner() = default;

    /// @param device   The device's name, and then in brackets what tells it from other models of that name.
    /// @param layer    One word that stands for the layer's types, fusions and sizes.
    /// @param standard The launch table's shape for the device.
    /// @param trial    Valid during this call only.
    virtual CLLaunchShape choose(const std::string &device, const std::string &layer, const CLLaunchShape &standard,
                                 const Trial &trial) = 0;
};
} // namespace arm_compute
