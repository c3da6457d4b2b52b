#include "src/c/Arrangement.h"

#include "src/c/Failure.h"
#include "src/c/Options.h"
#include "src/c/Shapes.h"
#include "src/core/plan/Refusal.h"

#include <algorithm>

namespace arm_compute::c
{
using namespace detail;

namespace
{
/// One of the caller's axes, or several merged, with each stream's stride in elements.
struct Dimension
{
    size_t size;
    std::array<size_t, num_streams> strides;
};
constexpr Dimension unit = {1, {1, 1, 1, 1, 1}};

[[noreturn]] void refuse_strides(const Status &refusal)
{
    throw Failure(NORMKIT_UNSUPPORTED_STRIDES, refusal.error_description());
}

/// Dimensions, fastest first.
class DimensionList
{
public:
    size_t size() const { return _size; }
    const Dimension &operator[](size_t index) const { return _dimensions[index]; }

    void append(const Dimension &dimension) { _dimensions[_size++] = dimension; }

    /// Keeps the list sorted by one stream's strides.
    void insert(const Dimension &dimension, Operand stream)
    {
        size_t index = _size++;
        for (; index > 0 && _dimensions[index - 1].strides[stream] > dimension.strides[stream]; --index)
        {
            _dimensions[index] = _dimensions[index - 1];
        }
        _dimensions[index] = dimension;
    }

    /// Merges each dimension that continues the one before it in all the streams.
    void merge(uint32_t streams)
    {
        const size_t count = _size;
        _size = std::min<size_t>(count, 1);
        for (size_t index = 1; index < count; ++index)
        {
            Dimension &last = _dimensions[_size - 1];
            bool continues = true;
            for (const Operand stream : OperandsIn(streams))
            {
                continues &= last.strides[stream] * last.size == _dimensions[index].strides[stream];
            }
            if (continues)
            {
                last.size *= _dimensions[index].size;
            }
            else
            {
                append(_dimensions[index]);
            }
        }
    }

    /// Appends those of `other` from `first` to before `last`, with dimensions of size 1 for any that it lacks.
    void take(const DimensionList &other, size_t first, size_t last)
    {
        for (size_t index = first; index < last; ++index)
        {
            append(index < other.size() ? other[index] : unit);
        }
    }

private:
    size_t _size = 0;
    std::array<Dimension, NORMKIT_MAX_RANK + max_dimensions> _dimensions;
};

/// Lays out the streams: the tensors that have the output's shape, or are broadcast to it.
class StreamArranger
{
public:
    StreamArranger(const normkit_options &options, const Arguments &tensors, const LayerAxes &axes,
                   LayerDescriptor &layer)
        : _options(options), _tensors(tensors), _axes(axes), _layer(layer),
          _streams(tensors.present() & stream_operands), _is_empty(axes.shape.product() == 0)
    {
        read_strides();
        sort_axes(find_lanes());
        if (axes.marks_channels)
        {
            place_channels();
        }
        else
        {
            place_marked_axes();
        }
        if (_placed.size() > max_dimensions)
        {
            refuse_gaps();
        }
    }

    DataLayout data_layout() const { return _data_layout; }

    void describe(Operand stream, size_t element_size, TensorShape &shape, Strides &strides) const
    {
        for (size_t index = 0; index < _placed.size(); ++index)
        {
            const size_t stride = _placed[index].strides[stream];
            // Only along the lanes does the plan need to be told that a factor is broadcast.
            shape[index] = index == 0 && stride == 0 && !_is_empty ? 1 : _placed[index].size;
            strides.set(index, stride * element_size);
        }
        shape.set_num_dimensions(_placed.size());
    }

private:
    static constexpr size_t no_axis = NORMKIT_MAX_RANK;
    static constexpr size_t max_spatial = 3;

    size_t rank() const { return _axes.shape.rank(); }
    bool is_per_sample() const { return _options.kind == NORMKIT_INSTANCE || _options.kind == NORMKIT_GROUP; }

    /// Whether a dense vector is indexed by the marked axes, or by the others, and so fixes their order.
    bool keeps_order(bool marked) const
    {
        const uint32_t parameters = set_of(Gamma, Beta);
        const uint32_t vectors = marked ? parameters : ~(parameters | stream_operands);
        return !_axes.marks_channels && (_tensors.present() & vectors) != 0;
    }

