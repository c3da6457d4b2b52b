// Which vectors a work-item of normalize.cl has, and how it reads them.

// A work-item has a *slot* for each group that it has elements of: one along, and one for each lane across.
#if IS_ACROSS
#define SLOTS WIDTH
#define EACH_SLOT EACH_LANE
#define FOR_SLOTS FOR_LANES
#else
#define SLOTS 1
#define EACH_SLOT ONE_LANE
#define FOR_SLOTS(name) name
#endif
typedef FOR_SLOTS(float) Slots;

typedef struct
{
    Position origin; // Of its team.
    uint team;       // In its work-group.
    uint member;
    uint part;
    uint block;
    uint begin; // Of its part, among the team's vectors.
    uint end;   // 0 if it has no work.
    // Where a team's elements start or end within an aligned vector, those outside whole vectors are *loose*. The last
    // part takes them, one at a time.
    uint head;   // Those before the origin.
    uint loose;  // 0 in other parts.
    Floats bias; // If it DEFERS_BIAS.
} WorkItem;

#define MEMBERS (IS_ALONE ? 1 : a->members.x)

// Where one vector of the bias serves all of a work-item's, it is read once, and added as they leave the tile. Nothing
// then waits for the tile's loads until it is used.
#define DEFERS_BIAS (INPUT_BIAS_IS_FIXED && !HAS(RESIDUAL_BEFORE) && !GATES_FIRST && !HOLDS_GROUP)

FUNCTION bool is_last_part(const Arguments *a, const WorkItem *item)
{
    return HOLDS_GROUP || item->begin + a->span >= a->length;
}

FUNCTION void place_work_item(const Arguments *a, WorkItem *item)
{
    // Of two launches that read the input, the second starts where the first ended, since the cache still has that. A
    // pass that only measures is such a first one.
    const bool goes_backwards = APPLIES && (READS_PARTIALS ? a->goes_backwards != 0 : MEASURES && !HAS(OUTPUT));
    item->block = goes_backwards ? get_num_groups(0) - 1 - get_group_id(0) : get_group_id(0);
    item->part = HOLDS_GROUP ? 0 : goes_backwards ? get_num_groups(1) - 1 - get_group_id(1) : get_group_id(1);

    uint rest = get_local_id(0);
    const uint turn = IS_ACROSS ? split_off_small(&rest, a->near) : 0;
    item->member = IS_ALONE ? 0 : split_off_small(&rest, a->members);
    item->team = IS_ACROSS ? rest * a->near.x + turn : rest;
    const uint team = item->block * a->teams + item->team;
    item->origin = position_in(a, INNER_LOOPS, NUM_LOOPS, team);
    item->begin = HOLDS_GROUP ? 0 : item->part * a->span;
    const bool has_work = item->team < a->teams && team < a->num_teams;
    uint length = a->length;
    item->head = item->loose = 0;
    if (IS_RAGGED)
    {
        item->head = (0 - (uint)item->origin.INPUT_INDEX) % WIDTH;
        item->origin += (Position)item->head * (a->step[0] / WIDTH);
        length = (a->group_size - item->head) / WIDTH;
        item->loose = has_work && is_last_part(a, item) ? a->group_size - length * WIDTH : 0;
    }
    item->end = !has_work ? 0 : HOLDS_GROUP ? length : min(item->begin + a->span, length);
    if (DEFERS_BIAS)
    {
        item->bias = LOAD_VECTOR(INPUT_BIAS, has_work ? item->origin.INPUT_BIAS_INDEX : 0, 0.f, INPUT_BIAS_BROADCASTS);
    }
}

FUNCTION Position position_of_loose(const Arguments *a, const WorkItem *item, uint index)
{
    const uint element = index < item->head ? index : a->group_size - item->loose + index;
    return item->origin + ((Position)element - (Position)item->head) * (a->step[0] / WIDTH);
}

#define EACH_VECTOR(vector) ROLLED for (uint vector = item->begin + item->member; vector < item->end; vector += MEMBERS)
#define EACH_LOOSE(index) ROLLED for (uint index = item->member; index < item->loose; index += MEMBERS)

// The `k`-th vector of the tile that starts with `first`. It exists if it is before the work-item's end.
FUNCTION uint vector_in_tile(const Arguments *a, uint first, uint k)
{
    return first + k * MEMBERS;
}

FUNCTION Position position_of(const Arguments *a, const WorkItem *item, uint vector)
{
    // Where groups straddle packs, the inner loops cover all of an item's groups.
    return item->origin + position_in(a, 0, INNER_LOOPS, vector + (STRADDLES ? (uint)item->origin.LANE_INDEX : 0));
}

// A vector that does not exist is read as `first` again. Loads then need no branch, and all are in flight together.
FUNCTION Position position_to_load(const Arguments *a, const WorkItem *item, uint first, uint k)
{
    const uint vector = vector_in_tile(a, first, k);
    Position at = position_of(a, item, vector < item->end ? vector : first);
    if (INPUT_BIAS_IS_FIXED)
    {
        at.INPUT_BIAS_INDEX = item->origin.INPUT_BIAS_INDEX; // The compiler then sees that one load serves the tile.
    }
    return at;
}

// The factor that turns what `decode` gives into a real value.
#define UNIT_OF(tensor) (tensor##_TYPE >= S8 ? a->scale[tensor] : 1.f)

#define HAS_SECOND_INPUT (!DIFFERENTIATES && (HAS(RESIDUAL_BEFORE) || HAS(INPUT_BIAS)))

