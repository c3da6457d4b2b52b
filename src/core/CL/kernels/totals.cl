// The sums of a backward pass, in a work-item, over a team's members and in SCRATCH. Their order depends on the launch
// alone, so the bits repeat.
//
// A parameter's gradient may be no more than the root of its terms' number, while parts of it grow with that number. So
// a sum that ends up there is *compensated*: it has a second float, for what the first has no bits for.

enum
{
    PRODUCTS,  // Of the gradient and the normalized input.
    GRADIENTS, // The gradient alone.
    ELEMENTS,  // What the pivot leaves of the input; for the max norm, the number of ties.
    NUM_SUMS
};
#define IS_SUMMED(sum) ((sum) == PRODUCTS ? SUMS_PRODUCTS : (sum) == GRADIENTS ? SUMS_GRADIENTS : SUMS_ELEMENTS)
#define IS_COMPENSATED(sum) ((sum) == ELEMENTS ? IS_CENTRED : SUMS_PARAMETERS)

typedef struct
{
    Slots high[NUM_SUMS];
    Slots low[NUM_SUMS];
} Totals;

FUNCTION void clear_totals(Totals *totals)
{
    REPEAT(sum, NUM_SUMS)
    {
        totals->high[sum] = totals->low[sum] = 0.f;
    }
}

// Unless it `is_exact`, a value that is larger than the total may lose its last bit, as it did when it was made.
FUNCTION void add_to(const Arguments *a, Totals *totals, uint sum, Slots value, bool is_exact)
{
    const Slots old = totals->high[sum];
    if (!IS_COMPENSATED(sum))
    {
        totals->high[sum] = old + value;
        return;
    }
    const Slots rounded = OPAQUE_AS(FOR_SLOTS, old + value);
    const Slots added = OPAQUE_AS(FOR_SLOTS, rounded - old);
    totals->high[sum] = rounded;
    totals->low[sum] += is_exact ? (old - (rounded - added)) + (value - added) : value - added;
}

FUNCTION void add_pair(const Arguments *a, Totals *totals, uint sum, Slots high, Slots low)
{
    add_to(a, totals, sum, high, true);
    totals->low[sum] += IS_COMPENSATED(sum) ? low : (Slots)0.f;
}

// Compensation makes NaN of an infinity.
FUNCTION Slots total_of(const Totals *totals, uint sum)
{
    return isinf(totals->high[sum]) ? totals->high[sum] : totals->high[sum] + totals->low[sum];
}

// In SCRATCH, a *record* has a pair of floats for each sum of one slot. `first` counts such pairs.
FUNCTION global float2 *pair_at(const Arguments *a, uint first, uint record, uint pair)
{
    return (global float2 *)ELEMENT_AT(SCRATCH, first + record * NUM_SUMS + pair, sizeof(float2));
}

// `record` is the first slot's. It writes the sums before `end`.
FUNCTION void write_records(const Arguments *a, uint record, const Totals *totals, uint end)
{
    REPEAT(sum, end)
    {
#define WRITE_PAIR(slot, of)                                                                                           \
    *pair_at(a, a->written_records, record + slot, sum) = (float2)(totals->high[sum] of, totals->low[sum] of);
        if (IS_SUMMED(sum))
        {
            EACH_SLOT(WRITE_PAIR)
        }
    }
}

FUNCTION void add_records(const Arguments *a, uint record, Totals *totals)
{
    REPEAT(sum, NUM_SUMS)
    {
        Slots high;
        Slots low;
#define READ_PAIR(slot, of)                                                                                            \
    {                                                                                                                  \
        const float2 pair = *pair_at(a, a->read_records, record + slot, sum);                                          \
        high of = pair.x;                                                                                              \
        low of = pair.y;                                                                                               \
    }
        if (IS_SUMMED(sum))
        {
            EACH_SLOT(READ_PAIR)
            add_pair(a, totals, sum, high, low);
        }
    }
}

// Local memory has a plane for each float of `Totals`, with a cell for each member of each team.
#define SHARED(sum, part, cell) shared[(2 * (sum) + (part)) * a->plane_cells + (cell)]

FUNCTION void write_cell(const Arguments *a, local Slots *shared, uint cell, const Totals *totals)
{
    REPEAT(sum, NUM_SUMS)
    {
        if (IS_SUMMED(sum))
        {
            SHARED(sum, 0, cell) = totals->high[sum];
            if (IS_COMPENSATED(sum))
            {
                SHARED(sum, 1, cell) = totals->low[sum];
            }
        }
    }
}

// Replaces the totals, unless it `adds` to them.
FUNCTION void read_cell(const Arguments *a, local const Slots *shared, uint cell, Totals *totals, bool adds)
{
    REPEAT(sum, NUM_SUMS)
    {
        if (IS_SUMMED(sum))
        {
            const Slots high = SHARED(sum, 0, cell);
            const Slots low = IS_COMPENSATED(sum) ? SHARED(sum, 1, cell) : (Slots)0.f;
            if (adds)
            {
                add_pair(a, totals, sum, high, low);
            }
            else
            {
                totals->high[sum] = high;
                totals->low[sum] = low;
            }
        }
    }
}

#if SLOTS == 1
#define BY_FOURS_ALONG BY_FOURS
#else
#define BY_FOURS_ALONG ROLLED
#endif

// Gives each member of a team the sum of the totals of its first `rows`. Every work-item must call it.
FUNCTION void add_members(const Arguments *a, const WorkItem *item, uint rows, local Slots *shared, Totals *totals)
{
    const bool is_member = item->team < a->teams;
    if (is_member && item->member < rows)
    {
        write_cell(a, shared, item->member * a->teams + item->team, totals);
    }
    bool repeats = true;
    ROLLED for (; repeats; repeats = rows > 1)
    {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint end = rows * a->teams;
        rows = (rows + 7) / 8;
        const uint kept = rows * a->teams;
        const uint cell = get_local_id(0);
        if (cell + kept < end && cell < kept)
        {
            read_cell(a, shared, cell, totals, false);
            BY_FOURS_ALONG for (uint other = cell + kept; other < end; other += kept)
            {
                read_cell(a, shared, other, totals, true);
            }
            write_cell(a, shared, cell, totals);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    read_cell(a, shared, is_member ? item->team : 0, totals, false);
}
