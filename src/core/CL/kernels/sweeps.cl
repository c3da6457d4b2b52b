// A work-item's sweeps over its elements and their incoming gradient, for backward.cl, which explains the terms.

// What a work-item's slots have beside their map.
typedef struct
{
    Slots gamma; // Unless the PARAMETERS_VARY.
    Slots beta;
    Slots variance;      // Or another norm's mean or largest magnitude, in scaled units.
    Slots mean_gradient; // mean(h)
    Slots pull;          // Times `direction_of`, what an element's gradient loses through the deviation.
} Coefficients;

#define PARAMETER_FOR(tensor, load) (HAS(tensor) ? ADJUSTED(tensor, load(tensor)) : a->offset[tensor])
#define ACTIVATES (ACTIVATION != IDENTITY)

FUNCTION global GroupMap *map_at(const Arguments *a, uint first, uint index)
{
    return (global GroupMap *)ELEMENT_AT(SCRATCH, first + index, sizeof(GroupMap));
}

// The index of a lane's statistics.
FUNCTION uint group_of(const Arguments *a, Position at, uint lane)
{
    const uint gathered = STATISTIC_ACCESS == GATHERED ? quotient((uint)at.LANE_INDEX + lane, a->lanes_per_group) : 0;
    return (uint)at.STATISTIC_INDEX + (STATISTIC_ACCESS == ONE_EACH ? lane : gathered);
}

// Through the maps that an earlier launch has written.
FUNCTION Floats normalized_as_before(const Arguments *a, Position at, Floats x)
{
#define NORMALIZE_LANE(lane, of)                                                                                       \
    {                                                                                                                  \
        const GroupMap own = *map_at(a, a->first_map, group_of(a, at, lane));                                          \
        x of = IS_CENTRED ? (x of * own.x - own.y) * own.z + own.w : x of * own.x * own.z;                             \
    }
    EACH_LANE(NORMALIZE_LANE)
    return x;
}

// The derivative of the deviation by an element, up to a factor. `d` is what `centred` gives.
FUNCTION Floats direction_of(const Arguments *a, const Coefficients *coefficients, Floats d, Floats xh)
{
    if (NORM == L2_NORM)
    {
        return xh;
    }
    return NORM == L1_NORM ? sign(d) : fabs(d) == coefficients->variance ? sign(d) : 0.f;
}

// Along, a vector's lanes are added in pairs, which is exact if they are equal.
#define ADDED_2(vector) ((vector).lo + (vector).hi)
#define ADDED_4(vector) ADDED_2(ADDED_2(vector))
#define ADDED_8(vector) ADDED_2(ADDED_4(vector))
#if SLOTS == WIDTH
#define BY_SLOT(vector) (vector)
#else
#define BY_SLOT(vector) (is_single ? FIRST_LANE(vector) : JOIN(ADDED_, WIDTH)(vector))
#endif

// Adds x - pivot, of which `d` is the rounding.
FUNCTION void add_exactly(const Arguments *a, const Map *map, Floats x, Floats d, bool is_single, Totals *totals)
{
    const Floats scaled = IS_SCALED ? x * map->scale : x;
    const Floats lost = scaled - (OPAQUE_AS(FOR_LANES, d) + map->pivot);
    totals->low[ELEMENTS] += BY_SLOT(lost);
#if SLOTS == WIDTH
    add_to(a, totals, ELEMENTS, d, true);
#else
#define ADD_ELEMENT(lane, of) add_to(a, totals, ELEMENTS, lane == 0 || !is_single ? d of : 0.f, true);
    EACH_LANE(ADD_ELEMENT)
#endif
}

