"""Whatever watches or redefines PyTorch's operators gets the right result or an error, never a wrong graph."""

import normkit
import pytest
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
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
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_tracers_are_refused(tracer):
    with pytest.raises(RuntimeError, match="cannot see or trace a call to normkit"):
        TRACERS[tracer](normalize)


@pytest.fixture(scope="module")
def as_custom_operator():
    @torch.library.custom_op("my_model::normalize", mutates_args=())
    def operator(x: torch.Tensor) -> torch.Tensor:
        return normkit.layer_norm(x, x.shape[-1])

    operator.register_fake(lambda x: x.new_empty(x.shape))
    return lambda x: operator(2 * x)


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_custom_operator_can_be_traced(tracer, as_custom_operator):
    assert_right(TRACERS[tracer](as_custom_operator))


def test_compile_leaves_the_call_out_of_its_graph():
    compiled = torch.compile(normalize, backend="aot_eager")
    compiled(X)
    assert_right(compiled)


class DispatchWatcher(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))


class FunctionWatcher(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("mode", [DispatchWatcher, FunctionWatcher, FakeTensorMode])
def test_modes_are_refused_by_name(mode):
    out = torch.ones_like(X)
    with mode(), pytest.raises(RuntimeError, match=f"mode {mode.__name__} is active"):
        normkit.layer_norm(X, 3, out=out)
    assert (out == 1).all()


def test_a_default_device_is_no_obstacle():
    with torch.device("meta"):
        y = normalize(X)
    torch.testing.assert_close(y, F.layer_norm(2 * X, [3]))


class Dispatching(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        with torch._C._DisableTorchDispatch():
            return function(*args, **(kwargs or {}))


class Overriding(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        return super().__torch_function__(function, types, args, kwargs)


SUBCLASSES = {
    "Dispatching": lambda x: torch.Tensor._make_subclass(Dispatching, x),
    "Overriding": lambda x: x.as_subclass(Overriding),
    "FakeTensor": lambda x: FakeTensorMode().from_tensor(x),
}


@pytest.mark.parametrize("name", ["input", "weight", "out"])
@pytest.mark.parametrize("subclass", SUBCLASSES)
def test_subclasses_that_redefine_operators_are_refused(subclass, name):
    tensors = {"input": torch.ones(3), "weight": torch.ones(3), "out": torch.ones(3)}
    tensors[name] = SUBCLASSES[subclass](tensors[name])
    with pytest.raises(TypeError, match=f"{name} is a {subclass}, whose __torch_"):
        normkit.layer_norm(normalized_shape=3, **tensors)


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
