#include "src/core/NEON/SingleRows.h"

#include "src/core/NEON/Prologue.h"

namespace normkit::cpu
{
namespace
{
/// Many rows are taken singly from this length on. With 8 or 16 floats to a vector that was timed, on AMD Zen 5, where
/// it saves a fifth. With 4 it is where starting each row adds no more than a hundredth to NEON's instructions.
constexpr size_t long_row_for_wide_vectors = 256;
constexpr size_t long_row_for_narrow_vectors = 2048;
constexpr OperandSet taken_operands = set_of(Input, Output, ResidualBefore, Sum, Gamma, Beta);
} // namespace

SingleRows::SingleRows(const Kernels &kernels, const Pass &pass, const Tiling &tiling, const ApplyMethod &method)
    : _constants{pass.deviation, 1.f / static_cast<float>(pass.group_size), method.reach, pass.lanes.size, nullptr},
      _count(pass.items.count), _step(&pass.items.axes[0].step)
{
    const Storage storage = pass.encodings[Input].storage;
    const size_t long_row = kernels.width > 4 ? long_row_for_wide_vectors : long_row_for_narrow_vectors;
    // Narrower types are bound by their conversions, and tensors that come from memory gain more from prefetching.
    const bool are_long = pass.lanes.size >= long_row && storage == Storage::F32 && !tiling.exceeds_cache();
    const bool is_suited = (is_few() || are_long) && pass.items.rank <= 1 && pass.rows.rank == 0 &&
                           pass.lanes.size >= max_width && pass.lanes.size <= max_summed_lanes;
    if (!is_suited || pass.statistics != Statistics::Measured || pass.traversal != Traversal::Along ||
        (pass.operands & ~taken_operands) != 0 || !is_float(storage) || method.fused[0] == nullptr ||
        method.activation.epilogue != Epilogue::None || method.only_scales == pass.is_centred)
    {
        return;
    }
    if (pass.norm != Norm::L2 || pass.encodings[Output].storage != storage ||
        (pass.has(ResidualBefore) && !Prologue::is_plain_addition(pass)))
    {
        return;
    }
    RowForm form = pass.is_centred ? RowForm::Centred : RowForm::Plain;
    const Storage type = pass.has(Gamma) ? pass.encodings[Gamma].storage : Storage::F32;
    if (method.has_parameters)
    {
        const bool adds_one = !pass.is_centred && method.gamma.pivot == -1.f && method.gamma.scale == 1.f;
        const bool has_like_beta = ParameterReader::is_direct(pass, Beta, method.beta, type);
        if (method.form != Form::RowThenLane || _step->parameter != 0 || (type != Storage::F32 && type != storage) ||
            !(adds_one || ParameterReader::is_direct(pass, Gamma, method.gamma, type)) ||
            has_like_beta != pass.is_centred)
        {
            return;
        }
        form = pass.is_centred ? RowForm::CentredGammaAndBeta : adds_one ? RowForm::OnePlusGamma : RowForm::Gamma;
    }
    const bool adds = pass.has(ResidualBefore);
    _values = !adds ? Input : pass.has(Sum) ? Sum : Output;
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
} // namespace normkit::cpu
