#include "src/core/NEON/vector/NeonHalves.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
namespace
{
/// A residual after the norm would take a fifth rounding, and so would an activation after parameters by lane.
constexpr bool is_fused_in_halves(Form form, Centring centring, Epilogue last)
{
    if (centring == Centring::None || form == Form::RowThenLane || form == Form::LaneThenRow)
    {
        return last == Epilogue::None && form != Form::LaneThenRow &&
               (centring != Centring::None || form != Form::Packed);
    }
    return last < Epilogue::AddClamp;
}

/// P is the type of the parameters, and V a vector of them.
template <typename P, typename V>
void add_kernels_for_parameters(HalfKernels &kernels)
{
    constexpr size_t type = storage_of<P>;
    kernels.decode[type] = map<P, F16, Scaler<Form::Row, Centring::Pivoted>, Epilogue::None>;
    kernels.are_fit[type] = are_fit_parameters<V>;
    kernels.write_row[type][at(RowForm::Plain)] = write_half_row<F16, RowForm::Plain>;
    kernels.write_row[type][at(RowForm::Centred)] = write_half_row<F16, RowForm::Centred>;
    kernels.write_row[type][at(RowForm::Gamma)] = write_half_row<P, RowForm::Gamma>;
    kernels.write_row[type][at(RowForm::CentredGammaAndBeta)] = write_half_row<P, RowForm::CentredGammaAndBeta>;
}
} // namespace

void add_fp16_kernels(Kernels &kernels)
{
    add_row_sums<F16, true>(kernels);
    for_each_fusion(
        [&](auto form, auto centring, auto last)
        {
            if constexpr (is_fused_in_halves(Form(form.value), Centring(centring.value), Epilogue(last.value)))
            {
                kernels.halves.fused[form.value][centring.value][last.value] =
                    map<F16, F16, Scaler<Form(form.value), Centring(centring.value), Halves>, Epilogue(last.value)>;
            }
        });
    kernels.halves.compose = compose_halves;
    add_kernels_for_parameters<float, Vector>(kernels.halves);
    add_kernels_for_parameters<F16, Halves>(kernels.halves);
}
} // namespace normkit::cpu
