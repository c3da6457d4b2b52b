#include "src/core/CL/NormalizeLaunches.h"

#include "src/core/plan/Counting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace normkit::opencl
{
namespace
{
constexpr Stage map{"map", false, false, false, true};
constexpr Stage hold{"hold", true, true, false, true};
constexpr Stage reread{"reread", true, false, false, true};
constexpr Stage measure_part{"measure part", true, false, false, false};
constexpr Stage merge_parts{"merge parts", true, false, true, false};
constexpr Stage apply_part{"apply part", true, false, true, true};

/// Of a general program's arrays.
constexpr size_t general_depth = 64;
constexpr size_t general_batch = 16;

/// A smaller input and its output fit an H100's cache together, where the next layer should find that output.
constexpr size_t least_evicting_bytes = size_t{24} << 20;

constexpr OperandSet measured_operands = set_of(Input, ResidualBefore, InputBias, Gate);

/// Of the input together with its bias and the residual before it, or with the other factor.
Storage summed_storage(const Pass &pass)
{
    const bool adds =
        pass.operation != Operation::NormalizeBackward && (pass.has(ResidualBefore) || pass.has(InputBias));
    return pass.operation == Operation::Multiply ? Storage::F32 : pass.encodings[adds ? Sum : Input].storage;
}

class StagePlanner
{
public:
    StagePlanner(const Pass &pass, const Target &target, const Walk &walk, const Partition &partition,
                 const Stage &stage)
        : _pass(pass), _target(target), _walk(walk), _partition(partition), _stage(stage), _builder(pass, target),
          _is_alone(stage.holds_group && !pass.has(Scales) && !walk.is_across && partition.members == 1),
          _only_merges(stage.reads_partials && !stage.applies)
    {
    }

    Launch plan(const Extension *extension = nullptr)
    {
        const OperandSet own_tensors = _stage.applies ? kernel_operands : _only_merges ? 0 : measured_operands;
        _builder.tensors(extension != nullptr ? extension->tensors : own_tensors);
        _builder.define("DIFFERENTIATES", extension != nullptr);
        _builder.scales_of(InputScales, _stage.applies && extension == nullptr);
        _builder.scales_of(OutputScales, _stage.applies && extension == nullptr);
        add_prologue();
        add_walk();
        add_reduction();
        add_statistics();
        add_epilogue();
        add_quantization();
        std::vector<std::string_view> files = {"common.cl", "vector.cl",     "activation.cl",
                                               "tile.cl",   "statistics.cl", "gate.cl"};
        if (_stage.measures)
        {
            files.emplace_back("reduce.cl");
        }
        if (_stage.applies)
        {
            files.insert(files.end(), {"quantize.cl", "apply.cl"});
        }
        if (_pass.operation == Operation::Pixels)
        {
            add_pixels();
        }
        if (extension != nullptr)
        {
            extension->describe(_builder);
            files.insert(files.end(), extension->files.begin(), extension->files.end());
        }
        else
        {
            files.emplace_back(_pass.operation == Operation::Pixels ? "pixels.cl" : "normalize.cl");
        }
        const size_t blocks = divide_up(_partition.partials_per_row(), groups());
        const size_t parts =
            _only_merges || (_stage.applies && !_pass.has(Output)) ? 1 : divide_up(_walk.length, span());
        return _builder.finish(_stage.name, files, work_items(), {blocks, parts});
    }

private:
    size_t span() const { return _stage.applies ? _partition.applying_span : _partition.span; }
    size_t work_items() const { return _only_merges ? _partition.work_group : _partition.teams * _partition.members; }
    size_t groups() const
    {
        return _only_merges ? divide_up(work_items(), _partition.partial_rows) : _partition.groups;
    }
    bool reduces() const { return _stage.measures && !_is_alone; }

    bool has_fixed_bias() const
    {
        const auto moves_bias = [](const KernelLoop &loop) { return loop.step[InputBias] != 0; };
        return _pass.has(InputBias) && std::none_of(_walk.inner.begin(), _walk.inner.end(), moves_bias);
    }

    /// vector.cl explains it. Multipliers are global response's, which has just measured the same input. The hint would
    /// also cover parameters and a bias, if those were read again and again.
    bool evicts_first() const
    {
        const bool reads_again = _stage.reads_partials || _pass.deviation.given == Deviation::Given::Multiplier;
        return _pass.operation == Operation::Normalize && _stage.applies && reads_again && !_walk.parameters_vary &&
               (!_pass.has(InputBias) || has_fixed_bias()) && _target.is_specialized &&
               _target.entry.has_many_registers() &&
               _pass.num_elements() * size_of(_pass.encodings[Input].storage) >= least_evicting_bytes;
    }

    void add_prologue()
    {
        _builder.feature("SUMMED_TYPE", static_cast<size_t>(summed_storage(_pass)) + 1);
        _builder.feature("GATES_FIRST", _pass.is_gate_first);
        _builder.feature("INPUT_BIAS_BROADCASTS", _pass.has(InputBias) && _pass.lanes.step.bytes[InputBias] == 0);
        _builder.feature("INPUT_BIAS_IS_FIXED", has_fixed_bias());
    }

    void add_quantization()
    {
        _builder.define("QUANTIZES", _pass.has(Scales));
        if (!_pass.has(Scales))
        {
            return;
        }
        const size_t blocks = _partition.teams * (_pass.group_size / _pass.block_size);
        _builder.scales();
        _builder.local_memory("uint *peaks", blocks * sizeof(float));
        _builder.feature("HAS_ONE_SCALE", _pass.block_size == _pass.group_size);
        _builder.divisor("block_size", _pass.block_size);
        _builder.count("scales_per_work_group", blocks);
        _builder.count("num_scales", _pass.num_elements() / _pass.block_size);
        _builder.real("largest_code", dynamic_limit);
    }

    void add_pixels()
    {
        _builder.feature("PIXEL_BYTES", _pass.lanes.step.bytes[Input]);
        _builder.feature("IS_INTERLEAVED", is_interleaved(_pass));
        _builder.feature("IS_REVERSED", _pass.pixels.is_reversed);
        // Timed on an H100. The mobile entries, which stream less, do without: Mali's local memory is its cache.
        const bool exchanges = is_interleaved(_pass) && _target.is_specialized && _target.entry.streamed_bytes >= 64 &&
                               _walk.width * size_of(_pass.encodings[Output].storage) > 4;
        _builder.define("EXCHANGES", exchanges);
        if (exchanges)
        {
            _builder.local_memory("Floats *exchanged", 3 * work_items() * _walk.width * sizeof(float));
        }
        size_t last = 0;
        for (const KernelLoop &loop : _walk.inner)
        {
            last += (loop.size - 1) * loop.step[Input];
        }
        _builder.count("last_pixels", last);
    }

    void add_walk()
    {
        _builder.define("MEASURES", _stage.measures);
        _builder.define("HOLDS_GROUP", _stage.holds_group);
        _builder.define("READS_PARTIALS", _stage.reads_partials);
        _builder.define("APPLIES", _stage.applies);
        // Reading on while a sample is added up takes more registers than doing so while partial moments are.
        const bool prefetches =
            _stage.reads_partials ? _target.entry.reads_ahead() : _target.entry.has_many_registers();
        _builder.define("PREFETCHES", _stage.measures && !_stage.holds_group && prefetches);
        _builder.count("goes_backwards", !_partition.is_one_wave, _stage.reads_partials && _stage.applies);
        if (evicts_first())
        {
            _builder.define("EVICTS_FIRST", 1);
        }
        _builder.define("IS_ALONE", _is_alone);
        _builder.define("IS_ACROSS", _walk.is_across);
        _builder.define("WIDTH", _walk.width);
        _builder.extent("DEPTH", _partition.depth, general_depth);
        _builder.feature("STRADDLES", _walk.straddles);
        const bool multiplies = _pass.operation == Operation::Multiply;
        _builder.feature("MULTIPLIES", multiplies);
        _builder.real("multiplier", _pass.gamma.offset, multiplies);
        _builder.feature("INPUT_BROADCASTS", multiplies && _pass.lanes.step.bytes[Input] == 0);
        _builder.feature("RESIDUAL_BEFORE_BROADCASTS", _pass.has(Factor) && _pass.lanes.step.bytes[Factor] == 0);
        _builder.count("zero", 0,
                       _target.is_mesa && (_pass.has(ResidualBefore) || _pass.has(InputBias) || _pass.is_gate_first));
        _builder.feature("IS_RAGGED", _walk.ragged_length != 0);
        const bool spans_planes = !_walk.is_across && _walk.parameter_access == LaneAccess::Gathered;
        _builder.count("group_size", _walk.ragged_length != 0 ? _walk.ragged_length : _walk.length * _walk.width,
                       _walk.ragged_length != 0 || spans_planes);

        _builder.loops(_walk.inner, _walk.outer);
        _builder.divisor("near", _partition.near, _walk.is_across);
        _builder.divisor("members", _partition.members, !_is_alone);
        _builder.count("teams", _partition.teams);
        _builder.count("num_teams", count_of(_walk.outer));
        _builder.count("length", _walk.length);
        _builder.count("span", span(), !_stage.holds_group);
        _builder.count("tiles", divide_up(span(), _partition.members * _partition.depth),
                       _stage.applies && !_stage.holds_group);
    }

    void add_reduction()
    {
        if (!reduces())
        {
            return;
        }
        const size_t rows_read = _stage.applies && _partition.merges_apart ? 1 : _partition.partial_rows;
        const size_t groups = this->groups();
        const size_t lanes = groups * _walk.lanes_per_group;
        const size_t rows_of_cells =
            _stage.reads_partials ? std::clamp<size_t>(work_items() / groups, 1, rows_read) : _partition.members;
        _builder.local_memory("GroupMap *maps", lanes * 4 * sizeof(float));
        _builder.local_memory("Sums *cells",
                              rows_of_cells * (_stage.reads_partials ? groups : lanes) * 2 * sizeof(float));
        _builder.count("work_group", work_items());
        _builder.divisor("groups", groups);
        _builder.count("rows_of_cells", rows_of_cells);
        _builder.feature("GROUPS_LANES", _walk.lanes_per_group > 1);
        _builder.feature("POOLS_SLOTS", _walk.slots() > 1 && _walk.lanes_per_group % _walk.slots() == 0);
        const size_t elements_per_vector = _walk.is_across ? _walk.lanes_per_group : _walk.width;
        const size_t sample_size = _partition.members * _partition.depth * elements_per_vector;
        _builder.real("inverse_sample_size", 1 / static_cast<float>(sample_size),
                      !_stage.holds_group && !_stage.reads_partials);
        if (_partition.partial_rows == 0)
        {
            return;
        }
        _builder.scratch();
        _builder.count("partials_per_row", _partition.partials_per_row());
        _builder.count("first_row_written", _stage.reads_partials ? rows_read : 0, !_stage.applies);
        const size_t part_size = (rows_read == 1 ? 0 : _partition.span) * elements_per_vector;
        const size_t last_part_size = _pass.group_size - (rows_read - 1) * part_size;
        if (!_stage.reads_partials)
        {
            _builder.real("inverse_part_size", 1 / static_cast<float>(part_size));
            _builder.real("inverse_last_part_size", 1 / static_cast<float>(last_part_size));
            return;
        }
        _builder.define("GATHERED_AT_ONCE", std::max(_target.entry.streamed_bytes / partial_bytes, size_t{1}));
        _builder.count("first_row_read", rows_read == 1 ? _partition.partial_rows : 0);
        _builder.count("rows_read", rows_read);
        _builder.real("part_size", static_cast<float>(part_size));
        _builder.real("last_part_size", static_cast<float>(last_part_size));
    }

    void add_statistics()
    {
        const Storage input = _pass.is_gate_first ? Storage::F32 : summed_storage(_pass);
        const bool is_scaled =
            (input == Storage::F32 || input == Storage::BF16) && (_stage.measures || _pass.is_centred);
        const Deviation &deviation = _pass.deviation;
        const bool bounds_root = _stage.applies && (deviation.floor != 0 || deviation.outside != 0 ||
                                                    _pass.norm != Norm::L2 || _pass.saves_divisor);
        _builder.feature("IS_CENTRED", _pass.is_centred);
        _builder.feature("IS_SCALED", is_scaled);
        _builder.feature("BOUNDS_ROOT", bounds_root);
        _builder.feature("NORM", static_cast<size_t>(_pass.norm));
        _builder.feature("GIVEN", static_cast<size_t>(deviation.given));
        _builder.feature("SAVES_DIVISOR", _stage.applies && _pass.saves_divisor);
        _builder.feature("STATISTIC_ACCESS", static_cast<size_t>(_walk.statistic_access));
        const bool gathers = _walk.statistic_access == LaneAccess::Gathered;
        _builder.divisor("lanes_per_group", _walk.lanes_per_group, gathers);
        _builder.divisor("lane_period", _walk.lane_period, gathers && _stage.applies);
        _builder.real("inside", deviation.inside, _stage.applies);
        _builder.real("floor", deviation.floor, bounds_root);
        _builder.real("outside", deviation.outside, bounds_root);
        if (!_stage.measures)
        {
            return;
        }
        _builder.real("inverse_group_size", static_cast<float>(1 / static_cast<double>(_pass.group_size)));
        _builder.real("gain", deviation.gain, _stage.applies);
        _builder.divisor("num_input_scales", _pass.num_input_scales, _stage.applies && _pass.has(InputScales));

        // Magnified, epsilon must stay finite. Below 2^-30 as a deviation, it does not hide squares that underflow.
        const float epsilon = std::max({std::sqrt(deviation.inside), deviation.floor, deviation.outside, 0x1p-40f});
        _builder.real("magnification", std::ldexp(1.f, std::clamp(55 - std::ilogb(epsilon), 1, 90)), is_scaled);
        _builder.count("epsilon_is_tiny", epsilon < 0x1p-30f, is_scaled);

        const bool updates = _stage.applies && (_pass.operands & running_statistics) != 0;
        _builder.real("keep", _pass.running.keep, updates);
        _builder.real("mean_weight", _pass.running.mean_weight, updates);
        _builder.real("variance_weight", _pass.running.variance_weight, updates);
    }

    void add_parameter(const std::string &name, Operand operand, const Parameter &parameter)
    {
        const bool is_adjusted = _pass.has(operand) && (parameter.scale != 1 || parameter.offset != 0);
        _builder.feature(name + "_IS_ADJUSTED", is_adjusted);
        _builder.real("scale[" + name + "]", parameter.scale, is_adjusted);
        _builder.real("offset[" + name + "]", parameter.offset, is_adjusted || !_pass.has(operand));
    }

    void add_epilogue()
    {
        if (!_stage.applies)
        {
            return;
        }
        const bool multiplies = _pass.operation == Operation::Multiply;
        add_parameter("GAMMA", Gamma, multiplies ? Parameter{1.f, 1.f} : _pass.gamma);
        add_parameter("BETA", Beta, multiplies ? Parameter{1.f, -0.f} : _pass.beta);
        _builder.feature("PARAMETERS_VARY", _walk.parameters_vary);
        _builder.feature("PARAMETER_ACCESS", static_cast<size_t>(_walk.parameter_access));
        _builder.divisor("lanes_per_parameter", _walk.lanes_per_parameter,
                         _walk.parameter_access == LaneAccess::Gathered);
        const bool loads =
            _walk.parameters_vary || _pass.has(ResidualAfter) || (_pass.has(Gate) && !_pass.is_gate_first);
        // Timed on an H100: narrower types take more instructions for each byte, and gain more from free registers.
        const size_t batch =
            !loads ? 1 : _target.entry.batched_elements * size_of(_pass.encodings[Input].storage) / sizeof(float);
        _builder.extent("BATCH",
                        std::gcd(std::max<size_t>(batch / std::max<size_t>(_walk.width, 4), 1), _partition.depth),
                        general_batch);
        _builder.feature("ACTIVATION", static_cast<size_t>(_pass.activation.function));
        _builder.feature("IS_PRECISE",
                         _pass.activation.is_precise && _pass.activation.function == Activation::Function::Gelu);
        const bool activates = _pass.activation.function != Activation::Function::Identity;
        // The output's scale and offset then cost nothing for each element. The factor of a float might overflow.
        _builder.feature("FOLDS_CODES", _stage.measures && !loads && !activates && !_pass.has(Scales) &&
                                            !is_float(_pass.encodings[Input].storage) &&
                                            !is_float(_pass.encodings[Output].storage));
        _builder.real("activation_a", _pass.activation.a, activates);
        _builder.real("activation_b", _pass.activation.b, activates);
    }

    const Pass &_pass;
    const Target &_target;
    const Walk &_walk;
    const Partition &_partition;
    const Stage &_stage;
    LaunchBuilder _builder;
    const bool _is_alone;
    const bool _only_merges; ///< Its work-groups then have no teams, and share out the groups in their own way.
};
} // namespace

std::vector<Launch> plan_normalization(const Pass &pass, const Target &target)
{
    const Walk walk = choose_walk(pass, target);
    const Partition partition = partition_of(pass, walk, target);
    const auto launch = [&](const Stage &stage) { return StagePlanner(pass, target, walk, partition, stage).plan(); };
    if (partition.partial_rows == 0)
    {
        return {launch(pass.statistics != Statistics::Measured ? map : partition.holds_group ? hold : reread)};
    }
    std::vector<Launch> launches = plan_partial_moments(pass, target, walk, partition);
    launches.push_back(launch(apply_part));
    return launches;
}

Launch plan_extended_stage(const Pass &pass, const Target &target, const Walk &walk, const Partition &partition,
                           const Stage &stage, const Extension &extension)
{
    return StagePlanner(pass, target, walk, partition, stage).plan(&extension);
}

std::vector<Launch> plan_partial_moments(const Pass &pass, const Target &target, const Walk &walk,
                                         const Partition &partition)
{
    std::vector<Launch> launches;
    launches.push_back(StagePlanner(pass, target, walk, partition, measure_part).plan());
    if (!partition.merges_apart)
    {
        return launches;
    }
    // Merging walks no tensor, so one program serves every walk.
    Walk none;
    none.inner = none.outer = {{}};
    Partition merging = partition;
    merging.depth = 1;
    merging.span *= walk.is_across ? walk.lanes_per_group : walk.width;
    launches.push_back(StagePlanner(pass, target, none, merging, merge_parts).plan());
    return launches;
}

size_t count_partials(const Pass &pass, const Target &target)
{
    return partition_of(pass, choose_walk(pass, target), target).num_partials();
}
} // namespace normkit::opencl
