#pragma once

/// @file
/// normkit's own buffers.

#include "src/core/CL/Programs.h"

namespace normkit::opencl
{
/// A read-write buffer. One that `is_mapped` by the host is placed where that is free, if the device has such memory.
Owned<cl_mem> make_buffer(const Programs &programs, size_t size, bool is_mapped);

/// A buffer that one in-order queue uses again and again. The driver keeps a replaced one until its commands are done.
class ReusedBuffer
{
public:
    /// Its contents are unspecified.
    cl_mem at_least(const Programs &programs, size_t size, bool is_mapped);
    size_t size() const { return _size; }

private:
    Owned<cl_mem> _buffer;
    size_t _size = 0;
};
} // namespace normkit::opencl
