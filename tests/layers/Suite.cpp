#include "tests/layers/Suite.h"

#include "tests/layers/Forms.h"

#include <algorithm>
#include <csignal>
#include <numeric>

namespace arm_compute::test
{
namespace
{
/// What a case costs besides its elements, in elements.
constexpr size_t overhead = 1000;
/// In elements for one test. They keep a run under Oclgrind, or under QEMU, to about half a minute.
constexpr size_t tiny_budget = 6'000;
constexpr size_t light_budget = 500'000;
/// A sample would seldom hold a larger case, and CI runs OpenCL at no level above light. So that takes them all there.
constexpr size_t largest_sampled = 200'000;
constexpr size_t max_failures_shown = 6;

/// Names a case if it dies on a guard page, which no assertion lives to report.
class CrashNote
{
public:
    explicit CrashNote(const Case &spec)
    {
        _spec = &spec;
        struct sigaction action = {};
        action.sa_handler = report;
        sigaction(SIGSEGV, &action, &_previous);
    }
    CrashNote(const CrashNote &) = delete;
    CrashNote &operator=(const CrashNote &) = delete;
    ~CrashNote() { sigaction(SIGSEGV, &_previous, nullptr); }

private:
    /// The access is tried again on return, and then meets the previous handler.
    static void report(int /*signal*/)
    {
        sigaction(SIGSEGV, &_previous, nullptr);
        std::fprintf(stderr, "Crashed in %s\n", _spec->text().c_str());
    }

