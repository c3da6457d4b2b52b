"""Small ONNX graphs, written as arithmetic, and the chains that exporters make."""

import math

import numpy as np
from models.sessions import open_session
from onnx import helper, numpy_helper
from onnxruntime import GraphOptimizationLevel

# The plug-in then sees the nodes as they are written.
AS_WRITTEN = {"graph_optimization_level": GraphOptimizationLevel.ORT_DISABLE_ALL}


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Value:
    def __init__(self, graph, name):
        self.graph, self.name = graph, name


def add_operator(method, operator):
    setattr(Value, f"__{method}__", lambda self, other: self.graph.node(operator, self, other))
    setattr(Value, f"__r{method}__", lambda self, other: self.graph.node(operator, other, self))


for pair in {"add": "Add", "sub": "Sub", "mul": "Mul", "truediv": "Div", "pow": "Pow"}.items():
    add_operator(*pair)


class Graph:
    """`g.Relu(x)` adds a node. Numbers and arrays become constants, and Python's floats take the graph's type."""

    def __init__(self, opset=17, dtype=np.float32, prefix="v", seed=0):
        self.opset, self.dtype, self.prefix = opset, dtype, prefix
        self.nodes, self.constants, self.inputs, self.feeds = [], [], [], {}
        self.random = np.random.default_rng(seed)
        self.count = 0

    def __getattr__(self, operator):
        return lambda *inputs, **attributes: self.node(operator, *inputs, **attributes)

    def new(self):
        self.count += 1
        return Value(self, f"{self.prefix}{self.count}")

    def numbers(self, shape, dtype=None, mean=0.5):
        return np.asarray(self.random.normal(mean, 1, shape), dtype or self.dtype)

    def input(self, *shape, declared=None, dtype=None, mean=0.5):
        value = self.new()
        self.feeds[value.name] = self.numbers(shape, dtype, mean)
        info = helper.make_tensor_value_info(value.name, element_type(dtype or self.dtype), declared or shape)
        self.inputs.append(info)
        return value

    def constant(self, given):
        if isinstance(given, Value) or given is None:
            return given or Value(self, "")
        value = self.new()
        array = np.asarray(given, self.dtype if isinstance(given, float) else None)
        self.constants.append(numpy_helper.from_array(array, value.name))
        return value

    def weight(self, *shape):
        return self.constant(self.numbers(shape))

    def node(self, operator, *inputs, outputs=1, **attributes):
        names = [self.constant(each).name for each in inputs]
        results = [self.new() for _ in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, [each.name for each in results], **attributes))
        return results[0] if outputs == 1 else results

    def reduce(self, operator, x, axes, **attributes):
        if self.opset >= 18:
            return self.node(operator, x, list(axes), **attributes)
        return self.node(operator, x, axes=axes, **attributes)

    def mean(self, x, axes, **attributes):
        return self.reduce("ReduceMean", x, axes, **attributes)

    def cast(self, x, dtype):
        return self.Cast(x, to=element_type(dtype))

    def graph(self, *outputs):
        infos = [helper.make_empty_tensor_value_info(each.name) for each in outputs]
        return helper.make_graph(self.nodes, self.prefix, self.inputs, infos, self.constants)

    def model(self, *outputs):
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(self.graph(*outputs), opset_imports=opsets, ir_version=10)


def runtime_alone(model, inputs, **settings):
    return open_session(model.SerializeToString(), None, **settings).run(None, inputs)


LAYER = "ReduceMean Sub Pow ReduceMean Add Sqrt Div"
RMS = "Pow ReduceMean Add Sqrt Div"
GROUP = "Reshape InstanceNormalization Reshape Mul Add"
RESPONSE = "ReduceL2 ReduceMean Add Div Mul Mul Add Add"
GELU = "Div Erf Add Mul Mul"


def rms_norm(g, x, axes=(-1,)):
    return x / g.Sqrt(g.mean(x**2.0, axes) + 1e-2)


def layer_norm(g, x, axes=(-1,)):
    return rms_norm(g, x - g.mean(x, axes), axes)


def group_norm(g, x, shape, groups=4, restored=None):
    grouped = g.Reshape(x, [0, groups, -1])
    y = g.InstanceNormalization(grouped, np.ones(groups, g.dtype), np.zeros(groups, g.dtype))
    channels = (shape[1], *[1] * (len(shape) - 2))
    return g.Reshape(y, restored or list(shape)) * g.weight(*channels) + g.weight(*channels)


def global_response(g, x, parameters, spatial=(2, 3), channel=1):
    norms = g.reduce("ReduceL2", x, spatial)
    return g.weight(*parameters) * (x * (norms / (g.mean(norms, [channel]) + 1e-2))) + g.weight(*parameters) + x


def gelu(g, x):
    return x * (g.Erf(x / math.sqrt(2)) + 1.0) * 0.5


def silu(g, x):
    return x * g.Sigmoid(x)


def convolve(g, x, outputs=32, inputs=32):
    return g.Conv(x, g.numbers((outputs, inputs, 1, 1), mean=0) / 6, g.weight(outputs))