// A gradient's vector, as words of HELD_AS.
#define HELD_AS(tensor) (tensor##_BROADCASTS ? F32 : tensor##_TYPE)
#define READ_GRADIENT(tensor, at, is_single, words)                                                                    \
    (tensor##_BROADCASTS || (is_single)                                                                                \
         ? pack(words, HELD_AS(tensor), load_vector(ADDRESS(tensor, (at).tensor##_INDEX), tensor##_TYPE, 0.f, true))   \
         : read_words(words, ADDRESS(tensor, (at).tensor##_INDEX), tensor##_TYPE))

#define GATE_BROADCASTS false

// What a tile has beside its input.
typedef struct
{
    uint bypass[MAX_DEPTH * WIDTH];
    uint incoming[MAX_DEPTH * WIDTH];
    uint residual[MAX_DEPTH * WIDTH];
} Gradients;

// One vector's part in a sweep. It replaces the incoming gradient's words by h in F32 (by dz if it ACCUMULATES), if the
// sweep is the first of two over a group that is held; and else by the output's. `gradients` has it as the `k`-th.
// Unless it `exists`, it leaves no other trace.
FUNCTION void take_vector(const Arguments *a, const Map *map, const Coefficients *coefficients, Position at,
                          bool is_single, const uint *input, Gradients *gradients, uint k, bool is_last_sweep,
                          bool exists, Totals *totals)
{
    uint *const words = &gradients->incoming[k * WIDTH];
    const bool is_first_sweep = !MEASURES || !is_last_sweep;
    const bool counts = exists && SUMS && is_first_sweep;
    const Floats x = value_of(a, input);
    const Floats d = centred(a, map, x);
    const Floats unshifted = READS_MAPS ? normalized_as_before(a, at, x) : d * map->factor;
    const Floats xh = HAS_SHIFT ? unshifted + map->shift : unshifted;
    Floats h = unpack(words, F32, 0.f);
    Floats dz = h;
    if (!HOLDS_GROUP || !is_last_sweep || is_single)
    {
        const Floats gamma = !PARAMETERS_VARY ? (Floats)coefficients->gamma : PARAMETER_FOR(GAMMA, LOAD_FOR_VECTOR);
        dz = unpack(words, HELD_AS(RESIDUAL_BEFORE), 0.f);
        if (ACTIVATES)
        {
            const Floats beta = !PARAMETERS_VARY ? (Floats)coefficients->beta : PARAMETER_FOR(BETA, LOAD_FOR_VECTOR);
            const Floats z = xh * gamma + beta;
            dz = through_activation(a, HAS(GATE) ? z + unpack(&gradients->bypass[k * WIDTH], GATE_TYPE, 0.f) : z, dz);
        }
        if (HAS(SUM) && is_first_sweep && exists)
        {
            STORE_VECTOR(SUM, at.SUM_INDEX, dz, is_single);
        }
        h = dz * gamma;
        if (counts)
        {
            const Floats gradient = SUMS_PARAMETERS ? dz : h;
            const Floats product = gradient * unshifted;
            add_to(a, totals, PRODUCTS, BY_SLOT(product), false);
            add_to(a, totals, GRADIENTS, BY_SLOT(gradient), false);
        }
    }
    if (counts && SUMS_ELEMENTS && IS_CENTRED)
    {
        add_exactly(a, map, x, d, is_single, totals);
    }
    else if (counts && SUMS_ELEMENTS)
    {
        const Floats is_tied = fabs(direction_of(a, coefficients, d, xh));
        add_to(a, totals, ELEMENTS, BY_SLOT(is_tied), false);
    }
    if (!is_last_sweep || !HAS(OUTPUT))
    {
        pack(words, F32, ACCUMULATES ? dz : h);
        return;
    }
    if (MEASURES)
    {
        // An element far below a huge L1 norm has lost its sign under the scale.
        const Floats direction = direction_of(a, coefficients, NORM == L1_NORM ? x : d, xh);
        h = h - coefficients->mean_gradient - coefficients->pull * direction;
    }
    h = IS_SCALED ? h * map->factor * map->scale : h * map->factor;
    if (HAS(RESIDUAL_AFTER))
    {
        h += unpack(&gradients->residual[k * WIDTH], HELD_AS(RESIDUAL_AFTER), 0.f);
    }
    pack(words, OUTPUT_TYPE, h);
}

FUNCTION void read_incoming(const Arguments *a, Position at, bool is_single, Gradients *gradients, uint k)
{
    READ_GRADIENT(RESIDUAL_BEFORE, at, is_single, &gradients->incoming[k * WIDTH]);
    if (HAS(GATE))
    {
        READ_GRADIENT(GATE, at, is_single, &gradients->bypass[k * WIDTH]);
    }
}

// For these two, `first` exists.

FUNCTION void load_incoming(const Arguments *a, const WorkItem *item, uint first, Tile *tile, Gradients *gradients)
{
    load_tile(a, item, first, tile);
    REPEAT(k, DEPTH)
    {
        read_incoming(a, position_to_load(a, item, first, k), false, gradients, k);
    }
}

FUNCTION void load_residual(const Arguments *a, const WorkItem *item, uint first, Gradients *gradients)
{
    REPEAT(k, HAS(RESIDUAL_AFTER) ? DEPTH : 0)
    {
        READ_GRADIENT(RESIDUAL_AFTER, position_to_load(a, item, first, k), false, &gradients->residual[k * WIDTH]);
    }
}

// The last sweep writes the output, and any other sums. With given statistics one does both.
FUNCTION void sweep(const Arguments *a, const WorkItem *item, const Map *map, const Coefficients *coefficients,
                    Tile *tile, Gradients *gradients, bool is_last_sweep, Totals *totals)
{
    const bool writes = is_last_sweep && HAS(OUTPUT);
    // Each sweep starts where the one before ended, since the cache still has that.
    const uint tiles = HOLDS_GROUP ? 1 : a->tiles;
    ROLLED for (uint turn = 0; turn < tiles; ++turn)
    {
        const uint first =
            vector_in_tile(a, item->begin + item->member, (is_last_sweep ? turn : tiles - 1 - turn) * DEPTH);
        if (first < item->end)
        {
            if (!HOLDS_GROUP)
            {
                load_incoming(a, item, first, tile, gradients);
            }
            if (writes && !HOLDS_RESIDUAL)
            {
                load_residual(a, item, first, gradients);
            }
            REPEAT(k, DEPTH)
            {
                take_vector(a, map, coefficients, position_to_load(a, item, first, k), false, &tile->words[k * WIDTH],
                            gradients, k, is_last_sweep, k == 0 || vector_in_tile(a, first, k) < item->end, totals);
            }
            // The stores come last, since a load waits long behind them.
            REPEAT(k, writes ? DEPTH : 0)
            {
                const uint vector = vector_in_tile(a, first, k);
                if (k == 0 || vector < item->end)
                {
                    write_words(ADDRESS(OUTPUT, position_of(a, item, vector).OUTPUT_INDEX), OUTPUT_TYPE,
                                &gradients->incoming[k * WIDTH]);
                }
            }
        }
    }
    ROLLED for (uint index = item->member; IS_RAGGED && index < item->loose; index += MEMBERS)
    {
        const Position at = position_of_loose(a, item, index);
        uint input[WIDTH];
        Gradients own;
        read_input(a, at, true, input);
        read_incoming(a, at, true, &own, 0);
        if (writes && HAS(RESIDUAL_AFTER))
        {
            READ_GRADIENT(RESIDUAL_AFTER, at, true, own.residual);
        }
        take_vector(a, map, coefficients, at, true, input, &own, 0, is_last_sweep, true, totals);
        if (writes)
        {
            write_bits(ADDRESS(OUTPUT, at.OUTPUT_INDEX), SIZE_OF(OUTPUT_TYPE), own.incoming[0]);
        }
    }
}
