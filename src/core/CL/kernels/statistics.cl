// From a group's statistics, measured or given, to the map that its elements go through.

typedef struct
{
    global uchar *of[NUM_TENSORS];
} Tensors;

// y = (x * scale - pivot) * factor + shift. The pivot is subtracted first: folded into the shift, a large mean would
// take the result's low bits with it.
typedef struct
{
    float scale;
    float pivot;
    float factor;
    float shift;
} Map;

FUNCTION global uchar *element_of(const Job *job, const Tensors *tensors, uint tensor, uint index)
{
    return tensors->of[tensor] + job->start[tensor] + (ulong)index * size_of(STORAGE(tensor));
}

// Gamma or beta, from what its tensor holds.
FUNCTION float parameter_from(const Job *job, const Normalization *norm, uint tensor, float stored)
{
    if (!HAS(tensor))
    {
        return norm->offset[tensor];
    }
    return IS_SET(ADJUSTS_PARAMETERS_BIT) ? (stored + norm->offset[tensor]) * norm->scale[tensor] : stored;
}

// Gamma and beta.
FUNCTION float2 load_parameters(const Job *job, const Normalization *norm, const Tensors *tensors, uint index)
{
    float both[2];
    REPEAT(i, 2)
    {
        const uint storage = STORAGE(GAMMA + i);
        const float stored =
            storage != ABSENT ? load_element(element_of(job, tensors, GAMMA + i, index), storage, 0.f) : 0.f;
        both[i] = parameter_from(job, norm, GAMMA + i, stored);
    }
    return (float2)(both[0], both[1]);
}

FUNCTION Map with_parameters(Map map, float2 parameters)
{
    map.factor *= parameters.x;
    map.shift = map.shift * parameters.x + parameters.y;
    return map;
}

// The factor that turns what `decode` gives into a real value.
FUNCTION float unit_of(const Job *job, const Normalization *norm, uint tensor)
{
    return STORAGE(tensor) >= STORED_S8 ? norm->scale[tensor] : 1.f;
}

FUNCTION float load_statistic(const Job *job, const Normalization *norm, const Tensors *tensors, uint tensor,
                              uint index)
{
    return load_element(element_of(job, tensors, tensor, index), STORAGE(tensor), norm->offset[tensor]) *
           unit_of(job, norm, tensor);
}

FUNCTION Map given_map(const Job *job, const Normalization *norm, const Tensors *tensors, uint index)
{
    if (!HAS(VARIANCE))
    {
        const Map identity = {1.f, 0.f, 1.f, 0.f};
        return identity;
    }
    const float variance = load_statistic(job, norm, tensors, VARIANCE, index);
    const float mean = HAS(MEAN) ? load_statistic(job, norm, tensors, MEAN, index) : 0.f;
    const float factor = IS_SET(GIVEN_DEVIATION_BIT) ? 1.f / variance : rsqrt(variance + norm->inside);
    // The difference of two halves cannot overflow.
    const Map map = {0.5f * unit_of(job, norm, INPUT), 0.5f * mean, 2.f * factor, 0.f};
    return map;
}

FUNCTION Map measured_map(const Job *job, const Normalization *norm, Moments moments)
{
    const float scale = scale_of(job, moments);
    float rest;
    // The bound is far below any variance but 0, and keeps the factor finite where the scale makes epsilon vanish.
    const float variance = at_least(variance_of(job, norm, moments, &rest) + norm->inside * scale * scale, 0x1p-120f);
    const float factor = IS_CENTRED
                             ? rsqrt(variance)
                             : norm->gain / (at_least(sqrt(variance), norm->floor * scale) + norm->outside * scale);
    const Map map = {scale, IS_CENTRED ? moments.pivot : 0.f, factor, -rest * factor};
    return map;
}

FUNCTION void write_statistic(const Job *job, const Normalization *norm, const Tensors *tensors, uint saved,
                              uint running, uint index, float value, float weight)
{
    if (HAS(saved))
    {
        store_element(element_of(job, tensors, saved, index), STORED_F32, value);
    }
    if (HAS(running))
    {
        global uchar *element = element_of(job, tensors, running, index);
        store_element(element, STORAGE(running),
                      load_element(element, STORAGE(running), 0.f) * norm->keep + value * weight);
    }
}

FUNCTION void write_statistics(const Job *job, const Normalization *norm, const Tensors *tensors, uint index,
                               Moments moments)
{
    const float unit = IS_SCALED ? inverse_of(moments.scale) : unit_of(job, norm, INPUT);
    float rest;
    const float variance = variance_of(job, norm, moments, &rest) * unit * unit;
    const float mean = (moments.pivot + rest) * unit;
    write_statistic(job, norm, tensors, SAVED_MEAN, RUNNING_MEAN, index, mean, norm->mean_weight);
    write_statistic(job, norm, tensors, SAVED_VARIANCE, RUNNING_VARIANCE, index, variance, norm->variance_weight);
}

// Writes a block's merged moments: as partial moments, or else as any statistics.
FUNCTION void write_moments(const Job *job, const Normalization *norm, const Tensors *tensors,
                            local const Moments *cells, global Moments *partials, bool are_partial, uint block,
                            uint part)
{
    const bool has_statistics = HAS(SAVED_MEAN) || HAS(SAVED_VARIANCE) || HAS(RUNNING_MEAN) || HAS(RUNNING_VARIANCE);
    if (!are_partial && !(has_statistics && part == 0))
    {
        return;
    }
    const uint first = block * norm->groups_per_block.value;
    const uint count = min(norm->groups_per_block.value, norm->num_groups - first);
    ROLLED for (uint cell = get_local_id(0); cell < count; cell += get_local_size(0))
    {
        if (are_partial)
        {
            partials[(norm->partials_per_group + part) * norm->num_groups + first + cell] = cells[cell];
        }
        else
        {
            write_statistics(job, norm, tensors, first + cell, cells[cell]);
        }
    }
}
