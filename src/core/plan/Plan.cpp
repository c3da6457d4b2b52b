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
    _steps.all.reserve(num_steps);
    while (_runners.size() < num_steps)
    {
        _runners.push_back(other._backend->make_runner());
    }
}

void Plan::prepare()
{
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
    _staging_size = 0;
    for (const Operand operand : OperandsIn(_steps.staged))
    {
        _staging_size += round_up(_steps.staged_bytes[operand], _backend->alignment());
    }
    const bool is_simple = _steps.all.size() == 1 && _demand.max_threads == 1 && aligned_size(1) == 0;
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
    return _staging_size + _demand.shared_scratch + num_threads * _demand.scratch_per_thread;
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
        return run_steps(locations, context, num_threads, {});
    }
    if (context.workspace_size == 0 || context.workspace_size < workspace_size(1))
    {
        return _backend->lend_workspace(wanted, context.resources.queue,
                                        [&](Location own) { run_steps(locations, context, num_threads, own); });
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
    run_steps(locations, context, std::min(num_threads, fitting), workspace);
}

void Plan::run_steps(const Locations &locations, const Context &context, size_t num_threads, Location workspace) const
{
    // Shares do not wait for each other. So each stages its inputs for itself, and if the results must be gathered
    // from one workspace, the first does all the work.
    const bool can_be_shared = (_steps.staged & written_operands) == 0;
    if (!can_be_shared && context.resources.share.index != 0)
    {
        return;
    }
    Resources resources = context.resources;
    resources.num_threads = num_threads;
    resources.scratch = {workspace.space, workspace.address + _staging_size};

    Locations staged = locations;
    for (const Operand operand : OperandsIn(_steps.staged))
    {
        staged[operand] = workspace;
        workspace.address += round_up(_steps.staged_bytes[operand], _backend->alignment());
    }
    for (size_t index = 0; index < _steps.all.size(); ++index)
    {
        const Step &step = _steps.all[index];
        const auto find = [&](Operand operand, Step::Purpose callers_own)
        { return (operand < num_streams || step.purpose == callers_own ? locations : staged)[operand]; };
        staged[Input] = find(step.input, Step::Purpose::StageIn);
        staged[Output] = find(step.output, Step::Purpose::StageOut);
        resources.share = can_be_shared && step.purpose == Step::Purpose::Compute ? context.resources.share : Share{};
        if (context.trace != nullptr)
        {
            context.trace(context.tracer, step.name, 1);
        }
        _runners[index]->run(staged, resources);
        if (context.trace != nullptr)
        {
            context.trace(context.tracer, step.name, 0);
        }
    }
}
} // namespace normkit
