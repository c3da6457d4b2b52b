#include "benchmark/common/Workload.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <numeric>
#include <sstream>
#include <stdexcept>

namespace bench
{
namespace
{
using Words = std::vector<std::string>;

// In the order of `normkit_kind`, which starts at 1, and then two variants. Other lists follow their enums too.
const Words layers = {"batch", "instance", "group",      "layer",    "rms", "l2",     "meanstddev", "lrn",
                      "yuv",   "fold",     "activation", "multiply", "grn", "pixels", "training",   "lrn-ex"};
const Words types = {"f32", "f16", "bf16", "s8", "u8", "s16", "u16"};

/// On values of order one, a local response with the usual alpha would be too near the identity to check.
constexpr float lrn_deviation = 30.f;

void require(bool holds, const std::string &rule)
{
    holds ? void() : throw std::invalid_argument(rule);
}

int index_in(const Words &names, const std::string &word)
{
    const auto found = std::find(names.begin(), names.end(), word);
    const auto join = [](const std::string &text, const std::string &name) { return text + " " + name; };
    require(found != names.end(), std::accumulate(names.begin(), names.end(), "'" + word + "' is not one of:", join));
    return static_cast<int>(found - names.begin());
}

template <typename Number>
Number positive(const std::string &word)
{
    Number number{};
    std::istringstream stream(word);
    require(stream >> number && stream.eof() && number > 0, "'" + word + "' is not a positive number");
    return number;
}

/// A line's words of the form KEY=VALUE. Each is removed when it is read.
struct Options : std::map<std::string, std::string>
{
    int choice(const char *key, const Words &names, int usual = 0)
    {
        const auto option = extract(key);
        return option ? index_in(names, option.mapped()) : usual;
    }
    std::string word(const char *key, const Words &names, int usual = 0) { return names[choice(key, names, usual)]; }
    int flag(const char *key) { return choice(key, {"0", "1"}); }

    template <typename Number>
    Number number(const char *key, Number usual)
    {
        const auto option = extract(key);
        return option ? positive<Number>(option.mapped()) : usual;
    }

