// Measuring: each work-item's sums, and their reduction over the work-group.
//
// Local memory holds *cells* of sums, in a row for each member with a cell for each slot of each team. Where they come
// from partial moments, a row has one for each group. They are added in an order that depends on nothing else, so the
// bits repeat. One work-item for each group then checks its sums, and leaves its map for its work-items to read.

#define LANES_PER_GROUP (GROUPS_LANES ? a->lanes_per_group.x : 1)
// A work-item whose slots are all of one group POOLS_SLOTS: they have one cell.
#define CELLS_PER_TEAM (POOLS_SLOTS ? 1U : SLOTS)

// The cells that one work-item adds between two barriers.
#define RADIX 8

// A launch that reads the input more than once takes its pivots from the first tile, which spares a far mean a read.
#define SAMPLES (IS_CENTRED && !HOLDS_GROUP && !READS_PARTIALS && !CENTRES_PRODUCT)

typedef struct
{
    local Sums *cells;
    local GroupMap *maps;
    local uint *revised; // The last attempt in which any group's map was, counted from 1.
} Reduction;

FUNCTION void add_vector(const Arguments *a, Floats d, Slots *sum, Slots *squares)
{
#if IS_ACROSS || WIDTH == 1
    *sum += d;
    *squares = ACCUMULATED(*squares, d);
#else
    // Summing each vector apart keeps the chains of roundings short. Adding to -0 costs nothing.
    Sums own = -0.f;
#define ADD_LANE(lane, of) own = (Sums)(own.x + d of, ACCUMULATED(own.y, d of));
    EACH_LANE(ADD_LANE)
    *sum += own.x;
    *squares = COMBINED(*squares, own.y);
#endif
}

FUNCTION void add_tile(const Arguments *a, const WorkItem *item, const Map *map, uint first, const Tile *tile,
                       Slots *sum, Slots *squares)
{
    REPEAT(k, DEPTH)
    {
        if (k == 0 || vector_in_tile(a, first, k) < item->end)
        {
            uint words[WIDTH];
            take_from_tile(a, item, tile, k, words);
            add_vector(a, centred_input(a, map, words), sum, squares);
        }
    }
}

// Of all the work-item's elements; of its first tile, for a sample; or of the rest, if it `resumes` after that.
FUNCTION void add_elements(const Arguments *a, const WorkItem *item, const Map *map, bool is_sample, bool resumes,
                           Tile *tile, Slots *sum, Slots *squares)
{
    *sum = *squares = 0.f;
    if (is_far_product(a, map))
    {
        EACH_VECTOR(vector)
        {
            add_vector(a, centred_precisely(a, map, position_of(a, item, vector)), sum, squares);
        }
        drop_tile(a, tile);
        return;
    }
    if (IS_RAGGED && !is_sample)
    {
        EACH_LOOSE(index)
        {
            uint words[WIDTH];
            read_input(a, position_of_loose(a, item, index), true, words);
            const float d = FIRST_LANE(centred_input(a, map, words));
            *sum += d;
            *squares = ACCUMULATED(*squares, d);
        }
    }
    uint first = vector_in_tile(a, item->begin + item->member, resumes ? DEPTH : 0);
#if HOLDS_GROUP
    if (first < item->end)
    {
        if (LOADS_IN_EACH_ATTEMPT)
        {
            load_tile(a, item, first, tile);
        }
        add_tile(a, item, map, first, tile, sum, squares);
    }
#else
    const uint end = is_sample ? min(first + 1, item->end) : item->end;
    ROLLED for (; first < end; first = vector_in_tile(a, first, DEPTH))
    {
        fetch_tile(a, item, first, tile);
        add_tile(a, item, map, first, tile, sum, squares);
    }
#endif
}

