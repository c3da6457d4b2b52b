/// @file
/// The context and the queue that OpenCL layers work in.
#pragma once

#include "arm_compute/core/CL/CLTypes.h"
#include "arm_compute/core/CL/ICLKernel.h"
#include "arm_compute/runtime/CL/ICLTuner.h"

namespace normkit
{
template <typename T>
union Immortal;
} // namespace normkit

namespace arm_compute
{
class CLGEMMHeuristicsHandle;

/// The process's OpenCL queue. The first `configure` or `allocate` calls default_init() if nothing has initialised it.
///
/// Many threads may configure and run at once, but not while one of them calls init() or set_queue().
class CLScheduler
{
public:
    static CLScheduler &get();

    /// Makes a context and a queue on default_cl_device(), unless the scheduler is initialised, and sets the tuner.
    void default_init(ICLTuner *tuner = nullptr, CLGEMMHeuristicsHandle *heuristics = nullptr,
                      CLBackendType backend_type = CLBackendType::Native);
    /// Uses the client's context and in-order queue from now on. Layers that were configured in another context can no
    /// longer run. With a null context or queue it lets go of everything, and is no longer initialised. If it throws,
    /// nothing has changed.
    void init(cl::Context context, cl::CommandQueue queue, const cl::Device &device, ICLTuner *tuner = nullptr,
              CLGEMMHeuristicsHandle *heuristics = nullptr, CLBackendType backend_type = CLBackendType::Native);
    /// The same, with the queue's own context and device.
    void init(const cl::CommandQueue &queue, ICLTuner *tuner = nullptr);
    void set_queue(const cl::CommandQueue &queue);
    /// The tuner may be null. One of your own class must live as long as layers are configured.
    void set_tuner(ICLTuner *tuner);
    bool is_initialised() const;

    /// These three are null until the scheduler is initialised.
    cl::Context &context() { return objects().context; }
    cl::CommandQueue &queue() { return objects().queue; }
    const cl::Device &device() const { return objects().device; }

    /// Enqueues a kernel's whole window, and does not wait.
    void enqueue(ICLKernel &kernel, bool flush = true);
    void enqueue_op(ICLKernel &kernel, ITensorPack &tensors, bool flush = true);
    /// Waits for all that is on the queue.
    void sync();

    /// For the library's use: default_init() that keeps the tuner.
    void initialise_once();
    /// For the library's use: set_tuner(nullptr), if this is the tuner.
    static void forget_tuner(ICLTuner *tuner);

private:
    struct Objects
    {
        cl::Context context;
        cl::CommandQueue queue;
        cl::Device device;
    };

    friend normkit::Immortal<CLScheduler>;

    CLScheduler() = default;

    /// The back end's default queue, in the bindings' classes.
    Objects &objects() const;

    mutable Objects _objects;
};
} // namespace arm_compute
