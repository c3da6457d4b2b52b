/* RMS normalization through the C interface: one layer serves a prompt of three tokens, and then single tokens. */

#include "arm_compute/normkit.h"

#include <math.h>
#include <stdio.h>

int main(void)
{
    const float weight[4] = {1, 1, 2, 2};
    const float x[3][4] = {{2, 2, 2, 2}, {3, -3, 3, -3}, {0, 0, 0, 8}};
    float y[3][4];

    int64_t shape[] = {3, 4};
    const normkit_tensor tensors[] = {
        normkit_dense(NORMKIT_INPUT, NORMKIT_F32, x, 2, shape),
        normkit_dense(NORMKIT_OUTPUT, NORMKIT_F32, y, 2, shape),
        normkit_dense(NORMKIT_GAMMA, NORMKIT_F32, weight, 1, &shape[1]),
    };
    normkit_options options;
    normkit_options_init(&options, sizeof options, NORMKIT_RMS);
    options.epsilon = 1e-6f;

    normkit_layer *layer;
    if (normkit_create(&options, tensors, 3, &layer) != NORMKIT_OK || normkit_run(layer, tensors, 3) != NORMKIT_OK)
    {
        fprintf(stderr, "%s\n", normkit_last_error());
        normkit_destroy(layer);
        return 1;
    }

    shape[0] = 1; /* The same layer takes any number of rows. */
    const normkit_status status = normkit_run(layer, tensors, 3);
    normkit_destroy(layer);

    for (int row = 0; row < 3; ++row)
    {
        printf("%6.3f %6.3f %6.3f %6.3f\n", y[row][0], y[row][1], y[row][2], y[row][3]);
    }
    return status == NORMKIT_OK && fabsf(y[0][3] - 2) < 1e-5f && fabsf(y[2][3] - 4) < 1e-5f ? 0 : 1;
}
