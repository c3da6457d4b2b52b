"""The fused forms, against their formulas in NumPy's float64."""

import itertools
import subprocess
import sys

import ml_dtypes
import normkit
import numpy as np
import pytest
from foreign import Foreign
from layers import LAYERS, call, random
from test_arrays import SHAPE, VIEWS, assert_close

FUSING = [layer for layer in LAYERS if layer != "local_response"]
FLOATS = [np.float32, np.float16, ml_dtypes.bfloat16]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def standardize(x, axes, eps=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def silu(x):
    return x / (1 + np.exp(-x.astype(np.float64)))


def in_view(view, values):
    array = VIEWS[view]()
    array[...] = values
    return array


def frame(*shape):
    return np.random.default_rng(shape).integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize("gate_first", [False, True])
@pytest.mark.parametrize("layer", FUSING)
def test_the_whole_formula(layer, gate_first, backend):
    x, residual, gate, after = (random(*SHAPE, seed=seed) for seed in range(4))
    bias = random(2, 6, 1, 1)
    total = x + bias + residual
    y = call(normkit, layer, (total * silu(gate)).astype(np.float32) if gate_first else total)
    expected = np.maximum((y if gate_first else y * silu(gate)) + after, 0)
    for view in ["dense", "channels_last"]:
        streams = {"residual": residual, "gate": gate, "residual_after": after, "sum_out": 0}
        keywords = {name: in_view(view, values) for name, values in streams.items()}
        keywords |= {"input_bias": bias, "gate_first": gate_first, "activation": "relu", "backend": backend}
        assert_close(call(normkit, layer, in_view(view, x), **keywords), expected)
        np.testing.assert_array_equal(keywords["sum_out"], total)


def test_streams_may_each_have_their_own_order():
    x, residual = random(*SHAPE), random(*SHAPE, seed=1)
    expected = normkit.group_norm(x + residual, 2)
    for views in itertools.product(VIEWS, repeat=3):
        first, second, total = map(in_view, views, [x, residual, 0])
        assert_close(normkit.group_norm(first, 2, residual=second, sum_out=total), expected)
        np.testing.assert_array_equal(total, x + residual)


@pytest.mark.parametrize("view", VIEWS)
def test_a_residual_stream_is_updated_in_place(view, backend):
    x, residual = random(*SHAPE), random(*SHAPE, seed=1)
    y, stream = in_view(view, x), in_view(view, residual)
    normkit.layer_norm(y, 7, residual=stream, sum_out=stream, out=y, backend=backend)
    np.testing.assert_array_equal(stream, x + residual)
    assert_close(y, standardize(x + residual, -1))


def test_an_f32_stream_beside_f16_activations(backend):
    x, stream = random(4, 50).astype(np.float16), 1e3 + random(4, 50, seed=1)
    total = x + stream
    y = normkit.layer_norm(x, 50, residual=stream, sum_out=stream, backend=backend)
    np.testing.assert_array_equal(stream, total)
    assert y.dtype == np.float16
    np.testing.assert_allclose(y, standardize(total, -1), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("shape", [(2, 1, 1, 7), (5, 7), (6, 1, 1), SHAPE, ()], ids=str)
def test_parameters_that_broadcast(shape, backend):
    x, weight, bias = random(*SHAPE), np.asarray(random(*shape, seed=1)), np.asarray(random(*shape, seed=2))
    y = normkit.layer_norm(x, 7, weight, bias, unit_offset=True, backend=backend)
    assert_close(y, standardize(x, -1) * (1 + weight) + bias)


@pytest.mark.parametrize("view", ["dense", "channels_last"])
def test_parameters_for_each_sample_or_group(view, backend):
    x, weight = in_view(view, random(*SHAPE)), random(2, 6)
    y = normkit.instance_norm(x, weight=weight, bias=weight[0], backend=backend)
    assert_close(y, standardize(x, (2, 3)) * weight[..., None, None] + weight[0, :, None, None])
    for per_group in [weight[0, :3], weight[:, :3]]:
        expected = standardize(x.reshape(2, 3, -1), 2) * per_group[..., None]
        assert_close(normkit.group_norm(x, 3, per_group, backend=backend), expected.reshape(SHAPE))


@pytest.mark.parametrize(("input_type", "parameter_type"), list(itertools.product(FLOATS, FLOATS)))
def test_parameters_of_any_float_type(input_type, parameter_type, backend):
    x, weight = random(3, 20).astype(input_type), random(20).astype(parameter_type)
    y = normkit.layer_norm(x, 20, weight, out_dtype=np.float32, backend=backend)
    assert_close(y, standardize(x, -1) * weight.astype(np.float64))


@pytest.mark.parametrize("dim", [1, -1, (0, 2), None], ids=str)
@pytest.mark.parametrize(("p", "reduce"), [(1, np.sum), (np.inf, np.max)])
def test_other_norms(p, reduce, dim, backend):
    x = random(*SHAPE)
    norms = reduce(np.abs(x), dim, keepdims=True)
    assert_close(normkit.normalize(x, p, dim, backend=backend), x / norms)
    assert_close(normkit.normalize(x, p, dim, 0.5, eps_outside=True, backend=backend), x / (norms + 0.5))
    assert not normkit.normalize(0 * x, p, dim, 0, backend=backend).any()


def test_an_l1_norm_beyond_float32(backend):
    assert_close(normkit.normalize(np.float32([3e38, -3e38]), 1, 0, backend=backend), [0.5, -0.5])


def test_normalize_takes_a_weight_for_each_channel(backend):
    x, weight = random(*SHAPE), random(6)
    assert_close(normkit.normalize(x, weight=weight, backend=backend), normkit.normalize(x) * weight[:, None, None])


def test_epsilon_outside_the_root(backend):
    x = random(3, 20)
    y = normkit.layer_norm(x, 20, eps=0.5, eps_outside=True, backend=backend)
    assert_close(y, (x - x.mean(-1, keepdims=True)) / (x.std(-1, keepdims=True) + 0.5))


@pytest.mark.parametrize("view", ["dense", "channels_last"])
@pytest.mark.parametrize(("name", "activate"), [(None, lambda x: x), ("silu", silu)])
def test_global_response(name, activate, view, backend):
    x, weight, bias, after = random(*SHAPE), random(6), random(6, seed=1), random(*SHAPE, seed=1)
    norms = np.sqrt((activate(x) ** 2).sum((2, 3), keepdims=True))
    response = activate(x) * norms / (norms.mean(1, keepdims=True) + 0.25)
    expected = weight[:, None, None] * response + bias[:, None, None] + activate(x) + after
    keywords = {"input_activation": name, "residual_after": after, "backend": backend}
    assert_close(normkit.global_response_norm(in_view(view, x), weight, bias, 0.25, **keywords), expected)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("scale", [0.25, np.linspace(0.25, 1, 6, dtype=np.float32)], ids=["one", "each"])
def test_integers_in_and_out(dtype, scale, backend):
    x, scales = frame(*SHAPE).astype(dtype), np.reshape(scale, (-1, 1, 1))
    expected = standardize(((x - 3.0) * scales).reshape(2, 2, -1), 2).reshape(SHAPE)
    keywords = {"input_scale": scale, "input_zero_point": 3, "backend": backend}
    y = normkit.group_norm(x, 2, **keywords)
    assert y.dtype == np.float32
    assert_close(y, expected)
    codes = normkit.group_norm(x[::-1], 2, output_scale=scale / 4, output_zero_point=70, **keywords)[::-1]
    assert codes.dtype == dtype
    assert np.abs(codes - np.clip(expected * 4 / scales + 70, 0, None)).max() <= 0.501


@pytest.mark.parametrize("dtype", ["int16", np.int16, np.dtype("int16")], ids=repr)
@pytest.mark.parametrize("kind", [np.asarray, Foreign])
def test_out_dtype(dtype, kind):
    y = normkit.layer_norm(kind(np.float32([1, 3])), 2, eps=0, out_dtype=dtype, output_scale=np.float32(0.125))
    y = getattr(y, "array", y)
    assert (y.dtype, y.tolist()) == (np.int16, [-8, 8])


@pytest.mark.parametrize("blocks", [1, 4])
@pytest.mark.parametrize("order", "CF")
def test_a_dynamic_output(blocks, order, backend):
    x = np.asarray(random(3, 128), order=order)
    x[1, : 128 // blocks] = 0
    scales = np.empty((3, blocks), np.float32, order)
    codes = normkit.rms_norm(x, 128, eps=1e-5, scales_out=scales, backend=backend)
    expected = (x / np.sqrt((x**2).mean(1, keepdims=True) + 1e-5)).reshape(3, blocks, -1)
    assert (codes.dtype, scales[1, 0]) == (np.int8, 0)
    assert_close(scales * 127, np.abs(expected).max(2))
    assert (np.abs(codes.reshape(expected.shape) * scales[..., None] - expected) <= 0.501 * scales[..., None]).all()


def test_fast_math_stays_within_its_bound(backend):
    x = random(3, 200).astype(np.float16)
    y = normkit.layer_norm(x, 200, activation="silu", fast_math=True, backend=backend)
    np.testing.assert_allclose(y, silu(standardize(x, -1)), rtol=2.5e-3, atol=2e-3)


FRAMES = {
    "rgb": lambda: frame(5, 37, 3),
    "rgba": lambda: frame(2, 5, 37, 4),
    "bgr": lambda: frame(5, 37, 3)[..., ::-1],
    "rgbx": lambda: frame(5, 37, 4)[..., :3],
    "bgrx": lambda: frame(5, 37, 4)[..., 2::-1],
    "xrgb": lambda: frame(5, 37, 4)[..., 1:],
    "abgr": lambda: frame(5, 37, 4)[..., ::-1],
    "cropped": lambda: frame(9, 50, 3)[2:7, 3:40],
    "mirrored": lambda: frame(5, 37, 3)[::-1, ::-1, ::-1],
    "halved": lambda: frame(10, 74, 4)[::2, ::2],
    "planar": lambda: frame(3, 5, 37).transpose(1, 2, 0),
    "column": lambda: frame(5, 37, 3)[:, :1],
    "empty": lambda: frame(5, 37, 3)[:0, :, ::-1],
}


@pytest.mark.parametrize("name", FRAMES)
def test_camera_frames(name, backend):
    x = FRAMES[name]()
    expected = (x[..., :3] / 255 - MEAN) / STD
    y = normkit.normalize_pixels(x, MEAN, STD, backend=backend)
    assert y.flags.c_contiguous
    assert_close(y, np.moveaxis(expected, -1, -3))
    flipped = normkit.normalize_pixels(x, MEAN[::-1], STD[::-1], layout="hwc", flip_channels=True, backend=backend)
    assert_close(flipped[..., ::-1], expected)


def test_frames_into_other_types_and_views(backend):
    x = frame(5, 37, 4)
    expected = np.moveaxis(x[..., :3] - 127.5, -1, 0) / 128
    keywords = {"mean": 127.5, "std": np.full(3, 128.0), "input_scale": 1, "backend": backend}
    np.testing.assert_array_equal(normkit.normalize_pixels(x, out_dtype="float16", **keywords), expected)
    codes = normkit.normalize_pixels(x, out_dtype="int8", output_scale=1 / 64, output_zero_point=5, **keywords)
    assert np.abs(codes - (expected * 64 + 5)).max() <= 0.501
    for out in [np.empty((5, 37, 3), np.float32).transpose(2, 0, 1), np.empty((3, 5, 74), np.float32)[..., ::-2]]:
        assert normkit.normalize_pixels(x, out=out, **keywords) is out
        assert_close(out, expected)


PEAK_MEMORY = """
import numpy as np, normkit

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024

rgb, rgba, out = np.ones((2048, 4096, 3), np.uint8), np.ones((2048, 4096, 4), np.uint8), np.ones((3, 2048, 4096), "e")
before = peak()
for view in [rgb[..., ::-1], rgba[..., :3], rgba[..., 2::-1], rgba[..., ::-1]]:
    normkit.normalize_pixels(view, 0, 1, out=out)
print((peak() - before) / rgb.nbytes)
"""


def test_a_frames_colours_are_picked_and_reversed_without_a_copy():
    assert float(subprocess.run([sys.executable, "-c", PEAK_MEMORY], check=True, capture_output=True).stdout) < 0.2


def test_a_nan_among_the_input_scales_makes_its_own_group_nan(backend):
    x = np.int8([[[1, 5], [2, 8]]])
    y = normkit.instance_norm(x, input_scale=np.float32([np.nan, 1]), backend=backend)
    np.testing.assert_allclose(y, [[[np.nan, np.nan], [-1, 1]]], atol=1e-5)
