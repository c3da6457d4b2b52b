// The parameters' sums over rows that are held, as in layer normalization. A work-item has the same parameters in every
// block that its work-group takes, so it adds their terms in registers, and the tensors are read once.

typedef struct
{
    Floats products[MAX_DEPTH];
    Floats gradients[MAX_DEPTH];
} Columns;

#if ACCUMULATES
FUNCTION void clear_columns(const Arguments *a, Columns *columns)
{
    REPEAT(k, DEPTH)
    {
        columns->products[k] = columns->gradients[k] = 0.f;
    }
}

// The work-groups take the blocks in turn. Past the last, a work-item has no work.
FUNCTION void move_to_next_block(const Arguments *a, WorkItem *item)
{
    item->block += get_num_groups(0);
    const uint team = item->block * a->teams + item->team;
    item->origin = position_in(a, INNER_LOOPS, NUM_LOOPS, team);
    item->end = team < a->num_teams ? item->end : 0;
}

// The words have dz, which it turns into h. A vector that does not exist gets sums that nothing reads.
FUNCTION void accumulate(const Arguments *a, const WorkItem *item, const Map *map, float shift, const Tile *tile,
                         uint *words, Columns *columns)
{
    REPEAT(k, DEPTH)
    {
        const Position at = position_to_load(a, item, item->member, k);
        const Floats unshifted = centred(a, map, value_of(a, &tile->words[k * WIDTH])) * map->factor;
        const Floats dz = unpack(&words[k * WIDTH], F32, 0.f);
        columns->products[k] += dz * (IS_CENTRED ? unshifted + shift : unshifted);
        columns->gradients[k] += ACCUMULATES_GRADIENTS ? dz : (Floats)0.f;
        pack(&words[k * WIDTH], F32, dz * PARAMETER_FOR(GAMMA, LOAD_FOR_VECTOR));
    }
}

// Adds up the teams, and leaves a row of *plain* records: a float for each of the two sums. Every work-item must call
// it.
FUNCTION void write_columns(const Arguments *a, const WorkItem *item, local float2 *pairs, const Columns *columns)
{
    const uint each = MEMBERS * WIDTH; // The parameters of one vector of each member.
    const uint count = a->length * WIDTH;
    const bool is_member = item->team < a->teams;
    REPEAT(k, DEPTH)
    {
        barrier(CLK_LOCAL_MEM_FENCE);
#define SHARE_PAIR(lane, of)                                                                                           \
    pairs[get_local_id(0) * WIDTH + lane] = (float2)(columns->products[k] of, columns->gradients[k] of);
        if (is_member)
        {
            EACH_LANE(SHARE_PAIR)
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        ROLLED for (uint own = get_local_id(0); is_member && own < each && k * each + own < count; own += a->work_group)
        {
            float2 sums = 0.f;
            ROLLED for (uint team = 0; team < a->teams; ++team)
            {
                sums += pairs[team * each + own];
            }
            *pair_at(a, a->written_records, 0, get_group_id(0) * count + k * each + own) = sums;
        }
    }
}
#endif
