/// @file
/// The scheduler that shares an app's OpenMP threads. It is defined only in a library built with OpenMP.
#pragma once

#include "arm_compute/runtime/IScheduler.h"

namespace arm_compute
{
/// Runs each call in an OpenMP parallel region. Waiting, affinity and `fork` are as the OpenMP runtime has them.
class OMPScheduler final : public detail::BuiltInScheduler
{
public:
    /// 0, the default, follows `omp_get_max_threads()`.
    void set_num_threads(unsigned int num_threads) override;
    unsigned int num_threads() const override;

private:
    bool run_on_threads(unsigned int count, const ThreadTask &task) override;

    std::atomic<unsigned int> _num_threads{0};
};
} // namespace arm_compute
