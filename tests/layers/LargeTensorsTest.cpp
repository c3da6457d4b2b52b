// Tensors that do not fit in a cache, and offsets and counts that do not fit in 32 bits.

#include "tests/layers/Suite.h"

#include "arm_compute/runtime/NEON/NEScheduler.h"

#include <sys/mman.h>

namespace arm_compute::test
{
namespace
{
/// Checks a layer on tensors of at least `elements` that repeat the case's along a dimension. That changes no
/// statistic, so each repeat has the small case's right answer. Each tensor starts `shift` bytes into a page.
void check_repeated(const Target &target, const Case &spec, size_t dimension, size_t elements, size_t shift = 0)
{
    SCOPED_TRACE(spec.text() + ", shift " + std::to_string(shift));
    const CaseTensors tensors(spec);
    const Reference reference(spec.layer, tensors.operands());
    const size_t repeats = elements / spec.num_elements() + 1;
    Sizes sizes = spec.sizes;
    sizes[dimension] *= repeats;

    struct Stream
    {
        BorrowedTensor &tensor;
        size_t period;
        std::unique_ptr<GuardedMemory> memory;
    };
    std::vector<Stream> streams;
    const auto start = [&](const Stream &stream, size_t repeat)
    { return stream.memory->data() + shift + repeat * stream.period; };
    for (const Operand operand : {Input, Output, ResidualBefore, Sum, ResidualAfter})
    {
        if (spec.has(operand))
        {
            BorrowedTensor &tensor = tensors[operand];
            const size_t period = spec.num_elements() * tensor.info()->element_size();
            streams.push_back({tensor, period,
                               std::make_unique<GuardedMemory>(shift + repeats * period, GuardedMemory::Edge::Start)});
            for (size_t repeat = 0; repeat < repeats; ++repeat)
            {
                std::memcpy(start(streams.back(), repeat), tensor.ptr_to_element({}), period);
            }
        }
    }
    const auto view = [&](const Sizes &shape, size_t repeat)
    {
        for (const Stream &stream : streams)
        {
            stream.tensor.info()->set_tensor_shape(shape_of(shape));
            stream.tensor.set_buffer(start(stream, repeat));
        }
    };
    view(sizes, 0);
    target.configure(spec, tensors.all())(tensors.all());

    for (size_t repeat = 0; repeat < repeats; ++repeat)
    {
        const auto differs = [&](const Stream &stream)
        { return std::memcmp(start(stream, repeat), start(stream, 0), stream.period) != 0; };
        if (repeat == 0 || std::any_of(streams.begin(), streams.end(), differs))
        {
            view(spec.sizes, repeat);
            ASSERT_EQ(reference.compare(tensors.operands()).fault, "") << "in repeat " << repeat;
        }
    }
}

// From 28 MB in all, x86-64 stores suitably aligned rows around the caches.
TEST_P(CpuLayers, TensorsLargerThanTheCache)
{
    const ActivationLayerInfo silu(ActivationFunction::SWISH, 1.f);
    const Cases cases = {layer.shaped({4, 67}).with({Gamma, Beta}),
                         layer.shaped({100, 7}).with({Gamma, Beta}).types(F16, F16),
                         rms.shaped({1001, 3}).with({Gamma}),
                         rms.shaped({5000, 2}).with({ResidualBefore, Sum}).types(BF16, BF16),
                         group(4).image(NHWC, 1, 32, 9, 9).with({ResidualAfter}).types(F32, F16).activated(silu),
                         instance.image(NCHW, 1, 3, 10, 10).filled(noise(1e4, 1)),
                         batch.image(NHWC, 1, 24, 5, 5).activated({ActivationFunction::RELU})};
    NEScheduler::get().set_num_threads(2);
    for (const Case &spec : cases)
    {
        for (const size_t shift : {0, 16, 4})
        {
            const size_t bytes = by_level(1 << 10, 1 << 16, 15 << 20, 15 << 20);
            check_repeated(target(), spec, 3, bytes / data_size_from_type(spec.input_type), shift);
        }
    }
    NEScheduler::get().set_num_threads(0);
}

#if SIZE_MAX > UINT32_MAX
TEST_P(CpuLayers, RowsTwoGibibytesApart)
{
    constexpr size_t stride = size_t{1} << 31;
    constexpr size_t size = 2 * stride + 4096;
    void *sparse = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT_NE(sparse, MAP_FAILED);
    for (const Case &base : {layer, layer.over(1), instance, local_response({NormType::IN_MAP_2D, 3, 0.8f})})
    {
        const Case spec = base.shaped({64, 3});
        const CaseTensors tensors(spec);
        const Values inputs = read_values(tensors[Input]);
        for (const Operand operand : {Input, Output})
        {
            tensors[operand].info()->init({64, 3}, 1, F32, {4, stride}, operand == Input ? 0 : 1024, size);
            tensors[operand].set_buffer(sparse);
        }
        write_values(tensors[Input], inputs);
        check_outputs(spec, tensors);
    }
    munmap(sparse, size);
}

// The 8-bit cases have more than 2^32 elements in one group.
TEST_P(LongCpuLayers, TensorsOfMoreThanFourGibibytes)
{
    constexpr size_t bytes = (size_t{1} << 32) + (size_t{1} << 24);
    for (const auto &[base, dimension] : {std::pair{layer.shaped({1000, 7}).with({Gamma, Beta}), 1},
                                          {batch.image(NCHW, 1, 5, 30, 30), 3},
                                          {training.image(NHWC, 300, 19, 1, 1), 3},
                                          {layer.shaped({7001}).types(U8, U8), 0},
                                          {group(1).image(NHWC, 1, 3, 50, 50).types(S8, S8), 2},
                                          {local_response({NormType::CROSS_MAP, 5, 0.8f}).image(NHWC, 1, 96, 9, 9), 3}})
    {
        check_repeated(target(), base.output_over(Output), dimension, bytes / data_size_from_type(base.input_type));
    }
}
#endif
} // namespace
} // namespace arm_compute::test
