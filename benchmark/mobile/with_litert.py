"""XNNPACK, as LiteRT's delegate: the operators that its converters write for each norm."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from mobile.problem import Array, Problem, Way

TYPES = {"float32": schema.TensorType.FLOAT32, "float16": schema.TensorType.FLOAT16, "int32": schema.TensorType.INT32}
FUSED: dict[object, int] = {"relu": schema.ActivationFunctionType.RELU, "relu6": schema.ActivationFunctionType.RELU6}


class Graph:
    """Tensors are known by their indices. Those of floats have the type `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])

    def tensor(self, shape: Any, dtype: Any = None, buffer: int = 0) -> int:
        element = TYPES[np.dtype(dtype or self.dtype).name]
        self.graph.tensors.append(schema.TensorT(shape=list(shape), type=element, buffer=buffer))
        return len(self.graph.tensors) - 1

    def input(self, shape: Any) -> int:
        self.graph.inputs.append(self.tensor(shape))
        return self.graph.inputs[-1]

    def constant(self, values: Any, dtype: Any = None) -> int:
        array = np.array(values, dtype or self.dtype, ndmin=1)
        self.model.buffers.append(schema.BufferT(data=array.ravel().view(np.uint8)))
        return self.tensor(array.shape, array.dtype, len(self.model.buffers) - 1)

    def node(self, name: str, *inputs: int, options: Any = None, shape: Any = None) -> int:
        result = self.tensor(shape or np.broadcast_shapes(*(tuple(self.graph.tensors[i].shape) for i in inputs)))
        code = getattr(schema.BuiltinOperator, name)
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=[result])
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code))
        self.graph.operators.append(operator)
        return result

    def reduce(self, name: str, x: int, axes: list[int]) -> int:
        shape = [1 if axis in axes else extent for axis, extent in enumerate(self.graph.tensors[x].shape)]
        return self.node(name, x, self.constant(axes, np.int32), options=schema.ReducerOptionsT(True), shape=shape)

    def prepare(self, output: int) -> Any:
        self.graph.outputs = [output]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        interpreter = Interpreter(model_content=bytes(builder.Output()), num_threads=1)
        interpreter.allocate_tensors()
        return interpreter


def normalize(g: Graph, p: Problem, x: int, axes: list[int], per_channel: list[int]) -> int:
    def vector(values: Array) -> int:
        return g.constant(values.reshape(per_channel))

    def scale_and_shift(x: int, scale: int, shift: int) -> int:
        return g.node("ADD", g.node("MUL", x, scale), shift, options=schema.AddOptionsT(FUSED.get(p.activation, 0)))

    def inverse_deviation(x: int) -> int:
        return g.node("RSQRT", g.node("ADD", g.reduce("MEAN", g.node("SQUARE", x), axes), g.constant(p.epsilon)))

    if p.layer == "batch":
        return scale_and_shift(x, *map(vector, p.folded))
    if p.layer == "lrn":
        options = schema.LocalResponseNormalizationOptionsT(
            p.lrn.size // 2, p.lrn.kappa, p.lrn.alpha / p.lrn.size, p.lrn.beta
        )
        return g.node("LOCAL_RESPONSE_NORMALIZATION", x, options=options)
    if p.layer == "l2":
        squares = g.node("MAXIMUM", g.reduce("SUM", g.node("SQUARE", x), axes), g.constant(p.epsilon))
        return g.node("MUL", x, g.node("RSQRT", squares))
    if p.layer == "rms":
        return g.node("MUL", g.node("MUL", x, inverse_deviation(x)), vector(p.gamma))
    mean = g.reduce("MEAN", x, axes)
    centred = g.node("SUB", x, mean)
    if p.is_rows:
        return scale_and_shift(g.node("MUL", centred, inverse_deviation(centred)), vector(p.gamma), vector(p.beta))
    return scale_and_shift(centred, g.node("MUL", inverse_deviation(centred), vector(p.gamma)), vector(p.beta))


def way_of(p: Problem, channels_last: bool) -> Way:
    channels = [p.groups, p.channels // p.groups] if p.layer == "group" else [1, p.channels]
    if p.is_rows:
        shape, axes, per_channel = [*p.shape], [1], [p.channels]
    elif channels_last:
        shape, axes, per_channel = [1, p.shape[2], *channels], [1, 3] if p.layer == "group" else [1], channels
    else:
        shape, axes, per_channel = [1, *channels, p.shape[2]], [2, 3] if p.layer == "group" else [3], [*channels, 1]
    g = Graph(p.dtype)
    inputs = [g.input(shape) for _ in p.inputs]
    y = normalize(g, p, g.node("ADD", *inputs) if inputs[1:] else inputs[0], axes, per_channel)
    if p.activation == "silu":
        y = g.node("MUL", y, g.node("LOGISTIC", y))
    elif p.activation == "gelu":
        y = g.node("GELU", y, options=schema.GeluOptionsT())
    elif p.activation == "leaky_relu":
        y = g.node("LEAKY_RELU", y, options=schema.LeakyReluOptionsT(p.slope))
    interpreter = g.prepare(y)

    def load() -> None:
        for index, values in zip(inputs, p.inputs):
            interpreter.set_tensor(index, (values.swapaxes(1, 2) if channels_last else values).reshape(shape).copy())

    def result() -> Array:
        values = interpreter.get_tensor(y)
        return values.reshape(-1, p.channels).T if channels_last else values

    name = "rows" if p.is_rows else "nhwc" if channels_last else "nchw"
    return Way(name, load, partial(interpreter.invoke), idle(), result)


@cache
def idle() -> partial[Any]:
    g = Graph(np.float32)
    return partial(g.prepare(g.input([1])).invoke)


def ways(p: Problem) -> Iterator[Way]:
    if p.layer != "lrn":
        yield way_of(p, channels_last=False)
    # The LRN is LiteRT's own kernel, which has only F32 and NHWC.
    if not p.is_rows and not (p.layer == "lrn" and p.is_f16):
        yield way_of(p, channels_last=True)
