#include "src/core/plan/Steps.h"

#include "src/core/plan/Backward.h"
#include "src/core/plan/Build.h"
#include "src/core/plan/Composition.h"
#include "src/core/plan/Counting.h"
#include "src/core/plan/PassPlanner.h"
#include "src/core/plan/Validation.h"
#include "src/core/threads/FloatingPointMode.h"

namespace normkit
{
Place Steps::allocate(size_t bytes)
{
    const Place place{Input, true, workspace_size};
    workspace_size += round_up(bytes, alignment);
    return place;
}

void plan_steps(Description &layer, Steps &steps, const Description *configured)
{
    const DefaultFloatingPointMode mode;
    steps.all.clear();
    steps.workspace_size = steps.slabs.rank = steps.slabs.first_for_remainder = 0;
    steps.slabs.count = 1;
    steps.can_be_shared = true;
    Indexings indexings;
    validate(layer, indexings, configured);
    if (has_backward && layer.is_backward)
    {
        return compose_backward(layer, indexings, steps);
    }
    if (layer[Output].count == 0)
    {
        return;
    }
    if (is_composed(layer))
    {
        return compose(layer, indexings, steps);
    }
    Places places;
    for (const Operand operand : OperandsIn(layer.present()))
    {
        places[operand] = Place::of(operand);
    }
    PassPlanner(layer, indexings, places, steps).plan(layer.rule().name);
}
} // namespace normkit
