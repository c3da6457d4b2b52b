#include "src/core/CL/ProgramSource.h"

#include "src/core/CL/BinaryCache.h"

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

/// With markers that make build logs name the file and its line.
std::string files_text(std::initializer_list<std::string_view> names)
{
    std::string text;
    for (const std::string_view name : names)
    {
        const auto *file = std::find_if(std::begin(embedded_files), std::end(embedded_files),
                                        [&](const EmbeddedFile &candidate) { return candidate.name == name; });
        text.append("#line 1 \"").append(name).append("\"\n").append(file->text);
    }
    return text;
}

std::string checksum_of_files()
{
    uint64_t sum = 0;
    for (const EmbeddedFile &file : embedded_files)
    {
        sum += checksum(file.text);
    }
    return to_hex(sum);
}

std::string define(const std::string &name, const std::string &value)
{
    return "#undef " + name + "\n#define " + name + " " + value + "\n";
}

Tilings tilings_of(const Pass &pass, const LaunchEntry &entry, bool is_specialized)
{
    const bool measures = pass.statistics == Statistics::Measured;
    // A general program has the tiles of a 16-bit type.
    size_t widest = 2;
    size_t held = 2; // The bytes of registers for each element.
    if (is_specialized)
    {
        const auto size = [&](Operand stream)
        { return pass.has(stream) ? size_of(pass.encodings[stream].storage) : 0; };
        widest = std::max(size(Input), size(Output));
        // A reduction counts a byte as two, or its unrolled code would be twice as long for little gain.
        held = std::max<size_t>(size(Input), measures ? 2 : 1) + std::max(size(ResidualBefore), size(ResidualAfter));
    }
    // A window's surroundings take registers too, and in a plane so do their squares.
    held *= pass.window.is_planar ? 2 : 1;
    const uint scalars = divide_up(entry.scalars, pass.operation == Operation::LocalResponse ? 2 : 1);

    Tilings tilings{};
    for (const bool is_across : {false, true})
    {
        const Capacity &capacity = is_across ? entry.across : entry.along;
        const uint width = std::min<uint>(capacity.lanes, 16 / widest);
        const uint depth = (measures ? capacity.words : entry.streaming_words) * sizeof(uint) / (held * width);
        const bool has_one_tile = !measures && !is_across;
        tilings[variant_of(is_across, true)] = {is_across, width, std::max(depth, 1U), has_one_tile};
        tilings[variant_of(is_across, false)] = {is_across, 1, scalars, has_one_tile};
    }
    tilings[brief_variant] = tilings[variant_of(false, true)];
    tilings[brief_variant].has_one_tile = true;
    return tilings;
}
} // namespace

ProgramSource::ProgramSource(const Pass &pass, const LaunchEntry &entry, bool is_specialized)
    : _file(pass.operation == Operation::LocalResponse ? "response.cl" : "normalize.cl"),
      _operands(is_specialized ? pass.operands & kernel_operands : kernel_operands),
      _num_kernels(pass.statistics == Statistics::Measured ? num_variants : brief_variant),
      _tilings(tilings_of(pass, entry, is_specialized))
{
    std::string tensors;
    for (const Operand operand : OperandsIn(_operands))
    {
        tensors += " X(" + std::to_string(operand) + ")";
    }
    _definitions = "#define EACH_TENSOR(X)" + tensors + "\n" +
                   define("MEASURES", pass.statistics == Statistics::Measured ? "1" : "0");
    if (is_specialized)
    {
        const Storage input = pass.encodings[Input].storage;
        _definitions += define("FIXED_FEATURES", "0x" + to_hex(features_of(pass)) + "UL");
        _flushes_subnormals = input != Storage::F32 && input != Storage::BF16;
    }
}

std::string ProgramSource::options() const
{
    // Never -cl-fast-relaxed-math: it assumes that there is no NaN, and lets the compiler undo the pivots. Without -w,
    // PoCL prints its count of warnings.
    return std::string("-cl-std=CL1.2 -w") + (_flushes_subnormals ? " -cl-denorms-are-zero" : "");
}

std::string ProgramSource::suffix(size_t variant)
{
    constexpr const char *suffixes[num_variants] = {"_along", "_along_scalar", "_across", "_across_scalar", "_brief"};
    return suffixes[variant];
}

std::string ProgramSource::variant_definitions(size_t variant) const
{
    const Tiling &tiling = _tilings[variant];
    return define("SUFFIX", suffix(variant)) + define("ACROSS", tiling.is_across ? "1" : "0") +
           define("ONE_TILE", tiling.has_one_tile ? "1" : "0") + define("WIDTH", std::to_string(tiling.width)) +
           define("DEPTH", std::to_string(tiling.depth));
}

std::string ProgramSource::key() const
{
    static const std::string &files = *new std::string(checksum_of_files());
    std::string key = _file + " " + files + " " + options() + "\n" + _definitions;
    for (size_t variant = 0; variant < _num_kernels; ++variant)
    {
        key += variant_definitions(variant);
    }
    return key;
}

std::string ProgramSource::text() const
{
    const bool normalizes = _file == "normalize.cl";
    std::string text = _definitions + files_text({"job.cl", "common.cl"});
    text += normalizes ? files_text({"moments.cl", "statistics.cl", "activation.cl", "elements.cl"}) : "";
    for (size_t variant = 0; variant < _num_kernels; ++variant)
    {
        text += variant_definitions(variant) + files_text({"vector.cl"});
        text += normalizes ? files_text({"tiles.cl", "measure.cl", "apply.cl"}) : "";
        text += files_text({_file});
    }
    return text;
}
} // namespace normkit::opencl
