#include "arm_compute/runtime/NEON/NEScheduler.h"
#include "tests/properties/Arbitrary.h"
#include "tests/support/Target.h"

#include <gtest/gtest.h>

#include <set>

namespace arm_compute::test
{
namespace
{
/// What is wrong with how a call that `validate` refuses is configured, or nothing.
std::string fault_in_refusal(const Target &target, const Case &spec, const CaseTensors &tensors, const Status &status)
{
    const CaseTensors::Snapshot before = tensors.snapshot();
    try
    {
        target.configure(spec, tensors.all());
        return "configure accepts what validate refuses: " + status.error_description();
    }
    catch (const std::runtime_error &error)
    {
        return error.what() != status.error_description() ? error.what() : tensors.changes_since(before, false);
    }
}

void check_calls(Case (*any_case)())
{
    size_t num_refused = 0;
    double worst_share = 0;
    std::string worst_case;
    check_property(
        [&]() -> std::string
        {
            Case spec = any_case();
            const bool is_perturbed = one_in(8);
            if (is_perturbed)
            {
                perturb(spec);
            }
            if (spec.num_elements() > 10'000)
            {
                NEScheduler::get().set_num_threads(1 + any_below(5));
            }
            for (const auto &target : declared_targets())
            {
                target->select();
                const CaseTensors tensors(spec);
                const Status status = target->validate(spec, tensors.all());
                const bool is_refused = is_perturbed && !status;
                const Comparison result = is_refused ? Comparison{fault_in_refusal(*target, spec, tensors, status)}
                                                     : target->check(spec, tensors);
                if (!result.fault.empty())
                {
                    return target->name() + ": " + spec.text() + "\n" + result.fault;
                }
                num_refused += is_refused ? 1 : 0;
                if (result.worst_share > worst_share)
                {
                    worst_share = result.worst_share;
                    worst_case = target->name() + ": " + spec.text();
                }
            }
            return {};
        });
    EXPECT_GT(num_refused, 0U);
    testing::Test::RecordProperty("worst_share_of_bound", std::to_string(worst_share) + " " + worst_case);
}

TEST(Properties, WhatIsAcceptedMeetsTheContractAndWhatIsRefusedChangesNothing)
{
    check_calls(any_valid_case);
}

TEST(Properties, TheSameHoldsForGradients)
{
    check_calls(any_valid_backward_case);
}

/// A view of this shape somewhere in a buffer, sliced from a larger tensor whose outer dimensions may be swapped.
TensorInfo any_view(const Sizes &sizes, DataType type, size_t buffer_size)
{
    const size_t element = data_size_from_type(type);
    const size_t inner = one_in(4) ? 2 : 1;
    Strides strides(element, 0, 0);
    strides.set(inner, element * (sizes[0] + any_below(8)));
    strides.set(3 - inner, strides[inner] * sizes[inner] + element * any_below(8));
    TensorInfo view;
    view.init(shape_of(sizes), 1, type, strides, element * any_below(16), buffer_size);
    return view;
}

TEST(Properties, ViewsOfOneBufferAreRefusedExactlyIfTheyShareSomeBytes)
{
    size_t num_interleaved = 0;
    check_property(
        [&]() -> std::string
        {
            const Case spec = Case(LayerKind::Layer)
                                  .shaped({1 + any_below(4), 1 + any_below(3), 1 + any_below(3)})
                                  .types(DataType::F32, any_of({DataType::F32, DataType::F16}));
            std::vector<uint8_t> buffer(1024);
            const CaseTensors tensors(spec);
            const Values inputs = read_values(tensors[Input]);
            tensors[Input] = BorrowedTensor(any_view(spec.sizes, spec.input_type, buffer.size()), buffer.data());
            tensors[Output] = BorrowedTensor(any_view(spec.sizes, spec.output_type, buffer.size()), buffer.data());

            const std::vector<size_t> read = element_offsets(*tensors[Input].info());
            const std::vector<size_t> written = element_offsets(*tensors[Output].info());
            const std::set<size_t> input_words(read.begin(), read.end());
            const bool shares = std::any_of(written.begin(), written.end(),
                                            [&](size_t offset) { return input_words.count(offset / 4 * 4) != 0; });
            const bool must_refuse = shares && (read != written || spec.output_type != spec.input_type);
            num_interleaved += !shares && written[0] > read[0] && written[0] < read.back() ? 1 : 0;
            for (const auto &target : declared_targets())
            {
                target->select();
                write_values(tensors[Input], inputs);
                // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the layer writes through the tensors.
                const std::vector<uint8_t> before = buffer;
                const std::string fault = target->check(spec, tensors).fault;
                const bool is_refused = fault.find("output overlaps input") != std::string::npos && buffer == before;
                if (must_refuse ? !is_refused : !fault.empty())
                {
                    return target->name() + (must_refuse ? " accepts an overlap " : ": ") + fault;
                }
            }
            return {};
        });
    EXPECT_GT(num_interleaved, 0U);
}
} // namespace
} // namespace arm_compute::test
