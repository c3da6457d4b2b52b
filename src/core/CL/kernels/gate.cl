// A gate that comes first, in a group whose mean is far.
//
// F32 rounds x * SiLU(gate) by about 1e-7 of its size, which a mean of a million deviations would make a tenth of one.
// So such a group takes its elements one at a time, and works out each product to about 2^-41 as a pair of floats.

// The value is x + y, and y is below the last bit of x.
typedef float2 Pair;

#define OPAQUE(value) OPAQUE_AS(FOR_ONE, value)

// Exact. `small` is not the larger in magnitude, unless the sum is exact as it is.
FUNCTION Pair pair_of(const Arguments *a, float large, float small)
{
    const float sum = OPAQUE(large + small);
    return (Pair)(sum, small - OPAQUE(sum - large));
}

FUNCTION Pair pair_sum(const Arguments *a, Pair large, Pair small)
{
    const Pair sum = pair_of(a, large.x, small.x);
    return pair_of(a, sum.x, sum.y + (large.y + small.y));
}

// Adreno has no fused multiply-add, so the first 12 bits of each factor are taken apart. Their products are exact, and
// so it does not matter which of them a compiler fuses.
FUNCTION Pair pair_product(const Arguments *a, Pair u, Pair v)
{
    const float2 high = as_float2(as_uint2((float2)(u.x, v.x)) & 0xfffff000U);
    const float2 low = (float2)(u.x, v.x) - high;
    const Pair first = pair_of(a, high.x * high.y, high.x * low.y);
    const Pair second = pair_of(a, first.x, low.x * high.y);
    return pair_of(a, second.x, first.y + second.y + low.x * low.y + u.x * v.y + u.y * v.x);
}

// x * SiLU(gate) * scale - pivot, rounded only at the end. The scale is a power of two.
FUNCTION float gated_difference(const Arguments *a, float x, float gate, float scale, float pivot)
{
    // exp(-|gate|) = 2^-k * exp(r). Past the limit no product is left. The first two parts of log(2) have 15 bits.
    const float size = fmin(fabs(gate), 250.f);
    const float k = rint(size * M_LOG2E_F);
    const Pair near = pair_of(a, OPAQUE(k * 0x1.62e4p-1f - size), k * 0x1.7f7cp-20f);
    const Pair r = pair_of(a, near.x, near.y + k * 0x1.1cf79ap-36f);

    // exp(r) = (even + odd) / (even - odd), by Pade's approximant of order 5, which errs by 1e-15.
    const Pair square = pair_product(a, r, r);
    const float z = square.x;
    const Pair even = pair_sum(a, (Pair)(30240.f, 0.f), pair_product(a, square, pair_of(a, 3360.f, OPAQUE(30.f * z))));
    const Pair odd =
        pair_product(a, r, pair_sum(a, (Pair)(15120.f, 0.f), pair_product(a, square, pair_of(a, 420.f, z))));
    const Pair above = pair_sum(a, even, odd);
    const Pair below = pair_sum(a, even, -odd);

    // The logistic function is `below`, or 2^-k * `above` for a negative gate, over the sum of those two.
    const float weight = as_float((uint)(127 - min((int)k, 64)) << 23);
    const Pair lesser = above * weight;
    const Pair divisor = pair_sum(a, below, lesser);
    int x_exponent;
    int gate_exponent;
    const Pair factors = pair_product(a, (Pair)(frexp(x, &x_exponent), 0.f), (Pair)(frexp(gate, &gate_exponent), 0.f));
    const Pair dividend = pair_product(a, factors, gate < 0.f ? above : below);
    const float inverse = 1.f / divisor.x;
    const float ratio = OPAQUE(dividend.x * inverse);
    const float rest = pair_sum(a, dividend, -pair_product(a, divisor, (Pair)(ratio, 0.f))).x * inverse;

    const int exponent = x_exponent + gate_exponent + (int)(as_uint(scale) >> 23) - 127 - (gate < 0.f ? (int)k : 0);
    return OPAQUE(ldexp(ratio, exponent) - pivot) + ldexp(rest, exponent);
}

// What `centred` gives. The lanes take turns, so that the code and the registers are those of one.
FUNCTION Floats centred_precisely(const Arguments *a, const Map *map, Position at)
{
    uint words[WIDTH];
    read_sum(a, at, false, words);
    Floats values = unpack(words, SUMMED_TYPE, 0.f);
    const Floats gates = LOAD_VECTOR(GATE, at.GATE_INDEX, 0.f, false);
    ROLLED for (uint turn = 0; turn < WIDTH; ++turn)
    {
        float4 own = 0.f;
#define TAKE_LANE(lane, of)                                                                                            \
    own = turn == lane ? (float4)(values of, gates of, ((Floats)map->scale)of, ((Floats)map->pivot)of) : own;
        EACH_LANE(TAKE_LANE)
        const float difference = gated_difference(a, own.x, own.y, own.z, own.w);
#define PUT_LANE(lane, of) values of = turn == lane ? difference : values of;
        EACH_LANE(PUT_LANE)
    }
    return values;
}
