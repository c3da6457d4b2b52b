#include "src/core/CL/ProgramSource.h"

#include "src/core/CL/BinaryCache.h"
#include "src/core/threads/Immortal.h"

#include <algorithm>

namespace normkit::opencl
{
namespace
{
struct EmbeddedFile
{
    std::string_view name;
    std::string_view text;
};

constexpr EmbeddedFile embedded_files[] = {
#include "generated/EmbeddedKernels.inc"
};

std::string checksum_of_files()
{
    uint64_t sum = 0;
    for (const EmbeddedFile &file : embedded_files)
    {
        sum += checksum(file.text);
    }
    return to_hex(sum);
}
} // namespace

std::string ProgramSource::key() const
{
    static const Immortal<std::string> version(checksum_of_files());
    return std::string(files.back()) + " " + version.value + " " + options() + "\n" + definitions;
}

std::string ProgramSource::text() const
{
    std::string text = definitions;
    for (const std::string_view name : files)
    {
        const auto *file = std::find_if(std::begin(embedded_files), std::end(embedded_files),
                                        [&](const EmbeddedFile &candidate) { return candidate.name == name; });
        // The marker makes build logs name the file and its line.
        text.append("#line 1 \"").append(name).append("\"\n").append(file->text);
    }
    return text;
}

std::string ProgramSource::options() const
{
    // Never -cl-fast-relaxed-math: it assumes that there is no NaN, and lets the compiler undo the pivots. Without -w,
    // PoCL prints its count of warnings.
    return std::string("-cl-std=CL1.2 -w") + (flushes_subnormals ? " -cl-denorms-are-zero" : "");
}
} // namespace normkit::opencl
