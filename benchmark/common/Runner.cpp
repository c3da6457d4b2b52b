#include "benchmark/common/Runner.h"

#include "benchmark/common/Timing.h"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <thread>
#include <unistd.h>

namespace bench
{
namespace
{
constexpr size_t listed_faults = 5;

template <typename Number>
void print_list(const std::string &key, const std::vector<Number> &numbers)
{
    std::cout << ", \"" << key << "\": [";
    for (size_t i = 0; i < numbers.size(); ++i)
    {
        std::cout << (i == 0 ? "" : ",") << numbers[i];
    }
    std::cout << ']';
}

/// peers/problem.py reads this.
void describe(const Workloads &workloads, const Arguments & /*none*/)
{
    for (const Workload &workload : workloads)
    {
        const Problem p(workload);
        std::cout << std::setprecision(9) << R"({"line": )" << std::quoted(p.name + " " + p.description)
                  << R"(, "epsilon": )" << p.epsilon << R"(, "slope": )" << p.activation_a;
        print_list<float>("response", {static_cast<float>(p.window_size), p.alpha, p.beta, p.kappa});
        print_list("scale", p.has(Role::Mean) ? p.folded().first : std::vector<float>{});
        print_list("shift", p.has(Role::Mean) ? p.folded().second : std::vector<float>{});
        std::cout << R"(, "operands": [)";
        for (const auto &[role, buffer] : p.buffers)
        {
            const bool is_full = p.operands.at(role).extent >= Extent::Block;
            std::vector<float> values = is_full || is_output(role) ? std::vector<float>{} : p.parameter(role);
            while (is_full && !is_output(role) && values.size() < std::min(buffer.size, period))
            {
                values.push_back(buffer.get(values.size()) / buffer.scale + static_cast<float>(buffer.zero_point));
            }
            std::cout << (role == Role::Input ? "" : ",") << R"({"name": ")" << normkit::operand_rules[role].name
                      << R"(", "type": )" << buffer.type << R"(, "scale": )" << buffer.scale << R"(, "zero_point": )"
                      << buffer.zero_point << R"(, "size": )" << buffer.size;
            print_list("shape", p.shape_of(role));
            print_list("strides", is_full ? p.strides_of(role) : Shape{});
            print_list("values", values);
            std::cout << '}';
        }
        std::cout << "]}\n";
    }
}

void verify(const Workloads &workloads, const Arguments &arguments)
{
    std::unique_ptr<CheckedProblem> problem;
    for (size_t i = 0; i < workloads.size(); ++i)
    {
        if (i == 0 || workloads[i].description != problem->description) // A peer's ways share one reference.
        {
            problem = std::make_unique<CheckedProblem>(workloads[i]);
        }
        problem->exchange_outputs(arguments[0] + "/" + std::to_string(i) + "-", false);
        try
        {
            problem->check(arguments[1] == "peer" ? Strictness::Peer : Strictness::Contract);
            std::puts("");
        }
        catch (const std::runtime_error &fault)
        {
            std::puts(fault.what());
        }
    }
}

/// `conclude` is given how many passed.
void visit_in_time(const Workloads &workloads, double seconds, const std::function<void(const CheckedProblem &)> &visit,
                   const std::function<void(size_t)> &conclude)
{
    std::vector<std::string> faults;
    const auto attempt = [&](const Workload &workload)
    {
        note_running(workload.description);
        try
        {
            visit(CheckedProblem(workload));
        }
        catch (const std::exception &error)
        {
            const std::string fault = error.what();
            faults.push_back(fault.rfind(workload.description, 0) == 0 ? fault : workload.description + ": " + fault);
        }
    };
    size_t done = 0;
    for (double longest = 0; done < workloads.size() && (done == 0 || longest < seconds); ++done)
    {
        const double taken = seconds_of([&] { attempt(workloads[done]); });
        longest = std::max(longest, taken);
        seconds -= taken;
    }
    note_running("");
    conclude(done - faults.size());
    std::printf("%zu passed, %zu failed, %zu left out for time\n", done - faults.size(), faults.size(),
                workloads.size() - done);
    for (size_t i = 0; i < std::min(faults.size(), listed_faults); ++i)
    {
        std::printf("  - %.600s\n", faults[i].c_str());
    }
    faults.empty() ? void() : throw std::runtime_error("some workloads failed");
}
} // namespace

int run_main(int argc, char **argv, std::vector<Command> commands)
{
    commands.push_back({"describe", 0, describe, ": prints each one's operands as a line of JSON"});
    commands.push_back(
        {"verify", 2, verify, " FOLDER contract|peer: prints the fault of each one's saved outputs, or an empty line"});
    const Arguments words(argv + 1, argv + argc);
    const auto is_meant = [&](const Command &each)
    { return words.size() >= 2 + each.least_arguments && words[0] == each.name; };
    const auto command = std::find_if(commands.begin(), commands.end(), is_meant);
    if (command == commands.end())
    {
        std::fprintf(stderr, "usage: %s COMMAND WORKLOADS_FILE ...\n", argv[0]);
        for (const Command &each : commands)
        {
            std::fprintf(stderr, "  %s WORKLOADS_FILE%s\n", each.name, each.help);
        }
        return 2;
    }
    if (const char *limit = std::getenv("NORMKIT_BENCHMARK_LIMIT"))
    {
        // An alarm would not do, since normkit blocks signals while it opens a driver.
        const auto watch = [](unsigned seconds)
        {
            sleep(seconds);
            _exit(124);
        };
        std::thread(watch, std::strtoul(limit, nullptr, 10)).detach();
    }
    try
    {
        std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ); // A crash then loses no finished line.
        command->run(read_workloads(words[1]), {words.begin() + 2, words.end()});
        return 0;
    }
    catch (const std::exception &error)
    {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}

void note_running(const std::string &text)
{
    // Truncating it each time would wait for the disk.
    static std::ofstream file("running.txt");
    file.seekp(0) << text << '\n' << std::flush;
}

void report_accuracy(const Workloads &workloads, double seconds, const std::string &title,
                     const std::function<void(const CheckedProblem &)> &check)
{
    visit_in_time(workloads, seconds, check, [&](size_t) { std::printf("- Accuracy on %s: ", title.c_str()); });
}

void report_times(const Workloads &workloads, double seconds, const std::vector<std::string> &contenders,
                  const std::function<std::vector<double>(const CheckedProblem &)> &measure)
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
    const auto print_row = [&](const CheckedProblem &problem)
    {
        const std::vector<double> times = measure(problem);
        std::printf("| %s |", problem.description.c_str());
        for (size_t i = 0; i < contenders.size(); ++i)
        {
            std::printf(" %.1f | %.2f |", 1e6 * times[2 * i], times[2 * i] / times[2 * i + 1]);
            logarithms[i] += std::log(times[2 * i] / times[2 * i + 1]);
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
    visit_in_time(workloads, seconds, print_row, print_means);
}
} // namespace bench
