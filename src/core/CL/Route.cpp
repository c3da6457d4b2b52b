#include "src/core/CL/Route.h"

#include <numeric>
#include <optional>

namespace normkit::opencl
{
namespace
{
/// A ragged run has about a vector's worth of loose elements, each several times as costly as one in a vector.
constexpr size_t least_ragged_vectors = 4;
/// The rows that repay working out a map for each lane.
constexpr size_t least_rows_for_lane_maps = 4;

Axis in_steps_of(const Axis &axis, size_t count)
{
    Axis coarse{axis.size / count, {}, axis.dimension};
    coarse.step.advance(axis.step, count);
    return coarse;
}

class Router
{
public:
    Router(const Pass &pass, const Addresses &addresses, const RouteLimits &limits)
        : _pass(pass), _addresses(addresses), _limits(limits)
    {
    }

    Route choose() const
    {
        const Route along = route_along();
        const bool has_whole_vectors = _limits.tilings[along.variant].width > 1 && along.ragged_length == 0;
        if (_pass.traversal == Traversal::Along)
        {
            return has_whole_vectors ? along : route_across_planes().value_or(along);
        }
        // A group whose lanes are a segment by themselves is better walked along: one set of moments will do.
        const size_t group_bytes = _pass.lanes_per_group * size_of(_pass.encodings[Input].storage);
        if (_pass.statistics == Statistics::Measured && has_whole_vectors && group_bytes >= _limits.segment_bytes)
        {
            return along;
        }
        const Route across = route_across();
        return teams_per_whole_groups(_pass, across, _limits.tilings[across.variant]) <= _limits.work_group ? across
                                                                                                            : along;
    }

private:
    uint width(bool is_across) const { return _limits.tilings[variant_of(is_across, true)].width; }
    bool has_whole_vectors_across(const Route &route) const
    {
        return route.fit(_pass, _addresses, width(true)) == Fit::Whole;
    }

    bool has_aligned_parameters() const
    {
        const auto is_aligned = [&](Operand operand)
        {
            return !_pass.has(operand) ||
                   _addresses.offsets[operand] % (width(false) * size_of(_pass.encodings[operand].storage)) == 0;
        };
        return is_aligned(Gamma) && is_aligned(Beta);
    }

    /// Whatever the pass's traversal: groups that are side by side among the lanes become items.
    Route route_along() const
    {
        Route route;
        route.lanes = _pass.lanes;
        route.lanes.size = _pass.lanes_per_group;
        route.add_outer(_pass.rows);
        route.runs = _pass.rows.count;
        if (route.lanes.size < _pass.lanes.size)
        {
            Axis &groups = route.outer.at(route.outer_rank++) = in_steps_of(_pass.lanes, route.lanes.size);
            groups.step.statistic = 1;
        }
        route.add_outer(_pass.items);
        route.parameters_vary = _pass.lanes.step.parameter != 0;

        const Fit fit = route.fit(_pass, _addresses, width(false));
        const bool has_vectors =
            route.parameters_vary
                ? fit == Fit::Whole && has_aligned_parameters()
                : fit == Fit::Whole || (fit == Fit::Ragged && route.lanes.size >= least_ragged_vectors * width(false));
        route.variant =
            _limits.is_brief && has_vectors && fit == Fit::Whole ? brief_variant : variant_of(false, has_vectors);
        route.ragged_length = has_vectors && fit == Fit::Ragged ? route.lanes.size : 0;
        const Tiling &tiling = _limits.tilings[route.variant];
        route.rows = in_steps_of(route.lanes, tiling.width);

        // Short rows leave a work-item's tile part empty. It may be fuller going down a column of vectors.
        const Axis &rows = _pass.rows.axes[0];
        const size_t columns = route.rows.size;
        const size_t segment = divide_up(_limits.segment_bytes, tiling.width * size_of(_pass.encodings[Input].storage));
        if (route.ragged_length == 0 && columns <= _limits.work_group && Walk::may_be_rows(rows) &&
            std::min<size_t>(rows.size, tiling.depth) * segment > columns && rows.size > 1 &&
            (route.parameters_vary || rows.step.parameter == 0))
        {
            std::swap(route.rows, route.outer[0]);
            route.runs = route.runs / rows.size * columns;
            route.near_runs = columns;
        }
        return route;
    }

    Route route_across() const
    {
        Route route;
        route.lanes = _pass.lanes;
        const bool has_rows = Walk::may_be_rows(_pass.rows.axes[0]);
        route.rows = has_rows ? _pass.rows.axes[0] : route.rows;
        route.add_outer(_pass.rows, has_rows ? 1 : 0);
        route.runs = route.outer_count();
        route.add_outer(_pass.items);
        route.lanes_per_group = _pass.lanes_per_group;
        route.lanes_per_parameter = _pass.lanes.step.parameter != 0 ? 1 : max_elements;
        const auto varies = [](const Axis &axis) { return axis.step.parameter != 0; };
        route.parameters_vary = std::any_of(&_pass.rows.axes[0], &_pass.rows.axes[0] + _pass.rows.rank, varies);

        // With given statistics, three channels of a few pixels together make whole vectors.
        const size_t pixels = width(true) / std::gcd<size_t>(route.lanes.size, width(true));
        if (_pass.statistics == Statistics::Given && !route.parameters_vary && route.rows.size % pixels == 0 &&
            route.lanes.reaches(route.rows, route.lanes.size) && Walk::may_be_rows(in_steps_of(route.rows, pixels)))
        {
            route.lane_period = route.lanes.size;
            route.lanes.size *= pixels;
            route.rows = in_steps_of(route.rows, pixels);
        }
        route.variant = variant_of(true, has_whole_vectors_across(route));
        return route;
    }

    /// Planes of 7 x 7 hold few whole vectors, but a sample's planes together may be nothing else. With given
    /// statistics the sample can be taken as the lanes, and the batch as the rows.
    std::optional<Route> route_across_planes() const
    {
        const Axis &channels = _pass.items.axes[0];
        const Axis &samples = _pass.items.axes[1];
        if (_pass.statistics != Statistics::Given || _pass.rows.rank != 0 || _pass.items.rank != 2 ||
            _pass.lanes.step.parameter != 0 || samples.step.statistic + samples.step.parameter != 0 ||
            samples.size < least_rows_for_lane_maps || !Walk::may_be_rows(samples) ||
            !_pass.lanes.reaches(channels, _pass.lanes.size))
        {
            return std::nullopt;
        }
        Route route;
        route.variant = variant_of(true, true);
        route.lanes = _pass.lanes;
        route.lanes.size *= channels.size;
        route.rows = samples;
        route.lanes_per_group = route.lanes_per_parameter = _pass.lanes.size;
        return has_whole_vectors_across(route) ? std::optional(route) : std::nullopt;
    }

    const Pass &_pass;
    const Addresses &_addresses;
    const RouteLimits &_limits;
};
} // namespace

Route choose_route(const Pass &pass, const Addresses &addresses, const RouteLimits &limits)
{
    return Router(pass, addresses, limits).choose();
}

size_t teams_per_whole_groups(const Pass &pass, const Route &route, const Tiling &tiling)
{
    const size_t lanes = pass.statistics == Statistics::Measured ? route.lanes_per_group : 1;
    return lanes / std::gcd<size_t>(lanes, tiling.width);
}
} // namespace normkit::opencl
