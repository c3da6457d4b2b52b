#pragma once

/// @file
/// The one description of a layer and its tensors, into which every front translates its own.

#include "src/core/plan/Error.h"
#include "src/core/plan/Kinds.h"

#include <vector>

namespace normkit
{
constexpr size_t max_rank = 16;

/// One bit for each axis. Axis 0 is the one that varies fastest in a dense tensor, so NumPy's last.
using AxisSet = uint32_t;

constexpr AxisSet axes_from(size_t first, size_t count)
{
    return ((1U << count) - 1) << first;
}

constexpr bool contains(AxisSet axes, size_t axis)
{
    return (axes >> axis & 1) != 0;
}

struct Shape
{
    /// 1 past the rank, which is what broadcasting takes it to be.
    size_t operator[](size_t axis) const { return axis < rank ? sizes[axis] : 1; }
    void append(size_t size) { sizes[rank++] = size; }
    bool operator==(const Shape &other) const
    {
        bool is_equal = rank == other.rank;
        for (size_t axis = 0; is_equal && axis < rank; ++axis)
        {
            is_equal = sizes[axis] == other.sizes[axis];
        }
        return is_equal;
    }

    size_t rank = 0;
    std::array<size_t, max_rank> sizes;
};

/// A tensor, without its memory.
struct View
{
    /// Leaves the arrays unset, since a front fills them on every new shape.
    explicit View(Operand role) : operand(role) {}

    /// 0 where the size is 1.
    size_t stride(size_t axis) const { return shape[axis] > 1 ? strides[axis] : 0; }
    bool is_float() const { return normkit::is_float(encoding.storage); }

    /// Whatever else the front compares, to know the tensor again.
    std::array<uint64_t, 4> signature;
    Operand operand;
    bool is_dense = false; ///< If a front sets it, validation fills in the strides.
    bool is_open = false;  ///< An output whose type and shape validation is to choose.
    size_t element_size;   ///< Set by validation, as are the next two.
    size_t span;           ///< Bytes from the first element to the end of the last.
    size_t count;
    Encoding encoding;
    const char *type_name;      ///< The front's, which is one pointer for each of its types.
    const char *name = nullptr; ///< What validation's messages call it, or null for the operand's name.
    Shape shape;
    std::array<size_t, max_rank> strides; ///< In bytes.
};

/// Where L2 normalization applies epsilon to S, the sum of squares.
enum class L2Rule
{
    MaxSquares, ///< x / sqrt(max(S, epsilon))
    AddSquares, ///< x / sqrt(S + epsilon)
    MaxNorm,    ///< x / max(sqrt(S), epsilon)
    AddNorm     ///< x / (sqrt(S) + epsilon)
};

/// Whose definition of running statistics, or of an even window, to follow.
enum class Convention
{
    Onnx,
    PyTorch
};

/// A layer's options. Each kind reads only its own.
struct Options
{
    struct Window
    {
        size_t size = 5;
        float alpha = 0.f;
        float beta = 0.f;
        float kappa = 0.f;
        bool divides_alpha = true;                 ///< By the number of elements in the window.
        bool is_planar = false;                    ///< Whether it spans two axes, when the tensor has them.
        decltype(ResponseWindow::border) border{}; ///< Of given squares.
    };

    Kind kind = Kind::Batch;
    float epsilon = 0.f;
    float scale = 1.f; ///< Multiplies the result before the later residual and the activation.
    Activation activation{};
    float gamma = 1.f;        ///< Stands in for a missing gamma tensor.
    float beta = 0.f;         ///< Stands in for a missing beta tensor.
    bool unit_offset = false; ///< Scale by 1 + gamma.
    bool fast_math = false;
    bool gate_first = false;
    bool epsilon_outside = false;   ///< Divide by the deviation plus epsilon.
    bool reverses_channels = false; ///< Of pixels.
    Activation input_activation{};  ///< Of global response normalization.
    Norm norm = Norm::L2;
    size_t num_groups = 1;
    L2Rule l2_rule = L2Rule::MaxSquares;
    Convention convention = Convention::Onnx;
    float momentum = 0.f;
    Window window{};
};

/// How a front's shapes are to be read and printed.
enum class ShapeStyle
{
    /// Ranks count, and messages put the slowest axis first. Gamma and beta broadcast if they fit in no other way.
    NumPy,
    /// Shapes have dropped their slowest axes of size 1, and messages put the fastest first.
    Acl,
    /// The same, but gamma and beta always broadcast. With those axes dropped, their shapes cannot say so themselves.
    AclBroadcasting
};

class Description
{
public:
    /// Forgets the tensors, and keeps the room for them.
    void clear()
    {
        _views.clear();
        _present = given = 0;
        num_given = 0;
        is_backward = false;
    }
    void reserve(size_t num_views) { _views.reserve(num_views); }
    /// A view for the front to fill. It lasts until the next is added.
    View &add(Operand operand)
    {
        _positions[operand] = static_cast<uint8_t>(_views.size());
        _present |= set_of(operand);
        return _views.emplace_back(operand);
    }
    /// The names are the caller's, and must not be read after the call that gave them.
    void forget_names()
    {
        for (View &view : _views)
        {
            view.name = nullptr;
        }
    }
    /// Says which axes the caller named (see `KindRule::Axes`), and which are the batch, of `rank` in all.
    void set_axes(AxisSet named, AxisSet batch, size_t rank);

    const KindRule &rule() const { return rule_of(options.kind); }
    /// The operands that have views. After validation, those include implied outputs.
    OperandSet present() const { return _present; }
    bool has(Operand operand) const { return (_present & set_of(operand)) != 0; }
    /// What input + bias + residual is rounded to.
    Storage sum_storage() const
    {
        const Storage input = (*this)[Input].encoding.storage;
        return has(ResidualBefore) && (*this)[ResidualBefore].encoding.storage != input ? Storage::F32 : input;
    }
    /// The given operands whose memory a run writes to.
    OperandSet overwritten() const;
    const View &operator[](Operand operand) const { return _views[_positions[operand]]; }
    View &operator[](Operand operand) { return _views[_positions[operand]]; }
    /// In the order in which they were added.
    const std::vector<View> &views() const { return _views; }

    /// Throws an error that starts with the layer's name.
    [[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void refuse(const char *format, ...) const;
    /// The same, where dense copies of the tensors would be accepted.
    [[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void refuse_strides(const char *format, ...) const;
    const char *name_of(Operand operand) const;
    /// Drops the axes that the front's shapes do.
    void tidy(Shape &any) const;
    /// Such as "(7, 7, 512)".
    std::string text_of(const Shape &any) const;

    Options options;
    ShapeStyle style = ShapeStyle::NumPy;
    AxisSet reduced = 0;  ///< One group, or one window, spans these.
    AxisSet channels = 0; ///< The channels are numbered through these. Group normalization splits them.
    AxisSet kept = 0;     ///< The rest.

    // Set by validation:
    OperandSet given = 0; ///< The operands that the front added. Their views come first.
    size_t num_given = 0;
    bool is_backward = false;
    Shape shape; ///< The output's.

private:
    OperandSet _present = 0;
    std::array<uint8_t, num_operands> _positions;
    std::vector<View> _views;
};
} // namespace normkit
