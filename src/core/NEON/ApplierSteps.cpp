/// @file
/// The part of `Applier` that does in steps, through a buffer of F32, what no single kernel does.

#include "src/core/NEON/Applier.h"

namespace normkit::cpu
{
/// The map fits the staging buffer. The block has the later residual, if a gate is the map's second input.
void Applier::run_steps(const Map &whole, const Coefficients &coefficients, const Block &block) const
{
    const Kernels &kernels = _invocation.kernels;
    const Pass &pass = _invocation.pass;
    const Form form = _method.kernel_form;
    const KernelActivation &activation = _method.activation;
    const Encoding &output = pass.encodings[Output];
    Storage storage = _prologue.storage();
    Map step = whole;
    const auto run = [&](MapKernel kernel, bool is_last)
    {
        step.output = is_last ? whole.output : rows_of(_workspace.staged(Stage::Values), whole.lanes * sizeof(float));
        step.streams = whole.streams && is_last;
        kernel(step);
        step.input = step.output;
        step.ahead = 0;
        storage = Storage::F32;
    };

    if (coefficients.factors != nullptr)
    {
        step.first = {coefficients.factors, coefficients.pivots, whole.first.step};
        run(kernels.widen[at(storage)][at(starts_by_lane(form)   ? Form::Lane
                                          : form == Form::Packed ? form
                                                                 : Form::Row)],
            false);
        step.first = whole.first;
    }
    const bool is_float_output = output.storage == Storage::F32;
    const bool is_done = is_float_output && activation.epilogue == Epilogue::None && !pass.has(ResidualAfter);
    const bool gates = _method.other == Gate;
    run(kernels.widen[at(storage)][at(form)], is_done && !gates);
    if (gates)
    {
        run(kernels.gate[at(_invocation.storage(Gate))], is_done);
    }
    if (is_done)
    {
        return;
    }
    if (pass.has(ResidualAfter))
    {
        const Encoding &residual = pass.encodings[ResidualAfter];
        step.other = gates ? _invocation.gather(ResidualAfter, block, _workspace.staged(Stage::Other)) : step.other;
        step.a = residual.scale;
        step.b = -residual.offset;
        run(kernels.add_decoded[at(residual.storage)], false);
    }
    const bool clamps = is_clamp(activation.epilogue);
    if (!clamps)
    {
        step.a = activation.a;
        step.b = activation.b;
        run(kernels.activate[at(activation.epilogue)], is_float_output);
        if (is_float_output)
        {
            return;
        }
    }

    // A clamp is left until here, where it costs no step of its own.
    const bool encodes = !is_float(output.storage) && !_method.encodes_by_parameters;
    const float encoding[] = {1.f / output.scale, output.offset};
    const auto encoded = [&](float value) { return encodes ? value / output.scale + output.offset : value; };
    step.first = encodes ? Affine{encoding, encoding + 1, 0} : identity;
    step.a = clamps ? encoded(activation.a) : -__builtin_inff();
    step.b = clamps ? encoded(activation.b) : __builtin_inff();
    run(kernels.narrow[at(output.storage)], true);
}
} // namespace normkit::cpu
