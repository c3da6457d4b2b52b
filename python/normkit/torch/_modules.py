"""Converted modules: the same objects, of a subclass of their class whose `forward` tries normkit first."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from torch.utils._python_dispatch import _disable_current_modes

import normkit
from normkit import _native
from normkit._native import repeat_call
from normkit._routing import AUTOGRAD, OPERATORS, TANGENT
from normkit.torch import _functions, _layers, _planning
from normkit.torch._recipes import Recipe
from normkit.torch._tracing import original_class, own_tensors

#: Guessed: training and evaluation, on prompts and single tokens, alone and in batches.
_MAX_CALLS = 8
#: Only attributes that keep changing lead to so many.
_MAX_GROUPS = 256
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_is_transformed = torch._C._are_functorch_transforms_active


class SharedCalls(dict[tuple[Any, ...], list[_native.ModuleCall]]):
    """A model's calls, by `likeness`. Modules that are alike are traced once, and keep one call in the cache."""

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return SharedCalls, ()


def convert_module(module: torch.nn.Module, shared: SharedCalls) -> None:
    module.__class__ = converted_class(original_class(module))
    vars(module)["_normkit_shared"] = shared


def _forward(call: _native.ModuleCall, momentum: float | None, way: int, input: Any, *tensors: Any) -> torch.Tensor:
    if call.is_repeatable and way != OPERATORS:
        return call.forward(input, tensors, momentum)
    recipe: Recipe = call.recipe
    arguments = recipe.arguments(input, tensors) | ({} if momentum is None else {"momentum": momentum})
    result = getattr(normkit, recipe.function)(**_layers.completed(recipe.function, arguments))
    return call.new_result(input).copy_(result.movedim(*reversed(recipe.axes)))


class Normalization(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _native.ModuleCall, momentum: float | None, way: int, *tensors: Any) -> torch.Tensor:
        ctx.call = call
        ctx.save_for_backward(*tensors)
        return _forward(call, momentum, way, *tensors)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        tensors, needs = ctx.saved_tensors, ctx.needs_input_grad[3:]
        gradient = _functions.materialized(gradient)
        is_native = ctx.call.is_repeatable and not any(needs[1 : 1 + ctx.call.recipe.num_statistics])
        if is_native and _functions.is_direct(gradient, *tensors) and torch._C._has_storage(gradient):
            gradients = [torch.empty_like(each) if is_needed else None for each, is_needed in zip(tensors, needs)]
            ctx.call.backward(gradient, tensors[0], tensors[1:], gradients)
            return None, None, None, *gradients
        # The original has second derivatives, and batches of gradients, so these come from PyTorch's operators.
        creates_graph = torch.is_grad_enabled()
        with torch.enable_grad():
            widened = [each.float().view_as(each) for each in tensors]
            result = ctx.call.recipe.formula(widened[0], widened[1:])
        wanted = [each for each, is_needed in zip(widened, needs) if is_needed]
        found = iter(torch.autograd.grad(result, wanted, gradient.float(), create_graph=creates_graph))
        return None, None, None, *(next(found) if is_needed else None for is_needed in needs)


# `Function.apply` only adds what torch.func needs, and takes as long as a small layer.
_record = super(torch.autograd.Function, Normalization).apply


def _is_taken(tensor: Any) -> bool:
    is_plain = type(tensor) in _PLAIN and tensor.is_cpu and tensor.dtype in _planning.DTYPES
    is_strided = is_plain and tensor.layout == torch.strided and not tensor.is_nested
    return is_strided and tensor.numel() != 0 and not tensor._is_zerotensor()


def _new_call(module: torch.nn.Module, input: torch.Tensor) -> _native.ModuleCall | None:
    floats = [tensor for _, _, tensor in own_tensors(module) if tensor.is_floating_point()]
    if not all(map(_is_taken, [input, *floats])) or len(floats) > _planning.MAX_TENSORS or not 1 <= input.dim() <= 8:
        return None
    calls = vars(module).setdefault("_normkit_calls", [])
    groups = vars(module).setdefault("_normkit_shared", SharedCalls())
    if len(groups) > _MAX_GROUPS:
        groups.clear()
    shared = groups.setdefault(_planning.likeness(module), [])
    call = _native.find_call(shared, module, input)
    if call is None:
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            call = _planning.plan(module, input)
        shared[:] = [call, *shared[: _MAX_CALLS - 1]]
    calls[:] = [call, *calls[: _MAX_CALLS - 1]]
    return call


