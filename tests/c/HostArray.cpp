#include "tests/c/HostArray.h"

#include <algorithm>
#include <random>

namespace
{
constexpr float unused = -777.f;
} // namespace

HostArray::HostArray(normkit_role role, Shape shape, const std::vector<size_t> &order, int64_t padding)
    : _role(role), _shape(std::move(shape)), _strides(_shape.size()), _positions{0}
{
    int64_t size = 1;
    for (size_t place = _shape.size(); place-- > 0;)
    {
        const size_t axis = order.empty() ? place : order[place];
        _strides[axis] = size;
        size *= _shape[axis] + padding;
    }
    for (size_t axis = 0; axis < _shape.size(); ++axis)
    {
        std::vector<size_t> finer;
        for (const size_t position : _positions)
        {
            for (int64_t index = 0; index < _shape[axis]; ++index)
            {
                finer.push_back(position + index * _strides[axis]);
            }
        }
        _positions = finer;
    }
    _memory.assign(size, unused);
    std::minstd_rand random(role + 1);
    for (const size_t position : _positions)
    {
        _memory[position] = 0.5f + static_cast<float>(random() % 2048) / 1024;
    }
}

HostArray HostArray::as_bytes(normkit_type type) const
{
    HostArray copy = *this;
    copy._type = type;
    return copy;
}

HostArray HostArray::as(normkit_role role) const
{
    HostArray copy = *this;
    copy._role = role;
    return copy;
}

normkit_tensor HostArray::tensor()
{
    normkit_tensor tensor = normkit_dense(_role, _type, _memory.data(), _shape.size(), _shape.data());
    tensor.strides = _strides.data();
    tensor.scale = 1.f / 32;
    return tensor;
}

std::vector<double> HostArray::values() const
{
    std::vector<double> values(_positions.size());
    const auto *bytes = reinterpret_cast<const uint8_t *>(_memory.data());
    const auto code = [&](size_t at) { return _type == NORMKIT_S8 && bytes[at] > 127 ? bytes[at] - 256 : bytes[at]; };
    std::transform(_positions.begin(), _positions.end(), values.begin(),
                   [&](size_t at) { return _type == NORMKIT_F32 ? _memory[at] : static_cast<float>(code(at)); });
    return values;
}

bool HostArray::has_untouched_padding() const
{
    return std::count(_memory.begin(), _memory.end(), unused) + _positions.size() == _memory.size();
}

std::vector<normkit_tensor> tensors_of(std::vector<HostArray> &arrays)
{
    std::vector<normkit_tensor> tensors(arrays.size());
    std::transform(arrays.begin(), arrays.end(), tensors.begin(), [](HostArray &array) { return array.tensor(); });
    return tensors;
}

normkit_options options_for(normkit_kind kind, normkit_backend backend)
{
    normkit_options options;
    EXPECT_EQ(normkit_options_init(&options, sizeof(options), kind), NORMKIT_OK);
    options.backend = backend;
    return options;
}

normkit_status compute(const normkit_options &options, const std::vector<normkit_tensor> &tensors)
{
    return normkit_compute(&options, tensors.data(), tensors.size());
}

testing::AssertionResult failed_with(normkit_status status, const std::string &text, normkit_status expected)
{
    const std::string message = normkit_last_error();
    return testing::AssertionResult(status == expected && message.find(text) != std::string::npos)
           << "status " << status << ", message \"" << message << '"';
}

INSTANTIATE_TEST_SUITE_P(cpu, OnBackend, testing::Values(NORMKIT_BACKEND_CPU));
#ifdef NORMKIT_OPENCL
INSTANTIATE_TEST_SUITE_P(opencl, OnBackend, testing::Values(NORMKIT_BACKEND_OPENCL));
#endif
