"""A problem as ONNX graphs, for ONNX Runtime on x86-64 and on Arm. Their inputs and outputs have operands' names.

`python -m peers.with_onnx FOLDER` reads problems, and writes FOLDER/DESCRIPTION/WAY.onnx for OnnxRuntime.cpp.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from peers.problem import Problem

CONTRIB = "com.microsoft"


def code_of(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """Values are known by their names. Any other input becomes a constant, of type `dtype` if it is floats."""

    def __init__(self, dtype: str) -> None:
        self.dtype = dtype
        self.graph = helper.make_graph([], "norm", [], [])

    def value(self, given: Any) -> str:
        if isinstance(given, str):
            return given
        array, name = np.asarray(given), f"c{len(self.graph.initializer)}"
        self.graph.initializer.append(
            numpy_helper.from_array(array.astype(self.dtype) if array.dtype.kind == "f" else array, name)
        )
        return name

    def node(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        name = f"v{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operation, [*map(self.value, inputs)], [name], **attributes))
        return name

    def input(self, name: str, dtype: str, shape: list[int]) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, code_of(dtype), shape))
        return name

    def output(self, value: str, name: str, dtype: str, shape: list[int]) -> str:
        """Renames `value`, a result of the latest node."""
        results = self.graph.node[-1].output
        results[[*results].index(value)] = name
        self.graph.output.append(helper.make_tensor_value_info(name, code_of(dtype), shape))
        return name

    def model(self) -> bytes:
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(self.graph, opset_imports=opsets, ir_version=10).SerializeToString()


class Layer(Graph):
    """Spatial axes are flattened to one. The styles are `standard`, the norm's own operator; `skip`, the runtime's
    fusion of an add with layer or RMS normalization; and `folded`, a product and a sum, which need no transpose."""

    def __init__(self, p: Problem, style: str, dtype: str) -> None:
        super().__init__(dtype)
        self.p, self.is_last, self.is_wide = p, p.case.layout != "nchw", len(p.vector("gamma")) > p.channels
        self.axis = -1 if self.is_last else 1
        self.shape = self.flattened(p.case.shape)
        x = self.read_pixels() if p.layer == "pixels" else self.activate(p.options.get("inact"), self.read("input"))
        if style == "skip":
            y = self.skip_norm(x, self.read("residual_before"))
        else:
            x = self.node("Add", x, self.operand("input_bias")) if "input_bias" in p else x
            x = self.node("Add", x, self.read("residual_before")) if "residual_before" in p else x
            x = self.write("sum", x) if "sum" in p else x
            y = self.gated("after", self.folded(x) if style == "folded" else self.normalize(self.gated("before", x)))
        y = self.node("Add", y, self.read("residual_after")) if "residual_after" in p else y
        self.write("output", self.activate(p.activation, y))

    def flattened(self, shape: list[int]) -> list[int]:
        if not self.p.is_rows:
            positions = math.prod(shape[2:])
            return [shape[0], positions, shape[1]] if self.is_last else [shape[0], shape[1], positions]
        # Rows keep their axes if something varies along them. The optimizer fuses an add only where there are three.
        varies = self.is_wide or len(self.p.vector("input_bias")) > self.p.channels
        return shape if varies else [*[1] * ("residual_before" in self.p), math.prod(shape[:-1]), shape[-1]]

    def operand(self, name: str, values: list[float] | None = None) -> Any:
        """In the shortest shape that broadcasts."""
        array = np.array(values or self.p[name].values, float)
        per_channel = [-1] if self.is_last else [-1, 1]
        return array.reshape(per_channel if array.size == self.p.channels else self.flattened(self.p[name].shape))

    def vector(self, name: str) -> Any:
        """For a norm's own operator. Wide parameters are applied after it instead."""
        return (
            np.full(self.p.channels, float(name == "gamma")) if self.is_wide else np.array(self.p.vector(name), float)
        )

    def cast(self, x: str, source: str, target: str) -> str:
        return x if source == target else self.node("Cast", x, to=code_of(target))

    def transpose(self, x: str) -> str:
        return self.node("Transpose", x, perm=[0, 2, 1])

    def quantization(self, name: str) -> tuple[Any, Any]:
        operand, scales = self.p[name], self.p.get(f"{name}_scales")
        scale = np.array(scales.values if scales else operand.scale, float)
        return scale, np.full(scale.shape, operand.zero_point, operand.dtype)

    def read(self, name: str) -> str:
        operand, shape = self.p[name], self.p.case.shape
        if name == "input" and "stride" in self.p.options:
            x = self.input(name, operand.dtype, [shape[0] * shape[1], int(self.p.options["stride"])])
            x = self.node("Reshape", self.node("Slice", x, [0], [math.prod(shape[2:])], [1]), self.shape)
        else:
            x = self.input(name, operand.dtype, self.shape)
        if "int" in operand.dtype:
            return self.node("DequantizeLinear", x, *self.quantization(name), axis=self.axis)
        return self.cast(x, operand.dtype, self.dtype)

    def read_pixels(self) -> str:
        """The colours, in the output's order and layout. Planes are picked far faster than bytes."""
        samples, size, *plane = self.p["input"].shape
        x = self.input("input", "uint8", [samples, math.prod(plane), size])
        x = x if self.is_last else self.transpose(x)
        if size != 3 or "reverse" in self.p.options:
            x = self.node("Gather", x, [2, 1, 0] if "reverse" in self.p.options else [0, 1, 2], axis=self.axis)
        return self.cast(x, "uint8", self.dtype)

    def write(self, name: str, y: str) -> str:
        """`y` is the latest node's result. Returns what it is called afterwards."""
        dtype = self.p[name].dtype
        if name == "output" and (scales := self.p.get("scales_out")):
            blocks = self.node("Reshape", y, [scales.size, int(self.p.options["block"])])
            steps = self.node("Div", self.node("ReduceMax", self.node("Abs", blocks), [1]), 127.0)
            codes = self.node("Div", blocks, self.output(steps, "scales_out", "float32", [scales.size, 1]))
            z = self.node("QuantizeLinear", self.node("Reshape", codes, self.shape), 1.0, output_dtype=code_of(dtype))
        elif "int" in dtype:
            z = self.node("QuantizeLinear", y, *self.quantization(name), axis=self.axis)
        else:
            z = self.cast(y, self.dtype, dtype)
        self.output(z, name, dtype, self.shape)
        return name if dtype == self.dtype else y

    def gated(self, when: str, x: str) -> str:
        return (
            self.node("Mul", x, self.activate("silu", self.read("gate"))) if self.p.options.get("gate") == when else x
        )

    def activate(self, activation: object, y: str) -> str:
        if activation == "silu":
            return self.node("QuickGelu", y, alpha=1.0, domain=CONTRIB)
        if activation == "relu6":
            return self.node("Clip", y, 0.0, 6.0)
        # LeakyRelu's default slope is the workloads'.
        return self.node(str(activation).title().replace("_", ""), y) if activation else y

    def affine(self, x: str) -> str:
        y = self.node("Mul", x, self.operand("gamma")) if "gamma" in self.p else x
        return self.node("Add", y, self.operand("beta")) if "beta" in self.p else y

    def folded(self, x: str) -> str:
        return self.node(
            "Add", self.node("Mul", x, self.operand("mean", self.p.scale)), self.operand("mean", self.p.shift)
        )

    def skip_norm(self, x: str, residual: str) -> str:
        p = self.p
        names = ["gamma", *["beta"] * (p.layer == "layer"), *["input_bias"] * ("input_bias" in p)]
        operation = "SkipLayerNormalization" if p.layer == "layer" else "SkipSimplifiedLayerNormalization"
        y = self.node(operation, x, residual, *map(self.vector, names), epsilon=p.epsilon, domain=CONTRIB)
        if "sum" in p:
            self.graph.node[-1].output.extend(["", "", "wide_sum"])
            self.write("sum", "wide_sum")
        return y

    def normalize(self, x: str) -> str:
        p, node, axis = self.p, self.node, self.axis
        if p.layer == "l2" and p.options.get("norm") == "max":
            return self.affine(node("Div", x, node("ReduceMax", node("Abs", x), [axis])))
        if p.layer == "l2":  # This operator has no epsilon.
            return self.affine(node("LpNormalization", x, axis=axis, p=1 if p.options.get("norm") == "l1" else 2))
        if p.layer == "grn":
            norms = node("ReduceL2", x, [1 if self.is_last else 2])
            shares = node("Div", norms, node("Add", node("ReduceMean", norms, [axis]), p.epsilon))
            factors = node("Add", node("Mul", shares, self.operand("gamma")), 1.0)
            return node("Add", node("Mul", x, factors), self.operand("beta"))
        if "outside" in p.options:
            centred = node("Sub", x, node("ReduceMean", x, [axis]))
            deviation = node("Div", node("ReduceL2", centred, [axis]), math.sqrt(p.channels))
            return self.affine(node("Div", centred, node("Add", deviation, p.epsilon)))
        is_ready = (p.layer in ("layer", "rms")) == self.is_last
        y = self.norm_operator(x) if is_ready else self.transpose(self.norm_operator(self.transpose(x)))
        return self.affine(y) if p.layer == "group" or self.is_wide else y

    def norm_operator(self, x: str) -> str:
        p, node = self.p, self.node
        planes = [*p.case.shape[:2], math.prod(p.case.shape[2:])]
        if p.layer == "group":  # As exporters write it: the CPU has no kernel for GroupNormalization.
            groups = node("Reshape", x, [planes[0], p.groups, -1])
            return node(
                "Reshape",
                node("InstanceNormalization", groups, [1.0] * p.groups, [0.0] * p.groups, epsilon=p.epsilon),
                planes,
            )
        if p.layer == "lrn":
            window = dict(zip(("size", "alpha", "beta", "bias"), p.lrn))
            return node("Reshape", node("LRN", node("Reshape", x, [*planes, 1]), **window), planes)
        names = ("gamma", "beta", "mean", "variance")[: {"rms": 1, "batch": 4}.get(p.layer, 2)]
        operation = "SimplifiedLayer" if p.layer == "rms" else p.layer.title()
        return node(f"{operation}Normalization", x, *map(self.vector, names), epsilon=p.epsilon)


def models(p: Problem, has_f16: bool) -> Iterator[tuple[str, bytes]]:
    """Each way's name and model. It computes in F32, and with `has_f16` also in F16 if the inputs are that."""
    is_plain = not {"per", "outside", "gate"} & {*p.options} and p.options.get("bias") != "sample"
    styles = {
        "standard": p.layer in ("batch", "instance", "group", "layer", "rms", "l2", "lrn", "grn"),
        "skip": p.layer in ("layer", "rms") and "residual_before" in p and p.is_rows and is_plain,
        "folded": p.layer in ("batch", "pixels"),
    }
    for style in (style for style, applies in styles.items() if applies and "output" in p):
        yield style, Layer(p, style, "float32").model()
        if has_f16 and p.case.type == "f16" and "rtype" not in p.options:
            yield f"{style} in F16", Layer(p, style, "float16").model()


if __name__ == "__main__":
    for problem in map(Problem, sys.stdin):
        folder = Path(sys.argv[1], problem.case.description)
        folder.mkdir(exist_ok=True)
        # On x86-64 only these have F16 kernels. Around any other operator the runtime would add the same casts itself.
        for way, model in models(problem, has_f16=problem.layer in ("layer", "rms")):
            (folder / f"{way}.onnx").write_bytes(model)
