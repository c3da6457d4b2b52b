// 8-bit pixels of PIXEL_BYTES each, to three normalized channels.
//
// It is normalize.cl's map stage with one team, whose vectors are WIDTH pixels. Those are PIXEL_BYTES vectors of the
// input, and three of the output: one in each plane, or else one after the other.

#define CHANNELS 3
#define CHANNEL_LOOP INNER_LOOPS // The first outer one, whose step leads from one of those three to the next.
#define MAX_PIXEL_BYTES 4
#define BYTES_PER_WORD (WIDTH < 4 ? WIDTH : 4)
#define WORDS_PER_VECTOR (WIDTH / BYTES_PER_WORD)
#define MAX_PIXEL_WORDS (MAX_PIXEL_BYTES * WORDS_PER_VECTOR)

FUNCTION void read_pixels(const Arguments *a, Position at, uint *words)
{
    global const uchar *from = ADDRESS(INPUT, at.INPUT_INDEX);
    REPEAT(i, CHANNELS)
    {
        read_words(&words[i * WORDS_PER_VECTOR], from + i * WIDTH, U8);
    }
    if (PIXEL_BYTES == CHANNELS || WIDTH == 1)
    {
        return;
    }
    uint *last_words = &words[CHANNELS * WORDS_PER_VECTOR];
    from += CHANNELS * WIDTH;
    if ((uint)at.INPUT_INDEX != a->last_pixels)
    {
        read_words(last_words, from, U8);
        return;
    }
    // The buffer may end before the last pixel's fourth byte.
    REPEAT(i, WIDTH - 1)
    {
        last_words[i / 4] = (i % 4 == 0 ? 0 : last_words[i / 4]) | (uint)from[i] << i % 4 * 8;
    }
}

FUNCTION float channel_of(const Arguments *a, const Map *maps, const uint *words, uint pixel, uint channel)
{
    const uint byte = pixel * PIXEL_BYTES + (IS_REVERSED ? CHANNELS - 1 - channel : channel);
    const float x = decode(words[byte / BYTES_PER_WORD], byte % BYTES_PER_WORD, U8, a->offset[INPUT]);
    return (x - maps[channel].pivot) * maps[channel].factor + maps[channel].shift;
}

// The `i`-th of the output's three vectors.
FUNCTION Floats converted(const Arguments *a, const Map *maps, const uint *words, uint i)
{
    Floats y;
#define CONVERT_LANE(lane, of)                                                                                         \
    y of = IS_INTERLEAVED ? channel_of(a, maps, words, (i * WIDTH + lane) / CHANNELS, (i * WIDTH + lane) % CHANNELS)   \
                          : channel_of(a, maps, words, lane, i);
    EACH_LANE(CONVERT_LANE)
    return in_output_units(a, y);
}

FUNCTION void write_converted(const Arguments *a, Position pixels, uint i, Floats y)
{
    const Position at = pixels + (Position)i * a->step[CHANNEL_LOOP];
    STORE_VECTOR(OUTPUT, at.OUTPUT_INDEX, y, false);
}

#if EXCHANGES
// The members pass interleaved vectors through local memory, so that neighbours store neighbouring ones. `start` is the
// first member's vector. Every work-item must call it.
FUNCTION void exchange_and_write(const Arguments *a, const WorkItem *item, const Map *maps, const uint *words,
                                 uint start, local Floats *exchanged)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    if (start + item->member < item->end)
    {
        REPEAT(i, CHANNELS)
        {
            exchanged[item->member * CHANNELS + i] = converted(a, maps, words, i);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    REPEAT(i, CHANNELS)
    {
        const uint index = i * MEMBERS + item->member;
        const uint vector = start + index / CHANNELS;
        if (vector < item->end)
        {
            write_converted(a, position_of(a, item, vector), index % CHANNELS, exchanged[index]);
        }
    }
}
#endif

kernel void compute(PARAMETERS)
{
    TAKE_ARGUMENTS;
    WorkItem item;
    place_work_item(a, &item);
    Map maps[CHANNELS];
    REPEAT(channel, CHANNELS)
    {
        item.origin.STATISTIC_INDEX = channel;
        given_map(a, &item, &maps[channel]);
    }
    const uint end = min(item.begin + a->span, a->length);
    ROLLED for (uint start = item.begin; start < end; start = vector_in_tile(a, start, DEPTH))
    {
        const uint first = start + item.member;
        uint words[MAX_DEPTH * MAX_PIXEL_WORDS];
        if (first < item.end)
        {
            REPEAT(k, DEPTH)
            {
                read_pixels(a, position_to_load(a, &item, first, k), &words[k * MAX_PIXEL_WORDS]);
            }
        }
        REPEAT(k, DEPTH)
        {
#if EXCHANGES
            exchange_and_write(a, &item, maps, &words[k * MAX_PIXEL_WORDS], vector_in_tile(a, start, k), exchanged);
#else
            const uint vector = vector_in_tile(a, first, k);
            if (vector < item.end)
            {
                const Position at = position_of(a, &item, vector);
                REPEAT(i, CHANNELS)
                {
                    write_converted(a, at, i, converted(a, maps, &words[k * MAX_PIXEL_WORDS], i));
                }
            }
#endif
        }
    }
}
