#pragma once

/// @file
/// What the engine asks of a back end.

#include "src/core/plan/Pass.h"
#include "src/core/threads/Threads.h"

#include <memory>

namespace normkit
{
/// What a pass would like to run with. Sizes are in bytes, and multiples of `Backend::alignment`.
struct Demand
{
    size_t shared_scratch = 0;
    size_t scratch_per_thread = 0;
    size_t max_threads = 1; ///< More would not pay.
};

/// What a pass is run with.
struct Resources
{
    const Threads *threads; ///< May be null if `num_threads` is 1.
    size_t num_threads;     ///< At least 1. It may be more than the pass asked for, if another pass can use them.
    Share share;            ///< The part of the work to do. Other threads do the rest, and none waits for another.
    void *queue;            ///< A `cl_command_queue`, or null for the default one.
    Location scratch;       ///< The shared bytes, and then each thread's. Unset if the pass asked for none.
};

/// A back end's way through one pass: its tiles, or its launches.
class Runner
{
public:
    virtual ~Runner() = default;

    /// Works out all that does not depend on addresses, for a pass that is not empty and that lasts until the next
    /// call. A runner is used again for other shapes, and on the CPU that allocates nothing. Throws if it cannot run
    /// it.
    virtual Demand prepare(const Pass &pass) = 0;

    /// Runs the pass on tensors that have passed every check. Many threads may call it at once.
    virtual void run(const Locations &locations, const Resources &resources) const = 0;
};

/// How a back end would like its layers cut into passes.
struct Abilities
{
    /// About how many F32 elements stay in the cache between two passes, or 0 if passes are best run whole.
    size_t slab_elements = 0;
    bool quantizes_in_pass = false; ///< See `Pass::block_size`.
    /// Whether it needs no staging for `Pass::has_group_parameters`, or for input scales that repeat.
    bool repeats_values = false;
};

/// A back end, as one layer was configured on it.
class Backend
{
public:
    virtual ~Backend() = default;

    virtual std::unique_ptr<Runner> make_runner() const = 0;
    /// Follows the preparation of the configured shapes' passes. Later ones are prepared during a run, so no time may
    /// be spent on tuning them.
    virtual void end_configuration() {}

    virtual Abilities abilities() const = 0;

    /// Of the workspace and its parts, in bytes. At most 128.
    virtual size_t alignment() const = 0;
    /// Calls `use` with workspace of normkit's own, for work on `queue`. It allocates only if it has none that is idle
    /// and large enough.
    virtual void lend_workspace(size_t size, void *queue, const Callback<Location> &use) const = 0;
};
} // namespace normkit
