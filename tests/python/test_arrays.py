"""How arrays get in and out: views, types, `out`, and other libraries' arrays."""

import ctypes
import itertools
import subprocess
import sys

import ml_dtypes
import normkit
import numpy as np
import pytest
from foreign import Copying, Foreign, Legacy, LegacyCopying, SilentlyCopying
from layers import LAYERS, call, random

SHAPE = (2, 6, 5, 7)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=2e-5, atol=2e-5)


def in_order(order):
    return lambda: np.zeros([SHAPE[axis] for axis in order], np.float32).transpose(np.argsort(order))


def at_odd_address():
    return np.zeros(4 * np.prod(SHAPE) + 1, np.uint8)[1:].view(np.float32).reshape(SHAPE)


# Writable views of SHAPE.
VIEWS = {
    "dense": in_order((0, 1, 2, 3)),
    "channels_last": in_order((0, 2, 3, 1)),
    "fortran": in_order((3, 2, 1, 0)),
    "batch_inside": in_order((1, 2, 0, 3)),
    "cropped": lambda: np.zeros((3, 8, 9, 11), np.float32)[1:, 1:7, 2:7, 3:10],
    "cropped_channels_last": lambda: np.zeros((2, 7, 9, 8), np.float32)[:, 1:6, 1:8, 1:7].transpose(0, 3, 1, 2),
    "stepped": lambda: np.zeros((2, 6, 5, 14), np.float32)[..., ::2],
    "reversed": lambda: np.zeros(SHAPE, np.float32)[::-1, :, :, ::-1],
    "unaligned": at_odd_address,
    "field": lambda: np.zeros(SHAPE, [("tag", "u1"), ("value", "f4")])["value"],
}


def filled(view):
    x = VIEWS[view]()
    x[...] = random(*SHAPE)
    return x


def test_a_known_result(backend):
    x = np.array([[1, 3], [10, 30]], np.float32)
    y = normkit.layer_norm(x, 2, np.array([1, 2], np.float32), np.array([0, 5], np.float32), eps=0, backend=backend)
    assert type(y) is np.ndarray
    assert_close(y, [[-1, 7], [-1, 7]])


@pytest.mark.parametrize("layer", LAYERS)
def test_any_view_in_and_any_view_out(layer, backend):
    expected = call(normkit, layer, random(*SHAPE))
    for source in VIEWS:
        x = filled(source)
        assert_close(call(normkit, layer, x, backend=backend), expected)
        for destination in VIEWS if backend == "cpu" else ["cropped"]:
            out = VIEWS[destination]()
            assert call(normkit, layer, x, out=out, backend=backend) is out
            assert_close(out, expected)
        np.testing.assert_array_equal(x, random(*SHAPE))
        assert_close(call(normkit, layer, x, out=x, backend=backend), expected)


@pytest.mark.parametrize("layer", LAYERS)
def test_every_order_of_axes_with_sizes_of_one(layer):
    for shape in [(1, 4, 3, 2), (3, 4, 1, 2), (3, 4, 2, 1), (2, 4, 3, 2, 3)]:
        x = random(*shape)
        expected = call(normkit, layer, x)
        for order in itertools.permutations(range(x.ndim)):
            view = np.ascontiguousarray(x.transpose(order)).transpose(np.argsort(order))
            assert_close(call(normkit, layer, view), expected)


@pytest.mark.parametrize("layer", LAYERS)
def test_broadcast_inputs_and_strided_parameters(layer, backend):
    for shape in [(1, 6, 5, 7), (2, 6, 5, 1)]:
        x = np.broadcast_to(random(*shape), SHAPE)
        actual = call(normkit, layer, x, lambda array: np.repeat(array, 2, -1)[..., ::2], backend=backend)
        assert_close(actual, call(normkit, layer, x.copy()))


def test_gaps_along_more_axes_than_the_library_has():
    x = random(*[3] * 8)[(slice(2),) * 8]
    assert_close(normkit.layer_norm(x, 2), normkit.layer_norm(x.copy(), 2))
    assert_close(normkit.instance_norm(x), normkit.instance_norm(x.copy()))


def test_what_lies_around_out_is_untouched(backend):
    whole = np.full((4, 9), 7, np.float32)
    normkit.rms_norm(np.ones((2, 5), np.float32), 5, eps=0, out=whole[1:3, 2:7], backend=backend)
    assert_close(whole, np.pad(np.ones((2, 5)), [(1, 1), (2, 2)], constant_values=7))


def test_the_result_is_dense_unless_the_input_has_another_contiguous_axis():
    assert normkit.group_norm(filled("channels_last"), 2).strides == VIEWS["channels_last"]().strides
    for view in ["batch_inside", "cropped", "stepped", "reversed"]:
        assert normkit.group_norm(filled(view), 2).flags.c_contiguous


