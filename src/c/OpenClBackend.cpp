#ifdef NORMKIT_OPENCL

#include "arm_compute/core/CL/CLDevices.h"
#include "arm_compute/core/CL/CLKernelLibrary.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "src/c/Backend.h"
#include "src/c/Failure.h"
#include "src/core/plan/Refusal.h"
#include "src/runtime/CL/ClExecutor.h"

#include <optional>

namespace arm_compute::c
{
using namespace detail;

namespace
{
/// A caller's `cl_mem`, as a tensor.
class BufferTensor final : public ICLTensor
{
public:
    BufferTensor(const ITensorInfo &info, void *buffer) : _buffer(static_cast<cl_mem>(buffer), true)
    {
        _view.bind(info, nullptr);
    }

    ITensorInfo *info() const override { return _view.info(); }
    ITensorInfo *info() override { return _view.info(); }
    const cl::Buffer &cl_buffer() const override { return _buffer; }

private:
    // Layers never map their tensors.
    uint8_t *do_map(cl::CommandQueue & /*queue*/, bool /*blocking*/) override { return nullptr; }
    void do_unmap(cl::CommandQueue & /*queue*/) override {}

    HostTensor _view;
    cl::Buffer _buffer;
};

/// A host tensor's dense copy on the device. Copying by elements leaves the gaps between them alone.
class StagedTensor
{
public:
    StagedTensor(const ITensorInfo &info, void *data, bool is_read)
    {
        _host.bind(info, data);
        TensorInfo dense(info.tensor_shape(), 1, info.data_type(), info.data_layout());
        dense.set_quantization_info(info.quantization_info());
        _device.allocator()->init(dense);
        _device.allocator()->allocate();
        if (is_read)
        {
            copy(_host, _device);
        }
    }

    const CLTensor &on_device() const { return _device; }
    void copy_back() { copy(_device, _host); }

private:
    void copy(const ITensor &from, ITensor &to)
    {
        _device.map();
        to.copy_from(from);
        _device.unmap();
    }

    HostTensor _host;
    CLTensor _device;
};

/// The operand whose tensor receives one that is written: an output that is not given replaces its input.
Operand receiver_of(Operand operand, const Arguments &tensors)
{
    return tensors.has(operand) ? operand : operand == Output ? Input : Bias;
}

/// The operator will see only copies, so the caller's own tensors are held to the same rules here.
void check_originals(const LayerDescriptor &layer, const Layouts &layouts, const Arguments &tensors)
{
    Locations locations;
    for (const Operand operand : OperandsIn(layouts.present()))
    {
        const normkit_tensor &tensor = tensors[receiver_of(operand, tensors)];
        if (tensor.data == nullptr)
        {
            refuse(layer, "%s has no memory", name_of(layer, tensor)).throw_if_error();
        }
        locations[operand] = tensor.memory == NORMKIT_CL_MEM
                                 ? Location{tensor.data, tensor.offset}
                                 : Location{nullptr, reinterpret_cast<uintptr_t>(tensor.data) + tensor.offset};
    }
    check_locations(layer, layouts, locations);
}

void run(const Operator &op, const Arrangement &arrangement, const Arguments &tensors)
{
    std::array<std::optional<BufferTensor>, num_operands> buffers;
    Operands<ITensor> bound{};
    uint32_t on_host = 0;
    for (const Operand operand : OperandsIn(tensors.present()))
    {
        if (tensors[operand].memory == NORMKIT_CL_MEM)
        {
            bound[operand] = &buffers[operand].emplace(arrangement.infos[operand], tensors[operand].data);
        }
        else
        {
            on_host |= set_of(operand);
        }
    }
    if (on_host == 0)
    {
        return op.run(bound);
    }

    LayerPlan plan;
    make_plan(arrangement.layer, arrangement.operands(), plan).throw_if_error();
    if (plan.plan.num_elements() == 0)
    {
        return;
    }
    check_originals(arrangement.layer, plan.layouts, tensors);

    constexpr uint32_t only_written = written_operands & ~set_of(RunningMean, RunningVariance);
    std::array<std::unique_ptr<StagedTensor>, num_operands> staged;
    for (const Operand operand : OperandsIn(on_host))
    {
        staged[operand] = std::make_unique<StagedTensor>(arrangement.infos[operand], tensors[operand].data,
                                                         (only_written & set_of(operand)) == 0);
        bound[operand] = &staged[operand]->on_device();
    }
    op.run(bound);
    for (const Operand operand : OperandsIn(plan.layouts.present() & written_operands))
    {
        if (const std::unique_ptr<StagedTensor> &receiver = staged[receiver_of(operand, tensors)])
        {
            receiver->copy_back();
        }
    }
}

std::vector<normkit_device> list_devices()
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

const Backend opencl_backend = {normkit::opencl::make_executor, run, list_devices};
} // namespace arm_compute::c

using namespace arm_compute;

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
