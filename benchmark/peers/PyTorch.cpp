/// @file
/// PyTorch's eager operators, called from C++ so that no interpreter is timed. with_torch.py has the fused forms.

#include "benchmark/peers/Peer.h"

#include <ATen/Functions.h>
#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/headeronly/version.h>

namespace bench
{
namespace
{
using at::Tensor;

/// A problem's buffers as tensors, and what both passes do with them.
class Tensors
{
protected:
    explicit Tensors(const Problem &problem) : _p(problem) {}

    /// A stream has the workload's own axes, and others are flat. A missing operand is undefined.
    Tensor view(Role role) const
    {
        if (!_p.has(role))
        {
            return {};
        }
        const at::ScalarType types[] = {at::kFloat, at::kHalf, at::kBFloat16, at::kChar, at::kByte};
        return _p.is_stream(role) ? at::from_blob(_p[role].data(), _p.shape, _p.strides_of(role), types[_p[role].type])
                                  : at::from_blob(_p[role].data(), {_width}, types[_p[role].type]);
    }

    bool has_layout(const Tensor &tensor) const
    {
        const auto last = tensor.dim() == 5 ? at::MemoryFormat::ChannelsLast3d : at::MemoryFormat::ChannelsLast;
        return tensor.is_contiguous(_p.layout == Layout::ChannelsLast ? last : at::MemoryFormat::Contiguous);
    }

    Tensor per_channel(const Tensor &values) const { return values.view(_vector_shape); }
    Tensor to_rows(const Tensor &x) const { return _p.layout == Layout::Rows ? x : x.movedim(1, -1); }
    Tensor from_rows(const Tensor &x) const { return _p.layout == Layout::Rows ? x : x.movedim(-1, 1); }

    /// In place.
    Tensor activate(Tensor y) const
    {
        const normkit_activation a = _p.activation;
        return a == NORMKIT_RELU           ? y.relu_()
               : a == NORMKIT_BOUNDED_RELU ? at::hardtanh_(y, 0, _p.activation_a)
               : a == NORMKIT_LEAKY_RELU   ? at::leaky_relu_(y, _p.activation_a)
               : a == NORMKIT_SWISH        ? at::silu_(y)
               : a == NORMKIT_GELU         ? at::gelu_(y)
               : a == NORMKIT_TANH         ? y.tanh_()
                                           : y;
    }

    const Problem &_p;
    const int64_t _axis = _p.channel_axis(), _width = _p.channels(), _groups = groups_of(_p);
    const Shape _vector_shape = _p.shape_of(Role::Mean);
    const Tensor _input = view(Role::Input);
};

/// The ways to normalize. Each returns the output, or a new tensor if its operator takes none.
class Forward : Tensors
{
public:
    using Norm = Tensor (Forward::*)(const Tensor &x);

    Forward(const Problem &problem, Norm norm) : Tensors(problem), _norm(norm)
    {
        if (_p.has(Role::Mean))
        {
            _scale = per_channel(vector(_p.folded().first));
            _shift = per_channel(vector(_p.folded().second));
        }
    }

    void run()
    {
        const c10::InferenceMode no_autograd;
        _result = Tensor();
        Tensor x = _input.is_floating_point() ? _input : _work.copy_(_input).mul_(_p[Role::Input].scale);
        x = _second.defined() ? at::add_out(_sum.defined() ? _sum : _work, x, _second) : x;
        _result = (this->*_norm)(x);
        activate(_after.defined() ? _result.add_(_after) : _result);
        if (!_output.is_floating_point())
        {
            _result = _output.copy_(_result.div_(_p[Role::Output].scale).round_().clamp_(-128, 127));
        }
        else if (!has_layout(_result))
        {
            _result = _output.copy_(_result);
        }
    }

    void collect()
    {
        const c10::InferenceMode no_autograd;
        _output.copy_(_result);
    }

