// Elements of any type, alone or as vectors of WIDTH neighbours.
//
// Vectors are read and written as aligned words, whatever the type: Mali's and NVIDIA's compilers break vloadn,
// vloada_halfn and vectors of narrower types into single elements.

// EACH_LANE calls a macro with each lane's number and its component.
#define LANES_2(X) X(0, .s0) X(1, .s1)
#define LANES_4(X) LANES_2(X) X(2, .s2) X(3, .s3)
#define LANES_8(X) LANES_4(X) X(4, .s4) X(5, .s5) X(6, .s6) X(7, .s7)
#define LANES_16(X) LANES_8(X) X(8, .s8) X(9, .s9) X(10, .sa) X(11, .sb) X(12, .sc) X(13, .sd) X(14, .se) X(15, .sf)
#define ONE_LANE(X) X(0, )
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#if WIDTH == 1
#define FOR_LANES(name) name
#define EACH_LANE ONE_LANE
#define FIRST_LANE(vector) (vector)
#else
#define FOR_LANES(name) JOIN(name, WIDTH)
#define EACH_LANE JOIN(LANES_, WIDTH)
#define FIRST_LANE(vector) (vector).s0
#endif
typedef FOR_LANES(float) Floats;

#define SIZE_OF(type) ((type) == F32 ? 4 : (type) == S8 || (type) == U8 ? 1 : 2)

// The element that starts at the word's `byte`. An integer gives its code less `offset`.
FUNCTION float decode(uint word, uint byte, uint type, float offset)
{
    if (type == F32)
    {
        return as_float(word);
    }
    if (type == F16)
    {
        const ushort bits = (ushort)(word >> 8 * byte);
        if (MAY_FLUSH_F16 && (bits & 0x7c00) == 0)
        {
            return (float)(bits & 0x3ff) * (bits < 0x8000 ? 0x1p-24f : -0x1p-24f);
        }
        return vload_half(0, (const half *)&bits);
    }
    if (type == BF16)
    {
        return as_float(byte == 0 ? word << 16 : word & 0xffff0000U);
    }
    if (type >= S16)
    {
        const ushort code = (ushort)(word >> 8 * byte);
        return (type == S16 ? (float)as_short(code) : (float)code) - offset;
    }
    const uchar code = (uchar)(word >> 8 * byte);
    return (type == S8 ? (float)as_char(code) : (float)code) - offset;
}

// Rounds to nearest even, and saturates codes.
FUNCTION uint encode(float value, uint type)
{
    if (type == F32)
    {
        return as_uint(value);
    }
    if (type == F16)
    {
        if (MAY_FLUSH_F16 && fabs(value) < 0x1p-14f)
        {
            // The sum's last bit is worth F16's least step.
            return (as_uint(fabs(value) + 0.5f) & 0x7ffU) | (as_uint(value) >> 16 & 0x8000U);
        }
        ushort bits;
        vstore_half_rte(value, 0, (half *)&bits);
        return bits;
    }
    if (type == BF16)
    {
        return isnan(value) ? 0x7fc0U : (as_uint(value) + 0x7fffU + (as_uint(value) >> 16 & 1)) >> 16;
    }
    // The sum's last bit is worth 1, so adding rounds. That is quicker than a conversion.
    const float least = type == S8 ? -128.f : type == S16 ? -32768.f : 0.f;
    const uint all_bits = type >= S16 ? 0xffffU : 0xffU;
    return as_uint(fmin(fmax(value, least), least + all_bits) + 0x1.8p23f) & all_bits;
}

FUNCTION uint read_bits(global const uchar *from, uint bytes)
{
    return bytes == 4 ? *(global const uint *)from : bytes == 2 ? *(global const ushort *)from : *from;
}

FUNCTION void write_bits(global uchar *to, uint bytes, uint bits)
{
    if (bytes == 4)
    {
        *(global uint *)to = bits;
    }
    else if (bytes == 2)
    {
        *(global ushort *)to = (ushort)bits;
    }
    else
    {
        *to = (uchar)bits;
    }
}

FUNCTION float load_element(global const uchar *from, uint type, float offset)
{
    return decode(read_bits(from, SIZE_OF(type)), 0, type, offset);
}

FUNCTION void store_element(global uchar *to, uint type, float value)
{
    write_bits(to, SIZE_OF(type), encode(value, type));
}