    /// The function, and its `a` and `b`.
    std::tuple<normkit_activation, float, float> activation(const char *key)
    {
        const std::tuple<normkit_activation, float, float> all[] = {
            {NORMKIT_IDENTITY, 0, 0}, {NORMKIT_RELU, 0, 0}, {NORMKIT_BOUNDED_RELU, 6, 0}, {NORMKIT_LEAKY_RELU, .01f, 0},
            {NORMKIT_SWISH, 1, 0},    {NORMKIT_GELU, 0, 0}, {NORMKIT_TANH, 1, 1}};
        return all[choice(key, {"identity", "relu", "relu6", "leaky_relu", "silu", "gelu", "tanh"})];
    }
};

/// It does without `normkit_options_init`, since it also builds against ACL alone.
void read_options(Options &options, Workload &w)
{
    w.struct_size = sizeof(normkit_options);
    w.axis = w.layout == Layout::ChannelsFirst ? 1 : -1;
    w.axes = w.layout >= Layout::Packed4 ? 1U << 1 | 1U << w.shape.size() : 0;
    w.scale = w.kappa = w.num_axes = 1;
    w.alpha = 1e-4f;
    std::tie(w.activation, w.activation_a, w.activation_b) = options.activation("act");
    std::tie(w.input_activation, w.input_activation_a, w.input_activation_b) = options.activation("inact");
    w.epsilon = options.number("eps", 1e-5f);
    w.epsilon_outside = options.flag("outside");
    w.groups = options.number("groups", 1);
    w.unit_offset = options.flag("offset");
    w.fast_math = options.flag("fast_math");
    w.norm = options.choice("norm", {"l2", "l1", "max"});
    w.l2_rule = options.choice("rule", {"max_squares", "add_squares", "max_norm", "add_norm"});
    w.window = options.choice("window", {"channels", "width", "plane"});
    w.window_size = options.number("size", 5);
    w.beta = options.number("beta", 0.75f);
    w.reverses_channels = options.flag("reverse");

    w.deviation = options.number("std", w.kind == NORMKIT_LOCAL_RESPONSE ? lrn_deviation : w.deviation);
    w.mean = options.number("mean", w.mean);
    w.block = options.number("block", w.block);
    w.pixel_bytes = options.number("bytes", w.pixel_bytes);
    w.token_stride = options.number("stride", w.token_stride);
    w.is_via_cpp = options.word("via", {"c", "cpp"}, w.is_composed ? 1 : 0) == "cpp";
    w.history = static_cast<History>(options.choice("history", {"same", "alternating", "new"}));
}

void read_operands(Options &options, normkit_type input, bool has_statistics, Workload &w)
{
    const normkit_type residual = options.choice("rtype", types, input);
    const normkit_type sum = residual == input ? input : NORMKIT_F32;
    const normkit_type vector = options.choice("ptype", types);
    const auto per = static_cast<Extent>(options.choice("per", {"channel", "sample", "head", "group", "tensor"}));
    const bool is_affine = w.kind <= NORMKIT_LAYER || w.kind == NORMKIT_FUSE_BATCH || w.kind == NORMKIT_GLOBAL_RESPONSE;
    const auto given = options.word("params", {"none", "gamma", "both"}, is_affine ? 2 : int{w.kind == NORMKIT_RMS});
    const auto add = options.word("add", {"none", "before", "sum", "after"});
    const auto bias = options.word("bias", {"none", "channel", "sample"});
    const auto gate = options.word("gate", {"none", "before", "after"});
    const auto scales = options.word("scales", {"none", "in", "out", "both"});
    const bool is_backward = options.word("pass", {"forward", "backward"}) == "backward";
    w.gate_first = gate == "before";

    // A backward pass is given the stored sum as its input. With no activation, a later residual's gradient is the
    // output's own.
    const bool adds_before = add == "before" || add == "sum";
    const bool starts_at_sum = is_backward && adds_before;
    const bool adds_after = add == "after" && (!is_backward || w.activation != NORMKIT_IDENTITY);
    const std::tuple<Role, bool, Workload::Operand> all[] = {
        {Role::Input, true, {starts_at_sum ? sum : input}},
        {is_backward ? Role::OutputGradient : Role::Output, true, {options.choice("out", types, input)}},
        {Role::ResidualBefore, (adds_before && !is_backward) || w.kind == NORMKIT_MULTIPLY, {residual}},
        {is_backward ? Role::SumGradient : Role::Sum, add == "sum", {sum}},
        {Role::ResidualAfter, adds_after, {residual}},
        {Role::Gate, gate != "none", {starts_at_sum ? sum : input}},
        {Role::InputBias,
         bias != "none" && !starts_at_sum,
         {input, bias == "sample" ? Extent::Sample : Extent::Channel}},
        {Role::Gamma, given != "none", {vector, per}},
        {Role::Beta, given == "both", {vector, per}},
        {Role::Mean, has_statistics, {vector, Extent::Channel}},
        {Role::Variance, has_statistics, {vector, Extent::Channel}},
        {Role::FusedBias, w.kind == NORMKIT_FUSE_BATCH, {input, Extent::Channel}},
        {Role::InputScales, scales == "in" || scales == "both", {NORMKIT_F32, Extent::Channel}},
        {Role::OutputScales, scales == "out" || scales == "both", {NORMKIT_F32, Extent::Channel}},
        {Role::Scales, w.block != 0, {NORMKIT_F32, Extent::Block}}};
    for (const auto &[role, is_present, operand] : all)
    {
        if (is_present)
        {
            w.operands[role] = operand;
        }
    }
    for (const Role gradient : normkit::OperandsIn(normkit::gradient_operands & normkit::written_operands))
    {
        if (is_backward && w.has(primal(gradient)))
        {
            w.operands[gradient] = w.operands[primal(gradient)];
        }
    }

    // What the library would accept, or never see, but the benchmarks cannot lay out or check.
    const bool is_rows = w.layout == Layout::Rows;
    const bool has_tokens = w.layout == Layout::ChannelsLast || (is_rows && w.shape.size() >= 3);
    require(w.token_stride == 0 || (has_tokens && w.token_stride >= w.token_size()),
            "a stride needs nhwc or rows of 3 axes or more, and steps over a pixel or a token");
    require(w.channels() % w.pack() == 0, "a packed layout needs whole packs of channels");
    require(w.kind != NORMKIT_MEAN_STDDEV || w.layout != Layout::ChannelsFirst, "meanstddev takes rows or nhwc");
    require(w.block == 0 || (is_rows && w.channels() % w.block == 0), "blocks divide rows");
    require(per != Extent::Head || is_rows, "only rows have heads");
    require(per != Extent::Group || w.kind == NORMKIT_GROUP, "only group normalization has groups");
    require(per != Extent::Sample || !w.is_training(), "training spans the samples");
    require(w.kind != NORMKIT_PIXELS || (w.layout < Layout::Rows && w.token_stride == 0),
            "pixels become nchw or nhwc, and are bytes=3 or 4 apart");
    require(!w.is_via_cpp || w.history == History::Same, "a history runs through C");
}

/// Whether the stream's channels follow its spatial axes in memory, as a camera frame's always do.
bool is_interleaved(const Workload &w, Role role)
{
    return w.layout == Layout::ChannelsLast || (w.kind == NORMKIT_PIXELS && role == Role::Input);
}
} // namespace

Workload::Workload(const std::string &line)
try : normkit_options{}
{
    std::istringstream stream(line);
    const Words words(std::istream_iterator<std::string>(stream), {});
    require(words.size() >= 5, "expected NAME LAYER SHAPE LAYOUT TYPE [OPTION=VALUE...]");
    name = words[0];
    Options options;
    for (size_t i = 1; i < words.size(); ++i)
    {
        description.append(i == 1 ? "" : " ").append(words[i]);
        if (const size_t sign = words[i].find('='); i >= 5)
        {
            options[words[i].substr(0, sign)] = words[i].substr(sign + 1);
        }
    }
    is_composed = words[1] == "lrn-ex";
    kind = is_composed              ? NORMKIT_LOCAL_RESPONSE
           : words[1] == "training" ? NORMKIT_BATCH
                                    : index_in(layers, words[1]) + 1;
    std::istringstream sizes(words[2]);
    for (std::string size; std::getline(sizes, size, 'x');)
    {
        shape.push_back(positive<int64_t>(size));
    }
    layout = static_cast<Layout>(index_in({"nchw", "nhwc", "rows", "c4", "c8"}, words[3]));
    require(shape.size() >= (layout == Layout::Rows ? 2 : 3) && shape.size() <= 5,
            "rows have 2 to 5 axes, images 3 to 5");
    read_options(options, *this);
    const bool has_statistics = words[1] == "batch" || words[1] == "fold" || words[1] == "yuv" || words[1] == "pixels";
    read_operands(options, index_in(types, words[4]), has_statistics, *this);
    require(options.empty(), options.empty() ? "" : "'" + options.begin()->first + "' is not an option");
}
catch (const std::invalid_argument &error)
{
    throw std::invalid_argument("workload '" + line + "': " + error.what());
}

bool Workload::has_wide_parameters() const
{
    const Extent extent = has(Role::Gamma) ? operands.at(Role::Gamma).extent : Extent::Channel;
    return extent == Extent::Sample || extent == Extent::Head;
}

int64_t Workload::elements(size_t first_axis) const
{
    return std::accumulate(shape.begin() + first_axis, shape.end(), int64_t{1}, std::multiplies<>());
}

int64_t Workload::pack() const
{
    const int64_t by_layout[] = {1, channels(), channels(), 4, 8};
    return by_layout[static_cast<size_t>(layout)];
}

Shape Workload::shape_of(Role role) const
{
    const Extent extent = has(role) ? operands.at(role).extent : Extent::Channel;
    Shape sizes = shape;
    for (size_t i = 0; i < shape.size() && extent < Extent::Block; ++i)
    {
        const bool varies = (extent == Extent::Sample && i == 0) || (extent == Extent::Head && i + 2 == shape.size());
        sizes[i] = varies || i == channel_axis() ? shape[i] : 1;
    }
    sizes.back() /= extent == Extent::Block ? block : 1;
    sizes[1] = kind == NORMKIT_PIXELS && role == Role::Input ? pixel_bytes : sizes[1];
    return sizes;
}

Shape Workload::stored_shape(Role role) const
{
    const Extent extent = operands.at(role).extent;
    // Only the input's bias must broadcast.
    if (extent == Extent::Group || extent == Extent::Tensor ||
        (extent == Extent::Channel && primal(role) != Role::InputBias))
    {
        return extent == Extent::Tensor ? Shape{} : Shape{extent == Extent::Group ? groups : channels()};
    }
    Shape sizes = shape_of(role);
    if (is_interleaved(*this, role))
    {
        std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
    }
    else if (layout >= Layout::Packed4)
    {
        sizes[1] /= pack();
        sizes.push_back(pack());
    }
    return sizes;
}

Shape Workload::stored_strides(Role role) const
{
    const Shape sizes = stored_shape(role);
    const size_t token_axis = layout == Layout::Rows ? 1 : sizes.size() - 2;
    Shape strides(sizes.size(), 1);
    for (size_t i = sizes.size(); i-- > 1;)
    {
        const bool has_gap = i - 1 == token_axis && role == Role::Input && token_stride != 0;
        strides[i - 1] = has_gap ? token_stride : strides[i] * sizes[i];
    }
    return strides;
}

Shape Workload::strides_of(Role role) const
{
    Shape strides = stored_strides(role);
    std::rotate(strides.begin() + 1, strides.end() - (is_interleaved(*this, role) ? 1 : 0), strides.end());
    return strides;
}

int64_t Workload::index_of(Role role, int64_t sample, int64_t channel, int64_t position) const
{
    switch (operands.at(role).extent)
    {
    case Extent::Channel:
        return channel;
    case Extent::Sample:
        return sample / (samples() / shape[0]) * channels() + channel;
    case Extent::Head:
        return sample % shape[shape.size() - 2] * channels() + channel;
    case Extent::Group:
        return channel * groups / channels();
    case Extent::Tensor:
        return 0;
    case Extent::Block:
        return (sample * channels() + channel) / block;
    case Extent::Element:
        break;
    }
    if (role == Role::Input && kind == NORMKIT_PIXELS)
    {
        return (sample * positions() + position) * pixel_bytes + (reverses_channels != 0 ? 2 - channel : channel);
    }
    const int64_t dense =
        ((sample * channels() + channel) / pack() * positions() + position) * pack() + channel % pack();
    return role == Role::Input && token_stride != 0 ? dense / token_size() * token_stride + dense % token_size()
                                                    : dense;
}

std::vector<Workload> read_workloads(const std::string &path)
{
    std::ifstream file(path);
    require(file.is_open(), "cannot open " + path);
    std::vector<Workload> workloads;
    for (std::string line; std::getline(file, line);)
    {
        line = line.substr(0, line.find('#'));
        if (line.find_first_not_of(" \t\r") != std::string::npos)
        {
            workloads.emplace_back(line);
        }
    }
    return workloads;
}
} // namespace bench
