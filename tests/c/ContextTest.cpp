// What a context decides: whose threads, which share of the work, whose workspace, and who hears of each pass.

#include "tests/c/HostArray.h"

#include <algorithm>
#include <functional>
#include <thread>

namespace
{
/// A layer that is large enough for threads.
struct Sample
{
    const char *name;
    normkit_kind kind;
    std::vector<HostArray> arrays;
};

std::vector<Sample> make_samples()
{
    const auto streams = [](const Shape &shape, const std::vector<size_t> &order, std::vector<HostArray> others)
    {
        others.emplace_back(NORMKIT_INPUT, shape, order);
        others.emplace_back(NORMKIT_OUTPUT, shape, order);
        return others;
    };
    const std::vector<size_t> last = {0, 2, 3, 1};
    const auto to_bytes = [&](const Shape &shape, const std::vector<size_t> &order, std::vector<HostArray> others)
    {
        others = streams(shape, order, others);
        others.back() = others.back().as_bytes(NORMKIT_S8);
        return others;
    };
    const auto from_bytes = [](const Shape &shape, std::vector<HostArray> others)
    {
        others.insert(others.end() - 1, HostArray(NORMKIT_INPUT, shape).as_bytes(NORMKIT_U8));
        return others;
    };
    const auto backward = [](const Shape &shape, const std::vector<size_t> &order, std::vector<HostArray> others)
    {
        for (const normkit_role role : {NORMKIT_OUTPUT_GRADIENT, NORMKIT_INPUT, NORMKIT_INPUT_GRADIENT})
        {
            others.emplace_back(role, shape, order);
        }
        return others;
    };
    return {
        {"rows", NORMKIT_LAYER, streams({300, 700}, {}, {{NORMKIT_GAMMA, {700}}, {NORMKIT_SAVED_MEAN, {300}}})},
        {"one row", NORMKIT_RMS, streams({1, 250000}, {}, {})},
        {"staged gamma", NORMKIT_RMS, streams({300, 20, 35}, {}, {{NORMKIT_GAMMA, {20, 35}, {1, 0}}})},
        {"staged mean", NORMKIT_LAYER, streams({30, 10, 700}, {1, 0, 2}, {{NORMKIT_SAVED_MEAN, {30, 10}}})},
        {"channels last", NORMKIT_GROUP, streams({1, 24, 100, 100}, last, {{NORMKIT_BETA, {24}}})},
        {"training", NORMKIT_BATCH, streams({3, 9, 90, 90}, {}, {{NORMKIT_RUNNING_MEAN, {9}}})},
        {"window", NORMKIT_LOCAL_RESPONSE, streams({2, 30, 50, 50}, {}, {})},
        {"window in place", NORMKIT_LOCAL_RESPONSE, {{NORMKIT_INPUT, {1, 30, 70, 70}}}},
        {"folding", NORMKIT_FUSE_BATCH,
         streams({64, 3000}, {}, {{NORMKIT_MEAN, {64}}, {NORMKIT_VARIANCE, {64}}, {NORMKIT_BIAS, {64}}})},
        {"slabs of rows", NORMKIT_RMS, to_bytes({301, 704}, {}, {{NORMKIT_GAMMA, {704}}, {NORMKIT_SCALES, {301, 22}}})},
        {"slabs along two axes, with staging", NORMKIT_LAYER,
         to_bytes({3, 101, 704}, {},
                  {{NORMKIT_GAMMA, {3, 1, 704}},
                   {NORMKIT_BETA, {101, 1}},
                   {NORMKIT_INPUT_BIAS, {3, 1, 1}},
                   {NORMKIT_SAVED_MEAN, {3, 101}, {1, 0}},
                   {NORMKIT_SCALES, {3, 101, 1}}})},
        {"slabs of samples", NORMKIT_INSTANCE, to_bytes({7, 24, 40, 30}, last, {{NORMKIT_OUTPUT_SCALES, {7, 24}}})},
        {"scales without slabs", NORMKIT_BATCH,
         from_bytes({3, 9, 90, 90},
                    {{NORMKIT_INPUT_SCALES, {9}}, {NORMKIT_RUNNING_MEAN, {9}}, {NORMKIT_OUTPUT, {3, 9, 90, 90}}})},
        {"global response", NORMKIT_GLOBAL_RESPONSE, streams({2, 48, 50, 50}, last, {{NORMKIT_GAMMA, {48}}})},
        {"gradients of rows", NORMKIT_LAYER, backward({300, 700}, {}, {{NORMKIT_GAMMA_GRADIENT, {700}}})},
        {"gradients of a gated image", NORMKIT_INSTANCE,
         backward({2, 24, 60, 60}, last, {{NORMKIT_BETA_GRADIENT, {24}}, {NORMKIT_GATE, {2, 24, 60, 60}, last}})},
        {"pixels", NORMKIT_PIXELS,
         from_bytes({300, 400, 4}, {{NORMKIT_MEAN, {3}}, {NORMKIT_VARIANCE, {3}}, {NORMKIT_OUTPUT, {300, 400, 3}}})}};
}

const std::vector<Sample> &samples()
{
    static const std::vector<Sample> all = make_samples();
    return all;
}

const Sample &sample_named(const std::string &name)
{
    const std::vector<Sample> &all = samples();
    return *std::find_if(all.begin(), all.end(), [&](const Sample &sample) { return sample.name == name; });
}

/// A sample's layer, with tensors of its own.
class Trial
{
public:
    explicit Trial(const Sample &sample, normkit_backend backend = NORMKIT_BACKEND_CPU)
        : _options(options_for(sample.kind, backend)), _arrays(sample.arrays), _tensors(tensors_of(_arrays))
    {
        EXPECT_EQ(normkit_create(&_options, _tensors.data(), _tensors.size(), &_layer), NORMKIT_OK);
    }
    Trial(const Trial &) = delete;
    Trial &operator=(const Trial &) = delete;
    ~Trial() { normkit_destroy(_layer); }

