#include "src/core/plan/Geometry.h"

#include <algorithm>

namespace normkit
{
namespace
{
constexpr Axis unit_axis = {1, {}, 0};
constexpr OperandSet indexed_as_parameters = parameter_operands | set_of(OutputScales);

size_t index_step(Operand operand, const Loop &loop)
{
    return (indexed_as_parameters & set_of(operand)) != 0 ? loop.axis.step.parameter : loop.axis.step.statistic;
}

bool is_contiguous(const Axis &axis, const Description &layer)
{
    const auto &steps = axis.step.bytes;
    const bool may_broadcast = layer.options.kind == Kind::Multiplication && steps[Input] != steps[Factor];
    const OperandSet gathered = layer.is_backward ? set_of(Incoming, ResidualAfter) : 0;
    bool is_contiguous = true;
    for (const Operand stream : OperandsIn(layer.present() & stream_operands & ~gathered))
    {
        is_contiguous &= steps[stream] == layer[stream].element_size ||
                         (steps[stream] == 0 && (may_broadcast || stream == InputBias));
    }
    return is_contiguous;
}

/// One element along the lanes, in each stream.
Offsets element_step(const Pass &pass)
{
    Offsets step{};
    for (const Operand stream : OperandsIn(pass.operands & stream_operands))
    {
        step.bytes[stream] = size_of(pass.encodings[stream].storage);
    }
    return step;
}

void clear(Nest &nest)
{
    nest.rank = 0;
    nest.count = 1;
    nest.axes[0] = unit_axis;
}

bool has_parameters_by_lane_and_row(const Pass &pass)
{
    const auto varies = [](const Axis &axis) { return axis.step.parameter != 0; };
    return pass.traversal == Traversal::Across && varies(pass.lanes) &&
           std::any_of(pass.rows.axes.begin(), pass.rows.axes.begin() + pass.rows.rank, varies);
}
} // namespace

Geometry::Geometry(const Description &layer, const Indexings &indexings, bool repeats_values)
    : _layer(layer), _indexings(indexings), _repeats_values(repeats_values)
{
    if (layer.channels != 0)
    {
        insert_channels();
    }
    for (size_t dimension = 0; dimension < layer.shape.rank; ++dimension)
    {
        if (layer.shape[dimension] > 1 && !contains(layer.channels, dimension))
        {
            insert({axis_of(dimension), contains(layer.reduced, dimension), 0, 0});
        }
    }
    number_parameters_and_statistics();
}

Axis Geometry::axis_of(size_t dimension) const
{
    Axis axis{_layer.shape[dimension], {}, dimension};
    for (const Operand stream : OperandsIn(_layer.present() & stream_operands))
    {
        axis.step.bytes[stream] = _layer[stream].stride(dimension);
    }
    return axis;
}

void Geometry::insert(const Loop &loop)
{
    Loop *place = _loops.end();
    for (; place != _loops.begin() + _num_leading && place[-1].axis.step.bytes[Output] > loop.axis.step.bytes[Output];
         --place)
    {
        *place = place[-1];
    }
    *place = loop;
    ++_loops.count;
}

void Geometry::insert_channels()
{
    if (_layer.options.kind == Kind::Group)
    {
        _channels_per_group = count_channels(_layer) / _layer.options.num_groups;
    }
    // Axes that continue each other are one, wherever the groups' edges fall.
    std::array<Axis, max_rank> axes;
    size_t count = 0;
    for (AxisSet left = _layer.channels; left != 0; left &= left - 1)
    {
        const Axis axis = axis_of(__builtin_ctz(left));
        if (count > 0 && axes[count - 1].is_continued_by(axis))
        {
            axes[count - 1].size *= axis.size;
        }
        else if (axis.size > 1)
        {
            axes[count++] = axis;
        }
    }
    if (count == 2 && take_as_packs(axes[0], axes[1]))
    {
        return;
    }
    for (size_t index = 0, inner = 1; index < count; inner *= axes[index++].size)
    {
        insert_channel_axis(axes[index], inner);
    }
}

/// Packed channels are planned as if they all lay side by side, and `nest` then cuts the lanes into packs. A group of
/// several whole packs needs none of that.
bool Geometry::take_as_packs(const Axis &lanes, const Axis &packs)
{
    const bool has_whole_packs = _channels_per_group > lanes.size && _channels_per_group % lanes.size == 0;
    if (!is_contiguous(lanes, _layer) || has_whole_packs || _channels_per_group > max_lanes_per_group)
    {
        return false;
    }
    insert_channel_axis({lanes.size * packs.size, lanes.step, lanes.dimension}, 1);
    _num_leading = _loops.count;
    _pack_lanes = lanes.size;
    _packs = packs;
    return true;
}

void Geometry::insert_channel_axis(Axis axis, size_t channels_per_step)
{
    const size_t group = _channels_per_group;
    const size_t within_group = std::clamp<size_t>(group / channels_per_step, 1, axis.size);
    const size_t spanned = channels_per_step * within_group;
    if (axis.size % within_group != 0 || (within_group < axis.size ? spanned % group : group % spanned) != 0)
    {
        _layer.refuse("groups of %zu channels straddle the channel axes; they may only if they have at most %zu, and "
                      "there are two such axes of which the last is contiguous",
                      group, max_lanes_per_group);
    }
    if (within_group > 1)
    {
        insert({{within_group, axis.step, axis.dimension}, true, channels_per_step, 0});
    }
    if (within_group < axis.size)
    {
        Axis groups{axis.size / within_group, {}, axis.dimension};
        groups.step.advance(axis.step, within_group);
        insert({groups, false, spanned, spanned / group});
    }
}

size_t Geometry::stride_of(Operand operand, const Loop &loop) const
{
    const Indexing &indexing = _indexings[operand];
    return loop.channels_per_step == 0
               ? indexing.strides[loop.axis.dimension]
               : indexing.per_channel * loop.channels_per_step + indexing.per_group * loop.groups_per_step;
}

void Geometry::number_parameters_and_statistics()
{
    for (Loop &loop : _loops)
    {
        // Otherwise lanes that run through several groups have a parameter for each lane, or one for all.
        const bool leads_groups =
            !_repeats_values && &loop == _loops.begin() && loop.is_reduced && loop.channels_per_step != 0;
        bool varies = false;
        for (const Operand parameter : OperandsIn(_layer.present() & indexed_as_parameters))
        {
            varies |= stride_of(parameter, loop) != 0 || (leads_groups && _indexings[parameter].per_group != 0);
        }
        if (varies)
        {
            loop.axis.step.parameter = _num_parameters;
            _num_parameters *= loop.axis.size;
        }
        loop.axis.step.statistic = loop.is_reduced ? 0 : _num_groups;
        (loop.is_reduced ? _group_size : _num_groups) *= loop.axis.size;
    }
}

/// The index from which on an operand's values repeat, if the pass can make use of that.
size_t Geometry::period_of(Operand operand) const
{
    if (operand != InputScales || !_repeats_values || _layer.has(Variance))
    {
        return staged_count(operand);
    }
    size_t period = 1;
    for (const Loop &loop : _loops)
    {
        period = stride_of(operand, loop) != 0 ? index_step(operand, loop) * loop.axis.size : period;
    }
    return period;
}

bool Geometry::is_staged(Operand operand) const
{
    const size_t element_size = _layer[operand].element_size;
    const size_t period = period_of(operand);
    return std::any_of(_loops.begin(), _loops.end(),
                       [&](const Loop &loop)
                       {
                           const size_t step = index_step(operand, loop);
                           return stride_of(operand, loop) != (step < period ? step * element_size : 0);
                       });
}

size_t Geometry::staged_count(Operand operand) const
{
    return (indexed_as_parameters & set_of(operand)) != 0 ? _num_parameters : _num_groups;
}

void Geometry::arrange(Pass &pass) const
{
    pass.group_size = _group_size;
    pass.num_parameters = _num_parameters;
    if (pass.has(InputScales))
    {
        pass.num_input_scales = is_staged(InputScales) ? _num_groups : period_of(InputScales);
    }
    const bool has_contiguous_axis = _loops.count == 0 || is_contiguous(_loops.all[0].axis, _layer);
    // One element at a time is so slow that the caller had better make dense copies, unless those would be no wider.
    if (!has_contiguous_axis && _layer.shape[0] > 1 && (_layer.channels == 0 || count_channels(_layer) > 1))
    {
        _layer.refuse_strides("the tensors of shape %s have no common axis of stride 1 that it can walk along",
                              _layer.text_of(_layer.shape).c_str());
    }
    // Groups of one element would otherwise turn the batch into lanes, and its size would then show in the bits.
    const bool is_degenerate = _group_size == 1 && _layer.rule().axes == KindRule::Reduced;
    nest(_loops, has_contiguous_axis && !is_degenerate, pass);
    if (has_parameters_by_lane_and_row(pass))
    {
        nest(_loops, false, pass);
    }
    if (_pack_lanes != 0)
    {
        pass.lanes.size = _pack_lanes;
        pass.packs = _packs;
        pass.packs.step.parameter = pass.lanes.step.parameter * _pack_lanes;
    }
}

void Geometry::arrange_pixels(Pass &pass) const
{
    Loops pixels;
    Offsets channel{};
    for (const Loop &loop : _loops)
    {
        loop.is_reduced ? void(pixels.all[pixels.count++] = loop) : void(channel = loop.axis.step);
    }
    const size_t element_size = _layer[Output].element_size;
    const bool is_interleaved = channel.bytes[Output] == element_size;
    const size_t output_step = is_interleaved ? 3 * element_size : element_size;
    const auto &steps = pixels.all[0].axis.step.bytes;
    const bool has_lanes =
        pixels.count != 0 && (steps[Input] == 3 || steps[Input] == 4) && steps[Output] == output_step;
    // The rows of a frame that is one pixel wide may be any distance apart.
    const size_t width = _layer.shape[contains(_layer.channels, 0) ? 1 : 0];
    if (channel.bytes[Input] != 1 || (!has_lanes && width != 1))
    {
        _layer.refuse_strides("the input's pixels must be 3 or 4 bytes apart, and the output's dense along a row");
    }
    nest(pixels, has_lanes, pass);
    if (!has_lanes)
    {
        pass.lanes.step.bytes = {3, output_step};
    }
    pass.pixels = {channel.bytes[Output], _layer.options.reverses_channels};
    pass.group_size = _group_size;
    pass.num_parameters = 1;
}

void Geometry::arrange_copy(Operand operand, bool is_inwards, Pass &pass) const
{
    const size_t element_size = _layer[operand].element_size;
    Loops loops;
    size_t count = 1;
    for (const Loop &loop : _loops)
    {
        if ((is_inwards ? index_step(operand, loop) : stride_of(operand, loop)) != 0)
        {
            Axis &axis = (loops.all[loops.count++] = {{loop.axis.size, {}, 0}, true, 0, 0}).axis;
            axis.step.bytes[is_inwards ? Input : Output] = stride_of(operand, loop);
            axis.step.bytes[is_inwards ? Output : Input] = count * element_size;
            count *= axis.size;
        }
    }
    pass.group_size = count;
    pass.num_parameters = 1;
    nest(loops, loops.count != 0 && loops.all[0].axis.step.bytes == element_step(pass).bytes, pass);
}

void Geometry::arrange_sum(Operand gradient, Pass &pass) const
{
    Loops loops;
    pass.num_parameters = 1;
    for (const Loop &loop : _loops)
    {
        if (loop.axis.step.parameter != 0)
        {
            Axis &axis = (loops.all[loops.count++] = {{loop.axis.size, {}, 0}, true, 0, 0}).axis;
            axis.step.bytes[Input] = axis.step.bytes[Incoming] = loop.axis.step.parameter * sizeof(float);
            if (stride_of(gradient, loop) != 0)
            {
                axis.step.parameter = pass.num_parameters;
                pass.num_parameters *= axis.size;
            }
        }
    }
    pass.group_size = _num_parameters;
    nest(loops, true, pass);
}

void Geometry::arrange_per_group(Pass &pass) const
{
    Loops loops;
    Offsets step = element_step(pass);
    step.statistic = 1;
    step.parameter = _num_parameters > 1 ? 1 : 0;
    loops.all[0] = {{_num_groups, step, 0}, false, 0, 0};
    loops.count = _num_groups > 1 ? 1 : 0;
    pass.group_size = 1;
    pass.num_parameters = _num_parameters;
    nest(loops, true, pass);
}

/// Returns the first loop that is left.
const Loop *Geometry::take_lanes(const Loops &merged, Pass &pass) const
{
    const Loop &first = merged.all[0];
    const Loop *next = merged.begin() + 1;
    pass.lanes = first.axis;
    pass.traversal = first.is_reduced ? Traversal::Along : Traversal::Across;
    pass.lanes_per_group = first.is_reduced ? first.axis.size : 1;
    pass.window.spans_lanes = first.is_reduced;

    // Where the channels come first in memory, a group's are too few to be a run: walk whole pixels instead.
    const bool is_group_of_channels =
        first.is_reduced && first.channels_per_step == 1 && _loops.all[0].axis.size == _channels_per_group;
    if (!is_group_of_channels || first.axis.size > max_lanes_per_group || next == merged.end())
    {
        return next;
    }
    if (next->groups_per_step == 1 && first.axis.size == _channels_per_group &&
        first.axis.reaches(next->axis, first.axis.size))
    {
        pass.lanes.size *= next->axis.size;
        pass.has_group_parameters = first.axis.step.parameter == 0 && next->axis.step.parameter != 0;
        pass.traversal = Traversal::Across;
        return next + 1;
    }
    pass.traversal = next->is_reduced || _pack_lanes != 0 ? Traversal::Across : Traversal::Along;
    return next;
}

/// Merges the loops that continue each other, and deals them out to lanes, rows and items.
void Geometry::nest(const Loops &loops, bool may_have_lanes, Pass &pass) const
{
    Loops merged;
    for (const Loop &loop : loops)
    {
        Loop *last = merged.count > 0 ? merged.end() - 1 : nullptr;
        const bool must_stay_apart = (loop.is_reduced && _layer.rule().axes == KindRule::Window) ||
                                     (_pack_lanes != 0 && &loop == _loops.begin() + _num_leading);
        if (last != nullptr && last->is_reduced == loop.is_reduced && !must_stay_apart &&
            last->axis.is_continued_by(loop.axis))
        {
            last->axis.size *= loop.axis.size;
        }
        else
        {
            merged.all[merged.count++] = loop;
        }
    }

    const Loop *next = merged.begin();
    if (may_have_lanes && merged.count != 0)
    {
        next = take_lanes(merged, pass);
    }
    else
    {
        pass.lanes = {1, element_step(pass), 0};
        pass.traversal = Traversal::Along;
        pass.lanes_per_group = 1;
        pass.window.spans_lanes = false;
    }
    if (static_cast<size_t>(merged.end() - next) + (_pack_lanes != 0 ? 2 : 1) > max_loops)
    {
        const auto is_dense = [](const View &view) { return view.is_dense; };
        constexpr const char *reason = "the tensors of shape %s need more than %zu nested loops";
        const std::string shape = _layer.text_of(_layer.shape);
        std::all_of(_layer.views().begin(), _layer.views().end(), is_dense)
            ? _layer.refuse(reason, shape.c_str(), max_loops)
            : _layer.refuse_strides(reason, shape.c_str(), max_loops);
    }
    pass.packs = unit_axis;
    clear(pass.rows);
    clear(pass.items);
    for (; next != merged.end(); ++next)
    {
        // With given statistics nothing ties a group's rows together, so they are visited in memory order.
        const bool keeps_order =
            pass.statistics == Statistics::Given && pass.traversal == Traversal::Along && pass.items.rank > 0;
        Nest &nest = next->is_reduced && !keeps_order ? pass.rows : pass.items;
        nest.axes[nest.rank++] = next->axis;
        nest.count *= next->axis.size;
    }
}
} // namespace normkit
