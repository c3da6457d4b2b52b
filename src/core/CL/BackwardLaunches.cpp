#include "src/core/CL/BackwardLaunches.h"

#include "src/core/CL/NormalizeLaunches.h"
#include "src/core/plan/Counting.h"

#include <algorithm>
#include <utility>

namespace normkit::opencl
{
namespace
{
/// A row of the table in backward.cl, with the stage of normalize.cl whose constants it takes.
struct BackwardStage
{
    Stage forward;
    bool sums;
    bool concludes;
};
constexpr BackwardStage map{{"backward map", false, false, false, true}, false, false};
constexpr BackwardStage sum{{"backward sum", false, false, false, true}, true, false};
constexpr BackwardStage hold{{"backward hold", true, true, false, true}, true, true};
constexpr BackwardStage reread{{"backward reread", true, false, false, true}, true, true};
constexpr BackwardStage sum_part{{"backward sum part", true, false, true, true}, true, false};
constexpr BackwardStage apply_part{{"backward apply part", true, false, false, true}, false, true};
constexpr Stage add_records{"add records", false, false, false, true};

constexpr size_t pair_bytes = 2 * sizeof(float);
constexpr size_t record_bytes = 3 * pair_bytes;
constexpr size_t map_bytes = 4 * sizeof(float);

/// The rows whose terms columns.cl adds in one float. With these and its teams, rounding errs by 2e-6 at worst.
constexpr size_t max_turns = 32;

// These are guessed.

/// One work-group adds a parameter's records. Where there would be more, reading the tensors again is quicker.
constexpr size_t max_records_added = 4096;
/// The records that a work-item adds before it applies them. More get a launch of their own.
constexpr size_t max_records_gathered = 2;
/// Neighbouring teams of records.cl read neighbouring records.
constexpr size_t least_adding_teams = 8;

/// Kernels take a parameter without a tensor to be its offset.
Pass with_scaled_constants(Pass pass)
{
    for (const auto &[operand, parameter] : {std::pair(Gamma, &pass.gamma), std::pair(Beta, &pass.beta)})
    {
        *parameter = pass.has(operand) ? *parameter : Parameter{1.f, parameter->offset * parameter->scale};
    }
    return pass;
}

bool has_many_registers(const LaunchEntry &entry)
{
    return entry.max_held_elements >= 64;
}

/// The sums take registers: with more than this, Mesa's Mali and Adreno compilers spill. A slot also has a record
/// beside its 16 bytes of local memory.
Target with_room_for_gradients(const Pass &pass, Target target)
{
    LaunchEntry &entry = target.entry;
    if (!has_many_registers(entry))
    {
        entry.along_lanes = std::min(entry.along_lanes, 4U);
        entry.across_lanes = std::min(entry.across_lanes, 2U);
        entry.streamed_bytes = std::min(entry.streamed_bytes, 16U);
    }
    else
    {
        entry.streamed_bytes *= 2;
    }
    target.local_memory = target.local_memory / (16 + record_bytes) * 16;
    for (const Operand stream : OperandsIn(pass.operands & set_of(Incoming, ResidualAfter)))
    {
        const bool has_gaps = pass.lanes.step.bytes[stream] > size_of(pass.encodings[stream].storage);
        target.max_width = has_gaps ? 1 : target.max_width;
    }
    return target;
}

/// A work-item keeps a gradient beside each element. Across, its maps cost so much that deep tiles are still the faster
/// on an H100.
Partition partition_for(const Pass &pass, const Walk &walk, Target target)
{
    const bool is_roomy = has_many_registers(target.entry);
    const unsigned int share = !walk.is_across ? 2 : is_roomy ? 1 : 4;
    // Mali's registers hold fewer F32 elements, and fewer still that each have an activation's gamma and beta.
    const bool loads_both = walk.parameters_vary && pass.activation.function != Activation::Function::Identity;
    const unsigned int for_mali = loads_both ? 8 : pass.encodings[Input].storage == Storage::F32 ? 4 : 2;
    LaunchEntry &entry = target.entry;
    entry.max_held_elements = std::max(entry.max_held_elements / (is_roomy || walk.is_across ? share : for_mali), 1U);
    entry.held_elements = std::clamp(entry.held_elements / share, 1U, entry.max_held_elements);
    Partition partition = partition_of(pass, walk, target);
    partition.applying_span = partition.span;
    return partition;
}

/// The work-groups of columns.cl that run at once. On an H100 its registers leave room for 3/8 of the usual work-items,
/// which come 32 at a time.
size_t count_resident(const Partition &partition, const Target &target)
{
    const size_t work_items = size_t{target.entry.shape.groups_per_unit} * target.entry.shape.work_group * 3 / 8;
    return target.compute_units * std::max<size_t>(work_items / round_up(partition.teams * partition.members, 32), 1);
}

/// A walk and its partition.
struct Sweep
{
    size_t columns() const { return count_of(walk.outer) * walk.slots(); }
    size_t parts() const { return divide_up(walk.length, partition.span); }

