#pragma once

#include "src/core/CL/LaunchTable.h"

#include <cstddef>
#include <cstdint>

namespace normkit::opencl
{
constexpr uint64_t max_small_buffer = uint64_t{1} << 31;
/// Of local memory, for a kernel's own variables and for aligning its arguments.
constexpr size_t spare_local_bytes = 64;

/// All that launches are planned for, beside their pass.
struct Target
{
    LaunchEntry entry;   ///< With the shape to use.
    bool is_specialized; ///< Whether a program has the layer's features as constants, rather than as arguments.
    bool is_mesa;
    bool may_flush_f16;     ///< Whether the driver's conversions may take subnormal F16 numbers as zero.
    bool has_64_bits;       ///< In its addresses and its integers.
    bool has_large_buffers; ///< Past `max_small_buffer`. Otherwise a tensor's offset is added in 32 bits.
    size_t compute_units;
    size_t local_memory;
    size_t max_work_group;
    size_t max_width = 16;          ///< The lanes of the widest vector that the tensors' addresses allow.
    size_t max_partials = SIZE_MAX; ///< The partial moments that scratch memory has room for.
};
} // namespace normkit::opencl
