"""What a model gives in float64, by ONNX's reference evaluator."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

NARROW = (TensorProto.FLOAT, TensorProto.FLOAT16)
erf = np.vectorize(math.erf, otypes=[np.float64])


# The evaluator's own versions of these round to F32 on the way, or are too slow for a whole model.
class Erf(OpRun):
    def _run(self, x: Any) -> tuple[Any]:
        return (erf(x),)


class Gelu(OpRun):
    def _run(self, x: Any, approximate: str = "none") -> tuple[Any]:
        odd = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)) if approximate == "tanh" else erf(x / 2**0.5)
        return (x * (1 + odd) / 2,)


def widen_tensor(tensor: TensorProto) -> None:
    if tensor.data_type in NARROW:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float64), tensor.name))


def widen(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        widen_tensor(tensor)
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type in NARROW:
            value.type.tensor_type.elem_type = TensorProto.DOUBLE
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.name in ("to", "dtype") and attribute.i in NARROW:
            attribute.i = TensorProto.DOUBLE
        elif attribute.HasField("t"):
            widen_tensor(attribute.t)
        elif attribute.HasField("g"):
            widen(attribute.g)


def run(model: onnx.ModelProto, inputs: dict[str, Any]) -> list[Any]:
    wide = copy.deepcopy(model)
    widen(wide.graph)
    feeds = {name: x.astype(np.float64) if x.dtype.kind == "f" else x for name, x in inputs.items()}
    with np.errstate(all="ignore"):
        return list(ReferenceEvaluator(wide, new_ops=[Erf, Gelu]).run(None, feeds))
