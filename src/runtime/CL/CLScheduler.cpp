#include "arm_compute/runtime/CL/CLScheduler.h"

#include "arm_compute/core/CL/CLDevices.h"
#include "src/core/CL/Buffers.h"

namespace arm_compute
{
namespace
{
/// The bindings throw their own exception when they cannot retain an object.
template <typename Action>
void as_cl_error(const Action &action)
{
    try
    {
        action();
    }
    catch (const cl::Error &error)
    {
        normkit::opencl::fail_call(error.what(), error.err());
    }
}

void check_queue(cl_command_queue queue, cl_context context, cl_device_id device)
{
    if (QUERIED(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT) != context ||
        QUERIED(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE) != device)
    {
        detail::fail("CLScheduler: the queue is not in the given context, or not on the given device");
    }
    const auto properties = QUERIED(cl_command_queue_properties, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
    {
        detail::fail("CLScheduler: the queue runs out of order; layers need an in-order queue");
    }
}
} // namespace

CLScheduler &CLScheduler::get()
{
    // Never destroyed: OpenCL calls from static destructors may find the driver gone.
    static CLScheduler &scheduler = *new CLScheduler;
    return scheduler;
}

void CLScheduler::default_init(ICLTuner *tuner, CLGEMMHeuristicsHandle * /*heuristics*/, CLBackendType /*type*/)
{
    const std::lock_guard lock(_mutex);
    initialise_once();
    _tuner = tuner;
}

ICLTuner *CLScheduler::initialise_once()
{
    const std::lock_guard lock(_mutex);
    if (!is_initialised())
    {
        cl_device_id device = default_cl_device().id;
        auto *platform = QUERIED(cl_platform_id, clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
        const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                    reinterpret_cast<cl_context_properties>(platform), 0};
        const cl::Context context(CREATED(clCreateContext, properties, 1, &device, nullptr, nullptr));
        init(cl::CommandQueue(CREATED(clCreateCommandQueue, context(), device, 0)), _tuner);
    }
    return _tuner;
}

void CLScheduler::init(const cl::CommandQueue &queue, ICLTuner *tuner)
{
    as_cl_error(
        [&]
        {
            init(cl::Context(QUERIED(cl_context, clGetCommandQueueInfo, queue(), CL_QUEUE_CONTEXT), true), queue,
                 cl::Device(QUERIED(cl_device_id, clGetCommandQueueInfo, queue(), CL_QUEUE_DEVICE), true), tuner);
        });
}

void CLScheduler::init(cl::Context context, cl::CommandQueue queue, const cl::Device &device, ICLTuner *tuner,
                       CLGEMMHeuristicsHandle * /*heuristics*/, CLBackendType /*type*/)
{
    const std::lock_guard lock(_mutex);
    CLCompileContext &shared = CLKernelLibrary::get().get_compile_context();
    CLCompileContext compile_context;
    cl::Device own_device;
    std::shared_ptr<normkit::opencl::Workspace> workspace;
    const bool is_usable = context() != nullptr && queue() != nullptr;
    if (is_usable)
    {
        check_queue(queue(), context(), device());
        as_cl_error(
            [&]
            {
                const bool keeps_programs = shared.context()() == context() && shared.get_device()() == device();
                compile_context = keeps_programs ? shared : CLCompileContext(context, device);
                own_device = device;
            });
        // A new one, since the old queue may still be using the old one.
        workspace = std::make_shared<normkit::opencl::Workspace>(compile_context.programs());
    }
    shared = std::move(compile_context);
    _context = is_usable ? std::move(context) : cl::Context();
    _queue = is_usable ? std::move(queue) : cl::CommandQueue();
    _device = std::move(own_device);
    _workspace = std::move(workspace);
    _tuner = tuner;
}

void CLScheduler::set_tuner(ICLTuner *tuner)
{
    const std::lock_guard lock(_mutex);
    _tuner = tuner;
}

bool CLScheduler::is_initialised() const
{
    const std::lock_guard lock(_mutex);
    return _workspace != nullptr;
}

normkit::opencl::Workspace &CLScheduler::workspace()
{
    if (_workspace == nullptr)
    {
        detail::fail("CLScheduler: it is not initialised; call default_init or init");
    }
    return *_workspace;
}

void CLScheduler::enqueue(ICLKernel &kernel, bool flush)
{
    ITensorPack none;
    enqueue_op(kernel, none, flush);
}

void CLScheduler::enqueue_op(ICLKernel &kernel, ITensorPack &tensors, bool flush)
{
    tensors.empty() ? kernel.run(kernel.window(), _queue) : kernel.run_op(tensors, kernel.window(), _queue);
    if (flush)
    {
        CHECKED(clFlush, _queue());
    }
}

void CLScheduler::sync()
{
    if (is_initialised())
    {
        CHECKED(clFinish, _queue());
    }
}
} // namespace arm_compute
