// Every layer but local response normalization: statistics, then apply.
//
// A *team* of work-items shares one iteration of the outer loops, and its *members* take the vectors of the inner loops
// in turn, a *tile* of DEPTH each at a time. Along, a team has one group. IS_ACROSS, each lane of its vectors belongs
// to a group of its own, or to one that it shares with neighbouring lanes. A *block* is the teams of one work-group,
// and holds whole groups. Where blocks are too few to fill the device, a team's vectors are split into *parts*, each
// with a work-group of its own.
//
// | Stage        | MEASURES | HOLDS_GROUP | READS_PARTIALS | APPLIES |                                              |
// | map          |          |             |                | yes     | Given statistics, or none                    |
// | hold         | yes      | yes         |                | yes     | The elements wait in registers               |
// | reread       | yes      |             |                | yes     | They are read twice                          |
// | measure part | yes      |             |                |         | Writes partial moments                       |
// | merge parts  | yes      |             | yes            |         | Where they are too many for the next to read |
// | apply part   | yes      |             | yes            | yes     |                                              |

kernel void compute(PARAMETERS)
{
    Arguments arguments;
    Arguments *const a = &arguments;
    TAKE_ARGUMENTS
    WorkItem item;
    place_work_item(a, &item);

    // A launch that PREFETCHES starts on its last tile first, which arrives while it merges the partial moments.
    Tile tile;
    tile.first = UINT_MAX;
    const uint early = vector_in_tile(a, item.begin + item.member, HOLDS_GROUP ? 0 : (a->tiles - 1) * DEPTH);
    if (((HOLDS_GROUP && !LOADS_IN_EACH_ATTEMPT) || PREFETCHES) && early < item.end)
    {
        load_tile(a, &item, early, &tile);
    }
    Map map;
#if IS_ALONE
    measure(a, &item, &tile, &map);
#elif MEASURES
    local uint revised;
    Reduction reduction;
    reduction.cells = cells;
    reduction.maps = maps;
    reduction.revised = &revised;
    measure(a, &item, &tile, &reduction, &map);
#endif

#if APPLIES
    if (item.begin + item.member >= item.end && item.member >= item.loose)
    {
        return;
    }
    if (!MEASURES)
    {
        given_map(a, &item, &map);
    }
    if (!PARAMETERS_VARY)
    {
        fold_parameters(a, &item, &map);
    }
    // The last tile goes first, while registers still have it from measuring, and the cache those before it.
    ROLLED for (uint turn = HOLDS_GROUP ? 1 : a->tiles; turn-- > 0;)
    {
        const uint first = vector_in_tile(a, item.begin + item.member, turn * DEPTH);
        if (first < item.end)
        {
            if (!HOLDS_GROUP)
            {
                fetch_tile(a, &item, first, &tile);
            }
            apply_tile(a, &item, &map, first, &tile);
        }
    }
    if (IS_RAGGED)
    {
        apply_loose(a, &item, &map);
    }
#endif
}
