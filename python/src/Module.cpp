/// @file
/// The module's functions, which have the arguments of `torch.nn.functional`.

#include "python/src/Call.h"
#include "python/src/Gil.h"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <limits>
#include <vector>

namespace normkit::python
{
namespace
{
using Activation = std::optional<const char *>;

nb::object shape_of(const View &view)
{
    nb::list sizes;
    std::for_each_n(view.shape.begin(), view.rank, [&](int64_t size) { sizes.append(size); });
    return nb::tuple(sizes);
}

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

nb::object batch_norm(nb::handle input, nb::handle running_mean, nb::handle running_var, nb::handle weight,
                      nb::handle bias, bool training, float momentum, float eps, nb::handle out, Activation activation,
                      const char *backend)
{
    Call call(NORMKIT_BATCH, input, {out, activation, backend});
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
    call.add(training ? NORMKIT_RUNNING_MEAN : NORMKIT_MEAN, running_mean, "running_mean");
    call.add(training ? NORMKIT_RUNNING_VARIANCE : NORMKIT_VARIANCE, running_var, "running_var");
    return run_affine(call, weight, bias, eps);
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
        const View &view = _running.emplace(running, name, Access::Write, call.recording()).view();
        call.keep_apart(*_running);
        if (view.rank != 1 || view.shape[0] != input.shape[1])
        {
            raise(PyExc_ValueError, "%s has shape %R; it must have shape (%lld,)", name, shape_of(view).ptr(),
                  static_cast<long long>(input.shape[1]));
        }
        _saved = {NORMKIT_F32, 1, {input.shape[0] * input.shape[1]}, {}, nullptr};
        _memory = allocate(_saved);
        call.add(saved_role, _saved);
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
        for (int64_t channel = 0; channel < channels; ++channel)
        {
            double sum = 0;
            for (int64_t sample = 0; sample < samples; ++sample)
            {
                sum += _saved.load(sample * channels + channel);
            }
            running.store(channel, (1 - momentum) * running.load(channel) + momentum * correction * sum / samples);
        }
    }

private:
    std::optional<Array> _running;
    View _saved;
    Memory _memory;
};

nb::object instance_norm(nb::handle input, nb::handle running_mean, nb::handle running_var, nb::handle weight,
                         nb::handle bias, bool use_input_stats, float momentum, float eps, nb::handle out,
                         Activation activation, const char *backend)
{
    if (!use_input_stats)
    {
        return batch_norm(input, running_mean, running_var, weight, bias, false, momentum, eps, out, activation,
                          backend);
    }
    Call call(NORMKIT_INSTANCE, input, {out, activation, backend});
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

nb::object group_norm(nb::handle input, int32_t num_groups, nb::handle weight, nb::handle bias, float eps,
                      nb::handle out, Activation activation, const char *backend)
{
    Call call(NORMKIT_GROUP, input, {out, activation, backend});
    input_of_rank(call, 2);
    call.options().groups = num_groups;
    return run_affine(call, weight, bias, eps);
}

nb::object layer_norm(nb::handle input, nb::handle normalized_shape, nb::handle weight, nb::handle bias, float eps,
                      nb::handle out, Activation activation, const char *backend)
{
    Call call(NORMKIT_LAYER, input, {out, activation, backend});
    set_normalized_shape(call, normalized_shape);
    return run_affine(call, weight, bias, eps);
}

nb::object rms_norm(nb::handle input, nb::handle normalized_shape, nb::handle weight, std::optional<float> eps,
                    nb::handle out, Activation activation, const char *backend)
{
    Call call(NORMKIT_RMS, input, {out, activation, backend});
    set_normalized_shape(call, normalized_shape);
    // PyTorch's default is the epsilon of the type that it computes in, which is float32 for all three of these.
    return run_affine(call, weight, nb::none(), eps.value_or(std::numeric_limits<float>::epsilon()));
}

nb::object local_response_norm(nb::handle input, int32_t size, float alpha, float beta, float k, nb::handle out,
                               Activation activation, const char *backend)
{
    Call call(NORMKIT_LOCAL_RESPONSE, input, {out, activation, backend});
    input_of_rank(call, 3);
    normkit_options &options = call.options();
    options.window_size = size;
    options.alpha = alpha;
    options.beta = beta;
    options.kappa = k;
    return call.run();
}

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

nb::object normalize(nb::handle input, double p, nb::handle dim, float eps, nb::handle out, Activation activation,
                     const char *backend)
{
    if (p != 2)
    {
        raise(PyExc_ValueError, "p is %R; only the Euclidean norm, p=2, is supported", nb::float_(p).ptr());
    }
    Call call(NORMKIT_L2, input, {out, activation, backend});
    const uint32_t axes = axes_named(dim, call.input().view());
    normkit_options &options = call.options();
    options.epsilon = eps;
    options.l2_rule = NORMKIT_L2_MAX_NORM;
    options.num_axes = __builtin_popcount(axes);
    options.axis = __builtin_ctz(axes);
    if (axes >> options.axis != (1U << options.num_axes) - 1)
    {
        call.move_axes_last(axes);
        options.axis = -options.num_axes;
    }
    return call.run();
}

void set_num_threads(int32_t count)
{
    const auto without_gil = [count]
    {
        const GilRelease release;
        return normkit_set_num_threads(count);
    };
    check(without_gil());
}

int32_t get_num_threads()
{
    int32_t count = 0;
    check(normkit_get_num_threads(&count));
    return count;
}

nb::list devices(const char *backend)
{
    size_t count = 0;
    check(normkit_list_devices(backend_named(backend), nullptr, 0, &count));
    std::vector<normkit_device> all(count);
    check(normkit_list_devices(backend_named(backend), all.data(), all.size(), &count));
    nb::list names;
    for (const normkit_device &device : all)
    {
        names.insert(device.is_active != 0 ? 0 : names.size(), device.name);
    }
    return names;
}

/// Binds a layer that takes `input`, then `arguments`, then the keyword-only ones.
template <typename Function, typename... Arguments>
void bind(nb::module_ &module, const char *name, Function function, const char *doc, const Arguments &...arguments)
{
    using namespace nb::literals;
    module.def(name, function, doc, "input"_a.none(), arguments..., nb::kw_only(), "out"_a = nb::none(),
               "activation"_a = nb::none(), "backend"_a = "cpu");
}
} // namespace
} // namespace normkit::python