    Walk walk;
    Partition partition;
};

Sweep sweep_by_groups(const Pass &pass, const Target &target)
{
    const Walk walk = choose_walk(pass, target);
    return {walk, partition_for(pass, walk, target)};
}

/// Each slot of its teams has one parameter, and one statistic too if those are given.
Sweep sweep_by_parameters(const Pass &pass, const Target &target)
{
    const bool is_given = pass.statistics == Statistics::Given;
    const bool has_lane_statistics = pass.statistics != Statistics::None && pass.traversal == Traversal::Across;
    Walk walk;
    walk.statistic_access = !has_lane_statistics        ? LaneAccess::OneForAll
                            : pass.lanes_per_group == 1 ? LaneAccess::OneEach
                                                        : LaneAccess::Gathered;
    walk.parameter_access = pass.lanes.step.parameter != 0 ? LaneAccess::OneEach : LaneAccess::OneForAll;
    walk.is_across = pass.lanes.step.parameter != 0 || (is_given && has_lane_statistics);

    KernelLoop lanes(pass, pass.lanes);
    KernelLoops loops = {KernelLoop(pass, pass.packs)};
    lanes.step[statistic_index] = walk.statistic_access == LaneAccess::OneEach ? 1 : 0;
    lanes.step[lane_index] = walk.statistic_access == LaneAccess::Gathered ? 1 : 0;
    loops[0].step[statistic_index] = lanes.step[statistic_index] * lanes.size;
    loops[0].step[lane_index] = lanes.step[lane_index] * lanes.size;
    loops.resize(pass.packs.size > 1 ? 1 : 0);
    append(loops, pass, pass.rows);
    append(loops, pass, pass.items);
    const size_t most = walk.is_across ? target.entry.across_lanes : target.entry.along_lanes;
    walk.width = widest_vector(pass, target, most, lanes, loops);
    (walk.is_across ? walk.outer : walk.inner).push_back(lanes.in_steps_of(walk.width));
    for (const KernelLoop &loop : loops)
    {
        const bool moves_statistics = loop.step[statistic_index] != 0 || loop.step[lane_index] != 0;
        (loop.step[parameter_index] != 0 || (is_given && moves_statistics) ? walk.outer : walk.inner).push_back(loop);
    }
    walk.inner.resize(std::max<size_t>(walk.inner.size(), 1));
    walk.outer.resize(std::max<size_t>(walk.outer.size(), 1));
    walk.length = count_of(walk.inner);

    // The teams are divided as for measuring, with each slot as a group.
    Pass reduction = pass;
    reduction.statistics = Statistics::Measured;
    const Partition partition = partition_for(reduction, walk, target);
    walk.lanes_per_group = has_lane_statistics ? pass.lanes_per_group : 1;
    return {walk, partition};
}

/// Which of totals.cl's sums a launch has.
struct Sums
{
    bool products;
    bool gradients;
    bool elements;
    bool are_of_parameters;
};

class BackwardPlanner
{
public:
    BackwardPlanner(const Pass &pass, const Target &target)
        : _original(pass), _pass(with_scaled_constants(pass)), _target(with_room_for_gradients(_pass, target)),
          _measures(pass.statistics == Statistics::Measured),
          _has_parameters((pass.operands & parameter_gradients) != 0)
    {
        if (!pass.has(Input))
        {
            return;
        }
        _main = _measures || !_has_parameters ? sweep_by_groups(_pass, _target) : sweep_by_parameters(_pass, _target);
        if (_measures && _has_parameters && has_many_registers(target.entry) && has_columns())
        {
            const Partition &partition = _main.partition;
            _turns = std::min(divide_up(partition.blocks, count_resident(partition, target)), max_turns);
            _parameter_records = allocate(divide_up(partition.blocks, _turns) * pass.num_parameters * pair_bytes);
            return;
        }
        _reads_again = _measures && _has_parameters &&
                       (_main.walk.parameters_vary || _main.walk.parameter_access == LaneAccess::Gathered ||
                        _main.columns() > max_records_added * pass.num_parameters);
        if (_measures && _main.partition.partial_rows != 0)
        {
            allocate(_main.partition.num_partials() * partial_bytes); // normalize.cl's, which come first.
            _moments = allocate(_main.columns() * map_bytes);
            _part_records = allocate(_main.parts() * _main.columns() * record_bytes);
            _merged_records = allocate(_main.columns() * record_bytes);
        }
        if (_reads_again)
        {
            _maps = allocate(pass.num_elements() / pass.group_size * map_bytes);
            _second = sweep_by_parameters(_pass, _target);
        }
        if (_has_parameters)
        {
            _parameter_records = allocate(rows_of_parameter_records() * summing().columns() * record_bytes);
        }
    }

