#include "tools/Tensors.h"

#include "tools/Npy.h"

#include <algorithm>

namespace normkit::cli
{
namespace
{
bool has_the_inputs_shape(normkit_role role)
{
    return role <= NORMKIT_RESIDUAL_AFTER;
}

/// NumPy's rule. The library refuses shapes that do not broadcast.
Shape broadcast(Shape first, Shape second)
{
    if (first.size() < second.size())
    {
        first.swap(second);
    }
    std::transform(second.rbegin(), second.rend(), first.rbegin(), first.rbegin(),
                   [](int64_t other, int64_t length) { return length == 1 ? other : length; });
    return first;
}

/// The shape of a layer's means. It is a scalar's if the axes are out of range, which the library goes on to refuse.
Shape statistics_shape(const normkit_options &options, Shape input)
{
    const auto rank = static_cast<int64_t>(input.size());
    const int64_t axis = options.axis < 0 ? options.axis + rank : options.axis;
    if (axis < 0 || axis + options.num_axes > rank)
    {
        return {};
    }
    const int64_t samples = axis == 0 ? 1 : input[0];
    switch (options.kind)
    {
    case NORMKIT_BATCH:
    case NORMKIT_FUSE_BATCH:
        return {input[axis]};
    case NORMKIT_INSTANCE:
        return {samples, input[axis]};
    case NORMKIT_GROUP:
        return {samples, std::min<int64_t>(options.groups, input[axis])};
    default:
        input.erase(input.begin() + axis, input.begin() + axis + options.num_axes);
        return input;
    }
}

/// Normalized values would be lost in 8 bits at an arbitrary scale, so such an output needs one to be named.
normkit_type choose_output_type(const Job &job, normkit_type input_type)
{
    const bool has_scale = job.writes.at(NORMKIT_OUTPUT).scale.has_value();
    const normkit_type type =
        job.output_type.value_or(is_quantized(input_type) && !has_scale ? NORMKIT_F32 : input_type);
    if (is_quantized(type) && !has_scale)
    {
        throw std::runtime_error(std::string("an output of type ") + element_types[type].name +
                                 " needs --output-scale");
    }
    return type;
}

/// Whether the library runs this kind only on floats, and, but for a product, only into the input's type.
bool is_float_only(normkit_kind kind)
{
    return kind == NORMKIT_LOCAL_RESPONSE || kind == NORMKIT_FUSE_BATCH || kind == NORMKIT_ACTIVATION ||
           kind == NORMKIT_MULTIPLY;
}

bool can_write(normkit_kind kind, normkit_type input, normkit_type output)
{
    return !is_float_only(kind) || (!is_quantized(output) && (output == input || kind == NORMKIT_MULTIPLY));
}

/// Whether the library takes the input, and its residual or factor, in the types that they have.
bool can_read(normkit_kind kind, const Arrays &arrays, normkit_type output)
{
    const normkit_type input = arrays.at(NORMKIT_INPUT).type;
    const auto second = arrays.find(NORMKIT_RESIDUAL_BEFORE);
    const bool takes_second = second == arrays.end() || (second->second.type == input && !is_quantized(input));
    return takes_second && can_write(kind, input, output);
}

void check_quantization(const TensorFile &file, normkit_type type)
{
    if ((file.scale || file.zero_point) && !is_quantized(type))
    {
        throw std::runtime_error(file.option + " has type " + element_types[type].name +
                                 "; only s8 and u8 take a scale or a zero point");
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
    _output_type = choose_output_type(job, _arrays.at(NORMKIT_INPUT).type);
    check_quantization(job.writes.at(NORMKIT_OUTPUT), _output_type);

    const bool needs_centring = Centring::is_needed(_options, _arrays);
    if (needs_centring || !can_read(_options.kind, _arrays, _output_type))
    {
        widen(NORMKIT_INPUT);
        widen(NORMKIT_RESIDUAL_BEFORE);
    }
    if (needs_centring)
    {
        _centring.emplace(_options, _arrays, job.writes.count(NORMKIT_SUM) != 0);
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
        const bool keeps_type = has_the_inputs_shape(role) || array.type == NORMKIT_F32;
        _descriptions[role] =
            describe(_arrays.emplace(role, keeps_type ? std::move(array) : array.to_f32()).first->second);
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
        const Shape shape =
            _options.kind == NORMKIT_MULTIPLY ? broadcast(input.shape, _arrays.at(NORMKIT_FACTOR).shape) : input.shape;
        // Running in place halves the memory that a large file needs.
        if (type != input.type || shape != input.shape || is_quantized(type) || _job.repeat > 0)
        {
            _arrays.emplace(role, Array::uninitialised(type, shape));
        }
    }
    else if (role == NORMKIT_SUM)
    {
        _arrays.emplace(role, Array::uninitialised(input.type, input.shape));
    }
    else
    {
        _arrays.emplace(role, Array::uninitialised(NORMKIT_F32, statistics_shape(_options, input.shape)));
    }
}

void Tensors::finish()
{
    _views.clear();
    if (_centring)
    {
        _centring->restore_means(_options, _arrays);
    }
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
