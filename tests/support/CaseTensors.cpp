#include "tests/support/CaseTensors.h"

#include "tests/support/Random.h"

#include <algorithm>

namespace arm_compute::test
{
namespace
{
/// Of 8-bit input. 16-bit steps are 256 times finer.
constexpr float input_step = 0.053f;

bool is_frame(const Case &spec, Operand operand)
{
    return spec.layer.kind == LayerKind::Pixels && operand == Input;
}

bool is_pure_output(Operand operand)
{
    return operand == Output || operand == Sum || operand == SavedMean || operand == SavedVariance ||
           operand == FusedBias || operand == Scales ||
           std::count(std::begin(written_gradients), std::end(written_gradients), operand) != 0;
}

Sizes sizes_of(const Case &spec, Operand operand)
{
    if (spec.own_shapes.count(operand) != 0)
    {
        return spec.own_shapes.at(operand);
    }
    if (primal_of(operand) != operand)
    {
        return sizes_of(spec, primal_of(operand));
    }
    Sizes sizes = spec.sizes;
    if (is_frame(spec, operand))
    {
        const size_t channel_dimension = dimension_of('C', spec.layout);
        std::rotate(sizes.begin(), sizes.begin() + channel_dimension, sizes.begin() + channel_dimension + 1);
        sizes[0] = spec.pixel_bytes;
        return sizes;
    }
    if (operand == Scales)
    {
        return spec.sizes_along(~size_t{1});
    }
    if (operand >= num_streams)
    {
        const Grouping grouping(spec.layer, sizes, spec.layout);
        const bool is_parameter =
            operand == Gamma || operand == Beta || operand == InputScales || operand == OutputScales;
        return sizes_from({is_parameter ? grouping.num_parameters() : grouping.num_groups()});
    }
    if (operand == Input || spec.second_sizes[0] == 0)
    {
        return sizes;
    }
    return operand == ResidualBefore ? spec.second_sizes : broadcast(sizes, spec.second_sizes);
}

/// Ordinary data just fits the input's range. The output's is narrow enough for some results to saturate.
QuantizationInfo quantization_of(const Case &spec, Operand operand)
{
    const DataType type = spec.type_of(operand);
    if (is_data_type_float(type) || (is_frame(spec, operand) && type == DataType::U8))
    {
        return {};
    }
    const int num_codes = ElementType(type).num_codes();
    const int centre = ElementType(type).is_unsigned() ? num_codes / 2 : 0;
    const bool is_symmetric = type == DataType::QSYMM8 || type == DataType::QSYMM8_PER_CHANNEL ||
                              type == DataType::QSYMM16 || (operand == Output && spec.has(Scales));
    const int shift = is_symmetric ? 0 : operand == Output ? 5 : -7;
    const float output_step = spec.layer.kind == LayerKind::L2 && !spec.has(Beta) ? 0.004f : 0.02f;
    return {(operand == Output ? output_step : input_step) * 256 / num_codes, centre + shift};
}

/// In elements. The first `num_dense` dimensions have no gaps.
Sizes view_strides(const Sizes &sizes, size_t num_dense, bool may_repeat, Random &random)
{
    Sizes order{0, 1, 2, 3, 4, 5};
    if (random.below(4) == 0)
    {
        std::rotate(order.begin() + num_dense, order.begin() + num_dense + 1 + random.below(2), order.end());
    }
    constexpr size_t gaps[] = {0, 0, 1, 3, 16};
    Sizes strides{};
    size_t reach = 1;
    for (const size_t dimension : order)
    {
        const bool repeats = dimension >= num_dense && may_repeat && random.below(12) == 0;
        reach += dimension < num_dense || sizes[dimension] == 1 ? 0 : gaps[random.below(5)];
        strides[dimension] = repeats ? 0 : reach;
        reach *= std::max<size_t>(sizes[dimension], 1);
    }
    return strides;
}

/// Pixels lie side by side in a row. At times a frame's three bytes are a view of four, whose last does not exist.
Sizes view_strides(const Case &spec, Operand operand, Random &random)
{
    if (spec.own_strides.count(operand) != 0)
    {
        return spec.own_strides.at(operand);
    }
    Sizes sizes = sizes_of(spec, operand);
    const bool is_interleaved =
        is_frame(spec, operand) || (spec.layer.kind == LayerKind::Pixels && dimension_of('C', spec.layout) == 0);
    sizes[0] = is_frame(spec, operand) && random.below(2) == 0 ? 4 : sizes[0];
    const bool is_only_read = !is_pure_output(operand) && operand != RunningMean && operand != RunningVariance &&
                              operand != spec.output_place && operand != spec.sum_place &&
                              (operand != Input || spec.has(Output) || spec.has(OutputGradient));
    const bool is_free = (operand == OutputGradient || operand == SumGradient) && is_only_read && random.below(2) == 0;
    return view_strides(sizes, is_interleaved ? 2 : is_free ? 0 : 1, is_only_read, random);
}

Values stream_values(const Case &spec, Random &random)
{
    const Grouping grouping(spec.layer, sizes_of(spec, Input), is_frame(spec, Input) ? DataLayout::NHWC : spec.layout);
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

/// Given statistics are near the data's own, a bias is as large as its spread, and everything else is of order one.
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
        const bool is_root = spec.layer.kind == LayerKind::PlanarYUV || spec.layer.kind == LayerKind::Pixels;
        const double spread = is_root ? deviation : deviation * deviation;
        return (spread != 0 ? std::max(spread, 1e-37) : 1) * random.between(0.5, 2);
    }
    case InputBias:
        return (typical(1) - typical(0)) * random.between(-1, 1);
    case Gate:
        return 2.5 * random.noise();
    case InputScales:
    case OutputScales:
    {
        const double step = quantization_of(spec, operand == InputScales ? Input : Output).uniform().scale;
        return step * random.between(0.5, 2);
    }
    case Gamma:
        return random.between(0.5, 1.5) * (random.below(8) == 0 ? -1 : 1);
    case OutputGradient:
        return 0.3 + random.noise();
    case RunningVariance:
        return random.between(0.5, 2);
    default:
        return random.between(-1, 1);
    }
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
        const Operand place = spec.place_of(operand);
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
    const size_t element_size = data_size_from_type(spec.type_of(operand));
    const Sizes view = view_strides(spec, operand, random);
    const bool is_view = spec.is_strided(operand) || spec.own_strides.count(operand) != 0;
    Strides strides;
    size_t span = element_size;
    for (size_t dimension = 0; dimension < sizes.size(); ++dimension)
    {
        strides.set(dimension, element_size * (is_view ? view[dimension] : product(sizes, dimension)));
        span += strides[dimension] * (sizes[dimension] - 1);
    }
    span = count == 0 ? 0 : span;

