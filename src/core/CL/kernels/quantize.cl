// A dynamic output, in a launch that QUANTIZES. Its work-groups have whole rows of a dense output, so their scales
// follow each other.
//
// The first sweep finds each scale's *peak*, the largest magnitude that it covers. The second writes the codes.
// Registers have no room for the results beside the input, so it works them out again unless the launch KEEPS_RESULTS.

typedef struct
{
    local uint *peaks; // Their bits, which are in the magnitudes' order with NaN last. Then the inverted scales.
    uint own_peak;     // If a row HAS_ONE_SCALE, the work-item's so far.
} Quantizer;

#if QUANTIZES
// Work-items that only pad the work-group take none.
#define EACH_PEAK(index)                                                                                               \
    ROLLED for (uint index = get_local_id(0) < a->work_group ? (uint)get_local_id(0) : UINT_MAX;                       \
                index < a->scales_per_work_group; index += a->work_group)

FUNCTION uint first_scale(const Arguments *a)
{
    return get_group_id(0) * a->scales_per_work_group;
}

FUNCTION local uint *peak_at(const Arguments *a, const Quantizer *quantizer, Position at)
{
    return quantizer->peaks + (quotient((uint)at.OUTPUT_INDEX, a->block_size) - first_scale(a));
}

// Every work-item must call it, before it measures.
FUNCTION void clear_peaks(const Arguments *a, Quantizer *quantizer)
{
    quantizer->own_peak = 0;
    EACH_PEAK(index)
    {
        quantizer->peaks[index] = 0;
    }
}

FUNCTION void raise_peak(const Arguments *a, Quantizer *quantizer, Position at, Floats y)
{
    uint peak = HAS_ONE_SCALE ? quantizer->own_peak : 0;
#define RAISE_TO_LANE(lane, of) peak = max(peak, as_uint(y of) & 0x7fffffffU);
    EACH_LANE(RAISE_TO_LANE)
    quantizer->own_peak = peak;
    if (!HAS_ONE_SCALE)
    {
        atomic_max(peak_at(a, quantizer, at), peak);
    }
}

// Every work-item must call it, between the sweeps.
FUNCTION void write_scales(const Arguments *a, const WorkItem *item, const Quantizer *quantizer)
{
    if (HAS_ONE_SCALE && quantizer->own_peak != 0)
    {
        atomic_max(quantizer->peaks + item->team, quantizer->own_peak);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_PEAK(index)
    {
        const float peak = as_float(quantizer->peaks[index]);
        // The least scale keeps its inverse finite.
        const float scale = AT_LEAST(peak / a->largest_code, FLT_MIN);
        quantizer->peaks[index] = as_uint(1.f / scale);
        if (first_scale(a) + index < a->num_scales)
        {
            *(global float *)ELEMENT_AT(SCALES, first_scale(a) + index, sizeof(float)) = peak == 0.f ? 0.f : scale;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

FUNCTION float inverse_scale_at(const Arguments *a, const WorkItem *item, const Quantizer *quantizer, Position at)
{
    return as_float(HAS_ONE_SCALE ? quantizer->peaks[item->team] : *peak_at(a, quantizer, at));
}
#endif
