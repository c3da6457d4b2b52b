"""Each option of `normkit run` reaches the layer: the results are those of the formulas, in NumPy's float64."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

CHANNELS = (slice(None), None, None)  # Lines a vector up with axis 1 of four.


def standardize(x, axes, epsilon=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def assert_close(got, wanted, tolerance=1e-5):
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got.astype(np.float64), wanted, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_layers_over_channels(normkit, random, backend, layout):
    x, gamma, beta, mean, variance = random(2, 6, 5, 7), random(6), random(6), random(6), random(6) ** 2 + 0.1
    order = (0, 1, 2, 3) if layout == "nchw" else (0, 2, 3, 1)
    affine = {"gamma": gamma, "beta": beta, "epsilon": 0.01}

    def check(layer, normalized, **options):
        got = normkit.run(layer, x.transpose(order).copy(), layout=layout, backend=backend, **affine, **options)
        assert_close(got, (normalized * gamma[CHANNELS] + beta[CHANNELS]).transpose(order))

    check("batch", (x - mean[CHANNELS]) / np.sqrt(variance[CHANNELS] + 0.01), mean=mean, variance=variance)
    check("batch", standardize(x, (0, 2, 3), 0.01))
    check("instance", standardize(x, (2, 3), 0.01))
    check("group", standardize(x.reshape(2, 3, -1), 2, 0.01).reshape(x.shape), groups=3)
    check("layer", standardize(x, 1, 0.01))


@pytest.mark.parametrize(
    ("options", "axes"),
    [({}, (3,)), ({"num_axes": 2}, (2, 3)), ({"axis": 0}, (0,)), ({"axis": -3, "num_axes": 2}, (1, 2))],
)
def test_layers_over_axes(normkit, random, options, axes):
    x = random(2, 3, 4, 5)
    gamma = random(*(x.shape[axis] for axis in axes))
    scales = gamma.reshape([length if axis in axes else 1 for axis, length in enumerate(x.shape)])
    squares = (x.astype(np.float64) ** 2).sum(axes, keepdims=True)
    rms = x / np.sqrt(squares / gamma.size + 1e-5)
    assert_close(normkit.run("layer", x, gamma=gamma, **options), standardize(x, axes) * scales)
    assert_close(normkit.run("meanstddev", x / 1000, **options), standardize(x / 1000, axes, 1e-8))
    assert_close(normkit.run("rms", x, gamma=gamma, **options), rms * scales)
    assert_close(normkit.run("rms", x, gamma=gamma, unit_offset=True, **options), rms * (1 + scales))
    assert_close(normkit.run("l2", x, **options), x / np.sqrt(squares))


@pytest.mark.parametrize(
    ("rule", "wanted"), [("max-squares", 0.3), ("add-squares", 0.2873479), ("max-norm", 1), ("add-norm", 0.9996668)]
)
def test_l2_rules(normkit, rule, wanted):
    assert_close(normkit.run("l2", np.float32([[3e-5]]), epsilon=1e-8, l2_rule=rule), np.array([[wanted]]))


@pytest.mark.parametrize(
    ("options", "axes", "reach", "alpha"),
    [
        ({"size": 3}, (1,), (1, 1), 1 / 3),
        ({"size": 3, "layout": "nhwc"}, (3,), (1, 1), 1 / 3),
        ({"size": 4}, (1,), (1, 2), 1 / 4),
        ({"size": 4, "convention": "pytorch"}, (1,), (2, 1), 1 / 4),
        ({"alpha_undivided": True}, (1,), (2, 2), 1),
        ({"size": 3, "window": "width"}, (3,), (1, 1), 1 / 3),
        ({"size": 3, "window": "plane"}, (2, 3), (1, 1), 1 / 9),
    ],
)
def test_local_response(normkit, random, options, axes, reach, alpha):
    x = random(2, 6, 5, 7)
    sums = np.pad(x.astype(np.float64) ** 2, [reach if axis in axes else (0, 0) for axis in range(4)])
    for axis in axes:
        sums = sliding_window_view(sums, sum(reach) + 1, axis).sum(-1)
    assert_close(normkit.run("lrn", x, alpha=1, kappa=2, exponent=0.6, **options), x / (2 + alpha * sums) ** 0.6)


def test_yuv(normkit, random):
    image = (random(1, 3, 4, 5) * 40).astype(np.int8).view(np.uint8)
    mean, std = np.array([120.0, 110, 100]), np.array([50.0, 60, 70])
    assert_close(normkit.run("yuv", image, mean=mean, std=std), (image - mean[CHANNELS]) / std[CHANNELS])


@pytest.mark.parametrize("has_bias", [False, True])
def test_fuse(normkit, random, has_bias):
    weights, bias = random(4, 3, 2, 2), random(4) * has_bias
    norm = {"mean": random(4), "variance": random(4) ** 2 + 0.1, "gamma": random(4), "beta": random(4)}
    scales = norm["gamma"] / np.sqrt(norm["variance"] + 1e-5)
    fused = normkit.run("fuse", weights, save_bias="fused.npy", **norm, **({"bias": bias} if has_bias else {}))
    assert_close(fused, weights * scales[:, None, None, None])
    assert_close(normkit.load("fused.npy"), (bias - norm["mean"]) * scales + norm["beta"])


def test_multiply_broadcasts_both_ways(normkit, random):
    x, factor = random(3, 1), random(2, 1, 5)
    assert_close(normkit.run("multiply", x, factor=factor, scale=0.5), x * factor * 0.5)


@pytest.mark.parametrize(
    ("name", "options", "formula"),
    [
        ("relu", {}, lambda y: np.maximum(y, 0)),
        ("silu", {}, lambda y: y / (1 + np.exp(-y))),
        ("gelu", {}, lambda y: y * (1 + np.vectorize(math.erf)(y / math.sqrt(2))) / 2),
        ("leaky_relu", {"activation_a": 0.25}, lambda y: np.where(y > 0, y, y / 4)),
        ("hardtanh", {"activation_a": 0.5, "activation_b": -0.25}, lambda y: np.clip(y, -0.25, 0.5)),
        ("linear", {"activation_a": 2, "activation_b": 3}, lambda y: 2 * y + 3),
    ],
)
def test_activations_alone_and_fused(normkit, random, name, options, formula):
    x = random(3, 20)
    assert_close(normkit.run("activation", x, activation=name, **options), formula(x.astype(np.float64)))
    assert_close(normkit.run("layer", x, activation=name, **options), formula(standardize(x, 1)))


def test_residuals(normkit, random):
    x, before, after = random(3, 20), random(3, 20), random(3, 20)
    got = normkit.run(
        "layer", x, residual_before=before, save_sum="sum.npy", scale=2, residual_after=after, activation="relu"
    )
    assert_close(got, np.maximum(2 * standardize(x + before, 1) + after, 0))
    assert np.array_equal(normkit.load("sum.npy"), x + before)


# The options that each normalizing layer needs for an input of (2, 6, 5), and the shape that lines its parameters up.
NORMALIZING = {
    "batch": ({}, (6, 1)),
    "instance": ({}, (6, 1)),
    "group": ({"groups": 3}, (6, 1)),
    "layer": ({}, (5,)),
    "meanstddev": ({}, (5,)),
    "rms": ({}, (5,)),
    "l2": ({}, (5,)),
}


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
@pytest.mark.parametrize("layer", NORMALIZING)
def test_every_normalizing_layer_takes_every_fusion(normkit, random, layer, backend):
    options, shape = NORMALIZING[layer]
    x, before, after, gamma, beta = random(2, 6, 5), random(2, 6, 5), random(2, 6, 5), random(*shape), random(*shape)
    plain = normkit.run(layer, x + before, **options).astype(np.float64)
    fusions = {"gamma": gamma.ravel(), "beta": beta.ravel(), "scale": 2, "activation": "relu", "save_sum": "sum.npy"}
    got = normkit.run(layer, x, residual_before=before, residual_after=after, backend=backend, **fusions, **options)
    assert_close(got, np.maximum((plain * gamma + beta) * 2 + after, 0))
    assert np.array_equal(normkit.load("sum.npy"), x + before)


@pytest.mark.parametrize(
    ("layer", "options", "grouped", "axes"),
    [
        ("batch", {}, (2, 6, 5), (0, 2)),
        ("instance", {}, (2, 6, 5), 2),
        ("instance", {"layout": "nhwc"}, (2, 6, 5), 1),
        ("group", {"groups": 3}, (2, 3, 10), 2),
        ("layer", {"axis": 1}, (2, 6, 5), 1),
        ("layer", {"num_axes": 3}, (60,), 0),
        ("meanstddev", {}, (2, 6, 5), 2),
    ],
)
def test_saved_statistics_can_be_given_back(normkit, random, layer, options, grouped, axes):
    x = random(2, 6, 5)
    first = normkit.run(layer, x, save_mean="m.npy", save_variance="v.npy", **options)
    assert_close(normkit.load("m.npy"), x.reshape(grouped).mean(axes))
    assert_close(normkit.load("v.npy"), x.reshape(grouped).var(axes))
    assert_close(normkit.run(layer, x, mean="m.npy", variance="v.npy", **options), first)


@pytest.mark.parametrize(
    ("options", "kept", "ddof"),
    [({}, 0.9, 0), ({"momentum": 0.25}, 0.25, 0), ({"convention": "pytorch"}, 0.9, 1)],
)
def test_running_statistics(normkit, random, options, kept, ddof):
    x, mean, variance = random(4, 3, 5), random(3), random(3) ** 2
    saved = {"save_running_mean": "m.npy", "save_running_variance": "v.npy"}
    normkit.run("batch", x, running_mean=mean, running_variance=variance, **saved, **options)
    assert_close(normkit.load("m.npy"), mean * kept + x.mean((0, 2)) * (1 - kept))
    assert_close(normkit.load("v.npy"), variance * kept + x.var((0, 2), ddof=ddof) * (1 - kept))
    assert np.array_equal(normkit.load("running_mean.npy"), mean)


TYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "s8": np.int8, "u8": np.uint8}
TYPES |= {"s16": np.int16, "u16": np.uint16}


@pytest.mark.parametrize("source", TYPES)
@pytest.mark.parametrize("destination", TYPES)
def test_every_pair_of_types(normkit, random, source, destination):
    x = (np.abs(random(3, 40)) * 20).astype(TYPES[source])
    options = {"input_scale": 0.5, "input_zero_point": 7} if x.dtype.kind in "iu" else {}
    values = (x.astype(np.float64) - options.get("input_zero_point", 0)) * options.get("input_scale", 1)
    wanted = values / np.sqrt((values**2).mean(1, keepdims=True) + 1)
    if destination[0] in "su":
        got = normkit.run(
            "rms", x, epsilon=1, output_type=destination, output_scale=0.05, output_zero_point=20, **options
        )
        assert got.dtype == TYPES[destination]
        assert np.abs(got - (wanted / 0.05 + 20)).max() <= 0.501
    else:
        got = normkit.run("rms", x, epsilon=1, output_type=destination, **options).view(TYPES[destination])
        assert_close(got, wanted, max(1e-5, float(ml_dtypes.finfo(got.dtype).eps)))


@pytest.mark.parametrize(("source", "destination"), [("u8", "f32"), ("f16", "f32"), ("f32", "f16"), ("bf16", "s8")])
@pytest.mark.parametrize(
    ("layer", "options"),
    [
        ("lrn", {}),
        ("activation", {"activation": "silu"}),
        ("grn", {"gamma": np.full(6, 0.25), "residual_after": np.ones((2, 6, 5), np.int8)}),
        ("layer", {"gate": np.ones((2, 6, 5), np.int8)}),
        ("multiply", {"factor": np.linspace(0, 1, 5)}),
        ("fuse", {"mean": np.ones(2), "variance": np.full(2, 3.0), "save_bias": "bias.npy"}),
        ("layer", {"residual_before": np.ones((2, 6, 5), np.int8)}),
        ("yuv", {"mean": np.ones(6), "std": np.full(6, 3.0)}),
    ],
)
def test_every_layer_takes_other_types(normkit, random, layer, options, source, destination):
    x = (np.abs(random(2, 6, 5)) * 3).astype(TYPES[source])
    scale, zero_point = (0.5, 7) if x.itemsize == 1 else (1, 0)
    wanted = normkit.run(layer, (x.astype(np.float32) - zero_point) * scale, **options).astype(np.float64)
    if x.itemsize == 1:
        options = {"input_scale": scale, "input_zero_point": zero_point, **options}
    if destination == "s8":
        got = normkit.run(layer, x, output_type="s8", output_scale=0.125, output_zero_point=-9, **options)
        assert np.abs(got - (wanted / 0.125 - 9)).max() <= 0.501
    else:
        got = normkit.run(layer, x, output_type=destination, **options)
        assert_close(got, wanted, max(1e-5, float(np.finfo(got.dtype).eps)))
    assert got.dtype == TYPES[destination]


def test_the_default_output_type(normkit, random):
    x = np.abs(random(2, 8)) * 20
    assert normkit.run("layer", x.astype(np.float16), gamma=np.ones(8)).dtype == np.float16
    assert normkit.run("layer", x.astype(np.uint8)).dtype == np.float32
    assert normkit.run("layer", x.astype(np.int8), output_scale=0.1).dtype == np.int8


def test_a_quantized_residual(normkit, random):
    x, residual = random(2, 8), np.arange(16, dtype=np.uint8).reshape(2, 8)
    got = normkit.run("layer", x, residual_after=residual, residual_scale=0.5, residual_zero_point=3)
    assert_close(got, standardize(x, 1) + (residual - 3.0) * 0.5)


def test_the_thread_count_changes_no_bit(normkit, random):
    x = random(1, 4, 300, 300)
    assert np.array_equal(normkit.run("group", x, groups=1, threads=1), normkit.run("group", x, groups=1, threads=3))
