#include "benchmark/common/Workload.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <sstream>
#include <stdexcept>

namespace bench
{
namespace
{
// Each list is in the order of its enum.
using Names = std::vector<const char *>;
const Names layer_names = {"batch", "training", "instance", "group", "layer",      "rms",      "l2",  "meanstddev",
                           "lrn",   "lrn-ex",   "fold",     "yuv",   "activation", "multiply", "grn", "pixels"};
const Names type_names = {"f32", "f16", "bf16", "s8", "u8", "s16", "u16"};
const Names extent_names = {"channel", "sample", "head", "group", "tensor"};
const Names activation_names = {"identity", "relu", "relu6", "leaky_relu", "silu", "gelu", "tanh"};

/// On values of order one, a local response with the usual alpha would be too near the identity to check.
constexpr float lrn_deviation = 30.f;

template <typename Enum>
void read_name(const std::string &word, const Names &names, Enum &result)
{
    const auto found = std::find(names.begin(), names.end(), word);
    if (found == names.end())
    {
        std::string message = "'" + word + "' is not one of:";
        for (const char *name : names)
        {
            message.append(" ").append(name);
        }
        throw std::invalid_argument(message);
    }
    result = static_cast<Enum>(found - names.begin());
}

template <typename Number>
void read_positive(const std::string &word, Number &result)
{
    std::istringstream stream(word);
    if (!(stream >> result) || !stream.eof() || word[0] == '-' || result == 0)
    {
        throw std::invalid_argument("'" + word + "' is not a positive number");
    }
}

std::vector<std::string> split(const std::string &text, char separator)
{
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);)
    {
        parts.push_back(part);
    }
    return parts;
}

Parameters usual_parameters(Layer layer)
{
    switch (layer)
    {
    case Layer::Batch:
    case Layer::BatchTraining:
    case Layer::Instance:
    case Layer::Group:
    case Layer::Layer:
    case Layer::Fold:
    case Layer::GlobalResponse:
        return Parameters::Both;
    case Layer::RMS:
        return Parameters::Gamma;
    default:
        return Parameters::None;
    }
}

void read_option(const std::string &option, Workload &w)
{
    using Reader = std::function<void(const std::string &)>;
    const auto name = [](auto &member, const Names &names) -> Reader
    { return [&member, names](const std::string &word) { read_name(word, names, member); }; };
    const auto number = [](auto &member) -> Reader
    { return [&member](const std::string &word) { read_positive(word, member); }; };
    const std::pair<std::string, Reader> readers[] = {
        {"act=", name(w.activation, activation_names)},
        {"add=", name(w.residual, {"none", "before", "sum", "after"})},
        {"beta=", number(w.lrn_beta)},
        {"bias=", name(w.bias_extent, {"channel", "sample"})},
        {"block=", number(w.block)},
        {"bytes=", number(w.pixel_bytes)},
        {"eps=", number(w.epsilon)},
        {"fast_math=", name(w.fast_math, {"0", "1"})},
        {"gate=", name(w.gating, {"none", "before", "after"})},
        {"groups=", number(w.groups)},
        {"history=", name(w.history, {"same", "alternating", "new"})},
        {"inact=", name(w.input_activation, activation_names)},
        {"mean=", number(w.mean)},
        {"norm=", name(w.norm, {"l2", "l1", "max"})},
        {"offset=", name(w.unit_offset, {"0", "1"})},
        {"out=", name(w.output_type, type_names)},
        {"outside=", name(w.epsilon_outside, {"0", "1"})},
        {"params=", name(w.parameters, {"none", "gamma", "both"})},
        {"pass=", name(w.is_backward, {"forward", "backward"})},
        {"per=", name(w.parameter_extent, extent_names)},
        {"ptype=", name(w.parameter_type, type_names)},
        {"reverse=", name(w.reverses_channels, {"0", "1"})},
        {"rtype=", name(w.residual_type, type_names)},
        {"rule=", name(w.l2_rule, {"max_squares", "add_squares", "max_norm", "add_norm"})},
        {"scales=", name(w.scaling, {"none", "in", "out", "both"})},
        {"size=", number(w.window_size)},
        {"std=", number(w.deviation)},
        {"stride=", number(w.token_stride)},
        {"via=", name(w.interface, {"cpp", "c", "loop"})},
        {"window=", name(w.window, {"channels", "width", "plane"})}};
    for (const auto &[key, read] : readers)
    {
        if (option.rfind(key, 0) == 0)
        {
            return read(option.substr(key.size()));
        }
    }
    throw std::invalid_argument("'" + option + "' is not an option");
}

