#include "benchmark/common/Timing.h"

#include "arm_compute/runtime/Scheduler.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace bench
{
namespace
{
constexpr int turns = 5;

/// A call that overruns its budget many times over gets only this many turns.
constexpr int least_turns = 2;
constexpr double overrun = 10;

/// Quick calls are repeated within a sample until it lasts this long, so that the clock's own cost is under 1%.
constexpr double shortest_sample = 10e-6;

struct Record
{
    double best = std::numeric_limits<double>::infinity();
    double spent = 0;
    size_t repeats = 1;
};

void take_turn(const Call &call, double duration, Record &record)
{
    const double end = record.spent + duration;
    const auto sample = [&]
    {
        for (size_t i = 0; i < record.repeats; ++i)
        {
            call();
        }
    };
    // The first sample of a turn finds another call's data in the caches.
    for (int samples = 0; record.spent < end || (samples < 2 && record.best < overrun * duration); ++samples)
    {
        const double seconds = seconds_of(sample);
        record.spent += seconds;
        if (seconds < shortest_sample)
        {
            record.repeats *= 2;
        }
        else
        {
            record.best = std::min(record.best, seconds / static_cast<double>(record.repeats));
        }
    }
}
} // namespace

void use_threads(unsigned count)
{
    arm_compute::Scheduler::get().set_num_threads(count);
}

std::vector<double> best_times(const std::vector<Call> &calls, double budget, const BeforeTurn &before_turn)
{
    std::vector<Record> records(calls.size());
    for (int turn = 0; turn < turns; ++turn)
    {
        for (size_t i = 0; i < calls.size(); ++i)
        {
            if (turn < least_turns || records[i].best * turn < overrun * budget)
            {
                if (before_turn)
                {
                    before_turn(i);
                }
                take_turn(calls[i], budget / turns, records[i]);
            }
        }
    }
    std::vector<double> times(calls.size());
    std::transform(records.begin(), records.end(), times.begin(), [](const Record &record) { return record.best; });
    return times;
}

Call copy_call(const Problem &problem, unsigned threads)
{
    const size_t bytes = problem.traffic() / 2;
    const auto source = std::make_shared<Buffer>(NORMKIT_U8, bytes);
    const auto destination = std::make_shared<Buffer>(NORMKIT_U8, bytes);
    // Pages that were never written all map to one page of zeros, which would stay in cache.
    std::memset(source->data(), 1, bytes);
    std::memset(destination->data(), 2, bytes);
    if (threads == 1)
    {
        return [=] { std::memcpy(destination->data(), source->data(), bytes); };
    }

    std::vector<arm_compute::IScheduler::Workload> parts;
    for (size_t part = 0; part < threads; ++part)
    {
        const size_t first = bytes / threads * part;
        const size_t size = part + 1 == threads ? bytes - first : bytes / threads;
        parts.emplace_back([=](const arm_compute::ThreadInfo &)
                           { std::memcpy(destination->data() + first, source->data() + first, size); });
    }
    return [parts]() mutable { arm_compute::Scheduler::get().run_tagged_workloads(parts, "copy"); };
}
} // namespace bench
