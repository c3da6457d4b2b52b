#include "src/core/CL/Launch.h"

#include "src/core/plan/Counting.h"
#include "src/core/plan/Error.h"

#include <algorithm>

namespace normkit::opencl
{
namespace
{
constexpr std::array<const char *, num_tensors> tensor_names = {
    "INPUT",      "OUTPUT",     "RESIDUAL_BEFORE", "SUM",          "RESIDUAL_AFTER",
    "INPUT_BIAS", "GATE",       "GAMMA",           "BETA",         "MEAN",
    "VARIANCE",   "SAVED_MEAN", "SAVED_VARIANCE",  "RUNNING_MEAN", "RUNNING_VARIANCE"};
static_assert(Gamma == num_streams && Mean == 9 && num_tensors == 15, "the names are in the operands' order");
static_assert(static_cast<int>(Storage::U16) == 6 && sizeof(float) == 4, "as in common.cl");

constexpr OperandSet may_be_integers = set_of(Input, Output, ResidualAfter, Mean, Variance);

/// General programs have at least this many inner loops, and outer ones, so that they are few.
constexpr size_t general_loops = 3;
/// Their features are bytes that share arguments, since a device need take only 1,024 bytes, in 128 arguments.
constexpr size_t features_per_vector = 8;

const char *index_name(size_t index)
{
    return index < num_streams        ? tensor_names[index]
           : index == parameter_index ? "PARAMETER"
           : index == statistic_index ? "STATISTIC"
                                      : "LANE";
}

template <typename Integer>
std::string bytes_of(const std::vector<size_t> &values)
{
    const std::vector<Integer> narrow(values.begin(), values.end());
    return {reinterpret_cast<const char *>(narrow.data()), narrow.size() * sizeof(Integer)};
}

/// Whether an offset in bytes may, once a tensor's start in a small buffer is added.
bool needs_64_bits(const Pass &pass, const KernelLoops &loops)
{
    std::array<uint64_t, num_indices> last{};
    for (const KernelLoop &loop : loops)
    {
        for (size_t index = 0; index < num_indices; ++index)
        {
            const bool is_stream = index < num_streams && pass.has(static_cast<Operand>(index));
            const size_t size = is_stream             ? size_of(pass.encodings[index].storage)
                                : index == lane_index ? 1
                                                      : sizeof(float);
            last[index] += uint64_t{loop.size} * loop.step[index] * size;
        }
    }
    return *std::max_element(last.begin(), last.end()) > max_small_buffer;
}
} // namespace

void Launch::redirect(size_t from, size_t to)
{
    for (Argument &argument : arguments)
    {
        argument.buffer = argument.buffer == from ? to : argument.buffer;
    }
}

LaunchBuilder::LaunchBuilder(const Pass &pass, const Target &target) : _pass(pass), _target(target)
{
    define("IS_SPECIALIZED", target.is_specialized);
    define("IS_MESA", target.is_mesa);
    define("MAY_FLUSH_F16", target.may_flush_f16);
    define("HAS_LARGE_BUFFERS", target.has_large_buffers);
    // F16 and 8-bit elements are far above F32's subnormal numbers, and guarding against those triples the cost of a
    // root or an exponential on NVIDIA.
    const Storage input = pass.encodings[Input].storage;
    _launch.source.flushes_subnormals = target.is_specialized && input != Storage::F32 && input != Storage::BF16;
}

void LaunchBuilder::define(const std::string &name, const std::string &text)
{
    _launch.source.definitions += "#define " + name + " " + text + "\n";
}

void LaunchBuilder::define(const std::string &name, size_t value)
{
    define(name, std::to_string(value));
}

void LaunchBuilder::feature(const std::string &name, size_t value)
{
    if (_target.is_specialized)
    {
        define(name, value);
        return;
    }
    const size_t index = _features.size();
    define(name, "(uint)a->features[" + std::to_string(index / features_per_vector) + "].s" +
                     std::to_string(index % features_per_vector));
    _features.push_back(static_cast<uint8_t>(value));
}

void LaunchBuilder::extent(const std::string &name, size_t value, size_t most)
{
    feature(name, value);
    define("MAX_" + name, _target.is_specialized ? value : std::max(value, most));
}

std::string LaunchBuilder::parameter(const std::string &type, Argument argument)
{
    std::string name = "p" + std::to_string(_launch.arguments.size());
    _parameters += (_parameters.empty() ? "" : ", ") + type + " " + name;
    _launch.arguments.push_back(std::move(argument));
    return name;
}

void LaunchBuilder::value(const std::string &member, const std::string &type, const void *bytes, size_t size, bool used)
{
    if (used || !_target.is_specialized)
    {
        const std::string value(static_cast<const char *>(bytes), size);
        _assignments += " a->" + member + " = " + parameter(type, {Argument::Kind::Value, size, 0, value}) + ";";
    }
}

void LaunchBuilder::count(const std::string &member, size_t value, bool used)
{
    const auto narrow = static_cast<uint32_t>(value);
    this->value(member, "uint", &narrow, sizeof(narrow), used);
}

void LaunchBuilder::integer(const std::string &member, int32_t value, bool used)
{
    this->value(member, "int", &value, sizeof(value), used);
}

void LaunchBuilder::real(const std::string &member, float value, bool used)
{
    this->value(member, "float", &value, sizeof(value), used);
}

void LaunchBuilder::divisor(const std::string &member, size_t value, bool used)
{
    size_t shift = 0;
    while (uint64_t{1} << shift < value)
    {
        ++shift;
    }
    const auto magic = static_cast<size_t>((((uint64_t{1} << shift) - value) << 32) / value + 1);
    const auto small_magic = static_cast<size_t>((uint64_t{1} << (15 + shift)) / value + 1);
    const std::string bytes = bytes_of<uint32_t>({value, magic, shift, small_magic});
    this->value(member, "uint4", bytes.data(), bytes.size(), used);
}

void LaunchBuilder::local_memory(const std::string &declaration, size_t bytes)
{
    _parameters += (_parameters.empty() ? "local " : ", local ") + declaration;
    _launch.arguments.push_back({Argument::Kind::LocalMemory, bytes});
}

void LaunchBuilder::buffer(const std::string &slot, size_t index)
{
    const std::string start = parameter("global uchar *", {Argument::Kind::Buffer, sizeof(void *), index});
    const std::string offset = _target.has_large_buffers ? parameter("ulong", {Argument::Kind::Offset, 8, index})
                                                         : parameter("uint", {Argument::Kind::Offset, 4, index});
    _assignments += " TAKE_BUFFER(" + slot + ", " + start + ", " + offset + ");";
}

void LaunchBuilder::tensor(const std::string &name, Operand operand, Storage storage, bool may_have)
{
    const bool has = may_have && _pass.has(operand);
    const size_t type = has ? static_cast<size_t>(storage) + 1 : 0;
    may_have ? feature(name + "_TYPE", type) : define(name + "_TYPE", type);
    if (has || (may_have && !_target.is_specialized))
    {
        // A tensor that the layer lacks is never touched. Any buffer will do, and not every driver takes null.
        buffer(name, has ? operand : Input);
    }
}

void LaunchBuilder::tensors(OperandSet operands)
{
    std::string names;
    for (const Operand operand : OperandsIn(kernel_operands))
    {
        const std::string name = tensor_names[operand];
        const bool may_have = (operands & set_of(operand)) != 0;
        const Encoding encoding = may_have && _pass.has(operand) ? _pass.encodings[operand] : Encoding{};
        names += name + ", ";
        tensor(name, operand, encoding.storage, may_have);
        if (may_have && (set_of(operand) & may_be_integers) != 0)
        {
            const float scale = operand == Output ? 1 / encoding.scale : encoding.scale;
            real("scale[" + name + "]", scale, !is_float(encoding.storage));
            real("offset[" + name + "]", encoding.offset, !is_float(encoding.storage));
        }
    }
    _launch.source.definitions += "enum { " + names + "SCRATCH, SCALES, INPUT_SCALES, OUTPUT_SCALES, NUM_BUFFERS };\n";
}

void LaunchBuilder::scales_of(Operand scales, bool may_have)
{
    tensor(scales == InputScales ? "INPUT_SCALES" : "OUTPUT_SCALES", scales, Storage::F32, may_have);
}

void LaunchBuilder::loops(KernelLoops inner, KernelLoops outer, bool divides_by_last_inner)
{
    if (!_target.is_specialized)
    {
        const size_t spare = 2 * general_loops - std::min(inner.size() + outer.size(), 2 * general_loops);
        inner.resize(std::max(inner.size(), std::min(inner.size() + spare, general_loops)));
        outer.resize(std::max(outer.size(), 2 * general_loops - std::min(inner.size(), 2 * general_loops)));
    }
    KernelLoops all = inner;
    all.insert(all.end(), outer.begin(), outer.end());
    define("INNER_LOOPS", inner.size());
    define("NUM_LOOPS", all.size());

    // A general program has an index for every stream, unless its arguments would not fit.
    const bool is_wide = needs_64_bits(_pass, all);
    const bool shares_indices = _target.is_specialized || is_wide || all.size() > 2 * general_loops;
    std::vector<size_t> components; // The index that each holds.
    for (size_t index = 0; index < num_indices; ++index)
    {
        const auto can_stand_for_it = [&](size_t other)
        {
            const auto is_alike = [&](const KernelLoop &loop) { return loop.step[other] == loop.step[index]; };
            return shares_indices && index < num_streams &&
                   (!_pass.has(static_cast<Operand>(index)) || std::all_of(all.begin(), all.end(), is_alike));
        };
        const size_t component =
            std::find_if(components.begin(), components.end(), can_stand_for_it) - components.begin();
        if (component == components.size())
        {
            components.push_back(index);
        }
        define(std::string(index_name(index)) + "_INDEX", std::string("s") + "0123456789abcdef"[component]);
    }
    components.resize(components.size() <= 4 ? 4 : components.size() <= 8 ? 8 : 16, lane_index);

    if (is_wide && !_target.has_64_bits)
    {
        fail("OpenCL: a tensor spans more than 2 GiB, and the device has no 64-bit integers");
    }
    const std::string type = is_wide ? "ulong" : "uint";
    define("POSITION", type + std::to_string(components.size()));
    for (size_t loop = 0; loop < all.size(); ++loop)
    {
        std::vector<size_t> steps(components.size());
        std::transform(components.begin(), components.end(), steps.begin(),
                       [&](size_t i) { return all[loop].step[i]; });
        const std::string bytes = is_wide ? bytes_of<uint64_t>(steps) : bytes_of<uint32_t>(steps);
        const bool is_last = loop + 1 == all.size() || (loop + 1 == inner.size() && !divides_by_last_inner);
        const std::string member = "step[" + std::to_string(loop) + "]";
        if (components.size() <= 8)
        {
            value(member, type + std::to_string(components.size()), bytes.data(), bytes.size(), true);
        }
        else
        {
            static_assert(num_indices <= 10, "another stream needs another argument after .s89");
            const size_t size = bytes.size() / components.size();
            _assignments += " a->" + member + " = 0;";
            value(member + ".lo", type + "8", bytes.data(), 8 * size, true);
            value(member + ".s89", type + "2", bytes.data() + 8 * size, 2 * size, true);
        }
        if (!is_last)
        {
            divisor("size[" + std::to_string(loop) + "]", all[loop].size);
        }
    }
}

Launch LaunchBuilder::finish(const char *stage, std::vector<std::string_view> files, size_t work_items,
                             const std::array<size_t, 2> &work_groups)
{
    const size_t vectors = divide_up(_features.size(), features_per_vector);
    _features.resize(vectors * features_per_vector);
    for (size_t index = 0; index < vectors; ++index)
    {
        value("features[" + std::to_string(index) + "]", "uchar8", &_features[index * features_per_vector],
              features_per_vector, true);
    }
    define("NUM_FEATURE_VECTORS", std::max<size_t>(vectors, 1));
    define("PARAMETERS", _parameters);
    define("ASSIGNMENTS", _assignments);
    _launch.source.definitions.insert(0, std::string("// Stage: ") + stage + "\n");
    _launch.source.files = std::move(files);
    _launch.work_items = work_items;
    _launch.work_groups = work_groups;
    return std::move(_launch);
}
} // namespace normkit::opencl
