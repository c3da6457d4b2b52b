// Whatever bytes the .npy reader is given, it refuses them or returns an array that survives being written and read.

#include "tools/Npy.h"
#include "tests/fuzz/Fuzz.h"

#include <sstream>
#include <stdexcept>

namespace
{
using namespace normkit::cli;

Array read(const std::string &file)
{
    std::istringstream stream(file);
    return read_npy(stream);
}

std::string write(const Array &array)
{
    return npy_header(array) + std::string(static_cast<const char *>(array.buffer.get()), array.byte_count());
}
} // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    std::string written;
    try
    {
        written = write(read(std::string(data, data + size)));
    }
    catch (const std::runtime_error &)
    {
        return 0;
    }
    require(write(read(written)) == written, "what is written reads back the same");
    return 0;
}