    Tensor batch_norm(const Tensor &x)
    {
        at::native_batch_norm_out(_work, _unused[0], _unused[1], x, _gamma, _beta, _mean, _variance, !_mean.defined(),
                                  0, _p.epsilon);
        return _work;
    }

    Tensor folded_batch_norm(const Tensor &x) { return at::addcmul_out(_work, _shift, x, _scale); }

    Tensor fold(const Tensor &weights)
    {
        const Tensor scale = _variance.add(_p.epsilon).rsqrt_().mul_(_gamma);
        at::addcmul_out(_fused_bias, _beta, _mean, scale, -1);
        return at::mul_out(_work, weights, per_channel(scale));
    }

    /// With a group for each channel this stands for `instance_norm`, which goes through batch statistics.
    Tensor group_norm(const Tensor &x) { return at::group_norm(x, _groups, _gamma, _beta, _p.epsilon); }
    Tensor layer_norm(const Tensor &x)
    {
        return from_rows(at::layer_norm(to_rows(x), {_width}, _gamma, _beta, _p.epsilon));
    }
    Tensor rms_norm(const Tensor &x) { return at::rms_norm(x, {_width}, _gamma, _p.epsilon); }

    /// Over the channels, with no transpose.
    Tensor composed_layer_norm(const Tensor &x)
    {
        at::add_out(_work, x, x.mean(_axis, true), -1);
        _work.mul_(_work.square().mean(_axis, true).add_(_p.epsilon).rsqrt_());
        return at::addcmul_out(_work, per_channel(_beta), _work, per_channel(_gamma));
    }

    /// With no temporary of the input's size.
    Tensor composed_rms_norm(const Tensor &x)
    {
        const Tensor factor = norm_of(x).square_().div_(_width).add_(_p.epsilon).rsqrt_();
        return at::mul_out(_work, x, factor).mul_(_gamma);
    }

    Tensor normalize(const Tensor &x)
    {
        // `linalg_vector_norm` is slow on any axis but the fastest.
        const Tensor norm = _p.layout == Layout::ChannelsFirst ? x.square().sum(_axis, true).sqrt_() : norm_of(x);
        const double epsilon = _p.l2_rule == NORMKIT_L2_MAX_SQUARES ? std::sqrt(_p.epsilon) : _p.epsilon;
        at::div_out(_work, x, _p.l2_rule == NORMKIT_L2_ADD_NORM ? norm.add_(epsilon) : norm.clamp_min_(epsilon));
        return _gamma.defined() ? _work.mul_(per_channel(_gamma)) : _work;
    }

    /// Across channels with beta 0.75, by roots in place of `torch.nn.functional`'s pooling and power.
    Tensor local_response_norm(const Tensor &x)
    {
        Tensor base = at::empty_like(x).fill_(_p.kappa);
        for (int64_t shift = -(_p.window_size - 1) / 2; shift <= _p.window_size / 2; ++shift)
        {
            const Tensor neighbours = x.narrow(1, std::max<int64_t>(shift, 0), _width - std::abs(shift));
            base.narrow(1, std::max<int64_t>(-shift, 0), _width - std::abs(shift))
                .addcmul_(neighbours, neighbours, _p.alpha / _p.window_size);
        }
        at::mul_out(_work, x, base.rsqrt_());
        return _work.mul_(base.sqrt_());
    }

private:
    /// In the type that is computed in.
    Tensor vector(std::vector<float> values) const
    {
        return at::from_blob(values.data(), {_width}, at::kFloat).to(_work.scalar_type(), false, true);
    }
    Tensor vector(Role role) const { return _p.has(role) ? vector(_p.parameter(role)) : Tensor(); }
    Tensor norm_of(const Tensor &x) const { return at::linalg_vector_norm(x, 2, _axis, true); }