    /// In an empty tensor all are left at 0, so that any axes merge.
    void read_strides()
    {
        for (size_t axis = 0; axis < rank(); ++axis)
        {
            _given[axis] = {static_cast<size_t>(_axes.shape[axis]), {}};
        }
        for (const Operand stream : OperandsIn(_is_empty ? 0 : _streams))
        {
            const normkit_tensor &tensor = _tensors[stream];
            int64_t dense = 1;
            for (size_t own = tensor.rank, axis = rank(); own-- > 0 && axis-- > 0; dense *= tensor.shape[own])
            {
                const int64_t stride = tensor.shape[own] == 1      ? 0
                                       : tensor.strides != nullptr ? tensor.strides[own]
                                                                   : dense;
                if (stride < 0)
                {
                    refuse_strides(
                        refuse(_layer, "%s has a negative stride along axis %zu", name_of(_layer, tensor), own));
                }
                _given[axis].strides[stream] = stride;
            }
        }
    }

    bool is_contiguous(const Dimension &axis) const
    {
        uint32_t contiguous = 0;
        uint32_t broadcast = 0;
        for (const Operand stream : OperandsIn(_streams))
        {
            contiguous |= axis.strides[stream] == 1 ? set_of(stream) : 0;
            broadcast |= axis.strides[stream] == 0 ? set_of(stream) : 0;
        }
        const bool may_broadcast =
            _options.kind == NORMKIT_MULTIPLY && (broadcast == set_of(Input) || broadcast == set_of(ResidualBefore));
        return _is_empty || (contiguous | (may_broadcast ? broadcast : 0)) == _streams;
    }

    /// The axis that becomes dimension 0, or `no_axis` if that has size 1.
    size_t find_lanes() const
    {
        bool may_lead[2] = {true, true}; // An unmarked axis, and a marked one.
        bool has_unit_lanes = _given[rank() - 1].size == 1;
        for (size_t axis = rank(); axis-- > 0;)
        {
            const bool marked = _axes.is_marked(axis);
            if (_given[axis].size == 1)
            {
                has_unit_lanes |= marked && _axes.marks_channels;
                continue;
            }
            const bool is_batch = axis == 0 && !marked && is_per_sample();
            if (may_lead[marked] && !is_batch && is_contiguous(_given[axis]))
            {
                return axis;
            }
            may_lead[marked] = !keeps_order(marked);
        }
        if (!has_unit_lanes)
        {
            refuse_strides(refuse(_layer,
                                  "the tensors of shape %s have no common axis of stride 1 that it can walk along",
                                  _axes.shape.text().c_str()));
        }
        return no_axis;
    }

    void sort_axes(size_t lanes)
    {
        _has_marked_lanes = lanes != no_axis && _axes.is_marked(lanes);
        const Operand written = _tensors.has(Output) ? Output : Input;
        const bool has_batch = _axes.marks_channels && !_axes.is_marked(0) && lanes != 0;
        if (has_batch)
        {
            _batch.append(_given[0]);
        }
        // Sorting leaves the lanes first: only a stride of 0 is less than theirs.
        (_has_marked_lanes ? _marked : _others).append(lanes != no_axis ? _given[lanes] : unit);
        for (size_t axis = rank(); axis-- > (has_batch ? 1 : 0);)
        {
            const bool marked = _axes.is_marked(axis);
            DimensionList &list = marked ? _marked : _others;
            if (axis == lanes || _given[axis].size == 1)
            {
                continue;
            }
            if (keeps_order(marked) || _given[axis].strides[written] == 0)
            {
                list.append(_given[axis]);
            }
            else
            {
                list.insert(_given[axis], written);
            }
        }
        _others.merge(_streams);
        if (_options.kind != NORMKIT_LOCAL_RESPONSE)
        {
            _marked.merge(_streams);
        }
    }

    /// (channels, space, batch) or (space, channels, batch). Most layers treat space and the batch alike.
    void place_channels()
    {
        if (_others.size() > max_spatial && is_per_sample())
        {
            refuse_gaps();
        }
        _data_layout = _has_marked_lanes ? DataLayout::NDHWC : DataLayout::NCDHW;
        _placed.take(_marked, 0, _has_marked_lanes ? 1 : 0);
        _placed.take(_others, 0, max_spatial);
        _placed.take(_marked, 0, _has_marked_lanes ? 0 : 1);
        _placed.take(_others, max_spatial, _others.size());
        _placed.take(_batch, 0, _batch.size());
    }