// A sum is kept in SUMMED_TYPE, which rounds it as the unfused graph does. A product is kept in F32.
#define HELD_TYPE (GATES_FIRST ? F32 : SUMMED_TYPE)
#define CENTRES_PRODUCT (GATES_FIRST && IS_CENTRED)

FUNCTION void pack_sum(const Arguments *a, uint *words, Floats sum)
{
    pack(words, SUMMED_TYPE, sum);
    // Mesa drops a conversion to F16 and back, unless something unknown lies between.
    REPEAT(i, IS_MESA && SUMMED_TYPE == F16 ? (WIDTH + 1) / 2 : 0)
    {
        words[i] ^= a->zero;
    }
}

// The input, with its bias and the residual before it or else the other factor, as words of SUMMED_TYPE.
FUNCTION void read_sum(const Arguments *a, Position at, bool is_single, uint *words)
{
    if (!HAS_SECOND_INPUT && !is_single)
    {
        read_words(words, ADDRESS(INPUT, at.INPUT_INDEX), INPUT_TYPE);
    }
    else if (!HAS_SECOND_INPUT)
    {
        REPEAT(i, WIDTH)
        {
            words[i] = read_bits(ADDRESS(INPUT, at.INPUT_INDEX), SIZE_OF(INPUT_TYPE));
        }
    }
    else
    {
        Floats sum = LOAD_VECTOR(INPUT, at.INPUT_INDEX, 0.f, is_single || INPUT_BROADCASTS);
        if (HAS(INPUT_BIAS))
        {
            sum += LOAD_VECTOR(INPUT_BIAS, at.INPUT_BIAS_INDEX, 0.f, is_single || INPUT_BIAS_BROADCASTS);
        }
        if (HAS(RESIDUAL_BEFORE))
        {
            const Floats other =
                LOAD_VECTOR(RESIDUAL_BEFORE, at.RESIDUAL_BEFORE_INDEX, 0.f, is_single || RESIDUAL_BEFORE_BROADCASTS);
            sum = MULTIPLIES ? sum * a->multiplier * other : sum + other;
        }
        pack_sum(a, words, sum);
    }
}

// What is normalized, as words of HELD_TYPE.
FUNCTION void read_input(const Arguments *a, Position at, bool is_single, uint *words)
{
    read_sum(a, at, is_single, words);
    if (GATES_FIRST)
    {
        const Floats gate = LOAD_VECTOR(GATE, at.GATE_INDEX, 0.f, is_single);
        pack(words, F32, gated(unpack(words, SUMMED_TYPE, 0.f), gate));
    }
}

FUNCTION Floats value_of(const Arguments *a, const uint *words)
{
    return unpack(words, HELD_TYPE, a->offset[INPUT]);
}

// It stays packed, so that registers hold as many bytes as they can, and nothing waits for a load until it is used.
typedef struct
{
    uint first;
    uint words[MAX_DEPTH * WIDTH];
} Tile;

// Where a tile is loaded once for all the attempts at measuring it, compilers unpack it once too, and keep both forms.
// On an H100 those registers cost more than they save for F16 and bytes, unless a residual would have to be added
// again. A group that turns out to be far needs the tile's registers for gate.cl.
#define IS_PACKED (HELD_TYPE == F16 || (SIZE_OF(HELD_TYPE) == 1 && WIDTH >= 4))
#define LOADS_IN_EACH_ATTEMPT ((!DIFFERENTIATES && IS_PACKED && !HAS_SECOND_INPUT) || CENTRES_PRODUCT)

// `first` exists.
FUNCTION void load_tile(const Arguments *a, const WorkItem *item, uint first, Tile *tile)
{
    tile->first = first;
    REPEAT(k, DEPTH)
    {
        const Position at = position_to_load(a, item, first, k);
        if (DEFERS_BIAS)
        {
            read_words(&tile->words[k * WIDTH], ADDRESS(INPUT, at.INPUT_INDEX), INPUT_TYPE);
        }
        else
        {
            read_input(a, at, false, &tile->words[k * WIDTH]);
        }
    }
}

// What `read_input` gives for the tile's `k`-th vector.
FUNCTION void take_from_tile(const Arguments *a, const WorkItem *item, const Tile *tile, uint k, uint *words)
{
    REPEAT(i, WIDTH)
    {
        words[i] = tile->words[k * WIDTH + i];
    }
    if (DEFERS_BIAS)
    {
        pack_sum(a, words, unpack(words, INPUT_TYPE, 0.f) + item->bias);
    }
}

// Tells the compiler that its registers were free until now.
FUNCTION void drop_tile(const Arguments *a, Tile *tile)
{
    tile->first = UINT_MAX;
    REPEAT(i, DEPTH * WIDTH)
    {
        tile->words[i] = 0;
    }
}

// Starts on the work-item's `turn`-th tile, if it has one. That then arrives while the work-group adds up its sums.
FUNCTION void prefetch_tile(const Arguments *a, const WorkItem *item, uint turn, Tile *tile)
{
    const uint first = vector_in_tile(a, item->begin + item->member, turn * DEPTH);
    if (first < item->end)
    {
        load_tile(a, item, first, tile);
    }
}

// Loads it unless it is there already.
FUNCTION void fetch_tile(const Arguments *a, const WorkItem *item, uint first, Tile *tile)
{
    const bool may_be_there = READS_PARTIALS ? PREFETCHES : MEASURES;
    if (!may_be_there || tile->first != first)
    {
        load_tile(a, item, first, tile);
    }
}
