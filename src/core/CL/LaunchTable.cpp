#include "src/core/CL/LaunchTable.h"

#include <atomic>

namespace normkit::opencl
{
namespace
{
std::atomic<const LaunchEntry *> forced_entry{nullptr};
}

const std::vector<LaunchEntry> &launch_table()
{
    static const auto &table = *new std::vector<LaunchEntry>{
        // Measured on an NVIDIA H100 and an H200, which hold two of these work-groups on each unit.
        {"desktop", {"NVIDIA", "AMD", "Advanced Micro Devices", "Intel"}, {16, 32}, {4, 32}, 16, 16, {256, 64, 2}},
        // Not timed. The work-group size is that of TFLite's normalization on Adreno.
        {"adreno", {"Adreno", "QUALCOMM"}, {16, 16}, {8, 8}, 16, 8, {256, 64, 8}},
        // Not timed; also for PowerVR and unknown devices. Work-groups are small, as Arm advises for kernels with
        // barriers, and a segment is a cache line. The private arrays stay within a Mali thread's 64 registers: at most
        // 8 words of elements, and for each of 8 lanes, 4 of moments and 2 of sums.
        {"mali", {}, {16, 16}, {8, 8}, 16, 8, {64, 64, 16}},
    };
    return table;
}

const LaunchEntry &launch_entry_for(const std::string &name_and_vendor)
{
    if (const LaunchEntry *entry = forced_entry.load())
    {
        return *entry;
    }
    for (const LaunchEntry &entry : launch_table())
    {
        for (const std::string &mark : entry.marks)
        {
            if (name_and_vendor.find(mark) != std::string::npos)
            {
                return entry;
            }
        }
    }
    return launch_table().back();
}

void force_launch_entry(const LaunchEntry *entry)
{
    forced_entry = entry;
}
} // namespace normkit::opencl
