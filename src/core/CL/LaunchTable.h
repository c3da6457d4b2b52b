#pragma once

/// @file
/// All that differs between families of devices.

#include "src/core/CL/Tuning.h"

#include <string>
#include <vector>

namespace normkit::opencl
{
/// The numbers, apart from the shape's, are powers of two.
struct LaunchEntry
{
    std::string name;
    std::vector<std::string> marks; ///< The entry is for a device whose name or vendor has one of these in it.
    unsigned int along_lanes;       ///< The most in a vector, up to 16. A vector is never more than 128 bits.
    unsigned int across_lanes;      ///< The same where each lane has statistics of its own, which take registers.
    unsigned int held_elements;     ///< What a work-item keeps in registers while its group is measured.
    unsigned int max_held_elements; ///< The same, where no fewer would spare the second read.
    unsigned int streamed_bytes;    ///< What it reads at once where it keeps nothing.
    unsigned int batched_elements;  ///< The F32 ones for which it reads gamma, beta and the residual at once.
    LaunchShape shape;

    /// Whether it spends registers on having loads in flight. With tiles of one vector, it asks for few instead.
    bool reads_ahead() const { return streamed_bytes > 16; }
    /// As a desktop GPU has, and no mobile one.
    bool has_many_registers() const { return max_held_elements >= 64; }
};

/// The last entry is for any device that has no other.
const std::vector<LaunchEntry> &launch_table();

/// The forced entry, if there is one, or else the device's.
const LaunchEntry &launch_entry_for(const std::string &name_and_vendor);

/// Makes layers that are configured from now on use this entry, on any device. It must outlive that; null undoes it.
void force_launch_entry(const LaunchEntry *entry);
} // namespace normkit::opencl
