#pragma once

#include "src/c/Arrangement.h"
#include "src/runtime/Operator.h"

#include <vector>

namespace arm_compute::c
{
/// What the C interface needs of a back end.
struct Backend
{
    std::unique_ptr<detail::IExecutor> (*make_executor)(const detail::Pass &plan);
    void (*run)(const detail::Operator &op, const Arrangement &arrangement, const Arguments &tensors);
    std::vector<normkit_device> (*list_devices)();
};

extern const Backend cpu_backend;
/// In a build without OpenCL, its functions fail and say so.
extern const Backend opencl_backend;

inline const Backend &backend_of(normkit_backend backend)
{
    return backend == NORMKIT_BACKEND_OPENCL ? opencl_backend : cpu_backend;
}

/// Texts that are too long are cut.
normkit_device make_device(const std::string &name, const std::string &details, bool is_active);

/// A caller's host memory, as a tensor.
class HostTensor final : public ITensor
{
public:
    /// Leaves the members unset, so that an array of these costs nothing until they are bound.
    HostTensor() {} // NOLINT(modernize-use-equals-default)

    HostTensor &bind(const ITensorInfo &info, void *data)
    {
        // Operators only read the infos of initialised tensors.
        _info = const_cast<ITensorInfo *>(&info);
        _data = static_cast<uint8_t *>(data);
        return *this;
    }

    ITensorInfo *info() const override { return _info; }
    ITensorInfo *info() override { return _info; }
    uint8_t *buffer() const override { return _data; }

private:
    ITensorInfo *_info;
    uint8_t *_data;
};
} // namespace arm_compute::c
