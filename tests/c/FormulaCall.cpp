#include "tests/c/FormulaCall.h"

#include "tests/support/Gradients.h"

using namespace arm_compute;

namespace
{
normkit::Operand operand_of(normkit_role role)
{
    const auto &rules = normkit::operand_rules;
    const auto has_role = [&](const auto &rule) { return rule.role == role; };
    return static_cast<normkit::Operand>(std::find_if(rules.begin(), rules.end(), has_role) - rules.begin());
}
} // namespace

FormulaCase &FormulaCase::over(int32_t axis, int32_t num_axes)
{
    options.axis = axis;
    layer.first_axis = 5 - axis - num_axes;
    layer.num_axes = options.num_axes = num_axes;
    return *this;
}

FormulaCall::FormulaCall(const FormulaCase &each, const Shape &shape, const std::vector<size_t> &order, int64_t padding)
{
    test::PlainCall plain{{1, 1, 1, 1, 1, 1}, DataLayout::NCDHW};
    std::copy(shape.rbegin(), shape.rend(), plain.sizes.begin());
    plain.second_sizes = plain.shapes[test::InputBias] = plain.sizes;
    const test::Grouping grouping(each.layer, plain.sizes, plain.layout);
    std::vector<normkit_role> roles = each.roles;
    const bool is_backward = std::count(roles.begin(), roles.end(), NORMKIT_OUTPUT_GRADIENT) != 0;
    roles.insert(roles.end(), {is_backward ? NORMKIT_INPUT_GRADIENT : NORMKIT_OUTPUT, NORMKIT_INPUT});
    for (const normkit_role role : roles)
    {
        const normkit::Operand operand = operand_of(role);
        const normkit::Operand primal = test::primal_of(operand);
        const size_t count =
            primal == test::Gamma || primal == test::Beta ? grouping.num_parameters() : grouping.num_groups();
        // The output's gradient keeps NumPy's order, whatever the others have.
        _arrays.push_back(role == NORMKIT_OUTPUT_GRADIENT ? HostArray(role, shape)
                          : primal < normkit::num_streams ? HostArray(role, shape, order, padding)
                                                          : HostArray(role, {static_cast<int64_t>(count)}));
        plain.values[operand] = _arrays.back().values();
        if (operand != primal)
        {
            plain.shapes[operand] = primal < normkit::num_streams ? plain.sizes : test::Sizes{count, 1, 1, 1, 1, 1};
        }
    }
    _before = plain.values;
    _expected = (is_backward ? test::expect_gradients : test::expect)(each.layer, plain);
}

void FormulaCall::check() const
{
    for (const HostArray &array : _arrays)
    {
        const auto &expected = _expected[operand_of(array.role())];
        if (!expected.empty())
        {
            EXPECT_EQ(test::compare(expected, array.values(), {}).fault, "") << "role " << array.role();
        }
        else
        {
            EXPECT_EQ(array.values(), _before[operand_of(array.role())]) << "role " << array.role();
        }
        EXPECT_TRUE(array.has_untouched_padding());
    }
}

std::vector<double> FormulaCall::results() const
{
    std::vector<double> all;
    for (const HostArray &array : _arrays)
    {
        const std::vector<double> values = array.values();
        all.insert(all.end(), values.begin(),
                   _expected[operand_of(array.role())].empty() ? values.begin() : values.end());
    }
    return all;
}
