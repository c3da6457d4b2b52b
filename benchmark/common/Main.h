#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

namespace bench
{
using Arguments = std::vector<std::string>;

/// Runs a program that needs at least `least` arguments, and turns an exception into a message and a status.
/// After `NORMKIT_BENCHMARK_LIMIT` seconds it ends with the status of `timeout`, which a board may not have.
inline int run_main(int argc, char **argv, size_t least, const char *usage, void (*program)(const Arguments &))
{
    const Arguments arguments(argv + 1, argv + argc);
    if (arguments.size() < least)
    {
        std::fprintf(stderr, "usage: %s %s\n", argv[0], usage);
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
        program(arguments);
        return 0;
    }
    catch (const std::exception &error)
    {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
} // namespace bench
