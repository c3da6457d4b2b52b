#pragma once

#include "arm_compute/normkit.h"
#include "benchmark/common/Problem.h"

namespace bench
{
/// Throws the library's message, unless the status is `NORMKIT_OK`.
void require(normkit_status status);

/// A problem in the terms of the C interface, on the CPU. The tensors point into this object.
class CDescription
{
public:
    explicit CDescription(const Problem &problem);
    CDescription(const CDescription &) = delete;
    CDescription &operator=(const CDescription &) = delete;

    /// Describes the tensors of another problem with the same options.
    void bind(const Problem &problem);
    void validate() const { require(normkit_validate(&options, tensors.data(), tensors.size())); }

    normkit_options options;
    std::vector<normkit_tensor> tensors;

private:
    std::map<Role, std::vector<int64_t>> _shapes;
    std::vector<int64_t> _input_strides;
};

/// Creates the layer through the C interface, and returns its `normkit_run`.
Call c_call(const Problem &problem, const Rehearsal &rehearsal = {});
} // namespace bench
