// A file of the program cache gives back exactly the binary that was put in under its key, or nothing.

#include "src/core/CL/BinaryCache.h"
#include "tests/fuzz/Fuzz.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <string>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    using namespace normkit::opencl;

    FuzzedDataProvider source(data, size);
    const std::string key = source.ConsumeRandomLengthString();
    const std::string binary = source.ConsumeRandomLengthString() + '\0';
    const std::string file = pack_binary(key, binary);
    require(unpack_binary(file, key) == binary, "an intact file is read");
    require(!unpack_binary(file, key + "x"), "another key's file is refused");

    // Replacing a stretch of the file covers truncation, insertion, and bytes that never were a cache file.
    std::string damaged = file;
    const auto start = source.ConsumeIntegralInRange<size_t>(0, file.size());
    const auto length = source.ConsumeIntegralInRange<size_t>(0, file.size() - start);
    damaged.replace(start, length, source.ConsumeRemainingBytesAsString());
    const auto unpacked = unpack_binary(damaged, key);
    require(!unpacked || pack_binary(key, std::string(*unpacked)) == damaged, "a damaged file is refused");
    return 0;
}
