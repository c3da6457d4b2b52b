#pragma once

namespace normkit
{
/// The CPUs' worth of time that the process's control group and those above it allow, rounded up, or the largest
/// unsigned int if there is no limit. It reads version 1 and 2 hierarchies under /sys/fs/cgroup, and allocates nothing.
unsigned int cpu_quota();
} // namespace normkit
