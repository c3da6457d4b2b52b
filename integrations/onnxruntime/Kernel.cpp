#include "Kernel.h"

#include "Tensor.h"

#include <cmath>

namespace normkit::ort
{
namespace
{
void check(normkit_status status)
{
    if (status != NORMKIT_OK)
    {
        throw Ort::Exception(normkit_last_error(),
                             status == NORMKIT_INVALID_ARGUMENT ? ORT_INVALID_ARGUMENT : ORT_FAIL);
    }
}

void place(const std::vector<Operand *> &operands, const std::vector<Ort::ConstValueInfo> &values)
{
    for (Operand *operand : operands)
    {
        for (size_t index = 0; index < values.size(); ++index)
        {
            operand->place = values[index].GetName() == operand->value->name ? index : operand->place;
        }
        operand->value = nullptr;
    }
}

/// The elements of a tensor of the runtime's. Any type but F16 is called F32, that of a Reshape's sizes too.
View view_of(const OrtValue *value, const void *data)
{
    ONNXTensorElementDataType type{};
    const int64_t *sizes = nullptr;
    size_t rank = 0;
    Ort::ThrowOnError(Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &type, &sizes, &rank));
    return View::dense(const_cast<void *>(data),
                       type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 ? NORMKIT_F16 : NORMKIT_F32,
                       Shape::copy_of(sizes, rank));
}

/// The tensors of one call of normkit's.
class Tensors
{
public:
    Tensors() {} // NOLINT(modernize-use-equals-default): a run should not zero what it will not use.
    Tensors(const Tensors &) = delete;
    Tensors &operator=(const Tensors &) = delete;

    void add(normkit_role role, const View &view)
    {
        _tensors[_count] = _views[_count].emplace(view).as(role);
        ++_count;
    }
    const normkit_tensor *data() const { return _tensors.data(); }
    size_t size() const { return _count; }

private:
    /// Three terms, the sum, γ and β, two statistics, a residual and the output.
    static constexpr size_t capacity = 10;
    std::array<std::optional<View>, capacity> _views;
    std::array<normkit_tensor, capacity> _tensors;
    size_t _count = 0;
};

/// A γ or a β. It is one of the model's tensors until a second step is folded into it.
struct Folded
{
    std::optional<View> view;
    std::optional<Floats> owned;

    void fold(const View &operand, Floats (*combine)(const View &, const View &))
    {
        view = view ? (owned = combine(*view, operand))->view() : operand;
    }
};
} // namespace

struct Constant
{
    Constant(Ort::ConstValue tensor, const AxisMap &axes)
    {
        const auto *first = static_cast<const std::byte *>(tensor.GetTensorRawData());
        bytes.assign(first, first + tensor.GetTensorSizeInBytes());
        view = view_of(tensor, bytes.data()).along(axes);
    }

    std::vector<std::byte> bytes;
    View view;
};

class Kernel::Run
{
public:
    Run(const Kernel &kernel, OrtKernelContext *context)
        : _kernel(kernel), _layer(kernel._layer), _context(context), _threads(kernel._threads, context)
    {
        for (const Operand &term : _layer.terms)
        {
            const View &view = _terms[_num_terms++] = read(term);
            _sum_shape = _num_terms == 1 ? view.shape : broadcast(_sum_shape, view.shape);
        }
        _shape = _grouped_shape = _sum_shape;
        if (const std::optional<Reshapes> &reshapes = _layer.reshapes)
        {
            _grouped_shape = reshaped(_sum_shape, reshapes->grouped, false);
            if (reshapes->restored.is_bound())
            {
                _shape = reshaped(_grouped_shape, read_shape(reshapes->restored), reshapes->allows_zero);
            }
        }
    }

