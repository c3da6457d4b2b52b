// The gradient of local response normalization, over the strips of windows.cl. The incoming one is RESIDUAL_BEFORE.
//
// With b the base of an element's window, its *quotient* is g = dy / b^beta. The gradient is
// g - 2 * coefficient * beta * x * T, where T sums g * x / b over the windows that hold the element: a mirrored window.
//
// | Stage         | HAS_HALO | GATHERS |                                                                   |
// | differentiate | yes      |         | All in registers, for a short window along one axis, out of place |
// | divide        |          |         | Otherwise this leaves each element's *factors* in SCRATCH,        |
// | gather        |          | yes     | and this adds them up, one element at a time                      |
//
// The factors are g and s = (coefficient / b)^(1/4). An element times s * s is at most 1, so no magnitude is too large.

FUNCTION global float2 *factors_at(const Arguments *a, Position at)
{
    return (global float2 *)ELEMENT_AT(SCRATCH, at.PARAMETER_INDEX, sizeof(float2));
}

FUNCTION float2 factors_carefully(const Arguments *a, Position at, uint place, uint layer)
{
    int exponent;
    const float base = base_carefully(a, ADDRESS(INPUT, at.INPUT_INDEX), place, layer, &exponent);
    const float incoming = LOAD_ELEMENT(RESIDUAL_BEFORE, at.RESIDUAL_BEFORE_INDEX, 0.f);
    const float root = rsqrt(sqrt((exponent & 1) != 0 ? 4.f * base : base));
    return (float2)(divide_carefully(a, incoming, base, exponent), ldexp(a->fourth_root * root, -(exponent >> 1)));
}

FUNCTION float gradient_carefully(const Arguments *a, Position centre, uint place, uint layer)
{
    const uint4 window = clip_window(a, place, layer, a->after, a->before);
    const float own = LOAD_ELEMENT(INPUT, centre.INPUT_INDEX, 0.f);
    const float factor = -2.f * a->beta;
    float gradient = 0.f;
    float lost = 0.f;
    ROLLED for (uint y = 0; y < window.w; ++y)
    {
        Position at =
            centre + ((Position)y - (Position)window.y) * a->step[LAYER_LOOP] - (Position)window.x * ELEMENT_STEP;
        ROLLED for (uint x = 0; x < window.z; ++x, at += ELEMENT_STEP)
        {
            const float2 factors = GATHERS ? *factors_at(a, at) : factors_carefully(a, at, place - window.x + x, layer);
            const float other = LOAD_ELEMENT(INPUT, at.INPUT_INDEX, 0.f);
            const float share = other * factors.y * factors.y * (own * factors.y * factors.y) * factor;
            add_compensated(a, factors.x * (x == window.x && y == window.y ? share + 1.f : share), &gradient, &lost);
        }
    }
    return gradient;
}

// These two return false if a base was not ordinary.

FUNCTION bool divide_quickly(const Arguments *a, const Strip *strip, const float *squares)
{
    float2 bounds = NO_BASES;
    REPEAT(k, DEPTH)
    {
        if (k == 0 || strip->first + k < a->length)
        {
            const Position at = position_in_strip(a, strip, k);
            const Floats base = base_of(a, squares, VECTORS_BEFORE + k);
            const Floats g = LOAD_VECTOR(RESIDUAL_BEFORE, at.RESIDUAL_BEFORE_INDEX, 0.f, false) * power_of(a, base);
            const Floats s = a->fourth_root * rsqrt(base * rsqrt(base));
            bounds = with_bases(bounds, base);
#define WRITE_FACTORS(lane, of) factors_at(a, at)[lane] = (float2)(g of, s of);
            EACH_LANE(WRITE_FACTORS)
        }
    }
    return are_ordinary(a, bounds);
}

FUNCTION bool differentiate_quickly(const Arguments *a, const Strip *strip, const Floats *x, const float *squares)
{
    Floats quotients[MAX_VECTORS_READ];
    float terms[MAX_VECTORS_READ * WIDTH];
    float2 bounds = NO_BASES;
    REPEAT(k, HALO_BEFORE + DEPTH + HALO_AFTER)
    {
        const uint i = VECTORS_BEFORE - HALO_BEFORE + k;
        const Floats incoming =
            LOAD_VECTOR(RESIDUAL_BEFORE, position_to_read(a, strip, i).RESIDUAL_BEFORE_INDEX, 0.f, false);
        // Lanes that reach no element of the strip then cost nothing. Past the line's ends, x is 0.
        Floats base = base_of(a, squares, i);
#define IS_NEEDED(lane)                                                                                                \
    (is_in_line(a, strip, i) && i * WIDTH + lane + REACH_AFTER * TAP >= VECTORS_BEFORE * WIDTH &&                      \
     i * WIDTH + lane < (VECTORS_BEFORE + DEPTH) * WIDTH + REACH_BEFORE * TAP)
#define DROP_BASE(lane, of) base of = IS_NEEDED(lane) ? base of : 1.f;
        EACH_LANE(DROP_BASE)
        bounds = with_bases(bounds, base);
        const Floats root = rsqrt(base);
        quotients[i] = (is_in_line(a, strip, i) ? incoming : (Floats)0.f) * power_of(a, base);
        const Floats term = quotients[i] * (x[i] * root * root);
#define SET_TERM(lane, of) terms[i * WIDTH + lane] = term of;
        EACH_LANE(SET_TERM)
    }
    REPEAT(k, DEPTH)
    {
        const uint i = VECTORS_BEFORE + k;
        if (is_in_line(a, strip, i))
        {
            const Floats pull = x[i] * a->coefficient * (-2.f * a->beta);
            STORE_VECTOR(OUTPUT, position_in_strip(a, strip, k).OUTPUT_INDEX,
                         quotients[i] + pull * sum_taps(a, terms, i, REACH_AFTER), false);
        }
    }
    return are_ordinary(a, bounds);
}

kernel void compute(PARAMETERS)
{
    TAKE_ARGUMENTS;
    Strip strip;
    if (!place_strip(a, &strip))
    {
        return;
    }
    if (FITS_REGISTERS && !GATHERS)
    {
        Floats x[MAX_VECTORS_READ];
        float squares[MAX_VECTORS_READ * WIDTH];
        load_squares(a, &strip, x, squares);
        if (HAS_HALO ? differentiate_quickly(a, &strip, x, squares) : divide_quickly(a, &strip, squares))
        {
            return;
        }
    }
    EACH_ELEMENT(i)
    {
        const Position at = POSITION_OF(i);
        if (GATHERS || (HAS_HALO && MAY_NEED_CARE))
        {
            STORE_ELEMENT(OUTPUT, at.OUTPUT_INDEX, gradient_carefully(a, at, PLACE_OF(i), strip.layer));
        }
        else if (MAY_NEED_CARE)
        {
            *factors_at(a, at) = factors_carefully(a, at, PLACE_OF(i), strip.layer);
        }
    }
}
