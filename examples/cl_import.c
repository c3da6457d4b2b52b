// RMS normalization of the app's own memory on the GPU, frame after frame, without a copy.

#include "arm_compute/normkit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check(normkit_status status)
{
    if (status != NORMKIT_OK)
    {
        fprintf(stderr, "%s\n", normkit_last_error());
        exit(1);
    }
}

int main(void)
{
    enum
    {
        count = 16 * 1024
    };
    float *frame = aligned_alloc(16384, count * sizeof(float)); // Whole pages, of any size that Android has.

    const normkit_external_memory memory = {
        .struct_size = sizeof memory, .kind = NORMKIT_EXTERNAL_HOST, .pointer = frame, .size = count * sizeof(float)};
    normkit_import *imported;
    check(normkit_import_memory(NULL, &memory, &imported));
    const int64_t shape[] = {16, 1024};
    normkit_tensor tensor = normkit_dense(NORMKIT_INPUT, NORMKIT_F32, imported, 2, shape);
    tensor.memory = NORMKIT_IMPORT;

    normkit_options options;
    check(normkit_options_init(&options, sizeof options, NORMKIT_RMS));
    options.backend = NORMKIT_BACKEND_OPENCL;
    normkit_layer *layer;
    check(normkit_create(&options, &tensor, 1, &layer));

    float error = 0;
    check(normkit_map_import(imported));
    for (int level = 2; level < 5; ++level)
    {
        for (int index = 0; index < count; ++index)
        {
            frame[index] = (float)level;
        }
        check(normkit_unmap_import(imported)); // Hands the frame to the device.
        check(normkit_run(layer, &tensor, 1));
        check(normkit_map_import(imported)); // Waits, and hands it back.
        error += fabsf(frame[count - 1] - 1);
    }

    normkit_destroy(layer);
    normkit_release_import(imported);
    free(frame);
    printf("%g\n", error);
    return error < 1e-4f ? 0 : 1;
}
