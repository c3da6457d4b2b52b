#include "tools/Tensors.h"

namespace normkit::cli
{
namespace
{
/// The job's `axes` as the library takes them, one bit each.
uint32_t axis_set(const std::vector<int32_t> &axes, const Shape &shape)
{
    const auto rank = static_cast<int32_t>(shape.size());
    uint32_t set = 0;
    for (const int32_t axis : axes)
    {
        const uint32_t bit = axis >= -rank && axis < rank ? 1U << (axis + rank) % rank : 0;
        require((bit & ~set) != 0,
                "--axes has " + std::to_string(axis) + "; it must name different axes of shape " + format_shape(shape));
        set |= bit;
    }
    return set;
}

/// Normalized values would be lost in integers at an arbitrary scale, so such an output needs one to be named.
normkit_type choose_output_type(const Job &job, normkit_type input)
{
    const bool is_dynamic = job.writes.count(NORMKIT_SCALES) != 0;
    const bool has_scale =
        is_dynamic || job.quantizations.at(NORMKIT_OUTPUT).scale || job.reads.count(NORMKIT_OUTPUT_SCALES) != 0;
    const normkit_type type = job.output_type.value_or(is_dynamic                        ? NORMKIT_S8
                                                       : is_integer(input) && !has_scale ? NORMKIT_F32
                                                                                         : input);
    require(!is_integer(type) || has_scale,
            "an output of type " + std::string(element_types[type].name) + " needs --output-scale");
    return type;
}

/// The library refuses an input or an axis that does not allow it.
Shape shape_of_output(const normkit_options &options, const Arrays &arrays)
{
    Shape shape = arrays.at(NORMKIT_INPUT).shape;
    const auto rank = static_cast<int32_t>(shape.size());
    if (options.kind == NORMKIT_PIXELS && options.axis >= -rank && options.axis < rank)
    {
        shape.pop_back();
        shape.insert(shape.begin() + (options.axis + rank) % rank, 3);
    }
    return options.kind == NORMKIT_MULTIPLY ? broadcast(shape, arrays.at(NORMKIT_FACTOR).shape) : shape;
}

Shape shape_of_scales(Shape output, int32_t block_size)
{
    if (!output.empty())
    {
        require(block_size == 0 || output.back() % block_size == 0, "--block-size is " + std::to_string(block_size) +
                                                                        "; it must divide the last axis of " +
                                                                        format_shape(output));
        output.back() = block_size != 0 ? output.back() / block_size : 1;
    }
    return output;
}

Shape shape_of_statistics(const normkit_options &options, const std::vector<normkit_tensor> &views)
{
    int64_t sizes[NORMKIT_MAX_RANK];
    int32_t rank = 0;
    check(normkit_get_statistics_shape(&options, views.data(), views.size(), sizes, &rank));
    return {sizes, sizes + rank};
}

const TensorFile &file_of(const Job &job, normkit_role role)
{
    return (job.reads.count(role) != 0 ? job.reads : job.writes).at(role);
}

/// Gives integers their scales, and turns parameters into F32.
void interpret(const Job &job, normkit_role role, Array &array)
{
    array.quantization = job.quantizations.count(role) != 0 ? job.quantizations.at(role) : Quantization{};
    require(is_integer(array.type) || !(array.quantization.scale || array.quantization.zero_point),
            file_of(job, role).option + " has type " + std::string(element_types[array.type].name) +
                "; only integers take a scale or a zero point");
    const bool takes_any_float = role == NORMKIT_INPUT_BIAS || role == NORMKIT_GATE;
    array = role <= NORMKIT_RESIDUAL_AFTER || (takes_any_float && !is_integer(array.type)) ? array : array.as_f32();
}

/// The library knows which types each layer takes, so it is asked again as one array after another becomes F32.
void widen_until_accepted(const Job &job, const normkit_options &options, Arrays &arrays)
{
    const auto has = [&](normkit_role role) { return arrays.count(role) != 0; };
    const auto validate = [&] { return normkit_validate(&options, views_of(job, arrays).data(), arrays.size()); };
    // Pixels must be bytes, and only the layer knows how an array of scales lines up with its integers.
    const bool keeps_input = options.kind == NORMKIT_PIXELS || has(NORMKIT_INPUT_SCALES);
    for (const normkit_role role : {NORMKIT_INPUT, NORMKIT_RESIDUAL_BEFORE, NORMKIT_RESIDUAL_AFTER})
    {
        if (!keeps_input && has(role) && validate() != NORMKIT_OK)
        {
            arrays.at(role) = arrays.at(role).as_f32();
        }
    }
    if (!has(NORMKIT_OUTPUT_SCALES) && !has(NORMKIT_SCALES) && validate() != NORMKIT_OK)
    {
        arrays.at(NORMKIT_OUTPUT) = {NORMKIT_F32, arrays.at(NORMKIT_OUTPUT).shape};
    }
    check(validate());
}
} // namespace

normkit_type prepare_tensors(const Job &job, normkit_options &options, Arrays &arrays)
{
    const Array &input = arrays.at(NORMKIT_INPUT);
    const normkit_type output_type = choose_output_type(job, input.type);
    options.axes = axis_set(job.axes, input.shape);
    arrays.emplace(NORMKIT_OUTPUT, Array{output_type, shape_of_output(options, arrays)});
    for (auto &[role, array] : arrays)
    {
        interpret(job, role, array);
    }
    const auto make_room = [&](normkit_role role, normkit_type type, const auto &shape)
    {
        if (job.writes.count(role) != 0)
        {
            const size_t count = arrays.emplace(role, Array{type, shape()}).first->second.element_count();
            // The library writes nothing for an empty input.
            require(input.element_count() != 0 || count == 0, "INPUT has shape " + format_shape(input.shape) +
                                                                  ", and no element from which to compute " +
                                                                  job.writes.at(role).option);
        }
    };
    make_room(NORMKIT_SCALES, NORMKIT_F32, [&] { return shape_of_scales(input.shape, job.block_size); });
    make_room(NORMKIT_FUSED_BIAS, NORMKIT_F32, [&] { return Shape(1, arrays.at(NORMKIT_MEAN).element_count()); });
    widen_until_accepted(job, options, arrays);

    const auto residual = arrays.find(NORMKIT_RESIDUAL_BEFORE);
    const bool shares_type = residual == arrays.end() || residual->second.type == input.type;
    const auto statistics = [&] { return shape_of_statistics(options, views_of(job, arrays)); };
    make_room(NORMKIT_SUM, shares_type ? input.type : NORMKIT_F32, [&] { return input.shape; });
    make_room(NORMKIT_SAVED_MEAN, NORMKIT_F32, statistics);
    make_room(NORMKIT_SAVED_VARIANCE, NORMKIT_F32, statistics);
    return output_type;
}

void share_input_with_output(const Job &job, Arrays &arrays)
{
    const Array &input = arrays.at(NORMKIT_INPUT);
    Array &output = arrays.at(NORMKIT_OUTPUT);
    if (output.type == input.type && output.shape == input.shape && !is_integer(input.type) && job.repeat == 0)
    {
        output.buffer = input.buffer;
    }
}

std::vector<normkit_tensor> views_of(const Job &job, const Arrays &arrays)
{
    std::vector<normkit_tensor> views;
    for (const auto &[role, array] : arrays)
    {
        views.push_back(array.view(role, file_of(job, role).option.c_str()));
    }
    return views;
}
} // namespace normkit::cli
