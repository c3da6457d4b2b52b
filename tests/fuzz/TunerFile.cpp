// Whatever text the tuner file's parser is given, it refuses it or returns tunings that survive being saved and loaded.

#include "src/runtime/CL/TunerFile.h"
#include "tests/fuzz/Fuzz.h"

#include <stdexcept>
#include <string>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    using namespace normkit::opencl;

    std::string saved;
    try
    {
        saved = format_tunings(parse_tunings({reinterpret_cast<const char *>(data), size}));
    }
    catch (const std::runtime_error &)
    {
        return 0;
    }
    require(format_tunings(parse_tunings(saved)) == saved, "what is saved loads back the same");
    return 0;
}
