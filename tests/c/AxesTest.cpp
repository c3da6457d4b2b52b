// Any set of axes, operands that broadcast, and packed layouts, against a float64 reference of their own.

#include "tests/c/HostArray.h"
#include "tests/support/Gradients.h"
#include "tests/support/Target.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <random>

namespace
{
using arm_compute::test::Expected;
using Position = std::vector<int64_t>;
/// Which element of a dense array, in NumPy's order, goes with a position in the input.
using Index = std::function<size_t(const Position &)>;

/// For an array that has the input's size along each axis of the set, and 1 along the others.
Index along(const Shape &shape, uint32_t axes)
{
    return [=](const Position &position)
    {
        size_t index = 0;
        for (size_t axis = 0; axis < shape.size(); ++axis)
        {
            index = (axes >> axis & 1) != 0 ? index * shape[axis] + position[axis] : index;
        }
        return index;
    };
}

Shape sizes_along(const Shape &shape, uint32_t axes, bool keeps_others)
{
    Shape sizes;
    for (size_t axis = 0; axis < shape.size(); ++axis)
    {
        if (const bool is_in = (axes >> axis & 1) != 0; is_in || keeps_others)
        {
            sizes.push_back(is_in ? shape[axis] : 1);
        }
    }
    return sizes;
}

/// A centring layer with the default epsilon, whose groups and parameters are said by index functions.
class Problem
{
public:
    Problem(Shape shape, Index group) : _shape(std::move(shape)), _group(std::move(group)) {}

    void add(HostArray array, Index index = {})
    {
        _indices[array.role()] = std::move(index);
        _before[array.role()] = array.values();
        _arrays.push_back(std::move(array));
    }

    void check(const normkit_options &options)
    {
        ASSERT_OK(compute(options, tensors_of(_arrays)));
        const std::map<normkit_role, std::vector<Expected>> expected = reference();
        const bool is_in_place = _before.count(NORMKIT_OUTPUT) == 0;
        for (const HostArray &array : _arrays)
        {
            const auto found =
                expected.find(is_in_place && array.role() == NORMKIT_INPUT ? NORMKIT_OUTPUT : array.role());
            if (found != expected.end())
            {
                EXPECT_EQ(compare(found->second, array.values(), {}).fault, "") << "role " << array.role();
            }
            else
            {
                EXPECT_EQ(array.values(), _before[array.role()]) << "role " << array.role();
            }
            EXPECT_TRUE(array.has_untouched_padding()) << "role " << array.role();
        }
    }

