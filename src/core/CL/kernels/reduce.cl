// Measuring: each work-item's sums, and their reduction over the work-group.
//
// Local memory holds *cells* of sums, in a row for each member with a cell for each team. They are added in an order
// that depends on nothing else, so the bits repeat. One work-item for each group then checks its sums, and leaves a
// copy of its map for each of its lanes.

// A cell has a pair of sums for each slot. Where they come from partial moments, it is one group's.
#if READS_PARTIALS || SLOTS == 1
typedef float2 Cell;
#elif SLOTS == 2
typedef float4 Cell;
#elif SLOTS == 4
typedef float8 Cell;
#else
typedef float16 Cell;
#endif
#define LANES_PER_GROUP (GROUPS_LANES ? a->lanes_per_group.x : 1)
#define SUMS_PER_GROUP (READS_PARTIALS ? 1 : LANES_PER_GROUP)

// The cells that one work-item adds between two barriers.
#define RADIX 8

// A launch that reads the input more than once takes its pivots from the first tile, which spares a far mean a read.
#define SAMPLES (IS_CENTRED && !HOLDS_GROUP && !READS_PARTIALS)

typedef struct
{
    local Cell *cells;
    local GroupMap *maps;
    local uint *revised; // The last attempt in which any group's map was, counted from 1.
} Reduction;

FUNCTION void add_tile(const Arguments *a, const WorkItem *item, const Map *map, uint first, const Tile *tile,
                       Slots *sum, Slots *squares)
{
    REPEAT(k, DEPTH)
    {
        if (k == 0 || vector_in_tile(a, first, k) < item->end)
        {
            const Floats d = centred(a, map, value_of(a, &tile->words[k * WIDTH]));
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
    }
}

// Of all the work-item's elements, or of its first tile.
FUNCTION void add_elements(const Arguments *a, const WorkItem *item, const Map *map, bool is_sample, Tile *tile,
                           Slots *sum, Slots *squares)
{
    *sum = *squares = 0.f;
    if (IS_RAGGED && !is_sample)
    {
        EACH_LOOSE(index)
        {
            uint words[WIDTH];
            read_input(a, position_of_loose(a, item, index), true, words);
            const float d = FIRST_LANE(centred(a, map, value_of(a, words)));
            *sum += d;
            *squares = ACCUMULATED(*squares, d);
        }
    }
    uint first = item->begin + item->member;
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
        add_elements(a, item, map, false, tile, &sum, &squares);
        sums = (Sums)(sum, squares);
        repeats = attempt < MAX_ATTEMPTS && revise(a, &own, sums, a->inverse_group_size, false);
    }
    own = DIFFERENTIATES ? (GroupMap)(own.xy, sums) : measured_map(a, own, sums);
    map->factor = own.z;
    map->shift = own.w;
    if (HAS_STATISTICS && item->end != 0)
    {
        write_statistics(a, item->origin.STATISTIC_INDEX, own, sums);
    }
}
#else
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
        const GroupMap map = attempt == 0 ? FIRST_MAP : reduction->maps[group * LANES_PER_GROUP];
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

// Adds all the rows to the first. If there are several, the cells are no more than the work-items.
FUNCTION void add_rows(const Arguments *a, local Cell *cells)
{
    const uint columns = READS_PARTIALS ? a->groups.x : a->teams;
    bool repeats = true;
    ROLLED for (uint rows = a->rows_of_cells; repeats; repeats = rows > 1)
    {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint end = rows * columns;
        rows = (rows + RADIX - 1) / RADIX;
        const uint kept = rows * columns;
        const uint cell = get_local_id(0);
        if (cell < kept)
        {
            Cell sums = 0.f;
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
    const float inverse_count = is_sample  ? a->inverse_sample_size
                                : is_whole ? a->inverse_group_size
                                           : inverse_part_size;
    SHARE_OUT(group, a->groups.x)
    {
        local Sums *lanes = (local Sums *)reduction->cells + group * SUMS_PER_GROUP;
        Sums sums = lanes[0];
        BY_FOURS for (uint lane = 1; lane < SUMS_PER_GROUP; ++lane)
        {
            sums = COMBINED(sums, lanes[lane]);
        }
        if (HAS_STATISTICS)
        {
            lanes[0] = sums;
        }
        local GroupMap *maps = reduction->maps + group * LANES_PER_GROUP;
        GroupMap map = attempt == 0 ? FIRST_MAP : maps[0];
        if (attempt + 1 < MAX_ATTEMPTS && revise(a, &map, sums, inverse_count, is_sample))
        {
            *reduction->revised = attempt + 1;
        }
        map = APPLIES && !DIFFERENTIATES ? measured_map(a, map, sums) : (GroupMap)(map.xy, sums);
        BY_FOURS for (uint lane = 0; lane < LANES_PER_GROUP; ++lane)
        {
            maps[lane] = map;
        }
    }
}

FUNCTION void read_maps(const WorkItem *item, local const GroupMap *maps, Map *map){
#define READ_MAP(slot, of)                                                                                             \
    {                                                                                                                  \
        const GroupMap own = maps[item->team * SLOTS + slot];                                                          \
        map->scale of = own.x;                                                                                         \
        map->pivot of = own.y;                                                                                         \
        map->factor of = own.z;                                                                                        \
        map->shift of = own.w;                                                                                         \
    }
    EACH_SLOT(READ_MAP)}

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
                *partial_at(a, a->first_row_written + item->part, column) = reduction->maps[group * LANES_PER_GROUP];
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
                write_statistics(a, item->origin.STATISTIC_INDEX + in_item, reduction->maps[group * LANES_PER_GROUP],
                                 ((local const Sums *)reduction->cells)[group * SUMS_PER_GROUP]);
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
    ROLLED for (uint attempt = 0; repeats; ++attempt)
    {
        const bool is_sample = samples && attempt == 0;
#if READS_PARTIALS
        gather_partials(a, item, reduction, attempt);
#else
        if (is_member)
        {
            Slots sum;
            Slots squares;
            add_elements(a, item, map, is_sample, tile, &sum, &squares);
            Cell cell;
            cell.even = sum;
            cell.odd = squares;
            reduction->cells[item->member * a->teams + item->team] = cell;
        }
#endif
        add_rows(a, reduction->cells);
        judge_groups(a, item, reduction, attempt, is_sample);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!READS_PARTIALS && is_member)
        {
            read_maps(item, reduction->maps, map);
        }
        repeats = *reduction->revised == attempt + 1 || is_sample;
    }
    if (READS_PARTIALS && APPLIES && is_member)
    {
        read_maps(item, reduction->maps, map);
    }
    write_moments(a, item, reduction);
}
#endif
