#include "src/core/NEON/SingleRows.h"

#include "src/core/NEON/Prologue.h"
#include "src/core/plan/Build.h"

namespace normkit::cpu
{
namespace
{
/// Many rows are taken singly from this length on. With 8 or 16 floats to a vector that was timed, on AMD Zen 5, where
/// it saves a fifth. With 4 it is where starting each row adds no more than a hundredth to NEON's instructions.
constexpr size_t long_row_for_wide_vectors = 256;
constexpr size_t long_row_for_narrow_vectors = 2048;
constexpr OperandSet taken_operands = set_of(Input, Output, ResidualBefore, Sum, InputBias, Gamma, Beta);
} // namespace

SingleRows::SingleRows(const Kernels &kernels, const Pass &pass, const Tiling &tiling, const ApplyMethod &method)
    : _constants{pass.deviation, 1.f / static_cast<float>(pass.group_size), method.reach, pass.lanes.size, nullptr},
      _count(pass.items.count), _step(&pass.items.axes[0].step)
{
    const Storage storage = pass.encodings[Input].storage;
    const size_t long_row = kernels.width > 4 ? long_row_for_wide_vectors : long_row_for_narrow_vectors;
    // Narrower types are bound by their conversions, and tensors that come from memory gain more from prefetching.
    const bool are_long = pass.lanes.size >= long_row && storage == Storage::F32 && !tiling.exceeds_cache();
    const bool is_suited = (is_few() || are_long) && pass.rows.rank == 0 && pass.lanes.size >= max_width &&
                           pass.lanes.size <= max_summed_lanes;
    if (!is_suited || pass.statistics != Statistics::Measured || pass.traversal != Traversal::Along ||
        (pass.operands & ~taken_operands) != 0 || !is_float(storage) || method.fused[0] == nullptr ||
        method.activation.epilogue != Epilogue::None || method.only_scales == pass.is_centred)
    {
        return;
    }
    const auto is_unlike = [&](Operand stream)
    { return pass.has(stream) && pass.encodings[stream].storage != storage; };
    if (pass.norm != Norm::L2 || is_unlike(Output) || is_unlike(ResidualBefore) || is_unlike(InputBias) ||
        (method.has_parameters && method.form != Form::RowThenLane))
    {
        return;
    }
    RowForm form = pass.is_centred ? RowForm::Centred : RowForm::Plain;
    Storage type = pass.has(Gamma) ? pass.encodings[Gamma].storage : Storage::F32;
    bool must_walk = pass.items.rank > 1 || pass.has(InputBias);
    if (method.has_parameters)
    {
        const bool adds_one = !pass.is_centred && method.gamma.pivot == -1.f && method.gamma.scale == 1.f;
        const bool has_like_beta = ParameterReader::is_direct(pass, Beta, method.beta, type);
        must_walk = must_walk || _step->parameter != 0 || (type != Storage::F32 && type != storage) ||
                    !(adds_one || ParameterReader::is_direct(pass, Gamma, method.gamma, type)) ||
                    has_like_beta != pass.is_centred;
        type = must_walk ? Storage::F32 : type;
        form = pass.is_centred          ? RowForm::CentredGammaAndBeta
               : adds_one && !must_walk ? RowForm::OnePlusGamma
                                        : RowForm::Gamma;
    }
    if (pass.has(InputBias))
    {
        _add_bias = kernels.add_bias[at(storage)][pass.lanes.step.bytes[InputBias] != 0][pass.has(ResidualBefore)];
    }
    if (must_walk && (!has_image_layers || is_few()))
    {
        return;
    }
    _is_walked = must_walk;
    const bool adds = pass.has(ResidualBefore) && !pass.has(InputBias);
    _values = !Prologue::is_present(pass) ? Input : pass.has(Sum) ? Sum : Output;
    _sum = kernels.sum_row[at(storage)][adds][pass.is_centred];
    _write = _constants.write_in_floats = kernels.write_row[at(storage)][type != Storage::F32][at(form)];
    if (_write != nullptr && method.fused_in_halves[0] != nullptr)
    {
        _write = kernels.halves.write_row[type != Storage::F32][at(form)];
    }
}

// Each row is summed before the last is written, so that nothing waits for a sum's last additions.
SingleRows::Rest SingleRows::normalize(const Locations &locations, Range rows) const
{
    RowSums next = rows.count != 0 ? sum(locations, rows.first) : RowSums{};
    for (; rows.count != 0; ++rows.first, --rows.count)
    {
        const RowSums sums = next;
        if (rows.count > 1)
        {
            next = sum(locations, rows.first + 1);
        }
        if (!write(locations, rows.first, sums))
        {
            return {rows, std::min<size_t>(rows.count, 2)};
        }
    }
    return {rows, 0};
}

SingleRows::Rest SingleRows::walk(const Invocation &invocation, const ApplyMethod &method, const Workspace &workspace,
                                  Range rows) const
{
    const Nest &items = invocation.pass.items;
    const size_t lanes = _constants.lanes;
    const size_t capacity = workspace.capacities().parameters;
    ParameterReader gamma(invocation, Gamma, method.gamma, Storage::F32, workspace.parameters(0), capacity);
    ParameterReader beta(invocation, Beta, method.beta, Storage::F32, workspace.parameters(1), capacity);
    Block row{{}, _step, lanes, 1};
    const auto row_in = [&](Operand stream)
    { return invocation.pass.has(stream) ? invocation.rows(stream, row) : Rows{}; };
    // A row that has been summed, and is still to be written.
    struct Summed
    {
        RowSums sums;
        const void *values;
        void *output;
        size_t parameter;
    };
    size_t left_on_axis = 0;
    const auto sum_next = [&](size_t index) -> Summed
    {
        if (left_on_axis == 0)
        {
            items.advance(row.at = {}, index);
            left_on_axis = items.axes[0].size - index % items.axes[0].size;
        }
        else
        {
            row.at.advance(*_step, 1);
        }
        --left_on_axis;
        const Rows values = row_in(_values);
        Rows input = row_in(Input);
        if (_add_bias != nullptr)
        {
            _add_bias(
                {input, values, lanes, 1, {nullptr, row_in(InputBias).data, 0}, nullptr, {}, row_in(ResidualBefore)});
            input = values;
        }
        return {_sum(input.data, lanes, row_in(ResidualBefore).data, values.data), values.data, row_in(Output).data,
                row.at.parameter};
    };
    for (Summed next = sum_next(rows.first); rows.count != 0; ++rows.first, --rows.count)
    {
        const Summed last = next;
        if (rows.count > 1)
        {
            next = sum_next(rows.first + 1);
        }
        const void *const scales = method.has_parameters ? gamma.read(last.parameter, lanes) : nullptr;
        const void *const shifts =
            method.has_parameters && !method.only_scales ? beta.read(last.parameter, lanes) : nullptr;
        if (!_write(last.values, _constants, scales, last.output, shifts, last.sums))
        {
            return {rows, std::min<size_t>(rows.count, 2)};
        }
    }
    return {rows, 0};
}
} // namespace normkit::cpu
