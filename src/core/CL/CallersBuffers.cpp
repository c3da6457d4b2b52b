#include "src/core/CL/CallersBuffers.h"

#include <algorithm>
#include <utility>

namespace normkit::opencl
{
namespace
{
/// Null, or why the buffer cannot be used, as a phrase to follow a name.
const char *problem_of(const Programs &programs, cl_mem buffer, size_t offset, size_t size, bool is_read,
                       bool is_written)
{
    if (buffer == nullptr)
    {
        return "has no memory";
    }
    if (QUERIED(cl_context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != programs.context())
    {
        return "has a buffer from another OpenCL context than the layer was configured in";
    }
    if (QUERIED(cl_mem_object_type, clGetMemObjectInfo, buffer, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER)
    {
        return "has an image; it needs a buffer";
    }
    const auto capacity = QUERIED(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    if (offset > capacity || size > capacity - offset)
    {
        return "has a buffer that is too small for its shape, strides and offset";
    }
    const auto flags = QUERIED(cl_mem_flags, clGetMemObjectInfo, buffer, CL_MEM_FLAGS);
    return is_written && (flags & CL_MEM_READ_ONLY) != 0 ? "is written, but its buffer is CL_MEM_READ_ONLY"
           : is_read && (flags & CL_MEM_WRITE_ONLY) != 0 ? "is read, but its buffer is CL_MEM_WRITE_ONLY"
                                                         : nullptr;
}

/// Kernels reach memory through typed pointers, and a driver may use a host's memory wherever it lies.
void check_alignment(const Description &layer, const char *name, cl_mem buffer, size_t alignment)
{
    if (reinterpret_cast<uintptr_t>(QUERIED(void *, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR)) % alignment != 0)
    {
        layer.refuse("%s has a buffer over host memory that is not aligned to %zu bytes", name, alignment);
    }
}

/// A buffer of a run, as a part of the one that it was made from.
struct Part
{
    bool aliases(const Part &other) const
    {
        return whole == other.whole && location->space != other.location->space && (is_written || other.is_written) &&
               start < other.end && other.start < end;
    }

    Location *location;
    bool is_written;
    cl_mem whole;
    size_t start;
    size_t end;
};

Part part_of(Location &location, bool is_written)
{
    auto *buffer = static_cast<cl_mem>(location.space);
    cl_mem parent = QUERIED(cl_mem, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    if (parent == nullptr)
    {
        return {&location, is_written, buffer, 0, SIZE_MAX};
    }
    const auto start = QUERIED(size_t, clGetMemObjectInfo, buffer, CL_MEM_OFFSET);
    return {&location, is_written, parent, start, start + QUERIED(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE)};
}
} // namespace

Location locate_operand(const Programs &programs, const Description &layer, Operand operand, cl_mem buffer,
                        size_t offset)
{
    if (layer[operand].count == 0)
    {
        return {};
    }
    if (const char *problem =
            problem_of(programs, buffer, offset, layer[operand].span, (read_operands & set_of(operand)) != 0,
                       (layer.overwritten() & set_of(operand)) != 0))
    {
        layer.refuse("%s %s", layer.name_of(operand), problem);
    }
    check_alignment(layer, layer.name_of(operand), buffer, layer[operand].element_size);
    return {buffer, offset};
}

Location locate_workspace(const Programs &programs, const Description &layer, cl_mem buffer, size_t offset, size_t size)
{
    if (const char *problem = problem_of(programs, buffer, offset, size, true, true))
    {
        layer.refuse("the workspace %s", problem);
    }
    check_alignment(layer, "the workspace", buffer, sizeof(cl_uint4));
    return {buffer, offset};
}

void join_aliases(const Description &layer, Locations &locations, Location *workspace)
{
    std::array<Part, num_operands + 1> parts;
    auto end = parts.begin();
    for (const Operand operand : OperandsIn(layer.given))
    {
        if (locations[operand].space != nullptr)
        {
            *end++ = part_of(locations[operand], (layer.overwritten() & set_of(operand)) != 0);
        }
    }
    if (workspace != nullptr)
    {
        *end++ = part_of(*workspace, true);
    }
    for (auto part = parts.begin(); part != end; ++part)
    {
        if (std::none_of(parts.begin(), part, [&](const Part &other) { return part->aliases(other); }))
        {
            continue;
        }
        // The parent overlaps all its other parts too.
        for (auto sibling = parts.begin(); sibling != end; ++sibling)
        {
            if (sibling->whole == part->whole)
            {
                *sibling->location = {sibling->whole, sibling->location->address + std::exchange(sibling->start, 0)};
            }
        }
    }
}
} // namespace normkit::opencl