    /// A pass that only writes zeros has no other buffer to name.
    size_t scratch_bytes() const { return _has_parameters ? std::max(_bytes, map_bytes) : _bytes; }

    std::vector<Launch> plan(bool is_in_place)
    {
        if (!_original.has(Input))
        {
            add_adding({loop_of(_pass.num_parameters, 1)}, {}, 0);
            return std::move(_launches);
        }
        const BackwardStage &last = !_measures                          ? (_has_parameters ? sum : map)
                                    : _main.partition.partial_rows != 0 ? apply_part
                                    : _main.partition.holds_group       ? hold
                                                                        : reread;
        if (&last == &apply_part)
        {
            add_parts();
        }
        // The second sweep needs the maps, and what the output may replace.
        const bool writes_last = _reads_again && is_in_place;
        add(last, _main, !writes_last);
        if (_reads_again)
        {
            add(sum, _second, false);
        }
        if (writes_last)
        {
            add(last, _main, true);
        }
        if (_turns != 0)
        {
            add_adding({loop_of(_pass.num_parameters, 1), loop_of(_launches.back().work_groups[0], 0)}, sums_of(sum),
                       _parameter_records);
        }
        else if (_has_parameters)
        {
            const Walk &walk = summing().walk;
            KernelLoops loops = {loop_of(walk.slots(), walk.parameter_access == LaneAccess::OneEach ? 1 : 0)};
            loops.insert(loops.end(), walk.outer.begin(), walk.outer.end());
            loops.push_back(loop_of(rows_of_parameter_records(), 0));
            add_adding(loops, sums_of(sum), _parameter_records);
        }
        return std::move(_launches);
    }

private:
    static KernelLoop loop_of(size_t size, size_t parameter_step)
    {
        KernelLoop loop;
        loop.size = size;
        loop.step[parameter_index] = parameter_step;
        return loop;
    }

    size_t allocate(size_t bytes) { return std::exchange(_bytes, round_up(_bytes + bytes, map_bytes)); }

    /// Whether columns.cl could take the groups. Narrower vectors would be more programs, for a rare case.
    bool has_columns() const
    {
        const Walk &walk = _main.walk;
        const auto moves_parameters = [](const KernelLoop &loop) { return loop.step[parameter_index] != 0; };
        return _main.partition.holds_group && _main.partition.members > 1 && !walk.is_across && walk.width >= 4 &&
               !_pass.has(Bypass) && walk.parameter_access == LaneAccess::OneEach &&
               _pass.num_parameters == _pass.group_size &&
               std::none_of(walk.outer.begin(), walk.outer.end(), moves_parameters);
    }

    /// The sweep that leaves the parameters' records.
    const Sweep &summing() const { return _reads_again ? _second : _main; }
    size_t rows_of_parameter_records() const { return _measures && !_reads_again ? 1 : summing().parts(); }
    bool merges_apart() const { return _main.parts() > max_records_gathered * _main.partition.members; }

