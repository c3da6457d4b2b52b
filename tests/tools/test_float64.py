"""float64 files give results within the bound, though the layers compute in F32, or are refused with the cause."""

import numpy as np
import pytest
from test_layers import assert_close, standardize

SHAPE = (2, 6, 5)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("offset", [0, 1e3, 1e9])
@pytest.mark.parametrize(
    ("layer", "options", "grouped", "axes"),
    [
        ("batch", {}, SHAPE, (0, 2)),
        ("instance", {}, SHAPE, 2),
        ("instance", {"layout": "nhwc"}, SHAPE, 1),
        ("instance", {"axis": 0}, SHAPE, (1, 2)),
        ("group", {"groups": 3}, (2, 3, 10), 2),
        ("layer", {"axis": 1}, SHAPE, 1),
        ("meanstddev", {"num_axes": 2}, SHAPE, (1, 2)),
    ],
)
def test_each_group_may_have_a_far_mean_of_its_own(normkit, layer, options, grouped, axes, offset, order):
    x = noise(*grouped) + offset * noise(*grouped, seed=1).sum(axes, keepdims=True)
    source = np.asarray(x.reshape(SHAPE), order=order)
    got = normkit.run(layer, source, epsilon=1e-5, save_mean="m.npy", save_variance="v.npy", **options)
    assert_close(got, standardize(x, axes).reshape(SHAPE))
    assert_close(normkit.load("m.npy").ravel(), x.mean(axes).ravel())
    assert_close(normkit.load("v.npy").ravel(), x.var(axes).ravel())


def test_a_spread_far_below_the_spacing_of_f32(normkit):
    x = 1e6 + 0.01 + 1e-3 * noise(3, 50)
    assert_close(normkit.run("layer", x, epsilon=0), standardize(x, 1, 0))


def test_infinity_spoils_only_its_group(normkit):
    x = 1e9 + noise(2, 8)
    x[0, 3] = np.inf
    got = normkit.run("layer", x)
    assert np.isnan(got[0]).all()
    assert_close(got[1], standardize(x[1], 0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_given_means(normkit, dtype):
    x, mean, spread = (1e5 + noise(*SHAPE)).astype(dtype), 1e5 + noise(6), 1 + noise(6) ** 2
    difference = x - mean[:, None]
    assert_close(normkit.run("batch", x, mean=mean, variance=spread), difference / np.sqrt(spread[:, None] + 1e-5))
    assert_close(normkit.run("yuv", x, mean=mean, std=spread), difference / spread[:, None])


@pytest.mark.parametrize("convention", ["onnx", "pytorch"])
def test_running_means(normkit, convention):
    x, running = 1e9 + noise(*SHAPE), {"running_mean": np.full(6, 5e8), "running_variance": np.ones(6)}
    normkit.run("batch", x, save_running_mean="m.npy", save_running_variance="v.npy", convention=convention, **running)
    assert_close(normkit.load("m.npy"), 0.9 * 5e8 + 0.1 * x.mean((0, 2)))
    assert_close(normkit.load("v.npy"), 0.9 + 0.1 * x.var((0, 2), ddof=convention == "pytorch"))


def test_a_residual_that_cancels_the_input(normkit):
    x, before = 1e9 + noise(3, 8), noise(3, 8, seed=1) - 1e9
    total = x + before
    got = normkit.run("rms", x, residual_before=before, save_sum="sum.npy")
    assert_close(got, total / np.sqrt((total**2).mean(1, keepdims=True) + 1e-5))
    assert_close(normkit.load("sum.npy"), total)


def test_a_bias_with_more_axes_than_the_input(normkit):
    x, bias = noise(3, 8), 1e9 + noise(1, 1, 8, seed=1)
    assert_close(normkit.run("layer", x, input_bias=bias), standardize(x + bias[0], 1))


def test_a_bias_that_cancels_the_mean(normkit):
    bias, mean = 1e9 + noise(2), 1e9 + noise(2, seed=1)
    normkit.run("fuse", noise(*SHAPE), mean=mean, variance=np.ones(2), epsilon=0, bias=bias, save_bias="fused.npy")
    assert_close(normkit.load("fused.npy"), bias - mean)


def test_an_activation_that_subtracts(normkit):
    x = 1e9 + noise(8)
    assert_close(normkit.run("activation", x, activation="linear", activation_b=-1e9), x - 1e9)


def test_values_below_the_range_of_f32_are_refused_only_where_they_count(normkit):
    tiny = 1e-60 * noise(*SHAPE)
    assert_close(normkit.run("layer", tiny), standardize(tiny, 2))
    for layer, options in [("layer", {"epsilon": 0}), ("l2", {"epsilon": 0}), ("lrn", {"kappa": 0})]:
        assert "input.npy: float64 is computed in float32" in normkit.refuse(layer, tiny, **options)[1]
    assert "element 0 is too small" in normkit.refuse("yuv", tiny, mean=np.zeros(6), std=np.full(6, 1e-60))[1]


@pytest.mark.parametrize(
    ("layer", "options", "cause"),
    [
        ("layer", {"axis": 3}, "axis is 3"),
        ("group", {"groups": 4}, "divide the 6 channels"),
        ("group", {"groups": 7}, "divide the 6 channels"),
        ("batch", {"mean": noise(4), "variance": np.ones(6)}, "--mean has shape (4,)"),
        ("layer", {"residual_before": noise(5)}, "--residual-before has shape (5,)"),
    ],
)
def test_mistakes_are_named_as_for_other_types(normkit, layer, options, cause):
    assert cause in normkit.refuse(layer, noise(*SHAPE), **options)[1]
