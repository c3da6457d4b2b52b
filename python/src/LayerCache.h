#pragma once

#include "arm_compute/normkit.h"

#include <memory>

namespace normkit::python
{
using OwnedLayer = std::unique_ptr<normkit_layer, decltype(&normkit_destroy)>;

/// Does what `normkit_compute` does, but keeps recent CPU layers: planning one costs as much as running
/// a small one. It needs no GIL.
normkit_status compute_with_cache(const normkit_context &context, const normkit_options &options,
                                  const normkit_tensor *tensors, size_t count);
} // namespace normkit::python