    Sums sums_of(const BackwardStage &stage) const
    {
        const bool has_gamma = _pass.has(GammaGradient);
        if (!stage.forward.measures)
        {
            return {has_gamma, _pass.has(BetaGradient), false, _has_parameters};
        }
        const bool is_fused = _has_parameters && !_reads_again && _turns == 0;
        return {true, _pass.is_centred || (is_fused && _pass.has(BetaGradient)),
                _pass.is_centred ? has_gamma : _pass.norm == Norm::Max, is_fused};
    }

    void add_parts()
    {
        Pass forward = _pass;
        forward.operation = Operation::Normalize;
        forward.operands = set_of(Input);
        _launches = plan_partial_moments(forward, _target, _main.walk, _main.partition);
        add(sum_part, _main, false);
        if (merges_apart())
        {
            add_adding({loop_of(_main.columns(), 1), loop_of(_main.parts(), 0)}, sums_of(sum_part), _part_records,
                       true);
        }
    }

    /// Each work-item has at least `pairs` of floats in local memory.
    static void add_totals(LaunchBuilder &builder, const Sums &sums, const Sweep &sweep, size_t pairs)
    {
        builder.feature("SUMS_PRODUCTS", sums.products);
        builder.feature("SUMS_GRADIENTS", sums.gradients);
        builder.feature("SUMS_ELEMENTS", sums.elements);
        builder.feature("SUMS_PARAMETERS", sums.are_of_parameters);
        const size_t cells = sweep.partition.teams * sweep.partition.members;
        const size_t for_each_slot = sums.elements ? 3 : sums.gradients ? 2 : sums.products ? 1 : 0;
        pairs = std::max({pairs, for_each_slot * sweep.walk.slots(), size_t{1}});
        builder.local_memory("float4 *shared", pairs * cells * pair_bytes);
        builder.count("plane_cells", cells);
    }

    /// `writes` is whether it writes the output, if the pass has one.
    void add(const BackwardStage &stage, Sweep sweep, bool writes)
    {
        Pass pass = _pass;
        pass.operands &= writes ? all_operands : ~set_of(Output, ResidualAfter);
        pass.operands &= _reads_again && &stage == &sum ? ~set_of(BypassGradient) : all_operands;
        Partition &partition = sweep.partition;
        partition.partial_rows = &stage == &sum_part ? partition.partial_rows : 0;
        const auto describe = [&](LaunchBuilder &builder)
        {
            builder.define("SUMS", stage.sums);
            builder.define("CONCLUDES", stage.concludes);
            add_totals(builder, sums_of(stage), sweep, _turns != 0 ? sweep.walk.width : 0);
            builder.feature("HOLDS_RESIDUAL", stage.forward.holds_group && has_many_registers(_target.entry));
            builder.define("ACCUMULATES", _turns != 0);
            if (_turns != 0)
            {
                builder.feature("ACCUMULATES_GRADIENTS", pass.has(BetaGradient));
                builder.count("turns", _turns);
            }
            builder.feature("RESIDUAL_AFTER_BROADCASTS",
                            pass.has(ResidualAfter) && pass.lanes.step.bytes[ResidualAfter] == 0);
            describe_scratch(builder, stage);
        };
        const OperandSet tensors = set_of(Input, Output, Incoming, ResidualAfter, Bypass, BypassGradient, Gamma, Beta) |
                                   (stage.forward.measures ? 0 : given_statistics);
        Launch launch = plan_extended_stage(
            pass, _target, sweep.walk, partition, stage.forward,
            {tensors, {"slopes.cl", "totals.cl", "sweeps.cl", "columns.cl", "backward.cl"}, describe});
        const bool sweeps = stage.sums || !_measures || pass.has(Output);
        launch.work_groups = {divide_up(partition.blocks, std::max<size_t>(_turns, 1)), sweeps ? sweep.parts() : 1};
        launch.redirect(scratch_buffer, _bytes != 0 ? scratch_buffer : size_t{Input});
        _launches.push_back(std::move(launch));
    }

    void describe_scratch(LaunchBuilder &builder, const BackwardStage &stage) const
    {
        const bool is_split = &stage == &sum_part || &stage == &apply_part;
        builder.feature("READS_MAPS", _reads_again && &stage == &sum);
        builder.feature("WRITES_MAPS", _reads_again && stage.concludes);
        if (&stage != &sum_part) // Which has it already.
        {
            builder.scratch();
        }
        builder.count("first_map", _maps / map_bytes, _reads_again);
        builder.count("first_moments", _moments / map_bytes, is_split);
        builder.count("written_records", (&stage == &sum_part ? _part_records : _parameter_records) / pair_bytes);
        if (&stage == &apply_part)
        {
            builder.count("read_records", (merges_apart() ? _merged_records : _part_records) / pair_bytes);
            builder.count("rows_of_records", merges_apart() ? 1 : _main.parts());
        }
    }

