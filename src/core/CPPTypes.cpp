#include "arm_compute/core/CPP/CPPTypes.h"

#include "src/core/threads/Allowance.h"

namespace arm_compute
{
CPUInfo &CPUInfo::get()
{
    static CPUInfo info;
    return info;
}

unsigned int CPUInfo::get_cpu_num() const
{
    return normkit::count_process_cpus();
}
} // namespace arm_compute
