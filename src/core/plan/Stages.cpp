#include "src/core/plan/Stages.h"

#include "src/core/plan/PassPlanner.h"

#include <utility>

namespace normkit
{
View Stages::dense_view(Storage storage) const
{
    View view = _model;
    view.encoding = {storage};
    view.element_size = size_of(storage);
    view.count = 1;
    // An axis that the model broadcasts along counts as its slowest.
    const auto order = [&](size_t axis) { return std::pair(_model.stride(axis) - 1, axis); };
    for (size_t axis = 0; axis < _shape.rank; ++axis)
    {
        view.count *= _shape[axis];
        view.strides[axis] = view.element_size;
        for (size_t other = 0; other < _shape.rank; ++other)
        {
            view.strides[axis] *= order(other) < order(axis) ? _shape[other] : 1;
        }
    }
    return view;
}

Tensor Stages::intermediate(Storage storage) const
{
    const View view = dense_view(storage);
    return {view, _steps.allocate(view.count * view.element_size)};
}

PerGroup Stages::allocate_per_group() const
{
    const bool has_groups = _layer.options.kind == Kind::Group;
    const size_t per_sample = has_groups ? _layer.options.num_groups : count_channels(_layer);
    Indexing indexing{{}, has_groups ? 0 : sizeof(float), has_groups ? sizeof(float) : 0};
    size_t count = per_sample;
    for (size_t axis = 0; axis < _shape.rank; ++axis)
    {
        indexing.strides[axis] = contains(_layer.kept, axis) ? count * sizeof(float) : 0;
        count *= contains(_layer.kept, axis) ? _shape[axis] : 1;
    }
    View view(Input);
    view.element_size = sizeof(float);
    view.count = count;
    view.is_dense = true;
    view.shape = {2, {per_sample, count / per_sample}};
    view.strides = {sizeof(float), per_sample * sizeof(float)};
    return {{view, _steps.allocate(count * sizeof(float))}, indexing};
}

void Stages::start(const Options &options, const Tensor &input, const Tensor &output)
{
    _stage.clear();
    _stage.options = options;
    _stage.style = _layer.style;
    _stage.reduced = _layer.reduced;
    _stage.channels = _layer.channels;
    _stage.kept = _layer.kept;
    _stage.shape = _shape;
    _unused = 0;
    take(Input, input);
    take(Output, output);
}

void Stages::start_elementwise(const Tensor &input, const Tensor &output, const Activation &activation)
{
    start({Kind::Activation, 0.f, 1.f, activation}, input, output);
    _stage.set_axes(0, 0, _shape.rank);
}

void Stages::take(Operand operand, const Tensor &tensor)
{
    (_stage.add(operand) = tensor.view).operand = operand;
    _places[operand] = tensor.place;
}

void Stages::take_own(OperandSet operands)
{
    for (const Operand operand : OperandsIn(operands & _layer.present()))
    {
        take(operand, own(operand));
        if (operand >= num_streams)
        {
            _stage_indexings[operand] = _indexings[operand];
        }
    }
}

void Stages::take_floats(Operand operand, const Indexing &indexing, Place place)
{
    _stage.add(operand).element_size = sizeof(float);
    _stage_indexings[operand] = indexing;
    _places[operand] = place;
}

void Stages::take_per_group(Operand operand, const PerGroup &values)
{
    take(operand, values.tensor);
    _stage_indexings[operand] = values.indexing;
}

Step &Stages::plan_step(const char *name)
{
    Step &step = _steps.all[PassPlanner(_stage, _stage_indexings, _places, _steps).plan(name)];
    step.pass.operands &= ~_unused;
    return step;
}
} // namespace normkit
