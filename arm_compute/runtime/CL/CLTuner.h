/// @file
/// Finds the fastest launch shapes on the user's own GPU.
#pragma once

#include "arm_compute/runtime/CL/ICLTuner.h"

#include <map>
#include <mutex>

namespace arm_compute
{
/// How many launch shapes are tried for each layer.
enum class CLTunerMode
{
    EXHAUSTIVE, ///< Every combination: up to 150.
    NORMAL,     ///< Every value of one choice at a time: up to 14.
    RAPID       ///< The neighbours of the launch table's values: up to 7.
};

/// Give it to `CLScheduler::default_init` or `init`. Each layer that it does not know is then timed during `configure`,
/// on buffers of the tuner's own. The launch table's shape stays unless another is clearly faster.
class CLTuner : public ICLTuner
{
public:
    explicit CLTuner(bool tune_new_kernels = true) : _tune_new_kernels(tune_new_kernels) {}
    /// If CLScheduler has this tuner, it then has none.
    ~CLTuner() override;

    /// If false, layers that the tuner does not know get the launch table's shape.
    void set_tune_new_kernels(bool tune_new_kernels);
    bool tune_new_kernels() const;
    void set_tuner_mode(CLTunerMode mode);

    /// Adds the choices in a file, for any devices. It throws for a file that cannot be read or is damaged, naming the
    /// line, and then has added none.
    void load_from_file(const std::string &filename);
    /// Writes all the choices, whole or not at all, and returns true. It throws if it cannot.
    bool save_to_file(const std::string &filename) const;

    CLLaunchShape choose(const std::string &device, const std::string &layer, const CLLaunchShape &standard,
                         const Trial &trial) override;

private:
    mutable std::mutex _mutex;
    bool _tune_new_kernels;
    CLTunerMode _mode = CLTunerMode::NORMAL;
    std::map<std::string, std::map<std::string, CLLaunchShape>> _tunings; ///< By device, then by layer.
};
} // namespace arm_compute