    /// (marked, others), or (lanes, marked, others), which is where NCHW and NHWC put a window over space.
    void place_marked_axes()
    {
        const size_t first = _has_marked_lanes ? 0 : 1;
        const bool is_plane = _options.kind == NORMKIT_LOCAL_RESPONSE && _options.window == NORMKIT_OVER_PLANE;
        const size_t count = std::max<size_t>(_marked.size(), is_plane ? 2 : 1);
        _placed.take(_others, 0, first);
        _placed.take(_marked, 0, count);
        _placed.take(_others, first, _others.size());
        _data_layout = _has_marked_lanes ? DataLayout::NCHW : DataLayout::NHWC;
        if (normalizes_axes(_options.kind))
        {
            _layer.first_axis = first;
            _layer.num_axes = count;
        }
    }

    [[noreturn]] void refuse_gaps() const
    {
        refuse_strides(refuse(_layer, "the tensors of shape %s have gaps along more axes than it can walk",
                              _axes.shape.text().c_str()));
    }

    const normkit_options &_options;
    const Arguments &_tensors;
    const LayerAxes &_axes;
    LayerDescriptor &_layer;
    const uint32_t _streams;
    const bool _is_empty;

    std::array<Dimension, NORMKIT_MAX_RANK> _given; ///< In the caller's order.
    bool _has_marked_lanes = false;
    DimensionList _marked;
    DimensionList _others;
    DimensionList _batch;
    DimensionList _placed;
    DataLayout _data_layout = DataLayout::NCHW;
};

/// The number of elements in a vector, which must be dense.
size_t dense_count(const LayerDescriptor &layer, const normkit_tensor &tensor)
{
    const int64_t count = shape_of(tensor).product();
    int64_t dense = 1;
    for (size_t axis = tensor.strides != nullptr && count != 0 ? tensor.rank : 0; axis-- > 0;
         dense *= tensor.shape[axis])
    {
        if (tensor.shape[axis] != 1 && tensor.strides[axis] != dense)
        {
            refuse_strides(refuse(layer, "%s has strides %s; it must be dense", name_of(layer, tensor),
                                  Sizes(tensor.strides, tensor.rank).text().c_str()));
        }
    }
    return count;
}

void set_quantization(const normkit_tensor &tensor, TensorInfo &info)
{
    const QuantizationInfo &held = info.quantization_info();
    if (is_quantized(tensor) &&
        (held.empty() || held.uniform().scale != tensor.scale || held.uniform().offset != tensor.zero_point))
    {
        info.set_quantization_info({tensor.scale, tensor.zero_point});
    }
}
} // namespace

Operands<ITensorInfo> Arrangement::operands() const
{
    Operands<ITensorInfo> result{};
    for (const Operand operand : OperandsIn(present))
    {
        result[operand] = &infos[operand];
    }
    return result;
}

void arrange(const normkit_options &options, const Arguments &tensors, Arrangement &result)
{
    LayerDescriptor &layer = result.layer = describe(options, tensors.has(Mean) || tensors.has(Variance));
    const LayerAxes axes = check_shapes(options, layer, tensors);
    const StreamArranger streams(options, tensors, axes, layer);
    result.present = tensors.present();
    for (const Operand operand : OperandsIn(tensors.present()))
    {
        const normkit_tensor &tensor = tensors[operand];
        if (tensor.memory == NORMKIT_CL_MEM && options.backend != NORMKIT_BACKEND_OPENCL)
        {
            refuse(layer, "%s is a cl_mem; the CPU back end takes host pointers", name_of(layer, tensor))
                .throw_if_error();
        }
        const DataType type = data_type_of(tensor);
        const size_t element_size = data_size_from_type(type);
        TensorShape shape(1);
        Strides strides(element_size);
        if (operand < num_streams)
        {
            streams.describe(operand, element_size, shape, strides);
        }
        else
        {
            shape[0] = dense_count(layer, tensor);
        }
        TensorInfo &info = result.infos[operand];
        // The caller does not say where its buffer ends.
        info.init(shape, 1, type, strides, tensor.offset, PTRDIFF_MAX);
        info.set_data_layout(streams.data_layout());
        set_quantization(tensor, info);
    }
}
} // namespace arm_compute::c
