#include "src/core/plan/Plan.h"

#include "src/core/plan/Counting.h"

#include <algorithm>

namespace normkit
{
void Plan::make(const Backend &backend, const Callback<Description &> &describe, const Description *configured)
{
    _backend = &backend;
    _description.clear();
    try
    {
        describe(_description);
        _steps.abilities = backend.abilities();
        plan_steps(_description, _steps, configured);
        prepare();
    }
    catch (...)
    {
        _description.clear();
        throw;
    }
    _description.forget_names();
}

void Plan::reserve_like(const Plan &other)
{
    const size_t num_steps = std::max<size_t>(other._steps.all.size(), 1);
    _description.reserve(other._description.views().size());
    _steps.stage.reserve(other._steps.stage.views().capacity());
    _steps.all.reserve(num_steps);
    while (_runners.size() < num_steps)
    {
        _runners.push_back(other._backend->make_runner());
    }
}

void Plan::prepare()
{
    const DefaultFloatingPointMode mode;
    _demand = {};
    for (size_t index = 0; index < _steps.all.size(); ++index)
    {
        if (index == _runners.size())
        {
            _runners.push_back(_backend->make_runner());
        }
        const Demand demand = _runners[index]->prepare(_steps.all[index].pass);
        _demand = {std::max(_demand.shared_scratch, demand.shared_scratch),
                   std::max(_demand.scratch_per_thread, demand.scratch_per_thread),
                   std::max(_demand.max_threads, demand.max_threads)};
    }
    _demand.shared_scratch += _steps.workspace_size;
    if (_steps.slabs.count > 1)
    {
        // Each thread takes whole slabs, and two of them are about what a thread is worth waking for.
        _demand = {0, _demand.shared_scratch + _demand.scratch_per_thread, divide_up(_steps.slabs.count, 2)};
    }
    // A backward pass has its tensors in other operands' places.
    const bool is_simple =
        _steps.all.size() == 1 && _demand.max_threads == 1 && aligned_size(1) == 0 && !_description.has(OutputGradient);
    _only_runner = is_simple ? _runners.front().get() : nullptr;
    _quick_check = QuickCheck(_description);
}

void Plan::check_thoroughly(Locations &locations) const
{
    for (const Operand output : OperandsIn(_description.present() & ~_description.given))
    {
        locations[output] = locations[first_of(operand_rules[output].replaces)];
    }
    check_locations(_description, locations);
}

size_t Plan::aligned_size(size_t num_threads) const
{
    return _demand.shared_scratch + num_threads * _demand.scratch_per_thread;
}

size_t Plan::workspace_size(size_t num_threads) const
{
    const size_t size = aligned_size(std::min(num_threads, _demand.max_threads));
    return size != 0 ? size + _backend->alignment() : 0;
}

size_t Plan::count_threads(const Context &context) const
{
    const Threads *threads = context.resources.threads;
    return _demand.max_threads > 1 && threads != nullptr ? std::min(threads->count(), _demand.max_threads) : 1;
}

void Plan::reserve_workspace(const Context &context, size_t num_callers) const
{
    if (const size_t size = aligned_size(count_threads(context)); size != 0 && num_callers != 0)
    {
        _backend->lend_workspace(size, context.resources.queue,
                                 [&](Location /*unused*/) { reserve_workspace(context, num_callers - 1); });
    }
}

void Plan::run_with_workspace(const Locations &locations, const Context &context) const
{
    const size_t num_threads = count_threads(context);
    const size_t wanted = aligned_size(num_threads);
    if (wanted == 0)
    {
        return run_in({}, locations, context, num_threads);
    }
    if (context.workspace_size == 0 || context.workspace_size < workspace_size(1))
    {
        return _backend->lend_workspace(wanted, context.resources.queue,
                                        [&](Location own) { run_in(own, locations, context, num_threads); });
    }

    Location workspace = context.resources.scratch;
    for (const View &view : _description.views())
    {
        if (reaches_into(workspace, context.workspace_size, locations[view.operand], view))
        {
            _description.refuse("the workspace overlaps %s; they must be apart", _description.name_of(view.operand));
        }
    }
    workspace.address = round_up(workspace.address, _backend->alignment());
    const size_t spare = context.workspace_size - workspace_size(1);
    const size_t fitting = _demand.scratch_per_thread != 0 ? 1 + spare / _demand.scratch_per_thread : num_threads;
    run_in(workspace, locations, context, std::min(num_threads, fitting));
}

void Plan::run_in(Location workspace, const Locations &locations, const Context &context, size_t num_threads) const
{
    const auto traced = [&](const char *name, const auto &work)
    {
        context.trace != nullptr ? context.trace(context.tracer, name, 1) : void();
        work();
        context.trace != nullptr ? context.trace(context.tracer, name, 0) : void();
    };
    const Share &share = context.resources.share;
    if (_steps.slabs.count > 1)
    {
        const Range slabs = share.of(_steps.slabs.count);
        const auto run_one = [&](size_t worker, size_t slab)
        {
            run_slab(slabs.first + slab, {workspace.space, workspace.address + worker * _demand.scratch_per_thread},
                     locations);
        };
        return traced(_description.rule().name,
                      [&]
                      {
                          for (size_t slab = 0; num_threads == 1 && slab < slabs.count; ++slab)
                          {
                              run_one(0, slab);
                          }
                          num_threads > 1 ? share_out(*context.resources.threads, num_threads, slabs.count, run_one)
                                          : void();
                      });
    }
    // Shares do not wait for each other. If one pass needs all that another wrote, the first does all the work.
    for (size_t index = 0; (_steps.can_be_shared || share.index == 0) && index < _steps.all.size(); ++index)
    {
        Resources resources = context.resources;
        resources.num_threads = num_threads;
        resources.share = _steps.can_be_shared && !_steps.all[index].stages_input ? share : Share{};
        traced(_steps.all[index].name, [&] { run_step(index, workspace, locations, resources); });
    }
}

void Plan::run_slab(size_t index, Location workspace, Locations locations) const
{
    const Slabs &slabs = _steps.slabs;
    const size_t last_size = slabs.axes[slabs.rank - 1].size;
    const size_t border = slabs.first_for_remainder != 0 ? slabs.first_for_remainder : _steps.all.size();
    const bool is_remainder = slabs.first_for_remainder != 0 && index % last_size == last_size - 1;
    for (size_t axis = slabs.rank; axis-- > 0; index /= slabs.axes[axis].size)
    {
        for (const Operand operand : OperandsIn(_description.present()))
        {
            locations[operand].address += index % slabs.axes[axis].size * slabs.axes[axis].steps[operand];
        }
    }
    for (size_t step = is_remainder ? border : 0; step < (is_remainder ? _steps.all.size() : border); ++step)
    {
        run_step(step, workspace, locations, Context().resources);
    }
}

/// The workspace starts with what lies between the passes, and the runner has the rest.
void Plan::run_step(size_t index, Location workspace, const Locations &locations, Resources resources) const
{
    const Step &step = _steps.all[index];
    Locations found;
    for (const Operand operand : OperandsIn(step.pass.operands))
    {
        const Place &place = step.places[operand];
        found[operand] = place.is_in_workspace ? Location{workspace.space, workspace.address + place.offset}
                                               : locations[place.operand];
    }
    resources.scratch = {workspace.space, workspace.address + _steps.workspace_size};
    _runners[index]->run(found, resources);
}
} // namespace normkit