// A launch that EVICTS_FIRST tells NVIDIA's cache that it is done with what it reads and writes. The cache then keeps
// more of the input that the launch before it left there. OpenCL C has no word for that, so it is said in PTX.
#if defined(EVICTS_FIRST) && defined(__NV_CL_C_VERSION)
FUNCTION uint2 read_two(global const uint2 *from)
{
    uint x, y;
    asm volatile("ld.global.cs.v2.u32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "l"(from));
    return (uint2)(x, y);
}

FUNCTION uint4 read_four(global const uint4 *from)
{
    uint x, y, z, w;
    asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "l"(from));
    return (uint4)(x, y, z, w);
}

FUNCTION void write_two(global uint2 *to, uint2 v)
{
    asm volatile("st.global.cs.v2.u32 [%0], {%1, %2};" ::"l"(to), "r"(v.x), "r"(v.y));
}

FUNCTION void write_four(global uint4 *to, uint4 v)
{
    asm volatile("st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
}
#define READ(count, from) read_##count(from)
#define WRITE(count, to, words) write_##count(to, words)
#else
#define READ(count, from) (*(from))
#define WRITE(count, to, words) (*(to) = (words))
#endif

// A vector takes WIDTH words at most. A type narrower than F32 uses only the first, and the others take no register.
FUNCTION void read_words(uint *words, global const uchar *from, uint type)
{
    const uint size = SIZE_OF(type);
#if WIDTH > 1
    if (WIDTH * size == 8)
    {
        const uint2 two = READ(two, (global const uint2 *)from);
        words[0] = two.x;
        words[1] = two.y;
    }
    REPEAT(i, WIDTH * size / 16)
    {
        const uint4 four = READ(four, (global const uint4 *)from + i);
        words[4 * i] = four.x;
        words[4 * i + 1] = four.y;
        words[4 * i + 2] = four.z;
        words[4 * i + 3] = four.w;
    }
#endif
    if (WIDTH * size <= 4)
    {
        words[0] = read_bits(from, WIDTH * size);
    }
}

FUNCTION void write_words(global uchar *to, uint type, const uint *words)
{
    const uint size = SIZE_OF(type);
#if WIDTH > 1
    if (WIDTH * size == 8)
    {
        WRITE(two, (global uint2 *)to, (uint2)(words[0], words[1]));
    }
    REPEAT(i, WIDTH * size / 16)
    {
        WRITE(four, (global uint4 *)to + i,
              (uint4)(words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3]));
    }
#endif
    if (WIDTH * size <= 4)
    {
        write_bits(to, WIDTH * size, words[0]);
    }
}

FUNCTION Floats unpack(const uint *words, uint type, Floats offset)
{
    const uint size = SIZE_OF(type);
    Floats vector;
#define DECODE_LANE(lane, of) vector of = decode(words[lane * size / 4], lane * size % 4, type, offset of);
    EACH_LANE(DECODE_LANE)
    return vector;
}

FUNCTION void pack(uint *words, uint type, Floats vector)
{
    const uint size = SIZE_OF(type);
#define ENCODE_LANE(lane, of)                                                                                          \
    words[lane * size / 4] = (lane * size % 4 == 0 ? 0 : words[lane * size / 4]) | encode(vector of, type)             \
                                                                                       << lane * size % 4 * 8;
    EACH_LANE(ENCODE_LANE)
}

// If `is_single`, one element goes to every lane.
FUNCTION Floats load_vector(global const uchar *from, uint type, float offset, bool is_single)
{
    if (is_single)
    {
        return load_element(from, type, offset);
    }
    uint words[WIDTH];
    read_words(words, from, type);
    return unpack(words, type, offset);
}

// If `is_single`, only the first lane is stored.
FUNCTION void store_vector(global uchar *to, uint type, Floats vector, bool is_single)
{
    if (is_single)
    {
        store_element(to, type, FIRST_LANE(vector));
        return;
    }
    uint words[WIDTH];
    pack(words, type, vector);
    write_words(to, type, words);
}

// These take a tensor's name, and an index in elements.
#define ADDRESS(tensor, index) ELEMENT_AT(tensor, index, SIZE_OF(tensor##_TYPE))
#define LOAD_ELEMENT(tensor, index, offset) load_element(ADDRESS(tensor, index), tensor##_TYPE, offset)
#define LOAD_VECTOR(tensor, index, offset, is_single)                                                                  \
    load_vector(ADDRESS(tensor, index), tensor##_TYPE, offset, is_single)
#define STORE_ELEMENT(tensor, index, value) store_element(ADDRESS(tensor, index), tensor##_TYPE, value)
#define STORE_VECTOR(tensor, index, vector, is_single)                                                                 \
    store_vector(ADDRESS(tensor, index), tensor##_TYPE, vector, is_single)