    /// Adds up dense records, fastest loop first, along the loops that move no parameter. The results are the
    /// parameters' gradients, unless it `merges`.
    void add_adding(const KernelLoops &loops, Sums sums, size_t records, bool merges = false)
    {
        Sweep sweep;
        Walk &walk = sweep.walk;
        walk.is_across = true;
        walk.inner = walk.outer = {{}};
        size_t step = 1;
        for (const KernelLoop &loop : loops)
        {
            KernelLoop own = loop_of(loop.size, loop.step[parameter_index]);
            own.step[Input] = std::exchange(step, step * loop.size);
            KernelLoops &nest = own.step[parameter_index] != 0 ? walk.outer : walk.inner;
            if (nest.back().size == 1)
            {
                nest.back() = own;
            }
            else if (nest.back().in_steps_of(nest.back().size).step == own.step || own.size == 1)
            {
                nest.back().size *= own.size;
            }
            else
            {
                nest.push_back(own);
            }
        }
        walk.length = count_of(walk.inner);

        Partition &partition = sweep.partition;
        const size_t work_group = work_group_for(walk, _target);
        const size_t members = divide_up(walk.length, max_records_gathered);
        const size_t teams = std::max(work_group / members, std::min(least_adding_teams, work_group));
        partition.teams = partition.near = std::min(teams, count_of(walk.outer));
        partition.members = std::min(work_group / partition.teams, members);
        partition.span = partition.applying_span = walk.length;

        Pass pass{};
        pass.operands = set_of(Input);
        pass.is_centred = sums.are_of_parameters = true; // So that all the sums are compensated.
        for (const auto &[slot, gradient] :
             {std::pair(SavedMean, GammaGradient), std::pair(SavedVariance, BetaGradient)})
        {
            pass.operands |= !merges && _pass.has(gradient) ? set_of(slot) : 0;
            pass.encodings[slot] = _pass.has(gradient) ? _pass.encodings[gradient] : Encoding{};
        }
        const auto describe = [&](LaunchBuilder &builder)
        {
            add_totals(builder, sums, sweep, 0);
            builder.feature("ARE_PLAIN", _turns != 0);
            builder.scratch();
            builder.count("zero", 0, _target.is_mesa);
            builder.count("read_records", records / pair_bytes);
            builder.count("written_records", _merged_records / pair_bytes, merges);
            builder.real("scale[GAMMA]", _original.gamma.scale, !merges);
            builder.real("scale[BETA]", _original.beta.scale, !merges);
        };
        Launch launch = plan_extended_stage(pass, _target, walk, partition, add_records,
                                            {set_of(Input) | saved_statistics, {"totals.cl", "records.cl"}, describe});
        launch.work_groups = {divide_up(count_of(walk.outer), partition.teams), 1};
        launch.redirect(Input, scratch_buffer);
        launch.redirect(SavedMean, GammaGradient);
        launch.redirect(SavedVariance, BetaGradient);
        _launches.push_back(std::move(launch));
    }

    const Pass &_original;
    const Pass _pass;
    const Target _target;
    const bool _measures;
    const bool _has_parameters; ///< Whether it writes their gradients.
    bool _reads_again = false;  ///< For those, in a second sweep.
    size_t _turns = 0;          ///< The blocks that a work-group of columns.cl takes; or 0.
    Sweep _main;
    Sweep _second;
    // Scratch memory, in bytes.
    size_t _moments = 0;
    size_t _part_records = 0;
    size_t _merged_records = 0;
    size_t _maps = 0;
    size_t _parameter_records = 0;
    size_t _bytes = 0;
    std::vector<Launch> _launches;
};
} // namespace

std::vector<Launch> plan_backward(const Pass &pass, const Target &target, bool is_in_place)
{
    return BackwardPlanner(pass, target).plan(is_in_place);
}

size_t count_backward_bytes(const Pass &pass, const Target &target)
{
    return BackwardPlanner(pass, target).scratch_bytes();
}
} // namespace normkit::opencl
