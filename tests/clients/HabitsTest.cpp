// The ways in which frameworks call the API.
#include "arm_compute/runtime/BlobLifetimeManager.h"
#include "arm_compute/runtime/CPP/CPPScheduler.h"
#include "arm_compute/runtime/MemoryManagerOnDemand.h"
#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/PoolManager.h"
#include "arm_compute/runtime/SubTensor.h"
#include "arm_compute/runtime/experimental/operators/CpuActivation.h"
#include "arm_compute/runtime/experimental/operators/CpuMeanStdDevNormalization.h"
#include "tests/clients/Allocations.h"
#include "tests/clients/Layers.h"
#include "tests/runtime/Errors.h"

namespace arm_compute::test
{
namespace
{
using Habits = ClientTest;

TEST_F(Habits, BatchNormImportsRunsAndFreesOnEachCall)
{
    const TensorInfo data = floats(TensorShape(19, 1, 35, 1), DataLayout::NHWC);
    const TensorInfo statistics = floats(TensorShape(19), DataLayout::NHWC);
    std::array<Tensor, 6> held; // Gamma and beta come last, and are freed though never initialised.
    for (size_t i = 0; i < 4; ++i)
    {
        held[i].allocator()->init(i < 2 ? data : statistics);
    }
    NEBatchNormalizationLayer norm;
    norm.configure(&held[0], &held[1], &held[2], &held[3], nullptr, nullptr, 1e-3F);

    for (unsigned int call = 0; call < 3; ++call)
    {
        const std::array<Tensor, 4> own = {random_tensor(data, call), random_tensor(data),
                                           random_tensor(statistics, call + 10), random_tensor(statistics, call + 20)};
        const std::function<void()> execute = [&]
        {
            for (size_t i = 0; i < own.size(); ++i)
            {
                EXPECT_TRUE(held[i].allocator()->import_memory(own[i].buffer()));
            }
            norm.run();
            for (Tensor &tensor : held)
            {
                tensor.allocator()->free();
            }
        };
        EXPECT_TRUE(allocations_in(execute) == 0 || call == 0);
        EXPECT_TRUE(meets_contract({LayerKind::Batch, 1e-3F}, operands(&own[0], &own[1], nullptr, &own[2], &own[3])));
    }
    EXPECT_ERROR(norm.run(), "no memory");
}

TEST_F(Habits, OperatorsTakeOneInfoAsBothInputAndOutput)
{
    TensorInfo info = floats(TensorShape(37, 5));
    experimental::op::CpuMeanStdDevNormalization norm;
    experimental::op::CpuActivation relu;
    ASSERT_TRUE(experimental::op::CpuMeanStdDevNormalization::validate(&info, &info, 1e-5F));
    norm.configure(&info, &info, 1e-5F);
    relu.configure(&info, &info, ActivationLayerInfo(ActivationFunction::RELU));
    EXPECT_TRUE(norm.workspace().empty());

    Tensor source = random_tensor(info);
    Tensor destination = random_tensor(info);
    ITensorPack apart{{ACL_SRC, &source}, {ACL_DST, &destination}};
    ITensorPack in_place{{ACL_SRC, &destination}, {ACL_DST, &destination}};
    norm.run(apart);
    relu.run(in_place);
    EXPECT_TRUE(meets_contract({LayerKind::MeanStdDev, 1e-5F, ActivationLayerInfo(ActivationFunction::RELU)},
                               operands(&source, &destination)));
}

TEST_F(Habits, TensorsBetweenLayersAreManagedAndOutputsAreBoxesOfOneTensor)
{
    const auto manager = std::make_shared<MemoryManagerOnDemand>(std::make_shared<BlobLifetimeManager>(),
                                                                 std::make_shared<PoolManager>());
    MemoryGroup between_layers(manager);
    Tensor input = random_tensor(floats(TensorShape(6, 5, 4)));
    Tensor middle;
    Tensor concatenated = random_tensor(floats(TensorShape(12, 5, 4), DataLayout::NHWC));
    SubTensor first_half(&concatenated, TensorShape(6, 5, 4), Coordinates());
    SubTensor second_half(&concatenated, TensorShape(6, 5, 4), Coordinates(6));
    const Values untouched = read_values(first_half);

    between_layers.manage(&middle);
    input.info()->set_data_layout(DataLayout::NHWC);
    NEInstanceNormalizationLayer instance(manager);
    NEL2NormalizeLayer l2(manager);
    instance.configure(&input, &middle, 1.F, 0.F, 1e-5F);
    l2.configure(&middle, &second_half, 0, 1e-5F);
    l2.prepare();
    middle.allocator()->allocate();

    Allocator allocator;
    manager->populate(allocator, 1);
    between_layers.acquire();
    instance.run();
    l2.run();
    EXPECT_TRUE(meets_contract({LayerKind::Instance}, operands(&input, &middle)));
    EXPECT_TRUE(meets_contract({LayerKind::L2}, operands(&middle, &second_half)));
    EXPECT_EQ(read_values(first_half), untouched);
    between_layers.release();
    manager->clear();
    EXPECT_ERROR(l2.run(), "no memory");
}

/// An extension library's own local response normalization.
class OutOfTreeLrn : public IFunction
{
public:
    explicit OutOfTreeLrn(std::shared_ptr<IMemoryManager> manager) : _group(std::move(manager)) {}

    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const NormalizationLayerInfo &info)
    {
        ARM_COMPUTE_RETURN_ON_ERROR(NENormalizationLayerExKernel::validate(input, input, output, info));
        return NEPixelWiseMultiplicationKernel::validate(input, input, output, 1.F, ConvertPolicy::SATURATE,
                                                         RoundingPolicy::TO_ZERO);
    }

