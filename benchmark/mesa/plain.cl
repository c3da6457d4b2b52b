// The baseline for each of normkit's kernels: the same stage of the same layer, written plainly. tables.py puts that
// kernel's definitions before it, so both have the same types, vectors and vectors for each work-item.
//
// It takes dense, aligned tensors only, and work-groups whose size is a power of two. The pivot is a group's first
// element, and nothing is rescaled or measured again. It is compiled and counted, never run.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#if WIDTH == 1
#define VECTOR(name) name
#else
#define VECTOR(name) JOIN(name, WIDTH)
#endif
typedef VECTOR(float) Floats;
#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); ++k)

#define WIDEN VECTOR(convert_float)
#if INPUT_TYPE == 3
typedef VECTOR(ushort) Stored;
#define READ(stored) VECTOR(as_float)(VECTOR(convert_uint)(stored) << 16)
#define BITS VECTOR(as_uint)
#define WRITE(y) VECTOR(convert_ushort)((BITS(y) + 0x7fff + (BITS(y) >> 16 & 1)) >> 16)
#elif INPUT_TYPE == 4
typedef VECTOR(char) Stored;
#define READ(stored) (WIDEN(stored) - constants.s0)
#define WRITE(y) JOIN(VECTOR(convert_char), _sat_rte)((y)*constants.s1 + constants.s2)
#elif INPUT_TYPE == 2
typedef VECTOR(half) Stored;
#define READ WIDEN
#define WRITE VECTOR(convert_half)
#else
typedef Floats Stored;
#define READ(stored) (stored)
#define WRITE(y) (y)
#endif

#if RESIDUAL_BEFORE_TYPE
#define LOAD(i) (READ(input[i]) + READ(residual[i]))
#else
#define LOAD(i) READ(input[i])
#endif

#if ACTIVATION == 2
#define ACTIVATE(y) fmax(y, 0.f)
#elif ACTIVATION == 3
#define ACTIVATE(y) clamp(y, 0.f, constants.s3)
#elif ACTIVATION == 5
#define ACTIVATE(y) (y > 0.f ? y : y * constants.s3)
#elif ACTIVATION == 14
#define ACTIVATE(y) (y / (1.f + exp(-y)))
#elif ACTIVATION == 15
#define ACTIVATE(y) (0.5f * y * (1.f + erf(y * M_SQRT1_2_F)))
#else
#define ACTIVATE(y) (y)
#endif

#ifdef REACH_BEFORE
// Local response normalization with the exponent 0.75, over rows of `columns` vectors, or along them.
kernel void plain(global const Stored *input, global Stored *output, int columns, int length, float4 constants)
{
    const int first = get_global_id(IS_ACROSS) * DEPTH;
    const int step = IS_ACROSS ? columns : 1;
    const int base = get_global_id(2) * columns * length + get_global_id(!IS_ACROSS) * (IS_ACROSS ? 1 : length);
    if (first >= length || get_global_id(!IS_ACROSS) >= columns)
    {
        return;
    }
#define MARGIN (IS_ACROSS ? REACH_BEFORE : 1)
    Floats x[DEPTH + 2 * MARGIN];
    EACH(k, DEPTH + 2 * MARGIN)
    {
        const int at = first + k - MARGIN;
        x[k] = at >= 0 && at < length ? LOAD(base + at * step) : (Floats)0.f;
    }
    EACH(k, DEPTH) if (first + k < length)
    {
#if IS_ACROSS
        Floats sum = 0.f;
        EACH(i, 2 * MARGIN + 1) sum += x[k + i] * x[k + i];
#elif WIDTH == 8
        const float16 before = (float16)(x[k] * x[k], x[k + 1] * x[k + 1]);
        const float16 after = (float16)(before.hi, x[k + 2] * x[k + 2]);
        const Floats sum = before.s6789abcd + before.s789abcde + before.hi + after.s12345678 + after.s23456789;
#endif
        const Floats root = rsqrt(constants.s0 + constants.s1 * sum);
        output[base + (first + k) * step] = WRITE(x[k + MARGIN] * root * sqrt(root));
    }
}
#else
// Across, a work-item has statistics for each lane, and the work-group's second dimension goes down the rows.
#if IS_ACROSS
typedef Floats Slots;
#define TOTAL(v) (v)
#else
typedef float Slots;
#if WIDTH == 1
#define TOTAL(v) (v)
#elif WIDTH == 2
#define TOTAL(v) ((v).x + (v).y)
#elif WIDTH == 4
#define TOTAL(v) ((v).x + (v).y + (v).z + (v).w)
#else
#define TOTAL(v) ((v).s0 + (v).s1 + (v).s2 + (v).s3 + (v).s4 + (v).s5 + (v).s6 + (v).s7)
#endif
#endif

#if PARAMETERS_VARY && PARAMETER_ACCESS == 1 || !PARAMETERS_VARY && IS_ACROSS
typedef Floats Parameter;
#else
typedef float Parameter;
#endif

