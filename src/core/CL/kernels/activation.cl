// normkit::Activation::Function, in its order. Each keeps a NaN.

enum
{
    LOGISTIC,
    TANH,
    RELU,
    BOUNDED_RELU,
    LU_BOUNDED_RELU,
    LEAKY_RELU,
    SOFT_RELU,
    ELU,
    ABS,
    SQUARE,
    SQRT,
    LINEAR,
    IDENTITY,
    HARD_SWISH,
    SWISH,
    GELU
};

FUNCTION Floats bounded(Floats x, float least, float greatest)
{
    return x > greatest ? greatest : AT_LEAST(x, least);
}

// Of x * slope. A reciprocal root is cheaper than a division, which has to guard against large divisors.
FUNCTION Floats logistic(Floats x, float slope)
{
    const Floats root = rsqrt(1.f + EXP2(x * (slope * -M_LOG2E_F)));
    return root * root;
}

// SiLU(gate) is (gate * root) * root. Below a gate of -88 the square would underflow, though a large factor may still
// leave much of it.
FUNCTION Floats root_of_logistic(Floats gate)
{
    const Floats small = EXP2(fabs(gate) * (-0.5f * M_LOG2E_F));
    return rsqrt(1.f + small * small) * (gate < 0.f ? small : 1.f);
}

FUNCTION Floats gated(Floats x, Floats gate)
{
    const Floats root = root_of_logistic(gate);
    return x * root * (gate * root);
}

#if APPLIES
// The normal distribution's tail beyond t, over `bell`. It is a minimax fit, within 8e-7 of that.
FUNCTION Floats tail_over_bell(Floats t)
{
    const Floats root = rsqrt(1.f + 0.36f * t);
    const Floats q = root * root;
    const Floats high = ((0.0476552931f * q - 0.181814644f) * q + 0.183745515f) * q + 0.0246241772f;
    return (((high * q + 0.140424273f) * q + 0.141643184f) * q + 0.143722277f) * q;
}

FUNCTION Floats bell(Floats x)
{
    return EXP2(x * x * (-0.5f * M_LOG2E_F));
}

// Unless it `is_precise`, the polynomial is a minimax fit of the tail's logarithm, weighted so that GELU errs by at
// most 1e-6. It falls for ever, so it needs no clamp. This is a third of the cost of erf.
FUNCTION Floats normal_distribution(Floats x, bool is_precise)
{
    const Floats t = fabs(x);
    const Floats high = (-0.000421697856f * t + 0.0067484593f) * t - 0.0510521308f;
    const Floats tail = is_precise ? tail_over_bell(t) * bell(t)
                                   : EXP2(((high * t - 0.460761666f) * t - 1.15047407f) * t - 1.00007653f);
    return x > 0.f ? 1.f - tail : tail;
}

FUNCTION Floats activate(const Arguments *a, Floats x)
{
    switch (ACTIVATION)
    {
    case LOGISTIC:
        return logistic(x, 1.f);
    case TANH:
        return a->activation_a * tanh(a->activation_b * x);
    case RELU:
        return AT_LEAST(x, 0.f);
    case BOUNDED_RELU:
        return bounded(AT_LEAST(x, 0.f), -INFINITY, a->activation_a);
    case LU_BOUNDED_RELU:
        return bounded(x, a->activation_b, a->activation_a);
    case LEAKY_RELU:
        return x > 0.f ? x : a->activation_a * x;
    case SOFT_RELU:
        return fmax(x, 0.f) + log1p(exp(-fabs(x)));
    case ELU:
        return x > 0.f ? x : a->activation_a * expm1(x);
    case ABS:
        return fabs(x);
    case SQUARE:
        return x * x;
    case SQRT:
        return sqrt(x);
    case LINEAR:
        return a->activation_a * x + a->activation_b;
    case HARD_SWISH:
        return x * bounded(x * (1.f / 6.f) + 0.5f, 0.f, 1.f);
    case SWISH:
        return x * logistic(x, a->activation_a);
    case GELU:
        return x * normal_distribution(x, IS_PRECISE);
    default:
        return x;
    }
}
#endif
