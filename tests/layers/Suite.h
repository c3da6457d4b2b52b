#pragma once

/// @file
/// The fixture of the one suite that serves every CPU path and OpenCL.

#include "tests/support/Target.h"

#include <gtest/gtest.h>

#include <map>

namespace arm_compute::test
{
using Cases = std::vector<Case>;
using Lengths = std::vector<size_t>;

constexpr DataType F32 = DataType::F32;
constexpr DataType F16 = DataType::F16;
constexpr DataType BF16 = DataType::BFLOAT16;
constexpr DataType S8 = DataType::QASYMM8_SIGNED;
constexpr DataType U8 = DataType::QASYMM8;
constexpr DataType S16 = DataType::QSYMM16;
constexpr DataType U16 = DataType::QASYMM16;
constexpr DataLayout NCHW = DataLayout::NCHW;
constexpr DataLayout NHWC = DataLayout::NHWC;

inline const Case batch(LayerKind::Batch);
inline const Case training(LayerKind::BatchTraining);
inline const Case instance(LayerKind::Instance);
inline const Case layer(LayerKind::Layer);
inline const Case rms(LayerKind::RMS);
inline const Case l2(LayerKind::L2);
inline const Case global_response(LayerKind::GlobalResponse);
inline const Case mean_std_dev(LayerKind::MeanStdDev);
inline const Case planar_yuv(LayerKind::PlanarYUV);
inline const Case fuse_batch(LayerKind::FuseBatch);
inline const Case activation(LayerKind::Activation);
inline const Case multiplication(LayerKind::Multiplication);

/// Each layer that measures its input, in each order of memory, with gamma and beta, and with about `length` elements
/// in a group.
Cases measuring_layers(size_t length);
/// The same, and batch normalization from given statistics.
Cases scaling_layers(size_t length);
/// LRN of each window type in both layouts. Alpha is large, so that a wrong neighbour shows.
Cases windows(uint32_t size, size_t c, size_t h, size_t w, float beta = 0.75f);

void append(Cases &cases, const Cases &more);
/// Appends `change(case)` for each of `more`.
void append(Cases &cases, const Cases &more, const std::function<Case(Case)> &change);

/// All the cases, or at the tiny level every fifth.
Cases thinned(const Cases &cases);

/// How GoogleTest shows a parameter.
inline void PrintTo(const std::shared_ptr<const Target> &target, std::ostream *stream)
{
    *stream << target->name();
}

/// Its tests run on each declared target.
class Layers : public testing::TestWithParam<std::shared_ptr<const Target>>
{
protected:
    void SetUp() override { target().select(); }
    const Target &target() const { return *GetParam(); }

    /// Checks each case, with seeds that alternate the guarded end, and as a function or an operator. Only the tiny
    /// level leaves some out, and the run says how many.
    void check_all(const Cases &cases) const;
    /// For sweeps: the light level too checks a sample, the same in every run.
    void check_sample(const Cases &cases) const;

    /// Only configures, runs and compares the outputs, for tensors that are not laid out as the case says.
    void check_outputs(const Case &spec, const CaseTensors &tensors) const;
    /// Checks one case on the caller's tensors, and returns whether it passed.
    bool check(const Case &spec, const CaseTensors &tensors) const;
    /// Checks one case with these values in place of its own, and returns its output.
    Values output_of(const Case &spec, const std::map<Operand, Values> &inputs = {}) const;

private:
    void check_within(const Cases &cases, size_t budget) const;
};

/// Its tests run on the declared CPU paths.
class CpuLayers : public Layers
{
};

/// Its tests run on the declared CPU paths at the long level.
class LongCpuLayers : public Layers
{
};
} // namespace arm_compute::test