// `length` counts a group's vectors along, and the rows across. `plane` counts the vectors of one channel.
kernel void plain(global const Stored *input, global Stored *output, global const Stored *residual, global Stored *sum,
                  global const Parameter *gamma, global const Parameter *beta, global const Slots *mean,
                  global const Slots *variance, global Slots *partials, local Slots *sums, local Slots *squares,
                  uint columns, uint length, uint span, uint parts, uint plane, uint channels, uint lanes_per_group,
                  float inverse_count, float epsilon, float4 constants)
{
    const uint column = IS_ACROSS ? get_global_id(0) : 0;
    const uint member = get_local_id(IS_ACROSS);
    const uint members = get_local_size(IS_ACROSS);
    const uint item = get_group_id(2);
    const uint step = IS_ACROSS ? columns : 1;
    const uint base = item * length * step + column;
    const uint begin = HOLDS_GROUP ? 0 : get_group_id(1) * span;
    const uint end = column >= step ? 0 : HOLDS_GROUP ? length : min(begin + span, length);
    const uint channel = IS_ACROSS ? column : item % channels;
    Floats x[DEPTH];
#if HOLDS_GROUP
#define EACH_TILE const uint first = member;
#else
#define EACH_TILE for (uint first = begin + member; first < end; first += DEPTH * members)
#endif
#define EACH_VECTOR EACH(k, DEPTH) if (first + k * members < end)
#define AT (base + (first + k * members) * step)

#if MEASURES
    // Lanes of one group need one pivot. They go without, which only makes this kernel shorter.
    Slots pivot = 0.f;
#if IS_CENTRED && !GROUPS_LANES && INPUT_TYPE
    const Floats leading = LOAD(base);
#if IS_ACROSS || WIDTH == 1
    pivot = leading;
#else
    pivot = leading.s0;
#endif
#endif
    Slots s = 0.f;
    Slots q = 0.f;
#if READS_PARTIALS
    for (uint part = member; part < parts; part += members)
    {
        s += partials[(item * parts + part) * 2 * step + column];
        q += partials[((item * parts + part) * 2 + 1) * step + column];
    }
#else
    {
        EACH_TILE
        {
            EACH_VECTOR x[k] = LOAD(AT);
            EACH_VECTOR
            {
                const Floats d = x[k] - pivot;
                s += TOTAL(d);
                q += TOTAL(d * d);
            }
        }
    }
#endif
#if !IS_ALONE
    const uint row = IS_ACROSS ? get_local_size(0) : 1;
    const uint own = IS_ACROSS ? get_local_id(0) : 0;
    const uint cell = member * row + own;
    if (IS_CENTRED)
    {
        sums[cell] = s;
    }
    squares[cell] = q;
    for (uint distance = members / 2; distance > 0; distance /= 2)
    {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < distance)
        {
            if (IS_CENTRED)
            {
                sums[cell] += sums[cell + distance * row];
            }
            squares[cell] += squares[cell + distance * row];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#if GROUPS_LANES && APPLIES
    float both[2][WIDTH];
    EACH(lane, WIDTH)
    {
        const uint start = (own * WIDTH + lane) / lanes_per_group * lanes_per_group;
        both[0][lane] = both[1][lane] = 0.f;
        for (uint i = start; i < start + lanes_per_group; ++i)
        {
            both[0][lane] += ((local float *)sums)[i];
            both[1][lane] += ((local float *)squares)[i];
        }
    }
    s = (Slots)(both[0][0], both[0][1], both[0][2], both[0][3]);
    q = (Slots)(both[1][0], both[1][1], both[1][2], both[1][3]);
#else
    s = IS_CENTRED ? sums[own] : (Slots)0.f;
    q = squares[own];
#endif
#endif
#if !APPLIES
    if (member == 0 && end != 0)
    {
        partials[(item * parts + get_group_id(1)) * 2 * step + column] = s;
        partials[((item * parts + get_group_id(1)) * 2 + 1) * step + column] = q;
    }
#endif
    const Slots rest = IS_CENTRED ? s * inverse_count : (Slots)0.f;
    Slots factor = rsqrt(fmax(q * inverse_count - rest * rest, 0.f) + epsilon);
    Slots shift = -rest * factor;
#else
    if (end == 0)
    {
        return;
    }
    const Slots pivot = IS_CENTRED ? mean[channel] : (Slots)0.f;
    Slots factor = rsqrt(variance[channel] + epsilon);
    Slots shift = 0.f;
#endif

#if APPLIES
#define GAMMA_AT(i) (GAMMA_TYPE ? gamma[i] + (GAMMA_IS_ADJUSTED ? 1.f : 0.f) : (Parameter)1.f)
#define BETA_AT(i) (BETA_TYPE ? beta[i] : (Parameter)0.f)
#if !PARAMETERS_VARY
    factor *= GAMMA_AT(channel);
    shift = shift * GAMMA_AT(channel) + BETA_AT(channel);
#endif
    EACH_TILE
    {
#if !HOLDS_GROUP
        EACH_VECTOR x[k] = LOAD(AT);
#endif
        EACH_VECTOR
        {
            Floats y = (x[k] - pivot) * factor + shift;
#if PARAMETERS_VARY
            const uint index = INNER_LOOPS > 1 ? channel + (first + k * members) / plane : first + k * members;
            y = y * GAMMA_AT(index) + BETA_AT(index);
#endif
#if SUM_TYPE
            sum[AT] = WRITE(x[k]);
#endif
#if RESIDUAL_AFTER_TYPE
            y += READ(residual[AT]);
#endif
            output[AT] = WRITE(ACTIVATE(y));
        }
    }
#endif
}
#endif
