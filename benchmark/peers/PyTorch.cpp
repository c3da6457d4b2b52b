/// @file
/// PyTorch's eager operators, called from C++ so that no interpreter is timed.

#include "benchmark/peers/PyTorch.h"

#include <ATen/Parallel.h>
#include <ATen/ops/add.h>
#include <ATen/ops/addcmul.h>
#include <ATen/ops/div.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/group_norm.h>
#include <ATen/ops/hardtanh.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/silu.h>
#include <c10/core/InferenceMode.h>
#include <torch/headeronly/version.h>

namespace bench
{
namespace
{
using at::Tensor;

/// A problem's buffers as tensors, and the ways to normalize them. Each way returns the output, or a new tensor if its
/// operator takes none.
class Model
{
public:
    using Norm = Tensor (Model::*)(const Tensor &x);

    explicit Model(const Problem &problem)
        : _problem(problem), _w(problem.workload), _input(stream(Role::Input)), _second(stream(Role::ResidualBefore)),
          _sum(stream(Role::Sum)), _after(stream(Role::ResidualAfter)), _output(stream(Role::Output)),
          _work(problem[Role::Output].is_quantized() ? at::empty_like(_output, at::kFloat) : _output),
          _axis(_w.layout == Layout::Rows ? _input.dim() - 1 : 1), _width(_input.size(_axis)),
          _gamma(vector(Role::Gamma)), _beta(vector(Role::Beta)), _mean(vector(Role::Mean)),
          _variance(vector(Role::Variance))
    {
        if (_w.layer == Layer::Batch)
        {
            const Folded folded(problem);
            _scale = per_channel(vector(folded.scale));
            _shift = per_channel(vector(folded.shift));
        }
    }

    void run(Norm norm)
    {
        const c10::InferenceMode no_autograd;
        _result = Tensor();
        Tensor x = _input;
        if (_problem[Role::Input].is_quantized())
        {
            x = _work.copy_(_input).mul_(_problem[Role::Input].scale());
        }
        if (_second.defined())
        {
            x = at::add_out(_sum.defined() ? _sum : _work, x, _second);
        }
        _result = (this->*norm)(x);
        if (_after.defined())
        {
            _result.add_(_after);
        }
        activate(_result);
        if (_problem[Role::Output].is_quantized())
        {
            _result = _output.copy_(_result.div_(_problem[Role::Output].scale()).round_().clamp_(-128, 127));
        }
        else if (!has_layout(_result, _w))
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
        at::native_batch_norm_out(_work, _unused_mean, _unused_deviation, x, _gamma, _beta, _mean, _variance, false, 0,
                                  _w.epsilon);
        return _work;
    }

    Tensor folded_batch_norm(const Tensor &x) { return at::addcmul_out(_work, _shift, x, _scale); }

    Tensor fold(const Tensor &weights)
    {
        const Tensor scale = _variance.add(_w.epsilon).rsqrt_().mul_(_gamma);
        Tensor bias = at::from_blob(_problem[Role::FusedBias].data(), {_width}, _work.options());
        at::addcmul_out(bias, _beta, _mean, scale, -1);
        return at::mul_out(_work, weights, per_channel(scale));
    }

    /// With a group for each channel this stands for `instance_norm`, which goes through batch statistics.
    Tensor group_norm(const Tensor &x)
    {
        return at::group_norm(x, _w.layer == Layer::Group ? _w.groups : _width, _gamma, _beta, _w.epsilon);
    }

    Tensor layer_norm(const Tensor &x)
    {
        if (_w.layout == Layout::Rows)
        {
            return at::layer_norm(x, {_width}, _gamma, _beta, _w.epsilon);
        }
        return at::layer_norm(x.movedim(1, -1), {_width}, _gamma, _beta, _w.epsilon).movedim(-1, 1);
    }

    /// Layer normalization over the channels, with no transpose.
    Tensor composed_layer_norm(const Tensor &x)
    {
        at::add_out(_work, x, x.mean(_axis, true), -1);
        _work.mul_(_work.square().mean(_axis, true).add_(_w.epsilon).rsqrt_());
        return at::addcmul_out(_work, per_channel(_beta), _work, per_channel(_gamma));
    }

    Tensor rms_norm(const Tensor &x) { return at::rms_norm(x, {_width}, _gamma, _w.epsilon); }

    /// With no temporary of the input's size.
    Tensor composed_rms_norm(const Tensor &x)
    {
        const Tensor factor = norm_of(x).square_().div_(_width).add_(_w.epsilon).rsqrt_();
        return at::mul_out(_work, x, factor).mul_(_gamma);
    }

