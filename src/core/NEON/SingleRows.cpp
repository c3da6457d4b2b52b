#include "src/core/NEON/SingleRows.h"

#include "src/core/NEON/Prologue.h"

namespace normkit::cpu
{
namespace
{
/// With more rows, the general driver's set-up costs less than waiting for each row's square root does. Modelled on
/// Cortex-A55.
constexpr size_t max_rows = 8;
constexpr OperandSet taken_operands = set_of(Input, Output, ResidualBefore, Sum, Gamma, Beta);
} // namespace

SingleRows::SingleRows(const Kernels &kernels, const Pass &pass, const ApplyMethod &method)
    : _constants{pass.deviation, 1.f / static_cast<float>(pass.group_size), method.reach, pass.lanes.size, nullptr},
      _count(pass.items.count), _step(&pass.items.axes[0].step)
{
    const Storage storage = pass.encodings[Input].storage;
    const bool is_few_rows = _count <= max_rows && pass.items.rank <= 1 && pass.rows.rank == 0 &&
                             pass.lanes.size >= max_width && pass.lanes.size <= max_summed_lanes;
    if (!is_few_rows || pass.statistics != Statistics::Measured || pass.traversal != Traversal::Along ||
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
} // namespace normkit::cpu