    Norm _norm;
    Tensor _second = view(Role::ResidualBefore), _sum = view(Role::Sum), _after = view(Role::ResidualAfter);
    Tensor _output = view(Role::Output), _fused_bias = view(Role::FusedBias);
    Tensor _work = _output.is_floating_point() ? _output : at::empty_like(_output, at::kFloat);
    Tensor _gamma = vector(Role::Gamma), _beta = vector(Role::Beta);
    Tensor _mean = vector(Role::Mean), _variance = vector(Role::Variance), _scale, _shift, _result;
    Tensor _unused[2] = {_work.new_empty({0}), _work.new_empty({0})};
};

/// How instance and group normalization run backward. On channels-last tensors `group_norm` can be very slow.
enum class Style
{
    Plain,
    AsBatch,   ///< One sample's instance normalization, as batch normalization.
    Transposed ///< Through NCHW.
};

/// A forward pass that has been recorded, and two ways back through it: autograd, and the backward operators with no
/// engine around them.
class Backward : Tensors
{
public:
    Backward(const Problem &problem, Style style) : Tensors(problem)
    {
        std::map<Role, Tensor> given;
        for (const Role role :
             {Role::InputGradient, Role::GammaGradient, Role::BetaGradient, Role::ResidualAfterGradient})
        {
            if (_p.has(role))
            {
                _written.push_back(role);
                _leaves.push_back(given[primal(role)] = view(primal(role)).requires_grad_());
            }
        }
        const auto usable = [&](const Tensor &v)
        { return v.defined() && v.dtype() != _input.dtype() ? v.to(at::kFloat) : v; };
        const Tensor gamma = usable(given[Role::Gamma]);
        _z = normalize(given[Role::Input], _p.unit_offset != 0 ? gamma + 1 : gamma, usable(given[Role::Beta]), style);
        _z = _z.to(_dy.scalar_type());
        _z = _p.has(Role::ResidualAfter) ? _z + given[Role::ResidualAfter] : _z;
        _y = _p.activation == NORMKIT_IDENTITY ? _z : activate(_z.clone());
    }

    void autograd()
    {
        _results.clear();
        _results = torch::autograd::grad({_y}, _leaves, {_dy}, true);
        finish();
    }

    bool has_operators() const { return _norm_gradients != nullptr; }

    void operators()
    {
        const at::AutoDispatchBelowADInplaceOrView no_autograd;
        _results.clear();
        const normkit_activation a = _p.activation;
        const Tensor dz = a == NORMKIT_RELU           ? at::threshold_backward(_dy, _y, 0)
                          : a == NORMKIT_BOUNDED_RELU ? at::hardtanh_backward(_dy, _z, 0, _p.activation_a)
                          : a == NORMKIT_LEAKY_RELU   ? at::leaky_relu_backward(_dy, _z, _p.activation_a, false)
                          : a == NORMKIT_SWISH        ? at::silu_backward(_dy, _z)
                          : a == NORMKIT_GELU         ? at::gelu_backward(_dy, _z)
                          : a == NORMKIT_TANH         ? at::tanh_backward(_dy, _y)
                                                      : _dy;
        const auto [dx, dgamma, dbeta] = _norm_gradients(dz);
        for (const Role role : _written)
        {
            _results.push_back(role == Role::InputGradient   ? dx
                               : role == Role::GammaGradient ? dgamma
                               : role == Role::BetaGradient  ? dbeta
                                                             : dz);
        }
        finish();
    }

    void collect() const
    {
        for (size_t i = 0; i < _written.size(); ++i)
        {
            view(_written[i]).copy_(_results[i]);
        }
    }

private:
    using Three = std::tuple<Tensor, Tensor, Tensor>;

