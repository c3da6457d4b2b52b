#ifdef NORMKIT_OPENCL

#include "src/c/Device.h"
#include "src/c/Failure.h"
#include "src/c/HostTensors.h"
#include "src/c/Structs.h"
#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/CallersBuffers.h"
#include "src/core/CL/ClBackend.h"
#include "src/core/CL/Devices.h"
#include "src/core/CL/Import.h"
#include "src/core/CL/Kernel.h"

struct normkit_import : normkit::opencl::Import
{
    using Import::Import;
};

namespace normkit::c
{
namespace
{
cl_mem buffer_of(const Description &layer, const View &view, const normkit_tensor &tensor)
{
    if (tensor.memory == NORMKIT_CL_MEM)
    {
        return static_cast<cl_mem>(tensor.data);
    }
    const auto &import = *static_cast<const normkit_import *>(tensor.data);
    if (import.is_mapped())
    {
        layer.refuse("%s is mapped; unmap it first", layer.name_of(view.operand));
    }
    return import.buffer();
}

void run(const Plan &plan, const PlanCache *plans, const Call &call, const CallerContext &caller)
{
    const Description &layer = plan.description();
    const auto &backend = static_cast<const opencl::ClBackend &>(plan.backend());
    const normkit_context &given = caller.given();
    if (given.num_shares > 1)
    {
        layer.refuse("num_shares is %d; only the CPU's work can be shared", given.num_shares);
    }
    cl_command_queue queue = backend.queue_for(given.opencl_queue);

    Locations locations;
    size_t num_on_host = 0;
    for (const normkit_tensor &tensor : call)
    {
        const View &view = layer.views()[&tensor - call.begin()];
        const uintptr_t address = host_address(layer, view, tensor);
        const bool is_on_host = tensor.memory == NORMKIT_HOST_POINTER;
        locations[view.operand] = is_on_host ? Location{nullptr, address}
                                             : opencl::locate_operand(backend.programs(), layer, view.operand,
                                                                      buffer_of(layer, view, tensor), tensor.offset);
        num_on_host += is_on_host ? 1 : 0;
    }
    Location workspace{};
    if (given.workspace != nullptr)
    {
        workspace = opencl::locate_workspace(backend.programs(), layer, static_cast<cl_mem>(given.workspace),
                                             given.workspace_offset, given.workspace_size);
    }
    if (num_on_host != layer.num_given || given.workspace != nullptr)
    {
        opencl::forget_buffers();
        opencl::join_aliases(layer, locations, given.workspace != nullptr ? &workspace : nullptr);
    }
    const Context context = given.workspace != nullptr ? caller.with_workspace(plan, workspace) : caller.get();

    if (num_on_host == 0)
    {
        plan.run(locations, context);
    }
    else
    {
        // The plan will see only buffers, so the caller's own tensors are held to its rules here.
        plan.check(locations);
        run_with_host_tensors(plan, plans, call, locations, context, queue);
    }
    CHECKED(clFlush, queue);
}

std::unique_ptr<Backend> make_backend(const CallerContext &context)
{
    auto *queue = static_cast<cl_command_queue>(context.given().opencl_queue);
    if (queue == nullptr)
    {
        return std::make_unique<opencl::ClBackend>(opencl::default_queue()->programs);
    }
    const opencl::QueuePlace place = opencl::place_of(queue);
    const std::shared_ptr<opencl::Programs> programs = opencl::programs_of(place.context, place.device);
    programs->keep_binaries();
    return std::make_unique<opencl::ClBackend>(programs);
}

std::vector<normkit_device> list()
{
    const std::shared_ptr<const opencl::DefaultQueue> usual = opencl::find_default_queue();
    cl_device_id active = usual != nullptr ? usual->programs->device() : opencl::default_device().id;
    std::vector<normkit_device> devices;
    for (const opencl::DeviceDescription &device : opencl::list_devices())
    {
        const std::string details = device.type + ", " + device.platform + ", " + device.version;
        devices.push_back(make_device(device.name, details, device.id == active));
    }
    return devices;
}
} // namespace

const Device opencl_device = {make_backend, run, list};
} // namespace normkit::c

using namespace normkit;

normkit_status normkit_set_opencl_queue(void *queue)
{
    return c::guarded(
        [&]
        {
            if (queue == nullptr)
            {
                c::refuse_null("normkit_set_opencl_queue", "queue");
            }
            opencl::set_default_queue(static_cast<cl_command_queue>(queue));
        });
}

normkit_status normkit_get_opencl_queue(void **queue)
{
    return c::guarded(
        [&]
        {
            void *&result = c::required(queue, "normkit_get_opencl_queue", "queue") = nullptr;
            result = opencl::default_queue()->queue.get();
        });
}

normkit_status normkit_set_opencl_cache(const char *folder)
{
    return c::guarded([&] { opencl::set_cache_folder(&c::required(folder, "normkit_set_opencl_cache", "folder")); });
}

normkit_status normkit_import_memory(const normkit_context *context, const normkit_external_memory *memory,
                                     normkit_import **import)
{
    return c::guarded(
        [&]
        {
            using Kind = opencl::ExternalMemory::Kind;
            static_assert(static_cast<Kind>(NORMKIT_EXTERNAL_HARDWARE_BUFFER) == Kind::HardwareBuffer);
            normkit_import *&result = c::required(import, "normkit_import_memory", "import") = nullptr;
            const normkit_external_memory given =
                c::current_version(c::required(memory, "normkit_import_memory", "memory"));
            if (given.reserved != 0)
            {
                fail("normkit_external_memory: it sets its reserved member; it must be 0");
            }
            auto *queue = static_cast<cl_command_queue>(c::CallerContext(context).given().opencl_queue);
            result = new normkit_import(queue != nullptr ? queue : opencl::default_queue()->queue.get(),
                                        {static_cast<Kind>(given.kind), given.pointer, given.size, given.descriptor,
                                         given.is_read_only != 0, given.is_uncached != 0});
        });
}

normkit_status normkit_map_import(normkit_import *import)
{
    return c::guarded(
        [&]
        {
            normkit_import &self = c::required(import, "normkit_map_import", "import");
            self.map(self.queue(), true);
        });
}

normkit_status normkit_unmap_import(normkit_import *import)
{
    return c::guarded(
        [&]
        {
            normkit_import &self = c::required(import, "normkit_unmap_import", "import");
            self.unmap(self.queue());
        });
}

void normkit_release_import(normkit_import *import)
{
    delete import;
}

#endif