def test_strided_running_statistics_are_updated(backend):
    x = random(*SHAPE)
    for function in [normkit.batch_norm, normkit.instance_norm]:
        dense, strided = np.ones((2, 6), np.float32), np.ones((6, 2), np.float32).T
        function(x, *dense, None, None, True)
        function(x, *strided, None, None, True, backend=backend)
        assert_close(strided, dense)
        assert_close(dense[0], 0.9 + 0.1 * x.mean(axis=(0, 2, 3)))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_types_round_the_float32_result(dtype, backend):
    x = random(4, 50).astype(dtype)
    wide = normkit.layer_norm(x, 50, out=np.empty(x.shape, np.float32), backend=backend)
    assert_close(wide, normkit.layer_norm(x.astype(np.float32), 50))
    y = normkit.layer_norm(x, 50, backend=backend)
    assert y.dtype == dtype
    np.testing.assert_allclose(y.astype(np.float32), wide, rtol=float(ml_dtypes.finfo(dtype).eps) / 2, atol=2e-5)


@pytest.mark.parametrize("view", ["dense", "channels_last", "stepped"])
def test_other_libraries_get_their_own_kind_back(view):
    expected = call(normkit, "group", random(*SHAPE))
    x = Foreign(filled(view))
    assert_close(call(normkit, "group", x, Foreign).array, expected)
    assert call(normkit, "group", x, out=x) is x
    assert_close(x.array, expected)


def test_a_library_from_before_dlpack_1_can_be_written():
    x = Legacy(random(*SHAPE))
    call(normkit, "group", x, out=x)
    assert_close(x.array, call(normkit, "group", random(*SHAPE)))


@pytest.mark.parametrize("kind", [Copying, SilentlyCopying, LegacyCopying])
def test_an_export_that_is_a_copy_is_read_but_not_written(kind):
    x = random(*SHAPE)
    assert_close(call(normkit, "group", kind(x), kind).array, call(normkit, "group", x))
    with pytest.raises(ValueError, match="out exports a copy"):
        call(normkit, "group", x, out=kind(x.copy()))
    for function in [normkit.batch_norm, normkit.instance_norm]:
        with pytest.raises(ValueError, match="running_var exports a copy"):
            function(x, np.ones(6, np.float32), kind(np.ones(6, np.float32)), None, None, True)


def test_dtypes_that_spell_out_the_byte_order():
    x = np.ctypeslib.as_array((ctypes.c_float * 2)(1, 3))
    assert_close(normkit.layer_norm(x, 2, x, eps=0), [-1, 3])
    assert_close(normkit.layer_norm(x, 2, eps=0, out=x), [-1, 1])
    half = np.array([1, 3], np.dtype(np.float16).newbyteorder("<"))
    assert_close(normkit.layer_norm(half, 2, eps=0), [-1, 1])


def test_a_layer_and_its_second_pass_run_once_each(backend):
    x = np.float32([[[1, 2]]])
    view = np.zeros(8, np.float32)[::4].reshape(x.shape)
    view[...] = x
    normkit.local_response_norm(view, 3, alpha=3, out=view, activation="tanh", backend=backend)
    assert_close(view, np.tanh(x / (1 + x**2) ** 0.75))


def test_calls_that_differ_in_one_detail_do_not_share_a_layer():
    x = np.array([[3, 4]], np.float32)
    for _ in range(2):
        for eps in range(1, 100):
            assert_close(normkit.rms_norm(x, 2, eps=eps), x / np.sqrt(12.5 + eps))
        for vector in [x[0], x[0].astype(np.float16)]:
            y = x.astype(np.float16)
            assert normkit.layer_norm(y, 2, weight=vector, eps=0).tolist() == [[-3, 4]]
            assert normkit.layer_norm(y, 2, bias=vector, eps=0).tolist() == [[2, 5]]


def test_calls_keep_no_references():
    x, weight = filled("stepped"), np.ones(7, np.float32)
    before = sys.getrefcount(x), sys.getrefcount(weight)
    y = normkit.layer_norm(x, 7, weight)
    normkit.layer_norm(Foreign(x), 7, Foreign(weight))
    with pytest.raises(ValueError, match="bias"):
        normkit.layer_norm(x, 7, weight, x.T)
    assert (sys.getrefcount(x), sys.getrefcount(weight)) == before
    assert sys.getrefcount(y) == 2


PEAK_MEMORY = """
import numpy as np, normkit

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024

x = np.ones((2, 64, 256, 256), np.float32)
before = peak()
for view in [x, x.transpose(0, 3, 1, 2), x[:, 1:-1, 1:-1, 1:-1], x.transpose(1, 0, 2, 3)]:
    normkit.group_norm(view, 2, out=view)
    normkit.layer_norm(view, view.shape[-1], out=view)
    normkit.normalize(view, dim=(0, 2), out=view)
print((peak() - before) / x.nbytes)
normkit.group_norm(x[..., ::2], 2, out=x[..., ::2])
print((peak() - before) / x.nbytes)
"""


def test_only_views_that_cannot_be_walked_are_copied():
    output = subprocess.run([sys.executable, "-c", PEAK_MEMORY], check=True, capture_output=True, text=True).stdout
    walked, stepped = map(float, output.split())
    assert walked < 0.2 < 0.4 < stepped
