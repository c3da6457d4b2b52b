#ifdef NORMKIT_OPENCL

#include "src/c/HostCopy.h"

#include <algorithm>
#include <cstring>

namespace normkit::c
{
HostCopy::HostCopy(const View &view, char *address)
    : _view(view), _address(address), _size(view.element_size), _run(view.element_size)
{
    for (size_t axis = 0; axis < view.shape.rank; ++axis)
    {
        if (view.stride(axis) != 0)
        {
            const auto end = _axes.begin() + _num_axes++;
            *end = axis;
            std::rotate(
                std::find_if(_axes.begin(), end, [&](size_t other) { return view.stride(other) > view.stride(axis); }),
                end, end + 1);
        }
    }
    for (size_t index = 0; index < _num_axes; ++index)
    {
        // An axis whose steps overlap, as a sliding window's do, leaves no gap either.
        const size_t stride = view.stride(_axes[index]);
        const size_t count = view.shape[_axes[index]];
        _num_loops += _num_loops != 0 || stride > _run ? 1 : 0;
        _size = _num_loops != 0 ? _size *count : _run += stride * (count - 1);
    }
}

void HostCopy::get_strides(int64_t *strides) const
{
    const auto set = [&](size_t axis, size_t bytes)
    { strides[_view.shape.rank - 1 - axis] = static_cast<int64_t>(bytes / _view.element_size); };
    for (size_t axis = 0; axis < _view.shape.rank; ++axis)
    {
        set(axis, _view.stride(axis));
    }
    size_t bytes = _run;
    for (size_t index = _num_axes - _num_loops; index < _num_axes; ++index)
    {
        set(_axes[index], bytes);
        bytes *= _view.shape[_axes[index]];
    }
}

void HostCopy::upload(const opencl::Programs &programs, cl_command_queue queue, cl_mem buffer) const
{
    transfer(programs, queue, buffer, true);
}

void HostCopy::download(const opencl::Programs &programs, cl_command_queue queue, cl_mem buffer) const
{
    transfer(programs, queue, buffer, false);
}

void HostCopy::transfer(const opencl::Programs &programs, cl_command_queue queue, cl_mem buffer, bool is_upload) const
{
    // To map memory across a bus, a driver would copy it once more.
    if (!programs.facts().shares_host_memory && !closes_gaps())
    {
        return is_upload
                   ? CHECKED(clEnqueueWriteBuffer, queue, buffer, CL_TRUE, 0, _size, _address, 0, nullptr, nullptr)
                   : CHECKED(clEnqueueReadBuffer, queue, buffer, CL_TRUE, 0, _size, _address, 0, nullptr, nullptr);
    }
    void *mapped = CREATED(clEnqueueMapBuffer, queue, buffer, CL_TRUE,
                           is_upload ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ, 0, _size, 0, nullptr, nullptr);
    copy(_address, static_cast<char *>(mapped), _num_loops, is_upload);
    CHECKED(clEnqueueUnmapMemObject, queue, buffer, mapped, 0, nullptr, nullptr);
}

char *HostCopy::copy(char *host, char *device, size_t num_loops, bool is_upload) const
{
    if (num_loops == 0)
    {
        std::memcpy(is_upload ? device : host, is_upload ? host : device, _run);
        return device + _run;
    }
    const size_t axis = _axes[_num_axes - _num_loops + num_loops - 1];
    for (size_t index = 0; index < _view.shape[axis]; ++index)
    {
        device = copy(host + index * _view.strides[axis], device, num_loops - 1, is_upload);
    }
    return device;
}
} // namespace normkit::c

#endif
