"""ONNX's own node test cases, at their own tolerances, through the C interface."""

import importlib
import pkgutil

import numpy as np
import onnx
import pytest
from c_interface import compute
from onnx.backend.test.case import node


def run(kind, backend, x, tensors, **settings):
    y = np.empty_like(x)
    compute(kind, backend, {"input": x, "output": y, **tensors}, **settings)
    return y


def batch_normalization(backend, x, gamma, beta, mean, variance, epsilon=1e-5, momentum=0.9, training_mode=0):
    tensors = {"gamma": gamma, "beta": beta}
    if not training_mode:
        return [run("batch", backend, x, {**tensors, "mean": mean, "variance": variance}, epsilon=epsilon)]
    running = {"running_mean": mean.copy(), "running_variance": variance.copy()}
    return [run("batch", backend, x, {**tensors, **running}, epsilon=epsilon, momentum=momentum), *running.values()]


def instance_normalization(backend, x, gamma, beta, epsilon=1e-5):
    return [run("instance", backend, x, {"gamma": gamma, "beta": beta}, epsilon=epsilon)]


def group_normalization(backend, x, gamma, beta, num_groups, epsilon=1e-5):
    return [run("group", backend, x, {"gamma": gamma, "beta": beta}, groups=num_groups, epsilon=epsilon)]


def layer_normalization(backend, x, gamma, beta, axis=-1, epsilon=1e-5):
    num_axes = len(x.shape[axis:])
    mean, variance = np.empty((2, *x.shape[:axis], *[1] * num_axes), np.float32)
    tensors = {"gamma": gamma, "beta": beta, "saved_mean": mean, "saved_variance": variance}
    y = run("layer", backend, x, tensors, axis=axis, num_axes=num_axes, epsilon=epsilon)
    return [y, mean, 1 / np.sqrt(variance + np.float32(epsilon))]


def rms_normalization(backend, x, gamma, axis=-1, epsilon=1e-5):
    return [run("rms", backend, x, {"gamma": gamma}, axis=axis, num_axes=len(x.shape[axis:]), epsilon=epsilon)]


def lrn(backend, x, size, alpha=1e-4, beta=0.75, bias=1.0):
    return [run("local_response", backend, x, {}, window_size=size, alpha=alpha, beta=beta, kappa=bias)]


def lp_normalization(backend, x, axis=-1, p=2):
    return [run("l2", backend, x, {}, axis=axis, norm=f"norm_l{p}", epsilon=0)]


def mean_variance_normalization(backend, x, axes=(0, 2, 3), epsilon=1e-9):
    # normkit has no float64. The one case in that type holds small integers.
    mask = sum(1 << axis % x.ndim for axis in axes)
    y = run("layer", backend, x.astype(np.float32), {}, axes=mask, epsilon=epsilon, epsilon_outside=1)
    return [y.astype(x.dtype)]


OPERATORS = {
    "BatchNormalization": batch_normalization,
    "InstanceNormalization": instance_normalization,
    "GroupNormalization": group_normalization,
    "LayerNormalization": layer_normalization,
    "RMSNormalization": rms_normalization,
    "LRN": lrn,
    "LpNormalization": lp_normalization,
    "MeanVarianceNormalization": mean_variance_normalization,
}


def attributes(case):
    return {each.name: onnx.helper.get_attribute_value(each) for each in case.model.graph.node[0].attribute}


def operator(case):
    """None for a case that spells its operator out in simpler ones."""
    nodes = case.model.graph.node
    return nodes[0].op_type if len(nodes) == 1 else None


def collect_cases():
    # Importing a module makes its cases. ONNX's own collector imports those of every operator, which takes a minute.
    for module in pkgutil.iter_modules(node.__path__):
        if ("norm" in module.name and "string" not in module.name) or module.name == "lrn":
            with np.errstate(invalid="ignore"):
                importlib.import_module(f"{node.__name__}.{module.name}")
    return [case for case in node._NodeTestCases if operator(case) in OPERATORS]


CASES = collect_cases()


def test_every_operator_has_cases():
    assert {operator(case) for case in CASES} == set(OPERATORS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case, backend):
    for inputs, expected_outputs in case.data_sets:
        outputs = OPERATORS[operator(case)](backend, *inputs, **attributes(case))
        assert len(outputs) == len(expected_outputs)
        for output, expected in zip(outputs, expected_outputs):
            assert (output.shape, output.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(output, expected, rtol=case.rtol, atol=case.atol)
