#pragma once

/// @file
/// What layers share: the programs of a context, the memory of a queue, and the default queue. The first two last as
/// long as a layer or the default queue uses them, so nothing of a caller's outlives its layers.

#include "src/core/CL/Buffers.h"
#include "src/core/plan/Operands.h"

namespace normkit::opencl
{
/// Throws if the device cannot be used.
std::shared_ptr<Programs> programs_of(cl_context context, cl_device_id device);

/// Where a queue's commands run.
struct QueuePlace
{
    cl_context context;
    cl_device_id device;
};

/// Refuses a queue that runs out of order.
QueuePlace place_of(cl_command_queue queue);

/// normkit's own memory for the work on one in-order queue, whose order keeps one run's use from another's.
struct QueueMemory
{
    explicit QueueMemory(std::shared_ptr<Programs> owner) : programs(std::move(owner)) {}

    const std::shared_ptr<Programs> programs;

    Mutex host_copies_mutex;                            ///< Held for a whole run, and locked before the next.
    std::array<ReusedBuffer, num_operands> host_copies; ///< Of the C interface's host tensors.
    Mutex workspace_mutex;                              ///< Held while a run is enqueued.
    ReusedBuffer workspace;
    Mutex in_place_mutex;       ///< Held while a pass is enqueued, whose run may hold the workspace.
    ReusedBuffer in_place_copy; ///< Of what such a pass would overwrite too soon.
};

/// It does not retain the queue. A later queue may get the same handle, but only once this one's commands are done.
std::shared_ptr<QueueMemory> memory_of(const std::shared_ptr<Programs> &programs, cl_command_queue queue);

/// The queue of whatever is given none.
struct DefaultQueue
{
    Owned<cl_command_queue> queue;
    std::shared_ptr<Programs> programs;
    std::shared_ptr<QueueMemory> memory;
};

/// Null if there is none yet.
std::shared_ptr<const DefaultQueue> find_default_queue();

/// If there is none yet, it makes one, with a context, on the default device.
std::shared_ptr<const DefaultQueue> default_queue();

/// Retains an in-order queue, or with null lets go. If it throws, nothing has changed.
void set_default_queue(cl_command_queue queue);
} // namespace normkit::opencl
