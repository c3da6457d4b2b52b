// The derivatives of activation.cl's functions. At a kink each is what PyTorch takes. Tails are right relatively, since
// one of them may be the only term of a parameter's gradient.

// The logistic function's value and slope, from one exponential that cannot overflow.
FUNCTION Floats logistic_slope(Floats x, Floats *value)
{
    const Floats small = EXP2(fabs(x) * -M_LOG2E_F);
    const Floats root = rsqrt(1.f + small);
    const Floats large = root * root;
    *value = x > 0.f ? large : small * large;
    return small * large * large;
}

FUNCTION Floats gelu_slope(Floats x)
{
    const Floats t = fmin(fabs(x), 16.f);
    const Floats below = (tail_over_bell(t) - 0.39894228f * t) * bell(x);
    return x > 0.f ? 1.f - below : below;
}

// The gradient that leaves the activation at `x`, where `incoming` arrives.
FUNCTION Floats through_activation(const Arguments *a, Floats x, Floats incoming)
{
    const float first = a->activation_a;
    const float second = a->activation_b;
    Floats value;
    switch (ACTIVATION)
    {
    case LOGISTIC:
        return incoming * logistic_slope(x, &value);
    case TANH:
        return incoming * (4.f * first * second * logistic_slope(2.f * second * x, &value));
    case RELU:
        return x <= 0.f ? 0.f : incoming;
    case BOUNDED_RELU:
        return x <= 0.f || x >= first ? 0.f : incoming;
    case LU_BOUNDED_RELU:
        return x <= second || x >= first ? 0.f : incoming;
    case LEAKY_RELU:
        return x > 0.f ? incoming : incoming * first;
    case SOFT_RELU:
        return incoming * logistic(x, 1.f);
    case ELU:
        return x > 0.f ? incoming : incoming * (first * EXP2(x * M_LOG2E_F));
    case ABS:
        return incoming * sign(x);
    case SQUARE:
        return incoming * (2.f * x);
    case SQRT:
        return incoming * (0.5f * rsqrt(x));
    case LINEAR:
        return incoming * first;
    case HARD_SWISH:
        return x <= -3.f ? 0.f : x >= 3.f ? incoming : incoming * ((x + 1.5f) * (1.f / 3.f));
    case SWISH:
    {
        const Floats slope = logistic_slope(first * x, &value);
        return incoming * (value + first * x * slope);
    }
    case GELU:
        return incoming * gelu_slope(x);
    default:
        return incoming;
    }
}
