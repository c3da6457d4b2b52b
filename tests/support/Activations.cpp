#include "tests/support/Activations.h"

#include <algorithm>

namespace arm_compute::test
{
double activate(const ActivationLayerInfo &activation, double x)
{
    const double a = activation.a();
    const double b = activation.b();
    switch (activation.activation())
    {
    case ActivationFunction::LOGISTIC:
        return 1 / (1 + std::exp(-x));
    case ActivationFunction::TANH:
        return a * std::tanh(b * x);
    case ActivationFunction::RELU:
        return std::max(0.0, x);
    case ActivationFunction::BOUNDED_RELU:
        return std::min(a, std::max(0.0, x));
    case ActivationFunction::LU_BOUNDED_RELU:
        return std::min(a, std::max(b, x));
    case ActivationFunction::LEAKY_RELU:
        return x > 0 ? x : a * x;
    case ActivationFunction::SOFT_RELU:
        return std::max(0.0, x) + std::log1p(std::exp(-std::fabs(x)));
    case ActivationFunction::ELU:
        return x > 0 ? x : a * std::expm1(x);
    case ActivationFunction::ABS:
        return std::fabs(x);
    case ActivationFunction::SQUARE:
        return x * x;
    case ActivationFunction::SQRT:
        return std::sqrt(x);
    case ActivationFunction::LINEAR:
        return a * x + b;
    case ActivationFunction::IDENTITY:
        return x;
    case ActivationFunction::HARD_SWISH:
        return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case ActivationFunction::SWISH:
        return x / (1 + std::exp(-a * x));
    case ActivationFunction::GELU:
        return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    }
    return NAN;
}

Expected activate(const ActivationLayerInfo &activation, const Expected &argument, double unit)
{
    if (!activation.enabled())
    {
        return argument;
    }
    if (!std::isfinite(static_cast<float>(argument.right)) || std::isinf(argument.tolerance))
    {
        return Expected::anything();
    }
    const double right = activate(activation, argument.right);
    const double lowest = argument.right - argument.tolerance;
    const double highest = argument.right + argument.tolerance;
    if (activation.activation() == ActivationFunction::SQRT)
    {
        // The root's slope at 0 is infinite, so there the bound is on its argument, whose sign may be in doubt.
        return lowest < 0 && highest > 0
                   ? Expected::anything()
                   : Expected{right, std::fmax(Expected::near(right, unit).tolerance, right - std::sqrt(lowest))};
    }
    if (activation.activation() == ActivationFunction::RELU && highest <= 0)
    {
        return Expected::exactly(0);
    }
    const double slope = argument.tolerance != 0 ? (activate(activation, highest) - right) / argument.tolerance : 1;
    return Expected::near(right, unit * std::fmax(1.0, std::fabs(slope)));
}
} // namespace arm_compute::test
