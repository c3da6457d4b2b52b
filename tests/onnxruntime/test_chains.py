"""Chains and neighbours that must be taken, whole, and agree with a float64 run."""

import math

import numpy as np
import pytest
from graphs import (
    AS_WRITTEN,
    GELU,
    GROUP,
    LAYER,
    RESPONSE,
    RMS,
    Graph,
    gelu,
    global_response,
    group_norm,
    layer_norm,
    rms_norm,
    silu,
)

IMAGE = (2, 8, 5, 7)
ROWS = (2, 5, 24)
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float16])


@pytest.fixture
def check(session):
    def check(g, outputs, *taken, **keywords):
        model = g.model(*outputs) if isinstance(outputs, tuple) else g.model(outputs)
        return session(model, **AS_WRITTEN).took(*taken).check(g.feeds, **keywords)

    return check


def norm(g, x):
    return g.LayerNormalization(x, g.weight(24), g.weight(24))


@both_types
@pytest.mark.parametrize("opset", [13, 18])
@pytest.mark.parametrize("axes", [(-1,), (1,), (2, 3), (1, 2, 3), (0, 2, 3), (1, 3)])
def test_spelled_out(axes, opset, dtype, check):
    g = Graph(opset, dtype)
    check(g, (layer_norm(g, g.input(*IMAGE), axes), rms_norm(g, g.input(*IMAGE), axes)), LAYER, RMS)


@pytest.mark.parametrize(
    ("divide", "operators"),
    [
        (lambda g, x, v: x * g.Reciprocal(g.Sqrt(v + 0.1)), "Add Sqrt Reciprocal Mul"),
        (lambda g, x, v: (1.0 / g.Sqrt(0.1 + v)) * x, "Add Sqrt Div Mul"),
        (lambda g, x, v: x * (v + 0.1) ** -0.5, "Add Pow Mul"),
        (lambda g, x, v: x / (v + 0.1) ** 0.5, "Add Pow Div"),
        (lambda g, x, v: x / (g.Sqrt(v) + 0.1), "Sqrt Add Div"),
        (lambda g, x, v: x / g.Sqrt(v), "Sqrt Div"),
    ],
)
def test_ways_to_divide(divide, operators, check):
    g = Graph()
    x, y = g.input(*ROWS), g.input(*ROWS)
    d = y - g.mean(y, [2])
    outputs = divide(g, x, g.mean(x * x, [2])), divide(g, d, g.mean(d * d, [-1]))
    check(g, outputs, f"Mul ReduceMean {operators}", f"ReduceMean Sub Mul ReduceMean {operators}")


def test_centred_twice(check):
    g = Graph()
    x = g.input(*ROWS)
    y = (x - g.mean(x, [2])) / g.Sqrt(g.mean((x - g.mean(x, [2])) ** 2.0, [2]) + 0.1)
    check(g, y, f"{LAYER} ReduceMean Sub")


def test_far_mean(check):
    g = Graph()
    check(g, layer_norm(g, g.input(*ROWS, mean=1e4)), LAYER)


def test_normalize(check):
    g = Graph()
    x, y = g.input(*ROWS, declared=["n", "t", 24]), g.input(*ROWS)
    floored = x / g.Expand(g.Clip(g.reduce("ReduceL2", x, [1]), 2.0), g.Shape(x))
    added = y / (g.reduce("ReduceL2", y, [2]) + 0.5)
    check(g, (floored, added), "ReduceL2 Clip Shape Expand Div", "ReduceL2 Add Div")


def test_f16_that_is_widened_as_in_llama(check):
    g = Graph()
    total = g.input(*ROWS, dtype=np.float16) + g.input(*ROWS, dtype=np.float16)
    y = g.constant(g.numbers(24, np.float16)) * g.cast(rms_norm(g, g.cast(total, np.float32)), np.float16)
    check(g, (y, total), f"Add Cast {RMS} Cast Mul")


@both_types
@pytest.mark.parametrize("shape", [IMAGE, (3, 12, 9), (1, 4, 2, 3, 5)])
def test_group(shape, dtype, check):
    g = Graph(dtype=dtype)
    check(g, silu(g, group_norm(g, g.input(*shape), shape)), f"{GROUP} Sigmoid Mul")