    normkit_status in(const normkit_context *context) const
    {
        return normkit_run_in(context, _layer, _tensors.data(), _tensors.size());
    }

    size_t workspace_size(const normkit_context &context) const
    {
        size_t size = 0;
        EXPECT_EQ(normkit_get_workspace_size(&context, &_options, _tensors.data(), _tensors.size(), &size), NORMKIT_OK);
        return size;
    }

    std::vector<std::vector<double>> values() const
    {
        std::vector<std::vector<double>> all(_arrays.size());
        std::transform(_arrays.begin(), _arrays.end(), all.begin(), std::mem_fn(&HostArray::values));
        return all;
    }

    void *input_memory() const { return _tensors[_tensors.size() - 2].data; }

private:
    normkit_options _options;
    std::vector<HostArray> _arrays;
    std::vector<normkit_tensor> _tensors;
    normkit_layer *_layer = nullptr;
};

std::vector<std::vector<double>> serial_values(const Sample &sample)
{
    const Trial run(sample);
    normkit_context alone = normkit_default_context();
    alone.num_threads = 1;
    EXPECT_EQ(run.in(&alone), NORMKIT_OK);
    EXPECT_FALSE(run.values() == Trial(sample).values());
    return run.values();
}

void on_threads(size_t count, const std::function<void(size_t)> &body)
{
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (size_t index = 0; index < count; ++index)
    {
        threads.emplace_back(body, index);
    }
    std::for_each(threads.begin(), threads.end(), std::mem_fn(&std::thread::join));
}

/// A parallel-for, and what it was asked to do.
struct OwnPool
{
    normkit_context context(int32_t num_threads)
    {
        normkit_context result = normkit_default_context();
        result.num_threads = num_threads;
        result.thread_pool = this;
        result.parallel_for = [](void *self, void (*task)(void *, size_t), void *argument, size_t count)
        {
            OwnPool &pool = *static_cast<OwnPool *>(self);
            pool.most_tasks = std::max(pool.most_tasks, count);
            for (size_t index = count; !pool.has_threads && index-- > 0;)
            {
                task(argument, index);
            }
            on_threads(pool.has_threads ? count : 0, [&](size_t index) { task(argument, index); });
        };
        return result;
    }

    bool has_threads = true;
    size_t most_tasks = 0;
};

/// Workspace at an odd address, between bytes that must not change.
class Arena
{
public:
    Arena(size_t size, normkit_context &context) : _bytes(margin + size + margin, paint)
    {
        context.workspace = _bytes.data();
        context.workspace_offset = margin;
        context.workspace_size = size;
    }

    bool is_used() const { return !std::all_of(_bytes.begin(), _bytes.end(), is_paint); }
    bool has_its_margins() const
    {
        return std::all_of(_bytes.begin(), _bytes.begin() + margin, is_paint) &&
               std::all_of(_bytes.end() - margin, _bytes.end(), is_paint);
    }

private:
    static constexpr ptrdiff_t margin = 333;
    static constexpr uint8_t paint = 0xff; ///< As floats, NaN.
    static bool is_paint(uint8_t byte) { return byte == paint; }

