"""ONNX Runtime: an optimized session with bound inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from mobile.problem import LRN_ALPHA, LRN_BETA, LRN_KAPPA, LRN_SIZE, Array, Problem, Way

CONTRIB = "com.microsoft"


class Graph:
    """Values are known by their names. Floats that are given as arrays become constants of type `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def value(self, given: Any) -> str:
        if isinstance(given, str):
            return given
        array = np.asarray(given)
        stored = array.astype(self.dtype) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(stored, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, [*map(self.value, inputs)], [name], **attributes))
        return name

    def cast(self, x: str, dtype: Any) -> str:
        return self.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def prepare(self, inputs: dict[str, Array], output: str) -> tuple[partial[Any], Array]:
        """The run, and the array that it writes."""
        result = np.zeros_like(inputs["x0"])
        element = helper.np_dtype_to_tensor_dtype(result.dtype)
        *ins, out = (helper.make_tensor_value_info(name, element, result.shape) for name in (*inputs, output))
        graph = helper.make_graph(self.nodes, "norm", ins, [out], self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        binding = session.io_binding()
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        binding.bind_output(output, "cpu", 0, result.dtype, result.shape, result.ctypes.data)
        return partial(session.run_with_iobinding, binding), result


def normalize(g: Graph, p: Problem, x: str) -> str:
    instance_norm = partial(g.node, "InstanceNormalization", epsilon=p.epsilon)
    if p.layer == "batch":
        return g.node("BatchNormalization", x, p.gamma, p.beta, p.mean, p.variance, epsilon=p.epsilon)
    if p.layer == "instance":
        return instance_norm(x, p.gamma, p.beta)
    if p.layer == "group":  # As exporters write it.
        y = instance_norm(g.node("Reshape", x, [1, p.groups, -1]), np.ones(p.groups), np.zeros(p.groups))
        return g.node("Add", g.node("Mul", g.node("Reshape", y, p.shape), p.gamma[:, None]), p.beta[:, None])
    if p.layer == "lrn":
        window = {"size": LRN_SIZE, "alpha": LRN_ALPHA, "beta": LRN_BETA, "bias": LRN_KAPPA}
        return g.node("Reshape", g.node("LRN", g.node("Reshape", x, [*p.shape, 1]), **window), p.shape)
    if p.layer == "l2":
        return g.node("LpNormalization", x)
    if p.layer == "rms":
        return g.node("SimplifiedLayerNormalization", x, p.gamma, epsilon=p.epsilon)
    return g.node("LayerNormalization", x, p.gamma, p.beta, epsilon=p.epsilon)


def way_of(p: Problem, skips: bool, casts: bool) -> Way:
    g = Graph(np.float32 if casts else p.dtype)
    inputs = {f"x{index}": values for index, values in enumerate(p.inputs)}
    x, *residual = (g.cast(name, np.float32) if casts else name for name in inputs)
    skip = partial(g.node, domain=CONTRIB, epsilon=p.epsilon)
    if skips and p.layer == "rms":
        y = skip("SkipSimplifiedLayerNormalization", x, *residual, p.gamma)
    elif skips:
        y = skip("SkipLayerNormalization", x, *residual, p.gamma, p.beta)
    else:
        y = normalize(g, p, g.node("Add", x, *residual) if residual else x)
    if p.activation == "silu":
        y = g.node("QuickGelu", y, alpha=1.0, domain=CONTRIB)
    elif p.activation == "relu6":
        y = g.node("Clip", y, 0.0, 6.0)
    elif p.activation:
        y = g.node({"relu": "Relu", "leaky_relu": "LeakyRelu", "gelu": "Gelu"}[str(p.activation)], y)
    run, result = g.prepare(inputs, g.cast(y, p.dtype) if casts else y)
    name = f"{'skip' if skips else 'standard'}{', cast to F32' * casts}"
    return Way(name, lambda: None, run, idle()[0], lambda: result)


@cache
def idle() -> tuple[partial[Any], Array]:
    g = Graph(np.float32)
    return g.prepare({"x0": np.zeros(1, np.float32)}, g.node("Identity", "x0"))


def ways(p: Problem) -> Iterator[Way]:
    for skips in (False, True)[: 1 + (p.is_rows and len(p.inputs) > 1)]:
        for casts in (False, True)[: 1 + p.is_f16]:
            yield way_of(p, skips, casts)
