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
    /// F32 values in the workspace: one for each channel of each sample, channels fastest.
    struct Responses
    {
        Tensor tensor; ///< As samples by channels.
        Indexing indexing;
    };

    Responses allocate_responses() const;
    /// Returns x, which is in `room` if the input has an activation.
    Tensor activate_input(const Tensor *room);
    /// Root mean squares stand for the norms.
    Responses measure_channels(const Tensor &x);
    /// Starts on the stage that turns the norms into what multiplies x.
    void start_factors(const Responses &norms, const Responses &output);
    void plan_factors(const char *name);
    void apply_factors(const Options &options, const Tensor &x, const Responses &factors, const Tensor &output);

private:
    size_t _channel_size = 1;
};
} // namespace normkit