    std::vector<uint8_t> _bytes;
};
} // namespace

TEST(Context, TheCallersThreadsAndWorkspaceGiveTheSameBits)
{
    for (const Sample &sample : samples())
    {
        const auto expected = serial_values(sample);
        for (const bool has_threads : {false, true})
        {
            SCOPED_TRACE(sample.name);
            const Trial run(sample);
            OwnPool pool{has_threads};
            normkit_context context = pool.context(3);
            const Arena arena(run.workspace_size(context), context);
            ASSERT_OK(run.in(&context));
            EXPECT_TRUE(run.values() == expected);
            EXPECT_TRUE(pool.most_tasks == 2 || pool.most_tasks == 3) << pool.most_tasks;
            EXPECT_TRUE(arena.has_its_margins());
        }
    }
}

TEST(Context, SharesAddUpToTheWholeInAnyOrder)
{
    for (const Sample &sample : samples())
    {
        const auto expected = serial_values(sample);
        for (const int32_t num_shares : {1, 3, 40})
        {
            SCOPED_TRACE(sample.name + (" in " + std::to_string(num_shares)));
            const Trial run(sample);
            normkit_context context = normkit_default_context();
            context.num_shares = num_shares;
            const Arena arena(run.workspace_size(context), context);
            const auto do_share = [&](size_t share)
            {
                normkit_context own = context;
                own.share = static_cast<int32_t>(share);
                EXPECT_EQ(run.in(&own), NORMKIT_OK) << normkit_last_error();
            };
            for (size_t share = num_shares; num_shares != 3 && share-- > 0;)
            {
                do_share(share);
            }
            on_threads(num_shares == 3 ? 3 : 0, do_share);
            EXPECT_TRUE(run.values() == expected);
            EXPECT_TRUE(arena.has_its_margins());
        }
    }
}

TEST(Context, AShareDoesOnlyItsPart)
{
    for (const char *name : {"rows", "slabs of rows"})
    {
        SCOPED_TRACE(name);
        const Sample &sample = sample_named(name);
        const Trial run(sample);
        normkit_context context = normkit_default_context();
        context.num_shares = 2;
        ASSERT_OK(run.in(&context));
        const std::vector<double> output = run.values().back();
        EXPECT_EQ(output.front(), serial_values(sample).back().front());
        EXPECT_EQ(output.back(), sample.arrays.back().values().back());
    }
}

TEST(Context, LessWorkspaceMeansFewerThreadsAndTooLittleIsRefused)
{
    for (const char *name : {"window", "slabs of rows"})
    {
        SCOPED_TRACE(name);
        const Sample &sample = sample_named(name);
        const Trial run(sample);
        const auto before = run.values();
        OwnPool pool;
        normkit_context context = pool.context(4);
        const size_t for_one = run.workspace_size(pool.context(1));
        ASSERT_GT(run.workspace_size(context), for_one);

        const Arena small(for_one - 1, context);
        EXPECT_TRUE(failed_with(run.in(&context), "the workspace has " + std::to_string(for_one - 1) + " bytes"));
        context.workspace = run.input_memory();
        context.workspace_size = for_one;
        EXPECT_TRUE(failed_with(run.in(&context), "the workspace overlaps input"));
        EXPECT_TRUE(run.values() == before);

        const Arena enough(for_one, context);
        ASSERT_OK(run.in(&context));
        EXPECT_TRUE(run.values() == serial_values(sample));
        EXPECT_EQ(pool.most_tasks, 0U);
        EXPECT_TRUE(enough.is_used() && enough.has_its_margins());
    }
}

TEST(Context, ALayerWithEveryPlanInUseStillRunsOtherShapesAndKeepsItsTypes)
{
    const normkit_options options = options_for(NORMKIT_RMS);
    HostArray configured(NORMKIT_INPUT, {1, 8});
    const normkit_tensor first = configured.tensor();
    normkit_layer *layer = nullptr;
    ASSERT_OK(normkit_create(&options, &first, 1, &layer));

    // Each run starts the next from its tracer, so all are under way at once.
    int64_t rows = 1;
    std::function<void()> run_next;
    normkit_context context = normkit_default_context();
    context.tracer = &run_next;
    context.trace = [](void *tracer, const char * /*pass*/, int32_t is_start)
    { is_start != 0 ? (*static_cast<std::function<void()> *>(tracer))() : void(); };
    run_next = [&]
    {
        HostArray array(NORMKIT_INPUT, {++rows, 8});
        HostArray expected = array;
        normkit_tensor tensor = array.tensor();
        ASSERT_OK(normkit_run_in(rows < 8 ? &context : nullptr, layer, &tensor, 1));
        ASSERT_OK(compute(options, {expected.tensor()}));
        EXPECT_EQ(array.values(), expected.values());
        tensor.type = NORMKIT_F16;
        EXPECT_TRUE(failed_with(normkit_run(layer, &tensor, 1), "it was configured with F32"));
    };
    run_next();
    EXPECT_EQ(rows, 8);
    normkit_destroy(layer);
}

