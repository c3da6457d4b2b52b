// The windows of local response normalization, for both of its passes.
//
// A work-item computes a *strip*: DEPTH vectors that follow each other along the window. The window slides along the
// lanes or, IS_ACROSS, along the rows, over squares that are held in registers. A two-dimensional window also spans
// *layers*, whose squares are added up first. No launch writes what it reads.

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

// The vectors that a strip's windows reach, on each side of its own. One that HAS_HALO also has the windows of the
// elements that reach it.
#define VECTORS_FOR(reach) (IS_ACROSS ? (reach) : ((reach) + WIDTH - 1) / WIDTH)
#define HALO_BEFORE (HAS_HALO ? VECTORS_FOR(REACH_AFTER) : 0)
#define HALO_AFTER (HAS_HALO ? VECTORS_FOR(REACH_BEFORE) : 0)
#define VECTORS_BEFORE (HALO_BEFORE + VECTORS_FOR(REACH_BEFORE))
#define VECTORS_READ (VECTORS_BEFORE + DEPTH + HALO_AFTER + VECTORS_FOR(REACH_AFTER))
#define MAX_VECTORS_READ (MAX_DEPTH + 2 * (VECTORS_FOR(MAX_REACH) + HAS_HALO)) // With a halo it reaches half as far.
#define TAP (IS_ACROSS ? WIDTH : 1)                                            // The floats from one to the next.

typedef struct
{
    Position line;
    uint first; // Vector of the line.
    uint layer;
} Strip;

// Returns false if the work-item has none.
FUNCTION bool place_strip(const Arguments *a, Strip *strip)
{
    uint rest = get_global_id(0);
    const bool exists = rest < a->num_work_items;
    const uint column = IS_ACROSS ? split_off(&rest, a->size[COLUMN_LOOP]) : 0;
    strip->first = split_off(&rest, a->size[WINDOW_LOOP]) * DEPTH;
    strip->layer = IS_PLANAR ? split_off(&rest, a->size[LAYER_LOOP]) : 0;
    strip->line = (Position)column * a->step[COLUMN_LOOP] + (Position)strip->layer * a->step[LAYER_LOOP] +
                  position_in(a, INNER_LOOPS, NUM_LOOPS, rest);
    return exists;
}

FUNCTION Position position_in_strip(const Arguments *a, const Strip *strip, uint k)
{
    return strip->line + (Position)(strip->first + k) * a->step[WINDOW_LOOP];
}

// For taking a strip's elements one at a time. Each has a position, and a *place* along its line.
#define EACH_ELEMENT(i) ROLLED for (uint i = 0; i < min(a->length - strip.first, (uint)DEPTH) * WIDTH; ++i)
#define POSITION_OF(i) (position_in_strip(a, &strip, (i) / WIDTH) + (Position)((i) % WIDTH))
#define PLACE_OF(i) (IS_ACROSS ? strip.first + (i) / WIDTH : strip.first * WIDTH + (i))
#define ELEMENT_STEP (IS_ACROSS ? a->step[WINDOW_LOOP] : (Position)1)

// Of a window that reaches `before` and `after`: the taps before its centre along the line and among the layers, and
// then all its taps along each.
FUNCTION uint4 clip_window(const Arguments *a, uint place, uint layer, uint before, uint after)
{
    const uint2 back = (uint2)(min(place, before), IS_PLANAR ? min(layer, before) : 0);
    const uint ahead = min(a->length * (IS_ACROSS ? 1 : WIDTH) - 1 - place, after);
    return (uint4)(back, back + 1 + (uint2)(ahead, IS_PLANAR ? min(a->size[LAYER_LOOP].x - 1 - layer, after) : 0));
}

// Kahan's, since a window may be as large as a plane.
FUNCTION void add_compensated(const Arguments *a, float term, float *sum, float *lost)
{
    const float old = *sum;
    const float corrected = term - *lost;
    *sum = OPAQUE_AS(FOR_ONE, old + corrected);
    *lost = isfinite(*sum) ? OPAQUE_AS(FOR_ONE, *sum - old) - corrected : 0.f;
}

// One element's base, for any window and any magnitude. It is in units of 4^exponent, so that the squares stay in
// range.
FUNCTION float base_carefully(const Arguments *a, global const uchar *centre, uint place, uint layer, int *exponent)
{
    const uint size = SIZE_OF(INPUT_TYPE);
    const size_t step = (size_t)ELEMENT_STEP.INPUT_INDEX * size;
    const size_t layer_step = (size_t)a->step[LAYER_LOOP].INPUT_INDEX * size;
    const uint4 window = clip_window(a, place, layer, a->before, a->after);
    global const uchar *corner = centre - window.x * step - window.y * layer_step;

    float largest = FLT_MIN;
    float base = 0.f;
    ROLLED for (uint pass = 0; pass < 2; ++pass)
    {
        *exponent = max((int)(as_uint(largest) >> 23) - 126 + a->root_exponent, a->kappa_exponent);
        base = ldexp(a->kappa_fraction, 2 * (a->kappa_exponent - *exponent));
        float lost = 0.f;
        ROLLED for (uint y = 0; y < window.w; ++y)
        {
            ROLLED for (uint x = 0; x < window.z; ++x)
            {
                const float value = load_element(corner + x * step + y * layer_step, INPUT_TYPE, 0.f);
                largest = fmax(largest, fabs(value));
                const float root = ldexp(value, a->root_exponent - *exponent) * a->root_fraction;
                add_compensated(a, root * root, &base, &lost);
            }
        }
    }
    return base;
}

