#include "arm_compute/normkit.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace
{
/// The largest |result - right| / (1 + |right|), from -20 to 20 and far beyond.
double worst_error(const char *name, double (*right)(double))
{
    std::vector<float> x = {-3e38f, -1e10f, -200.f, 200.f, 1e10f, 3e38f};
    for (int step = -10000; step <= 10000; ++step)
    {
        x.push_back(static_cast<float>(step) * 0.002f);
    }
    std::vector<float> y(x.size());
    const auto size = static_cast<int64_t>(x.size());
    const normkit_tensor tensors[] = {normkit_dense(NORMKIT_INPUT, NORMKIT_F32, x.data(), 1, &size),
                                      normkit_dense(NORMKIT_OUTPUT, NORMKIT_F32, y.data(), 1, &size)};
    normkit_options options;
    normkit_options_init(&options, sizeof options, NORMKIT_ACTIVATION);
    normkit_options_set_activation(&options, name);
    options.precise_activation = 1;
    EXPECT_EQ(normkit_compute(&options, tensors, 2), NORMKIT_OK) << normkit_last_error();

    double worst = 0;
    for (size_t i = 0; i < x.size(); ++i)
    {
        const double error = std::abs(y[i] - right(x[i])) / (1 + std::abs(right(x[i])));
        worst = std::isnan(error) ? INFINITY : std::max(worst, error);
    }
    return worst;
}
} // namespace

TEST(PreciseActivation, SiluAndGeluAreWithinAFewRoundings)
{
    EXPECT_LE(worst_error("silu", [](double x) { return x / (1 + std::exp(-x)); }), 2e-7);
    EXPECT_LE(worst_error("gelu", [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }), 2e-7);
}