/// What the library would accept, or never see, but the benchmarks cannot lay out or check.
void check_form(const Workload &w)
{
    const auto require = [](bool holds, const char *rule) { holds ? void() : throw std::invalid_argument(rule); };
    const bool is_rows = w.layout == Layout::Rows;
    require(w.interface != Interface::Cpp || !(w.is_fused_form() || w.is_backward), "this form runs through C");
    require(!w.is_backward || std::max(w.input_type, w.output_type) < Type::S8, "only floats have gradients");
    require(w.block == 0 || (is_rows && w.channels() % w.block == 0), "blocks divide rows");
    require(w.parameter_extent != Extent::Head || is_rows, "only rows have heads");
    require(w.parameter_extent != Extent::Group || w.layer == Layer::Group, "only group normalization has groups");
    require(w.parameter_extent != Extent::Sample || w.layer != Layer::BatchTraining, "training spans the samples");
    require(w.layer != Layer::Pixels || (!is_rows && !w.is_packed() && w.token_stride == 0),
            "pixels become nchw or nhwc, and are bytes=3 or 4 apart");
}

/// Leaves out what a backward pass does not need: it is given the stored sum, and with no activation the gradient of
/// a later residual is the output's own.
void keep_what_gradients_need(Workload &w)
{
    if (w.residual == Residual::Before || w.residual == Residual::BeforeWithSum)
    {
        w.input_type = w.residual_type = w.residual_type == w.input_type ? w.input_type : Type::F32;
        w.bias_extent = Extent::None;
    }
    if (w.residual == Residual::Before || (w.residual == Residual::After && w.activation == Activation::Identity))
    {
        w.residual = Residual::None;
    }
}

Workload read_words(const std::vector<std::string> &words)
{
    constexpr size_t first_option = 5;
    if (words.size() < first_option)
    {
        throw std::invalid_argument("expected NAME LAYER SHAPE LAYOUT TYPE [OPTION=VALUE...]");
    }
    Workload w;
    w.name = words[0];
    w.description = std::accumulate(words.begin() + 2, words.end(), words[1],
                                    [](const std::string &text, const std::string &word) { return text + " " + word; });
    read_name(words[1], layer_names, w.layer);
    for (const std::string &extent : split(words[2], 'x'))
    {
        read_positive(extent, w.shape.emplace_back());
    }
    read_name(words[3], {"nchw", "nhwc", "rows", "c4", "c8"}, w.layout);
    read_name(words[4], type_names, w.input_type);
    w.output_type = w.residual_type = w.input_type;
    w.parameters = usual_parameters(w.layer);
    w.deviation = w.is_local_response() ? lrn_deviation : 1.f;
    std::for_each(words.begin() + first_option, words.end(), [&](const std::string &word) { read_option(word, w); });
    if (w.is_backward)
    {
        keep_what_gradients_need(w);
    }
    if ((w.is_packed() || w.is_fused_form() || w.is_backward) && w.description.find(" via=") == std::string::npos)
    {
        w.interface = Interface::C;
    }

    if (w.shape.size() < (w.layout == Layout::Rows ? 2 : 3) || w.shape.size() > 5)
    {
        throw std::invalid_argument("rows have 2 to 5 axes, and images 3 to 5");
    }
    const bool has_tokens = w.layout == Layout::ChannelsLast || (w.layout == Layout::Rows && w.shape.size() >= 3);
    if (w.token_stride != 0 && (!has_tokens || w.token_stride < w.token_size()))
    {
        throw std::invalid_argument("a stride needs nhwc or rows of 3 axes or more, and steps over a pixel or a token");
    }
    if (w.is_packed() && (w.channels() % w.pack() != 0 || w.interface != Interface::C))
    {
        throw std::invalid_argument("a packed layout needs whole packs of channels, and runs through C");
    }
    if (w.layer == Layer::MeanStdDev && w.layout == Layout::ChannelsFirst)
    {
        throw std::invalid_argument("meanstddev works along the fastest axis, so its layout is rows or nhwc");
    }
    check_form(w);
    return w;
}
} // namespace

