// An app that is built with -ffast-math. It makes and inspects special values by their bits, since its own arithmetic
// cannot be trusted with them.

#include "arm_compute/normkit.h"

#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

// These make the app emit its own copies, which the linker then prefers.
bool (*volatile inline_functions[])(float) = {std::isfinite, std::isnan, std::isinf, std::isnormal};

namespace
{
constexpr int64_t shape[] = {2, 1000};
constexpr uint32_t nan_bits = 0x7fc00000;

bool normalize(const std::vector<float> &x, std::vector<float> &y, uint32_t epsilon_bits)
{
    normkit_options options;
    normkit_options_init(&options, sizeof(options), NORMKIT_LAYER);
    std::memcpy(&options.epsilon, &epsilon_bits, sizeof(float));
    const normkit_tensor tensors[] = {normkit_dense(NORMKIT_INPUT, NORMKIT_F32, x.data(), 2, shape),
                                      normkit_dense(NORMKIT_OUTPUT, NORMKIT_F32, y.data(), 2, shape)};
    return normkit_compute(&options, tensors, 2) == NORMKIT_OK;
}

bool is_nan(const float &value)
{
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof(bits));
    return (bits & 0x7fffffff) > 0x7f800000;
}

/// Each row is mean + step * (-3, -1, 1, 3, ...), exactly, so the answer is (-3, -1, 1, 3, ...) / sqrt(5).
bool is_accurate(double mean, double step)
{
    std::vector<float> x(shape[0] * shape[1]);
    std::vector<float> y = x;
    const auto pattern = [](size_t i) { return 2 * static_cast<double>(i % 4) - 3; };
    for (size_t i = 0; i < x.size(); ++i)
    {
        x[i] = static_cast<float>(mean + step * pattern(i));
    }
    bool is_right = normalize(x, y, 0);
    for (size_t i = 0; is_right && i < y.size(); ++i)
    {
        const double wanted = pattern(i) / std::sqrt(5.0);
        if (is_nan(y[i]) || std::fabs(y[i] - wanted) > 1e-5 * (1 + std::fabs(wanted)))
        {
            std::printf("At mean %g and step %g, element %zu is %g instead of %g.\n", mean, step, i, y[i], wanted);
            is_right = false;
        }
    }
    return is_right;
}

bool handles_nan()
{
    std::vector<float> x(shape[0] * shape[1], 1.F);
    std::vector<float> y = x;
    x[0] = 2;
    x[1000] = 2;
    std::memcpy(&x[7], &nan_bits, sizeof(float));
    const bool is_right = !normalize(x, y, nan_bits) && normalize(x, y, 0) && is_nan(y[0]) && !is_nan(y[1000]);
    std::printf("%s", is_right ? "" : "A NaN is accepted as epsilon, or does not fill exactly its row.\n");
    return is_right;
}
} // namespace

int main()
{
    const int passed = is_accurate(0, 1) + is_accurate(1e7 + 0.5, 0.5) + is_accurate(-1e4 + 0x1p-11, 0x1p-11) +
                       is_accurate(0, 0x1p100) + is_accurate(0, 0x1p-100) + handles_nan();
    return passed == 6 ? 0 : 1;
}
