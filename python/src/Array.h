#pragma once

#include "python/src/Torch.h"
#include "python/src/View.h"

#include <optional>

namespace normkit::python
{
enum class Access
{
    Read,
    Write,
    Fill ///< Write to an array that was just made, and so needs no checks. See `ResultMemory`.
};

enum class Types
{
    Floats,
    All ///< Integers of 8 and 16 bits too.
};

/// The shape as a tuple.
nb::object shape_of(const View &view);

/// A NumPy array, a PyTorch tensor or another DLPack array, whose memory stays put for as long as this object lives.
class Array
{
public:
    /// Refuses other objects, other devices and other types. `name` is the argument's, for messages.
    Array(nb::handle object, const char *name, Access access, Types types);
    Array(const Array &) = delete;
    Array &operator=(const Array &) = delete;

    const View &view() const { return _view; }
    nb::handle object() const { return _object; }
    bool is_torch_tensor() const { return _library == Library::PyTorch; }

    /// Raises if the two have a byte in common.
    void refuse_overlap(const Array &other) const;

    /// A new array of this one's shape: with its order of axes in memory, or else dense. For a library other
    /// than NumPy and PyTorch it is always dense, and has yet to pass through `adopt`.
    nb::object empty_like(bool keeps_order, normkit_type type) const;
    /// The same with the shape of a view, and dense.
    nb::object empty(const View &shape, normkit_type type) const;
    /// Hands a result of `empty_like` to this array's library, once it is filled: that library may copy it.
    nb::object adopt(nb::object result) const;

    /// To be called after its elements have changed.
    void mark_written() const;

    /// The type that a dtype of NumPy's or of PyTorch's stands for, or its name.
    static normkit_type type_named(nb::handle dtype, const char *name, Types types);

    /// Looks NumPy up. Called once, when the module loads.
    static void initialise();

private:
    enum class Library
    {
        NumPy,
        PyTorch,
        Other
    };

    struct Buffer : Py_buffer
    {
        Buffer() { obj = nullptr; } // NOLINT(bugprone-*): the rest is read only once an exporter has set it.
        ~Buffer() { PyBuffer_Release(this); }
    };

    void read_numpy(Access access);
    void read_torch(Access access);
    void read_other(Access access);
    void read_dlpack(const nb::dlpack::dltensor &tensor);
    void set_rank(int64_t rank);
    [[noreturn]] void refuse_type() const;

    nb::object _object;
    const char *_name;
    Types _types;
    Library _library;
    View _view;
    // Whichever of these holds the memory:
    Buffer _buffer;
    nb::object _capsule;
};
} // namespace normkit::python
