#include "python/src/Array.h"

#include "python/src/DlPack.h"

#include <algorithm>
#include <cstring>
#include <string_view>

namespace normkit::python
{
namespace
{
/// Never freed: its references must not be dropped after the interpreter has gone.
struct NumPy
{
    nb::object module = nb::module_::import_("numpy");
    nb::object array_type = module.attr("ndarray");
    nb::object empty = module.attr("empty");
    nb::object empty_like = module.attr("empty_like");
    nb::object float32 = module.attr("dtype")("float32");
    nb::object dtype_name = nb::steal(PyUnicode_InternFromString("dtype"));
    nb::object shape_name = nb::steal(PyUnicode_InternFromString("shape"));
    nb::str kept_order{"K"};
} const *numpy = nullptr;

constexpr auto float_code = static_cast<uint8_t>(nb::dlpack::dtype_code::Float);
constexpr auto bfloat_code = static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat);
constexpr auto int_code = static_cast<uint8_t>(nb::dlpack::dtype_code::Int);
constexpr auto uint_code = static_cast<uint8_t>(nb::dlpack::dtype_code::UInt);
// Both are in the order of `normkit_type`. The buffer protocol has no letter for the bfloat16 of ml_dtypes.
constexpr nb::dlpack::dtype dlpack_types[] = {{float_code, 32, 1}, {float_code, 16, 1}, {bfloat_code, 16, 1},
                                              {int_code, 8, 1},    {uint_code, 8, 1},   {int_code, 16, 1},
                                              {uint_code, 16, 1}};
constexpr std::string_view buffer_formats[] = {"f", "e", "", "b", "B", "h", "H"};

const char *listed(Types types)
{
    return types == Types::Floats ? "float32, float16 or bfloat16"
                                  : "float32, float16, bfloat16, int8, uint8, int16 or uint16";
}

nb::object numpy_dtype(normkit_type type)
{
    return (type == NORMKIT_BF16 ? nb::module_::import_("ml_dtypes") : numpy->module).attr(element_types[type].name);
}

/// The module whose `from_dlpack` makes arrays like this one: its array API namespace, its package, or else NumPy.
nb::object library_of(nb::handle array)
{
    if (nb::hasattr(array, "__array_namespace__"))
    {
        return array.attr("__array_namespace__")();
    }
    nb::object package = nb::module_::import_(array.type().attr("__module__").attr("partition")(".")[0]);
    return nb::hasattr(package, "from_dlpack") ? package : numpy->module;
}

/// Whether a tensor's address is only its offset from null.
bool lacks_storage(nb::handle tensor, const View &view)
{
    // Most addresses are beyond any offset, which spares a call to PyTorch.
    constexpr uint64_t largest_storage = uint64_t{1} << 40;
    const uint64_t address = reinterpret_cast<uintptr_t>(view.data);
    return address == 0 ||
           (address < largest_storage && address == Torch::loaded()->storage_offset(tensor) * view.element_size());
}

/// The view's bytes as a NumPy array, which has one more axis for those of an element.
nb::object bytes_of(const View &view)
{
    std::array<size_t, NORMKIT_MAX_RANK + 1> shape{};
    std::array<int64_t, NORMKIT_MAX_RANK + 1> strides{};
    *std::copy_n(view.shape.begin(), view.rank, shape.begin()) = view.element_size();
    *std::copy_n(view.strides.begin(), view.rank, strides.begin()) = 1;
    return nb::ndarray<nb::numpy, const uint8_t>(view.data, view.rank + 1, shape.data(), {}, strides.data())
        .cast(nb::rv_policy::reference);
}
} // namespace

nb::object shape_of(const View &view)
{
    nb::list sizes;
    std::for_each_n(view.shape.begin(), view.rank, [&](int64_t size) { sizes.append(size); });
    return nb::tuple(sizes);
}

normkit_type Array::type_named(nb::handle dtype, const char *name, Types types)
{
    // NumPy's scalar types have such a name. Its dtypes print as it, and PyTorch's with a prefix.
    const nb::object text = nb::str(nb::getattr(dtype, "__name__", dtype)).attr("removeprefix")("torch.");
    for (normkit_type type = 0; type <= (types == Types::All ? NORMKIT_U16 : NORMKIT_BF16); ++type)
    {
        if (text.equal(nb::str(element_types[type].name)))
        {
            return type;
        }
    }
    raise(PyExc_TypeError, "%s is %R; it must be %s", name, dtype.ptr(), listed(types));
}

