"""Works out what a module does with inputs of one layout, and what must stay true for that to hold."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.modules import module as torch_module

from normkit import _native
from normkit.torch import _layers
from normkit.torch._recipes import Recipe, recipe_for
from normkit.torch._tracing import Mismatch, Refusal, Trace, own_tensors, twin_of

DTYPES = (torch.float32, torch.float16, torch.bfloat16)
#: That of `ModuleCall`.
MAX_TENSORS = 4
#: Guessed: a layer norm over a whole feature map fits, and tracing it takes no longer than a few runs of it.
_MAX_EXAMPLE_ELEMENTS = 1 << 23
_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
_GLOBAL_HOOKS = [getattr(torch_module, "_global" + name) for name in _HOOKS]
_BOOKKEEPING = vars(torch.nn.Module()).keys() - {"training"}


class Form(NamedTuple):
    """All that matters of an input."""

    shape: Sequence[int]
    strides: Sequence[int]
    dtype: torch.dtype

    @staticmethod
    def dense(shape: Sequence[int]) -> Form:
        return Form(shape, [math.prod(shape[axis + 1 :]) for axis in range(len(shape))], torch.float32)


def _fixed_axes(module: torch.nn.Module, shape: Sequence[int]) -> list[tuple[int, ...]]:
    """The sets of axes whose sizes a module may insist on, with the likeliest first."""
    rank = len(shape)
    sets = [
        (),
        *([(rank - 1,), (1,)] if rank > 1 else []),
        *(tuple(range(first, rank)) for first in reversed(range(rank))),
    ]
    widths = {tensor.numel() for _, _, tensor in own_tensors(module) if tensor.is_floating_point()}
    return sorted(dict.fromkeys(sets), key=lambda axes: math.prod(shape[axis] for axis in axes) not in widths)


def _miniature(input: Form, fixed: tuple[int, ...], free_size: int) -> torch.Tensor:
    """A tensor with the input's layout, as `ModuleCall::Layout` has it, and with few elements."""
    shape = [size if axis in fixed or size == 1 else free_size for axis, size in enumerate(input.shape)]
    if math.prod(shape) > _MAX_EXAMPLE_ELEMENTS:
        raise Mismatch("it needs too large an example")
    strides = [0] * len(shape)
    real_reach = reach = 1
    for axis in sorted(range(len(shape)), key=lambda axis: (input.strides[axis], shape[axis] != 1, -axis)):
        if input.strides[axis] != 0:
            strides[axis] = reach * (1 if input.strides[axis] == real_reach else 2)
            if shape[axis] != 1:
                real_reach, reach = input.strides[axis] * input.shape[axis], strides[axis] * shape[axis]
    return torch.empty_strided(shape, strides, dtype=input.dtype, device="cpu")


def _attempts(module: torch.nn.Module, input: Form) -> Iterator[tuple[tuple[int, ...], Trace]]:
    own_sizes = {size for _, _, tensor in own_tensors(module) for size in tensor.shape}
    for fixed in _fixed_axes(module, input.shape):
        taken = own_sizes | {input.shape[axis] for axis in fixed}
        yield fixed, Trace(next(size for size in range(3, 100) if size not in taken))


def recognise(module: torch.nn.Module, input: Form, names: set[str]) -> tuple[Recipe, Trace, tuple[int, ...]]:
    """Raises a `Refusal` unless it is sure. Adds the attributes that were read to `names`."""
    children = [each for each in module.modules() if each is not module]
    if any(vars(each)[name] for each in children for name in _HOOKS) or (children and any(_GLOBAL_HOOKS)):
        raise Refusal("its submodules have hooks")
    if any(True for each in children for _ in own_tensors(each)):
        raise Refusal("its submodules have tensors of their own")
    mismatch = None
    has_finished = False
    for fixed, trace in _attempts(module, input):
        if has_finished and len(fixed) > 1:
            continue  # The module does not insist on those sizes, and large examples are slow to compare.
        try:
            trace.run(twin_of(module), _miniature(input, fixed, trace.free_size))
            return recipe_for(trace), trace, fixed
        except Mismatch as error:
            mismatch = error if mismatch is None or trace.result is not None else mismatch
            has_finished |= trace.result is not None
        finally:
            names |= trace.names
    raise mismatch or Refusal()


