#pragma once

#include "src/core/CL/Job.h"
#include "src/core/CL/LaunchTable.h"

namespace normkit::opencl
{
/// A program that runs a pass in any geometry.
class ProgramSource
{
public:
    /// A specialized program is for this pass's features alone; a general one takes those from each job.
    ProgramSource(const Pass &pass, const LaunchEntry &entry, bool is_specialized);

    const Tilings &tilings() const { return _tilings; }
    /// The tensors that normalize.cl takes, one bit each.
    uint32_t operands() const { return _operands; }
    size_t num_kernels() const { return _num_kernels; }
    static std::string kernel_name(size_t variant) { return "compute" + suffix(variant); }

    /// Differs for any two texts, and is much shorter.
    std::string key() const;
    std::string text() const;
    std::string options() const;

private:
    static std::string suffix(size_t variant);
    std::string variant_definitions(size_t variant) const;

    std::string _file; ///< The one with the kernel.
    std::string _definitions;
    uint32_t _operands;
    size_t _num_kernels;
    Tilings _tilings;
    /// F16 and 8-bit elements are far above F32's subnormal numbers, and guarding against those triples the cost of a
    /// root or an exponential.
    bool _flushes_subnormals = false;
};
} // namespace normkit::opencl
