"""MNN: a session over its own operators, which its converter reads from JSON.

It imports the two native modules, and not `MNN.tools`, which reports its use over the network.
"""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import _mnncengine as mnn
import _tools as converter
import numpy as np

from mobile.problem import Array, Problem, Way

PLAIN, PACKED = "NCHW", "NC4HW4"
RELEASE_MODE = 1  # No callbacks between operators.


class Net:
    def __init__(self) -> None:
        self.operators: list[dict[str, Any]] = []

    def add(self, kind: str, inputs: list[int], table: str, **main: Any) -> int:
        index = len(self.operators)
        ends = {"name": f"t{index}", "inputIndexes": inputs, "outputIndexes": [index]}
        self.operators.append({"type": kind, "main_type": table, "main": main, **ends})
        return index

    def input(self, shape: list[int], layout: str) -> int:
        return self.add("Input", [], "Input", dims=shape, dtype="DT_FLOAT", dformat=layout)

    def binary(self, operation: str, a: int, b: int | Array, relu: bool = False) -> int:
        if not isinstance(b, int):
            b = self.add("Const", [], "Blob", dims=b.shape, dataFormat=PLAIN, dataType="DT_FLOAT", float32s=b.ravel())
        return self.add("BinaryOp", [a, b], "BinaryOp", opType=operation, T="DT_FLOAT", activationType=int(relu))

    def reshape(self, x: int, shape: list[int]) -> int:
        return self.add("Reshape", [x], "Reshape", dims=shape, dimType=PLAIN)

    def session(self, is_f16: bool) -> tuple[Any, Any]:
        names = [operator["name"] for operator in self.operators]
        net = {"oplists": self.operators, "tensorName": names, "outputName": names[-1:], "sourceType": "ONNX"}
        with tempfile.TemporaryDirectory() as folder:
            source, model = f"{folder}/net.json", f"{folder}/net.mnn"
            Path(source).write_text(json.dumps(net, default=np.ndarray.tolist))
            converter.mnnconvert(["mnnconvert", "-f", "JSON", "--modelFile", source, "--MNNModel", model])
            interpreter = mnn.Interpreter(model)
        interpreter.setSessionMode(RELEASE_MODE)
        return interpreter, interpreter.createSession({"numThread": 1, "precision": "low" if is_f16 else "high"})


def normalize(net: Net, p: Problem, x: int, shape: list[int]) -> int:
    """All but an image's scale and shift."""
    layer_norm = partial(net.add, "LayerNorm", table="LayerNorm", axis=[-1], epsilon=p.epsilon)
    if p.layer in ("instance", "group"):
        return net.reshape(layer_norm([net.reshape(x, [p.groups, -1])]), shape)
    if p.layer == "lrn":
        return net.add("LRN", [x], "LRN", localSize=p.lrn.size, alpha=p.lrn.alpha, beta=p.lrn.beta, bias=p.lrn.kappa)
    if p.layer == "l2":
        gamma = p.gamma * p.channels**-0.5
        return layer_norm([x], epsilon=p.epsilon / p.channels, gamma=gamma, beta=p.beta, useRMSNorm=True)
    return layer_norm([x], gamma=p.gamma, beta=p.beta, useRMSNorm=p.layer == "rms") if p.is_rows else x


def way_of(p: Problem, uses_scale: bool) -> Way:
    net = Net()
    shape = [*p.shape] if p.is_rows else [*p.shape, 1]
    starts_packed = uses_scale and p.layer in ("batch", "lrn")
    inputs = [net.input(shape, PACKED if starts_packed else PLAIN) for _ in p.inputs]
    y = normalize(net, p, net.binary("ADD", inputs[0], inputs[1]) if inputs[1:] else inputs[0], shape)
    activation = p.activation
    if p.layer in ("batch", "instance", "group"):
        scale, shift = p.folded if p.layer == "batch" else (p.gamma, p.beta)
        if uses_scale:
            y = y if starts_packed else net.add("ConvertTensor", [y], "TensorConvertInfo", source=PLAIN, dest=PACKED)
            y = net.add("Scale", [y], "Scale", channels=p.channels, scaleData=scale, biasData=shift)
        else:
            y = net.binary("MUL", y, scale.reshape(1, -1, 1, 1))
            y = net.binary("ADD", y, shift.reshape(1, -1, 1, 1), relu=activation == "relu")
            activation = None if activation == "relu" else activation
    if activation in ("relu", "leaky_relu"):
        net.add("ReLU", [y], "Relu", slope=p.slope if activation == "leaky_relu" else 0)
    elif activation == "relu6":
        net.add("ReLU6", [y], "Relu6", minValue=0, maxValue=6)
    elif activation:
        net.add("UnaryOp", [y], "UnaryOp", opType={"silu": "SILU", "gelu": "GELU_STANDARD"}[str(activation)])
    interpreter, session = net.session(p.is_f16)

    def on_host(values: Array) -> Any:
        return mnn.Tensor(tuple(shape), mnn.Halide_Type_Float, values, mnn.Tensor_DimensionType_Caffe)

    def load() -> None:
        for index, values in zip(inputs, p.inputs):
            wide = values.astype(np.float32).reshape(shape)
            interpreter.getSessionInput(session, f"t{index}").copyFrom(on_host(wide))

    def result() -> Array:
        values = np.zeros(shape, np.float32)
        tensor = on_host(values)
        interpreter.getSessionOutput(session).copyToHostTensor(tensor)
        return np.array(tensor.getNumpyData())

    name = "LayerNorm" if p.is_rows else "packed" if uses_scale else "plain"
    return Way(name, load, partial(interpreter.runSession, session), idle(), result)


@cache
def idle() -> partial[Any]:
    net = Net()
    net.input([1, 4], PLAIN)
    interpreter, session = net.session(is_f16=False)
    return partial(interpreter.runSession, session)


def ways(p: Problem) -> Iterator[Way]:
    for uses_scale in (False,) if p.is_rows else (False, True):
        yield way_of(p, uses_scale)
