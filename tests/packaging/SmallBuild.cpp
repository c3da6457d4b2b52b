// `SmallBuild SMALL.so FULL.so`: on random layer and RMS normalizations of floats, a library that holds nothing else
// agrees with the full one. So it has every kernel that such a layer can reach.

#include "arm_compute/core/Half.h"
#include "tests/process/Probe.h"

#include <cmath>
#include <random>

namespace
{
using Shape = std::vector<int64_t>;

probe::Call random_call(const probe::Library &library, unsigned int seed)
{
    std::mt19937 random(seed);
    const auto one_in = [&](unsigned int n) { return random() % n == 0; };
    constexpr int64_t sizes[] = {1, 2, 3, 4, 4, 8, 8, 17, 40, 300, 5000};
    Shape shape(1 + random() % 4);
    int64_t count = 1;
    for (int64_t &size : shape)
    {
        size = sizes[random() % std::size(sizes)];
        size = count * size <= 20000 ? size : 2;
        count *= size;
    }
    const normkit_type type = one_in(2) ? NORMKIT_F32 : NORMKIT_F16;
    const float magnitude = one_in(5) ? 1e25F : one_in(5) ? 1e-25F : 1;
    probe::Call call(library, "random", one_in(2) ? NORMKIT_LAYER : NORMKIT_RMS, shape, type, magnitude);
    call.options.axes = one_in(2) ? 1U << (shape.size() - 1) : 1 + random() % ((1U << shape.size()) - 1);
    call.options.unit_offset = one_in(4) ? 1 : 0;
    call.options.activation = one_in(2) ? NORMKIT_IDENTITY : static_cast<int32_t>(random() % (NORMKIT_GELU + 1));
    call.options.activation = call.options.activation == NORMKIT_SQRT ? NORMKIT_ABS : call.options.activation;
    call.options.activation_a = 1;
    call.options.activation_b = 0.5F;

    Shape parameters = shape;
    Shape statistics = shape;
    const bool broadcasts = one_in(3);
    for (size_t axis = 0; axis < shape.size(); ++axis)
    {
        const bool is_reduced = (call.options.axes >> axis & 1) != 0;
        parameters[axis] = (broadcasts ? one_in(2) : is_reduced) ? shape[axis] : 1;
        statistics[axis] = is_reduced ? 1 : shape[axis];
    }
    for (const normkit_role role : {NORMKIT_GAMMA, NORMKIT_BETA, NORMKIT_RESIDUAL_BEFORE, NORMKIT_RESIDUAL_AFTER})
    {
        const bool is_parameter = role >= NORMKIT_GAMMA;
        if (one_in(is_parameter ? 2 : 4))
        {
            call.with(role, is_parameter ? parameters : shape, is_parameter && one_in(2) ? NORMKIT_F32 : type);
        }
    }
    if (magnitude == 1 && one_in(4))
    {
        const bool are_given = one_in(2);
        call.with(are_given ? NORMKIT_VARIANCE : NORMKIT_SAVED_VARIANCE, statistics);
        if (call.options.kind == NORMKIT_LAYER)
        {
            call.with(are_given ? NORMKIT_MEAN : NORMKIT_SAVED_MEAN, statistics);
        }
    }
    if (type == NORMKIT_F32 && magnitude == 1 && call.tensors.size() <= 3 && one_in(2)) // A far mean.
    {
        for (int64_t i = 0; i < count; ++i)
        {
            static_cast<float *>(call.tensors[0].data)[i] += 1000;
        }
    }
    return call;
}

float element(const normkit_tensor &tensor, size_t index)
{
    return tensor.type == NORMKIT_F32 ? static_cast<const float *>(tensor.data)[index]
                                      : float{static_cast<const arm_compute::half *>(tensor.data)[index]};
}
} // namespace

int main(int /*argc*/, char **argv)
{
    const probe::Library small = probe::Library::load(argv[1]);
    const probe::Library full = probe::Library::load(argv[2]);
    for (unsigned int seed = 0; seed < 3000; ++seed)
    {
        probe::set_subject("seed " + std::to_string(seed));
        probe::Call got = random_call(small, seed);
        probe::Call wanted = random_call(full, seed);
        CHECK(got.compute() == NORMKIT_OK && wanted.compute() == NORMKIT_OK);
        const normkit_tensor &output = got.tensors[1];
        size_t count = 1;
        for (int32_t axis = 0; axis < output.rank; ++axis)
        {
            count *= output.shape[axis];
        }
        const double tolerance = output.type == NORMKIT_F32 ? 4e-5 : 1e-3; // Twice the bound, or a place of F16.
        for (size_t i = 0; i < count; ++i)
        {
            const float a = element(output, i);
            const float b = element(wanted.tensors[1], i);
            CHECK(a == b || std::fabs(a - b) <= tolerance * (1 + std::fabs(b)));
        }
    }
}
