// The pool follows the CPUs, the priority and the CPU quota that the process has now, not those of its first call.
#include "tests/process/Probe.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

namespace
{
char mock_root[64] = "/tmp/normkit-cgroup-XXXXXX";
} // namespace

/// Sends the library to control groups that the test makes up, in place of the machine's.
extern "C" int open(const char *path, int flags, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    char redirected[1024];
    std::snprintf(redirected, sizeof(redirected), "%s%s", std::strstr(path, "/cgroup") ? mock_root : "", path);
    return openat(AT_FDCWD, redirected, flags, mode);
}

namespace
{
using probe::eventually;

void write_mock(const std::string &path, const char *text)
{
    std::filesystem::create_directories(std::filesystem::path(mock_root + path).parent_path());
    std::ofstream(mock_root + path) << text;
}

int num_threads()
{
    int32_t count = 0;
    CHECK(normkit_get_num_threads(&count) == NORMKIT_OK);
    return count;
}

cpu_set_t cpus_of(pid_t thread)
{
    cpu_set_t cpus{};
    sched_getaffinity(thread, sizeof(cpus), &cpus);
    return cpus;
}

const cpu_set_t all_cpus = cpus_of(0);

/// Whether calls come to have workers, each of which meets the condition.
bool workers_come_to(probe::Call &call, const std::function<bool(pid_t)> &condition)
{
    return eventually(
        [&]
        {
            CHECK(call.works());
            const std::vector<pid_t> ids = probe::workers();
            return !ids.empty() && std::all_of(ids.begin(), ids.end(), condition);
        });
}

void changing_cpus()
{
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
    probe::Call call = probe::large_call();
    CHECK(num_threads() == 1 && probe::workers().empty());
    for (const cpu_set_t &cpus : {all_cpus, one, all_cpus})
    {
        sched_setaffinity(0, sizeof(cpus), &cpus);
        CHECK(num_threads() == CPU_COUNT(&cpus));
    }
    CHECK(CPU_COUNT(&all_cpus) == 1 || workers_come_to(call, [](pid_t) { return true; }));

    CHECK(normkit_set_num_threads(3) == NORMKIT_OK);
    for (const cpu_set_t &cpus : {one, all_cpus})
    {
        sched_setaffinity(0, sizeof(cpus), &cpus);
        CHECK(num_threads() == 3);
        CHECK(workers_come_to(call,
                              [&](pid_t id)
                              {
                                  const cpu_set_t own = cpus_of(id);
                                  return CPU_EQUAL(&own, &cpus);
                              }));
    }
}

void first_call_at_low_priority(void (*lower_priority)())
{
    // Without privileges, so that no thread can raise its priority.
    const rlimit none{0, 0};
    CHECK(setrlimit(RLIMIT_NICE, &none) == 0 && (geteuid() != 0 || setuid(65534) == 0));
    std::thread(
        [&]
        {
            lower_priority();
            CHECK(normkit_set_num_threads(3) == NORMKIT_OK && probe::large_call().works());
        })
        .join();
    probe::Call call = probe::large_call();
    CHECK(workers_come_to(call,
                          [](pid_t id)
                          {
                              return getpriority(PRIO_PROCESS, id) == getpriority(PRIO_PROCESS, 0) &&
                                     sched_getscheduler(id) == sched_getscheduler(0);
                          }));
}

/// The group is "/outer/inner", and @p file in it or above it holds one text after another.
void changing_quota(const char *groups, const std::string &file, const char *half, const char *more, const char *none)
{
    write_mock("/proc/self/cgroup", groups);
    write_mock("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    write_mock(file, half);
    probe::Call call = probe::large_call();
    CHECK(num_threads() == 1 && probe::workers().empty());
    write_mock(file, more);
    CHECK(eventually([] { return num_threads() == std::min(CPU_COUNT(&all_cpus), 2); }));
    write_mock(file, half);
    CHECK(eventually([] { return num_threads() == 1; }));
    write_mock(file, none);
    CHECK(eventually([] { return num_threads() == CPU_COUNT(&all_cpus); }));
}
} // namespace

int main()
{
    const std::pair<const char *, void (*)()> situations[] = {
        {"changing CPUs", changing_cpus},
        {"a nice caller", [] { first_call_at_low_priority([] { setpriority(PRIO_PROCESS, 0, 19); }); }},
        {"an idle caller",
         []
         {
             static const sched_param none{};
             first_call_at_low_priority([] { sched_setscheduler(0, SCHED_IDLE, &none); });
         }},
        {"a quota of version 2",
         []
         {
             changing_quota("0::/outer/inner\n", "/sys/fs/cgroup/outer/cpu.max", "50000 100000\n", "110000 100000\n",
                            "max 100000\n");
         }},
        {"a quota of version 1", []
         {
             changing_quota("3:cpuset:/\n2:cpu,cpuacct:/outer/inner\n0::/\n", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us",
                            "25000\n", "55000\n", "-1\n");
         }}};
    CHECK(mkdtemp(mock_root) != nullptr);
    int failures = 0;
    for (const auto &[name, situation] : situations)
    {
        probe::set_subject(name);
        failures += probe::in_child(situation) != 0 ? 1 : 0;
    }
    std::filesystem::remove_all(mock_root);
    return failures;
}
