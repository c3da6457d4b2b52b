#include "src/core/plan/Geometry.h"

namespace arm_compute::detail
{
namespace
{
struct Loop
{
    Axis axis;
    bool is_reduced;
};

/// The output's dimensions, fastest first, without those of size 1, and merged where they have the same role.
class Loops
{
public:
    Loops(const Layouts &layouts, const Roles &roles, const Pass &plan)
        : _merges_reduced(plan.operation != Operation::LocalResponse),
          _has_parameters(plan.has(Gamma) || plan.has(Beta))
    {
        for (size_t dimension = 0; dimension < max_dimensions; ++dimension)
        {
            Axis axis{layouts[Output].shape[dimension], {}, dimension};
            if (axis.size == 1)
            {
                continue;
            }
            for (const Operand stream : OperandsIn(plan.operands & stream_operands))
            {
                axis.step.bytes[stream] = layouts[stream].strides[dimension];
            }
            if (dimension == roles.channel && roles.num_groups != 0)
            {
                Axis groups{roles.num_groups, {}, dimension};
                axis.size /= groups.size;
                groups.step.advance(axis.step, axis.size);
                append(axis, true, true);
                append(groups, false, true);
            }
            else
            {
                append(axis, roles.reduces(dimension), roles.indexes_parameters(dimension));
            }
        }
    }

    const Loop *begin() const { return _loops.data(); }
    const Loop *end() const { return _loops.data() + _count; }
    size_t group_size() const { return _group_size; }
    size_t num_parameters() const { return _parameters; }

private:
    void append(Axis axis, bool is_reduced, bool indexes_parameters)
    {
        if (axis.size == 1)
        {
            return;
        }
        if (indexes_parameters && _has_parameters)
        {
            axis.step.parameter = _parameters;
            _parameters *= axis.size;
        }
        axis.step.statistic = is_reduced ? 0 : _groups;
        (is_reduced ? _group_size : _groups) *= axis.size;

        Loop *last = _count > 0 ? &_loops[_count - 1] : nullptr;
        if (last != nullptr && last->is_reduced == is_reduced && (_merges_reduced || !is_reduced) &&
            last->axis.is_continued_by(axis))
        {
            last->axis.size *= axis.size;
        }
        else
        {
            _loops[_count++] = {axis, is_reduced};
        }
    }

    bool _merges_reduced;
    bool _has_parameters;
    std::array<Loop, max_dimensions + 1> _loops;
    size_t _count = 0;
    size_t _parameters = 1;
    size_t _groups = 1;
    size_t _group_size = 1;
};

/// One element along the lanes, in each stream.
Offsets element_step(const Pass &plan)
{
    Offsets step{};
    for (const Operand stream : OperandsIn(plan.operands & stream_operands))
    {
        step.bytes[stream] = size_of(plan.encodings[stream].storage);
    }
    return step;
}

bool is_contiguous(const Axis &axis, const Pass &plan)
{
    const Offsets element = element_step(plan);
    const bool may_broadcast =
        plan.operation == Operation::Multiply && axis.step.bytes[Input] != axis.step.bytes[ResidualBefore];
    for (size_t stream = 0; stream < num_streams; ++stream)
    {
        const bool is_broadcast = may_broadcast && axis.step.bytes[stream] == 0;
        if (axis.step.bytes[stream] != element.bytes[stream] && !is_broadcast)
        {
            return false;
        }
    }
    return true;
}

/// Takes the lanes from the first loops, and returns the first loop that is left.
const Loop *plan_lanes(const Loops &loops, const Roles &roles, Pass &plan)
{
    const Loop *next = loops.begin();
    // Groups of one element would otherwise turn the batch into lanes.
    const bool is_degenerate =
        plan.statistics != Statistics::None && loops.group_size() == 1 && roles.reduced == roles.parameters;
    if (next == loops.end() || is_degenerate || !is_contiguous(next->axis, plan))
    {
        plan.lanes = {1, element_step(plan), 0};
        plan.traversal = Traversal::Along;
        plan.lanes_per_group = 1;
        return next;
    }
    const Loop &first = *next++;
    plan.lanes = first.axis;
    plan.traversal = first.is_reduced ? Traversal::Along : Traversal::Across;
    plan.lanes_per_group = first.is_reduced ? first.axis.size : 1;
    plan.window.spans_lanes = first.is_reduced;

    // Where the channels come first in memory, a group's are too few to be a run: walk whole pixels instead.
    const size_t channels = first.axis.size;
    if (roles.num_groups == 0 || !first.is_reduced || first.axis.dimension != roles.channel ||
        channels > max_lanes_per_group || next == loops.end())
    {
        return next;
    }
    if (roles.num_groups > 1 && next->axis.dimension == roles.channel)
    {
        plan.lanes.size *= next->axis.size;
        plan.traversal = Traversal::Across;
        return next + 1;
    }
    plan.traversal = next->is_reduced ? Traversal::Across : Traversal::Along;
    return next;
}

void clear(Nest &nest)
{
    nest.rank = 0;
    nest.count = 1;
    nest.axes[0] = {1, {}, 0};
}

void append(Nest &nest, const Axis &axis)
{
    nest.axes[nest.rank++] = axis;
    nest.count *= axis.size;
}
} // namespace

void plan_geometry(const Layouts &layouts, const Roles &roles, Pass &plan)
{
    const Loops loops(layouts, roles, plan);
    plan.group_size = loops.group_size();
    plan.num_parameters = loops.num_parameters();
    clear(plan.rows);
    clear(plan.items);
    for (const Loop *loop = plan_lanes(loops, roles, plan); loop != loops.end(); ++loop)
    {
        // With given statistics nothing ties a group's rows together, so they are visited in memory order.
        const bool keeps_order =
            plan.statistics == Statistics::Given && plan.traversal == Traversal::Along && plan.items.rank > 0;
        append(loop->is_reduced && !keeps_order ? plan.rows : plan.items, loop->axis);
    }
}
} // namespace arm_compute::detail