    /// Returns false if normkit has no form for these shapes.
    bool all_at_once()
    {
        Folded gamma;
        Folded beta;
        for (const Step &step : _layer.steps)
        {
            const View operand = read(step.operand);
            if (broadcast(_shape, operand.shape) != _shape)
            {
                return false;
            }
            if (step.kind == Step::Scale)
            {
                gamma.fold(operand, Floats::product);
            }
            if (step.kind == Step::Shift || beta.view)
            {
                beta.fold(operand, step.kind == Step::Scale ? Floats::product : Floats::sum);
            }
        }
        Tensors tensors;
        if (_layer.residual.is_bound())
        {
            const View residual = read(_layer.residual);
            if (residual.shape != _shape)
            {
                return false;
            }
            tensors.add(NORMKIT_RESIDUAL_AFTER, residual);
        }
        if (gamma.view)
        {
            tensors.add(NORMKIT_GAMMA, *gamma.view);
        }
        if (beta.view)
        {
            tensors.add(NORMKIT_BETA, *beta.view);
        }
        if ((_layer.reshapes && _grouped_shape[0] != _shape[0]) || !add_terms_and_outputs(tensors))
        {
            return false;
        }
        add_parameters_and_statistics(tensors);

        const normkit_layer *layer = _kernel.layer_for(tensors.data(), tensors.size());
        if (layer == nullptr || normkit_run_in(_threads.context(), layer, tensors.data(), tensors.size()) != NORMKIT_OK)
        {
            return false;
        }
        write_statistics();
        return true;
    }

    void step_by_step()
    {
        Floats y(_terms[0]);
        for (size_t index = 1; index < _num_terms; ++index)
        {
            y = Floats::sum(y.view(), _terms[index]);
        }
        if (_layer.sum.place)
        {
            y.store(write(_layer.sum, _sum_shape));
        }

        normkit_options options = _layer.options;
        options.activation = NORMKIT_IDENTITY;
        if (_layer.reshapes)
        {
            options.kind = NORMKIT_LAYER;
            options.axes = axes_from(2, _grouped_shape.rank());
            y.reshape(_grouped_shape);
        }
        Tensors tensors;
        tensors.add(NORMKIT_INPUT, y.view());
        add_parameters_and_statistics(tensors);
        check(normkit_compute_in(_threads.context(), &options, tensors.data(), tensors.size()));
        write_statistics();
        y.reshape(_shape);

        for (const Step &step : _layer.steps)
        {
            y = (step.kind == Step::Scale ? Floats::product : Floats::sum)(y.view(), read(step.operand));
        }
        if (_layer.residual.is_bound())
        {
            y = Floats::sum(y.view(), read(_layer.residual));
        }
        activate(y.view());
        y.store(write(_layer.output, y.shape()));
    }

private:
    View read(const Operand &operand) const
    {
        if (operand.constant)
        {
            return operand.constant->view;
        }
        const Ort::ConstValue value = _context.GetInput(*operand.place);
        return view_of(value, value.GetTensorRawData()).along(operand.axes);
    }

    Shape read_shape(const Operand &operand) const
    {
        const View sizes = read(operand);
        const Shape shape = Shape::copy_of(static_cast<const int64_t *>(sizes.data), sizes.shape[0]);
        if (shape.rank() != _layer.rank())
        {
            throw std::invalid_argument("a Reshape gives another rank than the model says");
        }
        return shape;
    }

    View write(const Operand &operand, const Shape &shape) const
    {
        Ort::UnownedValue value = _context.GetOutput(*operand.place, shape.begin(), shape.rank());
        return view_of(value, value.GetTensorMutableRawData());
    }

    /// The terms of the sum's shape become the input and the residual, and one other the bias.
    bool add_terms_and_outputs(Tensors &tensors)
    {
        std::array<View, 3> terms = _terms;
        size_t num_whole = 0;
        for (size_t index = 0; index < _num_terms; ++index)
        {
            if (terms[index].shape == _sum_shape)
            {
                std::swap(terms[index], terms[num_whole++]);
            }
        }
        if (num_whole == 0 || _num_terms - num_whole > (_shape == _sum_shape ? 1U : 0U))
        {
            return false;
        }
        // From here on the output's shape is certain.
        const View output = write(_layer.output, _shape);
        if (!terms[0].is_dense() && terms[0].type == output.type)
        {
            copy(terms[0], output);
            terms[0] = output;
        }
        for (size_t index = 0; index < _num_terms; ++index)
        {
            const View &term = terms[index];
            const bool is_bias = index == 2 || index >= num_whole;
            tensors.add(is_bias      ? NORMKIT_INPUT_BIAS
                        : index == 0 ? NORMKIT_INPUT
                                     : NORMKIT_RESIDUAL_BEFORE,
                        _shape == _sum_shape ? term : View::dense(term.data, term.type, _shape));
        }
        if (_layer.sum.place)
        {
            const View sum = write(_layer.sum, _sum_shape);
            tensors.add(NORMKIT_SUM, View::dense(sum.data, sum.type, _shape));
        }
        tensors.add(NORMKIT_OUTPUT, output);
        return true;
    }

