"""What DLPack allows a producer, beyond what NumPy does."""

import normkit
import numpy as np
import pytest
from foreign import Crafted, Failing, Foreign, Managed

READ_ONLY, IS_COPIED = 1, 2
CUDA, CUDA_HOST, ROCM_HOST = 2, 3, 11


def rows():
    return np.float32([[1, 3], [8, 4]])


def normalize(x, **keywords):
    return normkit.layer_norm(x, 2, eps=0, **keywords)


@pytest.mark.parametrize("members", [{}, {"minor": 99}, {"device_type": CUDA_HOST}, {"device_type": ROCM_HOST}])
def test_null_strides_later_minor_versions_and_pinned_memory_are_read_and_written(members):
    x = Crafted(rows(), **members)
    assert normalize(x).array.tolist() == [[-1, 1], [1, -1]]
    normalize(x, out=x)
    assert x.array.tolist() == [[-1, 1], [1, -1]]
    assert x.undeleted == 0


def test_an_offset_in_bytes_and_no_deleter():
    array = rows()
    x = Crafted(array[1:], data=array.ctypes.data, byte_offset=8, deleter=Managed.Deleter())
    normalize(x, out=x)
    assert array.tolist() == [[1, 3], [1, -1]]


def test_an_empty_array_may_have_a_null_address():
    x = Crafted(np.empty((0, 2), np.float32), data=None)
    assert normalize(x).shape == (0, 2)
    assert normalize(x, out=x) is x


@pytest.mark.parametrize(
    ("members", "error", "message"),
    [
        ({"major": 2}, ValueError, "input is exported in version 2.0 of DLPack; it must be 1.x"),
        ({"device_type": CUDA}, ValueError, "input is on a device of DLPack type 2"),
        ({"lanes": 2}, TypeError, "input has dtype"),
        ({"ndim": -1}, ValueError, "input has -1 axes"),
    ],
)
def test_what_cannot_be_read_is_refused_and_deleted(members, error, message):
    x = Crafted(rows(), **members)
    with pytest.raises(error, match=message):
        normalize(x)
    assert x.undeleted == 0


@pytest.mark.parametrize(("flags", "message"), [(READ_ONLY, "out is read-only"), (IS_COPIED, "out exports a copy")])
def test_flags_forbid_only_writing(flags, message):
    x = Crafted(rows(), flags=flags)
    assert normalize(x).array.tolist() == [[-1, 1], [1, -1]]
    with pytest.raises(ValueError, match=message):
        normalize(x, out=x)
    assert x.array.tolist() == rows().tolist()
    assert x.undeleted == 0


def test_a_read_only_array_of_numpys_is_read():
    x = rows()
    x.flags.writeable = False
    assert normalize(Foreign(x)).array.tolist() == [[-1, 1], [1, -1]]


def test_a_producers_error_is_not_lost():
    with pytest.raises(ValueError, match="input would not share its memory through DLPack: it is sharded"):
        normalize(Failing(BufferError("it is sharded")))
    with pytest.raises(KeyboardInterrupt):
        normalize(Failing(KeyboardInterrupt()))
