#pragma once

#include "src/core/CL/LaunchTable.h"
#include "src/core/CL/Queues.h"
#include "src/core/plan/Backend.h"

namespace normkit::opencl
{
/// The back end as one layer was configured on it: for one device in one context, and any in-order queue of those.
class ClBackend final : public Backend
{
public:
    explicit ClBackend(std::shared_ptr<Programs> programs);

    std::unique_ptr<Runner> make_runner() const override;
    /// Until now, `tuned_shape` has asked the tuner, if there is one.
    void end_configuration() override { _is_tuning = false; }
    Abilities abilities() const override { return {0, true, true}; }
    size_t alignment() const override { return sizeof(cl_uint16); }
    void lend_workspace(size_t size, void *queue, const Callback<Location> &use) const override;

    Programs &programs() const { return *_programs; }
    /// The launch table's, as it was when the layer was configured.
    const LaunchEntry &entry() const { return _entry; }
    /// What the tuner has chosen for the pass with this key, or else `standard`.
    LaunchShape tuned_shape(const std::string &key, const LaunchShape &standard, const Trial &trial) const;

    /// The queue that is given, or with null the default one. Refuses one on which the layer cannot run.
    cl_command_queue queue_for(void *given) const;
    /// The layer keeps it, for its next run on that queue.
    std::shared_ptr<QueueMemory> memory_for(cl_command_queue queue) const;

private:
    struct RecentQueue
    {
        cl_command_queue queue = nullptr;
        std::shared_ptr<QueueMemory> memory;
    };

    const std::shared_ptr<Programs> _programs;
    const LaunchEntry _entry;
    bool _is_tuning = true;
    mutable std::map<std::string, LaunchShape> _tuned_shapes; ///< Changes only while the layer is configured.
    mutable Mutex _mutex;
    /// The latest first. Guessed: more than an app uses at once. It bounds what is kept for queues that are gone.
    mutable std::array<RecentQueue, 16> _recent_queues;
};
} // namespace normkit::opencl
