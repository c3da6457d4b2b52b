// From a work-item's elements and its map to the output.

// Gamma or beta, from what its tensor holds. The sum may cancel, so it comes first.
#define ADJUSTED(tensor, stored) (tensor##_IS_ADJUSTED ? ((stored) + a->offset[tensor]) * a->scale[tensor] : (stored))

// Where gamma and beta are the same for all of a work-item's vectors.
#define LOAD_FOR_SLOTS(tensor)                                                                                         \
    load_slots(a, item, ADDRESS(tensor, item->origin.PARAMETER_INDEX), tensor##_TYPE, 0.f, PARAMETER_ACCESS,           \
               a->lanes_per_parameter)

#define GATES_AFTER (HAS(GATE) && !GATES_FIRST)

FUNCTION void fold_parameters(const Arguments *a, const WorkItem *item, Map *map)
{
    Slots gamma = HAS(GAMMA) ? ADJUSTED(GAMMA, LOAD_FOR_SLOTS(GAMMA)) : (Slots)a->offset[GAMMA];
    Slots beta = HAS(BETA) ? ADJUSTED(BETA, LOAD_FOR_SLOTS(BETA)) : (Slots)a->offset[BETA];
    if (HAS(OUTPUT_SCALES))
    {
        const Slots inverse = 1.f / LOAD_FOR_SLOTS(OUTPUT_SCALES);
        gamma *= inverse;
        beta *= inverse;
    }
    map->factor *= gamma;
    map->shift = HAS_SHIFT ? map->shift * gamma + beta : beta;
    if (FOLDS_CODES)
    {
        map->factor *= a->scale[OUTPUT];
        map->shift = map->shift * a->scale[OUTPUT] + a->offset[OUTPUT];
    }
}

// Where they are not.
FUNCTION Floats load_for_vector(const Arguments *a, global const uchar *data, uint type, uint first_lane)
{
    if (IS_ACROSS || PARAMETER_ACCESS != GATHERED)
    {
        return load_vector(data, type, 0.f, PARAMETER_ACCESS == ONE_FOR_ALL);
    }
    // The lanes are a group's planes, end to end. A vector has elements of one, or of two.
    uint plane = first_lane;
    const uint left = a->lanes_per_parameter.x - split_off(&plane, a->lanes_per_parameter);
    const float own = load_element(data + plane * SIZE_OF(type), type, 0.f);
    const uint other = left < WIDTH && first_lane + left < a->group_size ? plane + 1 : plane;
    const float next = load_element(data + other * SIZE_OF(type), type, 0.f);
    Floats values;
#define PICK_LANE(lane, of) values of = lane < left ? own : next;
    EACH_LANE(PICK_LANE)
    return values;
}

#define LOAD_FOR_VECTOR(tensor) load_for_vector(a, ADDRESS(tensor, at.PARAMETER_INDEX), tensor##_TYPE, at.LANE_INDEX)

// What one vector needs beside its input.
typedef struct
{
    Floats gamma;
    Floats beta;
    Floats gate;
    Floats residual;
} Epilogue;

FUNCTION void load_epilogue(const Arguments *a, Position at, bool is_single, Epilogue *epilogue)
{
    if (PARAMETERS_VARY)
    {
        epilogue->gamma = HAS(GAMMA) ? ADJUSTED(GAMMA, LOAD_FOR_VECTOR(GAMMA)) : (Floats)a->offset[GAMMA];
        epilogue->beta = HAS(BETA) ? ADJUSTED(BETA, LOAD_FOR_VECTOR(BETA)) : (Floats)a->offset[BETA];
        if (HAS(OUTPUT_SCALES))
        {
            const Floats inverse = 1.f / LOAD_FOR_VECTOR(OUTPUT_SCALES);
            epilogue->gamma *= inverse;
            epilogue->beta *= inverse;
        }
    }
    if (GATES_AFTER)
    {
        epilogue->gate = LOAD_VECTOR(GATE, at.GATE_INDEX, 0.f, is_single);
    }
    if (HAS(RESIDUAL_AFTER))
    {
        epilogue->residual = LOAD_VECTOR(RESIDUAL_AFTER, at.RESIDUAL_AFTER_INDEX, a->offset[RESIDUAL_AFTER], is_single);
    }
}

FUNCTION void write_sum(const Arguments *a, Position at, bool is_single, const uint *held)
{
    uint words[WIDTH];
    REPEAT(i, WIDTH)
    {
        words[i] = held[i];
    }
    if (GATES_FIRST)
    {
        read_sum(a, at, is_single, words); // Only the product was kept.
    }
    if (is_single)
    {
        write_bits(ADDRESS(SUM, at.SUM_INDEX), SIZE_OF(SUM_TYPE), words[0]);
    }
    else
    {
        write_words(ADDRESS(SUM, at.SUM_INDEX), SUM_TYPE, words);
    }
}

// The host has inverted the output's scale.
FUNCTION Floats in_output_units(const Arguments *a, Floats y)
{
    return OUTPUT_TYPE >= S8 && !FOLDS_CODES ? y * a->scale[OUTPUT] + a->offset[OUTPUT] : y;
}

