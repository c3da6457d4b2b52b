"""The layers as functions that change none of their arguments, and their gradients.

Autograd and the operators share these. Arguments go by name, and one that is left out has the function's default.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from normkit import _native

Arguments = dict[str, Any]
#: Takes a layer's name, its arguments, the gradients of its result and of its sum, and the arguments that need theirs.
Backward = Callable[[str, Arguments, torch.Tensor, "torch.Tensor | None", list[str]], Sequence[torch.Tensor]]

_RUNNING = ("running_mean", "running_var")
POSITIONAL = {
    "batch_norm": ("input", *_RUNNING, "weight", "bias", "training", "momentum", "eps"),
    "instance_norm": ("input", *_RUNNING, "weight", "bias", "use_input_stats", "momentum", "eps"),
    "group_norm": ("input", "num_groups", "weight", "bias", "eps"),
    "layer_norm": ("input", "normalized_shape", "weight", "bias", "eps"),
    "rms_norm": ("input", "normalized_shape", "weight", "eps"),
    "normalize": ("input", "p", "dim", "eps", "out"),
    "local_response_norm": ("input", "size", "alpha", "beta", "k"),
    "global_response_norm": ("input", "weight", "bias", "eps"),
    "normalize_pixels": ("input", "mean", "std"),
}
_WITHOUT_DEFAULT = {"batch_norm": _RUNNING, "global_response_norm": ("weight", "bias")}
DIFFERENTIABLE = ("input", "weight", "bias", "input_bias", "residual", "gate", "residual_after")


def completed(name: str, arguments: Arguments) -> Arguments:
    """With None for the tensors that are left out and have no default."""
    return dict.fromkeys(_WITHOUT_DEFAULT.get(name, ())) | arguments


def run(name: str, arguments: Arguments) -> Any:
    return getattr(_native, name)(**completed(name, arguments))


def updated_statistics(name: str, arguments: Arguments) -> list[str]:
    """The running statistics that a call updates."""
    if not arguments.get("training", arguments.get("use_input_stats", name == "instance_norm")):
        return []
    return [key for key in _RUNNING if key in arguments]


def dtype_of_sum(arguments: Arguments) -> torch.dtype:
    dtype = arguments["input"].dtype
    return torch.float32 if "residual" in arguments and arguments["residual"].dtype != dtype else dtype


def new_sum(arguments: Arguments) -> torch.Tensor:
    return torch.empty_like(arguments["input"], dtype=dtype_of_sum(arguments))


def save(ctx: Any, name: str, arguments: Arguments, total: torch.Tensor | None, wanted: list[str]) -> None:
    """Keeps what `differentiate` needs. `total` is the forward pass's sum, if it kept that."""
    kept = {key: value for key, value in arguments.items() if key not in updated_statistics(name, arguments)}
    # The sum stands for its terms, which are then free to change. A bias's gradient needs its terms before rounding.
    ctx.terms = []
    if total is not None and "input_bias" not in wanted:
        ctx.terms = [key for key in ("input", "residual") if key in wanted]
        kept = {key: value for key, value in kept.items() if key not in ("residual", "input_bias")} | {"input": total}
    for key in _RUNNING:
        if key in kept:
            kept[key] = kept[key].clone()  # Training changes them without raising their versions.
    ctx.layer, ctx.wanted = name, wanted
    ctx.tensor_names = [key for key, value in kept.items() if isinstance(value, torch.Tensor)]
    ctx.options = {key: value for key, value in kept.items() if key not in ctx.tensor_names}
    ctx.save_for_backward(*(kept[key] for key in ctx.tensor_names))
    ctx.set_materialize_grads(False)


def differentiate(
    ctx: Any, backward: Backward, gradient: torch.Tensor | None, sum_gradient: torch.Tensor | None
) -> dict[str, torch.Tensor]:
    arguments = ctx.options | dict(zip(ctx.tensor_names, ctx.saved_tensors))
    if gradient is None:
        if sum_gradient is None:
            return {}
        terms = [key for key in ("input", "residual") if key in ctx.wanted]
        gradients = dict.fromkeys(terms, sum_gradient)
        if "input_bias" in ctx.wanted:
            gradients["input_bias"] = sum_gradient.float().sum_to_size(arguments["input_bias"].shape)
        return gradients
    wanted = ["input"] * bool(ctx.terms) + [key for key in ctx.wanted if key not in ctx.terms]
    gradients = dict(zip(wanted, backward(ctx.layer, arguments, gradient, sum_gradient, wanted)))
    if ctx.terms:
        gradients.update(dict.fromkeys(ctx.terms, gradients.pop("input")))
    return gradients


def backward(
    name: str, arguments: Arguments, gradient: torch.Tensor, sum_gradient: torch.Tensor | None, wanted: list[str]
) -> list[torch.Tensor]:
    """The native backward pass."""
    gradients = {key: torch.empty_like(arguments[key]) for key in wanted}
    request = {"out": gradient, **gradients}
    if sum_gradient is not None:
        request["sum_out"] = sum_gradient
    run(name, arguments | {"_request": request})
    return list(gradients.values())
