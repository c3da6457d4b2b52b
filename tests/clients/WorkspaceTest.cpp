// Where a layer's workspace comes from, and that a steady run allocates nothing.
#include "arm_compute/runtime/MemoryManagerOnDemand.h"
#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/SubTensor.h"
#include "arm_compute/runtime/experimental/operators/CpuNormalization.h"
#include "tests/clients/Allocations.h"
#include "tests/clients/Layers.h"
#include "tests/runtime/Errors.h"
#include "tests/support/Target.h"

#include <cstring>

namespace arm_compute::test
{
namespace
{
constexpr uint8_t paint = 0xff;

bool is_painted(const void *memory, size_t size)
{
    const auto *bytes = static_cast<const uint8_t *>(memory);
    return std::all_of(bytes, bytes + size, [](uint8_t byte) { return byte == paint; });
}

/// Remembers the regions that it makes, and paints them.
class Arena : public IAllocator
{
public:
    void *allocate(size_t size, size_t alignment) override { return _host.allocate(size, alignment); }
    void free(void *memory) override { _host.free(memory); }
    std::unique_ptr<IMemoryRegion> make_region(size_t size, size_t alignment) override
    {
        std::unique_ptr<IMemoryRegion> region = _host.make_region(size, alignment);
        regions.emplace_back(std::memset(region->buffer(), paint, size), size);
        return region;
    }

    std::vector<std::pair<void *, size_t>> regions;

private:
    Allocator _host;
};

class Workspace : public ClientTest
{
protected:
    Workspace() { Scheduler::get().set_num_threads(2); }

    size_t size_for(const NormalizationLayerInfo &window) const
    {
        experimental::op::CpuNormalization op;
        op.configure(input.info(), output.info(), window);
        return op.workspace().at(0).size;
    }

    testing::AssertionResult has_output_of(const NormalizationLayerInfo &window) const
    {
        return meets_contract(detail::describe(window), operands(&input, &output));
    }

