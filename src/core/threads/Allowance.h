/// @file
/// What the system lets the process use: CPUs, CPU time and priority. All three can change while it runs.
#pragma once

#include <chrono>
#include <sched.h>

namespace normkit
{
/// How soon runs notice a change. Asking takes two system calls, so at this rate it costs under 0.1%.
constexpr std::chrono::milliseconds allowance_max_age{1};

/// The main thread's affinity mask, since the calling thread may be one that the app pinned. Empty if the machine has
/// more CPUs than the type holds.
cpu_set_t process_cpus();
/// The number of those CPUs, on a machine of any size.
unsigned int count_process_cpus();

/// How many threads the process can keep busy: its CPUs, or its control group's CPU quota, rounded up, if that is
/// fewer. At least 1. It allocates nothing.
unsigned int usable_cpus();
/// usable_cpus() for use in every run. The mask may be `allowance_max_age` old, and the quota a second.
unsigned int recently_usable_cpus();

/// How far below normal priority a thread is, from 0 to 20. Thread 0 is the caller.
int niceness_of(pid_t thread);
/// Raises this thread to the main thread's priority, though not above normal, if the system permits that.
void raise_to_process_priority();
} // namespace normkit
