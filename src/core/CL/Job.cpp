#include "src/core/CL/Job.h"

#include <cmath>

namespace normkit::opencl
{
static_assert(int{NUM_STREAMS} == num_streams && int{GAMMA} == Gamma && int{RUNNING_VARIANCE} == RunningVariance);
static_assert(STORED_U8 == static_cast<int>(Storage::U8) + 1);
static_assert(std::has_unique_object_representations_v<Job>, "padding would differ between compilers");
static_assert(sizeof(Job) + sizeof(Normalization) + (NUM_TENSORS + 2) * sizeof(uint64_t) <= 1024,
              "OpenCL 1.2 promises no more room for a kernel's arguments");

namespace
{
Step step_of(const Offsets &step, size_t times)
{
    Step result{};
    for (size_t stream = 0; stream < num_streams; ++stream)
    {
        result.bytes[stream] = step.bytes[stream] * times;
    }
    result.parameter = step.parameter * times;
    return result;
}

uint64_t window_features(const ResponseWindow &window)
{
    const uint64_t planar = uint64_t{window.is_planar} << PLANAR_BIT;
    if (std::max(window.before, window.after) > MAX_REACH)
    {
        return planar;
    }
    const uint64_t power = window.beta == 0.5f ? POWER_HALF : window.beta == 0.75f ? POWER_THREE_QUARTERS : POWER_ANY;
    return planar | uint64_t{window.before} << REACH_BEFORE_FIELD | uint64_t{window.after} << REACH_AFTER_FIELD |
           power << POWER_FIELD | uint64_t{window.kappa < ordinary_bases(window).first} << SMALL_KAPPA_BIT;
}

bool adjusts(const Pass &pass, Operand operand, const Parameter &parameter)
{
    return pass.has(operand) && (parameter.scale != 1 || parameter.offset != 0);
}
} // namespace

Divisor divisor(size_t value)
{
    uint shift = 0;
    while (uint64_t{1} << shift < value)
    {
        ++shift;
    }
    const uint64_t magic = (((uint64_t{1} << shift) - value) << 32) / value + 1;
    return {static_cast<uint>(value), static_cast<uint>(magic), shift};
}

std::pair<float, float> ordinary_bases(const ResponseWindow &window)
{
    const float range = std::exp2(100 / std::max(std::abs(window.beta), 1.f));
    return {std::max(1 / range, window.coefficient * 0x1p-90f), range};
}

uint64_t features_of(const Pass &pass)
{
    uint64_t features = 0;
    for (const Operand operand : OperandsIn(pass.operands & kernel_operands))
    {
        features |= (static_cast<uint64_t>(pass.encodings[operand].storage) + 1) << operand * STORAGE_BITS;
    }
    if (pass.operation == Operation::LocalResponse)
    {
        return features | window_features(pass.window);
    }
    return features | static_cast<uint64_t>(pass.activation.function) << ACTIVATION_FIELD |
           uint64_t{pass.is_centred} << CENTRED_BIT |
           uint64_t{pass.deviation.is_given_directly} << GIVEN_DEVIATION_BIT |
           uint64_t{pass.operation == Operation::Multiply} << MULTIPLIES_BIT |
           uint64_t{adjusts(pass, Gamma, pass.gamma) || adjusts(pass, Beta, pass.beta)} << ADJUSTS_PARAMETERS_BIT;
}

void Walk::add_outer(const Nest &nest, size_t first)
{
    for (size_t axis = first; axis < nest.rank; ++axis)
    {
        outer.at(outer_rank++) = nest.axes[axis];
    }
}

size_t Walk::outer_count() const
{
    size_t count = 1;
    for (size_t axis = 0; axis < outer_rank; ++axis)
    {
        count *= outer[axis].size;
    }
    return count;
}

bool Walk::may_be_rows(const Axis &axis)
{
    return uint64_t{*std::max_element(axis.step.bytes.begin(), axis.step.bytes.end())} >> 32 == 0;
}

Fit Walk::fit(const Pass &pass, const Addresses &addresses, uint width) const
{
    // Of the streams' starts, then of their steps: how far each is past a whole vector, in elements.
    bool is_whole = lanes.size % width == 0;
    bool is_alike = addresses.are_buffers_aligned;
    const auto compare = [&](const auto &bytes)
    {
        const size_t of_input = bytes[Input] / size_of(pass.encodings[Input].storage) % width;
        for (const Operand stream : OperandsIn(pass.operands & stream_operands))
        {
            is_alike = is_alike && bytes[stream] / size_of(pass.encodings[stream].storage) % width == of_input;
        }
        return of_input;
    };
    is_whole &= compare(addresses.offsets) + compare(rows.step.bytes) == 0;
    for (size_t axis = 0; axis < outer_rank; ++axis)
    {
        is_whole &= compare(outer[axis].step.bytes) == 0;
    }
    const bool is_contiguous = compare(lanes.step.bytes) == 1; // A factor may be broadcast.
    return !is_alike || !is_contiguous ? Fit::None : is_whole ? Fit::Whole : Fit::Ragged;
}

Job Walk::to_job(const Pass &pass, const Addresses &addresses, uint width) const
{
    Job job{};
    job.features = features_of(pass);
    std::copy(addresses.offsets.begin(), addresses.offsets.end(), job.start);
    for (OuterAxis &axis : job.outer)
    {
        axis.size = {1, 1, 0};
    }
    for (size_t axis = 0; axis < outer_rank; ++axis)
    {
        const Offsets &step = outer[axis].step;
        std::copy(step.bytes.begin(), step.bytes.end(), job.outer[axis].step.bytes);
        job.outer[axis].step.parameter = step.parameter;
        job.outer[axis].step.statistic = step.statistic;
        job.outer[axis].size = divisor(outer[axis].size);
    }
    job.outer_rank = outer_rank;
    job.column_step = step_of(lanes.step, width);
    job.row_step = step_of(rows.step, 1);
    job.columns = divisor(lanes.size / width);
    return job;
}
} // namespace normkit::opencl
