"""Stand-ins for other array libraries."""

import ctypes

import numpy as np


class Foreign:
    """An array of a library that normkit knows only through DLPack and the array API."""

    def __init__(self, array):
        self.array = array
        self.shape = array.shape

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return Foreign

    @staticmethod
    def from_dlpack(other):
        return Foreign(np.from_dlpack(other))


class Legacy(Foreign):
    """From before DLPack had versions or a `copy` keyword."""

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class Copying(Foreign):
    """Exports a copy, and says so as the array API asks."""

    def __dlpack__(self, *, copy=None, **keywords):
        if copy is False:
            raise BufferError("the export has to be a copy")
        return self.array.__dlpack__(copy=True, **keywords)


class SilentlyCopying(Foreign):
    def __dlpack__(self, **keywords):
        return self.array.copy().__dlpack__(**keywords)


class LegacyCopying(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.copy().__dlpack__()


class Failing(Foreign):
    def __init__(self, error):
        self.error = error

    def __dlpack__(self, **keywords):
        raise self.error


class Managed(ctypes.Structure):
    """`DLManagedTensorVersioned`, with the members of its members spelled out."""

    Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


class Crafted(Foreign):
    """Exports a dense float32 array without strides, but for the `members` given, and counts what is not deleted."""

    NAME = b"dltensor_versioned"

    def __init__(self, array, **members):
        super().__init__(array)
        self.undeleted = 0
        self.sizes = np.array(array.shape, np.int64)
        usual = {"major": 1, "device_type": 1, "code": 2, "bits": 32, "lanes": 1, "ndim": array.ndim}
        pointers = {"data": array.ctypes.data, "shape": self.sizes.ctypes.data, "deleter": Managed.Deleter(self.delete)}
        self.managed = Managed(**usual | pointers | members)

    def delete(self, _):
        self.undeleted -= 1

    def __dlpack__(self, **keywords):
        self.undeleted += 1
        new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        return new_capsule(("PyCapsule_New", ctypes.pythonapi))(ctypes.addressof(self.managed), self.NAME, None)