    /// Also sets `_norm_gradients`. RMS normalization and LRN have no backward operator on the CPU, and get lean
    /// compositions.
    Tensor normalize(const Tensor &x, const Tensor &gamma, const Tensor &beta, Style style)
    {
        const double epsilon = _p.epsilon;
        const std::array<bool, 3> wanted = {true, gamma.defined(), beta.defined()};
        Tensor y, mean, factor;
        if (_p.kind == NORMKIT_BATCH || style == Style::AsBatch)
        {
            const Tensor m = view(Role::Mean), v = view(Role::Variance);
            std::tie(y, mean, factor) = at::native_batch_norm(x, gamma, beta, m, v, !m.defined(), 0, epsilon);
            _norm_gradients = [=](const Tensor &dz)
            { return at::native_batch_norm_backward(dz, x, gamma, m, v, mean, factor, !m.defined(), epsilon, wanted); };
        }
        else if (_groups != 0)
        {
            const Tensor planes = style == Style::Transposed ? x.contiguous() : x;
            const int64_t n = _p.samples(), size = _p.positions();
            std::tie(y, mean, factor) = at::native_group_norm(planes, gamma, beta, n, _width, size, _groups, epsilon);
            _norm_gradients = [=, this](const Tensor &dz)
            {
                return at::native_group_norm_backward(dz.contiguous(planes.suggest_memory_format()), planes, mean,
                                                      factor, gamma, n, _width, size, _groups, wanted);
            };
        }
        else if (_p.kind == NORMKIT_LAYER || _p.kind == NORMKIT_MEAN_STDDEV)
        {
            const Tensor rows = to_rows(x).contiguous();
            std::tie(y, mean, factor) = at::native_layer_norm(rows, {_width}, gamma, beta, epsilon);
            y = from_rows(y);
            _norm_gradients = [=, this](const Tensor &dz) -> Three
            {
                const auto [dx, dgamma, dbeta] = at::native_layer_norm_backward(
                    to_rows(dz).contiguous(), rows, {_width}, mean, factor, gamma, beta, wanted);
                return {from_rows(dx), dgamma, dbeta};
            };
        }
        else if (_p.kind == NORMKIT_RMS)
        {
            const Tensor weight = gamma.defined() ? gamma.to(x.dtype()) : x.new_ones({_width});
            y = from_rows(at::rms_norm(to_rows(x), {_width}, weight, epsilon));
            factor = (x.detach().to(at::kFloat).square().mean(_axis, true) + epsilon).rsqrt().to(x.dtype());
            _norm_gradients = [=, this, normalized = to_rows(x.detach() * factor)](const Tensor &dz) -> Three
            {
                const Tensor rows = to_rows(dz);
                Tensor dx = rows * normalized;
                const Tensor dgamma = dx.sum_to_size({_width});
                const Tensor along = dx.mul_(weight).mean(-1, true);
                at::mul_out(dx, rows, weight).addcmul_(normalized, along, -1);
                return {from_rows(dx).mul_(factor), dgamma, beta.defined() ? rows.sum_to_size({_width}) : beta};
            };
        }
        else if (_p.kind == NORMKIT_L2)
        {
            // The rules for epsilon differ only where the norm is near it.
            y = x / at::linalg_vector_norm(x, 2, _axis, true).clamp_min(epsilon);
            y = gamma.defined() ? y * per_channel(gamma).to(x.dtype()) : y;
        }
        return _p.kind == NORMKIT_LOCAL_RESPONSE ? local_response_norm(x) : y.defined() ? y : x;
    }

    Tensor local_response_norm(const Tensor &x)
    {
        const int64_t size = _p.window_size;
        const bool is_across = _p.window == NORMKIT_ACROSS_CHANNELS;
        const std::array<int64_t, 2> window = {_p.window == NORMKIT_ALONG_WIDTH ? 1 : size, is_across ? 1 : size};
        const Tensor squares = is_across ? x.square().flatten(2).unsqueeze(1) : x.square();
        const Tensor base =
            at::avg_pool2d(squares, window, 1, {window[0] / 2, window[1] / 2}).view(x.sizes()) * _p.alpha + _p.kappa;
        Tensor y = x / base.pow(_p.beta);
        const Tensor factor = at::empty_like(x).copy_(base.detach().pow(-_p.beta));
        const Tensor slope = at::empty_like(x).copy_((y / base).detach());
        const auto across = [=, this](const Tensor &dz) -> Three
        {
            const Tensor terms = dz * slope;
            const Tensor sums = terms.clone();
            for (int64_t shift = 1; shift <= size / 2; ++shift)
            {
                sums.narrow(1, shift, _width - shift).add_(terms.narrow(1, 0, _width - shift));
                sums.narrow(1, 0, _width - shift).add_(terms.narrow(1, shift, _width - shift));
            }
            return {(dz * factor).addcmul_(sums, x, -2 * _p.alpha * _p.beta / size), {}, {}};
        };
        _norm_gradients = is_across ? across : _norm_gradients;
        return y;
    }