// value * (base * 4^exponent)^-beta, with the power of two split into its whole part and an exact rest. Beta is split
// too, so that both its products with a small integer are exact.
FUNCTION float divide_carefully(const Arguments *a, float value, float base, int exponent)
{
    int more;
    base = frexp(base, &more);
    const float bits = -2 * exponent - more;
    const float high = as_float(as_uint(a->beta) & 0xfffff000U);
    const float whole = rint(clamp(bits * high, -1000.f, 1000.f));
    const float rest = clamp((bits * high - whole) + bits * (a->beta - high), -2.f, 2.f);
    const float fraction = frexp(value, &more);
    return ldexp(fraction * EXP2(a->beta == 0.f ? 0.f : rest - a->beta * LOG2(base)), more + (int)whole);
}

// Of the `i`-th vector that is read for a strip.
FUNCTION bool is_in_line(const Arguments *a, const Strip *strip, uint i)
{
    return i == VECTORS_BEFORE || strip->first + i - VECTORS_BEFORE < a->length;
}

// Past the line's ends it is that of the strip's first.
FUNCTION Position position_to_read(const Arguments *a, const Strip *strip, uint i)
{
    return position_in_strip(a, strip, is_in_line(a, strip, i) ? i - VECTORS_BEFORE : 0);
}

// Zeros past the line's ends.
FUNCTION Floats load_neighbour(const Arguments *a, const Strip *strip, Position to_layer, uint i)
{
    const Floats vector = LOAD_VECTOR(INPUT, (position_to_read(a, strip, i) + to_layer).INPUT_INDEX, 0.f, false);
    return is_in_line(a, strip, i) ? vector : (Floats)0.f;
}

FUNCTION void load_squares(const Arguments *a, const Strip *strip, Floats *x, float *squares)
{
    REPEAT(i, VECTORS_READ)
    {
        x[i] = load_neighbour(a, strip, 0, i);
#define SET_SQUARE(lane, of) squares[i * WIDTH + lane] = x[i] of * x[i] of;
        EACH_LANE(SET_SQUARE)
    }
    if (IS_PLANAR)
    {
        const uint layer = strip->layer;
        ROLLED for (uint other = layer - min(layer, (uint)REACH_BEFORE);
                    other < min(layer + REACH_AFTER + 1, a->size[LAYER_LOOP].x); ++other)
        {
            if (other != layer)
            {
                const Position to_layer = ((Position)other - (Position)layer) * a->step[LAYER_LOOP];
                REPEAT(i, VECTORS_READ)
                {
                    const Floats more = load_neighbour(a, strip, to_layer, i);
#define ADD_SQUARE(lane, of) squares[i * WIDTH + lane] += more of * more of;
                    EACH_LANE(ADD_SQUARE)
                }
            }
        }
    }
}

// For the `i`-th vector that was read, with windows that start `before` taps earlier.
FUNCTION Floats sum_taps(const Arguments *a, const float *terms, uint i, uint before)
{
    Floats sum = -0.f;
    REPEAT(tap, REACH_BEFORE + 1 + REACH_AFTER)
    {
#define ADD_TAP(lane, of) sum of += terms[i * WIDTH + lane + tap * TAP - before * TAP];
        EACH_LANE(ADD_TAP)
    }
    return sum;
}

FUNCTION Floats base_of(const Arguments *a, const float *squares, uint i)
{
    return a->kappa + a->coefficient * sum_taps(a, squares, i, REACH_BEFORE);
}

// Bounds on some bases: their total, which also keeps a NaN, and the least.
#define NO_BASES ((float2)(0.f, INFINITY))

FUNCTION float2 with_bases(float2 bounds, Floats bases)
{
#define BOUND_BASE(lane, of) bounds = (float2)(bounds.x + bases of, fmin(bounds.y, bases of));
    EACH_LANE(BOUND_BASE)
    return bounds;
}

// Whether they were in the range in which `power_of` is accurate.
FUNCTION bool are_ordinary(const Arguments *a, float2 bounds)
{
    return (!MAY_OVERFLOW || bounds.x <= a->greatest_base) && (!MAY_UNDERFLOW || bounds.y >= a->least_base);
}

#define MAY_NEED_CARE (!FITS_REGISTERS || MAY_OVERFLOW || MAY_UNDERFLOW)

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
