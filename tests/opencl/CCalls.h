#pragma once

/// @file
/// The C interface, which shares the driver and the default queue with this program's C++ classes.

#include "arm_compute/normkit.h"
#include "tests/opencl/Fixtures.h"

#define ASSERT_OK(call) ASSERT_EQ(call, NORMKIT_OK) << normkit_last_error()
#define EXPECT_OK(call) EXPECT_EQ(call, NORMKIT_OK) << normkit_last_error()

namespace arm_compute::test
{
inline testing::AssertionResult failed_with(normkit_status status, const std::string &text,
                                            normkit_status expected = NORMKIT_INVALID_ARGUMENT)
{
    const std::string message = status != NORMKIT_OK ? normkit_last_error() : "";
    return testing::AssertionResult(status == expected && message.find(text) != std::string::npos)
           << "status " << status << ": " << message;
}

/// An OpenCL layer with F32 tensors, and the context of its calls.
struct CLayer
{
    explicit CLayer(normkit_kind kind = NORMKIT_LAYER)
    {
        normkit_options_init(&options, sizeof(options), kind);
        options.backend = NORMKIT_BACKEND_OPENCL;
    }
    CLayer(const CLayer &) = delete;
    CLayer &operator=(const CLayer &) = delete;
    ~CLayer() { normkit_destroy(layer); }

    /// Adds a tensor, or replaces the one with that role.
    normkit_tensor &set(normkit_role role, normkit_memory memory, void *data, const std::vector<int64_t> &shape,
                        const std::vector<int64_t> &strides = {})
    {
        const auto &own = _geometries[role] = {shape, strides};
        auto tensor = std::find_if(tensors.begin(), tensors.end(), [&](const auto &any) { return any.role == role; });
        tensor = tensor != tensors.end() ? tensor : tensors.emplace(tensor);
        *tensor = normkit_dense(role, NORMKIT_F32, data, static_cast<int32_t>(shape.size()), own.first.data());
        tensor->memory = memory;
        tensor->strides = strides.empty() ? nullptr : own.second.data();
        return *tensor;
    }

    normkit_status create() { return normkit_create_in(&context, &options, tensors.data(), tensors.size(), &layer); }
    normkit_status run() const { return run_of(layer); }
    normkit_status run_of(const normkit_layer *any) const
    {
        return normkit_run_in(&context, any, tensors.data(), tensors.size());
    }
    normkit_status compute() const { return normkit_compute_in(&context, &options, tensors.data(), tensors.size()); }

    normkit_context context = normkit_default_context();
    normkit_options options{};
    std::vector<normkit_tensor> tensors;
    normkit_layer *layer = nullptr;

private:
    std::map<normkit_role, std::pair<std::vector<int64_t>, std::vector<int64_t>>> _geometries;
};

/// How many objects the mock driver has been asked to make.
inline int creations(const MockState &mock)
{
    int count = 0;
    for (const auto &[call, times] : mock.calls)
    {
        count += call.rfind("clCreate", 0) == 0 ? times : 0;
    }
    return count;
}
} // namespace arm_compute::test