TEST(Context, BadMembersAreRefused)
{
    const Trial run(samples().front());
    const auto is_refused = [&](const char *text, const std::function<void(normkit_context &)> &spoil)
    {
        normkit_context context = OwnPool().context(2);
        spoil(context);
        return failed_with(run.in(&context), text);
    };
    EXPECT_TRUE(is_refused("its size is given as 0", [](normkit_context &c) { c.struct_size = 0; }));
    EXPECT_TRUE(is_refused("num_threads is 0", [](normkit_context &c) { c.num_threads = 0; }));
    EXPECT_TRUE(is_refused("share is 2 and num_shares is 2", [](normkit_context &c) { c.share = c.num_shares = 2; }));
    EXPECT_TRUE(is_refused("share is 1 and num_shares is 0", [](normkit_context &c) { c.share = 1; }));
    EXPECT_TRUE(is_refused("the workspace is null", [](normkit_context &c) { c.workspace_size = 8; }));
}

TEST_P(OnBackend, ATracerHearsOfEachPass)
{
    const auto passes_of = [&](const Sample &sample)
    {
        std::string heard;
        normkit_context context = normkit_default_context();
        context.tracer = &heard;
        context.trace = [](void *tracer, const char *pass, int32_t is_start)
        { *static_cast<std::string *>(tracer) += is_start != 0 ? std::string("<") + pass : ">"; };
        EXPECT_EQ(Trial(sample, GetParam()).in(&context), NORMKIT_OK);
        return heard;
    };
    EXPECT_EQ(passes_of({"", NORMKIT_RMS, {{NORMKIT_INPUT, {1, 8}}}}), "<RMSNormalization>");
    EXPECT_EQ(
        passes_of(
            {"",
             NORMKIT_LAYER,
             {{NORMKIT_INPUT, {2, 3, 4}, {1, 0, 2}}, {NORMKIT_GAMMA, {3, 4}, {1, 0}}, {NORMKIT_SAVED_MEAN, {2, 3}}}}),
        "<gamma><LayerNormalization><saved_mean>");
}

TEST_P(OnBackend, ADescriptionIsValidatedAndGivesItsStatisticsShape)
{
    const Shape shape = {2, 6, 5, 4};
    const normkit_tensor input = normkit_dense(NORMKIT_INPUT, NORMKIT_F16, nullptr, 4, shape.data());
    normkit_options options{};
    const auto shape_for = [&](normkit_kind kind, uint32_t axes)
    {
        options = options_for(kind, GetParam());
        options.groups = 3;
        options.axes = axes;
        EXPECT_EQ(normkit_validate(&options, &input, 1), NORMKIT_OK);
        Shape result(4);
        int32_t rank = 0;
        const normkit_status status = normkit_get_statistics_shape(&options, &input, 1, result.data(), &rank);
        result.resize(rank);
        return status == NORMKIT_OK ? result : Shape{-1};
    };
    EXPECT_EQ(shape_for(NORMKIT_BATCH, 0), (Shape{6}));
    EXPECT_EQ(shape_for(NORMKIT_INSTANCE, 0b1010), (Shape{2, 24}));
    EXPECT_EQ(shape_for(NORMKIT_LAYER, 0), (Shape{2, 6, 5}));
    EXPECT_EQ(shape_for(NORMKIT_RMS, 0b0101), (Shape{6, 4}));
    EXPECT_EQ(shape_for(NORMKIT_RMS, 0b1111), Shape{});
    EXPECT_EQ(shape_for(NORMKIT_L2, 0), Shape{-1});
    EXPECT_EQ(shape_for(NORMKIT_GROUP, 0), (Shape{2, 3}));
    options.groups = 4;
    EXPECT_TRUE(failed_with(normkit_validate(&options, &input, 1), "it must divide the 6 channels"));
}