    /// Of the backward call that reads what the forward one would.
    void check_gradients(const normkit_options &options, const std::vector<size_t> &incoming_order) const
    {
        const std::map<normkit_role, normkit_role> gradients = {{NORMKIT_INPUT, NORMKIT_INPUT_GRADIENT},
                                                                {NORMKIT_GAMMA, NORMKIT_GAMMA_GRADIENT},
                                                                {NORMKIT_BETA, NORMKIT_BETA_GRADIENT}};
        std::vector<HostArray> arrays = {{NORMKIT_OUTPUT_GRADIENT, _shape, incoming_order}};
        for (const HostArray &array : _arrays)
        {
            if (gradients.count(array.role()) != 0)
            {
                arrays.insert(arrays.end(), {array, array.as(gradients.at(array.role()))});
            }
            if (array.role() == NORMKIT_MEAN || array.role() == NORMKIT_VARIANCE)
            {
                arrays.push_back(array);
            }
        }
        const auto expected = gradient_reference(arrays.front().values());
        ASSERT_OK(compute(options, tensors_of(arrays)));
        for (const HostArray &array : arrays)
        {
            if (expected.count(array.role()) != 0)
            {
                EXPECT_EQ(compare(expected.at(array.role()), array.values(), {}).fault, "") << "role " << array.role();
            }
            EXPECT_TRUE(array.has_untouched_padding()) << "role " << array.role();
        }
    }

private:
    /// With each group sorted into a row, and a gamma for each element, the layer is one that the formulas know.
    std::map<normkit_role, std::vector<Expected>> gradient_reference(const std::vector<double> &incoming) const
    {
        using namespace arm_compute::test;
        const std::vector<Position> all = positions();
        const size_t groups = _group(all.back()) + 1;
        std::vector<size_t> filled(groups);
        std::vector<size_t> order(all.size());
        for (size_t element = 0; element < all.size(); ++element)
        {
            const size_t group = _group(all[element]);
            order[group * (all.size() / groups) + filled[group]++] = element;
        }
        PlainCall call{{all.size() / groups, groups, 1, 1, 1, 1}};
        call.shapes.fill(call.sizes);
        for (const size_t element : order)
        {
            call.values[Input].push_back(_before.at(NORMKIT_INPUT)[element]);
            call.values[OutputGradient].push_back(incoming[element]);
            if (_before.count(NORMKIT_GAMMA) != 0)
            {
                call.values[Gamma].push_back(_before.at(NORMKIT_GAMMA)[_indices.at(NORMKIT_GAMMA)(all[element])]);
            }
        }
        if (_before.count(NORMKIT_MEAN) != 0)
        {
            call.values[Mean] = _before.at(NORMKIT_MEAN);
            call.values[Variance] = _before.at(NORMKIT_VARIANCE);
        }
        LayerDescriptor layer{LayerKind::Layer};
        layer.broadcasts_parameters = true;
        const Results sorted = expect_gradients(layer, call);

        std::map<normkit_role, std::vector<Expected>> results;
        results[NORMKIT_INPUT_GRADIENT].resize(all.size());
        for (size_t place = 0; place < order.size(); ++place)
        {
            results[NORMKIT_INPUT_GRADIENT][order[place]] = sorted[InputGradient][place];
        }
        for (const Operand gradient : {GammaGradient, BetaGradient})
        {
            const normkit_role role = normkit::operand_rules[primal_of(gradient)].role;
            if (_before.count(role) == 0)
            {
                continue;
            }
            Values sums(_before.at(role).size());
            Values squares(sums.size());
            for (size_t place = 0; place < order.size(); ++place)
            {
                const size_t index = _indices.at(role)(all[order[place]]);
                sums[index] += sorted[gradient][place].right;
                squares[index] += std::pow(sorted[gradient][place].right, 2);
            }
            for (size_t index = 0; index < sums.size(); ++index)
            {
                results[normkit::operand_rules[gradient].role].push_back(
                    Expected::gradient(sums[index], std::sqrt(squares[index])));
            }
        }
        return results;
    }

    std::vector<Position> positions() const
    {
        std::vector<Position> all(_before.at(NORMKIT_INPUT).size(), Position(_shape.size()));
        for (size_t element = 0; element < all.size(); ++element)
        {
            for (size_t axis = _shape.size(), rest = element; axis-- > 0; rest /= _shape[axis])
            {
                all[element][axis] = static_cast<int64_t>(rest % _shape[axis]);
            }
        }
        return all;
    }

    std::map<normkit_role, std::vector<Expected>> reference() const
    {
        std::vector<double> x = _before.at(NORMKIT_INPUT);
        const std::vector<Position> all = positions();
        for (size_t element = 0; _before.count(NORMKIT_INPUT_BIAS) != 0 && element < x.size(); ++element)
        {
            const double bias = _before.at(NORMKIT_INPUT_BIAS)[_indices.at(NORMKIT_INPUT_BIAS)(all[element])];
            x[element] = static_cast<float>(x[element] + bias);
        }
        const size_t groups = _group(all.back()) + 1;
        const double count = static_cast<double>(x.size()) / static_cast<double>(groups);
        std::vector<double> mean(groups);
        std::vector<double> variance(groups);
        for (size_t element = 0; element < x.size(); ++element)
        {
            mean[_group(all[element])] += x[element] / count;
        }
        for (size_t element = 0; element < x.size(); ++element)
        {
            variance[_group(all[element])] += std::pow(x[element] - mean[_group(all[element])], 2) / count;
        }

        std::map<normkit_role, std::vector<Expected>> results;
        for (size_t group = 0; group < groups; ++group)
        {
            results[NORMKIT_SAVED_MEAN].push_back(Expected::near(mean[group]));
            results[NORMKIT_SAVED_VARIANCE].push_back(Expected::near(variance[group]));
            if (_before.count(NORMKIT_RUNNING_MEAN) != 0)
            {
                const double old = _before.at(NORMKIT_RUNNING_MEAN)[group];
                results[NORMKIT_RUNNING_MEAN].push_back(Expected::near(0.9 * old + 0.1 * mean[group]));
            }
        }
        for (size_t element = 0; element < x.size(); ++element)
        {
            const Position &at = all[element];
            const auto value = [&](normkit_role role, double otherwise)
            { return _before.count(role) != 0 ? _before.at(role)[_indices.at(role)(at)] : otherwise; };
            const double centred = x[element] - value(NORMKIT_MEAN, mean[_group(at)]);
            const double deviation = std::sqrt(value(NORMKIT_VARIANCE, variance[_group(at)]) + double{1e-5f});
            const double gamma = value(NORMKIT_GAMMA, 1);
            const double beta = value(NORMKIT_BETA, 0);
            results[NORMKIT_OUTPUT].push_back(
                Expected::near(centred / deviation * gamma + beta, std::max({1.0, gamma, beta})));
        }
        return results;
    }