    void add_parameters_and_statistics(Tensors &tensors)
    {
        for (const Parameter &parameter : _layer.parameters)
        {
            tensors.add(parameter.role, read(parameter.operand));
        }
        _statistics.clear();
        for (const Statistic &statistic : _layer.statistics)
        {
            Shape shape = _shape;
            for (size_t axis = 0; axis < shape.rank(); ++axis)
            {
                shape[axis] = (_layer.options.axes & only(axis)) != 0 ? 1 : shape[axis];
            }
            _statistics.push_back(statistic.initial.is_bound() ? Floats(read(statistic.initial)) : Floats(shape));
            tensors.add(statistic.role, _statistics.back().view());
        }
    }

    void write_statistics()
    {
        for (size_t index = 0; index < _statistics.size(); ++index)
        {
            const Statistic &statistic = _layer.statistics[index];
            Floats &values = _statistics[index];
            if (statistic.role == NORMKIT_SAVED_VARIANCE)
            {
                for (float &value : values.elements())
                {
                    value = 1 / std::sqrt(value + _layer.options.epsilon);
                }
            }
            if (statistic.output.place)
            {
                values.store(write(statistic.output, values.shape()));
            }
        }
    }

    void activate(const View &values) const
    {
        normkit_options options = _layer.options;
        options.kind = NORMKIT_ACTIVATION;
        options.input_activation = NORMKIT_IDENTITY;
        const normkit_tensor tensor = values.as(NORMKIT_INPUT);
        check(normkit_compute_in(_threads.context(), &options, &tensor, 1));
    }

    const Kernel &_kernel;
    const FusedLayer &_layer;
    Ort::KernelContext _context;
    SessionThreads::Loan _threads;

    std::array<View, 3> _terms;
    size_t _num_terms = 0;
    Shape _sum_shape;
    Shape _grouped_shape; ///< Between the Reshapes.
    Shape _shape;         ///< Of the normalization's result.
    std::vector<Floats> _statistics;
};

void Kernel::copy_constants(FusedLayer &layer)
{
    for (Operand *operand : layer.inputs())
    {
        if (const Ort::ConstValue tensor = operand->value->initializer())
        {
            operand->constant = std::make_shared<Constant>(tensor, operand->axes);
        }
    }
}

Kernel::Kernel(FusedLayer layer, Ort::ConstNode node, const Ort::Logger &logger)
    : _layer(std::move(layer)), _name(_layer.output.value->name), _logger(logger)
{
    // The runtime's own activations are precise. An F16 output would round the difference away.
    _layer.options.precise_activation = _layer.output.value->is_f32();
    place(_layer.inputs(), node.GetInputs());
    place(_layer.outputs(), node.GetOutputs());
}

void Kernel::run(OrtKernelContext *context) const
{
    Run run(*this, context);
    if (!run.all_at_once())
    {
        log(_logger, "computes '" + _name + "' step by step, since it has no fused form for this run's shapes");
        run.step_by_step();
    }
}

const normkit_layer *Kernel::layer_for(const normkit_tensor *tensors, size_t count) const
{
    uint64_t key = 0;
    for (size_t index = 0; index < count; ++index)
    {
        key |= uint64_t{tensors[index].type == NORMKIT_F32 ? 1U : 2U} << 2 * tensors[index].role;
    }
    const std::lock_guard lock(_mutex);
    auto &layer = _layers.try_emplace(key, nullptr, normkit_destroy).first->second;
    if (normkit_layer *created = nullptr;
        !layer && normkit_create(&_layer.options, tensors, count, &created) == NORMKIT_OK)
    {
        layer.reset(created);
    }
    return layer.get();
}
} // namespace normkit::ort
