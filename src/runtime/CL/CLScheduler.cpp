#include "arm_compute/runtime/CL/CLScheduler.h"

#include "src/core/CL/Queues.h"
#include "src/core/CL/Tuning.h"
#include "src/core/threads/Immortal.h"
#include "src/runtime/CL/Errors.h"

#include <atomic>

namespace arm_compute
{
using detail::with_cl_errors;
namespace opencl = normkit::opencl;

namespace
{
std::atomic<ICLTuner *> current_tuner{nullptr};

/// Guards the scheduler's members.
opencl::Mutex &scheduler_mutex()
{
    static normkit::Immortal<opencl::Mutex> mutex;
    return mutex.value;
}

opencl::LaunchShape ask_tuner(const std::string &model, const std::string &key, const opencl::LaunchShape &standard,
                              const opencl::Trial &trial)
{
    ICLTuner *tuner = current_tuner;
    if (tuner == nullptr)
    {
        return standard;
    }
    const CLLaunchShape best =
        tuner->choose(model, key, {standard.work_group, standard.segment_bytes, standard.groups_per_unit},
                      [&](const CLLaunchShape &shape) {
                          return with_cl_errors(
                              [&] {
                                  return trial({shape.work_group, shape.segment_bytes, shape.groups_per_unit});
                              });
                      });
    return {best.work_group, best.segment_bytes, best.groups_per_unit};
}

[[gnu::destructor(101)]] void release_when_unloaded()
{
    if (opencl::is_being_unloaded())
    {
        CLScheduler::get().init({}, {}, {});
    }
}
} // namespace

CLScheduler &CLScheduler::get()
{
    // Never destroyed: OpenCL calls from static destructors may find the driver gone.
    static normkit::Immortal<CLScheduler> scheduler;
    return scheduler.value;
}

void CLScheduler::default_init(ICLTuner *tuner, CLGEMMHeuristicsHandle * /*heuristics*/, CLBackendType /*type*/)
{
    initialise_once();
    set_tuner(tuner);
}

void CLScheduler::initialise_once()
{
    with_cl_errors(opencl::default_queue);
    objects();
}

void CLScheduler::init(const cl::CommandQueue &queue, ICLTuner *tuner)
{
    const opencl::QueuePlace place = with_cl_errors([&] { return opencl::place_of(queue()); });
    with_cl_errors([&] { init(cl::Context(place.context, true), queue, cl::Device(place.device, true), tuner); });
}

void CLScheduler::init(cl::Context context, cl::CommandQueue queue, const cl::Device &device, ICLTuner *tuner,
                       CLGEMMHeuristicsHandle * /*heuristics*/, CLBackendType /*type*/)
{
    const bool lets_go = context() == nullptr || queue() == nullptr;
    // An app may let go in a destructor, and a forked child has nothing that it could release.
    if (lets_go && opencl::is_forked_child())
    {
        return;
    }
    with_cl_errors(
        [&]
        {
            Objects objects;
            if (!lets_go)
            {
                if (const opencl::QueuePlace place = opencl::place_of(queue());
                    place.context != context() || place.device != device())
                {
                    detail::fail("CLScheduler: the queue is not in the given context, or not on the given device");
                }
                objects = {std::move(context), std::move(queue), device};
            }
            CLCompileContext compile_context(objects.context, objects.device);
            const std::lock_guard lock(scheduler_mutex());
            opencl::set_default_queue(objects.queue());
            CLKernelLibrary::get().get_compile_context() = std::move(compile_context);
            _objects = std::move(objects);
        });
    set_tuner(tuner);
}

void CLScheduler::set_queue(const cl::CommandQueue &queue)
{
    init(queue, current_tuner);
}

void CLScheduler::set_tuner(ICLTuner *tuner)
{
    current_tuner = tuner;
    opencl::set_tuner(tuner != nullptr ? ask_tuner : nullptr);
}

void CLScheduler::forget_tuner(ICLTuner *tuner)
{
    current_tuner.compare_exchange_strong(tuner, nullptr);
}

CLScheduler::Objects &CLScheduler::objects() const
{
    if (opencl::is_forked_child())
    {
        return _objects;
    }
    // The C interface, if it is linked statically, shares the default queue and may have changed it.
    with_cl_errors(
        [&]
        {
            const std::lock_guard lock(scheduler_mutex());
            const std::shared_ptr<const opencl::DefaultQueue> usual = opencl::find_default_queue();
            if (usual != nullptr && usual->queue.get() != _objects.queue())
            {
                Objects objects{cl::Context(usual->programs->context(), true),
                                cl::CommandQueue(usual->queue.get(), true),
                                cl::Device(usual->programs->device(), true)};
                CLKernelLibrary::get().get_compile_context() = CLCompileContext(objects.context, objects.device);
                _objects = std::move(objects);
            }
        });
    return _objects;
}

bool CLScheduler::is_initialised() const
{
    return opencl::is_forked_child() ? _objects.queue() != nullptr : opencl::find_default_queue() != nullptr;
}

void CLScheduler::enqueue(ICLKernel &kernel, bool flush)
{
    ITensorPack none;
    enqueue_op(kernel, none, flush);
}

void CLScheduler::enqueue_op(ICLKernel &kernel, ITensorPack &tensors, bool flush)
{
    cl::CommandQueue &own = queue();
    tensors.empty() ? kernel.run(kernel.window(), own) : kernel.run_op(tensors, kernel.window(), own);
    if (flush)
    {
        with_cl_errors([&] { CHECKED(clFlush, own()); });
    }
}

void CLScheduler::sync()
{
    if (is_initialised())
    {
        with_cl_errors([&] { CHECKED(clFinish, queue()()); });
    }
}
} // namespace arm_compute