    // The margin also shows stray writes in a device's copy of the buffer. Both kinds leave the buffer's start aligned.
    const bool guards_end = spec.seed % 2 == 0;
    const size_t size = count == 0 ? 0 : (span + 127) / 64 * 64;
    TensorInfo info;
    info.init(shape_of(sizes), 1, spec.type_of(operand), strides, guards_end ? size - span : 0, size);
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
    const auto own = spec.own_data.find(operand);
    Values values = follows_data && own == spec.own_data.end() ? stream_values(spec, random) : Values();
    while (values.size() < count)
    {
        values.push_back(own != spec.own_data.end() ? own->second.value({values.size(), count, 0, random.noise()})
                                                    : single_value(spec, operand, values.size(), random));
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
    const auto is_it = [&](Operand operand) { return _all[operand] == tensor; };
    if (_all[OutputGradient] != nullptr)
    {
        return std::any_of(std::begin(written_gradients), std::end(written_gradients), is_it);
    }
    const auto written = {_all[Output] != nullptr ? Output : Input,
                          _all[FusedBias] != nullptr ? FusedBias : Bias,
                          Sum,
                          SavedMean,
                          SavedVariance,
                          RunningMean,
                          RunningVariance,
                          Scales};
    return std::any_of(written.begin(), written.end(), is_it);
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
