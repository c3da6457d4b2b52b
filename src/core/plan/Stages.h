#pragma once

#include "src/core/plan/Indexing.h"
#include "src/core/plan/Steps.h"

namespace normkit
{
/// A stream, and where it is.
struct Tensor
{
    View view;
    Place place;
};

/// F32 values in the workspace, one for each of a layer's groups.
struct PerGroup
{
    Tensor tensor; ///< As the samples by their groups.
    Indexing indexing;
};

/// Describes and plans one stage of a layer after another, on all of it or on a slab. A stage is a simpler layer.
class Stages
{
public:
    /// Intermediates lie in memory as `model` does.
    Stages(const Description &layer, const Indexings &indexings, const Shape &shape, const View &model, Steps &steps)
        : _layer(layer), _indexings(indexings), _shape(shape), _model(model), _steps(steps), _stage(steps.stage)
    {
    }

protected:
    Tensor own(Operand operand) const { return {_layer[operand], Place::of(operand)}; }
    /// Without gaps, and with its axes in the model's order.
    View dense_view(Storage storage = Storage::F32) const;
    /// Such a tensor in the workspace.
    Tensor intermediate(Storage storage = Storage::F32) const;
    PerGroup allocate_per_group() const;

    /// Starts on a stage with the layer's axes.
    void start(const Options &options, const Tensor &input, const Tensor &output);
    /// Starts on one that takes each element by itself.
    void start_elementwise(const Tensor &input, const Tensor &output, const Activation &activation = {});
    void take(Operand operand, const Tensor &tensor);
    /// Those of the operands that the layer has.
    void take_own(OperandSet operands);
    /// A parameter or a statistic in F32.
    void take_floats(Operand operand, const Indexing &indexing, Place place);
    void take_per_group(Operand operand, const PerGroup &values);
    /// The stage's output only orders its loops, which an input with a stride of 0 could not.
    void leave_output_unwritten() { _unused = set_of(Output); }
    /// The step lasts until the next stage is planned.
    Step &plan_step(const char *name);
    Pass &plan(const char *name) { return plan_step(name).pass; }

    const Description &_layer;
    const Indexings &_indexings;
    const Shape &_shape;
    const View &_model;
    Steps &_steps;
    Description &_stage;
    Indexings _stage_indexings;
    Places _places;

private:
    OperandSet _unused = 0;
};
} // namespace normkit
