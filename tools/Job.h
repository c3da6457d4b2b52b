#pragma once

#include "tools/Array.h"

namespace normkit::cli
{
struct TensorFile
{
    std::string path;
    std::string option; ///< What the user called it, such as "--gamma".
};

using Files = std::map<normkit_role, TensorFile>;

/// What `normkit run` was asked to do.
struct Job
{
    std::string layer;
    normkit_options options{};
    Files reads;
    Files writes;   ///< Running statistics are in both.
    Files expected; ///< At most the output.
    std::map<normkit_role, Quantization> quantizations;
    std::optional<normkit_type> output_type;
    std::vector<int32_t> axes; ///< In place of `options.axis` and `options.num_axes`, if there are any.
    int32_t block_size = 0;    ///< Of a dynamic output, or 0 for a whole row.
    int32_t threads = 0;
    int32_t verbose = 0;
    int32_t repeat = 0; ///< How many timed runs follow the first.
    double tolerance = 1e-5;
};

/// Reads the job's files, runs its layer, writes the results and prints what was asked for. A job that fails
/// writes nothing.
void run(const Job &job);
} // namespace normkit::cli
