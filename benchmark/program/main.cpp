/// @file
/// normkit_benchmark runs workloads on the CPU for every script here. normkit_peers is the same with the x86-64 peers.

#include "benchmark/program/Commands.h"

#include <stdexcept>
#include <tuple>

namespace bench
{
namespace
{
constexpr const char *usage = R"(COMMAND ...
  time SECONDS 'THREADS...' WORKLOAD...     Prints lines of fields with tabs between: `version LIBRARY VERSION`, and
                                            `time WORKLOAD THREADS LIBRARY WAY SECONDS` for each way that is checked.
  trace FOLDER WORKLOAD...                  Marks a run of each for QEMU's plugin, and saves its outputs.
  inputs FOLDER WORKLOAD...                 Saves the buffers, and prints their scale, role, type, zero point and shape.
  verify contract|peer FOLDER WORKLOAD...   Prints the fault of each one's saved outputs, or an empty line.
  check|cores WORKLOADS_FILE SECONDS        For a board's report: each path's accuracy, or each kind of core's times.)";

void run(const Arguments &arguments)
{
    const std::tuple<const char *, size_t, void (*)(const Arguments &)> commands[] = {
        {"time", 3, time_workloads}, {"trace", 2, trace},       {"inputs", 2, save_inputs},
        {"verify", 3, verify},       {"check", 2, check_paths}, {"cores", 2, time_cores}};
    for (const auto &[name, least, command] : commands)
    {
        if (arguments[0] == name && arguments.size() > least)
        {
            return command({arguments.begin() + 1, arguments.end()});
        }
    }
    throw std::invalid_argument(std::string("usage: ") + usage);
}
} // namespace
} // namespace bench

int main(int argc, char **argv)
{
    return bench::run_main(argc, argv, 1, bench::usage, bench::run);
}
