/// @file
/// Checks the outputs that a traced program saved, and prints a line for each workload: its fault, or nothing. With
/// `inputs` it saves the buffers instead, for a peer, and prints for each its scale, role, type, zero point and shape.
/// It is a program of its own because the reference uses normkit's
/// types, which have the same names as ACL's.

#include "benchmark/common/Check.h"
#include "benchmark/common/Main.h"

#include <stdexcept>

namespace bench
{
namespace
{
void save_inputs(const Problem &problem, const std::string &prefix)
{
    problem.save(prefix, false);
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

void verify(const Arguments &arguments)
{
    std::unique_ptr<Problem> problem;
    std::unique_ptr<Checker> checker;
    for (size_t i = 2; i < arguments.size(); ++i)
    {
        const std::string prefix = arguments[1] + "/" + std::to_string(i - 1) + "-";
        if (arguments[0] == "inputs")
        {
            save_inputs(Problem(parse_workload(arguments[i])), prefix + "given-");
            continue;
        }
        if (arguments[i] != arguments[i - 1]) // A peer's ways share one reference.
        {
            problem = std::make_unique<Problem>(parse_workload(arguments[i]));
            checker = std::make_unique<Checker>(*problem);
        }
        problem->load_outputs(prefix);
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
} // namespace
} // namespace bench

int main(int argc, char **argv)
{
    return bench::run_main(argc, argv, 3, "contract|peer|inputs FOLDER WORKLOAD...", bench::verify);
}