    Shape _shape;
    Index _group;
    std::vector<HostArray> _arrays;
    std::map<normkit_role, Index> _indices;
    std::map<normkit_role, std::vector<double>> _before;
};

class Dice
{
public:
    explicit Dice(uint32_t seed) : _random(seed) {}

    uint32_t below(size_t limit) { return _random() % limit; }
    bool one_in(size_t count) { return below(count) == 0; }

    Shape shape(size_t rank)
    {
        constexpr int64_t sizes[] = {1, 2, 3, 4, 6, 17};
        Shape result(rank);
        std::generate(result.begin(), result.end(), [&] { return sizes[below(rank > 4 ? 4 : 6)]; });
        return result;
    }

    /// Mostly NumPy's.
    std::vector<size_t> order(size_t rank)
    {
        std::vector<size_t> axes(rank);
        std::iota(axes.begin(), axes.end(), 0);
        for (size_t swaps = rank > 1 ? below(3) : 0; swaps > 0; --swaps)
        {
            std::swap(axes[below(rank)], axes[below(rank)]);
        }
        return axes;
    }

    HostArray array(normkit_role role, const Shape &shape) { return {role, shape, order(shape.size()), one_in(3)}; }

    /// The input, and perhaps an output with the same contiguous axis.
    void add_streams(Problem &problem, const Shape &shape, const std::vector<size_t> &axes)
    {
        // Padding after an axis of size 1 would leave no axis contiguous.
        const bool may_pad = shape[axes.back()] > 1;
        problem.add({NORMKIT_INPUT, shape, axes, may_pad && one_in(3)});
        if (!one_in(4))
        {
            problem.add({NORMKIT_OUTPUT, shape, axes, may_pad && one_in(3)});
        }
    }

    void add_statistics(Problem &problem, const Shape &shape, const Index &group)
    {
        const int64_t count = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
        const size_t choice = below(3);
        for (const normkit_role role : {NORMKIT_MEAN, NORMKIT_VARIANCE, NORMKIT_SAVED_MEAN, NORMKIT_SAVED_VARIANCE})
        {
            if (choice == (role <= NORMKIT_VARIANCE ? 0 : 1))
            {
                problem.add(array(role, one_in(2) ? shape : Shape{count}), group);
            }
        }
    }

