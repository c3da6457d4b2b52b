#include "tests/support/CaseTensors.h"

#include "tests/support/Random.h"

#include <algorithm>

namespace arm_compute::test
{
namespace
{
DataType type_of(const Case &spec, Operand operand)
{
    switch (operand)
    {
    case Input:
    case ResidualBefore:
    case Sum:
        return spec.input_type;
    case Output:
        return spec.output_type;
    case ResidualAfter:
        return spec.residual_after_type == DataType::UNKNOWN ? spec.input_type : spec.residual_after_type;
    case SavedMean:
    case SavedVariance:
        return DataType::F32;
    default:
        // Each parameter has its own type, so some seeds mix them.
        return spec.seed % 3 == 2 && (operand + spec.seed / 3) % 2 == 0 ? DataType::F32 : spec.parameter_type;
    }
}

Sizes sizes_of(const Case &spec, Operand operand)
{
    const Grouping grouping(spec.layer, spec.sizes, spec.layout);
    if (operand >= num_streams)
    {
        return {operand == Gamma || operand == Beta ? grouping.num_parameters() : grouping.num_groups(), 1, 1, 1, 1, 1};
    }
    if (operand == Input || spec.second_sizes[0] == 0)
    {
        return spec.sizes;
    }
    return operand == ResidualBefore ? spec.second_sizes : broadcast(spec.sizes, spec.second_sizes);
}

/// Ordinary data just fits the input's range. The output's is narrow enough for some results to saturate.
QuantizationInfo quantization_of(const Case &spec, Operand operand)
{
    const DataType type = type_of(spec, operand);
    const int centre = ElementType(type).is_unsigned() ? 128 : 0;
    const int shift = type == DataType::QSYMM8 ? 0 : operand == Output ? 5 : -7;
    const float output_scale = spec.layer.kind == LayerKind::L2 && !spec.has(Beta) ? 0.004f : 0.02f;
    return is_data_type_float(type) ? QuantizationInfo()
                                    : QuantizationInfo(operand == Output ? output_scale : 0.053f, centre + shift);
}

/// In elements.
Sizes view_strides(const Sizes &sizes, bool may_repeat, Random &random)
{
    Sizes order{0, 1, 2, 3, 4, 5};
    if (random.below(4) == 0)
    {
        std::rotate(order.begin() + 1, order.begin() + 2 + random.below(2), order.end());
    }
    constexpr size_t gaps[] = {0, 0, 1, 3, 16};
    Sizes strides{};
    size_t reach = 1;
    for (const size_t dimension : order)
    {
        const bool repeats = dimension != 0 && may_repeat && random.below(12) == 0;
        reach += dimension == 0 || sizes[dimension] == 1 ? 0 : gaps[random.below(5)];
        strides[dimension] = repeats ? 0 : reach;
        reach *= std::max<size_t>(sizes[dimension], 1);
    }
    return strides;
}

Values stream_values(const Case &spec, Random &random)
{
    const Grouping grouping(spec.layer, spec.sizes, spec.layout);
    const std::vector<size_t> groups = grouping.groups();
    const size_t count = groups.size() / grouping.num_groups();
    std::vector<size_t> seen(grouping.num_groups());
    Values values(groups.size());
    for (size_t i = 0; i < values.size(); ++i)
    {
        values[i] = spec.data.value({seen[groups[i]]++, count, groups[i], random.noise()});
    }
    return values;
}

/// Given statistics are near the data's own, and everything else is of order one.
double single_value(const Case &spec, Operand operand, size_t index, Random &random)
{
    const auto typical = [&](double noise) { return spec.data.value({1, 3, index, noise}); };
    switch (operand)
    {
    case Mean:
        return typical(random.between(-0.2, 0.2));
    case Variance:
    {
        const double deviation = typical(1) - typical(0);
        const double spread = spec.layer.kind == LayerKind::PlanarYUV ? deviation : deviation * deviation;
        return (spread != 0 ? std::max(spread, 1e-37) : 1) * random.between(0.5, 2);
    }
    case Gamma:
        return random.between(0.5, 1.5) * (random.below(8) == 0 ? -1 : 1);
    case RunningVariance:
        return random.between(0.5, 2);
    default:
        return random.between(-1, 1);
    }
}

bool is_pure_output(Operand operand)
{
    return operand == Output || operand == Sum || operand == SavedMean || operand == SavedVariance ||
           operand == FusedBias;
}

bool describe_the_same(const ITensorInfo &a, const ITensorInfo &b)
{
    return a.tensor_shape() == b.tensor_shape() && a.strides_in_bytes() == b.strides_in_bytes() &&
           a.total_size() == b.total_size() && a.data_type() == b.data_type() && a.data_layout() == b.data_layout() &&
           a.offset_first_element_in_bytes() == b.offset_first_element_in_bytes();
}
} // namespace

CaseTensors::CaseTensors(const Case &spec)
{
    for (size_t index = 0; index < num_operands; ++index)
    {
        const auto operand = static_cast<Operand>(index);
        const Operand place = operand == Output ? spec.output_place : operand == Sum ? spec.sum_place : operand;
        if (spec.has(operand) && _tensors[place] == nullptr)
        {
            add(spec, place);
        }
        _all[operand] = spec.has(operand) ? _tensors[place].get() : nullptr;
    }
}

void CaseTensors::add(const Case &spec, Operand operand)
{
    Random random(uint64_t{spec.seed} * num_operands + operand);
    const Sizes sizes = sizes_of(spec, operand);
    const size_t count = product(sizes);
    const size_t element_size = data_size_from_type(type_of(spec, operand));
    const bool is_only_read = !is_pure_output(operand) && operand != spec.output_place && operand != spec.sum_place &&
                              (operand != Input || spec.has(Output));
    const Sizes view = view_strides(sizes, is_only_read, random);
    Strides strides;
    size_t span = element_size;
    for (size_t dimension = 0; dimension < sizes.size(); ++dimension)
    {
        strides.set(dimension, element_size * (spec.is_strided(operand) ? view[dimension] : product(sizes, dimension)));
        span += strides[dimension] * (sizes[dimension] - 1);
    }
    span = count == 0 ? 0 : span;

    // The margin also shows stray writes in a device's copy of the buffer. Both kinds leave the buffer's start aligned.
    const bool guards_end = spec.seed % 2 == 0;
    const size_t size = count == 0 ? 0 : (span + 127) / 64 * 64;
    TensorInfo info;
    info.init(shape_of(sizes), 1, type_of(spec, operand), strides, guards_end ? size - span : 0, size);
    info.set_data_layout(spec.layout).set_quantization_info(quantization_of(spec, operand));
    _memory[operand] =
        std::make_unique<GuardedMemory>(size, guards_end ? GuardedMemory::Edge::End : GuardedMemory::Edge::Start);
    _tensors[operand] = std::make_unique<BorrowedTensor>(info, count == 0 ? nullptr : _memory[operand]->data());
    if (count == 0 || is_pure_output(operand))
    {
        return;
    }
    const bool follows_data =
        operand == Input || (operand == ResidualBefore && spec.layer.kind != LayerKind::Multiplication);
    Values values = follows_data ? stream_values(spec, random) : Values();
    while (values.size() < count)
    {
        values.push_back(single_value(spec, operand, values.size(), random));
    }
    write_values(*_tensors[operand], values);
}

Operands<ITensor> CaseTensors::operands() const
{
    Operands<ITensor> operands{};
    std::copy(_all.begin(), _all.end(), operands.begin());
    return operands;
}

CaseTensors::Snapshot CaseTensors::snapshot() const
{
    Snapshot snapshot;
    for (size_t operand = 0; operand < num_operands; ++operand)
    {
        if (const auto &memory = _memory[operand])
        {
            snapshot.bytes[operand].assign(memory->data(), memory->data() + memory->size());
            snapshot.infos[operand] = *_tensors[operand]->info();
        }
    }
    return snapshot;
}

bool CaseTensors::is_written(const BorrowedTensor *tensor) const
{
    const auto written = {_all[Output] != nullptr ? Output : Input,
                          _all[FusedBias] != nullptr ? FusedBias : Bias,
                          Sum,
                          SavedMean,
                          SavedVariance,
                          RunningMean,
                          RunningVariance};
    return std::any_of(written.begin(), written.end(), [&](Operand operand) { return _all[operand] == tensor; });
}

std::string CaseTensors::changes_since(Snapshot before, bool spare_outputs) const
{
    for (size_t operand = 0; operand < num_operands; ++operand)
    {
        const BorrowedTensor *tensor = _tensors[operand].get();
        if (tensor == nullptr)
        {
            continue;
        }
        const std::string name = name_of(static_cast<Operand>(operand));
        if (!describe_the_same(*tensor->info(), before.infos[operand]))
        {
            return name + "'s info has changed";
        }
        std::vector<uint8_t> &bytes = before.bytes[operand];
        const uint8_t *now = _memory[operand]->data();
        if (spare_outputs && is_written(tensor) && tensor->buffer() == now)
        {
            TensorInfo rows = *tensor->info();
            const size_t row_size = rows.dimension(0) * rows.element_size();
            rows.init(TensorShape(rows.tensor_shape()).set(0, 1), 1, rows.data_type(), Strides(rows.strides_in_bytes()),
                      rows.offset_first_element_in_bytes(), rows.total_size());
            for (const size_t offset : element_offsets(rows))
            {
                std::copy_n(now + offset, row_size, bytes.data() + offset);
            }
        }
        if (!std::equal(bytes.begin(), bytes.end(), now))
        {
            const auto byte = std::mismatch(bytes.begin(), bytes.end(), now).first - bytes.begin();
            return name + "'s buffer has changed at byte " + std::to_string(byte) + "; its first element is at " +
                   std::to_string(tensor->info()->offset_first_element_in_bytes());
        }
    }
    return {};
}
} // namespace arm_compute::test
