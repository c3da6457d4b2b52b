#include "src/core/plan/Indexing.h"

#include <algorithm>

namespace normkit
{
namespace
{
/// One way to hold a value for each position along some of the output's axes.
class Form
{
public:
    enum Channels
    {
        AsTheyAre, ///< With the output's channel axes, if `axes` has them.
        Flattened, ///< With one axis for all the channels.
        Grouped    ///< With one axis for the groups.
    };

    Form(const Description &layer, AxisSet axes, Channels channels)
        : _layer(layer), _channels(channels), _lowest_channel(layer.channels & -layer.channels),
          _axes(channels == AsTheyAre ? axes : (axes & ~layer.channels) | _lowest_channel)
    {
    }

    /// The sizes of its axes, side by side.
    Shape compact_shape() const
    {
        Shape shape;
        for (AxisSet left = _axes; left != 0; left &= left - 1)
        {
            shape.append(size(__builtin_ctz(left)));
        }
        _layer.tidy(shape);
        return shape;
    }

    bool fits(const View &view, bool may_be_flat, Indexing &indexing) const
    {
        const bool is_flat = may_be_flat && is_one_run(view) && view.count == count();
        const bool is_compact = is_flat || view.shape == compact_shape();
        if (!is_compact && !lines_up(view))
        {
            return false;
        }
        indexing = {};
        size_t flat_stride = view.shape.rank != 0 ? view.stride(view.shape.rank - 1) : 0;
        size_t position = 0;
        for (AxisSet left = _axes; left != 0; left &= left - 1, ++position)
        {
            const size_t axis = __builtin_ctz(left);
            indexing.strides[axis] = is_flat ? flat_stride : view.stride(is_compact ? position : axis);
            flat_stride *= size(axis);
        }
        if (_layer.channels != 0)
        {
            join_channels(view, indexing);
        }
        return true;
    }

private:
    size_t size(size_t axis) const
    {
        if (_channels == AsTheyAre || !contains(_lowest_channel, axis))
        {
            return contains(_axes, axis) ? _layer.shape[axis] : 1;
        }
        return _channels == Grouped ? _layer.options.num_groups : count_channels(_layer);
    }

    size_t count() const
    {
        size_t product = 1;
        for (AxisSet left = _axes; left != 0; left &= left - 1)
        {
            product *= size(__builtin_ctz(left));
        }
        return product;
    }

    /// ACL's shapes such as (1, 15) count too, unless they could as well be said of another of the output's axes.
    bool is_one_run(const View &view) const
    {
        const size_t last = view.shape.rank - 1;
        return view.shape.rank <= 1 ||
               (_layer.style == ShapeStyle::Acl && view.shape[last] == view.count && _layer.shape[last] != view.count);
    }

    /// Whether its axes are where the output has them, with axes of size 1 between.
    bool lines_up(const View &view) const
    {
        bool is_equal = true;
        for (size_t axis = 0; is_equal && axis < max_rank; ++axis)
        {
            is_equal = view.shape[axis] == size(axis);
        }
        return is_equal;
    }

    void join_channels(const View &view, Indexing &indexing) const
    {
        size_t stride = 0;
        size_t inner = 1;
        for (AxisSet left = _axes & _layer.channels; left != 0; left &= left - 1)
        {
            const size_t axis = __builtin_ctz(left);
            stride = inner == 1 ? indexing.strides[axis] : stride;
            if (size(axis) > 1 && indexing.strides[axis] != stride * inner)
            {
                _layer.refuse_strides("%s has gaps between its channel axes", _layer.name_of(view.operand));
            }
            inner *= size(axis);
        }
        indexing.per_channel = _channels == Grouped ? 0 : stride;
        indexing.per_group = _channels == Grouped ? stride : 0;
    }

