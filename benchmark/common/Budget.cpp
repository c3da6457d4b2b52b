#include "benchmark/common/Budget.h"

#include "benchmark/common/Timing.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace bench
{
namespace
{
constexpr size_t listed_faults = 5;

/// `conclude` is given how many passed.
void visit_in_time(const Arguments &arguments, const std::function<void(const Problem &, const Checker &)> &visit,
                   const std::function<void(size_t)> &conclude)
{
    std::ifstream file(arguments[0]);
    if (!file)
    {
        throw std::runtime_error("cannot open " + arguments[0]);
    }
    const auto workloads = parse_workloads({std::istreambuf_iterator<char>(file), {}});
    std::vector<std::string> faults;
    const auto attempt = [&](const Workload &workload)
    {
        note_running(workload.description);
        try
        {
            const Problem problem(workload);
            visit(problem, Checker(problem));
        }
        catch (const std::exception &error)
        {
            const std::string fault = error.what();
            faults.push_back(fault.rfind(workload.description, 0) == 0 ? fault : workload.description + ": " + fault);
        }
        std::fflush(stdout);
        note_running("");
    };
    size_t done = 0;
    double longest = 0;
    for (double left = std::stod(arguments[1]); done < workloads.size() && (done == 0 || longest < left); ++done)
    {
        const double seconds = seconds_of([&] { attempt(workloads[done]); });
        longest = std::max(longest, seconds);
        left -= seconds;
    }
    conclude(done - faults.size());
    std::printf("%zu passed, %zu failed, %zu left out for time\n", done - faults.size(), faults.size(),
                workloads.size() - done);
    for (size_t i = 0; i < std::min(faults.size(), listed_faults); ++i)
    {
        std::printf("  - %.600s\n", faults[i].c_str());
    }
    std::fflush(stdout);
    if (!faults.empty())
    {
        throw std::runtime_error("some workloads failed");
    }
}
} // namespace

void note_running(const std::string &text)
{
    // Truncating it each time would wait for the disk.
    static std::ofstream file("running.txt");
    file.seekp(0) << text << '\n' << std::flush;
}

void report_accuracy(const Arguments &arguments, const std::string &title,
                     const std::function<void(const Problem &, const Checker &)> &check)
{
    visit_in_time(arguments, check, [&](size_t) { std::printf("- Accuracy on %s: ", title.c_str()); });
}

void report_times(const Arguments &arguments, const std::vector<std::string> &contenders,
                  const std::function<std::vector<double>(const Problem &, const Checker &)> &measure)
{
    std::string header = "| Workload |";
    std::string rule = "|---|";
    for (const std::string &name : contenders)
    {
        header += " " + name + ", µs | Over copy |";
        rule += "--:|--:|";
    }
    std::printf("\n%s\n%s\n", header.c_str(), rule.c_str());
    std::vector<double> logarithms(contenders.size());
    const auto print_row = [&](const Problem &problem, const Checker &checker)
    {
        const std::vector<double> seconds = measure(problem, checker);
        std::printf("| %s |", problem.workload.description.c_str());
        for (size_t i = 0; i < contenders.size(); ++i)
        {
            std::printf(" %.1f | %.2f |", 1e6 * seconds[2 * i], seconds[2 * i] / seconds[2 * i + 1]);
            logarithms[i] += std::log(seconds[2 * i] / seconds[2 * i + 1]);
        }
        std::puts("");
    };
    const auto print_means = [&](size_t rows)
    {
        std::printf("| Geometric mean |");
        for (const double sum : logarithms)
        {
            std::printf(" | %.2f |", std::exp(sum / static_cast<double>(rows)));
        }
        std::printf("\n\n- Timed: ");
    };
    visit_in_time(arguments, print_row, print_means);
}
} // namespace bench