void Array::initialise()
{
    numpy = new NumPy();
}

Array::Array(nb::handle object, const char *name, Access access, Types types)
    : _object(nb::borrow(object)), _name(name), _types(types)
{
    if (PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject *>(numpy->array_type.ptr())) != 0)
    {
        read_numpy(access);
    }
    else if (Torch::loaded() != nullptr && Torch::loaded()->is_tensor(object))
    {
        read_torch(access);
    }
    else
    {
        read_other(access);
    }
    if (types == Types::Floats && is_integer(_view.type))
    {
        refuse_type();
    }
    if (access == Access::Write && _view.has_stride(0) && _view.count() != 0)
    {
        raise(PyExc_ValueError, "%s is broadcast, so several of its elements share memory; it cannot be written", name);
    }
    if (access == Access::Write && _view.may_overlap_itself())
    {
        raise(PyExc_ValueError, "%s has strides under which its elements overlap or interleave", name);
    }
}

void Array::read_numpy(Access access)
{
    _library = Library::NumPy;
    if (!_object.type().is(numpy->array_type) && nb::isinstance(_object, numpy->module.attr("ma").attr("MaskedArray")))
    {
        raise(PyExc_TypeError, "%s is a masked array, whose mask would be ignored", _name);
    }
    // Spelling out the format is a good part of a small call's time.
    if (nb::getattr(_object, numpy->dtype_name).is(numpy->float32) &&
        PyObject_GetBuffer(_object.ptr(), &_buffer, PyBUF_STRIDED_RO) == 0)
    {
        _view.type = NORMKIT_F32;
    }
    else if (PyObject_GetBuffer(_object.ptr(), &_buffer, PyBUF_RECORDS_RO) == 0)
    {
        // NumPy writes "=" before the type of an unaligned array, and "<" if the dtype spells it out, as ctypes' do.
        static_assert(PY_LITTLE_ENDIAN);
        const std::string_view format = _buffer.format + std::strspn(_buffer.format, "@=<");
        const auto *type = std::find(std::begin(buffer_formats), std::end(buffer_formats), format);
        if (type == std::end(buffer_formats) || format.empty())
        {
            refuse_type();
        }
        _view.type = static_cast<normkit_type>(type - std::begin(buffer_formats));
    }
    else
    {
        PyErr_Clear();
        const nb::object dtype = _object.attr("dtype");
        if (!dtype.attr("name").equal(nb::str("bfloat16")) || !dtype.attr("isnative").is(Py_True))
        {
            refuse_type();
        }
        if (PyObject_GetBuffer(_object.attr("view")("u2").ptr(), &_buffer, PyBUF_RECORDS_RO) != 0)
        {
            throw nb::python_error();
        }
        _view.type = NORMKIT_BF16;
    }
    if (access != Access::Read && _buffer.readonly != 0)
    {
        raise(PyExc_ValueError, "%s is read-only", _name);
    }
    set_rank(_buffer.ndim);
    std::copy_n(_buffer.shape, _view.rank, _view.shape.begin());
    std::copy_n(_buffer.strides, _view.rank, _view.strides.begin());
    _view.data = static_cast<std::byte *>(_buffer.buf);
}

void Array::read_torch(Access access)
{
    _library = Library::PyTorch;
    const Torch &torch = *Torch::loaded();
    nb::dlpack::dltensor description;
    _capsule = torch.describe(_object, _name, description);
    read_dlpack(description);
    if (access == Access::Fill && torch.result_memory().settle(_object, _view))
    {
        _capsule = torch.describe(_object, _name, description);
        read_dlpack(description);
    }
    if (access != Access::Fill)
    {
        _view.is_negated = torch.is_negated(_object);
        if (_view.count() != 0 && lacks_storage(_object, _view))
        {
            raise(PyExc_RuntimeError,
                  "%s has no memory of its own, as under torch.func.functionalize or once its storage is freed", _name);
        }
    }
}

void Array::read_other(Access access)
{
    _library = Library::Other;
    if (!nb::hasattr(_object, "__dlpack__"))
    {
        raise(PyExc_TypeError, "%s is a %s; it must be a NumPy array, a PyTorch tensor or another DLPack array", _name,
              Py_TYPE(_object.ptr())->tp_name);
    }
    const Export exported = export_of(_object, _name);
    _capsule = exported.owner;
    read_dlpack(*exported.tensor);
    if (access != Access::Read && exported.is_read_only)
    {
        raise(PyExc_ValueError, "%s is read-only", _name);
    }
    if (access == Access::Write && _view.count() != 0 && !is_own_memory(_object, _name, exported))
    {
        raise(PyExc_ValueError, "%s exports a copy of its memory through DLPack, so it cannot be written", _name);
    }
}

