// Prints a hash of the output of each kind of layer. Built with any version's C header, it prints the same.

#include "tests/process/Probe.h"

#include <cstdio>

int main()
{
    for (probe::Call &call : probe::every_kind(probe::Library::linked()))
    {
        std::printf("%s: %zx\n", call.name.c_str(), std::hash<std::string_view>()(call.remember().expected()));
    }
}