def _find(module: torch.nn.Module, input: Any) -> tuple[Any, ...] | None:
    """The arguments of `_compute`, where `repeat_call` has not found them. None is for the module's own code."""
    if type(input) not in _PLAIN or _is_transformed() or torch.jit.is_tracing() or torch.compiler.is_compiling():
        return None
    if not input.is_cpu:
        vars(module).pop("_normkit_calls", None)  # The model has moved, and finding that out again is slow.
        return None
    call = _native.find_call(module._normkit_calls, module, input) or _new_call(module, input)
    if call is None or call.recipe is None:
        return None
    tensors = [vars(module)[store][key] for store, key in call.recipe.owners]
    return call, _native.route(input, *tensors), input, *tensors


def _compute(module: torch.nn.Module, call: _native.ModuleCall, way: int, *tensors: Any) -> torch.Tensor | None:
    if way == TANGENT or _is_transformed():
        return None
    recipe: Recipe = call.recipe
    counter = None if recipe.counter is None else module._buffers[recipe.counter]
    momentum = 1 / (int(counter) + 1) if counter is not None and recipe.is_cumulative else None
    try:
        is_recorded = way == AUTOGRAD or (way == OPERATORS and torch.is_grad_enabled())
        result = (_record if is_recorded else _forward)(call, momentum, way, *tensors)
    except ValueError:
        return None  # The library refuses these sizes, and has written nothing.
    if counter is not None:
        counter.add_(1)
    tail = recipe.tail
    return result if tail is None else tail.function(result, *tail.arguments[1:], **tail.keywords)


def _state_of(module: torch.nn.Module) -> dict[str, Any]:
    return {key: value for key, value in module.__getstate__().items() if key != "_normkit_calls"}


def restore(original: type) -> torch.nn.Module:
    """An empty converted module. Pickles name this function, so it cannot move."""
    return object.__new__(converted_class(original))


def _reduce(module: torch.nn.Module, protocol: int) -> tuple[Any, ...]:
    return restore, (original_class(module),), _state_of(module)


def _unconverted(module: torch.nn.Module) -> torch.nn.Module:
    twin: torch.nn.Module = object.__new__(original_class(module))
    twin.__setstate__(_state_of(module))
    vars(twin).pop("_normkit_shared", None)
    return twin


@functools.cache
def converted_class(original: Any) -> type:
    def forward(self: torch.nn.Module, *arguments: Any, **keywords: Any) -> Any:
        # A compiler fuses the module's own operators with their neighbours, and an export of those needs no normkit.
        if len(arguments) == 1 and not keywords and not is_dynamo_compiling():
            input = arguments[0]
            result = repeat_call(self._normkit_calls, self, input)
            if result is None:
                result = _find(self, input)
            if type(result) is tuple:
                result = _compute(self, *result)
            if result is not None:
                return result
            if isinstance(input, torch.fx.Proxy) and input.tracer.is_leaf_module(_unconverted(self), ""):
                return input.tracer.create_proxy("call_module", input.tracer.path_of_module(self), arguments, {})
        return original.forward(self, *arguments, **keywords)

    # torch.compile limits the variants of each code object, so each class has its own.
    forward.__code__ = forward.__code__.replace()
    members = {
        "__module__": __name__,
        "__doc__": original.__doc__,
        "__reduce_ex__": _reduce,
        "__prepare_scriptable__": _unconverted,
        "_normkit_original": original,
        "_normkit_calls": [],  # Stays empty: each module gets a list of its own.
        "forward": functools.wraps(original.forward)(forward),
    }
    return type(original)(original.__name__, (original,), members)