NB_MODULE(_native, module)
{
    using namespace normkit::python;
    using namespace nb::literals;
    Array::initialise();
    module.attr("__version__") = normkit_version();

    const auto weight = "weight"_a = nb::none();
    const auto bias = "bias"_a = nb::none();
    const auto momentum = "momentum"_a = 0.1;
    const auto eps = "eps"_a = 1e-5;

    bind(module, "batch_norm", batch_norm,
         "Normalizes each channel (axis 1) by the running statistics. In training it uses the batch's own instead,\n"
         "and updates the running ones in place.",
         "running_mean"_a.none(), "running_var"_a.none(), weight, bias, "training"_a = false, momentum, eps);
    bind(module, "instance_norm", instance_norm,
         "Normalizes each channel of each sample by its own statistics, and updates any running ones in place.\n"
         "With use_input_stats=False it uses the running ones instead.",
         "running_mean"_a = nb::none(), "running_var"_a = nb::none(), weight, bias, "use_input_stats"_a = true,
         momentum, eps);
    bind(module, "group_norm", group_norm, "Normalizes each group of consecutive channels (axis 1) of each sample.",
         "num_groups"_a, weight, bias, eps);
    bind(module, "layer_norm", layer_norm, "Normalizes over the last axes, whose sizes are normalized_shape.",
         "normalized_shape"_a, weight, bias, eps);
    bind(module, "rms_norm", rms_norm,
         "Divides by the root mean square over the last axes. The default eps is float32's machine epsilon.",
         "normalized_shape"_a, weight, "eps"_a = nb::none());
    bind(module, "local_response_norm", local_response_norm,
         "Divides by (k + alpha / size * S) ** beta, where S sums the squares of size neighbouring channels.", "size"_a,
         "alpha"_a = 1e-4, "beta"_a = 0.75, "k"_a = 1.0);
    // PyTorch's normalize has an out of its own, which may be given by position.
    module.def("normalize", normalize, "Divides by the Euclidean norm over dim, or by eps if that is larger.",
               "input"_a.none(), "p"_a = 2.0, "dim"_a.none() = 1, "eps"_a = 1e-12, "out"_a = nb::none(), nb::kw_only(),
               "activation"_a = nb::none(), "backend"_a = "cpu");

    module.def("set_num_threads", set_num_threads, "count"_a,
               "Sets how many threads a CPU layer may use. 0, the default, means one for each CPU.");
    module.def("get_num_threads", get_num_threads, "How many threads a CPU layer may use.");
    module.def("devices", devices, "backend"_a = "cpu",
               "The names of the CPU paths, or of the OpenCL devices. The one in use comes first.");
}
