"""The fused forms from the command line, against their formulas in NumPy's float64."""

import numpy as np
import pytest
from test_layers import NORMALIZING, assert_close, standardize

SHAPE = (2, 6, 5)


@pytest.fixture(params=["cpu", "opencl"])
def run(normkit, request):
    return lambda layer, x, **options: normkit.run(layer, x, backend=request.param, **options)


def silu(x):
    return x / (1 + np.exp(-x.astype(np.float64)))


@pytest.mark.parametrize("gate_first", [False, True])
@pytest.mark.parametrize("layer", NORMALIZING)
def test_a_bias_and_a_gate(normkit, run, random, layer, gate_first):
    options, shape = NORMALIZING[layer]
    x, bias, before, gate, gamma = random(*SHAPE), random(2, 6, 1), random(*SHAPE), random(*SHAPE), random(*shape)
    total = x + bias + before
    plain = normkit.run(layer, (total * silu(gate) if gate_first else total), **options) * (1 + gamma)
    fusions = {"input_bias": bias, "residual_before": before, "save_sum": "sum.npy", "gate": gate}
    fusions |= {"gamma": gamma.ravel(), "unit_offset": True, **({"gate_first": True} if gate_first else {})}
    assert_close(run(layer, x, **fusions, **options), plain if gate_first else plain * silu(gate), 2e-5)
    assert np.array_equal(normkit.load("sum.npy"), total)


@pytest.mark.parametrize("shape", [(2, 1, 5), (6, 5), ()], ids=str)
def test_parameters_that_broadcast(run, random, shape):
    x, gamma, beta = random(*SHAPE), np.asarray(random(*shape)), np.asarray(random(*shape))
    assert_close(run("layer", x, gamma=gamma, beta=beta), standardize(x, 2) * gamma + beta)


def test_parameters_for_each_sample_or_group(run, random):
    x, gamma = random(*SHAPE), random(2, 6)
    assert_close(run("instance", x, gamma=gamma), standardize(x, 2) * gamma[..., None])
    wanted = standardize(x.reshape(2, 3, 10), 2) * gamma[0, :3, None]
    assert_close(run("group", x, groups=3, gamma=gamma[0, :3]), wanted.reshape(SHAPE))


@pytest.mark.parametrize(("addend", "sum_type"), [("residual_before", np.float32), ("input_bias", np.float16)])
def test_an_f32_addend_beside_f16(normkit, run, random, addend, sum_type):
    x, other = random(3, 20).astype(np.float16), random(3, 20)
    got = run("layer", x, save_sum="sum.npy", **{addend: other})
    total = normkit.load("sum.npy")
    assert (got.dtype, total.dtype) == (np.float16, sum_type)
    assert np.array_equal(total, (x + other).astype(sum_type))
    assert_close(got, standardize(total, 1), 1e-3)


@pytest.mark.parametrize(("options", "blocks"), [({}, 1), ({"block_size": 8}, 4)])
def test_a_dynamic_output(normkit, run, random, options, blocks):
    x = random(3, 32)
    codes = run("layer", x, save_scales="scales.npy", **options)
    wanted = standardize(x, 1).reshape(3, blocks, -1)
    scales = normkit.load("scales.npy")
    assert codes.dtype == np.int8
    assert_close(scales * 127, np.abs(wanted).max(2))
    assert np.abs(codes.reshape(wanted.shape) - wanted / scales[..., None]).max() <= 0.501


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_global_response(run, random, layout):
    x, gamma, beta = random(2, 6, 5, 3), random(6, 1, 1), random(6, 1, 1)
    order = (0, 1, 2, 3) if layout == "nchw" else (0, 2, 3, 1)
    norms = np.sqrt((silu(x) ** 2).sum((2, 3), keepdims=True))
    wanted = gamma * silu(x) * norms / (norms.mean(1, keepdims=True) + 1e-6) + beta + silu(x)
    got = run("grn", x.transpose(order), layout=layout, gamma=gamma.ravel(), beta=beta.ravel(), input_activation="silu")
    assert_close(got, wanted.transpose(order))


@pytest.mark.parametrize(("norm", "reduce"), [("l1", np.sum), ("max", np.max)])
def test_other_norms_over_any_axes(run, random, norm, reduce):
    x = random(*SHAPE)
    assert_close(run("l2", x, norm=norm, axes="0,-1"), x / reduce(np.abs(x), (0, 2), keepdims=True))


def test_epsilon_outside_the_root(normkit, run, random):
    x = random(*SHAPE).astype(np.float64)
    got = run("layer", x, axes="0,2", epsilon=0.5, epsilon_outside=True, save_mean="mean.npy")
    assert_close(got, (x - x.mean((0, 2), keepdims=True)) / (x.std((0, 2), keepdims=True) + 0.5))
    assert_close(normkit.load("mean.npy"), x.mean((0, 2)))


def test_scales_for_each_channel(run, random):
    x, scales = (random(*SHAPE) * 1000).astype(np.int16), np.linspace(1, 2, 6)
    codes = run("group", x, groups=2, input_scales=scales, input_zero_point=9, output_scales=scales / 512)
    wanted = standardize(((x - 9) * scales[:, None]).reshape(2, 2, -1), 2).reshape(SHAPE)
    assert codes.dtype == np.int16
    assert np.abs(codes - wanted * 512 / scales[:, None]).max() <= 0.52


@pytest.mark.parametrize("shape", [(4, 7, 3), (2, 4, 7, 4)], ids=str)
def test_pixels(run, shape):
    frame = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    statistics = {"mean": np.array([0.4, 0.5, 0.6]), "std": np.array([0.2, 0.3, 0.25])}
    wanted = (frame[..., 2::-1] / 255 - statistics["mean"]) / statistics["std"]
    options = {**statistics, "input_scale": 1 / 255, "reverse_channels": True}
    assert_close(run("pixels", frame, **options), wanted)
    assert_close(run("pixels", frame, layout="nchw", output_type="f16", **options), np.moveaxis(wanted, -1, -3), 1e-3)


def test_fast_math_stays_within_its_bound(run, random):
    x = random(3, 200).astype(np.float16)
    assert_close(run("layer", x, fast_math=True, activation="silu"), silu(standardize(x, 1)), 2.5e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_far_float64_bias_is_added_before_rounding(normkit, dtype):
    generator = np.random.default_rng(0)
    x, bias = generator.normal(size=SHAPE).astype(dtype), 1e9 + generator.normal(size=(2, 1, 5))
    assert_close(normkit.run("layer", x, input_bias=bias), standardize(x + bias, 2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float64_gate_comes_before_the_mean(normkit, dtype):
    generator = np.random.default_rng(0)
    x, gate = (1e6 + generator.normal(size=SHAPE)).astype(dtype), 1 + 1e-6 * generator.normal(size=SHAPE)
    assert_close(normkit.run("layer", x, gate=gate, gate_first=True), standardize(x * silu(gate), 2))
