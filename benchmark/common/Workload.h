#pragma once

/// @file
/// One benchmark case, as a line of text describes it. benchmark/README.md gives the format.

#include "arm_compute/normkit.h"
#include "src/core/plan/Operands.h"

#include <map>
#include <string>
#include <vector>

namespace bench
{
using Role = normkit::Operand;
using Shape = std::vector<int64_t>;

inline bool is_output(Role role)
{
    return normkit::operand_rules[role].direction == normkit::OperandRule::Written;
}

/// The operand of a gradient, or else the role itself.
inline Role primal(Role role)
{
    return normkit::operand_rules[role].primal != 0 ? normkit::first_of(normkit::operand_rules[role].primal) : role;
}

enum class Layout
{
    ChannelsFirst,
    ChannelsLast,
    Rows,    ///< The last axis plays the part of the channels.
    Packed4, ///< N, C/4, the spatial axes, and 4 channels.
    Packed8
};

/// What an operand has a value for.
enum class Extent
{
    Channel,
    Sample, ///< Each channel of each index along the first axis.
    Head,   ///< Each element of the last two axes of rows.
    Group,
    Tensor,
    Block,  ///< Each block of a dynamic output.
    Element ///< Such an operand is a stream.
};

/// The shapes that a traced layer has run on before.
enum class History
{
    Same,
    Alternating, ///< This one and three others, in turn.
    New          ///< Many others, and never this one.
};

/// The layer's options, its operands, and how they lie in memory.
struct Workload : normkit_options
{
    struct Operand
    {
        normkit_type type;
        Extent extent = Extent::Element;
    };

    /// Throws `std::invalid_argument`, quoting the line, if it is not a workload.
    explicit Workload(const std::string &line);

    std::string name;
    std::string description; ///< The line without its name.
    Shape shape;             ///< Slowest first. An image's is N, C and its spatial axes, whatever its layout.
    Layout layout{};
    std::map<Role, Operand> operands;
    float deviation = 1.f;    ///< The input's.
    float mean = 0.5f;        ///< The input's, in deviations.
    int64_t block = 0;        ///< How many elements of a dynamic output share a scale.
    int64_t pixel_bytes = 3;  ///< Of a camera frame.
    int64_t token_stride = 0; ///< Elements from one of the input's tokens or pixels to the next, or 0 if it is dense.
    bool is_via_cpp = false;  ///< It runs through the class that ACL has too, and not through C.
    bool is_composed = false; ///< The class is `NENormalizationLayerEx`.
    History history = History::Same;

    bool has(Role role) const { return operands.count(role) != 0; }
    bool is_stream(Role role) const { return operands.at(role).extent == Extent::Element; }
    bool is_backward() const { return has(Role::OutputGradient); }
    bool is_training() const { return kind == NORMKIT_BATCH && !has(Role::Mean); }
    bool is_over_channels() const { return kind >= NORMKIT_LAYER && kind <= NORMKIT_MEAN_STDDEV; }
    /// Whether gamma and beta vary along more than the channels, which the peers' norms do not allow.
    bool has_wide_parameters() const;

    /// Every tensor is samples x channels x positions. Rows are samples with one position.
    int64_t samples() const { return elements() / channels() / positions(); }
    int64_t channels() const { return shape[channel_axis()]; }
    int64_t positions() const { return layout == Layout::Rows ? 1 : elements(2); }
    int64_t elements(size_t first_axis = 0) const;
    size_t channel_axis() const { return layout == Layout::Rows ? shape.size() - 1 : 1; }
    /// How many channels of one position lie side by side.
    int64_t pack() const;
    /// The elements of a token of rows (all that follows axis 1), or of a pixel.
    int64_t token_size() const { return layout == Layout::Rows ? elements(2) : channels(); }

    /// An operand's sizes along the axes of `shape`. Values for each group or for the whole tensor count as repeated
    /// for each channel.
    Shape shape_of(Role role) const;
    /// Its shape in the order of memory, slowest first, and the steps of that in elements.
    /// @{
    Shape stored_shape(Role role) const;
    Shape stored_strides(Role role) const;
    /// @}
    /// A stream's steps along the axes of `shape`, unless it is packed.
    Shape strides_of(Role role) const;
    /// Where an operand keeps its value for an element.
    int64_t index_of(Role role, int64_t sample, int64_t channel, int64_t position = 0) const;
};

/// The workloads of a file with one on each line. Blank lines, and what follows a `#`, are skipped.
std::vector<Workload> read_workloads(const std::string &path);
} // namespace bench
