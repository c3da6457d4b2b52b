#pragma once

#include "arm_compute/normkit.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

using Shape = std::vector<int64_t>;

/// A tensor, F32 unless it is told otherwise, in host memory, which owns what its `normkit_tensor` points to.
class HostArray
{
public:
    /// Holds values from 0.5 to 2.5 that depend only on the role and the position. `order` lists the axes from slowest
    /// to fastest, and `padding` unused elements follow each.
    HostArray(normkit_role role, Shape shape, const std::vector<size_t> &order = {}, int64_t padding = 0);

    /// The same memory as 8-bit codes, with scale 1/32.
    HostArray as_bytes(normkit_type type) const;

    /// A copy with the same strides and values.
    HostArray as(normkit_role role) const;

    normkit_tensor tensor();
    normkit_role role() const { return _role; }

    /// In NumPy's order, whatever the strides. Of bytes, the codes.
    std::vector<double> values() const;
    bool has_untouched_padding() const;

private:
    normkit_role _role;
    normkit_type _type = NORMKIT_F32;
    Shape _shape;
    Shape _strides;
    std::vector<size_t> _positions;
    std::vector<float> _memory;
};

std::vector<normkit_tensor> tensors_of(std::vector<HostArray> &arrays);

normkit_options options_for(normkit_kind kind, normkit_backend backend = NORMKIT_BACKEND_CPU);

normkit_status compute(const normkit_options &options, const std::vector<normkit_tensor> &tensors);

/// Whether a call returned `expected`, and left a message that holds `text`.
testing::AssertionResult failed_with(normkit_status status, const std::string &text,
                                     normkit_status expected = NORMKIT_INVALID_ARGUMENT);

#define ASSERT_OK(call) ASSERT_EQ(call, NORMKIT_OK) << normkit_last_error()

/// Its tests run on each back end in the build.
class OnBackend : public testing::TestWithParam<normkit_backend>
{
};
