// Local response normalization, over the strips of windows.cl.

// Returns false if a base was not ordinary.
FUNCTION bool respond_quickly(const Arguments *a, const Strip *strip)
{
    Floats x[MAX_VECTORS_READ];
    float squares[MAX_VECTORS_READ * WIDTH];
    load_squares(a, strip, x, squares);
    float2 bounds = NO_BASES;
    REPEAT(k, DEPTH)
    {
        if (k == 0 || strip->first + k < a->length)
        {
            const Floats base = base_of(a, squares, VECTORS_BEFORE + k);
            bounds = with_bases(bounds, base);
            STORE_VECTOR(OUTPUT, position_in_strip(a, strip, k).OUTPUT_INDEX, x[VECTORS_BEFORE + k] * power_of(a, base),
                         false);
        }
    }
    return are_ordinary(a, bounds);
}

kernel void compute(PARAMETERS)
{
    Arguments arguments;
    Arguments *const a = &arguments;
    TAKE_ARGUMENTS
    Strip strip;
    if (!place_strip(a, &strip) || (FITS_REGISTERS && respond_quickly(a, &strip)) || !MAY_NEED_CARE)
    {
        return;
    }
    EACH_ELEMENT(i)
    {
        const Position at = POSITION_OF(i);
        int exponent;
        const float base = base_carefully(a, ADDRESS(INPUT, at.INPUT_INDEX), PLACE_OF(i), strip.layer, &exponent);
        STORE_ELEMENT(OUTPUT, at.OUTPUT_INDEX,
                      divide_carefully(a, LOAD_ELEMENT(INPUT, at.INPUT_INDEX, 0.f), base, exponent));
    }
}
