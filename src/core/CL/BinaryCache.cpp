#include "src/core/CL/BinaryCache.h"

#include "src/core/CL/Driver.h"
#include "src/core/CL/Files.h"
#include "src/core/threads/Immortal.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <system_error>

#include <sys/stat.h>

namespace normkit::opencl
{
namespace
{
constexpr size_t max_file_size = size_t{256} << 20; // Guessed: a hundred times the largest seen.
constexpr size_t checksum_digits = 16;

std::string header_of(std::string_view key)
{
    return std::string("normkit-program 1\n").append(key).append("\n");
}

std::string path_of(const std::string &folder, std::string_view key)
{
    return folder + "/" + to_hex(checksum(key)) + ".bin";
}

std::string default_folder()
{
#ifndef __ANDROID__
    if (const char *cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/')
    {
        return std::string(cache) + "/normkit";
    }
    if (const char *home = std::getenv("HOME"); home != nullptr && *home == '/')
    {
        return std::string(home) + "/.cache/normkit";
    }
#endif
    return {};
}

struct State
{
    Mutex mutex;
    std::optional<std::string> folder;
    std::map<std::string, std::string> binaries;
};

State &state()
{
    static Immortal<State> instance;
    return instance.value;
}

[[gnu::destructor(101)]] void forget_when_unloaded()
{
    if (is_being_unloaded())
    {
        state().binaries.clear();
    }
}
} // namespace

uint64_t checksum(std::string_view bytes)
{
    // Each step can be undone, so a change within one word always shows. The multiplier is 2^64 / the golden ratio.
    uint64_t hash = bytes.size();
    for (size_t start = 0; start < bytes.size(); start += sizeof(uint64_t))
    {
        uint64_t word = 0;
        std::memcpy(&word, bytes.data() + start, std::min(sizeof(word), bytes.size() - start));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

std::string to_hex(uint64_t value)
{
    char digits[checksum_digits + 1];
    std::snprintf(digits, sizeof(digits), "%016" PRIx64, value);
    return digits;
}

std::string pack_binary(std::string_view key, std::string_view binary)
{
    return header_of(key).append(to_hex(checksum(binary))).append(binary);
}

std::optional<std::string_view> unpack_binary(std::string_view file, std::string_view key)
{
    const std::string header = header_of(key);
    if (file.size() < header.size() + checksum_digits || file.substr(0, header.size()) != header)
    {
        return std::nullopt;
    }
    const std::string_view binary = file.substr(header.size() + checksum_digits);
    if (file.substr(header.size(), checksum_digits) != to_hex(checksum(binary)))
    {
        return std::nullopt;
    }
    return binary;
}

void set_cache_folder(const std::string &folder)
{
    const std::lock_guard lock(state().mutex);
    state().folder = folder;
}

std::string cache_folder()
{
    if (const char *folder = std::getenv("NORMKIT_CL_CACHE"))
    {
        return std::strcmp(folder, "off") == 0 || std::strcmp(folder, "0") == 0 ? "" : folder;
    }
    const std::lock_guard lock(state().mutex);
    return state().folder.value_or(default_folder());
}

std::optional<std::string> load_binary(const std::string &folder, std::string_view key)
{
    try
    {
        const std::string file = read_file(path_of(folder, key), max_file_size, Access::Private);
        return std::optional<std::string>(unpack_binary(file, key));
    }
    catch (const std::system_error &)
    {
        return std::nullopt;
    }
}

void store_binary(const std::string &folder, std::string_view key, std::string_view binary)
{
    for (size_t end = 0; end != std::string::npos;)
    {
        end = folder.find('/', end + 1);
        mkdir(folder.substr(0, end).c_str(), 0700);
    }
    try
    {
        replace_file(path_of(folder, key), pack_binary(key, binary), Access::Private);
    }
    catch (const std::system_error &) // NOLINT(bugprone-empty-catch): the next process builds it again.
    {
    }
}

std::optional<std::string> recall_binary(const std::string &key)
{
    const std::lock_guard lock(state().mutex);
    const auto found = state().binaries.find(key);
    return found != state().binaries.end() ? std::optional(found->second) : std::nullopt;
}

void remember_binary(const std::string &key, const std::string &binary)
{
    const std::lock_guard lock(state().mutex);
    state().binaries.insert_or_assign(key, binary);
}
} // namespace normkit::opencl
