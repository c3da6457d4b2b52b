// The gradients of normalize.cl's layers, with its teams, tiles and parts. The incoming gradient has the gate's place.
//
// With xh the normalized input, dz the gradient before the activation and h = dz * gamma, a group is measured as for
// the forward pass, a *sweep* sums h and h * xh, and another writes r * (h - mean(h) - xh * k * mean(h * xh)).
//
// | Stage      | MEASURES | SUMS | CONCLUDES |                                                                      |
// | map        |          |      |           | Given statistics, or none: r * h                                     |
// | sum        |          | yes  |           | The same with the parameters' sums; or those alone, if it READS_MAPS |
// | hold       | yes      | yes  | yes       | The input and the gradient wait in registers                         |
// | reread     | yes      | yes  | yes       |                                                                      |
// | sum part   | yes      | yes  |           | Follows normalize.cl's "measure part", and writes records            |
// | apply part | yes      |      | yes       | Reads those records, and the moments that came with them             |
//
// Where a slot has one parameter, it SUMS_PARAMETERS: its sums are of dz, and gamma multiplies them afterwards. They
// are left as records for records.cl. Otherwise the launch that concludes WRITES_MAPS, for one whose teams are
// parameters.
//
// Gamma's gradient may have one term, so xh must be right relatively, however near the mean an element lies. The first
// sweep therefore sums the elements exactly, and the shift that this gives corrects the parameters' sums.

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
#define INCOMING_TYPE (INCOMING_BROADCASTS ? F32 : GATE_TYPE)

// From the moments that `measure` has left in it to the map itself.
//
// The pivot becomes the mean, rounded to about 2^-16 deviations. Lower bits would be lost alike from every element's
// difference, and that bias would add up.
FUNCTION GroupMap map_about_mean(const Arguments *a, GroupMap moments, float *variance)
{
    float rest;
    *variance = variance_of(a, moments.zw, a->inverse_group_size, &rest);
    GroupMap map = measured_map(a, moments, moments.zw);
    if (IS_CENTRED)
    {
        const float mean = moments.y + rest;
        const float large = 128.f * sqrt(*variance);
        map.y = fabs(mean) < large ? OPAQUE_AS(FOR_ONE, mean + large) - large : mean;
        map.w = (OPAQUE_AS(FOR_ONE, map.y - moments.y) - rest) * map.z;
    }
    return map;
}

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

FUNCTION void read_incoming(const Arguments *a, Position at, bool is_single, uint *words)
{
    if (INCOMING_BROADCASTS || is_single)
    {
        pack(words, INCOMING_TYPE, LOAD_VECTOR(GATE, at.GATE_INDEX, 0.f, true));
    }
    else
    {
        read_words(words, ADDRESS(GATE, at.GATE_INDEX), GATE_TYPE);
    }
}

