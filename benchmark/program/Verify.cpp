/// @file
/// Exchanges buffers with another process, through the files that `Problem` names.

#include "benchmark/common/Check.h"
#include "benchmark/program/Commands.h"

#include <stdexcept>

namespace bench
{
void save_inputs(const Arguments &arguments)
{
    for (size_t i = 1; i < arguments.size(); ++i)
    {
        const Problem problem(parse_workload(arguments[i]));
        problem.save(arguments[0] + "/" + std::to_string(i) + "-given-", false);
        for (const auto &[role, buffer] : problem.buffers)
        {
            std::printf("%.9g %d %d %d", buffer.scale(), static_cast<int>(role), static_cast<int>(buffer.type()),
                        buffer.zero_point());
            for (const size_t size : stored_shape(problem.workload, role))
            {
                std::printf(" %zu", size);
            }
            std::puts("");
        }
    }
}

void verify(const Arguments &arguments)
{
    std::unique_ptr<Problem> problem;
    std::unique_ptr<Checker> checker;
    for (size_t i = 2; i < arguments.size(); ++i)
    {
        if (arguments[i] != arguments[i - 1]) // A peer's ways share one reference.
        {
            problem = std::make_unique<Problem>(parse_workload(arguments[i]));
            checker = std::make_unique<Checker>(*problem);
        }
        problem->load_outputs(arguments[1] + "/" + std::to_string(i - 1) + "-");
        try
        {
            checker->check(arguments[0] == "peer" ? Strictness::Peer : Strictness::Contract);
            std::puts("");
        }
        catch (const std::runtime_error &fault)
        {
            std::puts(fault.what());
        }
    }
}
} // namespace bench
