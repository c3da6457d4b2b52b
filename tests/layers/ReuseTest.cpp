// One configured layer over other tensors, sizes and threads, and the bits that must not change with them.

#include "tests/layers/Forms.h"

#include "arm_compute/runtime/NEON/NEScheduler.h"

#include <thread>

namespace arm_compute::test
{
namespace
{
/// Compares bits, so NaN equals NaN, and 0 differs from -0.
bool same_bits(const Values &first, const double *second)
{
    return std::memcmp(first.data(), second, first.size() * sizeof(double)) == 0;
}

/// Every byte of every operand after a run.
auto bytes_after_run(const Target &target, const Case &spec)
{
    const CaseTensors tensors(spec);
    target.configure(spec, tensors.all())(tensors.all());
    return tensors.snapshot().bytes;
}

/// Large enough to be shared among threads or work-groups.
Cases shared_work()
{
    const size_t n = by_level(300, 135'000, 600'000, 3'000'000);
    const std::vector<Operand> all = {Gamma, Beta, SavedMean, SavedVariance};
    Case l1 = l2.shaped({n}).with({Gate});
    l1.layer.norm = VectorNorm::L1;
    return {l1,
            rms.shaped({320, n / 320}).with(Scales, sizes_from({10, n / 320})).types(F32, S8),
            layer.shaped({n}).with({InputScales, Scales}).types(U8, S8),
            group(3).image(NHWC, 1, 30, 1, n / 30).with(InputBias, sizes_from({30})),
            global_response.image(NHWC, 1, 40, 1, n / 40).with({Gamma}),
            pixels(4, NCHW, 1, 10, n / 30),
            layer.shaped({n}).with(all),
            layer.shaped({300, n / 300}).with(all),
            rms.shaped({n / 3, 3}).with({ResidualBefore, Sum}),
            l2.shaped({n / 100, 100}).over(1),
            instance.image(NCHW, 1, 5, 1, n / 5).with(all),
            instance.image(NHWC, 3, 20, 1, n / 60).with(all),
            group(3).image(NHWC, 1, 30, 1, n / 30).with(all).activated({ActivationFunction::SWISH, 1.f}),
            training.image(NCHW, n / 150, 3, 5, 10).with(all),
            batch.image(NHWC, 1, 3, n / 3, 1).activated({ActivationFunction::GELU}),
            local_response({NormType::CROSS_MAP}).image(NCHW, 1, 15, 1, n / 15).output_over(Input),
            local_response({NormType::CROSS_MAP}).image(NCHW, 1, 50, 1, n / 50),
            local_response({NormType::IN_MAP_2D, 4}).image(NHWC, 1, 10, 30, n / 300),
            local_response({NormType::IN_MAP_2D, 3}).image(NHWC, 1, 30, 10, n / 300).output_over(Input)};
}

Cases shared_gradients()
{
    const size_t n = by_level(300, 70'000, 400'000, 3'000'000);
    Cases cases = {local_response({NormType::CROSS_MAP}).image(NCHW, 1, 50, 1, n / 50).backward()};
    append(cases,
           {layer.shaped({n}), layer.shaped({300, n / 300}), layer.shaped({n / 100, 100}).over(1),
            rms.shaped({n / 3, 3}).with({Gate}).with(InputBias, sizes_from({n / 3})),
            instance.image(NHWC, 3, 20, 1, n / 60), group(3).image(NCHW, 2, 6, 1, n / 12),
            training.image(NCHW, n / 150, 3, 5, 10), batch.image(NHWC, 1, 3, n / 3, 1),
            global_response.image(NHWC, 1, 40, 1, n / 40)},
           [](const Case &c) {
               return c.with({Gamma, Beta}).backward();
           });
    // Each sample has its own gamma, and yet tiles that add to the same sums.
    Case by_sample = layer.shaped({n / 40, 20, 2}).over(1);
    by_sample.layer.broadcasts_parameters = true;
    cases.push_back(by_sample.with(Gamma, by_sample.sizes_along(0b110)).backward());
    // So they do where a sample's channels are fewer than a vector's lanes.
    cases.push_back(instance.image(NHWC, n / 39, 3, 1, 13).with(Gamma, sizes_from({3, n / 39})).backward());
    return cases;
}

void expect_the_same_bits_on_any_threads(const Target &target, const Cases &cases)
{
    for (const Case &spec : cases)
    {
        NEScheduler::get().set_num_threads(1);
        const auto alone = bytes_after_run(target, spec);
        for (const unsigned int num_threads : {2, 7})
        {
            NEScheduler::get().set_num_threads(num_threads);
            EXPECT_TRUE(bytes_after_run(target, spec) == alone) << num_threads << " threads: " << spec.text();
        }
    }
    NEScheduler::get().set_num_threads(0);
}

TEST_P(CpuLayers, ThreadsDoNotChangeTheBits)
{
    expect_the_same_bits_on_any_threads(target(), shared_work());
}

TEST_P(Gradients, HaveTheSameBitsInEachRunOnAnyThreads)
{
    expect_the_same_bits_on_any_threads(target(), thinned(shared_gradients()));
}

TEST_P(Layers, BitsRepeatFromRunToRun)
{
    for (const Case &spec : thinned(shared_work()))
    {
        EXPECT_TRUE(bytes_after_run(target(), spec) == bytes_after_run(target(), spec)) << spec.text();
    }
}

TEST_P(CpuLayers, TheRestOfTheBatchDoesNotChangeTheBits)
{
    // Each has its batch in dimension 3.
    Cases samples;
    Case l1 = l2;
    l1.layer.norm = VectorNorm::L1;
    for (const size_t n :
         {size_t{1}, size_t{3}, size_t{16}, size_t{45}, size_t{1100}, by_level(1, 4'500, 70'001, 70'001)})
    {
        append(samples,
               {layer.shaped({n}), rms.shaped({n}), l2.shaped({n}), layer.shaped({3, n}).over(1),
                layer.shaped({1, 1, n}).over(2), instance.image(NCHW, 1, 1, 1, n), instance.image(NCHW, 1, 3, 1, n),
                instance.image(NHWC, 1, 3, 1, n), instance.image(NHWC, 1, 1, n, 1), group(2).image(NHWC, 1, 6, n, 1),
                group(1).image(NHWC, 1, n, 1, 1), group(n).image(NHWC, 1, 2 * n, 1, 1), batch.image(NHWC, 1, n, 1, 1),
                batch.image(NCHW, 1, 1, 1, n), rms.shaped({n}).with({Scales}).types(F32, S8),
                global_response.image(NHWC, 1, 3, n, 1), global_response.image(NCHW, 1, n, 1, 2)},
               [](const Case &c) {
                   return c.with({Gamma, Beta});
               });
        append(samples, {l1.shaped({n, 3}), rms.shaped({n, 3}).with({Gamma}).types(F32, F16),
                         local_response({NormType::CROSS_MAP, 5, 0.8f, 0.75f}).image(NHWC, 1, n, 1, 1),
                         local_response({NormType::CROSS_MAP, 5, 0.8f, 0.75f}).image(NCHW, 1, 3, 1, n),
                         local_response({NormType::IN_MAP_1D, 3, 0.8f, 0.3f}).image(NCHW, 1, 1, 1, n),
                         activation.activated({ActivationFunction::GELU}).shaped({n})});
    }
    for (const Case &sample : samples)
    {
        const size_t count = sample.num_elements();
        Case whole = sample;
        whole.sizes[3] = count < 1000 ? 19 : 5;
        const CaseTensors tensors(whole);
        Values inputs = read_values(tensors[Input]);
        // The even samples take the cold paths.
        for (size_t sample_index = 0; sample_index < whole.sizes[3]; sample_index += 2)
        {
            inputs[sample_index * count] = sample_index % 3 == 0 ? 1e30 : sample_index % 3 == 1 ? 1e4 : NAN;
        }
        write_values(tensors[Input], inputs);
        target().configure(whole, tensors.all())(tensors.all());
        const Values outputs = read_values(tensors[Output]);
        for (const size_t index : {size_t{0}, size_t{1}, whole.sizes[3] - 2})
        {
            const Values input(&inputs[index * count], &inputs[index * count] + count);
            EXPECT_TRUE(same_bits(output_of(sample, {{Input, input}}), &outputs[index * count]))
                << "sample " << index << " of " << whole.text();
        }
    }
}

/// Runs a layer that was configured for `configured` on the sizes, strides and memory of `spec`.
std::string rerun(const Runner &run, const CaseTensors &configured, const Case &spec)
{
    const CaseTensors tensors(spec);
    for (size_t operand = 0; operand < num_operands && spec.front != Front::Operator; ++operand)
    {
        if (tensors.all()[operand] != nullptr)
        {
            *configured.all()[operand] = *tensors.all()[operand];
        }
    }
    const Reference reference(spec.layer, tensors.operands());
    const CaseTensors::Snapshot before = tensors.snapshot();
    run((spec.front == Front::Operator ? tensors : configured).all());
    return reference.compare(tensors.operands()).fault + tensors.changes_since(before, true);
}

TEST_P(Layers, OneObjectTakesOtherSizesAndMemoryInEachRun)
{
    const size_t width = by_level(24, 896, 896, 896);
    const size_t large = by_level(1, 40, 512, 512);
    const std::vector<Sizes> sizes = {{width, 1, 2, 1, 1, 1},
                                      {width, 7, 1, 1, 1, 1},
                                      {1, 1, 1, 1, 1, 1},
                                      {width, large, 1, 1, 1, 1},
                                      {33, by_level(1, 31, 31, 31), 3, 1, 1, 1},
                                      {4, 3, 2, 0, 1, 1},
                                      {1, 5, 9, 2, 1, 1},
                                      {3, large * 100, 1, 1, 1, 1}};
    const Cases cases = {rms.with({Gamma}),
                         layer.over(1).with({Beta, SavedMean}).types(F16, U8),
                         instance.with({Gamma}),
                         group(1).image(NHWC, 1, 1, 1, 1).with({ResidualBefore, Sum}),
                         batch,
                         rms.with({InputBias, Gate, Scales}).types(F16, S8),
                         instance.with({InputScales}).types(U8, F32),
                         global_response.with({Gamma}),
                         training.with({SavedVariance}),
                         local_response({NormType::CROSS_MAP, 3, 0.8f}),
                         local_response({NormType::IN_MAP_1D, 3, 0.8f}),
                         layer.with({Gamma, Beta}).backward(),
                         training.with({Gamma, Gate}).backward()};
    for (const Case &base : thinned(cases))
    {
        for (const Front front : {Front::Function, Front::Operator})
        {
            Case spec = base.through(front).shaped({8, 2, 2});
            const CaseTensors configured(spec);
            const Runner run = target().configure(spec, configured.all());
            for (size_t i = front == Front::Function ? 0 : 1; i < sizes.size(); i += 2)
            {
                spec.sizes = sizes[i];
                spec.seed = i / 2;
                EXPECT_EQ(rerun(run, configured, i % 3 == 1 ? spec.strided({Input, Output}) : spec), "") << spec.text();
            }
        }
    }
}

TEST_P(Layers, ThreadsConfigureAndRunAtOnce)
{
    const size_t height = by_level(2, 197, 197, 197);
    const Case spec = layer.shaped({192, height}).with({Gamma, Beta}).through(Front::Operator);
    const Case split = instance.image(NHWC, 1, 4, height, 192).through(Front::Operator);
    const CaseTensors infos(split);
    const Runner shared = target().configure(split, infos.all());
    const auto serial = bytes_after_run(target(), spec);
    const size_t num_threads = by_level(1, 8, 8, 8); // Oclgrind aborts if two threads launch kernels.
    std::vector<std::thread> threads;
    threads.reserve(num_threads);
    for (uint32_t id = 0; id < num_threads; ++id)
    {
        threads.emplace_back(
            [&, id, rounds = by_level(1, 2, 50, 1000)]
            {
                Case own = split;
                own.seed = id;
                const CaseTensors tensors(spec);
                for (size_t round = 0; round < rounds; ++round)
                {
                    target().configure(spec, tensors.all())(tensors.all());
                    EXPECT_TRUE(tensors.snapshot().bytes == serial);
                    EXPECT_EQ(round % 25 == 0 ? rerun(shared, infos, own) : "", "");
                }
            });
    }
    for (std::thread &thread : threads)
    {
        thread.join();
    }
}

TEST_P(Layers, OutputsThatAreNotInitialisedTakeAfterTheInput)
{
    Case product = multiplication.shaped({5, 1, 2});
    product.second_sizes = {1, 3, 2, 1, 1, 1};
    for (const Case &spec : {instance.image(NHWC, 2, 5, 3, 4).types(F16, F16).with({ResidualBefore, Sum, SavedMean}),
                             l2.image(NHWC, 2, 5, 3, 4), batch.image(NCHW, 1, 3, 2, 2).types(U8, U8), product,
                             rms.shaped({5, 3}).types(F16, F16).with({ResidualBefore, Sum}).typed(ResidualBefore, BF16),
                             rms.shaped({5, 3}).types(U8, U8).with({Scales}), global_response.image(NHWC, 2, 5, 3, 4),
                             fuse_batch.shaped({3, 3, 2, 4}).with({FusedBias})})
    {
        const CaseTensors tensors(spec);
        const CaseTensors::Snapshot wanted = tensors.snapshot();
        std::vector<Operand> outputs = {Output, Sum, SavedMean, FusedBias, Scales};
        outputs.erase(std::remove_if(outputs.begin(), outputs.end(), [&](Operand o) { return !spec.has(o); }),
                      outputs.end());
        for (const Operand output : outputs)
        {
            *tensors[output].info() = {};
        }
        EXPECT_TRUE(target().validate(spec, tensors.all()));
        const Runner run = target().configure(spec, tensors.all());
        for (const Operand output : outputs)
        {
            const TensorInfo &info = *tensors[output].info();
            ASSERT_EQ(info.tensor_shape().total_size(), wanted.infos[output].tensor_shape().total_size());
            ASSERT_EQ(info.data_type(), wanted.infos[output].data_type());
        }
        const TensorInfo &output = *tensors[Output].info();
        EXPECT_TRUE(output.tensor_shape() == wanted.infos[Output].tensor_shape());
        EXPECT_EQ(output.data_layout(), spec.layout);
        EXPECT_TRUE(output.quantization_info() == tensors[Input].info()->quantization_info());
        const Reference reference(spec.layer, tensors.operands());
        run(tensors.all());
        EXPECT_EQ(reference.compare(tensors.operands()).fault, "") << spec.text();
    }
}

TEST_P(Forms, PixelsThatAreNotInitialisedAreF32InTheirOwnLayout)
{
    for (const DataLayout layout : {NCHW, NHWC})
    {
        const Case spec = pixels(4, layout, 2, 5, 7);
        const CaseTensors tensors(spec);
        TensorInfo &output = *tensors[Output].info();
        output = {};
        output.set_data_layout(layout);
        const Runner run = target().configure(spec, tensors.all());
        ASSERT_EQ(sizes_of(output.tensor_shape()), spec.sizes);
        ASSERT_EQ(output.data_type(), F32);
        EXPECT_EQ(output.data_layout(), layout);
        const Reference reference(spec.layer, tensors.operands());
        run(tensors.all());
        EXPECT_EQ(reference.compare(tensors.operands()).fault, "") << spec.text();
    }
}

TEST_P(Layers, HeadsOfOnePackedTensorInterleave)
{
    constexpr size_t width = 20;
    constexpr size_t heads = 3;
    constexpr size_t tokens = 7;
    const CaseTensors packed(rms.shaped({width, heads, 3, tokens}));
    const TensorInfo &whole = *packed[Input].info();
    const Strides &strides = whole.strides_in_bytes();
    const auto slot = [&](size_t index)
    {
        TensorInfo view;
        view.init({width, heads, tokens}, 1, F32, {strides[0], strides[1], strides[3]},
                  whole.offset_first_element_in_bytes() + index * strides[2], whole.total_size());
        return BorrowedTensor(view, packed[Input].buffer());
    };
    const Case spec = rms.shaped({width, heads, tokens}).with({Gamma});
    const CaseTensors tensors(spec);
    const Values keys = read_values(slot(1));
    for (const size_t destination : {2, 0})
    {
        tensors[Input] = slot(0);
        tensors[Output] = slot(destination);
        check_outputs(spec, tensors);
        EXPECT_EQ(read_values(slot(1)), keys);
    }
}

TEST_P(Layers, SavedStatisticsNormalizeATileAsTheWholeWas)
{
    const Case whole = group(2).image(NHWC, 1, 6, 8, 5).with({Gamma, Beta, SavedMean, SavedVariance});
    const CaseTensors tensors(whole);
    ASSERT_TRUE(check(whole, tensors));
    Values tile = read_values(tensors[Input]);
    tile.resize(6 * 2 * 5);
    const Values part = output_of(
        group(2).image(NHWC, 1, 6, 2, 5).with({Gamma, Beta, Mean, Variance}),
        {{Input, tile}, {Mean, read_values(tensors[SavedMean])}, {Variance, read_values(tensors[SavedVariance])}});
    const Values all = read_values(tensors[Output]);
    for (size_t i = 0; i < part.size(); ++i)
    {
        EXPECT_NEAR(part[i], all[i], 1e-5);
    }
}
} // namespace
} // namespace arm_compute::test
