/// @file
/// The module: its functions' names, keywords and defaults.

#include "python/src/Gil.h"
#include "python/src/Layers.h"
#include "python/src/ModuleCall.h"
#include "python/src/Routing.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <vector>

namespace normkit::python
{
namespace
{
using namespace nb::literals;
using Activation = std::optional<const char *>;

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

/// What normkit.torch is built on.
void bind_torch(nb::module_ &module)
{
    bind_routing(module);
    module.def("release_memory",
               []
               {
                   if (const Torch *torch = Torch::loaded())
                   {
                       torch->result_memory().release();
                   }
               });
    ModuleCall::bind(module);
}

/// Binds a layer that takes `input`, then `arguments`, then all the keywords of `Extras`.
template <typename... Own, typename... Arguments>
void bind(nb::module_ &module, const char *name, nb::object (*layer)(const Extras &, Own...), const char *doc,
          const Arguments &...arguments)
{
    using nb::handle;
    const auto function = [layer](Own... own, Activation activation, const char *backend, bool fast_math,
                                  handle out_dtype, handle input_bias, handle residual, handle sum_out, handle gate,
                                  bool gate_first, handle residual_after, bool unit_offset, bool eps_outside,
                                  handle input_scale, handle input_zero_point, handle output_scale,
                                  handle output_zero_point, handle scales_out, handle request)
    {
        return layer({activation, backend, fast_math, out_dtype, input_bias, residual, sum_out, gate, gate_first,
                      residual_after, unit_offset, eps_outside, input_scale, input_zero_point, output_scale,
                      output_zero_point, scales_out, request},
                     own...);
    };
    const auto none = nb::none();
    module.def(name, function, doc, "input"_a.none(), arguments..., "activation"_a = none, "backend"_a = "cpu",
               "fast_math"_a = false, "out_dtype"_a = none, "input_bias"_a = none, "residual"_a = none,
               "sum_out"_a = none, "gate"_a = none, "gate_first"_a = false, "residual_after"_a = none,
               "unit_offset"_a = false, "eps_outside"_a = false, "input_scale"_a = none, "input_zero_point"_a = none,
               "output_scale"_a = none, "output_zero_point"_a = none, "scales_out"_a = none, "_request"_a = none);
}

void bind_normalizations(nb::module_ &module)
{
    const auto weight = "weight"_a = nb::none();
    const auto bias = "bias"_a = nb::none();
    const auto momentum = "momentum"_a = 0.1;
    const auto eps = "eps"_a = 1e-5;
    const auto out = "out"_a = nb::none();
    const nb::kw_only keywords;

    bind(module, "batch_norm", batch_norm,
         "Normalizes each channel (axis 1) by the running statistics. In training it uses the batch's own instead,\n"
         "and updates the running ones in place.",
         "running_mean"_a.none(), "running_var"_a.none(), weight, bias, "training"_a = false, momentum, eps, keywords,
         out);
    bind(module, "instance_norm", instance_norm,
         "Normalizes each channel of each sample by its own statistics, and updates any running ones in place.\n"
         "With use_input_stats=False it uses the running ones instead.",
         "running_mean"_a = nb::none(), "running_var"_a = nb::none(), weight, bias, "use_input_stats"_a = true,
         momentum, eps, keywords, out);
    bind(module, "group_norm", group_norm, "Normalizes each group of consecutive channels (axis 1) of each sample.",
         "num_groups"_a, weight, bias, eps, keywords, out);
    bind(module, "layer_norm", layer_norm, "Normalizes over the last axes, whose sizes are normalized_shape.",
         "normalized_shape"_a, weight, bias, eps, keywords, out);
    bind(module, "rms_norm", rms_norm,
         "Divides by the root mean square over the last axes. The default eps is float32's machine epsilon.",
         "normalized_shape"_a, weight, "eps"_a = nb::none(), keywords, out, bias);
    // PyTorch's normalize has an out of its own, which may be given by position.
    bind(module, "normalize", normalize,
         "Divides by the p-norm over dim, or by eps if that is larger. p is 1, 2 or inf.", "p"_a = 2.0,
         "dim"_a.none() = 1, "eps"_a = 1e-12, out, keywords, weight);
}

/// The layers that have only some of the keywords.
void bind_others(nb::module_ &module)
{
    using nb::handle;
    const auto input = "input"_a.none();
    const auto out = "out"_a = nb::none();
    const auto activation = "activation"_a = nb::none();
    const auto backend = "backend"_a = "cpu";
    const auto fast_math = "fast_math"_a = false;
    const auto out_dtype = "out_dtype"_a = nb::none();
    const auto request = "_request"_a = nb::none();

    module.def(
        "local_response_norm",
        [](handle input, int32_t size, float alpha, float beta, float k, handle out, Activation activation,
           const char *backend, bool fast_math, handle request)
        {
            Extras extras{activation, backend, fast_math};
            extras.request = request;
            return local_response_norm(extras, input, size, alpha, beta, k, out);
        },
        "Divides by (k + alpha / size * S) ** beta, where S sums the squares of size neighbouring channels.", input,
        "size"_a, "alpha"_a = 1e-4, "beta"_a = 0.75, "k"_a = 1.0, nb::kw_only(), out, activation, backend, fast_math,
        request);
    module.def(
        "global_response_norm",
        [](handle input, handle weight, handle bias, float eps, Activation input_activation, handle out,
           Activation activation, const char *backend, bool fast_math, handle out_dtype, handle residual_after,
           handle request)
        {
            Extras extras{activation, backend, fast_math, out_dtype};
            extras.residual_after = residual_after;
            extras.request = request;
            return global_response_norm(extras, input, weight, bias, eps, input_activation, out);
        },
        "ConvNeXt V2's weight * x * n + bias + x. n is the Euclidean norm of x's channel (axis 1) in its sample, over\n"
        "the mean of the sample's norms plus eps. x is the input after input_activation.",
        input, "weight"_a.none(), "bias"_a.none(), "eps"_a = 1e-6, nb::kw_only(), "input_activation"_a = nb::none(),
        out, activation, backend, fast_math, out_dtype, "residual_after"_a = nb::none(), request);
    module.def(
        "normalize_pixels",
        [](handle input, handle mean, handle std, std::string_view layout, bool flip_channels, handle out,
           const char *backend, bool fast_math, handle out_dtype, handle input_scale, handle output_scale,
           handle output_zero_point)
        {
            Extras extras{{}, backend, fast_math, out_dtype};
            extras.input_scale = input_scale;
            extras.output_scale = output_scale;
            extras.output_zero_point = output_zero_point;
            return normalize_pixels(extras, input, mean, std, layout, flip_channels, out);
        },
        "(input * input_scale - mean) / std on uint8 frames of shape [..., H, W, 3 or 4]. A fourth byte is dropped. "
        "The\n"
        "result has shape [..., 3, H, W], or with layout='hwc' [..., H, W, 3]. flip_channels swaps BGR and RGB first.",
        input, "mean"_a, "std"_a, nb::kw_only(), "layout"_a = "chw", "flip_channels"_a = false, out, backend, fast_math,
        out_dtype, "input_scale"_a = 1.0 / 255, "output_scale"_a = nb::none(), "output_zero_point"_a = nb::none());
}
} // namespace
} // namespace normkit::python

NB_MODULE(_native, module)
{
    using namespace normkit::python;
    Array::initialise();
    TorchThreads::watch_for_forks();
    module.attr("__version__") = normkit_version();
    bind_normalizations(module);
    bind_others(module);
    bind_torch(module);
    module.def("set_num_threads", set_num_threads, "count"_a,
               "Sets how many threads a CPU layer may use. 0, the default, means one for each CPU.");
    module.def("get_num_threads", get_num_threads, "How many threads a CPU layer may use.");
    module.def("devices", devices, "backend"_a = "cpu",
               "The names of the CPU paths, or of the OpenCL devices. The one in use comes first.");
}