// One vector's part in a sweep. It replaces the incoming gradient's words by h in F32, if the sweep is the first of two
// over a group that is held; and else by the output's. It adds to the totals only if it `counts`.
FUNCTION void take_vector(const Arguments *a, const Map *map, const Coefficients *coefficients, Position at,
                          bool is_single, const uint *input, uint *words, bool is_last_sweep, bool counts,
                          Totals *totals)
{
    const Floats x = value_of(a, input);
    const Floats d = centred(a, map, x);
    const Floats unshifted = READS_MAPS ? normalized_as_before(a, at, x) : d * map->factor;
    const Floats xh = HAS_SHIFT ? unshifted + map->shift : unshifted;
    Floats h = unpack(words, F32, 0.f);
    if (!HOLDS_GROUP || !is_last_sweep || is_single)
    {
        const Floats gamma = !PARAMETERS_VARY ? (Floats)coefficients->gamma : PARAMETER_FOR(GAMMA, LOAD_FOR_VECTOR);
        Floats dz = unpack(words, INCOMING_TYPE, 0.f);
        if (ACTIVATES)
        {
            const Floats beta = !PARAMETERS_VARY ? (Floats)coefficients->beta : PARAMETER_FOR(BETA, LOAD_FOR_VECTOR);
            dz = through_activation(a, xh * gamma + beta, dz);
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
        pack(words, F32, h);
        return;
    }
    if (MEASURES)
    {
        h = h - coefficients->mean_gradient - coefficients->pull * direction_of(a, coefficients, d, xh);
    }
    h = IS_SCALED ? h * map->factor * map->scale : h * map->factor;
    if (HAS(RESIDUAL_AFTER))
    {
        h += LOAD_VECTOR(RESIDUAL_AFTER, at.RESIDUAL_AFTER_INDEX, 0.f, is_single || RESIDUAL_AFTER_BROADCASTS);
    }
    pack(words, OUTPUT_TYPE, h);
}

// `first` exists.
FUNCTION void load_incoming(const Arguments *a, const WorkItem *item, uint first, uint *incoming)
{
    REPEAT(k, DEPTH)
    {
        read_incoming(a, position_to_load(a, item, first, k), false, &incoming[k * WIDTH]);
    }
}

// The last sweep writes the output, and any other sums. With given statistics one does both.
FUNCTION void sweep(const Arguments *a, const WorkItem *item, const Map *map, const Coefficients *coefficients,
                    Tile *tile, uint *incoming, bool is_last_sweep, Totals *totals)
{
    const bool sums = SUMS && (!MEASURES || !is_last_sweep);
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
                load_tile(a, item, first, tile);
                load_incoming(a, item, first, incoming);
            }
            REPEAT(k, DEPTH)
            {
                take_vector(a, map, coefficients, position_to_load(a, item, first, k), false, &tile->words[k * WIDTH],
                            &incoming[k * WIDTH], is_last_sweep,
                            sums && (k == 0 || vector_in_tile(a, first, k) < item->end), totals);
            }
            // The stores come last, since a load waits long behind them.
            REPEAT(k, writes ? DEPTH : 0)
            {
                const uint vector = vector_in_tile(a, first, k);
                if (k == 0 || vector < item->end)
                {
                    write_words(ADDRESS(OUTPUT, position_of(a, item, vector).OUTPUT_INDEX), OUTPUT_TYPE,
                                &incoming[k * WIDTH]);
                }
            }
        }
    }
    ROLLED for (uint index = item->member; IS_RAGGED && index < item->loose; index += MEMBERS)
    {
        const Position at = position_of_loose(a, item, index);
        uint input[WIDTH];
        uint words[WIDTH];
        read_input(a, at, true, input);
        read_incoming(a, at, true, words);
        take_vector(a, map, coefficients, at, true, input, words, is_last_sweep, sums, totals);
        if (writes)
        {
            write_bits(ADDRESS(OUTPUT, at.OUTPUT_INDEX), SIZE_OF(OUTPUT_TYPE), words[0]);
        }
    }
}

