#include "src/core/plan/Backward.h"

#include "src/core/plan/Build.h"
#include "src/core/plan/GlobalResponse.h"
#include "src/core/threads/Callback.h"

namespace normkit
{
namespace
{
using Function = Activation::Function;

// A backward call accepts whatever the forward call reads, so a stream without stages here would be ignored.
static_assert(stream_operands == set_of(Input, Output, ResidualBefore, Sum, ResidualAfter, InputBias, Gate));

constexpr Activation silu = {Function::Swish, 1.f};
constexpr OperandSet sum_copies = set_of(InputGradient, ResidualBeforeGradient);
constexpr OperandSet written_streams = sum_copies | set_of(ResidualAfterGradient, GateGradient);

Storage storage_of(const Tensor &tensor)
{
    return tensor.view.encoding.storage;
}

/// Whether its slopes are 0 and 1, which round nothing.
bool only_masks(const Activation &activation)
{
    return activation.function >= Function::Relu && activation.function <= Function::LuBoundedRelu;
}

class BackwardStages : GlobalResponseStages
{
public:
    BackwardStages(const Description &layer, const Indexings &indexings, const View &model, Steps &steps)
        : GlobalResponseStages(layer, indexings, layer.shape, model, steps), _options(layer.options)
    {
    }

    /// Sums over no elements.
    void add_zeros()
    {
        for (const Operand gradient : OperandsIn(_layer.given & written_operands))
        {
            const Tensor zeros = own(gradient);
            if (zeros.view.count != 0)
            {
                Tensor floats = zeros;
                floats.view.encoding = {};
                floats.view.element_size = sizeof(float);
                for (size_t axis = 0, stride = sizeof(float); axis < zeros.view.shape.rank; ++axis)
                {
                    floats.view.strides[axis] = stride;
                    stride *= zeros.view.shape[axis];
                }
                start_sum(floats, zeros);
                _stage.shape = zeros.view.shape;
                plan(operand_rules[gradient].name).operands = set_of(BetaGradient);
            }
        }
    }

    void add_local_response()
    {
        const Tensor output = own(InputGradient);
        const Storage shared = storage_of(output);
        const bool is_shared = storage_of(own(Input)) == shared && storage_of(own(OutputGradient)) == shared;
        const Storage storage = is_shared ? shared : Storage::F32;
        const Tensor x = walkable(own(Input), storage);
        const Tensor dy = walkable(own(OutputGradient), storage);
        const Tensor dx = shared == storage ? output : intermediate();
        start_backward(_options, x, dy, &dx);
        plan("LocalResponseNormalization's gradient");
        deliver(dx, InputGradient);
    }

    void add_normalization()
    {
        const Tensor sum = add_sum();
        Options options = _options;
        Tensor dy = own(OutputGradient);
        const bool is_gated_after = _layer.has(Gate) && !_options.gate_first;
        const bool has_bypass = _layer.has(ResidualAfter) && !_layer.has(Gate);
        if (is_gated_after || (_layer.has(ResidualAfter) && !has_bypass))
        {
            options.activation = {};
            dy = undo_activation([&](const Tensor &z) { add_forward(options, sum, z, set_of(Gate, ResidualAfter)); });
        }
        if (is_gated_after)
        {
            if (_layer.has(GateGradient))
            {
                const Tensor normalized = intermediate();
                add_forward(options, sum, normalized, 0);
                add_gate_gradient(dy, normalized);
            }
            const Tensor gated = intermediate();
            add_gating(walkable(dy, storage_of(dy)), gated, nullptr);
            dy = gated;
        }

        const bool needs_sum_gradient = (_layer.given & (sum_copies | set_of(InputBiasGradient))) != 0;
        const Tensor ds = needs_sum_gradient ? room_for_sum_gradient() : sum;
        if (_layer.has(Gate) && _options.gate_first)
        {
            add_gated_first(options, sum, dy, needs_sum_gradient ? &ds : nullptr);
        }
        else if (needs_sum_gradient || (_layer.given & parameter_gradients) != 0 || has_bypass)
        {
            start_backward(options, sum, dy, needs_sum_gradient ? &ds : nullptr);
            if (has_bypass && options.activation.function != Function::Identity)
            {
                take(Bypass, own(ResidualAfter));
            }
            if (has_bypass && _layer.has(ResidualAfterGradient))
            {
                take(BypassGradient, own(ResidualAfterGradient));
            }
            if (needs_sum_gradient && _layer.has(SumGradient))
            {
                take(ResidualAfter, own(SumGradient));
            }
            plan_main(given_statistics);
        }
        deliver(ds, InputGradient);
        deliver(ds, ResidualBeforeGradient);
        if (_layer.has(InputBiasGradient))
        {
            start_sum(ds, own(InputBiasGradient));
            plan(operand_rules[InputBiasGradient].name);
        }
    }

