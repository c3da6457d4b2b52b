#include "src/core/NEON/SingleRows.h"

#include "src/core/NEON/Prologue.h"
#include "src/core/plan/Build.h"

namespace normkit::cpu
{
namespace
{
/// Many rows are taken singly from this length on. With 8 or 16 floats to a vector that was timed, on AMD Zen 5, where
/// it saves up to a fifth. With 4 it is where starting each row adds no more than a hundredth to NEON's instructions.
constexpr size_t long_row_for_wide_vectors = 128;
constexpr size_t long_row_for_narrow_vectors = 2048;
constexpr OperandSet taken_operands = set_of(Input, Output, ResidualBefore, Sum, InputBias, Gamma, Beta);
} // namespace

SingleRows::SingleRows(const Kernels &kernels, const Pass &pass, const Tiling &tiling, const ApplyMethod &method)
    : _constants{pass.deviation, 1.f / static_cast<float>(pass.group_size), method.reach, pass.lanes.size, nullptr},
      _count(pass.items.count), _step(&pass.items.axes[0].step)
{
    const Storage storage = Prologue::storage_of(pass);
    const size_t long_row = kernels.width > 4 ? long_row_for_wide_vectors : long_row_for_narrow_vectors;
    // Narrower types are bound by their conversions, and tensors that come from memory gain more from streaming.
    const bool are_long = pass.lanes.size >= long_row && storage == Storage::F32 && !tiling.exceeds_cache() &&
                          tiling.slots_per_sample() == 0;
    const bool is_suited = (is_few() || are_long) && pass.rows.rank == 0 && pass.lanes.size >= max_width &&
                           pass.lanes.size <= max_summed_lanes;
    if (!is_suited || pass.statistics != Statistics::Measured || pass.traversal != Traversal::Along ||
        (pass.operands & ~taken_operands) != 0 || !is_float(storage) || method.fused[0] == nullptr ||
        method.activation.epilogue != Epilogue::None || method.only_scales == pass.is_centred ||
        !choose_sums(kernels, pass))
    {
        return;
    }
    // Planes often have far means, and on NEON the row that finds that out costs more than the others gain.
    if (method.composes() && (!pass.is_centred || kernels.width == 4))
    {
        return;
    }
    const Storage output = pass.encodings[Output].storage;
    Storage type = pass.has(Gamma) ? pass.encodings[Gamma].storage : Storage::F32;
    const bool adds_one = !pass.is_centred && method.gamma.pivot == -1.f && method.gamma.scale == 1.f;
    const bool has_plain_parameters = method.form == Form::RowThenLane && _step->parameter == 0 &&
                                      (type == Storage::F32 || type == storage) &&
                                      (adds_one || ParameterReader::is_direct(pass, Gamma, method.gamma, type)) &&
                                      ParameterReader::is_direct(pass, Beta, method.beta, type) == pass.is_centred;
    const bool is_plain = pass.items.rank <= 1 && _add == nullptr && output == storage &&
                          (!method.has_parameters || has_plain_parameters);
    const bool is_walked = has_image_layers && !is_few();
    if (!is_walked && !is_plain)
    {
        return;
    }
    type = is_walked ? Storage::F32 : type;
    const RowForm form = !method.has_parameters   ? (pass.is_centred ? RowForm::Centred : RowForm::Plain)
                         : method.composes()      ? RowForm::CentredScalars
                         : pass.is_centred        ? RowForm::CentredGammaAndBeta
                         : adds_one && !is_walked ? RowForm::OnePlusGamma
                                                  : RowForm::Gamma;
    _values = !Prologue::is_present(pass) ? Input : pass.has(Sum) ? Sum : Output;
    _constants.ahead = _count > 1 ? 2 * _step->bytes[_values] : 0;
    if (output != storage)
    {
        _write = is_float(output) && _values != Output ? kernels.write_row_of_floats[at(output)][at(form)] : nullptr;
        return;
    }
    _write = _constants.write_in_floats = kernels.write_row[at(storage)][type != Storage::F32][at(form)];
    if (_write != nullptr && method.fused_in_halves[0] != nullptr)
    {
        _write = kernels.halves.write_row[type != Storage::F32][at(form)];
    }
}

/// Returns whether one kernel, or a map and one, can add what there is to add and sum a row.
bool SingleRows::choose_sums(const Kernels &kernels, const Pass &pass)
{
    const size_t type = at(Prologue::storage_of(pass));
    const bool adds = Prologue::is_plain_addition(pass);
    const bool needs_map = Prologue::is_present(pass) && !adds;
    _add = needs_map ? Prologue::adding_map(kernels, pass, pass.lanes.step.bytes[InputBias] != 0) : nullptr;
    _sum = pass.norm == Norm::L2      ? kernels.sum_row[type][adds][pass.is_centred]
           : type == at(Storage::F32) ? kernels.measure_row[pass.norm == Norm::Max]
                                      : nullptr;
    return _sum != nullptr && needs_map == (_add != nullptr);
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

struct SingleRows::Run
{
    Rows input;
    Rows other;
    Rows bias;
    Rows values;
    Rows output;
    Rows gamma;
    Rows beta;
};

/// Returns how many rows it wrote. What it stores between the kernels waits behind the last row's stores, and holds the
/// next row's loads up, so it keeps to a few pointers. Each kernel prefetches for the other, which gains a tenth.
size_t SingleRows::normalize_run(const Run &run, size_t count) const
{
    const auto at_row = [](const Rows &rows, size_t row) { return rows.data + row * rows.stride; };
    const size_t lanes = _constants.lanes;
    Map adding{{}, {}, lanes, 1};
    RowSums last{};
    for (size_t row = 0;; ++row)
    {
        RowSums sums{};
        if (row != count)
        {
            uint8_t *input = at_row(run.input, row);
            uint8_t *target = at_row(run.values, row);
            if (_add != nullptr)
            {
                adding.input.data = input;
                adding.output.data = target;
                adding.first.shift = at_row(run.bias, row);
                adding.other.data = at_row(run.other, row);
                _add(adding);
                input = target;
                target = row + 1 != count ? at_row(run.input, row + 1) : input;
            }
            else if (_values == Input && row != 0)
            {
                target = at_row(run.output, row - 1);
            }
            sums = _sum(input, lanes, at_row(run.other, row), target);
        }
        if (row != 0 && !_write(at_row(run.values, row - 1), _constants, at_row(run.gamma, row - 1),
                                at_row(run.output, row - 1), at_row(run.beta, row - 1), last))
        {
            return row - 1;
        }
        if (row == count)
        {
            return count;
        }
        last = sums;
    }
}

SingleRows::Rest SingleRows::walk(const Invocation &invocation, const ApplyMethod &method, const Workspace &workspace,
                                  Range rows) const
{
    const Nest &items = invocation.pass.items;
    const size_t capacity = workspace.capacities().parameters;
    ParameterReader gamma(invocation, Gamma, method.gamma, Storage::F32, workspace.parameters(0), capacity);
    ParameterReader beta(invocation, Beta, method.beta, Storage::F32, workspace.parameters(1), capacity);
    const size_t step = _step->parameter;
    const size_t each = method.composes() ? 1 : _constants.lanes;
    const bool is_unbuffered = step == 0 || (method.reads_parameters_directly && step == each);
    const size_t longest = is_unbuffered ? rows.count : capacity / each;
    while (rows.count != 0)
    {
        Block run{{},
                  _step,
                  _constants.lanes,
                  std::min({rows.count, longest, items.axes[0].size - rows.first % items.axes[0].size})};
        items.advance(run.at, rows.first);
        const auto stream = [&](Operand operand)
        { return invocation.pass.has(operand) ? invocation.rows(operand, run) : Rows{}; };
        const auto parameter = [&](ParameterReader &reader, bool is_used)
        {
            return is_used ? rows_of(reader.read(run.at.parameter, each, step != 0 ? run.rows : 1, step),
                                     step != 0 ? each * sizeof(float) : 0)
                           : Rows{};
        };
        const Operand first = Prologue::first_addend(invocation.pass);
        const size_t done =
            normalize_run({stream(first), stream(first == Input ? ResidualBefore : Input), stream(InputBias),
                           stream(_values), stream(Output), parameter(gamma, method.has_parameters),
                           parameter(beta, method.has_parameters && !method.only_scales)},
                          run.rows);
        rows = {rows.first + done, rows.count - done};
        if (done != run.rows)
        {
            return {rows, std::min<size_t>(run.rows - done, 2)};
        }
    }
    return {rows, 0};
}
} // namespace normkit::cpu
