#pragma once

#include "src/core/plan/Stages.h"

namespace normkit
{
/// The stages of y = x * (1 + gamma * norm / (the mean of the sample's norms + epsilon)) + beta.
class GlobalResponseStages : public Stages
{
public:
    using Stages::Stages;

    void add_global_response();

protected:
    /// Returns x, which is in `room` if the input has an activation.
    Tensor activate_input(const Tensor *room);
    /// Root mean squares stand for the norms.
    PerGroup measure_channels(const Tensor &x);
    /// Starts on the stage that turns the norms into what multiplies x.
    void start_factors(const PerGroup &norms, const PerGroup &output);
    void plan_factors(const char *name);
    void apply_factors(const Options &options, const Tensor &x, const PerGroup &factors, const Tensor &output);

private:
    size_t _channel_size = 1;
};
} // namespace normkit
