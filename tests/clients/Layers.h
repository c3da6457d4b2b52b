/// @file
/// One case of each way in which layers use threads and memory.
#pragma once

#include "arm_compute/runtime/IFunction.h"
#include "arm_compute/runtime/IMemoryManager.h"
#include "arm_compute/runtime/Scheduler.h"
#include "arm_compute/runtime/SingleThreadScheduler.h"
#include "arm_compute/runtime/Tensor.h"
#include "tests/support/Reference.h"

#include <gtest/gtest.h>

namespace arm_compute::test
{
/// A tensor with memory and seeded values from 0.5 to 1.5.
Tensor random_tensor(const TensorInfo &info, unsigned int seed = 1);
TensorInfo floats(const TensorShape &shape, DataLayout layout = DataLayout::NCHW);
std::vector<uint8_t> bytes_of(const ITensor &tensor);

/// Whether the output is what the float64 reference computes from the other tensors.
testing::AssertionResult meets_contract(const LayerDescriptor &layer, const Operands<ITensor> &tensors);

inline Operands<ITensor> operands(const ITensor *input, const ITensor *output, const ITensor *gamma = nullptr,
                                  const ITensor *mean = nullptr, const ITensor *variance = nullptr)
{
    Operands<ITensor> all{};
    all[Input] = input;
    all[Output] = output;
    all[Gamma] = gamma;
    all[Mean] = mean;
    all[Variance] = variance;
    return all;
}

/// A layer's tensors, large enough to be split over threads.
class LayerCase
{
public:
    /// The names of all cases.
    static std::vector<std::string> names();

    explicit LayerCase(const std::string &name);

    /// A new function, configured on this case's tensors. It allocates only what the library does.
    std::unique_ptr<IFunction> configure();
    /// Whether @p function writes the same bits as on one thread.
    bool gives_serial_result(IFunction &function);

    Tensor input;
    Tensor output;
    Tensor per_channel;
    std::shared_ptr<IMemoryManager> manager;

private:
    size_t _index;
    std::vector<uint8_t> _serial_result;
};

/// A fixture that leaves the default scheduler, without workers, for the next test.
class ClientTest : public testing::Test
{
protected:
    ~ClientTest() override
    {
        Scheduler::set(std::make_shared<SingleThreadScheduler>()); // Drops the test's own.
        Scheduler::set(Scheduler::Type::CPP);
        Scheduler::get().set_num_threads(1);
    }
};

/// A fixture that is instantiated for `LayerCase::names()`.
class LayerCaseTest : public ClientTest, public testing::WithParamInterface<std::string>
{
protected:
    LayerCase layer{GetParam()};
};
} // namespace arm_compute::test

#define INSTANTIATE_FOR_EACH_LAYER(suite)                                                                              \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(LayerCase::names()),                                           \
                             [](const auto &info) { return info.param; })
