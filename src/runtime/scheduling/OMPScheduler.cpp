#ifdef _OPENMP
#include "arm_compute/runtime/OMP/OMPScheduler.h"

#include "src/core/threads/Pool.h"

#include <omp.h>

namespace arm_compute
{
void OMPScheduler::set_num_threads(unsigned int num_threads)
{
    normkit::Pool::check_count(num_threads);
    _num_threads = num_threads;
}

unsigned int OMPScheduler::num_threads() const
{
    const unsigned int chosen = _num_threads;
    return chosen != 0 ? chosen : static_cast<unsigned int>(omp_get_max_threads());
}

bool OMPScheduler::run_on_threads(unsigned int count, const ThreadTask &task)
{
    // A smaller team than this, as inside another parallel region, still empties the queue.
#pragma omp parallel num_threads(count)
    task(omp_get_thread_num(), {omp_get_thread_num(), static_cast<int>(count), &cpu_info()});
    return true;
}
} // namespace arm_compute
#endif
