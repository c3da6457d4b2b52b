/// @file
/// Tensors for the adapter's tests. Everything here is C++14, and builds against the real ACL or normkit's own runtime.
#pragma once

#include "arm_compute/core/Helpers.h"
#include "arm_compute/normkit_acl.h"

#include <gtest/gtest.h>

#include <cmath>
#include <deque>

namespace adapter
{
using namespace arm_compute;
namespace ours = normkit::acl;

inline TensorInfo floats(const TensorShape &shape, DataLayout layout = DataLayout::NCHW)
{
    return TensorInfo(shape, 1, DataType::F32, layout);
}

/// The shape of [n, c, h, w] in a layout.
inline TensorShape image(DataLayout layout, size_t n, size_t c, size_t h, size_t w)
{
    return layout == DataLayout::NHWC ? TensorShape(c, w, h, n) : TensorShape(w, h, c, n);
}

/// Calls `visit(address, position)` for each element, fastest dimension first.
template <typename Visit>
void for_each_element(const ITensor &tensor, const Visit &visit)
{
    Window window;
    window.use_tensor_dimensions(tensor.info()->tensor_shape());
    execute_window_loop(window, [&](const Coordinates &at) { visit(tensor.ptr_to_element(at), at); });
}

/// Stored values, not real ones.
inline double load(const uint8_t *address, DataType type)
{
    return type == DataType::F32   ? *reinterpret_cast<const float *>(address)
           : type == DataType::F16 ? static_cast<float>(*reinterpret_cast<const half *>(address))
           : type == DataType::U16 ? *reinterpret_cast<const uint16_t *>(address)
                                   : *address;
}

inline void store(uint8_t *address, DataType type, float value)
{
    if (type == DataType::F32)
    {
        *reinterpret_cast<float *>(address) = value;
    }
    else if (type == DataType::F16)
    {
        *reinterpret_cast<half *>(address) = static_cast<half>(value);
    }
    else if (type == DataType::U16)
    {
        *reinterpret_cast<uint16_t *>(address) = static_cast<uint16_t>(value * 10000);
    }
    else
    {
        *address = static_cast<uint8_t>(value * 100);
    }
}

using Values = std::vector<double>;

/// Owns the tensors of one test. `Backend` has the type `Tensor`, and `access(tensor, action)`.
template <typename Backend>
class Tensors
{
public:
    using Tensor = typename Backend::Tensor;

    Tensor *make(const TensorInfo &info = {})
    {
        _all.emplace_back();
        _all.back().allocator()->init(info);
        return &_all.back();
    }

    /// Pads those that may be padded, as a later layer's `configure` does, allocates all, and fills them from 0.25
    /// to 2.
    void allocate(bool pads = true)
    {
        uint32_t random = 1;
        for (Tensor &tensor : _all)
        {
            if (pads && tensor.info()->num_dimensions() > 2)
            {
                tensor.info()->extend_padding(PaddingSize(1, 3, 0, 2));
            }
            tensor.allocator()->allocate();
            const auto fill = [&](uint8_t *address, const Coordinates & /*at*/)
            {
                random = random * 1664525 + 1013904223;
                store(address, tensor.info()->data_type(), 0.25f + 1.75f * static_cast<float>(random >> 8) / (1 << 24));
            };
            Backend::access(tensor, [&] { for_each_element(tensor, fill); });
        }
    }

    static Values values_of(Tensor *tensor)
    {
        Values values;
        const auto append = [&](const uint8_t *address, const Coordinates & /*at*/)
        { values.push_back(load(address, tensor->info()->data_type())); };
        Backend::access(*tensor, [&] { for_each_element(*tensor, append); });
        return values;
    }

private:
    std::deque<Tensor> _all;
};

inline testing::AssertionResult are_close(const Values &got, const Values &wanted, double tolerance = 1e-5)
{
    if (got.size() != wanted.size() || got.empty())
    {
        return testing::AssertionFailure() << got.size() << " values instead of " << wanted.size();
    }
    for (size_t i = 0; i < got.size(); ++i)
    {
        if (!(std::fabs(got[i] - wanted[i]) <= tolerance * (1 + std::fabs(wanted[i]))))
        {
            return testing::AssertionFailure() << "element " << i << " is " << got[i] << " instead of " << wanted[i];
        }
    }
    return testing::AssertionSuccess();
}

inline testing::AssertionResult refuses(const Status &status, const std::string &cause)
{
    return testing::AssertionResult(!status && status.error_description().find(cause) != std::string::npos)
           << "the status says: " << status.error_description();
}

struct OnCpu
{
    using Tensor = arm_compute::Tensor;
    using Argument = ITensor;
    using Batch = ours::NEBatchNormalizationLayer;
    using Fuse = ours::NEFuseBatchNormalization;
    using Instance = ours::NEInstanceNormalizationLayer;
    using LocalResponse = ours::NENormalizationLayer;
    using L2 = ours::NEL2NormalizeLayer;
    using MeanStdDev = ours::NEMeanStdDevNormalizationLayer;
    using PlanarYUV = ours::NENormalizePlanarYUVLayer;
    using Group = ours::NEGroupNormalizationLayer;
    using Layer = ours::NELayerNormalizationLayer;
    using RMS = ours::NERMSNormalizationLayer;
    using GlobalResponse = ours::NEGlobalResponseNormalizationLayer;
    using Pixels = ours::NENormalizePixelsLayer;

    static void start() {}
    static void access(Tensor & /*tensor*/, const std::function<void()> &action) { action(); }
};
} // namespace adapter
