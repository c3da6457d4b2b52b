/// @file
/// PyTorch's backward passes: through autograd, and by calling its backward operators with no engine around them.

#include "benchmark/peers/PyTorch.h"

#include <ATen/Functions.h>
#include <ATen/TensorOperators.h>
#include <torch/csrc/autograd/autograd.h>

namespace bench
{
namespace
{
using at::Tensor;

/// How instance and group normalization run. On channels-last tensors `group_norm` can be very slow.
enum class Style
{
    Plain,
    AsBatch,   ///< One sample's instance normalization, as batch normalization.
    Transposed ///< Through NCHW.
};

/// A forward pass that has been recorded, and the ways to go back through it.
class Graph
{
public:
    Graph(const Problem &problem, Style style)
        : _problem(problem), _w(problem.workload), _style(style),
          _axis(_w.layout == Layout::Rows ? std::ssize(_w.shape) - 1 : 1), _width(static_cast<int64_t>(_w.channels())),
          _dy(tensor_of(problem, Role::OutputGradient)), _dsum(tensor_of(problem, Role::SumGradient)),
          _mean(tensor_of(problem, Role::Mean)), _variance(tensor_of(problem, Role::Variance))
    {
        for (const auto &[gradient, operand] : differentiated)
        {
            if (problem.has(operand))
            {
                _written.push_back(gradient);
                _leaves.push_back(_given[operand] = tensor_of(problem, operand).requires_grad_());
            }
        }
        const Tensor gate = _problem.has(Role::Gate) ? at::silu(_given[Role::Gate]) : Tensor();
        _x = activate(_given[Role::Input], _w.input_activation);
        _x = _problem.has(Role::InputBias) ? _x + lined_up(_given[Role::InputBias], _w.bias_extent) : _x;
        _x = _w.gating == Gating::Before ? _x * gate : _x;
        _z = normalize(operand(Role::Gamma), operand(Role::Beta)).to(_dy.scalar_type());
        _z = _w.gating == Gating::After ? _z * gate : _z;
        _z = _problem.has(Role::ResidualAfter) ? _z + _given[Role::ResidualAfter] : _z;
        _y = activate(_z, _w.activation);
    }

    void autograd()
    {
        _results.clear();
        _results = torch::autograd::grad({_y}, _leaves, {_dy}, true);
        finish();
    }

    /// RMS normalization and LRN have no backward operator on the CPU, and get lean compositions.
    bool has_operators() const
    {
        return !_w.is_fused_form() && (_saved.defined() || (_w.layer == Layer::RMS && _gamma.defined()));
    }

    void operators()
    {
        const at::AutoDispatchBelowADInplaceOrView no_autograd;
        _results.clear();
        const Tensor dz = activation_gradient();
        const auto [dx, dgamma, dbeta] = norm_gradients(dz);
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
            tensor_of(_problem, _written[i]).copy_(_results[i]);
        }
    }

private:
    static Tensor activate(const Tensor &x, Activation activation)
    {
        return activation == Activation::Relu        ? x.relu()
               : activation == Activation::Relu6     ? at::hardtanh(x, 0, 6)
               : activation == Activation::LeakyRelu ? at::leaky_relu(x, leaky_relu_slope)
               : activation == Activation::Silu      ? at::silu(x)
               : activation == Activation::Gelu      ? at::gelu(x)
               : activation == Activation::Tanh      ? x.tanh()
                                                     : x;
    }

    Tensor activation_gradient() const
    {
        const Activation a = _w.activation;
        return a == Activation::Relu        ? at::threshold_backward(_dy, _y, 0)
               : a == Activation::Relu6     ? at::hardtanh_backward(_dy, _z, 0, 6)
               : a == Activation::LeakyRelu ? at::leaky_relu_backward(_dy, _z, leaky_relu_slope, false)
               : a == Activation::Silu      ? at::silu_backward(_dy, _z)
               : a == Activation::Gelu      ? at::gelu_backward(_dy, _z)
               : a == Activation::Tanh      ? at::tanh_backward(_dy, _y)
                                            : _dy;
    }

    /// Gamma or beta, with a value for each channel or more.
    Tensor operand(Role role)
    {
        Tensor values = _given[role];
        if (values.defined() && values.numel() < _width)
        {
            values = values.repeat_interleave(_width / values.numel());
        }
        values = values.defined() && values.scalar_type() != _x.scalar_type() ? values.to(at::kFloat) : values;
        return role == Role::Gamma && _w.unit_offset ? values + 1 : values;
    }

