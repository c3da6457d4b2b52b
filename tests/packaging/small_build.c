/* With WITH_NORMKIT, a program that can run what a small build holds, and prints why it cannot run the rest. Without,
   the same program less normkit, to compare sizes with. */

#include <stdio.h>

#ifdef WITH_NORMKIT
#include "arm_compute/normkit.h"

static int run(normkit_kind kind, normkit_type type, void *data)
{
    const int64_t shape[] = {1, 4};
    const normkit_tensor tensor = normkit_dense(NORMKIT_INPUT, type, data, 2, shape);
    normkit_options options;
    normkit_layer *layer = NULL;
    normkit_options_init(&options, sizeof options, kind);
    options.epsilon = 0;
    const int works =
        normkit_create(&options, &tensor, 1, &layer) == NORMKIT_OK && normkit_run(layer, &tensor, 1) == NORMKIT_OK;
    normkit_destroy(layer);
    puts(works ? "It ran." : normkit_last_error());
    return works;
}

int main(void)
{
    float floats[] = {3, 7, 3, 7};
    uint16_t halves[] = {0x4400, 0xc400, 0x4400, 0xc400}; /* 4 and -4. */
    return !(run(NORMKIT_LAYER, NORMKIT_F32, floats) && floats[1] > 0.9999F && floats[1] < 1.0001F &&
             run(NORMKIT_RMS, NORMKIT_F16, halves) && halves[1] == 0xbc00 && !run(NORMKIT_L2, NORMKIT_F32, floats) &&
             !run(NORMKIT_RMS, NORMKIT_BF16, halves));
}
#else
int main(void)
{
    puts("It ran.");
    return 0;
}
#endif
