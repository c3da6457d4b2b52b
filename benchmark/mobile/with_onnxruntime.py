"""ONNX Runtime: an optimized session with bound inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import onnxruntime
from peers.with_onnx import Graph, models

from mobile.problem import Array, Problem, Way


def prepare(model: bytes, inputs: list[Array]) -> tuple[partial[Any], Array]:
    """The run, and the array that it writes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    binding, result = session.io_binding(), np.zeros(session.get_outputs()[0].shape, inputs[0].dtype)
    for port, values in zip(session.get_inputs(), inputs):
        binding.bind_cpu_input(port.name, values.reshape(port.shape))
    binding.bind_output("output", "cpu", 0, result.dtype, result.shape, result.ctypes.data)
    return partial(session.run_with_iobinding, binding), result


@cache
def idle() -> tuple[partial[Any], Array]:
    graph = Graph("float32")
    graph.output(graph.node("Identity", graph.input("input", "float32", [1])), "output", "float32", [1])
    return prepare(graph.model(), [np.zeros(1, np.float32)])


def ways(p: Problem) -> Iterator[Way]:
    for name, model in models(p, has_f16=True):
        run, result = prepare(model, p.inputs)
        yield Way(name, lambda: None, run, idle()[0], result.copy)