def test_group_with_dynamic_shapes_and_a_time_embedding(check):
    g = Graph()
    x, time = g.input(*IMAGE, declared=["n", 8, "h", "w"]), g.input(2, 8, 1, 1, declared=["n", 8, 1, 1])
    total = x + time
    opened = check(g, group_norm(g, total, IMAGE, restored=g.Shape(total)), f"Add Shape {GROUP}")
    for n, h, w in [(1, 3, 3), (4, 1, 1), (3, 9, 17)]:
        opened.check({x.name: g.numbers((n, 8, h, w)), time.name: g.numbers((n, 8, 1, 1))})


def test_group_whose_shape_has_another_reader(check):
    g = Graph()
    total = g.input(*IMAGE, declared=["n", 8, "h", "w"]) + g.input(*IMAGE, declared=["n", 8, "h", "w"])
    shape = g.Shape(total)
    check(g, (group_norm(g, total, IMAGE, restored=shape), g.Neg(shape)), GROUP)


def test_group_that_is_restored_to_another_rank(check):
    g = Graph()
    total = g.input(*IMAGE) + g.input(*IMAGE)
    check(g, (group_norm(g, total, (2, 8, 35)), total), f"Add {GROUP}")


def test_group_that_is_spelled_out(check):
    g = Graph()
    y = layer_norm(g, g.Reshape(g.input(*IMAGE), [2, 4, 2, 5, 7]), (2, 3, 4))
    check(g, g.Reshape(y, list(IMAGE)) * g.weight(8, 1, 1), f"Reshape {LAYER} Reshape Mul")


@both_types
@pytest.mark.parametrize(("there", "back"), [((0, 2, 3, 1), (0, 3, 1, 2)), ((0, 3, 2, 1), (0, 3, 2, 1))])
def test_between_transposes(there, back, dtype, check):
    g = Graph(dtype=dtype)
    x = g.Transpose(g.input(*IMAGE) + g.weight(8, 1, 1), perm=there)
    y = g.Transpose(g.LayerNormalization(x, g.weight(8), g.weight(8)), perm=back)
    check(g, g.Relu(y + g.input(*IMAGE)), "Add Transpose LayerNormalization Transpose Add Relu")


@both_types
@pytest.mark.parametrize("order", [(0, 2, 3, 1), (3, 0, 1, 2), (2, 1, 0, 3)])
def test_transposes_inside_a_chain(order, dtype, check):
    g = Graph(dtype=dtype)
    x = g.input(*IMAGE)
    d = x - g.mean(x, [1])
    y = g.Transpose(d, perm=order) / g.Sqrt(g.Transpose(g.mean(d**2.0, [1]), perm=order) + 0.1)
    check(g, y * g.weight(IMAGE[order[-1]]), f"{LAYER} Transpose Transpose Mul")


@both_types
@pytest.mark.parametrize(("parameters", "spatial", "channel"), [((1, 8, 1, 1), (2, 3), 1), ((7,), (1, 2), -1)])
@pytest.mark.parametrize(("before", "operators"), [(lambda g, x: x, ""), (gelu, GELU), (silu, "Sigmoid Mul")])
def test_global_response(before, operators, parameters, spatial, channel, dtype, check):
    g = Graph(dtype=dtype)
    y = global_response(g, before(g, g.input(*IMAGE)), parameters, spatial, channel)
    check(g, y, f"{operators} {RESPONSE}")


@pytest.mark.parametrize(
    ("activate", "operators"),
    [
        (lambda g, y: g.Relu(y), "Relu"),
        (lambda g, y: g.LeakyRelu(y, alpha=0.3), "LeakyRelu"),
        (lambda g, y: g.Elu(y, alpha=0.7), "Elu"),
        (lambda g, y: g.Clip(y, -0.5, 1.5), "Clip"),
        (lambda g, y: g.Sigmoid(y), "Sigmoid"),
        (lambda g, y: g.Tanh(y), "Tanh"),
        (lambda g, y: g.Softplus(y), "Softplus"),
        (lambda g, y: g.HardSwish(y), "HardSwish"),
        (lambda g, y: y * g.HardSigmoid(y, alpha=1 / 6), "HardSigmoid Mul"),
        (lambda g, y: g.Gelu(y), "Gelu"),
        (lambda g, y: g.Sigmoid(y) * y, "Sigmoid Mul"),
        (lambda g, y: y * g.Sigmoid(1.702 * y), "Mul Sigmoid Mul"),
        (gelu, GELU),
        (lambda g, y: (0.5 * y) * (1.0 + g.Erf(y * math.sqrt(0.5))), "Mul Mul Erf Add Mul"),
        (lambda g, y: y * (0.5 * (1.0 + g.Erf(y / math.sqrt(2)))), GELU),
    ],
)
def test_activation(activate, operators, check):
    g = Graph(20)
    check(g, activate(g, norm(g, g.input(*ROWS))), f"LayerNormalization {operators}")