    /// Forward, and at times backward.
    void check(Problem &problem, const normkit_options &options, size_t rank)
    {
        if (one_in(arm_compute::test::by_level(16, 16, 5, 1)))
        {
            problem.check_gradients(options, order(rank));
        }
        problem.check(options);
    }

private:
    std::mt19937 _random;
};

size_t num_cases(normkit_backend backend)
{
    return backend == NORMKIT_BACKEND_CPU ? arm_compute::test::by_level(150, 300, 1500, 15000) : 150;
}

/// `channels` is the set of the channel axes. Axis 0 is the batch.
void check_channel_layer(Dice &dice, normkit_options options, const Shape &shape, uint32_t channels,
                         const std::vector<size_t> &order)
{
    const Shape channel_sizes = sizes_along(shape, channels, false);
    const int64_t count = std::accumulate(channel_sizes.begin(), channel_sizes.end(), int64_t{1}, std::multiplies<>());
    const bool is_batch = options.kind == NORMKIT_BATCH;
    const int64_t groups = options.kind == NORMKIT_GROUP ? options.groups : count;
    const Index channel = along(shape, channels);
    const Index own_group = [=](const Position &at) { return channel(at) / (count / groups); };
    const auto per_sample = [](const Index &index, int64_t size) -> Index
    { return [=](const Position &at) { return at[0] * size + index(at); }; };
    const Index group = is_batch ? channel : per_sample(own_group, groups);

    Problem problem(shape, group);
    dice.add_streams(problem, shape, order);
    dice.add_statistics(problem, is_batch ? Shape{count} : Shape{shape[0], groups}, group);
    std::vector<std::pair<Shape, Index>> forms = {{{count}, channel}, {{}, along(shape, 0)}};
    if (!is_batch && shape[0] != count)
    {
        forms.emplace_back(Shape{shape[0], count}, per_sample(channel, count));
        forms.emplace_back(Shape{groups}, own_group);
        // The shape of the channel axes themselves means one for each channel.
        if (Shape{shape[0], groups} != sizes_along(shape, channels, false))
        {
            forms.emplace_back(Shape{shape[0], groups}, group);
        }
    }
    for (const normkit_role role : {NORMKIT_GAMMA, NORMKIT_BETA})
    {
        if (const size_t choice = dice.below(forms.size() + 3); choice < forms.size())
        {
            problem.add(dice.array(role, forms[choice].first), forms[choice].second);
        }
        else if (choice != forms.size())
        {
            problem.add({role, dice.one_in(2) ? Shape{count} : sizes_along(shape, channels, true)}, channel);
        }
    }
    if (dice.one_in(3))
    {
        const uint32_t varying = channels | dice.below(2);
        problem.add({NORMKIT_INPUT_BIAS, sizes_along(shape, varying, true), order}, along(shape, varying));
    }
    options.axes = channels;
    dice.check(problem, options, shape.size());
}

normkit_options channel_options(Dice &dice, normkit_backend backend, int64_t channels)
{
    normkit_options options = options_for(NORMKIT_BATCH + dice.below(3), backend);
    do
    {
        options.groups = 1 + dice.below(channels);
    } while (channels % options.groups != 0);
    return options;
}
} // namespace

TEST_P(OnBackend, AnySetOfAxesWithParametersThatBroadcast)
{
    for (uint32_t seed = 0; seed < num_cases(GetParam()) && !HasFailure(); ++seed)
    {
        Dice dice(seed);
        const Shape shape = dice.shape(1 + dice.below(7));
        const uint32_t all = (1U << shape.size()) - 1;
        normkit_options options = options_for(NORMKIT_LAYER, GetParam());
        options.axes = 1 + dice.below(all);
        SCOPED_TRACE("seed " + std::to_string(seed) + testing::PrintToString(shape) + std::to_string(options.axes));

        const Index group = along(shape, all & ~options.axes);
        Problem problem(shape, group);
        dice.add_streams(problem, shape, dice.order(shape.size()));
        dice.add_statistics(problem, sizes_along(shape, all & ~options.axes, dice.one_in(2)), group);
        for (const normkit_role role : {NORMKIT_GAMMA, NORMKIT_BETA})
        {
            const bool broadcasts = dice.one_in(2);
            const uint32_t axes = broadcasts ? dice.below(all + 1) : options.axes;
            if (!dice.one_in(4))
            {
                problem.add(dice.array(role, sizes_along(shape, axes, broadcasts)), along(shape, axes));
            }
        }
        dice.check(problem, options, shape.size());
    }
}

TEST_P(OnBackend, ChannelLayersTakeAnyOrderAndParametersForEachSampleOrGroup)
{
    for (uint32_t seed = 0; seed < num_cases(GetParam()) && !HasFailure(); ++seed)
    {
        Dice dice(seed);
        const Shape shape = dice.shape(2 + dice.below(5));
        const size_t axis = 1 + dice.below(shape.size() - 1);
        SCOPED_TRACE("seed " + std::to_string(seed) + testing::PrintToString(shape) + std::to_string(axis));
        check_channel_layer(dice, channel_options(dice, GetParam(), shape[axis]), shape, 1U << axis,
                            dice.order(shape.size()));
    }
}

