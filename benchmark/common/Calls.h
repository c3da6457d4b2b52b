#pragma once

#include "benchmark/common/Problem.h"

namespace bench
{
/// The call through the interface that the workload names.
Call chosen_call(const Problem &problem, const Rehearsal &rehearsal = {});

/// Makes a `Runner`, takes it through the rehearsal, and returns its run on the problem.
template <typename Runner>
Call rehearsed(const Problem &problem, const Rehearsal &rehearsal)
{
    const auto runner = std::make_shared<Runner>(rehearsal.empty() ? problem : *rehearsal.front());
    for (const Problem *earlier : rehearsal)
    {
        runner->bind(*earlier);
        runner->run();
    }
    runner->bind(problem);
    return [runner] { runner->run(); };
}
} // namespace bench
