#pragma once

/// @file
/// From ACL's options and tensor infos to the engine's description.

#include "arm_compute/core/LayerDescriptor.h"
#include "src/core/plan/Description.h"

namespace arm_compute::detail
{
/// The operands that ids stand for in a layer. Its `input_bias` is one of two.
inline normkit::OperandSet operands_with_ids(const LayerDescriptor &layer)
{
    return normkit::all_operands &
           ~normkit::set_of(layer.kind == LayerKind::FuseBatch ? normkit::InputBias : normkit::Bias);
}

/// Tensors or tensor infos, side by side in the order of `normkit::Operand`, as are the views that describe them.
template <typename T>
struct ByOperand
{
    ByOperand() = default;
    template <typename Derived>
    ByOperand(const LayerDescriptor &layer, const Operands<Derived> &by_id)
    {
        for (const normkit::Operand operand : normkit::OperandsIn(operands_with_ids(layer)))
        {
            append(operand, by_id.find(normkit::operand_rules[operand].pack_id));
        }
    }

    /// Ignores null. Operands must come in their order.
    void append(normkit::Operand operand, const T *value)
    {
        all[count] = value;
        count += value != nullptr ? 1 : 0;
        given |= value != nullptr ? normkit::set_of(operand) : 0;
    }
    size_t position_of(normkit::Operand operand) const
    {
        return __builtin_popcount(given & (normkit::set_of(operand) - 1));
    }
    const T &operator[](normkit::Operand operand) const { return *all[position_of(operand)]; }

    normkit::OperandSet given = 0;
    size_t count = 0;
    std::array<const T *, normkit::num_operands> all;
};

/// The axes that a layer names (see `normkit::KindRule::Axes`) in a tensor of some layout.
normkit::AxisSet named_axes(const LayerDescriptor &layer, DataLayout data_layout);

/// A layer with its tensors' infos, as `normkit::PlanCache` takes it. It borrows both.
class InfoCall
{
public:
    InfoCall(const LayerDescriptor &layer, const ByOperand<ITensorInfo> &infos) : _layer(layer), _infos(infos) {}

    size_t digest() const
    {
        if ((_infos.given & normkit::set_of(normkit::Input)) == 0)
        {
            return 0;
        }
        const TensorShape &shape = _infos.all[0]->tensor_shape();
        return shape[0] + (shape[1] << 8) + (shape[2] << 16) + (shape[3] << 24);
    }

    [[gnu::always_inline]] bool matches(const normkit::Description &description) const
    {
        if (description.given != _infos.given)
        {
            return false;
        }
        const normkit::View *view = description.views().data();
        const ITensorInfo *const *info = _infos.all.data();
        for (size_t left = _infos.count; left != 0; --left)
        {
            if (!matches(*view++, **info++))
            {
                return false;
            }
        }
        return !_layer.takes_squares || description.options.window.border == border();
    }

    /// Refuses what the engine has no words for, such as types that no layer takes.
    void describe(normkit::Description &description) const;

private:
    static uint64_t type_and_layout(const ITensorInfo &info)
    {
        return static_cast<uint32_t>(info.data_type()) | uint64_t{static_cast<uint32_t>(info.data_layout())} << 32;
    }
    static uint64_t quantization_of(const ITensorInfo &info);

    [[gnu::always_inline]] static bool matches(const normkit::View &view, const ITensorInfo &info)
    {
        // Every run compares every operand, so this goes two entries at a time and takes no branch.
        using Pair = size_t __attribute__((vector_size(2 * sizeof(size_t))));
        const auto differences = [](const size_t *mine, const size_t *theirs)
        {
            const auto at = [&](size_t first) {
                return Pair{mine[first], mine[first + 1]} ^ Pair { theirs[first], theirs[first + 1] };
            };
            static_assert(MAX_DIMS == 6);
            return at(0) | at(2) | at(4);
        };
        const Pair difference = differences(view.shape.sizes.data(), &info.tensor_shape()[0]) |
                                differences(view.strides.data(), &info.strides_in_bytes()[0]);
        return (difference[0] | difference[1]) == 0 && view.signature[0] == type_and_layout(info) &&
               (view.is_float() || view.signature[1] == quantization_of(info));
    }

    decltype(normkit::ResponseWindow::border) border() const;
    void describe_options(normkit::Description &description) const;
    void describe_axes(normkit::Description &description) const;
    void describe_tensor(normkit::Operand operand, const ITensorInfo &info, normkit::Description &description) const;

    const LayerDescriptor &_layer;
    const ByOperand<ITensorInfo> &_infos;
};

/// The infos of the outputs that a caller left to the layer.
class OpenOutputs
{
public:
    /// Validates the layer, and points those of `infos` that are not initialised at initialised copies.
    OpenOutputs(const LayerDescriptor &layer, ByOperand<ITensorInfo> &infos);

    /// Initialises the caller's own.
    void commit() const;

private:
    std::vector<std::pair<ITensorInfo *, std::unique_ptr<ITensorInfo>>> _originals_and_copies;
};
} // namespace arm_compute::detail
