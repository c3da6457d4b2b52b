// From a group's statistics, measured or given, to the map that its elements go through.
//
// Measuring sums d = x * scale - pivot and its square. The variance then loses nothing to cancellation if the pivot is
// near the mean, and the scale, a power of two, keeps the squares within F32. Both start as 1 and 0, which suit
// ordinary data. `revise` checks each group's sums, and has the group measured again with better ones if need be. The
// mean is pivot + sum / count, and is never rounded to one float. Equal elements end with a pivot that equals them and
// sums of zero, and so give exactly beta.

// y = (x * scale - pivot) * factor + shift. The pivot is subtracted first: folded into the shift, a large mean would
// take the result's low bits with it.
typedef struct
{
    Slots scale;
    Slots pivot;
    Slots factor;
    Slots shift;
} Map;

// One group's map, in that order, and its sums of d and of its square.
typedef float4 GroupMap;
typedef float2 Sums;
#define FIRST_MAP ((GroupMap)(1.f, 0.f, 0.f, 0.f))

// normkit::Norm. The other two keep the sum of |d|, or the largest, in place of the sum of squares.
enum
{
    L2_NORM,
    L1_NORM,
    MAX_NORM
};

// These join two such totals, and take one more d into a total. They take scalars and vectors, and keep a NaN.
#define COMBINED(total, more) (NORM != MAX_NORM ? (total) + (more) : (more) > (total) || isnan(more) ? (more) : (total))
#define ACCUMULATED(total, d) (NORM == L2_NORM ? (total) + (d) * (d) : COMBINED(total, fabs(d)))

// Enough for a sample, four steps of the scale and three of the pivot, which is the most that any data need.
#define MAX_ATTEMPTS 10

#define HAS_SHIFT (IS_CENTRED && (MEASURES || INPUT_TYPE >= S8))

FUNCTION Floats centred(const Arguments *a, const Map *map, Floats x)
{
    if (IS_CENTRED)
    {
        return IS_SCALED ? x * map->scale - map->pivot : x - map->pivot;
    }
    return IS_SCALED ? x * map->scale : x;
}

// The same, of what `read_input` gives. The pivot of codes is a whole number, so one subtraction takes it and the
// offset, exactly.
FUNCTION Floats centred_input(const Arguments *a, const Map *map, const uint *words)
{
    const bool has_whole_pivot = HELD_TYPE >= S8 && IS_CENTRED;
    return has_whole_pivot ? unpack(words, HELD_TYPE, a->offset[INPUT] + map->pivot)
                           : centred(a, map, value_of(a, words));
}

// Whether the work-item must take its elements through gate.cl. A measured pivot leaves 0 only if the mean is over 1.4
// deviations from there. Gamma is not yet in the map.
FUNCTION bool is_far_product(const Arguments *a, const Map *map)
{
    bool is_far = false;
#define TEST_SLOT(slot, of) is_far |= MEASURES ? map->pivot of != 0.f : fabs(map->pivot of * map->factor of) > 1.4f;
    EACH_SLOT(TEST_SLOT)
    return CENTRES_PRODUCT && is_far;
}

// Of a power of two from 2^-126 to 2^126.
FUNCTION float inverse_of(float power)
{
    return as_float(0x7f000000U - as_uint(power));
}

// In scaled units. `rest` is the mean less the pivot. For the other norms it is their mean or largest magnitude.
FUNCTION float variance_of(const Arguments *a, Sums sums, float inverse_count, float *rest)
{
    *rest = IS_CENTRED ? sums.x * inverse_count : 0.f;
    const float variance = sums.y * (NORM == MAX_NORM ? 1.f : inverse_count) - *rest * *rest;
    // Equal products differ from their pivot by what it has no bits for. The variance is then the sums' rounding.
    return CENTRES_PRODUCT && variance < 0x1p-14f * *rest * *rest ? 0.f : AT_LEAST(variance, 0.f);
}

