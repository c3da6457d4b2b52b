"""Finds the call of normkit's that computes what a trace does."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F

from normkit.torch import _functions, _layers
from normkit.torch._layers import Arguments
from normkit.torch._tracing import (
    ACTIVATIONS,
    BATCHES,
    STATISTICS,
    WHOLE_LAYERS,
    Mismatch,
    Refusal,
    Slot,
    Step,
    Trace,
)

_FUNCTIONALS = {getattr(F, name): name for name in (*WHOLE_LAYERS, "layer_norm", "rms_norm") if hasattr(F, name)}
#: The arguments after the input with which an activation is normkit's of that name.
_FUSED = {"leaky_relu": (0.01,), "elu": (1.0,), "hardtanh": (-1.0, 1.0), "gelu": ("none",)}
#: Inputs of the first size show epsilon, and those of the last any term that is small at the second.
_SCALES = (1e-7, 1.0, 1e5)
#: Of the largest result, in float64. Dividing by n - 1 in place of n is 100 times that in the widest example.
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Recipe:
    function: str
    options: Arguments
    #: The slots of the module's tensors, by the arguments that they are.
    slots: dict[str, int]
    moves_channels: bool = False  #: Whether the function sees axis 1 as the last.
    is_channels_last: bool = False  #: Whether a function that takes channels at axis 1 has them at the last.
    flattens: bool = False  #: Whether the tensors go in as vectors.
    tail: Step | None = None  #: An activation that normkit does not have.
    counter: str | None = None  #: The buffer that counts batches.
    is_cumulative: bool = False  #: Whether the momentum is 1 over that count.
    owners: Sequence[tuple[str, str]] = ()  #: Where the module has the tensors in `slots`.

    def __str__(self) -> str:
        notes = [key for key in ("unit_offset", "eps_outside") if self.options.get(key)]
        notes += ["channels first"] * self.moves_channels + [self.options.get("activation", "")]
        return ", ".join(filter(None, [self.function, *notes]))

    @property
    def axes(self) -> tuple[int, int]:
        """The axis of the module's input that moves, and where the function has it."""
        return (1, -1) if self.moves_channels else (-1, 1) if self.is_channels_last else (0, 0)

    @cached_property
    def num_statistics(self) -> int:
        """They come first among the slots."""
        return sum(key.startswith("running") for key in self.slots)

    def arguments(self, input: torch.Tensor, tensors: Sequence[torch.Tensor]) -> Arguments:
        input = input.movedim(*self.axes)
        arguments = {key: each.view(-1) if self.flattens else each for key, each in zip(self.slots, tensors)}
        if self.function in ("layer_norm", "rms_norm"):
            arguments["normalized_shape"] = input.shape[-1:]
        return arguments | self.options | {"input": input}

    def formula(self, input: torch.Tensor, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
        """The same in PyTorch's operators, without updating anything."""
        arguments = self.arguments(input, tensors)
        arguments |= dict.fromkeys(_layers.updated_statistics(self.function, arguments))
        activation = arguments.pop("activation", None)
        function = _FORMULAS.get(self.function) or getattr(F, self.function)
        result = function(**_layers.completed(self.function, arguments))
        return _functions.activate(result, activation).movedim(*reversed(self.axes))


def _layer_norm(
    input: torch.Tensor,
    normalized_shape: Sequence[int],
    weight: Any = None,
    bias: Any = None,
    eps: float = torch.finfo(torch.float32).eps,
    unit_offset: bool = False,
    eps_outside: bool = False,
    is_centred: bool = True,
) -> torch.Tensor:
    axes = tuple(range(-len(normalized_shape), 0))
    centred = input - input.mean(axes, keepdim=True) if is_centred else input
    variance = centred.square().mean(axes, keepdim=True)
    result = centred / (variance.sqrt() + eps if eps_outside else (variance + eps).sqrt())
    result = result if weight is None else result * (weight + unit_offset)
    return result if bias is None else result + bias


def _global_response_norm(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float) -> torch.Tensor:
    planes = input.flatten(2)
    norms = planes.norm(dim=2, keepdim=True)
    factors = weight[:, None] * norms / (norms.mean(1, keepdim=True) + eps)
    return (planes * factors + bias[:, None] + planes).reshape(input.shape)


def _batch_norm(input: torch.Tensor, **arguments: Any) -> torch.Tensor:
    """PyTorch's has no gradients for given statistics, and a hand-written one has."""
    if arguments.get("training"):
        return F.batch_norm(input, **arguments)
    result = (input.movedim(1, -1) - arguments["running_mean"]) * (arguments["running_var"] + arguments["eps"]).rsqrt()
    return (result * arguments.get("weight", 1) + arguments.get("bias", 0)).movedim(-1, 1)


_FORMULAS: dict[str, Any] = {
    "batch_norm": _batch_norm,
    "layer_norm": _layer_norm,
    "rms_norm": lambda **arguments: _layer_norm(**arguments, is_centred=False),
    "global_response_norm": _global_response_norm,
}


def _read_off(step: Step, num_tensors: int) -> Recipe | None:
    """For a call of `torch.nn.functional` on the input and the module's tensors as they are."""
    if step.function not in _FUNCTIONALS:
        return None
    bound = inspect.signature(step.function).bind(*step.arguments, **step.keywords)
    bound.apply_defaults()
    arguments = {key: value for key, value in bound.arguments.items() if value is not None or key == "dim"}
    if arguments.pop("input") != Slot(0):
        return None
    slots = {key: arguments.pop(key).index for key, value in list(arguments.items()) if isinstance(value, Slot)}
    is_own = all(1 <= slot <= num_tensors for slot in slots.values()) and "out" not in slots
    return Recipe(_FUNCTIONALS[step.function], arguments, slots) if is_own else None


def _candidates(trace: Trace, steps: list[Step], used: list[int]) -> Iterator[Recipe]:
    values = [each for step in steps for each in (*step.arguments, *step.keywords.values())]
    epsilons = [*sorted({each for each in values if isinstance(each, float) and each > 0}), 0.0]
    shape = trace.tensors[0].shape
    sizes = {trace.tensors[slot].numel() for slot in used}
    for eps, order in itertools.product(epsilons, itertools.permutations(used)):
        if len(used) == 4 and all(trace.owners[slot - 1][0] == "_buffers" for slot in order[:2]):
            slots = dict(zip(("running_mean", "running_var", "weight", "bias"), order))
            yield Recipe("batch_norm", {"eps": eps}, slots, flattens=True)
        if len(used) > 2:
            continue
        slots = dict(zip(("weight", "bias"), order))
        for axis in (-1, 1) if len(shape) > 2 else (-1,):
            flattens = sizes <= {shape[axis]}
            if len(used) == 2 and len(shape) > 2 and flattens:
                yield Recipe("global_response_norm", {"eps": eps}, slots, is_channels_last=axis < 0, flattens=True)
            offsets = (False, True) if used else (False,)
            for name, offset, outside in itertools.product(("rms_norm", "layer_norm"), offsets, (False, True)):
                options = {"eps": eps, "unit_offset": offset, "eps_outside": outside}
                yield Recipe(name, options, slots, moves_channels=axis > 0, flattens=flattens)


def _replay(steps: list[Step], values: list[torch.Tensor], last: Slot) -> torch.Tensor:
    def filled(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(filled, value))
        return (
            values[value.index]
            if isinstance(value, Slot)
            else torch.float64
            if isinstance(value, torch.dtype)
            else value
        )

    for step in steps:
        values = [*values, step.function(*filled(step.arguments), **{k: filled(v) for k, v in step.keywords.items()})]
    return values[last.index]


def _probes(trace: Trace, steps: list[Step], last: Slot) -> list[tuple[list[torch.Tensor], torch.Tensor]]:
    """Random values for the input and the module's tensors, with what the steps make of them in float64."""
    generator = torch.Generator().manual_seed(0)
    probes = []
    for scale, growth in zip((1.0, *_SCALES), (0, 0, 1, 1)):
        shape = [size + growth * (size == trace.free_size) for size in trace.tensors[0].shape]
        values = [scale * (0.5 + torch.randn(shape, generator=generator, dtype=torch.float64))]
        for (store, _), tensor in zip(trace.owners, trace.tensors[1:]):
            noise = torch.randn(tensor.shape, generator=generator, dtype=torch.float64)
            values.append(noise if store == "_parameters" else 0.5 + noise.abs())  # A buffer may be a variance.
        try:
            probes.append((values, _replay(steps, values, last)))
        except RuntimeError as error:
            raise Mismatch("its code depends on the input's sizes") from error
    return probes


def _agrees(recipe: Recipe, values: list[torch.Tensor], expected: torch.Tensor) -> bool:
    try:
        actual = recipe.formula(values[0], [values[slot] for slot in recipe.slots.values()])
    except (RuntimeError, ValueError):
        return False
    return actual.shape == expected.shape and bool((actual - expected).abs().max() <= _TOLERANCE * expected.abs().max())


#: A model's layers mostly have the same few traces.
_deduced: dict[str, Recipe | None] = {}


def _deduce(trace: Trace, steps: list[Step], last: Slot) -> Recipe | None:
    """For any spelling of a formula. Analytic functions that agree at random points are the same."""
    leaves = trace.tensors[: 1 + len(trace.owners)]
    key = repr(([each.shape for each in leaves], trace.free_size, trace.owners, steps, last))
    if key not in _deduced:
        probes = _probes(trace, steps, last)
        values = [each for step in steps for each in (*step.arguments, *step.keywords.values())]
        used = [slot for slot in range(1, len(leaves)) if Slot(slot) in values]
        matches = (each for each in _candidates(trace, steps, used) if all(_agrees(each, *probe) for probe in probes))
        _deduced[key] = next(matches, None)
    return _deduced[key]


def _fused_name(step: Step) -> str | None:
    """normkit's name for an activation."""
    values = tuple(each for each in (*step.arguments[1:], *step.keywords.values()) if not isinstance(each, bool))
    if (step.name, values) == ("hardtanh", (0, 6)):
        return "relu6"
    return step.name if step.name not in ("hardsigmoid", "mish") and values in ((), _FUSED.get(step.name)) else None


def recipe_for(trace: Trace) -> Recipe:
    """Raises a `Refusal` unless it is sure."""
    steps, last = trace.steps, trace.slot_of(trace.result)
    activation = None
    if steps and steps[-1].name in ACTIVATIONS and last.index == len(trace.tensors) - 1 and steps[-1].arguments:
        *steps, activation = steps
        last = activation.arguments[0]
    names = {step.name for step in steps}
    if not names & (STATISTICS | WHOLE_LAYERS):
        raise Refusal("it takes no statistics")

    recipe = _read_off(steps[0], len(trace.owners)) if len(steps) == 1 and last.index > len(trace.owners) else None
    if recipe is None and not names & (ACTIVATIONS | WHOLE_LAYERS):
        recipe = _deduce(trace, steps, last)
    if recipe is None or (trace.reads_counter and recipe.options.get("momentum") != 1 / BATCHES):
        raise Mismatch("its formula is none of normkit's")
    if activation is not None:
        fused = _fused_name(activation) if recipe.function != "local_response_norm" else None
        recipe = (
            replace(recipe, options=recipe.options | {"activation": fused})
            if fused
            else replace(recipe, tail=activation)
        )
    owners = [trace.owners[slot - 1] for slot in recipe.slots.values()]
    return replace(recipe, counter=trace.counter, is_cumulative=trace.reads_counter, owners=owners)