// (x * factor + shift) * SiLU(gate). Where the first of those overflows, the gate may yet bring it back.
FUNCTION Floats gated_after(Floats x, Floats factor, Floats shift, Floats gate)
{
    const Floats y = x * factor + shift;
    const Floats root = root_of_logistic(gate);
    const Floats rest = gate * root;
    return fabs(y) <= FLT_MAX ? y * root * rest : x * root * (factor * rest) + shift * root * rest;
}

// `d` is what `centred` gives.
FUNCTION Floats result_of(const Arguments *a, const Map *map, const Epilogue *epilogue, Floats d)
{
    const Floats x = !PARAMETERS_VARY ? d : HAS_SHIFT ? d * map->factor + map->shift : d * map->factor;
    const Floats factor = PARAMETERS_VARY ? epilogue->gamma : (Floats)map->factor;
    const Floats shift = PARAMETERS_VARY ? epilogue->beta : (Floats)map->shift;
    Floats y = GATES_AFTER ? gated_after(x, factor, shift, epilogue->gate) : x * factor + shift;
    if (HAS(RESIDUAL_AFTER))
    {
        y += epilogue->residual * UNIT_OF(RESIDUAL_AFTER);
    }
    return activate(a, y);
}

FUNCTION void write_vector(const Arguments *a, Position at, bool is_single, const uint *words, Floats y)
{
    if (HAS(SUM))
    {
        write_sum(a, at, is_single, words);
    }
    STORE_VECTOR(OUTPUT, at.OUTPUT_INDEX, in_output_units(a, y), is_single);
}

// Between the two sweeps of a dynamic output, the results take the place of an input that is as large and not needed.
#define KEEPS_RESULTS (QUANTIZES && HOLDS_GROUP && HELD_TYPE == F32 && !HAS(SUM))

FUNCTION void take_result(const Arguments *a, const WorkItem *item, Position at, const uint *words, Floats y,
                          Quantizer *quantizer, bool finds_peaks)
{
#if QUANTIZES
    if (finds_peaks)
    {
        raise_peak(a, quantizer, at, y);
        return;
    }
    y *= inverse_scale_at(a, item, quantizer, at);
#endif
    write_vector(a, at, false, words, y);
}

// A load waits long behind the stores before it, so the epilogues of BATCH vectors are read together.
FUNCTION void apply_tile(const Arguments *a, const WorkItem *item, const Map *map, uint first, Tile *tile,
                         Quantizer *quantizer, bool finds_peaks)
{
    REPEAT(batch, DEPTH / BATCH)
    {
        const uint start = vector_in_tile(a, first, batch * BATCH);
        if (batch == 0 || start < item->end)
        {
            Epilogue epilogues[MAX_BATCH];
            REPEAT(k, BATCH)
            {
                load_epilogue(a, position_to_load(a, item, start, k), false, &epilogues[k]);
            }
            REPEAT(k, BATCH)
            {
                const uint vector = vector_in_tile(a, start, k);
                if (k == 0 || vector < item->end)
                {
                    uint words[WIDTH];
                    take_from_tile(a, item, tile, batch * BATCH + k, words);
                    const Floats y = KEEPS_RESULTS && !finds_peaks
                                         ? unpack(words, F32, 0.f)
                                         : result_of(a, map, &epilogues[k], centred_input(a, map, words));
                    if (KEEPS_RESULTS && finds_peaks)
                    {
                        pack(&tile->words[(batch * BATCH + k) * WIDTH], F32, y);
                    }
                    take_result(a, item, position_of(a, item, vector), words, y, quantizer, finds_peaks);
                }
            }
        }
    }
}

FUNCTION void apply_tiles(const Arguments *a, const WorkItem *item, const Map *map, bool is_far, Tile *tile,
                          Quantizer *quantizer, bool finds_peaks)
{
    if (is_far)
    {
        drop_tile(a, tile); // Its words stand in for those of the sum, which is read again.
        EACH_VECTOR(vector)
        {
            const Position at = position_of(a, item, vector);
            const Floats d = centred_precisely(a, map, at);
            Epilogue epilogue;
            load_epilogue(a, at, false, &epilogue);
            take_result(a, item, at, tile->words, result_of(a, map, &epilogue, d), quantizer, finds_peaks);
        }
        return;
    }
    // The last tile goes first, while registers still have it from measuring, and the cache those before it.
    ROLLED for (uint turn = HOLDS_GROUP ? 1 : a->tiles; turn-- > 0;)
    {
        const uint first = vector_in_tile(a, item->begin + item->member, turn * DEPTH);
        if (first < item->end)
        {
            if (!HOLDS_GROUP)
            {
                fetch_tile(a, item, first, tile);
            }
            apply_tile(a, item, map, first, tile, quantizer, finds_peaks);
        }
    }
}

FUNCTION void apply_loose(const Arguments *a, const WorkItem *item, const Map *map)
{
    EACH_LOOSE(index)
    {
        const Position at = position_of_loose(a, item, index);
        uint words[WIDTH];
        Epilogue epilogue;
        read_input(a, at, true, words);
        load_epilogue(a, at, true, &epilogue);
        write_vector(a, at, true, words, result_of(a, map, &epilogue, centred_input(a, map, words)));
    }
}
