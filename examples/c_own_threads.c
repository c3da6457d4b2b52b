/* A runtime's own threads and memory do the work, on an image in the packed layout [N, C/4, H, W, 4]. */

#include "arm_compute/normkit.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum
{
    num_threads = 3,
    num_elements = 8 * 64 * 64 * 4
};

/* This stands in for the runtime's pool, such as pthreadpool_parallelize_1d or torch_parallel_for. */
struct assignment
{
    void (*task)(void *, size_t);
    void *argument;
    size_t index;
};

static void *carry_out(void *pointer)
{
    const struct assignment *assignment = pointer;
    assignment->task(assignment->argument, assignment->index);
    return NULL;
}

static void parallel_for(void *pool, void (*task)(void *, size_t), void *argument, size_t count)
{
    pthread_t threads[num_threads];
    struct assignment assignments[num_threads];
    size_t started = 0;
    (void)pool;
    for (size_t index = 0; index < count; ++index)
    {
        assignments[index] = (struct assignment){task, argument, index};
        if (index + 1 < count && pthread_create(&threads[started], NULL, carry_out, &assignments[index]) == 0)
        {
            ++started;
        }
        else
        {
            task(argument, index);
        }
    }
    while (started > 0)
    {
        pthread_join(threads[--started], NULL);
    }
}

static void print_pass(void *file, const char *pass, int32_t is_start)
{
    fprintf(file, "%s %s\n", pass, is_start ? "starts" : "ends");
}

int main(void)
{
    static float image[num_elements];
    for (int index = 0; index < num_elements; ++index)
    {
        image[index] = index % 2 == 0 ? 9.f : 11.f;
    }
    const int64_t shape[] = {1, 8, 64, 64, 4};
    const normkit_tensor tensor = normkit_dense(NORMKIT_INPUT, NORMKIT_F32, image, 5, shape);
    normkit_options options;
    normkit_options_init(&options, sizeof options, NORMKIT_GROUP);
    options.axes = 1 << 1 | 1 << 4; /* The 32 channels. */
    options.groups = 4;

    normkit_context context = normkit_default_context();
    context.parallel_for = parallel_for;
    context.num_threads = num_threads;
    normkit_get_workspace_size(&context, &options, &tensor, 1, &context.workspace_size);
    context.workspace = context.workspace_size != 0 ? malloc(context.workspace_size) : NULL;
    context.trace = print_pass;
    context.tracer = stdout;

    const normkit_status status = normkit_compute_in(&context, &options, &tensor, 1);
    free(context.workspace);
    if (status != NORMKIT_OK)
    {
        fprintf(stderr, "%s\n", normkit_last_error());
        return 1;
    }
    printf("%.3f %.3f\n", image[0], image[num_elements - 1]);
    return fabsf(image[0] + 1) < 1e-4f && fabsf(image[num_elements - 1] - 1) < 1e-4f ? 0 : 1;
}