#if IS_ALONE
// A team of one needs no local memory and no barrier.
FUNCTION void measure(const Arguments *a, const WorkItem *item, Tile *tile, Map *map)
{
    GroupMap own = FIRST_MAP;
    Sums sums;
    bool repeats = true;
    ROLLED for (uint attempt = 1; repeats; ++attempt)
    {
        map->scale = own.x;
        map->pivot = own.y;
        float sum;
        float squares;
        add_elements(a, item, map, false, false, tile, &sum, &squares);
        sums = (Sums)(sum, squares);
        repeats = attempt < MAX_ATTEMPTS && revise(a, &own, sums, a->inverse_group_size, false);
    }
    own = DIFFERENTIATES ? (GroupMap)(own.xy, sums) : measured_map(a, item->origin.STATISTIC_INDEX, own, sums);
    map->factor = own.z;
    map->shift = own.w;
    if (HAS_STATISTICS && item->end != 0)
    {
        write_statistics(a, item->origin.STATISTIC_INDEX, own, sums);
    }
}
#else
// The cell of the work-group's `lane`-th slot, in a row. The teams' first slots come first, so that neighbouring
// work-items use different banks of local memory.
FUNCTION uint place_of(const Arguments *a, uint lane)
{
    return lane % SLOTS * a->teams + lane / SLOTS;
}

FUNCTION local GroupMap *map_of(const Arguments *a, const Reduction *reduction, uint group)
{
    return reduction->maps + (GROUPS_LANES ? group : place_of(a, group));
}

FUNCTION local Sums *first_cell_of(const Arguments *a, const Reduction *reduction, uint group)
{
    return reduction->cells + (READS_PARTIALS ? group : place_of(a, group * LANES_PER_GROUP));
}

// From the first row.
FUNCTION Sums sums_of(const Arguments *a, const Reduction *reduction, uint group)
{
    if (READS_PARTIALS || !GROUPS_LANES)
    {
        return *first_cell_of(a, reduction, group);
    }
    // Lanes that are SLOTS apart have neighbouring cells.
    Sums sums = 0.f;
    ROLLED for (uint lane = 0; lane < min(LANES_PER_GROUP, CELLS_PER_TEAM); ++lane)
    {
        local const Sums *cells = reduction->cells + place_of(a, group * LANES_PER_GROUP + lane);
        BY_FOURS for (uint team = 0; team < (LANES_PER_GROUP - lane + SLOTS - 1) / SLOTS; ++team)
        {
            sums = COMBINED(sums, cells[team]);
        }
    }
    return sums;
}

// Shares out cells or groups. Only across can they outnumber the work-items, of which some may just pad the work-group.
#if IS_ACROSS
#define SHARE_OUT(index, count)                                                                                        \
    ROLLED for (uint index = get_local_id(0) < a->work_group ? (uint)get_local_id(0) : UINT_MAX; index < (count);      \
                index += a->work_group)
#else
#define SHARE_OUT(index, count)                                                                                        \
    const uint index = get_local_id(0);                                                                                \
    if (index < (count))
#endif

FUNCTION global float4 *partial_at(const Arguments *a, uint row, uint column)
{
    return (global float4 *)ELEMENT_AT(SCRATCH, row * a->partials_per_row + column, sizeof(float4));
}

#if READS_PARTIALS
// Fills the cells from an earlier launch's partial moments: a scale, a pivot and the sums about them.
FUNCTION void gather_partials(const Arguments *a, const WorkItem *item, const Reduction *reduction, uint attempt)
{
    SHARE_OUT(cell, a->rows_of_cells * a->groups.x)
    {
        uint part = cell;
        const uint group = split_off_small(&part, a->groups);
        const GroupMap map = attempt == 0 ? FIRST_MAP : *map_of(a, reduction, group);
        const uint column = min(item->block * a->groups.x + group, a->partials_per_row - 1);
        Sums sums = 0.f;
        for (; part < a->rows_read; part += GATHERED_AT_ONCE * a->rows_of_cells)
        {
            REPEAT(k, GATHERED_AT_ONCE)
            {
                const uint row = part + k * a->rows_of_cells;
                const float4 partial = *partial_at(a, a->first_row_read + min(row, a->rows_read - 1), column);
                const float ratio = IS_SCALED ? map.x * inverse_of(partial.x) : 1.f;
                const float distance = IS_CENTRED ? partial.y * ratio - map.y : 0.f;
                const float sum = IS_CENTRED ? partial.z * ratio : 0.f;
                const float moved = sum + distance * (row + 1 < a->rows_read ? a->part_size : a->last_part_size);
                const float exists = k == 0 || row < a->rows_read ? 1.f : 0.f;
                const float total = partial.w * ratio * (NORM == L2_NORM ? ratio : 1.f) + distance * (sum + moved);
                sums = COMBINED(sums, (Sums)(moved, total) * exists);
            }
        }
        reduction->cells[cell] = sums;
    }
}
#endif

