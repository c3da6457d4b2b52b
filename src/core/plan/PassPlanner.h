#pragma once

#include "src/core/plan/Geometry.h"
#include "src/core/plan/Steps.h"

namespace normkit
{
/// Adds the steps of a layer that one sweep computes, with the copies that stage its parameters and statistics.
class PassPlanner
{
public:
    /// The layer is valid and not empty. `places` has those of its operands.
    PassPlanner(const Description &layer, const Indexings &indexings, Places &places, Steps &steps)
        : _layer(layer), _options(layer.options),
          _geometry(layer, indexings, steps.abilities.repeats_values && !layer.is_backward), _places(places),
          _steps(steps)
    {
    }

    /// Returns the position of the step that computes.
    size_t plan(const char *name);

private:
    Step &add(const char *name, Operand input, Operand output);
    void add_copy(Operand operand, Place own, Place staged, bool is_inwards);
    bool is_summed(Operand staged) const;
    Place add_sum(Operand gradient, size_t position);
    void take_operands(OperandSet operands, Step &step) const;
    void add_main(const char *name, OperandSet operands);
    void add_folded_bias(OperandSet scaling);

    const Description &_layer;
    const Options &_options;
    const Geometry _geometry;
    Places &_places;
    Steps &_steps;
};
} // namespace normkit
