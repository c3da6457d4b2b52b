#include "tools/Tensors.h"

#include "tools/Centring.h"
#include "tools/Npy.h"

#include <algorithm>

namespace normkit::cli
{
namespace
{
/// Whether a file of this type goes to the library as it is. The others are read as F32.
bool keeps_type(normkit_role role, normkit_type type)
{
    const bool takes_any_float = role == NORMKIT_INPUT_BIAS || role == NORMKIT_GATE;
    return role <= NORMKIT_RESIDUAL_AFTER || type == NORMKIT_F32 || (takes_any_float && !is_quantized(type));
}

/// The job's `axes` as the library takes them, one bit each.
uint32_t axis_set(const std::vector<int32_t> &axes, const Shape &shape)
{
    const auto rank = static_cast<int32_t>(shape.size());
    uint32_t set = 0;
    for (const int32_t axis : axes)
    {
        const uint32_t bit = axis >= -rank && axis < rank ? 1U << (axis < 0 ? axis + rank : axis) : 0;
        if (bit == 0 || (set & bit) != 0)
        {
            throw std::runtime_error("--axes has " + std::to_string(axis) + "; it must name different axes of shape " +
                                     format_shape(shape));
        }
        set |= bit;
    }
    return set;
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
    if (output.empty())
    {
        return output;
    }
    if (block_size != 0 && output.back() % block_size != 0)
    {
        throw std::runtime_error("--block-size is " + std::to_string(block_size) +
                                 "; it must divide the last axis of " + format_shape(output));
    }
    output.back() = block_size != 0 ? output.back() / block_size : 1;
    return output;
}

/// Normalized values would be lost in integers at an arbitrary scale, so such an output needs one to be named.
normkit_type choose_output_type(const Job &job, normkit_type input_type)
{
    if (job.writes.count(NORMKIT_SCALES) != 0)
    {
        return job.output_type.value_or(NORMKIT_S8);
    }
    const bool has_scale = job.writes.at(NORMKIT_OUTPUT).scale || job.reads.count(NORMKIT_OUTPUT_SCALES) != 0;
    const normkit_type type =
        job.output_type.value_or(is_quantized(input_type) && !has_scale ? NORMKIT_F32 : input_type);
    if (is_quantized(type) && !has_scale)
    {
        throw std::runtime_error(std::string("an output of type ") + element_types[type].name +
                                 " needs --output-scale");
    }
    return type;
}

bool keeps_the_inputs_type(normkit_kind kind)
{
    return kind == NORMKIT_LOCAL_RESPONSE || kind == NORMKIT_FUSE_BATCH || kind == NORMKIT_ACTIVATION;
}

bool is_float_only(normkit_kind kind)
{
    return keeps_the_inputs_type(kind) || kind == NORMKIT_MULTIPLY || kind == NORMKIT_GLOBAL_RESPONSE;
}

bool can_write(normkit_kind kind, normkit_type input, normkit_type output)
{
    return !is_float_only(kind) || (!is_quantized(output) && (output == input || !keeps_the_inputs_type(kind)));
}

/// Whether the library takes the input, and what is added to it or multiplies it, in the types that they have.
bool can_read(normkit_kind kind, const Arrays &arrays, normkit_type output)
{
    const normkit_type input = arrays.at(NORMKIT_INPUT).type;
    const auto second = arrays.find(NORMKIT_RESIDUAL_BEFORE);
    const bool has_second = second != arrays.end();
    const bool needs_floats =
        is_float_only(kind) || has_second || arrays.count(NORMKIT_INPUT_BIAS) + arrays.count(NORMKIT_GATE) != 0;
    const bool takes_second =
        !has_second || (kind == NORMKIT_MULTIPLY ? second->second.type == input : !is_quantized(second->second.type));
    return !(needs_floats && is_quantized(input)) && takes_second && can_write(kind, input, output);
}

void check_quantization(const TensorFile &file, normkit_type type)
{
    if ((file.scale || file.zero_point) && !is_quantized(type))
    {
        throw std::runtime_error(file.option + " has type " + element_types[type].name +
                                 "; only integers take a scale or a zero point");
    }
}

normkit_tensor view_of(normkit_role role, const Array &array, const TensorFile &file)
{
    normkit_tensor view = normkit_dense(role, array.type, array.buffer.data(), static_cast<int32_t>(array.shape.size()),
                                        array.shape.data());
    if (is_quantized(array.type))
    {
        view.scale = file.scale.value_or(1.f);
        view.zero_point = file.zero_point.value_or(0);
    }
    view.name = file.option.c_str();
    return view;
}

/// From F32 or to it; `file` gives the scale of the other side. It is (x - 0) / 1, by a layer that takes every type.
Array convert(const Array &source, normkit_type type, const TensorFile &file)
{
    Array result = Array::uninitialised(type, source.shape);
    const float zero = 0;
    const float one = 1;
    const int64_t shape[] = {1, 1, static_cast<int64_t>(source.element_count())};
    normkit_tensor tensors[] = {view_of(NORMKIT_INPUT, source, file), view_of(NORMKIT_OUTPUT, result, file),
                                normkit_dense(NORMKIT_MEAN, NORMKIT_F32, &zero, 1, shape),
                                normkit_dense(NORMKIT_VARIANCE, NORMKIT_F32, &one, 1, shape)};
    tensors[0].rank = tensors[1].rank = std::size(shape);
    tensors[0].shape = tensors[1].shape = shape;
    normkit_options options;
    check(normkit_options_init(&options, sizeof(options), NORMKIT_PLANAR_YUV));
    check(normkit_compute(&options, tensors, std::size(tensors)));
    return result;
}

std::string describe(const Array &array)
{
    return element_types[array.type].name + (" " + format_shape(array.shape));
}
} // namespace

Tensors::Tensors(const Job &job) : _job(job), _options(job.options)
{
    read_files();
    _options.axes = axis_set(job.axes, _arrays.at(NORMKIT_INPUT).shape);
    _output_type = choose_output_type(job, _arrays.at(NORMKIT_INPUT).type);
    check_quantization(job.writes.at(NORMKIT_OUTPUT), _output_type);

    // Only the layer itself knows how scales for each channel line up with the input.
    const bool can_widen = _arrays.count(NORMKIT_INPUT_SCALES) == 0;
    const bool centres = can_widen && needs_centring(_options, _arrays);
    if (centres || (can_widen && !can_read(_options.kind, _arrays, _output_type)))
    {
        widen(NORMKIT_INPUT);
        widen(NORMKIT_RESIDUAL_BEFORE);
    }
    if (is_float_only(_options.kind))
    {
        widen(NORMKIT_RESIDUAL_AFTER);
    }
    if (centres)
    {
        _centres = centre(_options, _arrays, job.writes.count(NORMKIT_SUM) != 0);
    }
    refuse_underflow(job, _arrays);

    for (const auto &[role, file] : job.reads)
    {
        if (_arrays.count(role) != 0)
        {
            _arrays.at(role).unrounded.reset();
            _views.push_back(view_of(role, _arrays.at(role), file));
        }
    }
    for (const auto &[role, file] : job.writes)
    {
        if (_arrays.count(role) == 0)
        {
            make_room(role);
            _views.push_back(view_of(role, (*this)[role], file));
        }
    }
}

void Tensors::read_files()
{
    for (const auto &[role, file] : _job.reads)
    {
        Array array = read_npy(file.path);
        check_quantization(file, array.type);
        const bool is_kept = keeps_type(role, array.type);
        _descriptions[role] =
            describe(_arrays.emplace(role, is_kept ? std::move(array) : array.to_f32()).first->second);
    }
}

void Tensors::widen(normkit_role role)
{
    if (_arrays.count(role) != 0 && _arrays.at(role).type != NORMKIT_F32)
    {
        _arrays.at(role) = convert(_arrays.at(role), NORMKIT_F32, _job.reads.at(role));
    }
}

void Tensors::make_room(normkit_role role)
{
    const Array &input = _arrays.at(NORMKIT_INPUT);
    if (role == NORMKIT_OUTPUT)
    {
        const normkit_type type = can_write(_options.kind, input.type, _output_type) ? _output_type : NORMKIT_F32;
        const Shape shape = shape_of_output(_options, _arrays);
        // Running in place halves the memory that a large file needs.
        if (type != input.type || shape != input.shape || is_quantized(type) || _job.repeat > 0)
        {
            _arrays.emplace(role, Array::uninitialised(type, shape));
        }
    }
    else if (role == NORMKIT_SUM)
    {
        const auto residual = _arrays.find(NORMKIT_RESIDUAL_BEFORE);
        const bool is_shared = residual == _arrays.end() || residual->second.type == input.type;
        _arrays.emplace(role, Array::uninitialised(is_shared ? input.type : NORMKIT_F32, input.shape));
    }
    else if (role == NORMKIT_SAVED_MEAN || role == NORMKIT_SAVED_VARIANCE)
    {
        int64_t sizes[NORMKIT_MAX_RANK];
        int32_t rank = 0;
        check(normkit_get_statistics_shape(&_options, _views.data(), _views.size(), sizes, &rank));
        _arrays.emplace(role, Array::uninitialised(NORMKIT_F32, {sizes, sizes + rank}));
    }
    else
    {
        const Shape shape = role == NORMKIT_SCALES
                                ? shape_of_scales(input.shape, _job.block_size)
                                : Shape(1, static_cast<int64_t>(_arrays.at(NORMKIT_MEAN).element_count()));
        _arrays.emplace(role, Array::uninitialised(NORMKIT_F32, shape));
    }
}

void Tensors::finish()
{
    _views.clear();
    restore_means(_options, _arrays, _centres);
    const Array &output = (*this)[NORMKIT_OUTPUT];
    if (output.type != _output_type)
    {
        _arrays.insert_or_assign(NORMKIT_OUTPUT, convert(output, _output_type, _job.writes.at(NORMKIT_OUTPUT)));
    }
}

const Array &Tensors::operator[](normkit_role role) const
{
    return _arrays.at(role == NORMKIT_OUTPUT && _arrays.count(role) == 0 ? NORMKIT_INPUT : role);
}

std::string Tensors::describe_file(normkit_role role) const
{
    return _descriptions.count(role) != 0 ? _descriptions.at(role) : describe((*this)[role]);
}
} // namespace normkit::cli
