#include "benchmark/program/TableReporter.h"

#include "arm_compute/core/CPP/CPPTypes.h"
#include "arm_compute/normkit.h"
#include "src/core/NEON/CpuPaths.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <set>

namespace bench
{
namespace
{
constexpr size_t text_columns = 2;
constexpr size_t number_width = 8;

/// Two decimals below 10, one below 100, and none above.
std::string number(double value)
{
    char text[32];
    std::snprintf(text, sizeof(text), "%.*f", std::fabs(value) < 10 ? 2 : std::fabs(value) < 100 ? 1 : 0, value);
    return text;
}

/// The characters of UTF-8 text.
size_t width_of(const std::string &text)
{
    return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

/// x86-64 has a model name. Arm has an implementer's and a part's number for each kind of core.
std::string processor()
{
    std::ifstream file("/proc/cpuinfo");
    std::set<std::string> seen;
    std::string result;
    for (std::string line; std::getline(file, line);)
    {
        for (const std::string key : {"model name", "Hardware", "CPU implementer", "CPU part"})
        {
            if (line.rfind(key, 0) == 0 && seen.insert(line).second)
            {
                result.append(key[0] == 'C' ? " " + key.substr(4) : "").append(line, line.find(':') + 1).append(",");
            }
        }
    }
    return result;
}
} // namespace

bool TableReporter::ReportContext(const Context &context)
{
    std::string caches;
    for (const auto &cache : context.cpu_info.caches)
    {
        if (cache.type != "Instruction")
        {
            caches += ", L" + std::to_string(cache.level) + " " + std::to_string(cache.size / 1024) + " KiB";
        }
    }
    std::printf("- CPU:%s %u cores%s\n- normkit %s, path %s, compiler %s\n", processor().c_str(),
                arm_compute::CPUInfo::get().get_cpu_num(), caches.c_str(), normkit_version(),
                normkit::cpu::active_path().name, __VERSION__);
    std::printf("- Timed%s, with outputs checked; threads: %u, unless a table says otherwise\n",
                _settings.is_quick ? " briefly" : "", _settings.threads);
    return true;
}

void TableReporter::ReportRuns(const std::vector<Run> &runs)
{
    for (const Run &run : runs)
    {
        if (run.run_type != Run::RT_Iteration)
        {
            continue;
        }
        const std::string &name = run.run_name.function_name;
        const size_t first_slash = name.find('/');
        const size_t last_slash = name.rfind('/');
        const auto is_named = [&](const Suite &suite) { return suite.name == name.substr(0, first_slash); };
        const Suite &suite = *std::find_if(_suites.begin(), _suites.end(), is_named);
        if (&suite != _suite)
        {
            start_table(suite);
        }
        std::vector<std::string> cells = {name.substr(first_slash + 1, last_slash - first_slash - 1),
                                          name.substr(last_slash + 1)};
        if (run.counters.empty())
        {
            cells.push_back(run.report_label);
            cells.resize(_widths.size());
        }
        else
        {
            for (const std::string &column : suite.columns)
            {
                cells.push_back(number(run.counters.at(column)));
            }
            _last_column.push_back(run.counters.at(suite.columns.back()));
        }
        print_row(cells);
    }
}

void TableReporter::Finalize()
{
    if (_suite != nullptr && _suite->ends_with_mean && _last_column.size() > 1)
    {
        double logarithms = 0;
        for (const double value : _last_column)
        {
            logarithms += std::log(value);
        }
        std::vector<std::string> cells = {"", "Geometric mean of " + std::to_string(_last_column.size())};
        cells.resize(_widths.size());
        cells.back() = number(std::exp(logarithms / static_cast<double>(_last_column.size())));
        print_row(cells);
    }
    _last_column.clear();
}

void TableReporter::start_table(const Suite &suite)
{
    Finalize();
    _suite = &suite;
    std::vector<std::string> header = {"Case", "Workload"};
    _widths = {header[0].size(), header[1].size()};
    for (const Workload &workload : parse_workloads(suite.workloads))
    {
        _widths = {std::max(_widths[0], workload.name.size()), std::max(_widths[1], workload.description.size())};
    }
    std::vector<std::string> rules = {std::string(_widths[0], '-'), std::string(_widths[1], '-')};
    for (const std::string &column : suite.columns)
    {
        header.push_back(column);
        _widths.push_back(std::max(width_of(column), number_width));
        rules.push_back(std::string(_widths.back() - 1, '-') + ":");
    }
    std::printf("\n### %s\n\n", suite.title.c_str());
    print_row(header);
    print_row(rules);
}

void TableReporter::print_row(const std::vector<std::string> &cells)
{
    for (size_t i = 0; i < cells.size(); ++i)
    {
        const std::string padding(_widths[i] - std::min(_widths[i], width_of(cells[i])), ' ');
        std::printf("| %s ", (i < text_columns ? cells[i] + padding : padding + cells[i]).c_str());
    }
    std::puts("|");
    std::fflush(stdout);
}
} // namespace bench
