// Adds up records of backward.cl. A team has one result, and INPUT_INDEX counts the records that it adds.
//
// The results are gamma's and beta's gradients, which have the places of the saved statistics. Without those they are
// records again.

kernel void compute(PARAMETERS)
{
    TAKE_ARGUMENTS;
    WorkItem item;
    place_work_item(a, &item);

    Totals totals;
    clear_totals(&totals);
    BY_FOURS for (uint record = item.member; record < item.end; record += MEMBERS)
    {
        const uint index = position_of(a, &item, record).INPUT_INDEX;
        if (ARE_PLAIN) // As columns.cl writes them.
        {
            const float2 sums = *pair_at(a, a->read_records, 0, index);
            add_to(a, &totals, PRODUCTS, sums.x, true);
            add_to(a, &totals, GRADIENTS, sums.y, true);
        }
        else
        {
            add_records(a, index, &totals);
        }
    }
    add_members(a, &item, MEMBERS, (local Slots *)shared, &totals);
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
