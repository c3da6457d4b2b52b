"""Stand-ins for other array libraries."""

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
