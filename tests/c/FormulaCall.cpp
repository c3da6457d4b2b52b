#include "tests/c/FormulaCall.h"

using namespace arm_compute;

namespace
{
size_t operand_of(normkit_role role)
{
    const auto &rules = normkit::operand_rules;
    return std::find_if(rules.begin(), rules.end(), [&](const auto &rule) { return rule.role == role; }) -
           rules.begin();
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
    roles.insert(roles.end(), {NORMKIT_OUTPUT, NORMKIT_INPUT});
    for (const normkit_role role : roles)
    {
        const bool is_parameter = role == NORMKIT_GAMMA || role == NORMKIT_BETA;
        const auto count = static_cast<int64_t>(is_parameter ? grouping.num_parameters() : grouping.num_groups());
        _arrays.push_back(operand_of(role) < normkit::num_streams ? HostArray(role, shape, order, padding)
                                                                  : HostArray(role, {count}));
        plain.values[operand_of(role)] = _arrays.back().values();
    }
    _before = plain.values;
    if (test::product(plain.sizes) != 0)
    {
        _expected = test::expect(each.layer, plain);
    }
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
