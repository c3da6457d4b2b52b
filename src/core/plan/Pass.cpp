#include "src/core/plan/Pass.h"

namespace normkit
{
bool Axis::reaches(const Axis &outer, size_t count) const
{
    for (size_t stream = 0; stream < num_streams; ++stream)
    {
        if (step.bytes[stream] * count != outer.step.bytes[stream])
        {
            return false;
        }
    }
    return true;
}

bool Axis::is_continued_by(const Axis &outer) const
{
    return reaches(outer, size) && step.parameter * size == outer.step.parameter &&
           step.statistic * size == outer.step.statistic;
}
} // namespace normkit
