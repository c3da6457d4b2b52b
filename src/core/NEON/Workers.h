#pragma once

#include "arm_compute/core/Types.h"
#include "arm_compute/core/Window.h"
#include "src/core/NEON/Work.h"

namespace normkit::cpu
{
using arm_compute::BorderSize;
using arm_compute::Window;
using RangeTask = Callback<Range>;

/// The units that a part of a window of `steps` along `Window::DimY` stands for.
inline Range units_in(const Window &part, size_t steps, size_t units)
{
    if (part.num_iterations_total() == 0)
    {
        return {0, 0};
    }
    const size_t first = Share{static_cast<size_t>(part.y().start()), steps}.of(units).first;
    const Range last = Share{static_cast<size_t>(part.y().end() - 1), steps}.of(units);
    return {first, last.first + last.count - first};
}

/// The threads that a driver may use.
class IWorkers
{
public:
    virtual size_t count() const = 0;
    /// Runs the task on ranges that cover `units`, which hold `elements` between them, and returns when all are done.
    virtual void run(size_t units, size_t elements, const RangeTask &task) const = 0;

protected:
    ~IWorkers() = default;
};
} // namespace normkit::cpu