// Returns whether it has changed the scale or the pivot. A sample moves the pivot sooner, since the whole may be
// further off.
FUNCTION bool revise(const Arguments *a, GroupMap *map, Sums sums, float inverse_count, bool is_sample)
{
    float rest;
    const float variance = variance_of(a, sums, inverse_count, &rest);
    const float2 old = (*map).xy;
    float2 next = old;
    if (!(sums.y < (NORM == L2_NORM ? 0x1p126f : 0x1p63f)))
    {
        // If it overflows at the least scale too, an element is not finite.
        next *= IS_SCALED && old.x > 0x1p-72f ? 0x1p-48f : 1.f;
    }
    else if (IS_SCALED && sums.y * inverse_count < (NORM == L2_NORM ? 0x1p-90f : 0x1p-45f) && old.x == 1.f &&
             fabs(old.y) < 1.f && (a->epsilon_is_tiny != 0 || rest != 0.f))
    {
        next *= a->magnification;
    }
    else if (IS_CENTRED && rest * rest >= (is_sample ? 0.5f : 2.f) * variance)
    {
        // Within that limit, cancellation multiplies the sums' rounding by at most 3.5 in the result.
        // The whole number nearest to the mean of codes is within one deviation of it.
        next.y += INPUT_TYPE >= S8 ? rint(rest) : rest;
    }
    (*map).xy = next;
    return (IS_SCALED && next.x != old.x) || (IS_CENTRED && next.y != old.y);
}

// normkit::Deviation's denominator. `variance` has its epsilon, and both are in units scaled by `scale`.
#define DEVIATION(variance, scale)                                                                                     \
    (AT_LEAST(NORM == L2_NORM ? sqrt(variance) : (variance), a->floor * (scale)) + a->outside * (scale))

// Of the pass's `group`-th group, which may be past the last.
FUNCTION float input_scale_of(const Arguments *a, uint group)
{
    const uint index = split_off(&group, a->num_input_scales);
    return LOAD_ELEMENT(INPUT_SCALES, index, 0.f);
}

// Fills in the factor and the shift.
FUNCTION GroupMap measured_map(const Arguments *a, uint group, GroupMap map, Sums sums)
{
    // Codes are the real values over their scale, so they are measured as if that had been chosen for them.
    const float unit = HAS(INPUT_SCALES) ? input_scale_of(a, group) : 1.f;
    const float scale = HAS(INPUT_SCALES) ? 1.f / AT_LEAST(fabs(unit), FLT_MIN) : IS_SCALED ? map.x : 1.f;
    float rest;
    const float measured = variance_of(a, sums, a->inverse_group_size, &rest);
    const float variance = measured + a->inside * scale * scale;
    // A constant group needs no factor, and the inverse of its epsilon may overflow. Around 0, scaled elements may only
    // seem constant, as their squares underflow; there `revise` has magnified an epsilon that is so small.
    const bool is_constant = measured == 0.f && (CENTRES_PRODUCT || !IS_SCALED || (IS_CENTRED && map.y != 0.f));
    if (is_constant && !DIFFERENTIATES)
    {
        map.z = 0.f;
    }
    else if (BOUNDS_ROOT)
    {
        const float deviation = DEVIATION(variance, scale);
        map.z = deviation == 0.f ? 0.f : a->gain / deviation;
    }
    else
    {
        map.z = variance == 0.f ? 0.f : a->gain * rsqrt(variance);
    }
    if (HAS(INPUT_SCALES))
    {
        map.z *= sign(unit);
    }
    map.w = -rest * map.z;
    return map;
}

#define HAS_STATISTICS (HAS(SAVED_MEAN) || HAS(SAVED_VARIANCE) || HAS(RUNNING_MEAN) || HAS(RUNNING_VARIANCE))

FUNCTION void write_statistics(const Arguments *a, uint index, GroupMap map, Sums sums)
{
    const float unit = HAS(INPUT_SCALES) ? input_scale_of(a, index) : IS_SCALED ? inverse_of(map.x) : UNIT_OF(INPUT);
    float rest;
    const float scaled = variance_of(a, sums, a->inverse_group_size, &rest);
    const float variance = scaled * unit * unit;
    const float mean = (map.y + rest) * unit;
    if (HAS(SAVED_MEAN))
    {
        STORE_ELEMENT(SAVED_MEAN, index, mean);
    }
    if (HAS(SAVED_VARIANCE) && SAVES_DIVISOR)
    {
        const float scale = IS_SCALED ? map.x : 1.f;
        STORE_ELEMENT(SAVED_VARIANCE, index, DEVIATION(scaled + a->inside * scale * scale, scale) / a->gain * unit);
    }
    else if (HAS(SAVED_VARIANCE))
    {
        STORE_ELEMENT(SAVED_VARIANCE, index, variance);
    }
    if (HAS(RUNNING_MEAN))
    {
        STORE_ELEMENT(RUNNING_MEAN, index, LOAD_ELEMENT(RUNNING_MEAN, index, 0.f) * a->keep + mean * a->mean_weight);
    }
    if (HAS(RUNNING_VARIANCE))
    {
        STORE_ELEMENT(RUNNING_VARIANCE, index,
                      LOAD_ELEMENT(RUNNING_VARIANCE, index, 0.f) * a->keep + variance * a->variance_weight);
    }
}

