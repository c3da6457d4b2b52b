#include "benchmark/common/CCall.h"

#include "benchmark/common/Calls.h"

#include <stdexcept>

namespace bench
{
namespace
{
normkit_options options_of(const Workload &w)
{
    // In the order of `Layer`. The composed LRN is a C++ class, so C runs the plain one in its place.
    const normkit_kind kinds[] = {
        NORMKIT_BATCH,      NORMKIT_BATCH,      NORMKIT_INSTANCE,    NORMKIT_GROUP,          NORMKIT_LAYER,
        NORMKIT_RMS,        NORMKIT_L2,         NORMKIT_MEAN_STDDEV, NORMKIT_LOCAL_RESPONSE, NORMKIT_LOCAL_RESPONSE,
        NORMKIT_FUSE_BATCH, NORMKIT_PLANAR_YUV, NORMKIT_ACTIVATION,  NORMKIT_MULTIPLY,       NORMKIT_GLOBAL_RESPONSE,
        NORMKIT_PIXELS};
    normkit_options options;
    require(normkit_options_init(&options, sizeof(options), kinds[static_cast<size_t>(w.layer)]));
    require(normkit_options_set_activation(&options, name_of(w.activation)));
    require(normkit_options_set_input_activation(&options, name_of(w.input_activation)));
    options.axis = w.layout == Layout::ChannelsFirst ? 1 : -1;
    options.axes = w.is_packed() ? 1U << 1 | 1U << w.shape.size() : 0;
    options.fast_math = w.fast_math;
    options.groups = static_cast<int32_t>(w.groups);
    options.epsilon = w.epsilon;
    options.unit_offset = w.unit_offset;
    options.gate_first = w.gating == Gating::Before;
    options.epsilon_outside = w.epsilon_outside;
    options.reverses_channels = w.reverses_channels;
    options.norm = static_cast<normkit_norm>(w.norm);
    options.l2_rule = static_cast<normkit_l2_rule>(w.l2_rule);
    options.window = static_cast<normkit_window>(w.window);
    options.window_size = static_cast<int32_t>(w.window_size);
    options.alpha = lrn_alpha;
    options.beta = w.lrn_beta;
    options.kappa = lrn_kappa;
    return options;
}

class Created : public CDescription
{
public:
    explicit Created(const Problem &problem) : CDescription(problem)
    {
        require(normkit_create(&options, tensors.data(), tensors.size(), &_layer));
    }
    ~Created() { normkit_destroy(_layer); }

    void run() const { require(normkit_run(_layer, tensors.data(), tensors.size())); }

private:
    normkit_layer *_layer = nullptr;
};
} // namespace

void require(normkit_status status)
{
    if (status != NORMKIT_OK)
    {
        throw std::runtime_error(normkit_last_error());
    }
}

CDescription::CDescription(const Problem &problem) : options(options_of(problem.workload))
{
    bind(problem);
}

void CDescription::bind(const Problem &problem)
{
    const Workload &w = problem.workload;
    const auto as_signed = [](const std::vector<size_t> &values)
    { return std::vector<int64_t>(values.begin(), values.end()); };
    _input_strides = as_signed(w.stored_strides(true));
    tensors.clear();
    for (const auto &[role, buffer] : problem.buffers)
    {
        const std::vector<int64_t> &shape = _shapes[role] = as_signed(stored_shape(w, role));
        normkit_tensor &tensor = tensors.emplace_back(
            normkit_dense(static_cast<normkit_role>(role), static_cast<normkit_type>(buffer.type()), buffer.data(),
                          static_cast<int32_t>(shape.size()), shape.data()));
        tensor.scale = buffer.scale();
        tensor.zero_point = buffer.zero_point();
        tensor.strides = role == Role::Input && w.token_stride != 0 ? _input_strides.data() : nullptr;
    }
}

Call c_call(const Problem &problem, const Rehearsal &rehearsal)
{
    return rehearsed<Created>(problem, rehearsal);
}
} // namespace bench
