"""Chains that differ from a pattern in one axis, constant, type or consumer. Only what is still a layer is taken."""

import copy

import numpy as np
import pytest
from graphs import (
    AS_WRITTEN,
    RMS,
    Graph,
    Value,
    gelu,
    global_response,
    group_norm,
    layer_norm,
    rms_norm,
    runtime_alone,
    silu,
)
from onnx import helper, numpy_helper

# Along every axis alike, so that a wrong axis is still a valid graph.
CUBE = (4, 4, 4, 4)
NORM = "LayerNormalization"
ONES, ZEROS = np.ones(2, np.float32), np.zeros(2, np.float32)


def norm(g, x):
    return g.LayerNormalization(x, g.weight(4))


def spelled(g, x, mean=(3,), variance=(3,), power=2.0, epsilon=0.1, other=None):
    d = x - g.mean(other or x, mean)
    return d / g.Sqrt(g.mean(d**power, variance) + epsilon)


def grouped(g, x, first=(0, 2, -1), second=CUBE, scale=ONES):
    return g.Reshape(g.InstanceNormalization(g.Reshape(x, list(first)), scale, ZEROS), list(second))


def erf_gelu(g, y, root=2**0.5, one=1.0, half=0.5):
    return y * (g.Erf(y / root) + one) * half


def transposed(g, x, back):
    return g.Transpose(norm(g, g.Transpose(x, perm=(0, 2, 3, 1))), perm=back)


MISSES = {
    # Without the centring, the rest is an RMS normalization.
    "mean along another axis": (lambda g, x: spelled(g, x, mean=(2,)), RMS),
    "variance along more axes": (lambda g, x: spelled(g, x, variance=(2, 3)), RMS),
    "mean of another tensor": (lambda g, x: spelled(g, x, other=g.input(*CUBE)), RMS),
    "mean minus x": (lambda g, x: rms_norm(g, g.mean(x, [-1]) - x), RMS),
    "fourth power": (lambda g, x: spelled(g, x, power=4.0), ""),
    "negative epsilon": (lambda g, x: spelled(g, x, epsilon=-1e-4), ""),
    "epsilon for each row": (lambda g, x: spelled(g, x, epsilon=np.full((4, 1), 0.1, np.float32)), ""),
    "epsilon that is an input": (lambda g, x: spelled(g, x, epsilon=g.input(mean=9)), ""),
    "axes dropped": (lambda g, x: x / g.Sqrt(g.mean(x * x, [3], keepdims=0) + 0.1), ""),
    "sum for mean": (lambda g, x: x / g.Sqrt(g.ReduceSum(x * x, [3]) + 0.1), ""),
    "another numerator": (lambda g, x: g.input(*CUBE) / g.Sqrt(g.mean(x * x, [3]) + 0.1), ""),
    "transposed numerator": (lambda g, x: g.Transpose(x) / g.Sqrt(g.mean(x * x, [3]) + 0.1), ""),
    "upside down": (lambda g, x: g.Sqrt(g.mean(x * x, [3]) + 0.1) / x, ""),
    "two over the root": (lambda g, x: x * (2.0 / g.Sqrt(g.mean(x * x, [3]) + 0.1)), ""),
    "no root": (lambda g, x: x / (g.mean(x * x, [3]) + 0.1), ""),
    "norm with a ceiling": (lambda g, x: x / g.Clip(g.reduce("ReduceL2", x, [3]), 0.1, 2.0), ""),
    "norm without epsilon": (lambda g, x: x / g.reduce("ReduceL2", x, [3]), ""),
    "groups across the batch": (lambda g, x: grouped(g, x, first=(2, 2, -1)), "InstanceNormalization"),
    "groups that split channels": (lambda g, x: grouped(g, x, second=(4, 1, 16, 4)), "InstanceNormalization"),
    "another batch afterwards": (lambda g, x: grouped(g, x, second=(2, 8, 4, 4)), "InstanceNormalization"),
    "a scale for each group": (lambda g, x: grouped(g, x, scale=2 * ONES), "InstanceNormalization"),
    "group scale along the width": (
        lambda g, x: grouped(g, x) * g.weight(4),
        "Reshape InstanceNormalization Reshape",
    ),
    "response over one spatial axis": (lambda g, x: global_response(g, x, (4, 1, 1), spatial=(3,)), ""),
    "response over the batch": (lambda g, x: global_response(g, x, (4, 1, 1), channel=0), ""),
    "response scaled along the width": (lambda g, x: global_response(g, x, (4,)), ""),
    "transposed elsewhere": (lambda g, x: transposed(g, x, (0, 3, 2, 1)), NORM),
    "GELU with a short root": (lambda g, x: erf_gelu(g, norm(g, x), root=1.4142), NORM),
    "GELU plus two": (lambda g, x: erf_gelu(g, norm(g, x), one=2.0), NORM),
    "GELU not halved": (lambda g, x: erf_gelu(g, norm(g, x), half=0.51), NORM),
    "GELU by tanh": (lambda g, x: g.Gelu(norm(g, x), approximate="tanh"), NORM),
    "gated by another": (lambda g, x: norm(g, x) * g.Sigmoid(x), NORM),
    "another hard sigmoid": (lambda g, x: (y := norm(g, x)) * g.HardSigmoid(y), NORM),
    "squared": (lambda g, x: (y := norm(g, x)) * y, NORM),
    "doubled": (lambda g, x: (y := norm(g, x)) + y, NORM),
    "scale after the activation": (lambda g, x: g.Relu(norm(g, x)) * g.weight(4), f"{NORM} Relu"),
    "scale of a higher rank": (lambda g, x: norm(g, x) * g.weight(2, 1, 1, 1, 4), NORM),
    "difference before": (lambda g, x: norm(g, x - g.input(*CUBE)), NORM),
    "cast to integers": (lambda g, x: g.cast(norm(g, x), np.int32), NORM),
    # With the Add, the fused node would read what it makes.
    "sum that is added again": (lambda g, x: norm(g, total := x + g.input(*CUBE)) + total, f"{NORM} Add"),
    "scale from the sum": (lambda g, x: norm(g, total := x + x) * g.mean(total, [1, 2]), f"{NORM} Mul"),
}


