#pragma once

#include "src/core/CL/Programs.h"

namespace normkit::opencl
{
/// A read-write buffer. One that `is_mapped` by the host is placed where that is free, if the device has such memory.
cl::Buffer make_buffer(const Programs &programs, size_t size, bool is_mapped);

/// The scratch memory of one in-order queue, which all the layers on it share.
struct Workspace
{
    explicit Workspace(std::shared_ptr<Programs> owner);

    /// Room for a copy of the input, for local response normalization in place. It grows to the largest one so far.
    cl_mem originals(size_t size);

    const std::shared_ptr<Programs> programs;
    const cl::Buffer partials;
    std::mutex mutex; ///< Keeps the launches of one run together.

    /// What the engine borrows, for the passes of one run.
    cl::Buffer lent;
    size_t lent_size = 0;
    std::mutex lending_mutex;

private:
    cl::Buffer _originals;
    size_t _originals_size = 0;
};
} // namespace normkit::opencl