size_t Workload::elements_from(size_t axis) const
{
    return std::accumulate(shape.begin() + axis, shape.end(), size_t{1}, std::multiplies<>());
}

size_t Workload::pack() const
{
    const size_t by_layout[] = {1, channels(), channels(), 4, 8};
    return by_layout[static_cast<size_t>(layout)];
}

std::vector<size_t> Workload::stored_shape() const
{
    std::vector<size_t> stored = shape;
    if (layout == Layout::ChannelsLast)
    {
        std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
    }
    if (is_packed())
    {
        stored[1] /= pack();
        stored.push_back(pack());
    }
    return stored;
}

std::vector<size_t> Workload::stored_strides(bool is_input) const
{
    const std::vector<size_t> stored = stored_shape();
    const size_t token_axis = layout == Layout::Rows ? 1 : stored.size() - 2;
    std::vector<size_t> strides(stored.size(), 1);
    for (size_t axis = stored.size() - 1; axis-- > 0;)
    {
        strides[axis] =
            axis == token_axis && is_input && token_stride != 0 ? token_stride : strides[axis + 1] * stored[axis + 1];
    }
    return strides;
}

std::vector<size_t> Workload::shape_of(Extent extent) const
{
    if (extent == Extent::Group)
    {
        return {groups};
    }
    Workload smaller = *this;
    for (size_t axis = 0; axis < shape.size(); ++axis)
    {
        const bool is_channel = axis == (layout == Layout::Rows ? shape.size() - 1 : 1);
        const bool varies = is_channel || (extent == Extent::Sample && axis == 0) ||
                            (extent == Extent::Head && axis + 2 == shape.size());
        smaller.shape[axis] = varies ? shape[axis] : 1;
    }
    return extent == Extent::Tensor ? std::vector<size_t>{} : smaller.stored_shape();
}

size_t Workload::count_of(Extent extent) const
{
    return index_in(extent, samples() - 1, channels() - 1) + 1;
}

size_t Workload::index_in(Extent extent, size_t sample, size_t channel) const
{
    switch (extent)
    {
    case Extent::Sample:
        return sample / (samples() / shape[0]) * channels() + channel;
    case Extent::Head:
        return sample % shape[shape.size() - 2] * channels() + channel;
    case Extent::Group:
        return channel * groups / channels();
    case Extent::Tensor:
        return 0;
    default:
        return channel;
    }
}

bool Workload::is_fused_form() const
{
    return layer >= Layer::GlobalResponse || parameter_extent != Extent::Channel || bias_extent != Extent::None ||
           gating != Gating::None || scaling != Scaling::None || block != 0 || norm != Norm::L2 || epsilon_outside ||
           residual_type != input_type || std::max(input_type, output_type) >= Type::S16;
}

const char *name_of(Activation activation)
{
    return activation_names[static_cast<size_t>(activation)];
}

size_t size_of(Type type)
{
    return type == Type::F32 ? 4 : type == Type::S8 || type == Type::U8 ? 1 : 2;
}

Workload parse_workload(const std::string &line)
{
    std::vector<std::string> words;
    std::istringstream stream(line);
    for (std::string word; stream >> word;)
    {
        words.push_back(word);
    }
    try
    {
        return read_words(words);
    }
    catch (const std::invalid_argument &error)
    {
        throw std::invalid_argument("workload '" + line + "': " + error.what());
    }
}

std::vector<Workload> parse_workloads(const std::string &text)
{
    std::vector<Workload> workloads;
    for (const std::string &line : split(text, '\n'))
    {
        const std::string content = line.substr(0, line.find('#'));
        if (content.find_first_not_of(" \t\r") != std::string::npos)
        {
            workloads.push_back(parse_workload(content));
        }
    }
    return workloads;
}
} // namespace bench