    /// With A = sum(dz * x) over a channel, which is its factor's gradient, and G its norm's:
    /// dx = dz * factor + G * x / (norm * the channel's size)
    void add_global_response()
    {
        const Tensor x = activate_input(nullptr);
        const PerGroup norms = measure_channels(x);
        const PerGroup factors = allocate_per_group();
        start_factors(norms, factors);
        plan_factors("GlobalResponseNormalization's factors");
        Options options = _options;
        options.activation = {};
        const Tensor dz = undo_activation([&](const Tensor &z) { apply_factors(options, x, factors, z); });

        const PerGroup gradients = allocate_per_group();
        const Options scaling = {Kind::Activation, 0.f, _options.scale};
        start_backward(scaling, x, dz, nullptr);
        take_per_group(GammaGradient, gradients);
        take_own(set_of(BetaGradient));
        plan("GlobalResponseNormalization's sums");

        start_factors(norms, gradients);
        make_backward(gradients.tensor);
        take_own(set_of(GammaGradient));
        plan_factors("GlobalResponseNormalization's norms' gradients");
        if (!_layer.has(InputGradient))
        {
            return;
        }

        // Each pass below may write where the one before it did, but dz must outlast the first.
        const Tensor through_norms = intermediate();
        const double channel_size = static_cast<double>(x.view.count) / static_cast<double>(norms.tensor.view.count);
        start({Kind::GlobalResponse, 0.f, static_cast<float>(1 / channel_size)}, x, through_norms);
        take_per_group(Gamma, gradients);
        plan("GlobalResponseNormalization's gradient through the norms");

        const bool is_activated = _options.input_activation.function != Function::Identity;
        const Tensor dx = is_activated ? through_norms : own(InputGradient);
        start_backward(scaling, x, dz, &dx);
        take_per_group(Gamma, factors);
        take(ResidualAfter, through_norms);
        plan("GlobalResponseNormalization's gradient");
        if (is_activated)
        {
            add_slope(_options.input_activation, own(Input), dx, own(InputGradient));
        }
    }

private:
    void make_backward(const Tensor &incoming)
    {
        _stage.is_backward = true;
        take(Incoming, incoming);
    }

    void start_backward(const Options &options, const Tensor &x, const Tensor &incoming, const Tensor *output)
    {
        start(options, x, output != nullptr ? *output : Tensor{dense_view(), x.place});
        output != nullptr ? void() : leave_output_unwritten();
        make_backward(incoming);
    }

    Pass &plan_main(OperandSet statistics)
    {
        take_own(statistics | parameter_operands);
        return plan("the gradients");
    }

    /// Starts on the sums of a dense tensor, along the axes where `sums` broadcasts.
    void start_sum(const Tensor &terms, const Tensor &sums)
    {
        start_elementwise(terms, terms);
        leave_output_unwritten();
        make_backward(terms);
        take(BetaGradient, sums);
        Indexing &indexing = _stage_indexings[BetaGradient] = {};
        for (size_t axis = 0; axis < sums.view.shape.rank; ++axis)
        {
            indexing.strides[axis] = sums.view.stride(axis);
        }
    }

