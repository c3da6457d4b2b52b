#pragma once

#include "src/core/threads/Threads.h"

namespace arm_compute::detail
{
/// The threads of whichever scheduler is `Scheduler::get()`. A scheduler of the app's sees a kernel whose window has
/// one step along `DimY` for each task.
const normkit::Threads &scheduler_threads();
} // namespace arm_compute::detail
