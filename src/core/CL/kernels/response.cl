// Local response normalization.
//
// A work-item computes a *strip*: DEPTH vectors that follow each other along the window. The window slides along the
// lanes or, IS_ACROSS, along the rows, over squares that are held in registers. A two-dimensional window also spans
// *layers*, whose squares are added up first. The output is never the input.

// The first loops. The window's steps by a vector, and its size counts strips.
enum
{
    COLUMN_LOOP,
    WINDOW_LOOP,
    LAYER_LOOP
};

// The exponents that have a short cut: ResponseLaunches.cpp's Power.
enum
{
    ANY_POWER,
    HALF_POWER,
    THREE_QUARTERS_POWER
};

// The vectors that a strip's windows reach, on each side of its own.
#define VECTORS_FOR(reach) (IS_ACROSS ? (reach) : ((reach) + WIDTH - 1) / WIDTH)
#define VECTORS_BEFORE VECTORS_FOR(REACH_BEFORE)
#define VECTORS_READ (VECTORS_BEFORE + DEPTH + VECTORS_FOR(REACH_AFTER))
#define MAX_VECTORS_READ (MAX_DEPTH + 2 * VECTORS_FOR(MAX_REACH))

// One output, for any window and any magnitude. It sums the squares in units of 4^exponent, so that they stay in range.
// `centre` is the element, which is at `place` along its line and in `layer`.
FUNCTION float respond_carefully(const Arguments *a, global const uchar *centre, uint place, uint layer)
{
    const uint size = SIZE_OF(INPUT_TYPE);
    const size_t step = (size_t)(IS_ACROSS ? a->step[WINDOW_LOOP].INPUT_INDEX : 1) * size;
    const size_t layer_step = (size_t)a->step[LAYER_LOOP].INPUT_INDEX * size;
    const uint back = min(place, a->before);
    const uint length = back + 1 + min(a->length * (IS_ACROSS ? 1 : WIDTH) - 1 - place, a->after);
    const uint layers_back = IS_PLANAR ? min(layer, a->before) : 0;
    const uint layers = IS_PLANAR ? layers_back + 1 + min(a->size[LAYER_LOOP].x - 1 - layer, a->after) : 1;
    global const uchar *corner = centre - back * step - layers_back * layer_step;

    int exponent = 0;
    float largest = FLT_MIN;
    float base = 0.f;
    ROLLED for (uint pass = 0; pass < 2; ++pass)
    {
        exponent = max((int)(as_uint(largest) >> 23) - 126 + a->root_exponent, a->kappa_exponent);
        base = ldexp(a->kappa_fraction, 2 * (a->kappa_exponent - exponent));
        float lost = 0.f; // Kahan's compensation: a window may be as large as a plane.
        ROLLED for (uint y = 0; y < layers; ++y)
        {
            ROLLED for (uint x = 0; x < length; ++x)
            {
                const float value = load_element(corner + x * step + y * layer_step, INPUT_TYPE, 0.f);
                largest = fmax(largest, fabs(value));
                const float root = ldexp(value, a->root_exponent - exponent) * a->root_fraction;
                const float term = root * root - lost;
                const float sum = base + term;
                lost = isfinite(sum) ? (sum - base) - term : 0.f;
                base = sum;
            }
        }
    }
    // (base * 4^exponent)^-beta, with the power of two split into its whole part and an exact rest. Beta is split
    // too, so that both its products with a small integer are exact.
    int more;
    base = frexp(base, &more);
    const float bits = -2 * exponent - more;
    const float high = as_float(as_uint(a->beta) & 0xfffff000U);
    const float whole = rint(clamp(bits * high, -1000.f, 1000.f));
    const float rest = clamp((bits * high - whole) + bits * (a->beta - high), -2.f, 2.f);
    const float fraction = frexp(load_element(centre, INPUT_TYPE, 0.f), &exponent);
    return ldexp(fraction * EXP2(a->beta == 0.f ? 0.f : rest - a->beta * LOG2(base)), exponent + (int)whole);
}

// The `i`-th vector that is read for the strip at `origin`, whose own start at `first`; zeros past the line's ends.
FUNCTION Floats load_neighbour(const Arguments *a, Position origin, uint first, uint i)
{
    const bool exists = i == VECTORS_BEFORE || first + i - VECTORS_BEFORE < a->length;
    const Position at = origin + (Position)(exists ? first + i - VECTORS_BEFORE : first) * a->step[WINDOW_LOOP];
    const Floats vector = LOAD_VECTOR(INPUT, at.INPUT_INDEX, 0.f, false);
    return exists ? vector : (Floats)0.f;
}

