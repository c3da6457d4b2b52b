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
//
// Without an output, applying ends with the statistics.

kernel void compute(PARAMETERS)
{
    TAKE_ARGUMENTS;
    WorkItem item;
    place_work_item(a, &item);

    Tile tile;
    tile.first = UINT_MAX;
    if (HOLDS_GROUP && !LOADS_IN_EACH_ATTEMPT)
    {
        prefetch_tile(a, &item, 0, &tile);
    }
#if APPLIES
    Quantizer quantizer;
#endif
#if QUANTIZES
    quantizer.peaks = peaks;
    clear_peaks(a, &quantizer);
#endif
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
    const bool is_idle = item.begin + item.member >= item.end && item.member >= item.loose;
    if (!QUANTIZES && (is_idle || !HAS(OUTPUT)))
    {
        return;
    }
    if (!MEASURES)
    {
        given_map(a, &item, &map);
    }
    const bool is_far = !is_idle && is_far_product(a, &map);
    if (!PARAMETERS_VARY && !is_idle)
    {
        fold_parameters(a, &item, &map);
    }
#if QUANTIZES
    apply_tiles(a, &item, &map, is_far, &tile, &quantizer, true);
    write_scales(a, &item, &quantizer);
#endif
    apply_tiles(a, &item, &map, is_far, &tile, &quantizer, false);
    if (IS_RAGGED)
    {
        apply_loose(a, &item, &map);
    }
#endif
}