TEST_P(OnBackend, PackedLayoutsWithGroupsOfAnySize)
{
    for (uint32_t seed = 0; seed < num_cases(GetParam()) && !HasFailure(); ++seed)
    {
        Dice dice(seed);
        constexpr int64_t sides[] = {1, 2, 7, 7, 14, 41};
        const int64_t lanes = dice.one_in(2) ? 4 : 8;
        const int64_t side = sides[dice.below(seed % 50 == 0 ? 6 : 4)];
        const Shape shape = {1 + dice.below(2), 1 + dice.below(seed % 25 == 1 ? 150 : 15), side, side, lanes};
        normkit_options options = channel_options(dice, GetParam(), shape[1] * lanes);
        const int64_t group = shape[1] * lanes / options.groups;
        options.groups = group > 256 && group % lanes != 0 ? 1 : options.groups; // The stated limit.
        SCOPED_TRACE("seed " + std::to_string(seed) + testing::PrintToString(shape) + std::to_string(options.groups));
        check_channel_layer(dice, options, shape, 1 << 1 | 1 << 4, {0, 1, 2, 3, 4});
    }
}

TEST_P(OnBackend, RunningStatisticsKeepTheCallersOrderOfChannels)
{
    const Shape shape = {3, 5, 4};
    Problem problem(shape, along(shape, 0b110));
    problem.add({NORMKIT_INPUT, shape, {0, 2, 1}});
    problem.add({NORMKIT_RUNNING_MEAN, {20}});
    normkit_options options = options_for(NORMKIT_BATCH, GetParam());
    options.axes = 0b110;
    problem.check(options);
}

TEST_P(OnBackend, OnlyAFlatParameterIsMatchedByItsNumberOfElements)
{
    const Shape shape = {2, 6, 6};
    Problem problem(shape, along(shape, 0b011));
    problem.add({NORMKIT_INPUT, shape});
    problem.add({NORMKIT_GAMMA, {1, 6, 1}}, along(shape, 0b010));
    problem.check(options_for(NORMKIT_LAYER, GetParam()));

    HostArray cube(NORMKIT_INPUT, {6, 6, 6});
    const auto is_refused = [&](normkit_kind kind, normkit_role role, const Shape &wrong)
    {
        return failed_with(compute(options_for(kind, GetParam()), {cube.tensor(), HostArray(role, wrong).tensor()}),
                           "has shape");
    };
    EXPECT_TRUE(is_refused(NORMKIT_BATCH, NORMKIT_GAMMA, {1, 1, 6}));
    EXPECT_TRUE(is_refused(NORMKIT_GROUP, NORMKIT_BETA, {1, 6}));
    EXPECT_TRUE(is_refused(NORMKIT_BATCH, NORMKIT_SAVED_MEAN, {6, 1, 1}));
    EXPECT_TRUE(is_refused(NORMKIT_LAYER, NORMKIT_SAVED_MEAN, {1, 6, 6}));
    EXPECT_TRUE(is_refused(NORMKIT_LAYER, NORMKIT_GAMMA, {2, 3}));
}

TEST_P(OnBackend, ChannelsWithoutABatchMayHaveStatisticsForOneSample)
{
    const Shape shape = {6, 5, 4};
    Problem problem(shape, along(shape, 0b001));
    problem.add({NORMKIT_INPUT, shape});
    problem.add({NORMKIT_SAVED_MEAN, {1, 6}});
    problem.add({NORMKIT_SAVED_VARIANCE, {6}});
    normkit_options options = options_for(NORMKIT_INSTANCE, GetParam());
    options.axis = 0;
    problem.check(options);
}

TEST(Axes, ThoseThatCannotBeWalkedAreRefusedByName)
{
    normkit_options options = options_for(NORMKIT_LAYER);
    options.axes = 0b0101010101;
    HostArray alternating(NORMKIT_INPUT, Shape(10, 2));
    EXPECT_TRUE(failed_with(compute(options, {alternating.tensor()}), "more than 8 nested loops"));
    HostArray packed(NORMKIT_INPUT, {1, 257, 2, 4});
    EXPECT_TRUE(failed_with(compute(options, {packed.tensor()}), "shape (1, 257, 2, 4) has no axis 8"));

    options = options_for(NORMKIT_GROUP);
    options.axes = 0b1010;
    options.groups = 2;
    EXPECT_TRUE(failed_with(compute(options, {packed.tensor()}), "groups of 514 channels straddle"));
    options.kind = NORMKIT_LOCAL_RESPONSE;
    EXPECT_TRUE(failed_with(compute(options, {packed.tensor()}), "channels must be one axis"));
}