void Array::read_dlpack(const nb::dlpack::dltensor &tensor)
{
    if (!is_on_host(tensor))
    {
        raise(PyExc_ValueError, "%s is on a device of DLPack type %d; it must be in CPU memory", _name,
              tensor.device.device_type);
    }
    const auto *type = std::find(std::begin(dlpack_types), std::end(dlpack_types), tensor.dtype);
    if (type == std::end(dlpack_types))
    {
        refuse_type();
    }
    _view.type = static_cast<normkit_type>(type - std::begin(dlpack_types));
    set_rank(tensor.ndim);
    _view.data = address_of(tensor);
    std::copy_n(tensor.shape, _view.rank, _view.shape.begin());
    if (tensor.strides == nullptr)
    {
        _view.set_dense_strides();
        return;
    }
    std::transform(tensor.strides, tensor.strides + _view.rank, _view.strides.begin(),
                   [this](int64_t stride) { return stride * _view.element_size(); });
}

void Array::set_rank(int64_t rank)
{
    if (rank < 0 || rank > NORMKIT_MAX_RANK)
    {
        raise(PyExc_ValueError, "%s has %d axes; it may have at most %d", _name, int(rank), int{NORMKIT_MAX_RANK});
    }
    _view.rank = static_cast<int32_t>(rank);
}

void Array::refuse_type() const
{
    raise(PyExc_TypeError, "%s has dtype %S; it must be %s", _name,
          nb::getattr(_object, "dtype", nb::str("unknown")).ptr(), listed(_types));
}

void Array::refuse_overlap(const Array &other) const
{
    const auto [first, end] = _view.span();
    const auto [other_first, other_end] = other._view.span();
    if (std::max(first, other_first) < std::min(end, other_end) &&
        nb::bool_(numpy->module.attr("shares_memory")(bytes_of(_view), bytes_of(other._view))))
    {
        raise(PyExc_ValueError, "%s overlaps %s; they must be apart", _name, other._name);
    }
}

nb::object Array::empty_like(bool keeps_order, normkit_type type) const
{
    const bool keeps_type = type == _view.type;
    if (_library == Library::NumPy)
    {
        const nb::object dtype = keeps_type ? nb::getattr(_object, numpy->dtype_name) : numpy_dtype(type);
        // `empty` is the quicker, as no other library may override it.
        return keeps_order ? numpy->empty_like(_object, dtype, numpy->kept_order, false)
                           : numpy->empty(nb::getattr(_object, numpy->shape_name), dtype);
    }
    if (_library == Library::PyTorch)
    {
        // Where the two formats agree, leaving the keyword out is quicker.
        return Torch::loaded()->empty_like(_object, keeps_order || _view.has_dense_strides(),
                                           keeps_type ? nullptr : element_types[type].name);
    }
    return empty(_view, type);
}

nb::object Array::empty(const View &shape, normkit_type type) const
{
    if (_library == Library::NumPy)
    {
        return numpy->empty(shape_of(shape), numpy_dtype(type));
    }
    if (_library == Library::PyTorch)
    {
        return Torch::loaded()->empty(_object, shape_of(shape), element_types[type].name);
    }
    View view = shape;
    view.type = type;
    Memory memory = allocate(view);
    const nb::capsule owner(memory.get(), [](void *address) noexcept { FreeAligned()(address); });
    std::array<size_t, NORMKIT_MAX_RANK> sizes{};
    std::copy_n(view.shape.begin(), view.rank, sizes.begin());
    return nb::ndarray<nb::array_api>(memory.release(), view.rank, sizes.data(), owner, nullptr,
                                      dlpack_types[view.type], nb::device::cpu::value)
        .cast();
}

nb::object Array::adopt(nb::object result) const
{
    return _library == Library::Other ? library_of(_object).attr("from_dlpack")(result) : std::move(result);
}

void Array::mark_written() const
{
    if (_library == Library::PyTorch)
    {
        Torch::loaded()->mark_written(_object);
    }
}
} // namespace normkit::python
