"""The operators in `torch.ops.normkit`: one for each function, and one for its backward pass.

They change no argument. Each returns a list: the result, and then those that apply of the sum, the new running
statistics and the scales. An argument of None has the function's default.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import torch

from normkit.torch import _layers
from normkit.torch._layers import DIFFERENTIABLE, Arguments

_TYPES = {
    "Tensor": "input",
    "Tensor?": "weight bias running_mean running_var input_bias residual gate residual_after input_scales "
    "output_scales mean std",
    "SymInt[]?": "normalized_shape scales_shape",
    "int[]?": "dim",
    "SymInt?": "num_groups",
    "int?": "size input_zero_point output_zero_point",
    "float?": "momentum eps p alpha beta k input_scale output_scale",
    "bool?": "training use_input_stats fast_math gate_first unit_offset eps_outside keeps_sum flip_channels",
    "str?": "activation input_activation backend layout",
    "ScalarType?": "out_dtype",
}
_TYPE_OF = {key: kind for kind, keys in _TYPES.items() for key in keys.split()}
_FUSIONS = (
    "activation out_dtype input_bias residual keeps_sum gate gate_first residual_after unit_offset eps_outside "
    "input_scale input_scales input_zero_point output_scale output_scales output_zero_point scales_shape"
)
_KEYWORDS = {
    "rms_norm": f"bias {_FUSIONS}",
    "normalize": f"weight {_FUSIONS}",
    "local_response_norm": "activation",
    "global_response_norm": "input_activation activation out_dtype residual_after",
    "normalize_pixels": "layout flip_channels out_dtype input_scale output_scale output_zero_point",
}
#: Each operator's arguments, in order.
ARGUMENTS = {
    name: (*(key for key in positional if key != "out"), *_KEYWORDS.get(name, _FUSIONS).split(), "backend", "fast_math")
    for name, positional in _layers.POSITIONAL.items()
}


def _named(name: str, values: tuple[Any, ...]) -> Arguments:
    return {key: value for key, value in zip(ARGUMENTS[name], values) if value is not None}


def _new_extras(name: str, arguments: Arguments) -> dict[str, torch.Tensor]:
    """What a call writes besides its result."""
    extras = {"sum_out": _layers.new_sum(arguments)} if arguments.get("keeps_sum") else {}
    extras |= {key: arguments[key].clone() for key in _layers.updated_statistics(name, arguments)}
    if "scales_shape" in arguments:
        extras["scales_out"] = arguments["input"].new_empty(arguments["scales_shape"], dtype=torch.float32)
    return extras


def _for_native(arguments: Arguments) -> Arguments:
    renamed = {"input_scales": "input_scale", "output_scales": "output_scale"}
    return {
        renamed.get(key, key): value for key, value in arguments.items() if key not in ("keeps_sum", "scales_shape")
    }


def _refuse_forward_mode(name: str) -> None:
    # PyTorch would drop a tangent in silence, and a kernel cannot see whether there was one.
    if torch.autograd.forward_ad._current_level >= 0:
        raise RuntimeError(f"there may be a forward-mode tangent, and normkit.{name} has only a backward pass")


def _forward(name: str, *values: Any) -> list[torch.Tensor]:
    _refuse_forward_mode(name)
    arguments = _named(name, values)
    extras = _new_extras(name, arguments)
    return [_layers.run(name, _for_native(arguments) | extras), *extras.values()]


def _keeps_order(name: str, input: torch.Tensor) -> bool:
    """What `Call::result_keeps_order` will say, for a tensor whose sizes may be symbols."""
    if name != "layer_norm" and input.dim() in (4, 5) and input.stride(1) != 0:
        axes = [1, *range(input.dim() - 1, 1, -1), 0]
        if all(input.stride(outer) >= input.stride(inner) * input.size(inner) for inner, outer in zip(axes, axes[1:])):
            return True
    strides = [stride for stride, size in zip(input.stride(), input.shape) if size > 1]
    return name not in ("layer_norm", "rms_norm") and any(each == 1 for each in strides) and bool(strides[-1] != 1)


def _fake_forward(name: str, *values: Any) -> list[torch.Tensor]:
    _refuse_forward_mode(name)
    arguments = _named(name, values)
    input = arguments["input"]
    keeps_dtype = input.is_floating_point() or "output_scale" in arguments or "output_scales" in arguments
    usual = torch.int8 if "scales_shape" in arguments else input.dtype if keeps_dtype else torch.float32
    dtype = arguments.get("out_dtype", usual)
    if name == "normalize_pixels":
        *batch, height, width, _ = input.shape
        shape = (height, width, 3) if arguments.get("layout") == "hwc" else (3, height, width)
        return [input.new_empty((*batch, *shape), dtype=dtype)]
    order = torch.preserve_format if _keeps_order(name, input) else torch.contiguous_format
    return [torch.empty_like(input, dtype=dtype, memory_format=order), *_new_extras(name, arguments).values()]


def _backward(name: str, gradient: torch.Tensor, sum_gradient: Any, wanted: str, *values: Any) -> list[torch.Tensor]:
    _refuse_forward_mode(name)
    return _layers.backward(name, _named(name, values), gradient, sum_gradient, wanted.split())


def _fake_backward(name: str, gradient: torch.Tensor, sum_gradient: Any, wanted: str, *values: Any) -> list[Any]:
    return [torch.empty_like(_named(name, values)[key]) for key in wanted.split()]


def backward(
    name: str, arguments: Arguments, gradient: torch.Tensor, sum_gradient: torch.Tensor | None, wanted: list[str]
) -> list[torch.Tensor]:
    """`_layers.backward`, as an operator."""
    operator = getattr(torch.ops.normkit, f"{name}_backward").default
    return operator(gradient, sum_gradient, " ".join(wanted), *[arguments.get(key) for key in ARGUMENTS[name]])


def _save(name: str, ctx: Any, inputs: tuple[Any, ...], output: list[torch.Tensor]) -> None:
    arguments = _named(name, inputs)
    ctx.keeps_sum = arguments.pop("keeps_sum", False)
    arguments.pop("out_dtype", None)
    ctx.mark_non_differentiable(*output[1 + ctx.keeps_sum :])
    wanted = [key for key in DIFFERENTIABLE if key in arguments and arguments[key].requires_grad]
    _layers.save(ctx, name, arguments, output[1] if ctx.keeps_sum else None, wanted)


def _differentiate(ctx: Any, incoming: list[torch.Tensor | None]) -> tuple[torch.Tensor | None, ...]:
    gradients = _layers.differentiate(ctx, backward, incoming[0], incoming[1] if ctx.keeps_sum else None)
    return tuple(gradients.get(key) for key in ARGUMENTS[ctx.layer])


def _refuse_second_derivative(name: str, ctx: Any, incoming: Any) -> None:
    raise RuntimeError(f"normkit.{name} has no second derivative")


def _define(name: str, parameters: str, compute: Any, fake: Any) -> Any:
    qualified = f"normkit::{name}"
    torch.library.define(qualified, f"({parameters}) -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag])
    torch.library.register_kernel(qualified, "cpu", compute)
    torch.library.register_fake(qualified, fake)
    return qualified


def _define_all() -> None:
    for name, keys in ARGUMENTS.items():
        parameters = ", ".join(f"{_TYPE_OF[key]} {key}" for key in keys)
        forward = _define(name, parameters, partial(_forward, name), partial(_fake_forward, name))
        if name != "normalize_pixels":
            torch.library.register_autograd(forward, _differentiate, setup_context=partial(_save, name))
            parameters = f"Tensor gradient, Tensor? sum_gradient, str wanted, {parameters}"
            second = _define(f"{name}_backward", parameters, partial(_backward, name), partial(_fake_backward, name))
            torch.library.register_autograd(second, partial(_refuse_second_derivative, name))


_define_all()
