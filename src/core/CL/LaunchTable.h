#pragma once

/// @file
/// All that differs between families of devices.

#include "src/core/CL/Tuning.h"

#include <string>
#include <vector>

namespace normkit::opencl
{
/// What a work-item of a reduction holds at once.
struct Capacity
{
    unsigned int lanes; ///< The most in a vector: 4, 8 or 16. A vector is never more than 128 bits.
    unsigned int words; ///< The 32-bit registers that all its vectors fill.
};

/// All but the shape are constants of a program.
struct LaunchEntry
{
    std::string name;
    std::vector<std::string> marks; ///< The entry is for a device whose name or vendor has one of these in it.
    Capacity along;
    Capacity across;
    unsigned int streaming_words; ///< Instead of a capacity's words, in a layer that measures nothing.
    unsigned int scalars;         ///< The elements that a work-item holds where the tensor does not allow vectors.
    LaunchShape shape;
};

/// The last entry is for any device that has no other.
const std::vector<LaunchEntry> &launch_table();

/// The forced entry, if there is one, or else the device's.
const LaunchEntry &launch_entry_for(const std::string &name_and_vendor);

/// Makes layers that are configured from now on use this entry, on any device. It must outlive that; null undoes it.
void force_launch_entry(const LaunchEntry *entry);
} // namespace normkit::opencl