// How a vector's lanes find their values in a parameter or a given statistic: Walk.h's LaneAccess.
enum
{
    ONE_FOR_ALL,
    ONE_EACH,
    GATHERED
};

// The values for a work-item's slots, from `data`, which is its team's first.
FUNCTION Slots load_slots(const Arguments *a, const WorkItem *item, global const uchar *data, uint type, float offset,
                          uint access, Divisor lanes_per_value)
{
#if IS_ACROSS
    if (access == ONE_EACH)
    {
        return load_vector(data, type, offset, false);
    }
    if (access == GATHERED)
    {
        Slots values;
#define GATHER_LANE(lane, of)                                                                                          \
    {                                                                                                                  \
        uint periods = (uint)item->origin.LANE_INDEX + lane;                                                           \
        const uint index = quotient(split_off(&periods, a->lane_period), lanes_per_value);                             \
        values of = load_element(data + (size_t)index * SIZE_OF(type), type, offset);                                  \
    }
        EACH_LANE(GATHER_LANE)
        return values;
    }
#endif
    return load_element(data, type, offset);
}

#define LOAD_FOR_GROUPS(tensor, offset)                                                                                \
    load_slots(a, item, ADDRESS(tensor, item->origin.STATISTIC_INDEX), tensor##_TYPE, offset, STATISTIC_ACCESS,        \
               a->lanes_per_group)
#define LOAD_STATISTIC(tensor) (LOAD_FOR_GROUPS(tensor, a->offset[tensor]) * UNIT_OF(tensor))

// The first 12 bits. A product of two such numbers, or of what they leave, is exact.
#define HIGH_PART(value) FOR_SLOTS(as_float)(FOR_SLOTS(as_uint)(value) & 0xfffff000U)

// normkit::Deviation::Given.
enum
{
    GIVES_VARIANCE,
    GIVES_DIVISOR,
    GIVES_MULTIPLIER
};

// Without a variance, it only makes real values of the input.
FUNCTION void given_map(const Arguments *a, const WorkItem *item, Map *map)
{
    Slots inverse_deviation = 1.f;
    if (HAS(VARIANCE))
    {
        const Slots variance = LOAD_STATISTIC(VARIANCE);
        inverse_deviation = GIVEN == GIVES_MULTIPLIER ? variance
                            : GIVEN == GIVES_DIVISOR  ? 1.f / variance
                            : BOUNDS_ROOT             ? 1.f / DEVIATION(variance + a->inside, 1.f)
                                                      : rsqrt(variance + a->inside);
    }
    const Slots mean = HAS(MEAN) ? LOAD_STATISTIC(MEAN) : (Slots)0.f;
    const Slots unit = HAS(INPUT_SCALES) ? LOAD_FOR_GROUPS(INPUT_SCALES, 0.f) : (Slots)UNIT_OF(INPUT);
    // The difference of two halves cannot overflow.
    map->scale = 0.5f;
    map->pivot = IS_SCALED ? 0.5f * mean : mean;
    map->factor = inverse_deviation * (IS_SCALED ? (Slots)2.f : unit);
    if (HAS_SHIFT)
    {
        // The pivot is the code nearest to the mean. Adreno has no fused multiply-add to find what that leaves.
        const Slots code = rint(fmin(fmax(mean / unit, -0x1p23f - a->offset[INPUT]), 0x1p23f - a->offset[INPUT]));
        const Slots high_unit = HIGH_PART(unit);
        const Slots high_code = HIGH_PART(code);
        const Slots rest = high_code * high_unit - mean + high_code * (unit - high_unit) +
                           (code - high_code) * high_unit + (code - high_code) * (unit - high_unit);
        map->pivot = code;
        map->shift = rest * inverse_deviation;
    }
}
