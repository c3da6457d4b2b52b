// Local response normalization, over the strips of windows.cl.

// A window that does not fit the registers is summed from memory. It is longer than a strip, so all the strip's windows
// share its middle, and each has a few taps more at one end or both. Nothing is subtracted.
#if IS_ACROSS
typedef Floats Tap;
#define FOR_TAP FOR_LANES
#else
typedef float Tap;
#define FOR_TAP FOR_ONE
#endif
#define TAPS_PER_VECTOR (IS_ACROSS ? 1 : WIDTH)
#define STRIP_TAPS (DEPTH * TAPS_PER_VECTOR)
// Those that are added plainly, between two compensated additions.
#define TAPS_AT_ONCE 4

// 0 from `end` on, where places before the line's start also are.
FUNCTION Tap square_at(const Arguments *a, Position line, uint place, uint end)
{
    const Position at = line + (Position)(place < end ? place : 0) * ELEMENT_STEP;
#if IS_ACROSS
    const Tap x = LOAD_VECTOR(INPUT, at.INPUT_INDEX, 0.f, false);
#else
    const Tap x = LOAD_ELEMENT(INPUT, at.INPUT_INDEX, 0.f);
#endif
    return place < end ? x * x : (Tap)0.f;
}

FUNCTION void sum_wide_windows(const Arguments *a, const Strip *strip, Tap *sums)
{
    const uint length = a->length * TAPS_PER_VECTOR;
    const uint first = strip->first * TAPS_PER_VECTOR;
    const uint last = first + STRIP_TAPS - 1;
    const uint end = min(first + a->after + 1, length);
    const uint4 window = clip_window(a, first, strip->layer, a->before, a->after);
    Tap middle = 0.f;
    Tap lost = 0.f;
    REPEAT(k, STRIP_TAPS)
    {
        sums[k] = 0.f;
    }
    ROLLED for (uint layer = 0; layer < window.w; ++layer)
    {
        const Position line = strip->line + ((Position)layer - (Position)window.y) * a->step[LAYER_LOOP];
        ROLLED for (uint place = last - min(last, a->before); place < end; place += TAPS_AT_ONCE)
        {
            Tap term = -lost;
            REPEAT(i, TAPS_AT_ONCE)
            {
                term += square_at(a, line, place + i, end);
            }
            const Tap sum = OPAQUE_AS(FOR_TAP, middle + term);
            lost = isfinite(sum) ? OPAQUE_AS(FOR_TAP, sum - middle) - term : (Tap)0.f;
            middle = sum;
        }
        Tap behind = 0.f;
        Tap ahead = 0.f;
        REPEAT(k, STRIP_TAPS - 1)
        {
            behind += square_at(a, line, last - 1 - k - a->before, length);
            sums[STRIP_TAPS - 2 - k] += behind;
            ahead += square_at(a, line, first + 1 + k + a->after, length);
            sums[k + 1] += ahead;
        }
    }
    REPEAT(k, STRIP_TAPS)
    {
        sums[k] += middle;
    }
}

// Of the strip's `k`-th vector.
FUNCTION Floats wide_base_of(const Arguments *a, const Tap *sums, uint k)
{
#if IS_ACROSS
    const Floats sum = sums[k];
#else
    Floats sum;
#define TAKE_SUM(lane, of) sum of = sums[k * WIDTH + lane];
    EACH_LANE(TAKE_SUM)
#endif
    return a->kappa + a->coefficient * sum;
}

// Returns false if a base was not ordinary.
FUNCTION bool respond_quickly(const Arguments *a, const Strip *strip)
{
    Floats x[MAX_VECTORS_READ];
    float squares[MAX_VECTORS_READ * WIDTH];
    Tap sums[MAX_DEPTH * TAPS_PER_VECTOR];
    if (FITS_REGISTERS)
    {
        load_squares(a, strip, x, squares);
    }
    else
    {
        sum_wide_windows(a, strip, sums);
        REPEAT(k, DEPTH)
        {
            x[k] = load_neighbour(a, strip, 0, k);
        }
    }
    float2 bounds = NO_BASES;
    REPEAT(k, DEPTH)
    {
        if (k == 0 || strip->first + k < a->length)
        {
            const Floats base = FITS_REGISTERS ? base_of(a, squares, VECTORS_BEFORE + k) : wide_base_of(a, sums, k);
            bounds = with_bases(bounds, base);
            STORE_VECTOR(OUTPUT, position_in_strip(a, strip, k).OUTPUT_INDEX, x[VECTORS_BEFORE + k] * power_of(a, base),
                         false);
        }
    }
    return are_ordinary(a, bounds);
}

kernel void compute(PARAMETERS)
{
    TAKE_ARGUMENTS;
    Strip strip;
    if (!place_strip(a, &strip) || respond_quickly(a, &strip) || !MAY_NEED_CARE)
    {
        return;
    }
    EACH_ELEMENT(i)
    {
        const Position at = POSITION_OF(i);
        int exponent;
        const float base = base_carefully(a, ADDRESS(INPUT, at.INPUT_INDEX), PLACE_OF(i), strip.layer, &exponent);
        STORE_ELEMENT(OUTPUT, at.OUTPUT_INDEX,
                      divide_carefully(a, LOAD_ELEMENT(INPUT, at.INPUT_INDEX, 0.f), base, exponent));
    }
}
