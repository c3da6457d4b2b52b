#pragma once

#include "src/core/NEON/Parameters.h"
#include "src/core/NEON/Tiling.h"

namespace normkit::cpu
{
/// An activation in the kernels' terms. Every clamp has its bounds in `a` and `b`, if need be infinite.
struct KernelActivation
{
    explicit KernelActivation(const Activation &activation);

    Epilogue epilogue;
    float a;
    float b;
};

/// How a pass's output is written: all of that which does not depend on addresses or values.
struct ApplyMethod
{
    ApplyMethod(const Kernels &kernels, const Pass &pass, const Tiling &tiling);

    /// Whether gamma and beta are folded into the statistics' coefficients, rather than following them.
    bool composes() const { return has_parameters && form != Form::RowThenLane && form != Form::LaneThenRow; }

    KernelActivation activation;
    /// How the statistics and the parameters vary.
    Form form;
    /// Whether an Along pass's rows are so narrow that they are taken as one, with coefficients for each element.
    bool flattens;
    /// `Lane` if so, and otherwise `form`.
    Form kernel_form;
    /// False if gamma is 1 and beta is 0 throughout.
    bool has_parameters;
    /// Whether the fused kernel reads no shifts.
    bool only_scales = false;
    /// Whether the fused kernel needs no buffer for gamma and beta, where they follow by lane.
    bool reads_parameters_directly = false;
    /// Whether gamma and beta also encode an integer output.
    bool encodes_by_parameters = false;
    /// Whether long rows of 8-bit elements go through a table of the 256 results.
    bool looks_up = false;
    Decoding gamma;
    Decoding beta;
    /// The most deviations that an element can be from its mean, or 0 for given statistics.
    float reach = 0.f;
    /// As in `Composition`. Unless it is 1, it takes the place of the slope in F16 arithmetic.
    float half_divisor = 1.f;

    /// The fused kernels' second input, if the pass has it.
    Operand other;

    // Each pair does all the work in one call, without pivots and with them. Any may be null.
    MapKernel fused[2] = {};
    MapKernel fused_in_halves[2] = {};

private:
    void fuse(const Kernels &kernels, const Pass &pass, const Tiling &tiling);
    void fuse_plainly(const PlainMaps &maps, const Pass &pass);
    bool has_no_shifts(const Pass &pass) const
    {
        return !pass.is_centred && !pass.has(Beta) && beta.shift == 0.f && beta.zero_point == 0.f;
    }
    bool encode_by_parameters(const Pass &pass);
    bool suits_halves(const Pass &pass, const Tiling &tiling) const;
};
} // namespace normkit::cpu