    const Description &_layer;
    Channels _channels;
    AxisSet _lowest_channel;
    AxisSet _axes;
};

Form statistics_form(const Description &layer)
{
    return {layer, layer.channels | layer.kept, layer.options.kind == Kind::Group ? Form::Grouped : Form::Flattened};
}

Form parameter_form(const Description &layer)
{
    const bool has_channels = layer.channels != 0;
    return {layer, has_channels ? layer.channels : layer.reduced, has_channels ? Form::Flattened : Form::AsTheyAre};
}

bool broadcasts(const Description &layer, const View &view, Indexing &indexing)
{
    indexing.per_channel = indexing.per_group = 0;
    for (size_t axis = 0; axis < std::max(view.shape.rank, layer.shape.rank); ++axis)
    {
        if (view.shape[axis] != 1 && view.shape[axis] != layer.shape[axis])
        {
            return false;
        }
        indexing.strides[axis] = view.stride(axis);
    }
    return true;
}

/// The forms besides one value for each channel: for each sample too, for each group, or one for all.
bool fits_other_channel_form(const Description &layer, const View &view, Indexing &indexing)
{
    const AxisSet per_sample = layer.channels | layer.kept;
    const bool is_response_gamma =
        layer.options.kind == Kind::GlobalResponse && (view.operand == Gamma || view.operand == GammaGradient);
    const auto fits = [&](AxisSet axes, Form::Channels channels)
    { return Form(layer, axes, channels).fits(view, false, indexing); };
    return fits(layer.channels, Form::AsTheyAre) ||
           (layer.options.kind != Kind::FuseBatch && !is_response_gamma &&
            (fits(per_sample, Form::Flattened) || fits(per_sample, Form::AsTheyAre) ||
             (layer.options.kind == Kind::Group && (parameter_operands & set_of(view.operand)) != 0 &&
              (fits(layer.channels, Form::Grouped) || fits(per_sample, Form::Grouped))) ||
             (layer.style == ShapeStyle::NumPy && fits(0, Form::AsTheyAre))));
}

[[noreturn]] void refuse_shape(const Description &layer, const View &view, const Shape &wanted, const char *verb)
{
    layer.refuse("%s has shape %s; it must %s %s", layer.name_of(view.operand), layer.text_of(view.shape).c_str(), verb,
                 layer.text_of(wanted).c_str());
}

void index_parameter(const Description &layer, const View &view, Indexing &indexing)
{
    const bool has_channels = layer.channels != 0;
    const bool only_broadcasts = layer.style == ShapeStyle::AclBroadcasting;
    const Form plain = parameter_form(layer);
    if (!only_broadcasts && plain.fits(view, true, indexing))
    {
        return;
    }
    const bool may_broadcast = !has_channels && layer.style != ShapeStyle::Acl;
    if (has_channels ? fits_other_channel_form(layer, view, indexing)
                     : may_broadcast && broadcasts(layer, view, indexing))
    {
        return;
    }
    const Shape usual = plain.compact_shape();
    if (only_broadcasts || (may_broadcast && view.shape.rank > usual.rank))
    {
        refuse_shape(layer, view, layer.shape, "broadcast to");
    }
    refuse_shape(layer, view, usual, "have shape");
}
} // namespace

size_t count_channels(const Description &layer)
{
    size_t channels = 1;
    for (AxisSet left = layer.channels; left != 0; left &= left - 1)
    {
        channels *= layer.shape[__builtin_ctz(left)];
    }
    return channels;
}

Shape statistics_shape(const Description &layer)
{
    return statistics_form(layer).compact_shape();
}

Shape parameter_shape(const Description &layer)
{
    return parameter_form(layer).compact_shape();
}

void find_indexing(const Description &layer, const View &view, Indexing &indexing)
{
    if (operand_rules[view.operand].shape == OperandRule::LikeParameters)
    {
        return index_parameter(layer, view, indexing);
    }
    // Channels with no batch before them may still have their statistics as [1, C].
    const bool lacks_batch = layer.rule().axes == KindRule::ChannelsOfSamples && layer.kept == 0;
    const Form with_batch(layer, layer.channels | axes_from(std::min(layer.shape.rank, max_rank - 1), 1),
                          layer.options.kind == Kind::Group ? Form::Grouped : Form::Flattened);
    if (!statistics_form(layer).fits(view, true, indexing) &&
        !(lacks_batch && with_batch.fits(view, false, indexing)) &&
        (layer.options.kind == Kind::Group ||
         !Form(layer, layer.channels | layer.kept, Form::AsTheyAre).fits(view, false, indexing)))
    {
        refuse_shape(layer, view, statistics_shape(layer), "have shape");
    }
}
} // namespace normkit
