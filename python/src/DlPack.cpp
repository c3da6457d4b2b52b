#include "python/src/DlPack.h"

namespace normkit::python
{
namespace
{
using namespace nb::literals;

/// `DLManagedTensor`, from before DLPack 1.
struct Unversioned
{
    nb::dlpack::dltensor tensor;
    void *context;
    void (*deleter)(Unversioned *);
};

/// `DLManagedTensorVersioned`. Another major version keeps only what comes before the flags.
struct Versioned
{
    uint32_t major_version;
    uint32_t minor_version;
    void *context;
    void (*deleter)(Versioned *);
    uint64_t flags;
    nb::dlpack::dltensor tensor;
};
constexpr uint64_t read_only_flag = 1;
constexpr uint64_t copied_flag = 2;

/// Takes a capsule's tensor over. Under its new name, the capsule no longer deletes it.
template <typename Managed>
nb::capsule consume(nb::handle capsule, const char *used_name)
{
    const auto destroy = [](void *pointer) noexcept
    {
        if (auto *managed = static_cast<Managed *>(pointer); managed->deleter != nullptr)
        {
            managed->deleter(managed);
        }
    };
    nb::capsule owner(nb::borrow<nb::capsule>(capsule).data(), +destroy);
    PyCapsule_SetName(capsule.ptr(), used_name);
    return owner;
}

Export unpack(nb::handle capsule, const char *name)
{
    if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0)
    {
        const nb::capsule owner = consume<Unversioned>(capsule, "used_dltensor");
        return {owner, &static_cast<const Unversioned *>(owner.data())->tensor, false, false};
    }
    if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") == 0)
    {
        raise(PyExc_ValueError, "%s's __dlpack__ gave %R; it must give an unused DLPack capsule", name, capsule.ptr());
    }
    const nb::capsule owner = consume<Versioned>(capsule, "used_dltensor_versioned");
    const Versioned &managed = *static_cast<const Versioned *>(owner.data());
    if (managed.major_version != 1)
    {
        raise(PyExc_ValueError, "%s is exported in version %u.%u of DLPack; it must be 1.x", name,
              managed.major_version, managed.minor_version);
    }
    return {owner, &managed.tensor, (managed.flags & read_only_flag) != 0, (managed.flags & copied_flag) != 0};
}

/// Null if the producer is too old for the keywords.
template <typename... Keywords>
nb::object request_versioned(nb::handle array, Keywords... keywords)
{
    try
    {
        return array.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0), std::move(keywords)...);
    }
    catch (const nb::python_error &error)
    {
        if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_NotImplementedError))
        {
            throw;
        }
        return {};
    }
}
} // namespace

Export export_of(nb::handle array, const char *name)
{
    nb::object capsule;
    try
    {
        capsule = request_versioned(array);
        capsule = capsule.is_valid() ? capsule : array.attr("__dlpack__")();
    }
    catch (const nb::python_error &error)
    {
        if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError))
        {
            throw;
        }
        raise(PyExc_ValueError, "%s would not share its memory through DLPack: %S", name, error.value().ptr());
    }
    return unpack(capsule, name);
}

// Only recent producers take `copy=False` or flag a copy, but with any of them two copies that are both alive have
// different addresses.
bool is_own_memory(nb::handle array, const char *name, const Export &exported)
{
    nb::object capsule;
    try
    {
        capsule = request_versioned(array, "copy"_a = false);
    }
    catch (const nb::python_error &error)
    {
        if (!error.matches(PyExc_BufferError))
        {
            throw;
        }
        return false;
    }
    const Export again = capsule.is_valid() ? unpack(capsule, name) : export_of(array, name);
    return !exported.is_copy && address_of(*again.tensor) == address_of(*exported.tensor);
}

bool is_on_host(const nb::dlpack::dltensor &tensor)
{
    const int32_t type = tensor.device.device_type;
    return type == nb::device::cpu::value || type == nb::device::cuda_host::value ||
           type == nb::device::rocm_host::value;
}
} // namespace normkit::python
