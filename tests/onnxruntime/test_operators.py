"""ONNX's node cases at their own tolerances, and the runtime's own operators beside its own kernels."""

import importlib
import pkgutil

import numpy as np
import pytest
from graphs import AS_WRITTEN, Graph, runtime_alone
from onnx.backend.test.case import node

OPERATORS = {"LRN"} | {
    f"{name}Normalization" for name in ("Batch", "Instance", "Group", "Layer", "RMS", "Lp", "MeanVariance")
}


def collect_cases():
    # Importing a module makes its cases. ONNX's own collector imports those of every operator, which takes a minute.
    for module in pkgutil.iter_modules(node.__path__):
        if ("norm" in module.name and "string" not in module.name) or module.name == "lrn":
            with np.errstate(invalid="ignore"):
                importlib.import_module(f"{node.__name__}.{module.name}")
    cases = [case for case in node._NodeTestCases if case.model.graph.node[0].op_type in OPERATORS]
    # normkit has no float64. The one such case also has an attribute of opset 29, which the runtime refuses.
    return [case for case in cases if case.data_sets[0][0][0].dtype != np.float64]


CASES = collect_cases()


def test_every_operator_has_cases():
    assert {case.model.graph.node[0].op_type for case in CASES} == OPERATORS


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node_case(case, session):
    # A case may be stamped with versions that no runtime has reached, and none of these operators has changed since.
    case.model.ir_version = min(case.model.ir_version, 11)
    case.model.opset_import[0].version = min(case.model.opset_import[0].version, 23)
    for inputs, right in case.data_sets:
        opened = session(case.model).took(case.model.graph.node[0].op_type)
        outputs = opened.run({info.name: x for info, x in zip(case.model.graph.input, inputs)})
        assert [(y.shape, y.dtype) for y in outputs] == [(y.shape, y.dtype) for y in right]
        for output, wanted in zip(outputs, right):
            np.testing.assert_allclose(output, wanted, rtol=case.rtol, atol=case.atol)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("skip_shape", [(2, 5, 24), (1, 5, 24), (5, 24)])
@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("name", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_skip(name, has_bias, skip_shape, dtype, session):
    g = Graph(dtype=dtype)
    vectors = [g.weight(24) for _ in range(1 + (name == "SkipLayerNormalization") + has_bias)]
    y, *_, total = g.node(name, g.input(2, 5, 24), g.input(*skip_shape), *vectors, outputs=4, domain="com.microsoft")
    g.nodes[-1].output[1:3] = ["", ""]
    model = g.model(y, g.Neg(total))
    slow = has_bias and skip_shape[0] != 2
    tolerance = 1e-2 if dtype == np.float16 else None
    session(model).took(name).check(g.feeds, runtime_alone(model, g.feeds), slow, tolerance)


@pytest.mark.parametrize("axis", [-1, 1])
def test_simplified(axis, session):
    g = Graph()
    shape = (2, 5, 24)
    model = g.model(g.SimplifiedLayerNormalization(g.input(*shape), g.weight(*shape[axis:]), axis=axis, epsilon=0.1))
    session(model).took("SimplifiedLayerNormalization").check(g.feeds, runtime_alone(model, g.feeds))


def test_statistics_that_normkit_does_not_give(session):
    g = Graph()
    model = g.model(*g.SimplifiedLayerNormalization(g.input(2, 5, 24), g.weight(24), outputs=2))
    session(model).took()


def test_one_statistic_alone(session):
    g = Graph()
    y, _, inverse = g.LayerNormalization(g.input(2, 5, 24) + g.input(2, 5, 24), g.weight(24), outputs=3)
    session(g.model(g.Relu(y), inverse)).took("Add LayerNormalization Relu").check(g.feeds)


def test_batch_normalization_with_its_neighbours(session):
    g = Graph()
    y = g.BatchNormalization(g.input(2, 6, 5), g.weight(6), g.weight(6), g.weight(6), g.numbers(6) ** 2, epsilon=0.1)
    model = g.model(g.Relu(y * g.weight(6, 1) + g.input(2, 6, 5)))
    session(model, **AS_WRITTEN).took("BatchNormalization Mul Add Relu").check(g.feeds, runtime_alone(model, g.feeds))


def test_a_norm_of_zero_gives_zeros(session):
    for p in (1, 2):
        g = Graph()
        x = g.input(2, 3)
        g.feeds[x.name][:] = [[0, 0, 0], [0, -2, 0]]
        right = [np.array([[0, 0, 0], [0, -1, 0]])]
        session(g.model(g.LpNormalization(x, p=p))).took("LpNormalization").check(g.feeds, right)
