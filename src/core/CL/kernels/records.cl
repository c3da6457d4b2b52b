// Adds up records of backward.cl. A team has one result, and INPUT_INDEX counts the records that it adds.
//
// The results are gamma's and beta's gradients, which have the places of the saved statistics. Without those they are
// records again.

kernel void compute(PARAMETERS)
{
    Arguments arguments;
    Arguments *const a = &arguments;
    TAKE_ARGUMENTS
    WorkItem item;
    place_work_item(a, &item);

    Totals totals;
    clear_totals(&totals);
    BY_FOURS for (uint record = item.member; record < item.end; record += MEMBERS)
    {
        add_records(a, position_of(a, &item, record).INPUT_INDEX, &totals);
    }
    add_members(a, &item, MEMBERS, shared, &totals);
    if (item.member != 0 || item.end == 0)
    {
        return;
    }
    const uint index = item.origin.PARAMETER_INDEX;
    if (HAS(SAVED_MEAN))
    {
        STORE_ELEMENT(SAVED_MEAN, index, total_of(&totals, PRODUCTS) * a->scale[GAMMA]);
    }
    if (HAS(SAVED_VARIANCE))
    {
        STORE_ELEMENT(SAVED_VARIANCE, index, total_of(&totals, GRADIENTS) * a->scale[BETA]);
    }
    if (!HAS_STATISTICS)
    {
        write_records(a, index, &totals, NUM_SUMS);
    }
}