    /// The input's gradient ends in the input's layout, with what arrives through the sum.
    void finish()
    {
        Tensor &dx = _results.front();
        dx = has_layout(dx) ? dx : _dx.copy_(dx);
        dx = _dsum.defined() ? dx.add_(_dsum) : dx;
    }

    Tensor _dy = view(Role::OutputGradient), _dsum = view(Role::SumGradient), _dx = view(Role::InputGradient);
    Tensor _z, _y;              ///< What is activated, and the output.
    std::vector<Role> _written; ///< In the order of the leaves and the results.
    std::vector<Tensor> _leaves, _results;
    std::function<Three(const Tensor &dz)> _norm_gradients; ///< The input's, gamma's and beta's.
};

std::vector<Way> forward_ways(const Problem &p)
{
    const c10::InferenceMode no_autograd;
    const std::tuple<const char *, Forward::Norm, bool> norms[] = {
        {"batch_norm", &Forward::batch_norm, p.kind == NORMKIT_BATCH},
        {"folded", &Forward::folded_batch_norm, p.kind == NORMKIT_BATCH && !p.is_training()},
        {"composed", &Forward::fold, p.kind == NORMKIT_FUSE_BATCH},
        {"group_norm", &Forward::group_norm, groups_of(p) != 0},
        {"layer_norm", &Forward::layer_norm, p.kind == NORMKIT_LAYER},
        {"composed", &Forward::composed_layer_norm, p.kind == NORMKIT_LAYER && p.layout == Layout::ChannelsFirst},
        {"rms_norm", &Forward::rms_norm, p.kind == NORMKIT_RMS},
        {"composed", &Forward::composed_rms_norm, p.kind == NORMKIT_RMS},
        {"composed", &Forward::normalize, p.kind == NORMKIT_L2},
        {"composed", &Forward::local_response_norm, p.kind == NORMKIT_LOCAL_RESPONSE}};
    std::vector<Way> ways;
    for (const auto &[name, norm, applies] : norms)
    {
        if (const auto pass = applies ? std::make_shared<Forward>(p, norm) : nullptr)
        {
            ways.push_back({name, [pass] { pass->run(); }, [pass] { pass->collect(); }});
        }
    }
    return ways;
}

std::vector<Way> backward_ways(const Problem &p)
{
    const std::tuple<Style, std::string, bool> styles[] = {
        {Style::Plain, "", true},
        {Style::AsBatch, ", as batch", groups_of(p) == p.channels() && p.samples() == 1},
        {Style::Transposed, ", transposed", groups_of(p) != 0 && p.layout == Layout::ChannelsLast}};
    std::vector<Way> ways;
    for (const auto &[style, name, applies] : styles)
    {
        const auto pass = applies ? std::make_shared<Backward>(p, style) : nullptr;
        if (style == Style::Plain)
        {
            ways.push_back({"autograd", [pass] { pass->autograd(); }, [pass] { pass->collect(); }});
        }
        if (applies && pass->has_operators())
        {
            ways.push_back({"operators" + name, [pass] { pass->operators(); }, [pass] { pass->collect(); }});
        }
    }
    return ways;
}
} // namespace

Peer pytorch_peer()
{
    const auto ways = [](const Problem &p, int threads)
    {
        at::set_num_threads(threads);
        return is_fused_form(p) ? std::vector<Way>{} : p.is_backward() ? backward_ways(p) : forward_ways(p);
    };
    return {"PyTorch", TORCH_VERSION, ways};
}
} // namespace bench