    Tensor normalize(const Tensor &x)
    {
        // `linalg_vector_norm` is slow on any axis but the fastest.
        const Tensor norm = _w.layout == Layout::ChannelsFirst ? x.square().sum(_axis, true).sqrt_() : norm_of(x);
        const double epsilon = _w.l2_rule == L2Rule::MaxSquares ? std::sqrt(_w.epsilon) : _w.epsilon;
        at::div_out(_work, x, _w.l2_rule == L2Rule::AddNorm ? norm.add_(epsilon) : norm.clamp_min_(epsilon));
        return _gamma.defined() ? _work.mul_(per_channel(_gamma)) : _work;
    }

    /// Across channels with beta 0.75, by roots in place of `torch.nn.functional`'s pooling and power.
    Tensor local_response_norm(const Tensor &x)
    {
        const auto size = static_cast<int64_t>(_w.window_size);
        Tensor base = at::empty_like(x).fill_(lrn_kappa);
        for (int64_t shift = -(size - 1) / 2; shift <= size / 2; ++shift)
        {
            const Tensor neighbours = x.narrow(1, std::max<int64_t>(shift, 0), _width - std::abs(shift));
            base.narrow(1, std::max<int64_t>(-shift, 0), _width - std::abs(shift))
                .addcmul_(neighbours, neighbours, lrn_alpha / size);
        }
        at::mul_out(_work, x, base.rsqrt_());
        return _work.mul_(base.sqrt_());
    }

private:
    Tensor stream(Role role) const { return tensor_of(_problem, role); }

    /// In the type that is computed in.
    Tensor vector(std::vector<float> values) const
    {
        return at::from_blob(values.data(), {_width}, at::kFloat).to(_work.scalar_type(), false, true);
    }
    Tensor vector(Role role) const { return _problem.has(role) ? vector(parameter(_problem, role)) : Tensor(); }

    Tensor per_channel(const Tensor &values) const
    {
        at::DimVector shape(_input.dim(), 1);
        shape[_axis] = _width;
        return values.view(shape);
    }

    Tensor norm_of(const Tensor &x) const { return at::linalg_vector_norm(x, 2, _axis, true); }

    void activate(Tensor &y) const
    {
        switch (_w.activation)
        {
        case Activation::Identity:
            break;
        case Activation::Relu:
            y.relu_();
            break;
        case Activation::Relu6:
            at::hardtanh_(y, 0, 6);
            break;
        case Activation::LeakyRelu:
            at::leaky_relu_(y, leaky_relu_slope);
            break;
        case Activation::Silu:
            at::silu_(y);
            break;
        case Activation::Gelu:
            at::gelu_(y);
            break;
        case Activation::Tanh:
            y.tanh_();
            break;
        }
    }

    const Problem &_problem;
    const Workload &_w;
    Tensor _input, _second, _sum, _after, _output;
    Tensor _work; ///< The output, or its F32 stand-in if it has 8 bits.
    int64_t _axis;
    int64_t _width;
    Tensor _gamma, _beta, _mean, _variance, _scale, _shift;
    Tensor _unused_mean = _work.new_empty({0});
    Tensor _unused_deviation = _work.new_empty({0});
    Tensor _result;
};

std::vector<Way> ways(const Problem &problem, int threads)
{
    at::set_num_threads(threads);
    const Workload &w = problem.workload;
    if (w.is_backward)
    {
        return pytorch_backward_ways(problem);
    }
    const c10::InferenceMode no_autograd;
    const std::tuple<const char *, Model::Norm, bool> norms[] = {
        {"batch_norm", &Model::batch_norm, w.layer == Layer::Batch},
        {"folded", &Model::folded_batch_norm, w.layer == Layer::Batch},
        {"composed", &Model::fold, w.layer == Layer::Fold},
        {"group_norm", &Model::group_norm, w.layer == Layer::Group || w.layer == Layer::Instance},
        {"layer_norm", &Model::layer_norm, w.layer == Layer::Layer},
        {"composed", &Model::composed_layer_norm, w.layer == Layer::Layer && w.layout == Layout::ChannelsFirst},
        {"rms_norm", &Model::rms_norm, w.layer == Layer::RMS},
        {"composed", &Model::composed_rms_norm, w.layer == Layer::RMS},
        {"composed", &Model::normalize, w.layer == Layer::L2},
        {"composed", &Model::local_response_norm, w.layer == Layer::LRN}};
    std::vector<Way> result;
    for (const auto &[name, norm, applies] : norms)
    {
        if (applies && !w.is_fused_form()) // with_torch.py has those.
        {
            const auto model = std::make_shared<Model>(problem);
            result.push_back({name, [model, norm = norm] { model->run(norm); }, [model] { model->collect(); }});
        }
    }
    return result;
}
} // namespace

Peer pytorch_peer()
{
    return {"PyTorch", TORCH_VERSION, ways};
}
} // namespace bench
