#include "FusedLayer.h"

namespace normkit::ort
{
namespace
{
void add_if_present(std::vector<Operand *> &operands, Operand &operand)
{
    if (operand)
    {
        operands.push_back(&operand);
    }
}

bool changes_nothing(const Term &operand, double neutral, const Term &result)
{
    for (size_t axis = 0; axis < result.rank(); ++axis)
    {
        if (operand.size(axis) != 1 && operand.size(axis) != result.size(axis))
        {
            return false; // It may widen the result.
        }
    }
    const std::vector<double> elements = operand.value->constant();
    return !elements.empty() && std::all_of(elements.begin(), elements.end(), [&](double x) { return x == neutral; });
}
} // namespace

void FusedLayer::add_step(Step::Kind kind, const Term &operand)
{
    if (!operand || !changes_nothing(operand, kind == Step::Scale ? 1 : 0, output))
    {
        steps.push_back({kind, operand});
    }
}

std::vector<Operand *> FusedLayer::inputs()
{
    std::vector<Operand *> all;
    all.reserve(terms.size() + parameters.size() + steps.size());
    for (Operand &term : terms)
    {
        all.push_back(&term);
    }
    for (Parameter &parameter : parameters)
    {
        all.push_back(&parameter.operand);
    }
    for (Step &step : steps)
    {
        all.push_back(&step.operand);
    }
    for (Statistic &statistic : statistics)
    {
        add_if_present(all, statistic.initial);
    }
    if (reshapes)
    {
        add_if_present(all, reshapes->restored);
    }
    add_if_present(all, residual);
    return all;
}

std::vector<Operand *> FusedLayer::outputs()
{
    std::vector<Operand *> all{&output};
    add_if_present(all, sum);
    for (Statistic &statistic : statistics)
    {
        add_if_present(all, statistic.output);
    }
    return all;
}
} // namespace normkit::ort