    static inline const Case *_spec = nullptr;
    static inline struct sigaction _previous = {};
};

/// In random order, as many as the budget pays for, and all that have more than `free_above` elements.
Cases sample_of(Cases cases, size_t budget, size_t free_above, Random &random)
{
    Cases sample;
    for (; !cases.empty(); cases.pop_back())
    {
        std::swap(cases[random.below(cases.size())], cases.back());
        const size_t elements = cases.back().num_elements();
        const size_t cost = elements > free_above ? 0 : elements + overhead;
        if (cost <= budget)
        {
            budget -= budget != SIZE_MAX ? cost : 0;
            sample.push_back(cases.back());
        }
    }
    return sample;
}

/// Says at the end of a run what its level left out. Each test's own count is a property in GoogleTest's report.
class Omissions : public testing::Environment
{
public:
    void count(const Cases &cases, const Cases &sample)
    {
        _num_cases += cases.size();
        _num_left_out += cases.size() - sample.size();
        testing::Test::RecordProperty("cases_left_out", static_cast<int>(cases.size() - sample.size()));
        EXPECT_TRUE(sample.size() == cases.size() || by_level(1, 1, 0, 0) != 0) << "the full level must run each case";
    }
    void TearDown() override
    {
        if (_num_left_out != 0)
        {
            std::printf("This level left out %zu of %zu cases; NORMKIT_TEST_LEVEL=full runs each.\n", _num_left_out,
                        _num_cases);
        }
    }

private:
    size_t _num_cases = 0;
    size_t _num_left_out = 0;
};
auto *const omissions = static_cast<Omissions *>(testing::AddGlobalTestEnvironment(new Omissions));

Targets declared_cpu_targets()
{
    Targets targets;
    std::copy_if(declared_targets().begin(), declared_targets().end(), std::back_inserter(targets),
                 [](const auto &target) { return target->is_cpu(); });
    return targets;
}

std::string test_name(const testing::TestParamInfo<Layers::ParamType> &info)
{
    std::string name = info.param->name();
    std::replace(name.begin(), name.end(), '-', '_');
    return name;
}
} // namespace

INSTANTIATE_TEST_SUITE_P(, Layers, testing::ValuesIn(declared_targets()), test_name);
INSTANTIATE_TEST_SUITE_P(, Forms, testing::ValuesIn(declared_targets()), test_name);
INSTANTIATE_TEST_SUITE_P(, Gradients, testing::ValuesIn(declared_targets()), test_name);
INSTANTIATE_TEST_SUITE_P(, CpuLayers, testing::ValuesIn(declared_cpu_targets()), test_name);
INSTANTIATE_TEST_SUITE_P(, LongCpuLayers, testing::ValuesIn(by_level(0, 0, 0, 1) ? declared_cpu_targets() : Targets()),
                         test_name);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(CpuLayers);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(LongCpuLayers);

Cases measuring_layers(size_t length)
{
    const size_t third = (length + 2) / 3;
    Cases cases;
    append(cases,
           {layer.shaped({length, 5}), rms.shaped({length, 5}), l2.shaped({length, 3}),
            layer.shaped({19, 1, length}).over(2), rms.shaped({5, length, 2}).over(1), l2.shaped({9, length}).over(1),
            instance.image(NCHW, 2, 3, 1, length), instance.image(NHWC, 1, 19, length, 1),
            instance.image(NHWC, 2, 3, 1, length), group(2).image(NCHW, 2, 6, third, 1),
            group(7).image(NHWC, 1, 21, 1, third), training.image(NCHW, 3, 4, 1, third),
            training.image(NHWC, 3, 9, third, 1)},
           [](const Case &c) {
               return c.with({Gamma, Beta});
           });
    return cases;
}

Cases scaling_layers(size_t length)
{
    Cases cases = measuring_layers(length);
    cases.push_back(batch.image(NCHW, 2, 3, 1, length).with({Gamma, Beta}));
    cases.push_back(batch.image(NHWC, 1, length, 2, 3).with({Gamma, Beta}));
    return cases;
}

Cases windows(uint32_t size, size_t c, size_t h, size_t w, float beta)
{
    Cases cases;
    for (const NormType type : {NormType::CROSS_MAP, NormType::IN_MAP_1D, NormType::IN_MAP_2D})
    {
        for (const DataLayout layout : {NCHW, NHWC})
        {
            cases.push_back(local_response({type, size, 0.8f, beta, 1.5f}).image(layout, 2, c, h, w));
        }
    }
    return cases;
}

void append(Cases &cases, const Cases &more)
{
    cases.insert(cases.end(), more.begin(), more.end());
}

void append(Cases &cases, const Cases &more, const std::function<Case(Case)> &change)
{
    std::transform(more.begin(), more.end(), std::back_inserter(cases), change);
}

Cases thinned(const Cases &cases)
{
    Cases kept;
    for (size_t i = 0; i < cases.size(); i += by_level(5, 1, 1, 1))
    {
        kept.push_back(cases[i]);
    }
    return kept;
}

void Layers::check_all(const Cases &cases) const
{
    check_within(cases, by_level(tiny_budget, SIZE_MAX, SIZE_MAX, SIZE_MAX));
}

void Layers::check_sample(const Cases &cases) const
{
    // A backward case has more tensors, and its reference takes longer.
    const size_t weight = cases.front().has(OutputGradient) ? 3 : 1;
    check_within(cases, by_level(tiny_budget, light_budget / weight, SIZE_MAX, SIZE_MAX));
}

void Layers::check_within(const Cases &cases, size_t budget) const
{
    const size_t small_rounds = by_level(1, 1, 2, 8);
    const size_t large_rounds = by_level(1, 1, 1, 2);
    // Each target draws another sample.
    Random random(std::accumulate(target().name().begin(), target().name().end(), cases.size()));
    size_t num_checked = 0;
    size_t num_failed = 0;
    double worst_share = 0;
    const size_t free_above = target().is_cpu() ? SIZE_MAX : by_level(SIZE_MAX, largest_sampled, SIZE_MAX, SIZE_MAX);
    Cases sample = sample_of(cases, budget, free_above, random);
    omissions->count(cases, sample);
    for (Case &spec : sample)
    {
        spec.seed = random.below(1'000'000);
        spec.front = spec.front == Front::Function && random.below(2) == 0 ? Front::Operator : spec.front;
        for (size_t round = spec.num_elements() < 10'000 ? small_rounds : large_rounds; round-- > 0; ++spec.seed)
        {
            const CrashNote note(spec);
            const Comparison result = target().check(spec, CaseTensors(spec));
            worst_share = std::max(worst_share, result.worst_share);
            ++num_checked;
            if (!result.fault.empty() && num_failed++ < max_failures_shown)
            {
                ADD_FAILURE() << spec.text() << "\n" << result.fault;
            }
        }
    }
    EXPECT_GT(num_checked, 0U);
    EXPECT_EQ(num_failed, 0U) << "of " << num_checked << " cases";
    RecordProperty("cases", static_cast<int>(num_checked));
    RecordProperty("worst_share_of_bound", std::to_string(worst_share));
}

void Layers::check_outputs(const Case &spec, const CaseTensors &tensors) const
{
    const Reference reference(spec.layer, tensors.operands());
    target().configure(spec, tensors.all())(tensors.all());
    EXPECT_EQ(reference.compare(tensors.operands()).fault, "") << spec.text();
}

bool Layers::check(const Case &spec, const CaseTensors &tensors) const
{
    const CrashNote note(spec);
    const std::string fault = target().check(spec, tensors).fault;
    EXPECT_TRUE(fault.empty()) << spec.text() << "\n" << fault;
    return fault.empty();
}

Values Layers::output_of(const Case &spec, const std::map<Operand, Values> &inputs) const
{
    const CaseTensors tensors(spec);
    for (const auto &[operand, values] : inputs)
    {
        write_values(tensors[operand], values);
    }
    check(spec, tensors);
    return read_values(tensors[Output]);
}
} // namespace arm_compute::test