FUNCTION Floats power_of(const Arguments *a, Floats base)
{
    if (POWER == ANY_POWER)
    {
        return powr(base, (Floats)-a->beta);
    }
    const Floats root = rsqrt(base);
    // The least value keeps the second root finite for an infinite base, and changes no other result.
    return POWER == HALF_POWER ? root : root * root * rsqrt(fmax(root, FLT_MIN));
}

// Returns false if a base was out of the range in which that is accurate.
FUNCTION bool respond_quickly(const Arguments *a, Position line, uint first, uint layer)
{
    Floats x[MAX_VECTORS_READ];
    float squares[MAX_VECTORS_READ * WIDTH];
    REPEAT(i, VECTORS_READ)
    {
        x[i] = load_neighbour(a, line, first, i);
#define SET_SQUARE(lane, of) squares[i * WIDTH + lane] = x[i] of * x[i] of;
        EACH_LANE(SET_SQUARE)
    }
    if (IS_PLANAR)
    {
        ROLLED for (uint other = layer - min(layer, (uint)REACH_BEFORE);
                    other < min(layer + REACH_AFTER + 1, a->size[LAYER_LOOP].x); ++other)
        {
            if (other != layer)
            {
                const Position beside = line + ((Position)other - (Position)layer) * a->step[LAYER_LOOP];
                REPEAT(i, VECTORS_READ)
                {
                    const Floats more = load_neighbour(a, beside, first, i);
#define ADD_SQUARE(lane, of) squares[i * WIDTH + lane] += more of * more of;
                    EACH_LANE(ADD_SQUARE)
                }
            }
        }
    }

    float total = 0.f; // Of the bases: a bound on the greatest that also keeps a NaN.
    float least = INFINITY;
    REPEAT(k, DEPTH)
    {
        if (k == 0 || first + k < a->length)
        {
            const uint tap = IS_ACROSS ? WIDTH : 1;
            Floats sum = -0.f;
            REPEAT(i, REACH_BEFORE + 1 + REACH_AFTER)
            {
#define ADD_TAP(lane, of) sum of += squares[(VECTORS_BEFORE + k) * WIDTH + lane + i * tap - REACH_BEFORE * tap];
                EACH_LANE(ADD_TAP)
            }
            const Floats base = a->kappa + a->coefficient * sum;
#define BOUND_BASE(lane, of) total += base of, least = fmin(least, base of);
            EACH_LANE(BOUND_BASE)
            const Position at = line + (Position)(first + k) * a->step[WINDOW_LOOP];
            STORE_VECTOR(OUTPUT, at.OUTPUT_INDEX, x[VECTORS_BEFORE + k] * power_of(a, base), false);
        }
    }
    return (!MAY_OVERFLOW || total <= a->greatest_base) && (!MAY_UNDERFLOW || least >= a->least_base);
}

kernel void compute(PARAMETERS)
{
    Arguments arguments;
    Arguments *const a = &arguments;
    TAKE_ARGUMENTS
    uint rest = get_global_id(0);
    if (rest >= a->num_work_items)
    {
        return;
    }
    const uint column = IS_ACROSS ? split_off(&rest, a->size[COLUMN_LOOP]) : 0;
    const uint first = split_off(&rest, a->size[WINDOW_LOOP]) * DEPTH;
    const uint layer = IS_PLANAR ? split_off(&rest, a->size[LAYER_LOOP]) : 0;
    const Position line = (Position)column * a->step[COLUMN_LOOP] + (Position)layer * a->step[LAYER_LOOP] +
                          position_in(a, INNER_LOOPS, NUM_LOOPS, rest);
    if (FITS_REGISTERS && respond_quickly(a, line, first, layer))
    {
        return;
    }
    if (!FITS_REGISTERS || MAY_OVERFLOW || MAY_UNDERFLOW)
    {
        ROLLED for (uint i = 0; i < min(a->length - first, (uint)DEPTH) * WIDTH; ++i)
        {
            const uint vector = first + i / WIDTH;
            const Position at = line + (Position)vector * a->step[WINDOW_LOOP] + (Position)(i % WIDTH);
            const float y = respond_carefully(a, ADDRESS(INPUT, at.INPUT_INDEX),
                                              IS_ACROSS ? vector : vector * WIDTH + i % WIDTH, layer);
            STORE_ELEMENT(OUTPUT, at.OUTPUT_INDEX, y);
        }
    }
}
