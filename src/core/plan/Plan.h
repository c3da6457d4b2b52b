#pragma once

/// @file
/// A layer for one set of shapes, ready to run on a back end.

#include "src/core/plan/Aliasing.h"
#include "src/core/plan/Backend.h"
#include "src/core/plan/Steps.h"
#include "src/core/threads/FloatingPointMode.h"

namespace normkit
{
/// Where a run takes place.
struct Context
{
    /// The threads, the share and the queue, with `num_threads` at 1. Its `scratch` is the caller's workspace.
    Resources resources{nullptr, 1, {}, nullptr, {}};
    /// If it is too small for all the threads, fewer are used. If it is too small for one, normkit uses its own.
    size_t workspace_size = 0;
    /// If not null, it is called before and after each pass.
    void (*trace)(void *tracer, const char *pass, int32_t is_start) = nullptr;
    void *tracer = nullptr;
};

class Plan
{
public:
    /// Has a front fill in the description, then validates it and prepares its passes. It reuses the room that the plan
    /// has. If it throws, the plan's description has no given operands.
    /// @param configured If not null, the layer must differ from it in nothing but its tensors' sizes, strides and
    /// scales.
    void make(const Backend &backend, const Callback<Description &> &describe, const Description *configured = nullptr);
    /// Makes the room that another plan has needed.
    void reserve_like(const Plan &other);

    const Description &description() const { return _description; }
    const Backend &backend() const { return *_backend; }
    /// Then there is nothing to do, and the tensors need no memory.
    bool is_empty() const { return _steps.all.empty(); }
    /// How many of the context's threads it can use.
    size_t count_threads(const Context &context) const;
    /// The bytes with which it can use that many threads, at any alignment.
    size_t workspace_size(size_t num_threads) const;
    /// Has the back end make its own workspace large enough, so that not even the first run allocates, with that
    /// many callers at once.
    void reserve_workspace(const Context &context, size_t num_callers = 1) const;

    /// Refuses the given operands' locations if they are misaligned or overlap, and adds those of implied outputs.
    [[gnu::always_inline]] void check(Locations &locations) const
    {
        if ((_description.given & set_of(Output)) == 0)
        {
            locations[Output] = locations[Input];
        }
        if (!_quick_check.passes(locations))
        {
            check_thoroughly(locations);
        }
    }

    /// Checks the locations, and runs a plan that is not empty. Many threads may do so at once. If it refuses, it has
    /// written nothing.
    [[gnu::always_inline]] void run(Locations &locations, const Context &context) const
    {
        check(locations);
        const DefaultFloatingPointMode mode;
        if (_only_runner != nullptr && context.trace == nullptr)
        {
            return _only_runner->run(locations, context.resources);
        }
        run_with_workspace(locations, context);
    }

private:
    void prepare();
    void check_thoroughly(Locations &locations) const;
    size_t aligned_size(size_t num_threads) const;
    void run_with_workspace(const Locations &locations, const Context &context) const;
    void run_in(Location workspace, const Locations &locations, const Context &context, size_t num_threads) const;
    void run_slab(size_t index, Location workspace, Locations locations) const;
    void run_step(size_t index, Location workspace, const Locations &locations, Resources resources) const;

    const Runner *_only_runner = nullptr; ///< Set if there is one pass, which wants neither threads nor workspace.
    QuickCheck _quick_check;
    Description _description;
    Steps _steps;
    const Backend *_backend = nullptr;
    std::vector<std::unique_ptr<Runner>> _runners; ///< One for each step, and any that an earlier shape needed.
    Demand _demand;                                ///< The most of any pass, and what lies between the passes.
};
} // namespace normkit
