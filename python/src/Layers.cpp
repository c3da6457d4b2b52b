#include "python/src/Layers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace normkit::python
{
namespace
{
/// An integer, or a sequence of them.
struct Integers
{
    Integers(nb::handle object, const char *name)
    {
        const bool is_sequence = PySequence_Check(object.ptr()) != 0;
        const nb::tuple items = is_sequence ? nb::tuple(object) : nb::make_tuple(object);
        if (items.size() > NORMKIT_MAX_RANK)
        {
            raise(PyExc_ValueError, "%s has %zu entries; it may have at most %d", name, items.size(),
                  int{NORMKIT_MAX_RANK});
        }
        for (const nb::handle item : items)
        {
            if (PyIndex_Check(item.ptr()) == 0 || !nb::try_cast(item, values[count++]))
            {
                raise(PyExc_TypeError, "%s is %R; it must be an int or a sequence of ints", name, object.ptr());
            }
        }
    }

    const int64_t *begin() const { return values.data(); }
    const int64_t *end() const { return begin() + count; }

    int32_t count = 0;
    std::array<int64_t, NORMKIT_MAX_RANK> values;
};

const View &input_of_rank(const Call &call, int32_t min_rank)
{
    const View &input = call.input().view();
    if (input.rank < min_rank)
    {
        raise(PyExc_ValueError, "input has shape %R; it must have at least %d axes, the batch and the channels first",
              shape_of(input).ptr(), min_rank);
    }
    return input;
}

void set_normalized_shape(Call &call, nb::handle normalized_shape)
{
    const Integers sizes(normalized_shape, "normalized_shape");
    const View &input = call.input().view();
    if (sizes.count == 0 || sizes.count > input.rank ||
        !std::equal(sizes.begin(), sizes.end(), input.shape.begin() + (input.rank - sizes.count)))
    {
        raise(PyExc_ValueError, "normalized_shape is %R; it must be one or more of the last sizes of input's shape, %R",
              normalized_shape.ptr(), shape_of(input).ptr());
    }
    call.options().axis = -sizes.count;
    call.options().num_axes = sizes.count;
}

nb::object run_affine(Call &call, nb::handle weight, nb::handle bias, float eps)
{
    call.options().epsilon = eps;
    call.add(NORMKIT_GAMMA, weight, "weight");
    call.add(NORMKIT_BETA, bias, "bias");
    return call.run();
}

/// vector = vector * factor + terms, for any float type and stride: a batch normalization whose statistics do nothing.
void scale_and_add(const View &vector, float factor, std::vector<float> terms)
{
    const int64_t size = vector.shape[0];
    const auto view_of = [size](std::vector<float> &values) {
        return View{NORMKIT_F32, 1, {size}, {sizeof(float)}, reinterpret_cast<std::byte *>(values.data())};
    };
    std::vector<float> zeros(size, 0.f);
    std::vector<float> ones(size, 1.f);
    std::vector<float> factors(size, factor);
    const View mean = view_of(zeros);
    const View variance = view_of(ones);
    const View gamma = view_of(factors);
    const View beta = view_of(terms);
    const View sample{vector.type, 2, {1, size}, {0, vector.strides[0]}, vector.data, vector.is_negated};
    Operands operands;
    operands.add(NORMKIT_INPUT, sample, nullptr, false);
    operands.add(NORMKIT_OUTPUT, sample, nullptr, true);
    operands.add(NORMKIT_MEAN, mean, nullptr, false);
    operands.add(NORMKIT_VARIANCE, variance, nullptr, false);
    operands.add(NORMKIT_GAMMA, gamma, nullptr, false);
    operands.add(NORMKIT_BETA, beta, nullptr, false);
    normkit_options options;
    check(normkit_options_init(&options, sizeof(options), NORMKIT_BATCH));
    options.epsilon = 0;
    normkit_context context = normkit_default_context();
    context.num_threads = 1;
    check(operands.compute(context, options, false));
}

/// A running statistic of instance normalization, which moves towards the average of the samples' own.
class InstanceStatistic
{
public:
    InstanceStatistic(Call &call, normkit_role saved_role, nb::handle running, const char *name)
    {
        if (running.is_none())
        {
            return;
        }
        const View &input = call.input().view();
        const View &view = _running.emplace(running, name, Access::Write, Types::Floats).view();
        call.keep_apart(*_running);
        if (view.rank != 1 || view.shape[0] != input.shape[1])
        {
            raise(PyExc_ValueError, "%s has shape %R; it must have shape (%lld,)", name, shape_of(view).ptr(),
                  static_cast<long long>(input.shape[1]));
        }
        _saved = {NORMKIT_F32, 1, {input.shape[0] * input.shape[1]}, {}, nullptr};
        _memory = allocate(_saved);
        call.add(saved_role, _saved, nullptr, Access::Fill);
    }

    void update(double momentum, double correction) const
    {
        if (!_running)
        {
            return;
        }
        const View &running = _running->view();
        const int64_t channels = running.shape[0];
        const int64_t samples = _saved.shape[0] / channels;
        const auto *saved = reinterpret_cast<const float *>(_saved.data);
        std::vector<float> steps(channels);
        for (int64_t channel = 0; channel < channels; ++channel)
        {
            double sum = 0;
            for (int64_t sample = 0; sample < samples; ++sample)
            {
                sum += saved[sample * channels + channel];
            }
            steps[channel] = static_cast<float>(momentum * correction * sum / static_cast<double>(samples));
        }
        scale_and_add(running, static_cast<float>(1 - momentum), std::move(steps));
    }

private:
    std::optional<Array> _running;
    View _saved;
    Memory _memory;
};

/// The axes that `dim` names, one bit each. None, or no entries, names them all.
uint32_t axes_named(nb::handle dim, const View &input)
{
    const int32_t rank = std::max(input.rank, 1);
    uint32_t axes = 0;
    for (const int64_t axis : Integers(dim.is_none() ? nb::tuple() : nb::borrow(dim), "dim"))
    {
        const uint32_t bit = axis >= -rank && axis < rank ? 1U << (axis < 0 ? axis + rank : axis) : 0;
        if (bit == 0 || (axes & bit) != 0)
        {
            raise(PyExc_ValueError, "dim is %R; it must name different axes of input's shape, %R", dim.ptr(),
                  shape_of(input).ptr());
        }
        axes |= bit;
    }
    return axes != 0 ? axes : (1U << rank) - 1;
}

/// One number for all colours, or one for each.
class Colours
{
public:
    Colours(nb::handle object, const char *name)
    {
        const Py_ssize_t count = PyObject_Length(object.ptr());
        PyErr_Clear();
        for (size_t index = 0; index < values.size(); ++index)
        {
            const nb::int_ key(count == 1 ? 0 : index);
            const nb::object item =
                count < 0 ? nb::borrow(object) : nb::steal(PyObject_GetItem(object.ptr(), key.ptr()));
            if ((count != -1 && count != 1 && count != 3) || !item || !nb::try_cast(item, values[index]))
            {
                PyErr_Clear();
                raise(PyExc_ValueError, "%s is %R; it must be one number, or three", name, object.ptr());
            }
        }
    }

    std::array<float, 3> values{};
    const View view{NORMKIT_F32, 1, {3}, {sizeof(float)}, reinterpret_cast<std::byte *>(values.data())};
};

/// Turns a view whose colours run backwards, such as `frame[..., ::-1]`, into one of the same bytes that runs forwards.
/// Returns whether it was one.
bool straighten_colours(View &frame)
{
    const int32_t last = frame.rank - 1;
    if (frame.strides[last] != -1 || frame.count() == 0)
    {
        return false;
    }
    frame.shape[last] = 3;
    frame.strides[last] = 1;
    frame.data -= 2;
    return true;
}
} // namespace

nb::object batch_norm(const Extras &extras, nb::handle input, nb::handle running_mean, nb::handle running_var,
                      nb::handle weight, nb::handle bias, bool training, float momentum, float eps, nb::handle out)
{
    Call call(NORMKIT_BATCH, input, out, extras);
    const View &view = input_of_rank(call, 2);
    if (!training && (running_mean.is_none() || running_var.is_none()))
    {
        raise(PyExc_ValueError,
              "running_mean and running_var are both needed, unless the input's own statistics are used");
    }
    if (training && view.shape[0] * view.count(2) == 1)
    {
        raise(PyExc_ValueError, "input has shape %R; training needs more than 1 value per channel",
              shape_of(view).ptr());
    }
    call.options().momentum = momentum;
    const Access access = training ? Access::Write : Access::Read;
    call.add(training ? NORMKIT_RUNNING_MEAN : NORMKIT_MEAN, running_mean, "running_mean", access);
    call.add(training ? NORMKIT_RUNNING_VARIANCE : NORMKIT_VARIANCE, running_var, "running_var", access);
    return run_affine(call, weight, bias, eps);
}

nb::object instance_norm(const Extras &extras, nb::handle input, nb::handle running_mean, nb::handle running_var,
                         nb::handle weight, nb::handle bias, bool use_input_stats, float momentum, float eps,
                         nb::handle out)
{
    if (!use_input_stats)
    {
        return batch_norm(extras, input, running_mean, running_var, weight, bias, false, momentum, eps, out);
    }
    Call call(NORMKIT_INSTANCE, input, out, extras);
    const View &view = input_of_rank(call, 3);
    const int64_t spatial = view.count(2);
    if (spatial == 1)
    {
        raise(PyExc_ValueError, "input has shape %R; its own statistics need more than 1 spatial element",
              shape_of(view).ptr());
    }
    if (eps == 0 && view.count() != 0)
    {
        // PyTorch allows it, and the library's instance normalization, like ACL's, does not.
        call.options().kind = NORMKIT_GROUP;
        call.options().groups = view.shape[1];
    }
    const InstanceStatistic mean(call, NORMKIT_SAVED_MEAN, running_mean, "running_mean");
    const InstanceStatistic variance(call, NORMKIT_SAVED_VARIANCE, running_var, "running_var");
    nb::object result = run_affine(call, weight, bias, eps);
    if (view.count() != 0)
    {
        mean.update(momentum, 1);
        variance.update(momentum, static_cast<double>(spatial) / (spatial - 1));
    }
    return result;
}

nb::object group_norm(const Extras &extras, nb::handle input, int32_t num_groups, nb::handle weight, nb::handle bias,
                      float eps, nb::handle out)
{
    Call call(NORMKIT_GROUP, input, out, extras);
    input_of_rank(call, 2);
    call.options().groups = num_groups;
    return run_affine(call, weight, bias, eps);
}

nb::object layer_norm(const Extras &extras, nb::handle input, nb::handle normalized_shape, nb::handle weight,
                      nb::handle bias, float eps, nb::handle out)
{
    Call call(NORMKIT_LAYER, input, out, extras);
    set_normalized_shape(call, normalized_shape);
    return run_affine(call, weight, bias, eps);
}

nb::object rms_norm(const Extras &extras, nb::handle input, nb::handle normalized_shape, nb::handle weight,
                    std::optional<float> eps, nb::handle out, nb::handle bias)
{
    Call call(NORMKIT_RMS, input, out, extras);
    set_normalized_shape(call, normalized_shape);
    // PyTorch's default is the epsilon of the type that it computes in, which is float32 for all of these.
    return run_affine(call, weight, bias, eps.value_or(std::numeric_limits<float>::epsilon()));
}

nb::object local_response_norm(const Extras &extras, nb::handle input, int32_t size, float alpha, float beta, float k,
                               nb::handle out)
{
    Call call(NORMKIT_LOCAL_RESPONSE, input, out, extras);
    input_of_rank(call, 3);
    normkit_options &options = call.options();
    options.window_size = size;
    options.alpha = alpha;
    options.beta = beta;
    options.kappa = k;
    return call.run();
}

nb::object normalize(const Extras &extras, nb::handle input, double p, nb::handle dim, float eps, nb::handle out,
                     nb::handle weight)
{
    if (p != 1 && p != 2 && p != HUGE_VAL)
    {
        raise(PyExc_ValueError, "p is %R; it must be 1, 2 or inf", nb::float_(p).ptr());
    }
    Call call(NORMKIT_L2, input, out, extras);
    normkit_options &options = call.options();
    options.axes = axes_named(dim, call.input().view());
    options.norm = p == 1 ? NORMKIT_NORM_L1 : p == 2 ? NORMKIT_NORM_L2 : NORMKIT_NORM_MAX;
    options.l2_rule = extras.eps_outside ? NORMKIT_L2_ADD_NORM : NORMKIT_L2_MAX_NORM;
    options.epsilon_outside = 0;
    return run_affine(call, weight, nb::none(), eps);
}

nb::object global_response_norm(const Extras &extras, nb::handle input, nb::handle weight, nb::handle bias, float eps,
                                std::optional<const char *> input_activation, nb::handle out)
{
    Call call(NORMKIT_GLOBAL_RESPONSE, input, out, extras);
    input_of_rank(call, 2);
    if (input_activation)
    {
        check(normkit_options_set_input_activation(&call.options(), *input_activation));
    }
    return run_affine(call, weight, bias, eps);
}

nb::object normalize_pixels(const Extras &extras, nb::handle input, nb::handle mean, nb::handle std,
                            std::string_view layout, bool flip_channels, nb::handle out)
{
    if (layout != "chw" && layout != "hwc")
    {
        raise(PyExc_ValueError, "layout is %R; it must be 'chw' or 'hwc'", nb::str(layout.data(), layout.size()).ptr());
    }
    const Colours means(mean, "mean");
    const Colours deviations(std, "std");
    if (std::count(deviations.values.begin(), deviations.values.end(), 0.f) != 0)
    {
        raise(PyExc_ValueError, "std is %R; it may not be 0", std.ptr());
    }
    Call call(NORMKIT_PIXELS, input, out, extras);
    View frame = call.input().view();
    if (frame.rank < 3 || (frame.shape[frame.rank - 1] != 3 && frame.shape[frame.rank - 1] != 4))
    {
        raise(PyExc_ValueError, "input has shape %R; it must end in a height, a width, and 3 or 4 bytes to a pixel",
              shape_of(frame).ptr());
    }
    call.options().axis = layout == "chw" ? -3 : -1;
    call.options().reverses_channels = straighten_colours(frame) != flip_channels;

    View result = frame;
    int64_t *const end = result.shape.data() + result.rank;
    end[-1] = 3;
    std::rotate(end + call.options().axis, end - 1, end);
    call.reshape(frame, result);
    call.add(NORMKIT_MEAN, means.view, "mean", Access::Read);
    call.add(NORMKIT_VARIANCE, deviations.view, "std", Access::Read);
    return call.run();
}
} // namespace normkit::python
