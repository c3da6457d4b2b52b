#pragma once

/// @file
/// The module's layers. After `extras`, those that `torch.nn.functional` has too take its arguments.

#include "python/src/Call.h"

#include <string_view>

namespace normkit::python
{
nb::object batch_norm(const Extras &extras, nb::handle input, nb::handle running_mean, nb::handle running_var,
                      nb::handle weight, nb::handle bias, bool training, float momentum, float eps, nb::handle out);
nb::object instance_norm(const Extras &extras, nb::handle input, nb::handle running_mean, nb::handle running_var,
                         nb::handle weight, nb::handle bias, bool use_input_stats, float momentum, float eps,
                         nb::handle out);
nb::object group_norm(const Extras &extras, nb::handle input, int32_t num_groups, nb::handle weight, nb::handle bias,
                      float eps, nb::handle out);
nb::object layer_norm(const Extras &extras, nb::handle input, nb::handle normalized_shape, nb::handle weight,
                      nb::handle bias, float eps, nb::handle out);
nb::object rms_norm(const Extras &extras, nb::handle input, nb::handle normalized_shape, nb::handle weight,
                    std::optional<float> eps, nb::handle out, nb::handle bias);
nb::object local_response_norm(const Extras &extras, nb::handle input, int32_t size, float alpha, float beta, float k,
                               nb::handle out);
nb::object normalize(const Extras &extras, nb::handle input, double p, nb::handle dim, float eps, nb::handle out,
                     nb::handle weight);
nb::object global_response_norm(const Extras &extras, nb::handle input, nb::handle weight, nb::handle bias, float eps,
                                std::optional<const char *> input_activation, nb::handle out);
nb::object normalize_pixels(const Extras &extras, nb::handle input, nb::handle mean, nb::handle std,
                            std::string_view layout, bool flip_channels, nb::handle out);
} // namespace normkit::python
