#include "src/core/threads/CpuQuota.h"

#include "src/core/threads/Guards.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <limits>
#include <string_view>
#include <unistd.h>

namespace normkit
{
namespace
{
constexpr unsigned int unlimited = std::numeric_limits<unsigned int>::max();

/// As much of a file as fits, with a null after it. Empty if it cannot be read.
template <size_t size>
std::string_view read_file(const char *path, std::array<char, size> &text)
{
    ssize_t length = 0;
    if (const int file = open(path, O_RDONLY | O_CLOEXEC); file >= 0)
    {
        length = std::max<ssize_t>(read(file, text.data(), size - 1), 0);
        close(file);
    }
    text[length] = '\0';
    return {text.data(), static_cast<size_t>(length)};
}

/// The first two numbers in one of a group's files. A missing one is 0, as is the word "max".
std::array<long long, 2> read_numbers(const char *mount, std::string_view group, const char *name)
{
    std::array<char, 512> path;
    std::array<char, 64> text;
    std::snprintf(path.data(), path.size(), "%s%.*s/%s", mount, static_cast<int>(group.size()), group.data(), name);
    read_file(path.data(), text);
    char *rest = nullptr;
    const long long first = std::strtoll(text.data(), &rest, 10);
    return {first, std::strtoll(rest, nullptr, 10)};
}

unsigned int own_quota(std::string_view group, bool is_version_1)
{
    const char *mount = is_version_1 ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup";
    auto [time, period] = read_numbers(mount, group, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (is_version_1 && time > 0)
    {
        period = read_numbers(mount, group, "cpu.cfs_period_us")[0];
    }
    return time > 0 && period > 0 ? std::min<long long>((time - 1) / period + 1, unlimited) : unlimited;
}

/// Going up also finds a container's group where that is mounted as the root, though named by its whole path.
unsigned int inherited_quota(std::string_view group, bool is_version_1)
{
    unsigned int least = own_quota(group.substr(0, 0), is_version_1);
    for (; group.size() > 1 && group.front() == '/'; group = group.substr(0, group.rfind('/')))
    {
        least = std::min(least, own_quota(group, is_version_1));
    }
    return least;
}

/// Removes and returns what comes before the next `separator`.
std::string_view take_field(std::string_view &text, char separator)
{
    const std::string_view field = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    return field;
}

#ifdef __ANDROID__
constexpr bool system_has_quotas = false; // It limits apps by CPU sets and shares, and logs each file that it denies.
#else
constexpr bool system_has_quotas = true;
#endif
} // namespace

unsigned int cpu_quota()
{
    if (!system_has_quotas)
    {
        return unlimited;
    }
    const CancellationDeferred deferred;
    unsigned int least = unlimited;
    std::array<char, 3072> text; // Version 1 has a dozen lines, of up to 200 characters under Kubernetes.
    for (std::string_view lines = read_file("/proc/self/cgroup", text); !lines.empty();)
    {
        // "id:controller,controller:/group", where version 2 lists no controller.
        std::string_view group = take_field(lines, '\n');
        take_field(group, ':');
        std::string_view controllers = take_field(group, ':');
        const bool is_version_1 = !controllers.empty();
        bool limits_cpu = !is_version_1;
        while (!controllers.empty())
        {
            limits_cpu |= take_field(controllers, ',') == "cpu";
        }
        least = limits_cpu ? std::min(least, inherited_quota(group, is_version_1)) : least;
    }
    return least;
}
} // namespace normkit