@pytest.mark.parametrize("name", MISSES)
def test_near_miss(name, session):
    make, taken = MISSES[name]
    g = Graph(20)
    model = g.model(make(g, g.input(*CUBE)))
    session(model, **AS_WRITTEN).took(*[taken] * bool(taken)).check(g.feeds, tolerance=1e-4)


def test_float64(session):
    g = Graph(dtype=np.float64)
    model = g.model(layer_norm(g, g.input(*CUBE)), norm(g, g.input(*CUBE)))
    session(model, **AS_WRITTEN).took().check(g.feeds)


def test_a_constant_that_the_caller_may_override(session):
    g = Graph()
    power = g.constant(2.0)
    g.inputs.append(helper.make_tensor_value_info(power.name, 1, []))
    model = g.model(spelled(g, g.input(*CUBE), power=power))
    session(model).took().check({**g.feeds, power.name: np.array(4, np.float32)})


def test_two_layers_that_would_feed_each_other(session):
    g = Graph()
    first, second = (g.input(*CUBE) + g.input(*CUBE) for _ in range(2))
    model = g.model(norm(g, first) + second, norm(g, second) + first)
    session(model, **AS_WRITTEN).took(f"Add {NORM} Add", f"{NORM} Add").check(g.feeds)


WHOLE = {
    "layer": lambda g, x: gelu(g, layer_norm(g, x + g.weight(4)) * g.weight(4) + g.weight(4)),
    "group": lambda g, x: silu(g, group_norm(g, x + g.input(*CUBE), CUBE, 2) + g.input(*CUBE)),
    "response": lambda g, x: global_response(g, gelu(g, x), (4, 1, 1)),
    "transposed": lambda g, x: g.Relu(transposed(g, x, (0, 3, 1, 2))),
}


@pytest.mark.parametrize("is_output", [False, True])
@pytest.mark.parametrize("name", WHOLE)
def test_every_value_is_still_produced_for_another_reader(name, is_output, session):
    g = Graph()
    y = WHOLE[name](g, g.input(*CUBE))
    assert len(session(g.model(y), **AS_WRITTEN).taken[0]) == len(g.nodes)
    for node in g.nodes[:-1]:
        inner, count = Value(g, node.output[0]), len(g.nodes)
        session(g.model(y, inner if is_output else g.Neg(inner)), **AS_WRITTEN).check(g.feeds)
        del g.nodes[count:]


def mutations(model):
    """The model with one change each: an operator, the order of two inputs, an input, an axis or a constant."""
    swaps = {"Add": "Sub", "Sub": "Add", "Mul": "Add", "Div": "Mul", "ReduceMean": "ReduceMax", "Erf": "Tanh"}

    def changed(index):
        mutant = copy.deepcopy(model)
        return mutant, mutant.graph.node[index]

    for index, original in enumerate(model.graph.node):
        if original.op_type in swaps:
            mutant, node = changed(index)
            node.op_type = swaps[node.op_type]
            yield mutant
        if original.op_type in ("Sub", "Div", "Pow"):
            mutant, node = changed(index)
            node.input[:] = original.input[::-1]
            yield mutant
        for place in range(len(original.input) * (original.op_type in ("Add", "Sub", "Mul", "Div"))):
            mutant, node = changed(index)
            node.input[place] = model.graph.input[0].name
            yield mutant
        for place, attribute in enumerate(original.attribute):
            if attribute.name in ("axes", "perm"):
                mutant, node = changed(index)
                node.attribute[place].ints[:] = [(axis + 1) % 4 for axis in attribute.ints]
                yield mutant
    for index, constant in enumerate(model.graph.initializer):
        if (values := numpy_helper.to_array(constant)).dtype.kind == "f":
            mutant = copy.deepcopy(model)
            mutant.graph.initializer[index].CopyFrom(numpy_helper.from_array(np.asarray(values + 2), constant.name))
            yield mutant


@pytest.mark.parametrize("settings", [AS_WRITTEN, {}], ids=["as written", "optimized"])
@pytest.mark.parametrize("name", WHOLE)
def test_every_mutation_keeps_its_meaning(name, settings, session):
    g = Graph()
    for mutant in mutations(g.model(WHOLE[name](g, g.input(*CUBE)))):
        right = runtime_alone(mutant, g.feeds, **settings)
        session(mutant, **settings).check(g.feeds, right, tolerance=1e-3)
