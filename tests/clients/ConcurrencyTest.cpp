// Many threads in the library at once, with no lock of their own. These are also run under ThreadSanitizer.
#include "arm_compute/runtime/NEON/functions/NELayerNormalizationLayer.h"
#include "arm_compute/runtime/experimental/operators/CpuGroupNormalization.h"
#include "tests/clients/Layers.h"
#include "tests/runtime/Threads.h"

#include <cstring>

namespace arm_compute::test
{
namespace
{
constexpr int num_callers = 8;

/// A caller's own tensors, and what the layer gives when nothing else runs.
struct Request
{
    Request(const TensorInfo &info, unsigned int seed) : input(random_tensor(info, seed)), output(random_tensor(info))
    {
    }

    /// Clears the output for the next run.
    bool take_expected_output()
    {
        const bool is_same = std::memcmp(output.buffer(), expected.data(), expected.size()) == 0;
        std::memset(output.buffer(), 0, expected.size());
        return is_same;
    }

    Tensor input;
    Tensor output;
    std::vector<uint8_t> expected;
};

class Concurrency : public ClientTest
{
protected:
    /// Serves each request alone and checks it against the reference, then serves all at once @p runs times.
    static void serve_all(const std::function<TensorInfo(int)> &info_of, const LayerDescriptor &layer, int runs,
                          const std::function<void(Request &)> &serve)
    {
        Scheduler::get().set_num_threads(1);
        std::vector<Request> requests;
        for (int caller = 0; caller < num_callers; ++caller)
        {
            Request &request = requests.emplace_back(info_of(caller), caller);
            serve(request);
            ASSERT_TRUE(meets_contract(layer, operands(&request.input, &request.output)));
            request.expected = bytes_of(request.output);
        }
        Scheduler::get().set_num_threads(3);
        in_parallel(num_callers,
                    [&](int caller)
                    {
                        for (int run = 0; run < runs; ++run)
                        {
                            serve(requests[caller]);
                            ASSERT_TRUE(requests[caller].take_expected_output()) << caller << ", run " << run;
                        }
                    });
    }
};

TEST_F(Concurrency, EightThreadsEachConfigureAndRunLayerNormAThousandTimes)
{
    serve_all([](int /*caller*/) { return floats(TensorShape(192, 197)); }, {LayerKind::Layer}, 1000,
              [](Request &request)
              {
                  NELayerNormalizationLayer norm;
                  norm.configure(&request.input, &request.output);
                  norm.run();
              });
}

TEST_F(Concurrency, EightThreadsRunOneOperatorOnImagesOfTheirOwnSizes)
{
    LayerDescriptor layer{LayerKind::Group};
    layer.num_groups = 2;
    for (const DataLayout layout : {DataLayout::NCHW, DataLayout::NHWC})
    {
        // From a few elements to groups that are split over threads, and need scratch for their partial moments.
        const auto image = [&](int caller)
        {
            const int side = 1 + 3 * caller * caller;
            return floats(layout == DataLayout::NCHW ? TensorShape(side, side, 8) : TensorShape(8, side, side), layout);
        };
        TensorInfo info = image(2);
        experimental::op::CpuGroupNormalization norm;
        norm.configure(&info, &info, nullptr, nullptr, GroupNormalizationLayerInfo(layer.num_groups));
        serve_all(image, layer, 25,
                  [&](Request &request)
                  {
                      ITensorPack pack{{ACL_SRC, &request.input}, {ACL_DST, &request.output}};
                      norm.run(pack);
                  });
    }
}

TEST_F(Concurrency, TheSchedulerChangesWhileLayersRun)
{
    LayerCase layer("GroupChannelsLast");
    const auto function = layer.configure();
    std::atomic<bool> is_done{false};
    std::thread changer(
        [&]
        {
            for (unsigned int i = 0; !is_done; ++i)
            {
                Scheduler::set(i % 5 == 4 ? Scheduler::Type::ST : Scheduler::Type::CPP);
                Scheduler::get().set_num_threads(1 + i % 4);
                std::this_thread::sleep_for(std::chrono::microseconds(300));
            }
        });
    for (int run = 0; run < 40; ++run)
    {
        EXPECT_TRUE(layer.gives_serial_result(*function));
    }
    is_done = true;
    changer.join();
}
} // namespace
} // namespace arm_compute::test
