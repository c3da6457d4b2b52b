#pragma once

/// @file
/// Fits the arrays that a job has read to its layer.

#include "tools/Job.h"

namespace normkit::cli
{
/// Adds room for what the layer writes, and throws if the library refuses the layer. Types that it does not take there
/// become F32, the output's too, so this returns the type that the output's file is to have.
normkit_type prepare_tensors(const Job &job, normkit_options &options, Arrays &arrays);

/// Lets the layer run in place if it can, which halves the memory that a large file needs.
void share_input_with_output(const Job &job, Arrays &arrays);

/// The arrays as the C interface takes them, named after their options.
std::vector<normkit_tensor> views_of(const Job &job, const Arrays &arrays);
} // namespace normkit::cli
