"""Whatever watches or redefines PyTorch's operators gets the right result or an error, never a wrong graph."""

import io
import subprocess
import sys

import normkit
import pytest
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode

X = torch.tensor([[1.0, 3.0, 8.0], [2.0, -1.0, 0.0]])


def normalize(x):
    return normkit.layer_norm(2 * x, 3)


def assert_right(function):
    """On another input than the one that was traced."""
    torch.testing.assert_close(function(X**2), F.layer_norm(2 * X**2, [3]))


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


TRACERS = {
    "make_fx": lambda function: make_fx(function)(X),
    "make_fx_pre_dispatch": lambda function: make_fx(function, pre_dispatch=True)(X),
    "make_fx_fake": lambda function: make_fx(function, tracing_mode="fake")(X),
    "make_fx_symbolic": lambda function: make_fx(function, tracing_mode="symbolic")(X),
    "export": lambda function: torch.export.export(Model(function), (X,), strict=False).module(),
    "strict_export": lambda function: torch.export.export(Model(function), (X,), strict=True).module(),
    "jit": lambda function: torch.jit.trace(function, X),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("tracer", TRACERS)
def test_tracers_see_the_call(tracer):
    assert_right(TRACERS[tracer](normalize))


@pytest.fixture(scope="module")
def as_custom_operator():
    @torch.library.custom_op("my_model::normalize", mutates_args=())
    def operator(x: torch.Tensor) -> torch.Tensor:
        return normkit.layer_norm(x, x.shape[-1])

    operator.register_fake(lambda x: x.new_empty(x.shape))
    return lambda x: operator(2 * x)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_custom_operator_can_be_traced(tracer, as_custom_operator):
    assert_right(TRACERS[tracer](as_custom_operator))


def test_an_export_takes_any_size_and_can_be_saved():
    model = Model(lambda x: normkit.rms_norm(x, x.shape[-1]))
    sizes = {0: torch.export.Dim("rows"), 1: torch.export.Dim("width")}
    file = io.BytesIO()
    torch.export.save(torch.export.export(model, (X,), dynamic_shapes=[sizes]), file)
    x = torch.randn(5, 7)
    torch.testing.assert_close(torch.export.load(file).module()(x), F.rms_norm(x, [7]))


def test_compile_takes_a_function_itself_and_numpy_arrays():
    torch.testing.assert_close(
        torch.compile(normkit.rms_norm, backend="eager", fullgraph=True)(X, 3), F.rms_norm(X, [3])
    )
    y = torch.compile(lambda x: normkit.rms_norm(x + 1, 3), backend="eager")(X.numpy())
    torch.testing.assert_close(y, F.rms_norm(X + 1, [3]).numpy())


FIRST_CALL_IS_COMPILED = """
import normkit, torch
x = torch.randn(3, 4)
y = torch.compile(lambda x: normkit.layer_norm(x, 4) + 1, backend="eager", fullgraph=True)(x)
torch.testing.assert_close(y, torch.layer_norm(x, [4]) + 1)
"""


def test_compile_needs_no_import_of_the_operators():
    subprocess.run([sys.executable, "-c", FIRST_CALL_IS_COMPILED], check=True)


class DispatchWatcher(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.seen.append(function)
        return function(*args, **(kwargs or {}))


class FunctionWatcher(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.seen.append(function)
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("watcher", [DispatchWatcher, FunctionWatcher])
def test_modes_see_an_operator(watcher):
    out, mode = torch.ones_like(X), watcher()
    mode.seen = []
    with mode:
        assert normkit.layer_norm(X, 3, out=out) is out
    assert torch.ops.normkit.layer_norm.default in mode.seen
    torch.testing.assert_close(out, F.layer_norm(X, [3]))


def test_a_default_device_is_no_obstacle():
    with torch.device("meta"):
        y = normalize(X)
    torch.testing.assert_close(y, F.layer_norm(2 * X, [3]))


class Overriding(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        return super().__torch_function__(function, types, args, kwargs)


def test_subclasses_that_redefine_operators_see_one():
    y = normkit.layer_norm(X, 3, X[0].as_subclass(Overriding))
    assert type(y) is Overriding
    torch.testing.assert_close(y.as_subclass(torch.Tensor), F.layer_norm(X, [3], X[0]))
    y = normkit.layer_norm(TwoTensor(X, X**2), 3)
    torch.testing.assert_close([y.a, y.b], [F.layer_norm(X, [3]), F.layer_norm(X**2, [3])])
    assert normkit.layer_norm(FakeTensorMode().from_tensor(X), 3).shape == X.shape


def test_other_subclasses_keep_their_type():
    class Labelled(torch.Tensor):
        pass

    class Weight(torch.nn.Parameter):
        pass

    y = normkit.layer_norm(X.as_subclass(Labelled), 3, Weight(X[0], requires_grad=False))
    assert type(y) is Labelled
    torch.testing.assert_close(y.as_subclass(torch.Tensor), F.layer_norm(X, [3], X[0]))


@pytest.mark.parametrize("transform", [torch.vmap, torch.func.functionalize])
def test_the_wrappers_of_transforms_are_refused(transform):
    with pytest.raises(RuntimeError, match=r"input (has no memory of its own|is not a plain strided tensor)"):
        transform(lambda x: normkit.normalize(x[1:], dim=0))(X)


def test_a_view_of_a_freed_storage_is_refused():
    view = X.clone()[1:]
    view.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="input has no memory of its own"):
        normkit.layer_norm(view, 3)