FUNCTION void write_cells(const Arguments *a, const WorkItem *item, const Reduction *reduction, bool resumes, Slots sum,
                          Slots squares)
{
    Sums sums = -0.f;
#define WRITE_CELL(slot, of)                                                                                           \
    sums = POOLS_SLOTS ? COMBINED(sums, (Sums)(sum of, squares of)) : (Sums)(sum of, squares of);                      \
    if (!POOLS_SLOTS || slot == SLOTS - 1)                                                                             \
    {                                                                                                                  \
        local Sums *cell =                                                                                             \
            reduction->cells + (POOLS_SLOTS ? item->member : item->member * SLOTS + slot) * a->teams + item->team;     \
        *cell = resumes && item->member == 0 ? *cell + sums : sums;                                                    \
    }
    EACH_SLOT(WRITE_CELL)
}

// Adds the rows to the first.
FUNCTION void add_rows(const Arguments *a, local Sums *cells)
{
    const uint columns = READS_PARTIALS ? a->groups.x : a->teams * CELLS_PER_TEAM;
    bool repeats = true;
    ROLLED for (uint rows = a->rows_of_cells; repeats; repeats = rows > 1)
    {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint end = rows * columns;
        rows = (rows + RADIX - 1) / RADIX;
        const uint kept = rows * columns;
        SHARE_OUT(cell, kept)
        {
            Sums sums = 0.f;
            BY_FOURS for (uint other = cell; other < end; other += kept)
            {
                sums = COMBINED(sums, cells[other]);
            }
            cells[cell] = sums;
        }
    }
    // Where a cell is a group, the work-item that wrote it is the one to read it.
#if IS_ACROSS && !READS_PARTIALS
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// Checks each group's sums. What it leaves in `maps` is the group's map
// if the launch applies, and else its moments, partial or for backward.cl.
FUNCTION void judge_groups(const Arguments *a, const WorkItem *item, const Reduction *reduction, uint attempt,
                           bool is_sample)
{
    const bool is_whole = APPLIES || READS_PARTIALS;
    const float inverse_part_size = is_last_part(a, item) ? a->inverse_last_part_size : a->inverse_part_size;
    const float inverse_count = is_sample ? a->inverse_sample_size
                                : is_whole ? a->inverse_group_size
                                           : inverse_part_size;
    SHARE_OUT(group, a->groups.x)
    {
        const Sums sums = sums_of(a, reduction, group);
        if (HAS_STATISTICS && !is_sample)
        {
            *first_cell_of(a, reduction, group) = sums;
        }
        GroupMap map = attempt == 0 ? FIRST_MAP : *map_of(a, reduction, group);
        if (attempt + 1 < MAX_ATTEMPTS && revise(a, &map, sums, inverse_count, is_sample))
        {
            *reduction->revised = attempt + 1;
        }
        *map_of(a, reduction, group) = APPLIES && !DIFFERENTIATES
                                           ? measured_map(a, item->block * a->groups.x + group, map, sums)
                                           : (GroupMap)(map.xy, sums);
    }
}

FUNCTION void read_maps(const Arguments *a, const WorkItem *item, const Reduction *reduction, Map *map)
{
#define READ_MAP(slot, of)                                                                                             \
    {                                                                                                                  \
        uint group = item->team * SLOTS + (POOLS_SLOTS ? 0 : slot);                                                    \
        if (GROUPS_LANES)                                                                                              \
        {                                                                                                              \
            split_off_small(&group, a->lanes_per_group);                                                               \
        }                                                                                                              \
        const GroupMap own = reduction->maps[GROUPS_LANES ? group : slot * a->teams + item->team];                     \
        map->scale of = own.x;                                                                                         \
        map->pivot of = own.y;                                                                                         \
        map->factor of = own.z;                                                                                        \
        map->shift of = own.w;                                                                                         \
    }
    EACH_SLOT(READ_MAP);
}

// Writes what the launch has measured: as partial moments, or else as any statistics.
FUNCTION void write_moments(const Arguments *a, const WorkItem *item, const Reduction *reduction)
{
    if (!APPLIES)
    {
        SHARE_OUT(group, a->groups.x)
        {
            const uint column = item->block * a->groups.x + group;
            if (column < a->partials_per_row)
            {
                *partial_at(a, a->first_row_written + item->part, column) = *map_of(a, reduction, group);
            }
        }
    }
    else if (HAS_STATISTICS && item->part == 0 && item->member == 0 && item->end != 0)
    {
        ROLLED for (uint slot = 0; slot < SLOTS; ++slot)
        {
            uint group = item->team * SLOTS + slot;
            if (!GROUPS_LANES || split_off_small(&group, a->lanes_per_group) == 0)
            {
                const uint in_item =
                    GROUPS_LANES ? quotient((uint)item->origin.LANE_INDEX + slot, a->lanes_per_group) : slot;
                write_statistics(a, item->origin.STATISTIC_INDEX + in_item, *map_of(a, reduction, group),
                                 *first_cell_of(a, reduction, group));
            }
        }
    }
}

// Every work-item must call it. All the work-group's groups are measured again if one has to be, which gives the
// others the same sums as before.
FUNCTION void measure(const Arguments *a, const WorkItem *item, Tile *tile, const Reduction *reduction, Map *map)
{
    map->scale = 1.f;
    map->pivot = 0.f;
    if (get_local_id(0) == 0)
    {
        *reduction->revised = 0;
    }
    const bool is_member = item->team < a->teams;
    const bool samples = SAMPLES && vector_in_tile(a, item->begin, DEPTH) < min(item->begin + a->span, a->length);
    bool repeats = true;
    bool resumes = false; // After a sample that has changed nothing, and whose sums are still in the first row.
    ROLLED for (uint attempt = 0; repeats; ++attempt)
    {
        const bool is_sample = samples && attempt == 0;
#if READS_PARTIALS
        gather_partials(a, item, reduction, attempt);
        if (PREFETCHES && APPLIES && attempt == 0)
        {
            prefetch_tile(a, item, a->tiles - 1, tile); // On NVIDIA the partial moments would wait behind it.
        }
#else
        if (is_member)
        {
            Slots sum;
            Slots squares;
            add_elements(a, item, map, is_sample, resumes, tile, &sum, &squares);
            if (PREFETCHES && is_sample)
            {
                prefetch_tile(a, item, 1, tile);
            }
            write_cells(a, item, reduction, resumes, sum, squares);
        }
#endif
        add_rows(a, reduction->cells);
        judge_groups(a, item, reduction, attempt, is_sample);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!READS_PARTIALS && is_member)
        {
            read_maps(a, item, reduction, map);
        }
        const bool is_revised = *reduction->revised == attempt + 1;
        resumes = PREFETCHES && is_sample && !is_revised;
        repeats = is_revised || is_sample;
    }
    if (READS_PARTIALS && APPLIES && is_member)
    {
        read_maps(a, item, reduction, map);
    }
    write_moments(a, item, reduction);
}
#endif