    /// output = incoming * activation'(x)
    void add_slope(const Activation &activation, const Tensor &x, const Tensor &incoming, const Tensor &output)
    {
        start_elementwise(x, output, activation);
        make_backward(incoming);
        plan(activation.function == Function::Identity ? "a gradient's copy" : "the activation's gradient");
    }

    /// From any strides and type. The pass needs an input, and ignores it.
    void add_copy(const Tensor &from, const Tensor &to) { add_slope({}, own(Input), from, to); }

    void deliver(const Tensor &result, Operand gradient)
    {
        if (_layer.has(gradient) && (result.place.is_in_workspace || result.place.operand != gradient))
        {
            add_copy(result, own(gradient));
        }
    }

    /// The tensor in that type, with stride 1 where the results have it, as the other operations need.
    Tensor walkable(const Tensor &tensor, Storage storage)
    {
        const View dense = dense_view(storage);
        bool is_walkable = storage_of(tensor) == storage;
        for (size_t axis = 0; axis < _shape.rank; ++axis)
        {
            is_walkable &= dense.stride(axis) != dense.element_size || tensor.view.stride(axis) == dense.element_size;
        }
        if (is_walkable)
        {
            return tensor;
        }
        const Tensor copy = intermediate(storage);
        add_copy(tensor, copy);
        return copy;
    }

    /// What the forward pass normalized, before any gate.
    Tensor add_sum()
    {
        if ((_layer.given & set_of(InputBias, ResidualBefore)) == 0)
        {
            return own(Input);
        }
        const Tensor sum = intermediate(_layer.sum_storage());
        start_elementwise(own(Input), sum);
        take_own(set_of(InputBias, ResidualBefore));
        plan("the sum");
        return sum;
    }

    void add_forward(const Options &options, const Tensor &sum, const Tensor &output, OperandSet streams)
    {
        start(options, sum, output);
        take_own(streams | given_statistics | set_of(Gamma, Beta));
        plan(_layer.rule().name);
    }

    /// Returns the gradient before the activation, which is also the later residual's. `forward` computes what was
    /// activated.
    Tensor undo_activation(const Callback<const Tensor &> &forward)
    {
        Tensor dz = own(OutputGradient);
        if (_options.activation.function != Function::Identity)
        {
            const Tensor dy = dz;
            const Storage exact = only_masks(_options.activation) ? storage_of(dy) : Storage::F32;
            const Storage own_storage =
                storage_of(own(_layer.has(ResidualAfterGradient) ? ResidualAfterGradient : Input));
            const bool has_room =
                _layer.has(ResidualAfterGradient) && (own_storage == exact || own_storage == Storage::F32);
            const Tensor z = has_room && own_storage == Storage::F32 ? own(ResidualAfterGradient) : intermediate();
            forward(z);
            dz = has_room ? own(ResidualAfterGradient) : z;
            add_slope(_options.activation, z, dy, dz);
        }
        deliver(dz, ResidualAfterGradient);
        return dz;
    }

    /// output = x * SiLU(gate) + addend
    void add_gating(const Tensor &x, const Tensor &output, const Tensor *addend)
    {
        start_elementwise(x, output);
        take_own(set_of(Gate));
        addend != nullptr ? take(ResidualAfter, *addend) : void();
        plan("the gate");
    }

    /// The gate's gradient is SiLU'(gate) times both of these.
    void add_gate_gradient(const Tensor &any, const Tensor &floats)
    {
        const Tensor sloped = intermediate();
        add_slope(silu, own(Gate), any, sloped);
        start_elementwise(sloped, own(GateGradient));
        _stage.options.kind = Kind::Multiplication;
        take(Factor, floats);
        plan(operand_rules[GateGradient].name);
    }

