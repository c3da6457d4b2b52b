#pragma once

/// @file
/// One benchmark case, as a line of text describes it. benchmark/README.md gives the format.

#include <cstddef>
#include <string>
#include <vector>

namespace bench
{
enum class Layer
{
    Batch,
    BatchTraining,
    Instance,
    Group,
    Layer,
    RMS,
    L2,
    MeanStdDev,
    LRN,
    ComposedLRN,
    Fold,
    PlanarYUV,
    Activation,
    Multiply,
    GlobalResponse,
    Pixels
};

enum class Layout
{
    ChannelsFirst,
    ChannelsLast,
    Rows,    ///< The last axis plays the part of the channels.
    Packed4, ///< N, C/4, the spatial axes, and 4 channels.
    Packed8
};

enum class Interface
{
    Cpp,
    C,
    Loop ///< What someone without a library would write for RGBA pixels.
};

/// The shapes that a traced layer has run on before.
enum class History
{
    Same,
    Alternating, ///< This one and three others, in turn.
    New          ///< Many others, and never this one.
};

enum class Type
{
    F32,
    F16,
    BF16,
    S8,
    U8,
    S16,
    U16
};

enum class Activation
{
    Identity,
    Relu,
    Relu6,
    LeakyRelu,
    Silu,
    Gelu,
    Tanh
};

enum class Residual
{
    None,
    Before,
    BeforeWithSum, ///< The sum is written too.
    After
};

enum class Parameters
{
    None,
    Gamma,
    Both
};

/// What an operand that is smaller than the input has a value for.
enum class Extent
{
    Channel,
    Sample, ///< Each channel of each index along the first axis.
    Head,   ///< Each element of the last two axes of rows.
    Group,
    Tensor,
    None ///< There is no such operand.
};

enum class Gating
{
    None,
    Before,
    After
};

/// Which integer tensors have a scale for each channel.
enum class Scaling
{
    None,
    Input,
    Output,
    Both
};

/// In the order of `arm_compute::VectorNorm` and `normkit_norm`.
enum class Norm
{
    L2,
    L1,
    Max
};

/// In the order of `arm_compute::L2EpsilonRule` and `normkit_l2_rule`.
enum class L2Rule
{
    MaxSquares,
    AddSquares,
    MaxNorm,
    AddNorm
};

/// In the order of `normkit_window`.
enum class Window
{
    Channels,
    Width,
    Plane
};

constexpr float leaky_relu_slope = 0.01f;
constexpr float lrn_alpha = 1e-4f;
constexpr float lrn_kappa = 1.f;

struct Workload
{
    std::string name;
    std::string description; ///< The line without its name.
    Layer layer{};
    std::vector<size_t> shape; ///< Slowest first. An image's is N, C and its spatial axes, whatever its layout.
    Layout layout{};
    Type input_type{};
    Type output_type{};
    Type parameter_type = Type::F32;
    Type residual_type{};
    Parameters parameters = Parameters::None;
    Extent parameter_extent = Extent::Channel;
    Extent bias_extent = Extent::None;
    Gating gating = Gating::None;
    Scaling scaling = Scaling::None;
    size_t block = 0; ///< How many elements of a dynamic output share a scale, or 0 if it is not dynamic.
    Norm norm = Norm::L2;
    bool epsilon_outside = false;
    size_t pixel_bytes = 3;
    bool reverses_channels = false;
    Activation input_activation = Activation::Identity;
    Activation activation = Activation::Identity;
    Residual residual = Residual::None;
    float epsilon = 1e-5f;
    float deviation = 1.f; ///< The input's.
    float mean = 0.5f;     ///< The input's, in deviations.
    size_t groups = 1;
    bool unit_offset = false;
    bool fast_math = false;
    size_t token_stride = 0; ///< Elements from one of the input's tokens or pixels to the next, or 0 if it is dense.
    L2Rule l2_rule = L2Rule::MaxSquares;
    Window window = Window::Channels;
    size_t window_size = 5;
    float lrn_beta = 0.75f;
    Interface interface = Interface::Cpp;
    History history = History::Same;
    /// Then a residual that is added before stands for the stored sum's own gradient, and the input is that sum.
    bool is_backward = false;

    /// Every tensor is samples x channels x positions. Rows are samples with one position.
    size_t samples() const { return elements() / channels() / positions(); }
    size_t channels() const { return layout == Layout::Rows ? shape.back() : shape[1]; }
    size_t positions() const { return layout == Layout::Rows ? 1 : elements_from(2); }
    size_t elements() const { return elements_from(0); }
    size_t elements_from(size_t axis) const;
    /// How many channels of one position lie side by side.
    size_t pack() const;
    bool is_packed() const { return layout == Layout::Packed4 || layout == Layout::Packed8; }
    /// The elements of a token of rows (all that follows axis 1), or of a pixel.
    size_t token_size() const { return layout == Layout::Rows ? elements_from(2) : channels(); }

    /// The shape in the order of memory, slowest first.
    std::vector<size_t> stored_shape() const;
    /// The steps of `stored_shape`, in elements. Only the input has the token stride.
    std::vector<size_t> stored_strides(bool is_input) const;

    /// The stored shape of an operand with that extent, and its index for a sample and a channel.
    /// @{
    std::vector<size_t> shape_of(Extent extent) const;
    size_t count_of(Extent extent) const;
    size_t index_in(Extent extent, size_t sample, size_t channel) const;
    /// @}

    /// Whether it has one of the forms that the benchmarks run through C alone.
    bool is_fused_form() const;
    bool adds_before() const { return !is_backward && residual != Residual::None && residual != Residual::After; }
    bool is_over_channels() const { return layer >= Layer::Layer && layer <= Layer::MeanStdDev; }
    bool has_given_statistics() const
    {
        return layer == Layer::Batch || layer == Layer::Fold || layer == Layer::PlanarYUV || layer == Layer::Pixels;
    }
    bool is_local_response() const { return layer == Layer::LRN || layer == Layer::ComposedLRN; }
};

/// The name that PyTorch and normkit's C interface give the activation.
const char *name_of(Activation activation);

size_t size_of(Type type);

/// Throws `std::invalid_argument`, quoting the line, if it is not a workload.
Workload parse_workload(const std::string &line);

/// The workloads of a text with one on each line. Blank lines, and what follows a `#`, are skipped.
std::vector<Workload> parse_workloads(const std::string &text);
} // namespace bench