#if CONCLUDES
#if IS_ACROSS
// Adds the totals of each group's lanes, and gives the result to all of them. Every work-item must call it.
FUNCTION void add_lanes(const Arguments *a, const WorkItem *item, local float4 *lanes, Totals *totals)
{
    const uint own = item->team < a->teams ? item->team * SLOTS : 0;
    if (item->team < a->teams && item->member == 0)
    {
#define WRITE_LANE(slot, of)                                                                                           \
    lanes[own + slot] = (float4)(totals->high[PRODUCTS] of, totals->high[GRADIENTS] of, totals->high[ELEMENTS] of,     \
                                 totals->low[ELEMENTS] of);
        EACH_SLOT(WRITE_LANE)
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    SHARE_OUT(group, a->groups.x)
    {
        local float4 *members = lanes + group * LANES_PER_GROUP;
        float2 sums = 0.f;
        clear_totals(totals);
        ROLLED for (uint lane = 0; lane < LANES_PER_GROUP; ++lane)
        {
            sums += members[lane].xy;
            add_pair(a, totals, ELEMENTS, members[lane].z, members[lane].w);
        }
        ROLLED for (uint lane = 0; lane < LANES_PER_GROUP; ++lane)
        {
            members[lane].xyz = (float3)(sums, FIRST_LANE(total_of(totals, ELEMENTS)));
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    clear_totals(totals);
#define READ_LANE(slot, of)                                                                                            \
    totals->high[PRODUCTS] of = lanes[own + slot].x, totals->high[GRADIENTS] of = lanes[own + slot].y,                 \
                           totals->high[ELEMENTS] of = lanes[own + slot].z;
    EACH_SLOT(READ_LANE)
}
#endif

// From a slot's own totals to its group's, which are of h whether or not it SUMS_PARAMETERS.
FUNCTION void add_group(const Arguments *a, const WorkItem *item, const Map *map, const Coefficients *coefficients,
                        const Totals *own, local float4 *lanes, Totals *group)
{
    const Slots gamma = SUMS_PARAMETERS ? coefficients->gamma : (Slots)1.f;
    const Slots gradients = total_of(own, GRADIENTS);
    clear_totals(group);
    group->high[PRODUCTS] = (total_of(own, PRODUCTS) + (IS_CENTRED ? map->shift * gradients : (Slots)0.f)) * gamma;
    group->high[GRADIENTS] = gradients * gamma;
    group->high[ELEMENTS] = own->high[ELEMENTS];
    group->low[ELEMENTS] = own->low[ELEMENTS];
#if IS_ACROSS
    // A general program does not branch around barriers.
    if (!IS_SPECIALIZED || GROUPS_LANES)
    {
        add_lanes(a, item, lanes, group);
    }
#endif
}

FUNCTION void find_corrections(const Arguments *a, const Map *map, const Totals *group, Coefficients *coefficients)
{
    const Slots scale = IS_SCALED ? map->scale : (Slots)1.f;
    const Slots variance = coefficients->variance + a->inside * scale * scale;
    const Slots root = NORM == L2_NORM ? sqrt(variance) : variance;
    const Slots weight = NORM == MAX_NORM ? 1.f / group->high[ELEMENTS] : (Slots)a->inverse_group_size;
    const Slots pull = group->high[PRODUCTS] * weight / a->gain;
    // This is the gain, less what epsilon has added outside the root.
    const Slots reach = NORM != L2_NORM ? (Slots)1.f : BOUNDS_ROOT ? root * map->factor : (Slots)a->gain;
    coefficients->mean_gradient = IS_CENTRED ? group->high[GRADIENTS] * a->inverse_group_size : (Slots)0.f;
    coefficients->pull = pull / reach;
    if (BOUNDS_ROOT)
    {
        // At its floor the deviation does not depend on the elements, and for zeros it has no derivative.
        const Slots moved = NORM == L2_NORM ? reach : coefficients->variance;
        coefficients->pull = root < a->floor * scale || moved == 0.f ? 0.f : coefficients->pull;
    }
}

// What the parameters' gradients need of a group, with the exact shift.
FUNCTION void leave_for_parameters(const Arguments *a, const WorkItem *item, const Map *map, const Totals *group,
                                   uint column, Totals *own)
{
    const Slots shift = SUMS_ELEMENTS ? -total_of(group, ELEMENTS) * a->inverse_group_size * map->factor : map->shift;
    if (SUMS_PARAMETERS)
    {
        own->low[PRODUCTS] += IS_CENTRED ? shift * total_of(own, GRADIENTS) : (Slots)0.f;
        write_records(a, column, own, ELEMENTS);
    }
    // Lanes that share a group write the same.
#define WRITE_MAP(slot, of)                                                                                            \
    *map_at(a, a->first_map, group_of(a, item->origin, slot)) =                                                        \
        (GroupMap)(IS_SCALED ? map->scale of : 1.f, map->pivot of, map->factor of, shift of);
    if (WRITES_MAPS)
    {
        EACH_SLOT(WRITE_MAP)
    }
}
#endif

kernel void compute(PARAMETERS)
{
    Arguments arguments;
    Arguments *const a = &arguments;
    TAKE_ARGUMENTS
    WorkItem own_item;
    WorkItem *const item = &own_item;
    place_work_item(a, item);
    const bool has_team = item->end != 0;
    const bool leads_team = has_team && item->member == 0;
    // Records and moments have a row for each part, with a column for each slot of each team.
    const uint column = (item->block * a->teams + item->team) * SLOTS;
    const uint columns = a->num_teams * SLOTS;

    Tile tile;
    tile.first = UINT_MAX;
    uint incoming[MAX_DEPTH * WIDTH];
    if (HOLDS_GROUP && item->member < item->end)
    {
        if (!LOADS_IN_EACH_ATTEMPT)
        {
            load_tile(a, item, item->member, &tile);
        }
        load_incoming(a, item, item->member, incoming);
    }
    Coefficients coefficients;
    if (!PARAMETERS_VARY && has_team)
    {
        coefficients.gamma = PARAMETER_FOR(GAMMA, LOAD_FOR_SLOTS);
        coefficients.beta = PARAMETER_FOR(BETA, LOAD_FOR_SLOTS);
    }

    Map map;
#if !MEASURES
    if (has_team && !READS_MAPS)
    {
        given_map(a, item, &map);
    }
#else
#if IS_ALONE
    local GroupMap *const maps = 0;
    measure(a, item, &tile, &map);
#elif SUMS
    local uint revised;
    Reduction reduction;
    reduction.cells = cells;
    reduction.maps = maps;
    reduction.revised = &revised;
    measure(a, item, &tile, &reduction, &map);
#endif
#define SETTLE_MAP(slot, of)                                                                                           \
    {                                                                                                                  \
        global GroupMap *const kept = map_at(a, a->first_moments, has_team ? column + slot : 0);                       \
        const GroupMap moments = SUMS ? (GroupMap)(map.scale of, map.pivot of, map.factor of, map.shift of) : *kept;   \
        if (!CONCLUDES && leads_team && item->part == 0)                                                               \
        {                                                                                                              \
            *kept = moments;                                                                                           \
        }                                                                                                              \
        float variance;                                                                                                \
        const GroupMap own = map_about_mean(a, moments, &variance);                                                    \
        coefficients.variance of = variance;                                                                           \
        map.scale of = own.x, map.pivot of = own.y, map.factor of = own.z, map.shift of = own.w;                       \
    }
    EACH_SLOT(SETTLE_MAP)
#endif

    Totals totals;
    clear_totals(&totals);
#if SUMS || !MEASURES
    sweep(a, item, &map, &coefficients, &tile, incoming, !MEASURES, &totals);
#else
    ROLLED for (uint row = item->member; has_team && row < a->rows_of_records; row += MEMBERS)
    {
        add_records(a, row * columns + column, &totals);
    }
#endif
#if (SUMS || CONCLUDES) && !IS_ALONE
    add_members(a, item, SUMS ? MEMBERS : min(MEMBERS, a->rows_of_records), shared, &totals);
#endif

#if CONCLUDES
    Totals group;
    add_group(a, item, &map, &coefficients, &totals, maps, &group);
    if (leads_team && item->part == 0)
    {
        leave_for_parameters(a, item, &map, &group, column, &totals);
    }
    if (HAS(OUTPUT))
    {
        find_corrections(a, &map, &group, &coefficients);
        sweep(a, item, &map, &coefficients, &tile, incoming, true, &totals);
    }
#elif SUMS
    if (leads_team)
    {
        write_records(a, item->part * columns + column, &totals, NUM_SUMS);
    }
#endif
}