    const NormalizationLayerInfo across{NormType::CROSS_MAP, 5, 0.5F};
    const NormalizationLayerInfo planar{NormType::IN_MAP_2D, 3, 0.5F};
    Tensor input = random_tensor(floats(TensorShape(50, 40, 30)));
    Tensor output = random_tensor(floats(TensorShape(50, 40, 30)));
};

TEST_F(Workspace, FunctionsWithOneManagerShareIt)
{
    const auto manager = MemoryManagerOnDemand::make_default();
    NENormalizationLayer first(manager);
    NENormalizationLayer second(manager);
    first.configure(&input, &output, across);
    second.configure(&input, &output, planar);
    Arena arena;
    manager->populate(arena, 1);
    ASSERT_EQ(arena.regions.size(), 1U);
    const auto [memory, size] = arena.regions.front();
    EXPECT_GE(size, std::max(size_for(across), size_for(planar)));
    EXPECT_LT(size, size_for(across) + size_for(planar));

    for (const auto &[function, window] : {std::pair(&first, across), std::pair(&second, planar)})
    {
        function->run();
        std::memset(memory, paint, size);
        EXPECT_EQ(allocations_in([function = function] { function->run(); }), 0U);
        EXPECT_FALSE(is_painted(memory, size));
        EXPECT_TRUE(has_output_of(window));
    }
}

TEST_F(Workspace, ABackwardPassTakesItFromItsManager)
{
    Tensor incoming = random_tensor(floats(input.info()->tensor_shape()), 2);
    Tensor gamma_gradient = random_tensor(floats(TensorShape(50)));
    const auto manager = MemoryManagerOnDemand::make_default();
    NENormalizationBackward backward(manager);
    backward.configure(&input, nullptr, nullptr, {&incoming, nullptr, &output, &gamma_gradient},
                       RMSNormalizationLayerInfo());
    Arena arena;
    manager->populate(arena, 1);
    ASSERT_EQ(arena.regions.size(), 1U);
    backward.run();
    EXPECT_EQ(allocations_in([&] { backward.run(); }), 0U);
    EXPECT_FALSE(is_painted(arena.regions.front().first, arena.regions.front().second));
    Operands<ITensor> tensors{};
    tensors[Input] = &input;
    tensors[OutputGradient] = &incoming;
    tensors[InputGradient] = &output;
    tensors[GammaGradient] = &gamma_gradient;
    EXPECT_EQ(Reference({LayerKind::RMS}, tensors).compare(tensors).fault, "");
}

TEST_F(Workspace, AnOperatorTakesItFromThePackIfThatHasEnough)
{
    experimental::op::CpuNormalization op;
    op.configure(input.info(), output.info(), across);
    const experimental::MemoryInfo wanted = op.workspace().at(0);
    for (const size_t size : {wanted.size, size_t{100}})
    {
        Tensor workspace;
        workspace.allocator()->init(TensorInfo(TensorShape(size), 1, DataType::U8));
        ITensorPack pack{{ACL_SRC, &input}, {ACL_DST, &output}, {wanted.slot, &workspace}};
        if (size == wanted.size)
        {
            EXPECT_ERROR(op.run(pack), "the workspace has no memory");
        }
        workspace.allocator()->allocate();
        std::memset(workspace.buffer(), paint, size);
        std::memset(output.buffer(), 0, output.info()->total_size());
        EXPECT_EQ(allocations_in([&] { op.run(pack); }), 0U);
        EXPECT_EQ(is_painted(workspace.buffer(), size), size != wanted.size);
        EXPECT_TRUE(has_output_of(across));
    }
}

TEST_F(Workspace, MoreShapesThanALayerKeepsAllocateNothingAndStayRight)
{
    NELayerNormalizationLayer norm;
    const auto reshape = [&](size_t turn)
    {
        const TensorShape shape(7 + turn % 7 * 30, 1 + turn % 7 % 3 * 100);
        input.info()->set_tensor_shape(shape);
        output.info()->set_tensor_shape(shape);
    };
    reshape(3);
    norm.configure(&input, &output);
    for (const size_t turn : {0, 1, 0, 2, 3, 4, 1, 5, 6, 0, 3, 6, 5, 2, 2})
    {
        reshape(turn);
        EXPECT_EQ(allocations_in([&] { norm.run(); }), 0U) << turn;
        EXPECT_TRUE(meets_contract({LayerKind::Layer}, operands(&input, &output))) << turn;
    }
}

TEST_F(Workspace, RefusedRunsUseUpNoPlans)
{
    NELayerNormalizationLayer norm;
    input.info()->set_tensor_shape(TensorShape(8, 2));
    output.info()->set_tensor_shape(TensorShape(8, 2));
    norm.configure(&input, &output);
    input.info()->set_tensor_shape(TensorShape(8, 3));
    for (size_t turn = 0; turn < 8; ++turn)
    {
        EXPECT_ERROR(norm.run(), "output has shape");
    }
    output.info()->set_tensor_shape(TensorShape(8, 3));
    EXPECT_EQ(allocations_in([&] { norm.run(); }), 0U);
}

TEST_F(Workspace, FormsOfSeveralPassesAllocateNothing)
{
    const Case rows = Case(LayerKind::RMS).shaped({704, 301});
    const Case image = Case(LayerKind::Instance).image(DataLayout::NHWC, 3, 24, 50, 50);
    Case response = Case(LayerKind::GlobalResponse).image(DataLayout::NHWC, 2, 48, 50, 50).with({Gamma});
    response.layer.input_activation = ActivationFunction::GELU;
    for (const Case &spec :
         {rows.with({Gamma, Scales}).types(DataType::F32, DataType::S8), rows.with({InputBias, ResidualBefore, Gate}),
          image.with({InputScales, OutputScales}).types(DataType::QASYMM8, DataType::QSYMM16),
          image.with(Gamma, sizes_from({24, 3})).with({Beta}), response.types(DataType::F16, DataType::F16),
          pixels(4, DataLayout::NCHW, 1, 200, 300), rows.with({Gamma, Beta}).backward(),
          image.with({Gamma, Gate}).with(InputBias, sizes_from({24})).backward(), response.backward(),
          local_response(across).image(DataLayout::NHWC, 1, 24, 20, 20).backward()})
    {
        const CaseTensors tensors(spec);
        const Runner run = cpu_targets().front()->configure(spec, tensors.all());
        const Reference reference(spec.layer, tensors.operands());
        EXPECT_EQ(allocations_in([&] { run(tensors.all()); }), 0U) << spec.text();
        EXPECT_EQ(reference.compare(tensors.operands()).fault, "") << spec.text();
    }
}

using Broadcasting = ClientTest;

TEST_F(Broadcasting, EachSampleHasItsOwnGammaIfTheOptionSaysSo)
{
    Tensor input = random_tensor(floats(TensorShape(24, 5, 2)));
    Tensor output = random_tensor(floats(TensorShape(24, 5, 2)));
    Tensor gamma = random_tensor(floats(TensorShape(24, 1, 2)), 2);
    LayerNormalizationLayerInfo info;
    NELayerNormalizationLayer norm;
    EXPECT_ERROR(norm.configure(&input, &output, &gamma, nullptr, info), "gamma has shape (24, 1, 2)");
    info.broadcasts_parameters = true;
    norm.configure(&input, &output, &gamma, nullptr, info);
    norm.run();
    for (const int sample : {0, 1})
    {
        const SubTensor x(&input, TensorShape(24, 5), Coordinates(0, 0, sample));
        const SubTensor y(&output, TensorShape(24, 5), Coordinates(0, 0, sample));
        const SubTensor own_gamma(&gamma, TensorShape(24), Coordinates(0, 0, sample));
        EXPECT_TRUE(meets_contract({LayerKind::Layer}, operands(&x, &y, &own_gamma)));
    }
}
} // namespace
} // namespace arm_compute::test
