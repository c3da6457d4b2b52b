#pragma once

#include "src/core/CL/Programs.h"
#include "src/core/plan/Description.h"

namespace normkit::c
{
/// How a host tensor lies in a buffer on the device: with its axes in the same order, and without the gaps between its
/// elements, which are neither read nor written.
class HostCopy
{
public:
    /// The view is not empty, and must outlive this.
    HostCopy(const View &view, char *address);

    size_t size() const { return _size; }
    /// If not, the copy has the view's own strides.
    bool closes_gaps() const { return _num_loops != 0; }
    /// Writes the copy's, in elements and in NumPy's order.
    void get_strides(int64_t *strides) const;

    /// Both wait until the host's memory is no longer needed.
    void upload(const opencl::Programs &programs, cl_command_queue queue, cl_mem buffer) const;
    void download(const opencl::Programs &programs, cl_command_queue queue, cl_mem buffer) const;

private:
    void transfer(const opencl::Programs &programs, cl_command_queue queue, cl_mem buffer, bool is_upload) const;
    /// Returns the end of what it has copied on the device's side.
    char *copy(char *host, char *device, size_t num_loops, bool is_upload) const;

    const View &_view;
    char *_address;
    size_t _size;
    size_t _run;                         ///< The bytes that are contiguous on the host.
    std::array<uint8_t, max_rank> _axes; ///< Those that are walked: the run's and then the loops', by their strides.
    size_t _num_axes = 0;
    size_t _num_loops = 0;
};
} // namespace normkit::c