    Tensor lined_up(const Tensor &values, Extent extent) const
    {
        std::vector<int64_t> shape(_w.shape.size(), 1);
        shape[extent == Extent::Head ? shape.size() - 2 : 0] = values.numel() / _width;
        shape[_axis] = _width;
        return values.view(shape).to(_x.scalar_type());
    }

    Tensor affine(const Tensor &x, const Tensor &gamma, const Tensor &beta) const
    {
        const Tensor scaled = gamma.defined() ? x * lined_up(gamma, _w.parameter_extent) : x;
        return beta.defined() ? scaled + lined_up(beta, _w.parameter_extent) : scaled;
    }

    Tensor normalize(const Tensor &gamma, const Tensor &beta)
    {
        const double epsilon = _w.epsilon;
        Tensor y;
        if (has_wide_parameters(_w) && gamma.defined())
        {
            return affine(normalize({}, {}), gamma, beta);
        }
        _gamma = gamma;
        _beta = beta;
        if (_w.layer == Layer::Batch || _w.layer == Layer::BatchTraining || _style == Style::AsBatch)
        {
            std::tie(y, _saved, _factor) =
                at::native_batch_norm(_x, gamma, beta, _mean, _variance, !_mean.defined(), 0, epsilon);
        }
        else if (_w.layer == Layer::Group || _w.layer == Layer::Instance)
        {
            _rows = _style == Style::Transposed ? _x.contiguous() : _x;
            std::tie(y, _saved, _factor) = at::native_group_norm(_rows, gamma, beta, _x.size(0), _width,
                                                                 _x.numel() / _x.size(0) / _width, groups(), epsilon);
        }
        else if (_w.epsilon_outside)
        {
            y = affine((_x - _x.mean(_axis, true)) / (_x.std(_axis, false, true) + epsilon), gamma, beta);
        }
        else if (_w.layer == Layer::Layer || _w.layer == Layer::MeanStdDev)
        {
            _rows = _x.movedim(_axis, -1).contiguous();
            std::tie(y, _saved, _factor) = at::native_layer_norm(_rows, {_width}, gamma, beta, epsilon);
            y = y.movedim(-1, _axis);
        }
        else if (_w.layer == Layer::RMS)
        {
            _gamma = gamma.defined() ? gamma.to(_x.scalar_type()) : gamma;
            const std::optional<Tensor> weight = gamma.defined() ? std::optional(_gamma) : std::nullopt;
            y = at::rms_norm(_x.movedim(_axis, -1), {_width}, weight, epsilon).movedim(-1, _axis);
            _factor = (_x.detach().to(at::kFloat).square().mean(_axis, true) + epsilon).rsqrt().to(_x.scalar_type());
            _rows = (_x.detach() * _factor).movedim(_axis, -1);
        }
        else if (_w.layer == Layer::L2)
        {
            // The rules for epsilon differ only where the norm is near it.
            const double order = _w.norm == Norm::L2 ? 2 : _w.norm == Norm::L1 ? 1 : HUGE_VAL;
            y = affine(_x / at::linalg_vector_norm(_x, order, _axis, true).clamp_min(epsilon), gamma, beta);
        }
        else if (_w.layer == Layer::GlobalResponse)
        {
            const Tensor norms = at::linalg_vector_norm(_x, 2, {2, 3}, true);
            y = affine(_x * (norms / (norms.mean(1, true) + epsilon)), gamma, beta) + _x;
        }
        else if (_w.is_local_response())
        {
            const auto size = static_cast<int64_t>(_w.window_size);
            const bool is_across = _w.window == Window::Channels;
            const std::array<int64_t, 2> window = {_w.window == Window::Width ? 1 : size, is_across ? 1 : size};
            const Tensor squares = is_across ? _x.square().flatten(2).unsqueeze(1) : _x.square();
            const Tensor means = at::avg_pool2d(squares, window, 1, {window[0] / 2, window[1] / 2});
            const Tensor base = means.view(_x.sizes()) * lrn_alpha + lrn_kappa;
            y = _x / base.pow(_w.lrn_beta);
            _factor = at::empty_like(_x).copy_(base.detach().pow(-_w.lrn_beta));
            _saved = is_across ? at::empty_like(_x).copy_((y / base).detach()) : Tensor();
        }
        return y.defined() ? y : _x;
    }

    int64_t groups() const { return _w.layer == Layer::Group ? static_cast<int64_t>(_w.groups) : _width; }

