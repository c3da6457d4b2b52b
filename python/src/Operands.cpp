#include "python/src/Operands.h"

#include "python/src/Copy.h"
#include "python/src/LayerCache.h"

#include <algorithm>

namespace normkit::python
{
namespace
{
/// The gradients that arrive are not among these, since they may have any strides.
bool is_stream(normkit_role role)
{
    return role <= NORMKIT_RESIDUAL_AFTER || role == NORMKIT_INPUT_BIAS || role == NORMKIT_GATE ||
           (role >= NORMKIT_INPUT_GRADIENT && role <= NORMKIT_GATE_GRADIENT);
}

bool is_only_written(normkit_role role)
{
    return role == NORMKIT_OUTPUT || role == NORMKIT_SUM || role == NORMKIT_SCALES ||
           (role >= NORMKIT_INPUT_GRADIENT && role <= NORMKIT_BETA_GRADIENT);
}

/// For a layer that has no activation of its own, so that a second pass applies it in place. The two need not accept
/// the same strides, so the second is checked first: a refusal, which leads to a retry, must come before any write.
normkit_status compute_then_activate(const normkit_context &context, normkit_options options,
                                     const normkit_tensor *tensors, size_t count)
{
    normkit_options activation = options;
    activation.kind = NORMKIT_ACTIVATION;
    options.activation = NORMKIT_IDENTITY;
    normkit_tensor result = tensors[1];
    result.role = NORMKIT_INPUT;

    normkit_layer *created = nullptr;
    normkit_status status = normkit_create(&activation, &result, 1, &created);
    const OwnedLayer second(created, normkit_destroy);
    status = status != NORMKIT_OK ? status : compute_with_cache(context, options, tensors, count);
    return status != NORMKIT_OK ? status : normkit_run_in(&context, second.get(), &result, 1);
}
} // namespace

void Operands::copy(Operand &operand, const View *order, bool may_use_output)
{
    auto copy = std::make_unique<Operand::Copy>();
    // A new result has room for the input's copy, and the layer can run in place there. So it is with their gradients.
    const normkit_role role = operand.role == NORMKIT_INPUT ? NORMKIT_OUTPUT : NORMKIT_INPUT_GRADIENT;
    const Operand *host = std::find_if(begin(), end(), [role](const Operand &each) { return each.role == role; });
    if (may_use_output && (operand.role == NORMKIT_INPUT || operand.role == NORMKIT_OUTPUT_GRADIENT) && host != end() &&
        !host->copy && host->given->type == operand.given->type &&
        host->given->is_contiguous_along(order->contiguous_axis()))
    {
        copy->view = *host->given;
    }
    else
    {
        copy->view = *operand.given;
        copy->memory = allocate(copy->view, order);
    }
    if (!is_only_written(operand.role))
    {
        copy_elements(*operand.given, copy->view, *_context);
    }
    operand.copy = std::move(copy);
}

void Operands::make_copies(Attempt attempt, bool has_common_shape, bool is_output_new)
{
    const auto needs_copy = [attempt](const View &view)
    { return !view.is_regular() || (attempt == Attempt::Gapped && !view.is_dense()); };
    const bool aligns = attempt == Attempt::Misaligned && has_common_shape;
    if (needs_copy(leader().view()) || (aligns && leader().view().contiguous_axis() == 0))
    {
        copy(leader(), nullptr, false);
    }
    const View &order = leader().view();
    for (Operand &operand : _all)
    {
        const View &view = operand.view();
        const bool follows =
            has_common_shape && (is_stream(operand.role) || (&operand == &output() && is_transposed()));
        if (&operand != &leader() &&
            (needs_copy(view) || (aligns && follows && !view.is_contiguous_along(order.contiguous_axis()))))
        {
            copy(operand, follows ? &order : nullptr, follows && (is_output_new || &leader() == &input()));
        }
    }
}

bool Operands::is_transposed()
{
    const View &follower = (&leader() == &input() ? output() : input()).view();
    return !follower.is_contiguous_along(leader().view().contiguous_axis()) && follower.contiguous_axis() != 0 &&
           !follower.has_stride(0);
}

normkit_status Operands::try_layer(const normkit_options &options)
{
    std::array<std::array<int64_t, NORMKIT_MAX_RANK>, capacity> strides;
    std::array<normkit_tensor, capacity> tensors;
    for (size_t index = 0; index < _all.size(); ++index)
    {
        const Operand &operand = _all[index];
        const View &view = operand.view();
        const bool is_dense = view.is_dense();
        for (int32_t axis = 0; axis < view.rank && !is_dense; ++axis)
        {
            strides[index][axis] = view.strides[axis] / view.element_size();
        }
        tensors[index] = {sizeof(normkit_tensor),
                          operand.role,
                          view.type,
                          view.rank,
                          NORMKIT_HOST_POINTER,
                          operand.zero_point,
                          operand.scale,
                          0,
                          view.shape.data(),
                          is_dense ? nullptr : strides[index].data(),
                          view.data,
                          0,
                          operand.name};
    }
    if (options.kind != NORMKIT_LOCAL_RESPONSE || options.activation == NORMKIT_IDENTITY)
    {
        return compute_with_cache(*_context, options, tensors.data(), _all.size());
    }
    return compute_then_activate(*_context, options, tensors.data(), _all.size());
}

normkit_status Operands::compute(const normkit_context &context, const normkit_options &options, bool is_output_new)
{
    _context = &context;
    const bool has_common_shape = options.kind != NORMKIT_PIXELS;
    // A refusal takes as long as a small layer, and the library's walk across a gradient's rows longer than a copy.
    const Attempt first = has_common_shape && is_transposed() ? Attempt::Misaligned : Attempt::Irregular;
    normkit_status status = NORMKIT_UNSUPPORTED_STRIDES;
    for (const Attempt attempt : {Attempt::Irregular, Attempt::Misaligned, Attempt::Gapped})
    {
        if (status == NORMKIT_UNSUPPORTED_STRIDES && attempt >= first)
        {
            make_copies(attempt, has_common_shape, is_output_new);
            status = try_layer(options);
        }
    }
    for (size_t index = 0; index < _all.size() && status == NORMKIT_OK; ++index)
    {
        if (const Operand &operand = _all[index]; operand.is_written && operand.copy)
        {
            copy_elements(operand.copy->view, *operand.given, *_context);
        }
    }
    return status;
}
} // namespace normkit::python
