// The gradients of normalize.cl's layers, with its teams, tiles and parts. RESIDUAL_BEFORE is the incoming gradient,
// GATE the bypass, and SUM its gradient.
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
// are left as records for records.cl. Where each element of a held group has its own, it may instead take several
// blocks in turn, and ACCUMULATES their terms (columns.cl). Otherwise the launch that concludes WRITES_MAPS, for one
// whose teams are parameters.
//
// Gamma's gradient may have one term, so xh must be right relatively, however near the mean an element lies. The first
// sweep therefore sums the elements exactly, and the shift that this gives corrects the parameters' sums.

// From the moments that `measure` has left in it to the map itself.
//
// The pivot becomes the mean, rounded to about 2^-16 deviations. Lower bits would be lost alike from every element's
// difference, and that bias would add up.
FUNCTION GroupMap map_about_mean(const Arguments *a, GroupMap moments, float *variance)
{
    // A constant group needs no scale, and under one its epsilon, which is all of its deviation, could underflow.
    if (IS_CENTRED && IS_SCALED && moments.w == 0.f && moments.x < 1.f)
    {
        moments.xy *= inverse_of(moments.x);
    }
    float rest;
    *variance = variance_of(a, moments.zw, a->inverse_group_size, &rest);
    GroupMap map = measured_map(a, 0, moments, moments.zw);
    if (IS_CENTRED)
    {
        const float mean = moments.y + rest;
        const float limit = as_float(as_uint(128.f * sqrt(*variance)) & 0x7f800000U);
        map.y = fabs(mean) < limit ? OPAQUE_AS(FOR_ONE, mean + 3.f * limit) - 3.f * limit : mean;
        map.w = (OPAQUE_AS(FOR_ONE, map.y - moments.y) - rest) * map.z;
    }
    return map;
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

// A slot's share in its group's totals, which are of h whether or not it SUMS_PARAMETERS.
FUNCTION void weigh_totals(const Arguments *a, const Map *map, const Coefficients *coefficients, const Totals *own,
                           Totals *group)
{
    const Slots gamma = SUMS_PARAMETERS ? coefficients->gamma : (Slots)1.f;
    const Slots gradients = total_of(own, GRADIENTS);
    clear_totals(group);
    group->high[PRODUCTS] = (total_of(own, PRODUCTS) + (IS_CENTRED ? map->shift * gradients : (Slots)0.f)) * gamma;
    group->high[GRADIENTS] = gradients * gamma;
    group->high[ELEMENTS] = own->high[ELEMENTS];
    group->low[ELEMENTS] = own->low[ELEMENTS];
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

// What the parameters' gradients need of a group. The shift is the exact one.
FUNCTION void leave_for_parameters(const Arguments *a, const WorkItem *item, const Map *map, Slots shift, uint column,
                                   Totals *own)
{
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

#if !MEASURES
typedef uint Reduction;
#endif

// Every work-item must call it. Only a launch that measures with others has local memory in its reduction. A group that
// is held has been loaded.
FUNCTION void take_block(const Arguments *a, const WorkItem *item, const Reduction *reduction, local Slots *shared,
                         Tile *tile, Gradients *gradients, Columns *accumulated)
{
    const bool has_team = item->end != 0;
    const bool leads_team = has_team && item->member == 0;
    // Records and moments have a row for each part, with a column for each slot of each team.
    const uint column = (item->block * a->teams + item->team) * SLOTS;
    const uint columns = a->num_teams * SLOTS;

    if (HOLDS_RESIDUAL && item->member < item->end)
    {
        load_residual(a, item, item->member, gradients);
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
    measure(a, item, tile, &map);
#elif SUMS
    measure(a, item, tile, reduction, &map);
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
    sweep(a, item, &map, &coefficients, tile, gradients, !MEASURES, &totals);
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
    weigh_totals(a, &map, &coefficients, &totals, &group);
#if IS_ACROSS
    // A general program does not branch around barriers. They are not in `weigh_totals`, which Mesa's CPU device leaves
    // out of line, and would then crash on.
    if (!IS_SPECIALIZED || GROUPS_LANES)
    {
        add_lanes(a, item, reduction->maps, &group);
    }
#endif
    const Slots shift = SUMS_ELEMENTS ? -total_of(&group, ELEMENTS) * a->inverse_group_size * map.factor : map.shift;
    if (leads_team && item->part == 0)
    {
        leave_for_parameters(a, item, &map, shift, column, &totals);
    }
#if ACCUMULATES
    if (item->member < item->end)
    {
        accumulate(a, item, &map, shift, tile, gradients->incoming, accumulated);
    }
#endif
    if (HAS(OUTPUT))
    {
        find_corrections(a, &map, &group, &coefficients);
        sweep(a, item, &map, &coefficients, tile, gradients, true, &totals);
    }
#elif SUMS
    if (leads_team)
    {
        write_records(a, item->part * columns + column, &totals, NUM_SUMS);
    }
#endif
}

kernel void compute(PARAMETERS)
{
    TAKE_ARGUMENTS;
    WorkItem item;
    place_work_item(a, &item);
    Reduction reduction;
#if MEASURES && !IS_ALONE
    local uint revised;
    reduction.cells = cells;
    reduction.maps = maps;
    reduction.revised = &revised;
#endif
    Tile tile;
    Gradients gradients;
    Columns accumulated;
    tile.first = UINT_MAX;
    if (HOLDS_GROUP && item.member < item.end)
    {
        load_incoming(a, &item, item.member, &tile, &gradients);
    }
#if ACCUMULATES
    clear_columns(a, &accumulated);
    ROLLED for (uint turn = 0; turn < a->turns; ++turn)
    {
        // Its registers leave room for few work-groups, so each has the next block's loads in flight.
        WorkItem next = item;
        Tile next_tile;
        Gradients next_gradients;
        move_to_next_block(a, &next);
        if (next.member < next.end)
        {
            load_incoming(a, &next, next.member, &next_tile, &next_gradients);
        }
        take_block(a, &item, &reduction, (local Slots *)shared, &tile, &gradients, &accumulated);
        item = next;
        REPEAT(i, DEPTH * WIDTH)
        {
            tile.words[i] = next_tile.words[i];
            gradients.incoming[i] = next_gradients.incoming[i];
        }
    }
    write_columns(a, &item, (local float2 *)shared, &accumulated);
#else
    take_block(a, &item, &reduction, (local Slots *)shared, &tile, &gradients, &accumulated);
#endif
}