    void configure(const ITensor *input, ITensor *output, const NormalizationLayerInfo &info)
    {
        _squares.allocator()->init(TensorInfo(input->info()->tensor_shape(), 1, input->info()->data_type()));
        _group.manage(&_squares);
        _normalize.configure(input, &_squares, output, info);
        _multiply.configure(input, input, &_squares, 1.F, ConvertPolicy::SATURATE, RoundingPolicy::TO_ZERO);
        _border.configure(&_squares, _normalize.border_size(), BorderMode::CONSTANT, PixelValue(0.F));
        _squares.allocator()->allocate();
    }

    void run() override
    {
        _group.acquire();
        std::fill_n(_squares.buffer(), _squares.info()->total_size(), 0xff); // What another function may leave.
        NEScheduler::get().schedule(&_multiply, Window::DimY);
        NEScheduler::get().schedule(&_border, Window::DimY);
        NEScheduler::get().schedule(&_normalize, Window::DimY);
        _group.release();
    }

private:
    MemoryGroup _group;
    NENormalizationLayerExKernel _normalize;
    NEPixelWiseMultiplicationKernel _multiply;
    NEFillBorderKernel _border;
    Tensor _squares;
};

TEST_F(Habits, AnExtensionComposesLrnOfThePublicKernels)
{
    Scheduler::get().set_num_threads(3);
    const auto manager = MemoryManagerOnDemand::make_default();
    for (const DataLayout layout : {DataLayout::NCHW, DataLayout::NHWC})
    {
        for (const NormType type : {NormType::CROSS_MAP, NormType::IN_MAP_1D, NormType::IN_MAP_2D})
        {
            const NormalizationLayerInfo info(type, 5, 0.5F, 0.75F, 2.F, false);
            const Tensor input = random_tensor(floats(TensorShape(13, 7, 9, 2), layout));
            Tensor output;
            ASSERT_TRUE(OutOfTreeLrn::validate(input.info(), output.info(), info));
            OutOfTreeLrn lrn(manager);
            lrn.configure(&input, &output, info);
            output.allocator()->allocate();
            lrn.run();
            EXPECT_TRUE(meets_contract(detail::describe(info), operands(&input, &output)));
        }
    }
}

TEST_F(Habits, OneRmsNormTakesAnyNumberOfRowsWithoutAllocating)
{
    Scheduler::set(std::make_shared<CPPScheduler>()); // As in a new process: only the last run needs its threads.
    const Tensor gamma = random_tensor(floats(TensorShape(896)));
    Tensor input = random_tensor(floats(TensorShape(896, 512)));
    Tensor output = random_tensor(floats(TensorShape(896, 512)));
    const auto set_rows = [&](size_t rows)
    {
        input.info()->set_tensor_shape(TensorShape(896, rows));
        output.info()->set_tensor_shape(TensorShape(896, rows));
    };
    set_rows(128);
    NERMSNormalizationLayer norm;
    norm.configure(&input, &output, &gamma);
    norm.run();
    for (const size_t rows : {128, 1, 7, 0, 512})
    {
        set_rows(rows);
        std::fill_n(output.buffer(), output.info()->total_size(), 0);
        EXPECT_EQ(allocations_in([&] { norm.run(); }), 0U) << rows << " rows";
        EXPECT_TRUE(meets_contract({LayerKind::RMS}, operands(&input, &output, &gamma))) << rows << " rows";
    }
}
} // namespace
} // namespace arm_compute::test