@both_types
@pytest.mark.parametrize(
    "add",
    [
        lambda g: (g.weight(24) + g.input(*ROWS)) + g.input(*ROWS),
        lambda g: g.input(*ROWS) + (g.input(*ROWS) + g.weight(5, 24)),
        lambda g: (g.input(*ROWS) + g.input(*ROWS)) + g.weight(2, 1, 24),
        lambda g: (g.input(*ROWS) + g.input(*ROWS)) + g.input(*ROWS),
    ],
)
def test_adds_before_and_their_sum(add, dtype, check):
    g = Graph(dtype=dtype)
    total = add(g)
    check(g, (norm(g, total), g.Neg(total)), "Add Add LayerNormalization", tolerance=4e-3 * (dtype == np.float16))


@both_types
@pytest.mark.parametrize("shape", [(24,), (5, 1), (2, 5, 24)])
def test_one_add_before_and_its_sum(shape, dtype, check):
    g = Graph(dtype=dtype)
    total = g.weight(*shape) + g.input(*ROWS)
    check(g, (norm(g, total), total), "Add LayerNormalization", tolerance=4e-3 * (dtype == np.float16))


@both_types
def test_scale_and_shift_for_each_sample(dtype, check):
    g = Graph(dtype=dtype)
    adaptive = norm(g, g.input(*ROWS)) * g.input(2, 1, 24) + g.input(2, 1, 24)
    styled = g.input(2, 5, 1) * layer_norm(g, g.input(*ROWS)) + g.input(2, 5, 1)
    filmed = group_norm(g, g.input(*IMAGE), IMAGE) * g.input(2, 8, 1, 1) + g.input(2, 8, 1, 1)
    check(g, (adaptive, styled, filmed), "LayerNormalization Mul Add", f"{LAYER} Mul Add", f"{GROUP} Mul Add")


def test_a_rank_that_only_a_convolution_tells(check):
    g = Graph()
    shape = g.input(3, declared=["rank"], dtype=np.int64)
    g.feeds[shape.name][:] = ROWS
    x = g.Conv(g.Reshape(g.input(240), shape), g.weight(4, 5, 1))
    check(g, layer_norm(g, x), LAYER)


@pytest.mark.parametrize(
    ("x", "skip", "scale", "residual", "is_slow"),
    [
        (ROWS, ROWS, (2, 1, 24), ROWS, False),
        ((1, 5, 24), ROWS, (1, 1, 24), ROWS, False),
        (ROWS, (2, 1, 24), (1, 1, 1), ROWS, False),
        ((0, 5, 24), (0, 5, 24), (1, 1, 24), (0, 5, 24), False),
        ((2, 1, 24), (1, 5, 24), (2, 1, 24), ROWS, True),
        ((1, 5, 24), (1, 5, 24), (2, 1, 24), ROWS, True),
        ((2, 5, 1), (2, 5, 1), (2, 1, 24), ROWS, True),
        (ROWS, ROWS, (2, 1, 24), (1, 1, 24), True),
    ],
)
@both_types
def test_broadcasts_that_the_graph_does_not_show(x, skip, scale, residual, is_slow, dtype, check):
    g = Graph(dtype=dtype)
    total = g.input(*x, declared=[None] * 3) + g.input(*skip, declared=[None] * 3)
    y = rms_norm(g, total) * g.input(*scale, declared=[None, 1, None]) + g.input(*residual, declared=[None] * 3)
    tolerance = 4e-3 * (dtype == np.float16)
    check(g, (g.Relu(y), total), f"Add {RMS} Mul Add Relu", step_by_step=is_slow, tolerance=tolerance)


def test_groups_that_turn_out_to_split_channels(check):
    g = Graph()
    x = g.input(2, 6, 4, 2, declared=[None] * 4)
    y = g.InstanceNormalization(g.Reshape(x, [0, 4, -1]), np.ones(4, np.float32), np.zeros(4, np.float32))
    check(g, g.Reshape(y, g.Shape(x)), "Reshape InstanceNormalization Shape Reshape", step_by_step=True)
