/// @file
/// The part of `Applier` that does in steps, through a buffer of F32, what no single kernel does.

#include "src/core/NEON/Applier.h"

#include "src/core/NEON/InDouble.h"

namespace normkit::cpu
{
namespace
{
/// Past this a value may have overflowed, or may need more of SiLU's tail than F32 has.
constexpr double max_gated_in_floats = 0x1p100;
} // namespace

/// The map fits the staging buffer, and is of the block unless the pass has neither a gate nor a later residual.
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
        const Form first = starts_by_lane(form) ? Form::Lane : form == Form::Packed ? form : Form::Row;
        run(kernels.widen[at(storage)][at(first)], false);
        if (Prologue::rescales_exactly(pass) && _statistics->factors() != nullptr)
        {
            _prologue.rescale(block, _workspace, first, step);
        }
        step.first = whole.first;
    }
    const bool is_float_output = output.storage == Storage::F32;
    bool is_done = is_float_output && activation.epilogue == Epilogue::None && !pass.has(ResidualAfter);
    const bool gates = _method.other == Gate;
    run(kernels.widen[at(storage)][at(form)], is_done && !gates);
    if (gates)
    {
        float *const values = _workspace.staged(Stage::Values);
        const size_t count = whole.lanes * whole.rows;
        std::fill_n(values + count, max_width, 0.f);
        const RowSums sums =
            kernels.sum_row[at(Storage::F32)][0][0](values, round_up(count, max_width), nullptr, nullptr);
        const bool may_be_huge = !__builtin_isfinite(sums.square);
        is_done = is_done && !may_be_huge;
        run(kernels.gate[at(_invocation.storage(Gate))], is_done);
        if (may_be_huge)
        {
            gate_huge_values(whole, coefficients);
        }
    }
    if (is_done)
    {
        return;
    }
    if (pass.has(ResidualAfter))
    {
        const Encoding &residual = pass.encodings[ResidualAfter];
        step.other =
            pass.has(Gate) ? _invocation.gather(ResidualAfter, block, _workspace.staged(Stage::Other)) : step.other;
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

/// Replaces those gated values in the buffer that were huge before the gate.
void Applier::gate_huge_values(const Map &whole, const Coefficients &coefficients) const
{
    const Form form = _method.kernel_form;
    const auto element = [&](const Rows &rows, Storage storage, size_t row, size_t lane)
    {
        float value = 0;
        _invocation.kernels.convert[at(storage)](
            {{rows.data + row * rows.stride + lane * size_of(storage), 0}, rows_of(&value, 0), 1, 1});
        return double{value};
    };
    float *values = _workspace.staged(Stage::Values);
    for (size_t row = 0; row != whole.rows; ++row)
    {
        for (size_t lane = 0; lane != whole.lanes; ++lane, ++values)
        {
            double y = element(whole.input, _prologue.storage(), row, lane);
            if (coefficients.factors != nullptr)
            {
                y = first_at({coefficients.factors, coefficients.pivots, whole.first.step}, form, row, lane)(y);
            }
            y = first_at(whole.first, form, row, lane)(y);
            if (form == Form::RowThenLane || form == Form::LaneThenRow)
            {
                y = Coefficient(whole.second, row * whole.second.step + (form == Form::RowThenLane ? lane : 0))(y);
            }
            if (std::abs(y) > max_gated_in_floats)
            {
                *values = static_cast<float>(y * silu(element(whole.other, _invocation.storage(Gate), row, lane)));
            }
        }
    }
}
} // namespace normkit::cpu
