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

// Of a power of two from 2^-126 to 2^126.
FUNCTION float inverse_of(float power)
{
    return as_float(0x7f000000U - as_uint(power));
}

// In scaled units. `rest` is the mean less the pivot.
FUNCTION float variance_of(const Arguments *a, Sums sums, float inverse_count, float *rest)
{
    *rest = IS_CENTRED ? sums.x * inverse_count : 0.f;
    const float variance = sums.y * inverse_count - *rest * *rest;
    return AT_LEAST(variance, 0.f);
}

// Returns whether it has changed the scale or the pivot. The sums of a sample always move the pivot.
FUNCTION bool revise(const Arguments *a, GroupMap *map, Sums sums, float inverse_count, bool is_sample)
{
    float rest;
    const float variance = variance_of(a, sums, inverse_count, &rest);
    const float2 old = (*map).xy;
    float2 next = old;
    if (!(sums.y < 0x1p126f))
    {
        // If it overflows at the least scale too, an element is not finite.
        next *= IS_SCALED && old.x > 0x1p-72f ? 0x1p-48f : 1.f;
    }
    else if (IS_SCALED && sums.y * inverse_count < 0x1p-90f && old.x == 1.f && fabs(old.y) < 1.f &&
             (a->epsilon_is_tiny != 0 || rest != 0.f))
    {
        next *= a->magnification;
    }
    else if (IS_CENTRED && (is_sample || rest * rest >= 2.f * variance))
    {
        // Within that limit, cancellation multiplies the sums' rounding by at most 3.5 in the result.
        next.y += rest;
    }
    (*map).xy = next;
    return (IS_SCALED && next.x != old.x) || (IS_CENTRED && next.y != old.y);
}

// Fills in the factor and the shift.
FUNCTION GroupMap measured_map(const Arguments *a, GroupMap map, Sums sums)
{
    const float scale = IS_SCALED ? map.x : 1.f;
    float rest;
    const float variance = variance_of(a, sums, a->inverse_group_size, &rest) + a->inside * scale * scale;
    if (BOUNDS_ROOT)
    {
        const float root = sqrt(variance);
        const float deviation = AT_LEAST(root, a->floor * scale) + a->outside * scale;
        map.z = deviation == 0.f ? 0.f : a->gain / deviation;
    }
    else
    {
        map.z = variance == 0.f ? 0.f : a->gain * rsqrt(variance);
    }
    map.w = -rest * map.z;
    return map;
}

#define HAS_STATISTICS (HAS(SAVED_MEAN) || HAS(SAVED_VARIANCE) || HAS(RUNNING_MEAN) || HAS(RUNNING_VARIANCE))

FUNCTION void write_statistics(const Arguments *a, uint index, GroupMap map, Sums sums)
{
    const float unit = IS_SCALED ? inverse_of(map.x) : UNIT_OF(INPUT);
    float rest;
    const float variance = variance_of(a, sums, a->inverse_group_size, &rest) * unit * unit;
    const float mean = (map.y + rest) * unit;
    if (HAS(SAVED_MEAN))
    {
        STORE_ELEMENT(SAVED_MEAN, index, mean);
    }
    if (HAS(SAVED_VARIANCE))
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

#define LOAD_STATISTIC(tensor)                                                                                         \
    (load_slots(a, item, ADDRESS(tensor, item->origin.STATISTIC_INDEX), tensor##_TYPE, a->offset[tensor],              \
                STATISTIC_ACCESS, a->lanes_per_group) *                                                                \
     UNIT_OF(tensor))

// The first 12 bits. A product of two such numbers, or of what they leave, is exact.
#define HIGH_PART(value) FOR_SLOTS(as_float)(FOR_SLOTS(as_uint)(value) & 0xfffff000U)

// Without a variance, it only makes real values of the input.
FUNCTION void given_map(const Arguments *a, const WorkItem *item, Map *map)
{
    Slots inverse_deviation = 1.f;
    if (HAS(VARIANCE))
    {
        const Slots variance = LOAD_STATISTIC(VARIANCE);
        inverse_deviation = GIVES_DEVIATION ? 1.f / variance : rsqrt(variance + a->inside);
    }
    const Slots mean = HAS(MEAN) ? LOAD_STATISTIC(MEAN) : (Slots)0.f;
    // The difference of two halves cannot overflow.
    map->scale = 0.5f;
    map->pivot = IS_SCALED ? 0.5f * mean : mean;
    map->factor = inverse_deviation * (IS_SCALED ? 2.f : UNIT_OF(INPUT));
    if (HAS_SHIFT)
    {
        // The pivot is the code nearest to the mean. Adreno has no fused multiply-add to find what that leaves.
        const Slots unit = a->scale[INPUT];
        const Slots code = rint(clamp(mean / unit, -0x1p25f, 0x1p25f));
        const Slots high_unit = HIGH_PART(unit);
        const Slots high_code = HIGH_PART(code);
        const Slots rest = high_code * high_unit - mean + high_code * (unit - high_unit) +
                           (code - high_code) * high_unit + (code - high_code) * (unit - high_unit);
        map->pivot = code;
        map->shift = rest * inverse_deviation;
    }
}
