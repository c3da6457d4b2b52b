#ifdef NORMKIT_OPENCL

#include "arm_compute/core/CL/CLDevices.h"
#include "arm_compute/core/CL/CLKernelLibrary.h"
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "src/c/Device.h"
#include "src/c/Failure.h"
#include "src/runtime/CL/ClBackend.h"

#include <algorithm>
#include <numeric>

namespace normkit::c
{
using namespace arm_compute;

namespace
{
/// The same axes in the same order in memory, without the gaps between them.
View without_gaps(View view)
{
    if (view.span <= view.count * view.element_size)
    {
        return view;
    }
    std::array<size_t, max_rank> order;
    const auto end = order.begin() + view.shape.rank;
    std::iota(order.begin(), end, 0);
    std::sort(order.begin(), end, [&](size_t a, size_t b) { return view.strides[a] < view.strides[b]; });
    view.span = view.element_size;
    std::for_each(order.begin(), end,
                  [&](size_t axis)
                  {
                      if (view.stride(axis) != 0)
                      {
                          view.strides[axis] = std::exchange(view.span, view.span * view.shape[axis]);
                      }
                  });
    return view;
}

/// Copies the elements along the first `rank` axes of two views of one shape, and leaves the gaps between them alone.
void copy_elements(const View &from, const char *source, const View &to, char *destination, size_t rank)
{
    const bool is_run = rank == 1 && from.stride(0) == from.element_size && to.stride(0) == from.element_size;
    if (rank == 0 || is_run || from.span == to.span)
    {
        std::memcpy(destination, source,
                    from.span == to.span ? from.span : from.element_size * (is_run ? from.shape[0] : 1));
        return;
    }
    for (size_t index = 0; index < from.shape[rank - 1]; ++index)
    {
        copy_elements(from, source + index * from.stride(rank - 1), to, destination + index * to.stride(rank - 1),
                      rank - 1);
    }
}

/// A host tensor's copy on the device.
struct DeviceCopy
{
    void transfer(cl_command_queue queue, bool is_inwards) const
    {
        auto *mapped = static_cast<char *>(CREATED(clEnqueueMapBuffer, queue, buffer(), CL_TRUE,
                                                   is_inwards ? CL_MAP_WRITE : CL_MAP_READ, 0, on_device.span, 0,
                                                   nullptr, nullptr));
        is_inwards ? copy_elements(*on_host, address, on_device, mapped, on_device.shape.rank)
                   : copy_elements(on_device, mapped, *on_host, address, on_device.shape.rank);
        CHECKED(clEnqueueUnmapMemObject, queue, buffer(), mapped, 0, nullptr, nullptr);
    }

    const View *on_host;
    char *address;
    View on_device;
    cl::Buffer buffer;
};

Location locate(const Plan &plan, const char *name, void *buffer, size_t offset, size_t size)
{
    Location location{};
    const auto &backend = static_cast<const opencl::ClBackend &>(plan.backend());
    if (const char *problem = backend.locate(static_cast<cl_mem>(buffer), offset, size, location))
    {
        plan.description().refuse("%s %s", name, problem);
    }
    opencl::forget_buffers();
    return location;
}

void run_on_buffers(const Plan &plan, Locations &locations, const CallerContext &context)
{
    const normkit_context &given = context.given();
    plan.run(locations, given.workspace == nullptr
                            ? context.get()
                            : context.with_workspace(plan, locate(plan, "the workspace", given.workspace,
                                                                  given.workspace_offset, given.workspace_size)));
}

void run(const Plan &plan, const Call &call, const CallerContext &context)
{
    const Description &layer = plan.description();
    if (context.given().num_shares > 1)
    {
        layer.refuse("num_shares is %d; only the CPU's work can be shared", context.given().num_shares);
    }
    auto *queue = static_cast<cl_command_queue>(context.given().opencl_queue);
    queue = queue != nullptr ? queue : CLScheduler::get().queue()();
    Locations locations;
    std::vector<DeviceCopy> copies;
    for (const normkit_tensor &tensor : call)
    {
        const View &view = layer.views()[&tensor - call.begin()];
        if (tensor.memory == NORMKIT_CL_MEM)
        {
            host_address(layer, view, tensor);
            locations[view.operand] = locate(plan, layer.name_of(view.operand), tensor.data, tensor.offset, view.span);
            continue;
        }
        locations[view.operand] = {nullptr, host_address(layer, view, tensor)};
        copies.push_back({&view, reinterpret_cast<char *>(locations[view.operand].address), without_gaps(view), {}});
    }
    if (copies.empty())
    {
        run_on_buffers(plan, locations, context);
        return CHECKED(clFlush, queue);
    }

    // The plan will see only copies, so the caller's own tensors are held to its rules here.
    plan.check(locations);
    bool has_gaps = false;
    for (DeviceCopy &copy : copies)
    {
        const Operand operand = copy.on_device.operand;
        const auto &backend = static_cast<const opencl::ClBackend &>(plan.backend());
        copy.buffer = opencl::make_buffer(backend.programs(), copy.on_device.span, true);
        locations[operand] = {copy.buffer(), 0};
        has_gaps |= copy.on_device.span != copy.on_host->span;
        if ((read_operands & set_of(operand)) != 0)
        {
            copy.transfer(queue, true);
        }
    }
    Plan compact;
    if (has_gaps)
    {
        compact.make(plan.backend(),
                     [&](Description &other)
                     {
                         call.describe(other);
                         for (const DeviceCopy &copy : copies)
                         {
                             other[copy.on_device.operand].strides = copy.on_device.strides;
                         }
                     });
    }
    run_on_buffers(has_gaps ? compact : plan, locations, context);
    for (const DeviceCopy &copy : copies)
    {
        if ((layer.overwritten() & set_of(copy.on_device.operand)) != 0)
        {
            copy.transfer(queue, false);
        }
    }
    CHECKED(clFlush, queue);
}

std::unique_ptr<Backend> make_backend(const CallerContext & /*context*/)
{
    return std::make_unique<opencl::ClBackend>();
}

std::vector<normkit_device> list()
{
    const CLScheduler &scheduler = CLScheduler::get();
    cl_device_id active = scheduler.is_initialised() ? scheduler.device()() : default_cl_device().id;
    std::vector<normkit_device> devices;
    for (const CLDeviceDescription &device : list_cl_devices())
    {
        const std::string details = device.type + ", " + device.platform + ", " + device.version;
        devices.push_back(make_device(device.name, details, device.id == active));
    }
    return devices;
}
} // namespace

const Device opencl_device = {make_backend, run, list};
} // namespace normkit::c

using namespace arm_compute;
namespace c = normkit::c;

normkit_status normkit_set_opencl_queue(void *queue)
{
    return c::guarded(
        [&]
        {
            if (queue == nullptr)
            {
                c::refuse_null("normkit_set_opencl_queue", "queue");
            }
            CLScheduler::get().init(cl::CommandQueue(static_cast<cl_command_queue>(queue), true));
        });
}

normkit_status normkit_get_opencl_queue(void **queue)
{
    return c::guarded(
        [&]
        {
            void *&result = c::required(queue, "normkit_get_opencl_queue", "queue") = nullptr;
            CLScheduler::get().initialise_once();
            result = CLScheduler::get().queue()();
        });
}

normkit_status normkit_set_opencl_cache(const char *folder)
{
    return c::guarded(
        [&] { CLKernelLibrary::set_cache_folder(&c::required(folder, "normkit_set_opencl_cache", "folder")); });
}

#endif
