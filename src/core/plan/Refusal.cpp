#include "src/core/plan/Refusal.h"

#include <cstdarg>
#include <cstdio>

namespace arm_compute::detail
{
namespace
{
const char *layer_name(LayerKind kind)
{
    switch (kind)
    {
    case LayerKind::Batch:
    case LayerKind::BatchTraining:
        return "BatchNormalization";
    case LayerKind::Instance:
        return "InstanceNormalization";
    case LayerKind::Group:
        return "GroupNormalization";
    case LayerKind::Layer:
        return "LayerNormalization";
    case LayerKind::RMS:
        return "RMSNormalization";
    case LayerKind::L2:
        return "L2Normalize";
    case LayerKind::MeanStdDev:
        return "MeanStdDevNormalization";
    case LayerKind::PlanarYUV:
        return "NormalizePlanarYUV";
    case LayerKind::FuseBatch:
        return "FuseBatchNormalization";
    case LayerKind::LocalResponse:
        return "LocalResponseNormalization";
    case LayerKind::Activation:
        return "Activation";
    case LayerKind::Multiplication:
        return "PixelWiseMultiplication";
    }
    return "Unknown layer";
}
} // namespace

Status refuse(const LayerDescriptor &layer, const char *format, ...)
{
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    return {ErrorCode::RUNTIME_ERROR, std::string(layer_name(layer.kind)) + ": " + reason};
}

const char *operand_name(const LayerDescriptor &layer, Operand operand)
{
    struct Renaming
    {
        LayerKind kind;
        Operand operand;
        const char *name;
    };
    static constexpr Renaming renamings[] = {{LayerKind::Multiplication, Input, "input1"},
                                             {LayerKind::Multiplication, ResidualBefore, "input2"},
                                             {LayerKind::LocalResponse, ResidualBefore, "input_squared"},
                                             {LayerKind::PlanarYUV, Variance, "std"},
                                             {LayerKind::FuseBatch, Input, "input_weights"},
                                             {LayerKind::FuseBatch, Output, "fused_weights"}};
    static constexpr const char *names[num_operands] = {"input",
                                                        "output",
                                                        "residual_before",
                                                        "sum",
                                                        "residual_after",
                                                        "gamma",
                                                        "beta",
                                                        "mean",
                                                        "variance",
                                                        "saved_mean",
                                                        "saved_variance",
                                                        "running_mean",
                                                        "running_variance",
                                                        "input_bias",
                                                        "fused_bias"};

    for (const Renaming &renaming : renamings)
    {
        if (renaming.kind == layer.kind && renaming.operand == operand)
        {
            return renaming.name;
        }
    }
    return names[operand];
}

std::string shape_text(const TensorLayout &layout)
{
    size_t rank = max_dimensions;
    while (rank > 1 && layout.shape[rank - 1] == 1)
    {
        --rank;
    }
    std::string text = "(";
    for (size_t dimension = 0; dimension < rank; ++dimension)
    {
        text += std::to_string(layout.shape[dimension]) + (dimension + 1 < rank ? ", " : ")");
    }
    return text;
}
} // namespace arm_compute::detail