    std::tuple<Tensor, Tensor, Tensor> norm_gradients(const Tensor &dz) const
    {
        const std::array<bool, 3> wanted = {true, _gamma.defined(), _beta.defined()};
        if (_w.layer == Layer::Batch || _w.layer == Layer::BatchTraining || _style == Style::AsBatch)
        {
            return at::native_batch_norm_backward(dz, _x, _gamma, _mean, _variance, _saved, _factor, !_mean.defined(),
                                                  _w.epsilon, wanted);
        }
        if (_w.layer == Layer::Group || _w.layer == Layer::Instance)
        {
            return at::native_group_norm_backward(dz.contiguous(_rows.suggest_memory_format()), _rows, _saved, _factor,
                                                  _gamma, _x.size(0), _width, _x.numel() / _x.size(0) / _width,
                                                  groups(), wanted);
        }
        if (_w.is_local_response())
        {
            const auto size = static_cast<int64_t>(_w.window_size);
            const Tensor terms = dz * _saved;
            const Tensor sums = terms.clone();
            for (int64_t shift = 1; shift <= size / 2; ++shift)
            {
                sums.narrow(1, shift, _width - shift).add_(terms.narrow(1, 0, _width - shift));
                sums.narrow(1, 0, _width - shift).add_(terms.narrow(1, shift, _width - shift));
            }
            return {(dz * _factor).addcmul_(sums, _x, -2 * lrn_alpha * _w.lrn_beta / size), {}, {}};
        }
        const Tensor rows = _w.layout == Layout::Rows ? dz : dz.movedim(1, -1);
        const auto back = [&](const Tensor &dx) { return _w.layout == Layout::Rows ? dx : dx.movedim(-1, 1); };
        if (_w.layer == Layer::RMS)
        {
            Tensor dx = rows * _rows;
            const Tensor dgamma = dx.sum_to_size({_width});
            const Tensor along = dx.mul_(_gamma).mean(-1, true);
            at::mul_out(dx, rows, _gamma).addcmul_(_rows, along, -1);
            return {back(dx).mul_(_factor), dgamma, _beta.defined() ? rows.sum_to_size({_width}) : _beta};
        }
        const auto [dx, dgamma, dbeta] =
            at::native_layer_norm_backward(rows.contiguous(), _rows, {_width}, _saved, _factor, _gamma, _beta, wanted);
        return {back(dx), dgamma, dbeta};
    }

    /// The input's gradient ends in the input's layout, with what arrives through the sum.
    void finish()
    {
        Tensor &dx = _results.front();
        dx = has_layout(dx, _w) ? dx : tensor_of(_problem, Role::InputGradient).copy_(dx);
        if (_dsum.defined())
        {
            dx.add_(_dsum);
        }
    }

    const Problem &_problem;
    const Workload &_w;
    Style _style;
    int64_t _axis;
    int64_t _width;
    Tensor _dy, _dsum, _mean, _variance;
    std::map<Role, Tensor> _given;
    std::vector<Role> _written; ///< In the order of the leaves and the results.
    std::vector<Tensor> _leaves, _results;
    Tensor _x, _z, _y; ///< What is normalized, what is activated, and the output.
    Tensor _gamma, _beta, _saved, _factor;
    Tensor _rows; ///< The input as its operator takes it, or RMS normalization's result before gamma.
};
} // namespace

std::vector<Way> pytorch_backward_ways(const Problem &problem)
{
    const Workload &w = problem.workload;
    const bool is_instance = w.layer == Layer::Instance || (w.layer == Layer::Group && w.groups == w.channels());
    const std::tuple<Style, std::string, bool> styles[] = {
        {Style::Plain, "", true},
        {Style::AsBatch, ", as batch", is_instance && w.samples() == 1},
        {Style::Transposed, ", transposed",
         (is_instance || w.layer == Layer::Group) && w.layout == Layout::ChannelsLast}};
    std::vector<Way> ways;
    for (const auto &[style, name, applies] : styles)
    {
        const auto graph = applies ? std::make_shared<Graph>(problem, style) : nullptr;
        const Call collect = [graph] { graph->collect(); };
        if (applies && (style == Style::Plain || !graph->has_operators()))
        {
            ways.push_back({"autograd" + name, [graph] { graph->autograd(); }, collect});
        }
        if (applies && graph->has_operators())
        {
            ways.push_back({"operators" + name, [graph] { graph->operators(); }, collect});
        }
    }
    return ways;
}
} // namespace bench
