#pragma once

#include "arm_compute/normkit.h"

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace normkit::cli
{
/// A tensor's file, and what its elements stand for if they are integers.
struct TensorFile
{
    std::string path;
    std::string option; ///< What the user called it, such as "--gamma".
    std::optional<float> scale;
    std::optional<int32_t> zero_point;
};

using Files = std::map<normkit_role, TensorFile>;

/// What `normkit run` was asked to do.
struct Job
{
    std::string layer;
    normkit_options options{};
    Files reads;
    Files writes; ///< Running statistics are in both.
    std::optional<normkit_type> output_type;
    std::vector<int32_t> axes; ///< In place of `options.axis` and `options.num_axes`, if there are any.
    int32_t block_size = 0;    ///< Of a dynamic output, or 0 for a whole row.
    int32_t threads = 0;

    bool verbose = false;
    int32_t repeat = 0; ///< How many timed runs follow the first.
    std::optional<std::string> expected_path;
    double tolerance = 1e-5;
};

/// Throws the library's message if a call failed.
inline void check(normkit_status status)
{
    if (status != NORMKIT_OK)
    {
        throw std::runtime_error(normkit_last_error());
    }
}

/// Reads the job's files, runs its layer, writes the results and prints what was asked for. A job that fails
/// writes nothing.
void run(const Job &job);
} // namespace normkit::cli