    /// One of the tensors that receive it, if copying or summing that rounds nothing twice.
    Tensor room_for_sum_gradient() const
    {
        const OperandSet copies = _layer.given & sum_copies;
        bool are_alike = !_layer.has(InputBiasGradient);
        for (const Operand copy : OperandsIn(copies))
        {
            if (storage_of(own(copy)) == Storage::F32)
            {
                return own(copy);
            }
            are_alike &= storage_of(own(copy)) == storage_of(own(first_of(copies)));
        }
        return are_alike ? own(first_of(copies)) : intermediate();
    }

    /// Rounding the gate's product would lose a small deviation, so the forward pass takes its mean away first.
    /// Leaves the product's gradient in its place, if that `is_needed`.
    void add_centred_product(const Options &options, const Tensor &sum, const Tensor &dy, const Tensor &product,
                             bool is_needed)
    {
        Options bare = options;
        bare.activation = {};
        bare.scale = bare.gamma = 1.f;
        bare.beta = 0.f;
        // Beside an epsilon, a tiny deviation would count as none.
        bare.epsilon = _layer.has(Variance) ? bare.epsilon : 0.f;
        start(bare, sum, product);
        take_own(set_of(Gate) | given_statistics);
        if (_layer.has(Variance))
        {
            plan("the gate");
            start_backward(options, product, dy, is_needed ? &product : nullptr);
            Pass &normalized = plan_main(0);
            normalized.statistics = Statistics::None;
            normalized.is_centred = false;
            if (is_needed)
            {
                start(bare, product, product);
                take_own(set_of(Variance));
                plan("the deviation");
            }
            return;
        }
        const PerGroup divisors = allocate_per_group();
        take_per_group(SavedVariance, divisors);
        plan("the gate").saves_divisor = true;
        start({options.kind}, product, product);
        _stage.options.num_groups = options.num_groups;
        take_per_group(Variance, divisors);
        plan("the deviation").deviation.given = Deviation::Given::Multiplier;
        start_backward(options, product, dy, is_needed ? &product : nullptr);
        plan_main(0);
    }

    void add_gated_first(const Options &options, const Tensor &sum, const Tensor &dy, const Tensor *ds)
    {
        const bool is_needed = ds != nullptr || _layer.has(GateGradient);
        if (!is_needed && (_layer.given & parameter_gradients) == 0)
        {
            return;
        }
        const Tensor product = intermediate();
        if (_layer.rule().has(KindRule::Centres))
        {
            add_centred_product(options, sum, dy, product, is_needed);
        }
        else
        {
            add_gating(sum, product, nullptr);
            start_backward(options, product, dy, is_needed ? &product : nullptr);
            plan_main(given_statistics);
        }
        if (_layer.has(GateGradient))
        {
            add_gate_gradient(sum, product);
        }
        if (ds != nullptr)
        {
            const Tensor addend =
                _layer.has(SumGradient) ? walkable(own(SumGradient), storage_of(own(SumGradient))) : sum;
            add_gating(product, *ds, _layer.has(SumGradient) ? &addend : nullptr);
        }
    }

    const Options &_options;
};
} // namespace

void compose_backward(const Description &layer, const Indexings &indexings, Steps &steps)
{
    steps.can_be_shared = false;
    const OperandSet results = layer.given & written_streams;
    BackwardStages stages(layer, indexings, layer[results != 0 ? first_of(results) : Input], steps);
    if (layer[Input].count == 0)
    {
        stages.add_zeros();
    }
    else if (is_built(Kind::LocalResponse) && layer.options.kind == Kind::LocalResponse)
    {
        stages.add_local_response();
    }
    else if (is_built(Kind::GlobalResponse) && layer.options.kind == Kind::GlobalResponse)
    {
        stages.add_global_response();
    }
    else
    {
        stages.add_normalization();
    }
}
} // namespace normkit