def _expectation(value: Any, names: set[str], depth: int = 0) -> Any:
    """What `meets`, in ModuleCall.cpp, will compare with: the value as it is now, as far as `names` reach into it."""
    if isinstance(value, list):
        return list(value)
    if isinstance(value, dict):
        entries = list(value.items())
    elif isinstance(value, torch.nn.Module):
        entries = [(key, each) for key, each in vars(value).items() if key in names and key not in _BOOKKEEPING]
        entries = [each for each in entries if each[0] != "forward" or depth > 0]  # A wrapper, which has run by now.
        entries += [(key, vars(value)[key]) for key in ("_parameters", "_buffers", "_modules")]
    elif isinstance(getattr(value, "__dict__", None), dict) and depth < 8:
        entries = [(key, each) for key, each in vars(value).items() if key in names]
        if callable(value) and not entries:
            return value
    else:
        return value
    expectation = [type(value), len(value if isinstance(value, dict) else vars(value))]
    for key, each in entries:
        # `ModuleCall` checks the module's float tensors itself.
        if not (isinstance(each, torch.Tensor) and isinstance(value, dict) and each.is_floating_point()):
            expectation += [key, _expectation(each, names, depth + 1)]
    if isinstance(value, torch.nn.Module) and depth > 0:
        for key in _HOOKS:
            expectation += [key, [type(vars(value)[key]), len(vars(value)[key])]]
    return expectation


def likeness(module: torch.nn.Module) -> tuple[Any, ...]:
    """Equal for modules with the same attributes, even those that a trace reads by a computed name or finds missing."""
    return tuple(
        (key, repr(value) if isinstance(value, (int, float, str, tuple, list)) else id(value))
        for each in module.modules()
        for key, value in [("", type(each)), *vars(each).items()]
        if key not in _BOOKKEEPING and key != "forward" and not key.startswith("_normkit")
    )


def _new_call(
    module: torch.nn.Module, input: torch.Tensor, names: set[str], recipe: Recipe | None, fixed: Sequence[int]
) -> _native.ModuleCall:
    expectations = [_expectation(module, names)]
    for hooks in _GLOBAL_HOOKS if module._modules else ():
        expectations += [hooks, [type(hooks), len(hooks)]]
    floats = {(store, key): tensor for store, key, tensor in own_tensors(module) if tensor.is_floating_point()}
    taken = list(zip(recipe.slots, recipe.owners)) if recipe else []
    others = [(None, owner) for owner in floats if recipe is None or owner not in recipe.owners]
    tensors = [(argument, *owner, floats[owner]) for argument, owner in [*taken, *others]]
    return _native.ModuleCall(recipe, expectations, input, sum(1 << axis for axis in fixed), tensors)


def plan(module: torch.nn.Module, input: torch.Tensor) -> _native.ModuleCall:
    """The call for such inputs. Its recipe is None if they are for the module's own code."""
    names: set[str] = set()
    with torch.device("cpu"), torch.inference_mode(False), torch.no_grad():
        try:
            recipe, trace, fixed = recognise(module, Form(input.shape, input.stride(), input.dtype), names)
            call = _new_call(module, input, names, recipe, fixed)
            call.set_result(trace.result, *recipe.axes, recipe.tail is None and recipe.counter is None)
            arguments = recipe.arguments(trace.tensors[0], [trace.tensors[slot] for slot in recipe.slots.values()])
            # Without an epsilon, instance normalization has options that depend on the input's sizes.
            is_repeatable = recipe.function != "instance_norm" or arguments["eps"] != 0
            # Gradients, and the copies that hooks save, have to have the strides of the tensors themselves.
            own = [vars(module)[store][key] for store, key in recipe.owners]
            is_repeatable &= all(each.is_contiguous() and not each.is_neg() for each in own)
            _layers.run(recipe.function, arguments | {"_request": call if is_repeatable else None})
            return call
        except (Refusal, ValueError, TypeError) as error:
            return _new_call(module, input, names, None, range(input.dim()) if isinstance(error, Mismatch) else ())
