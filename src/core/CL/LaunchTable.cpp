#include "src/core/CL/LaunchTable.h"

#include "src/core/threads/Immortal.h"

#include <atomic>

namespace normkit::opencl
{
namespace
{
std::atomic<const LaunchEntry *> forced_entry{nullptr};
}

const std::vector<LaunchEntry> &launch_table()
{
    static const Immortal<std::vector<LaunchEntry>> table(std::vector<LaunchEntry>{
        // Timed on an NVIDIA H100.
        {"desktop", {"NVIDIA", "AMD", "Advanced Micro Devices", "Intel"}, 16, 4, 32, 64, 64, 32, {256, 64, 4}},
        // Not timed. The work-group size is that of TFLite's normalization on Adreno.
        {"adreno", {"Adreno", "QUALCOMM", "Qualcomm"}, 8, 4, 16, 32, 32, 4, {256, 64, 8}},
        // Not timed; also for PowerVR and unknown devices. Work-groups are small, as Arm advises for kernels with
        // barriers, and a segment is a cache line. With Mesa's compiler nothing spills, and streaming takes at most 32
        // registers, which is full occupancy.
        {"mali", {}, 8, 4, 16, 32, 16, 2, {64, 64, 16}},
    });
    return table.value;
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
