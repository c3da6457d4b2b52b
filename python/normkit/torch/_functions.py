"""A call of a public function that PyTorch has to see. torch.compile reads this code, so it keeps to plain Python."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import torch
import torch.nn.functional as F

from normkit import _native
from normkit._routing import AUTOGRAD, DIRECT, OPERATORS, TANGENT
from normkit.torch import _layers, _operators
from normkit.torch._layers import DIFFERENTIABLE, Arguments

_WRITTEN = ("out", "sum_out", "scales_out")


def is_direct(*tensors: torch.Tensor | None) -> bool:
    """Whether native code may compute from these unseen."""
    return not torch.compiler.is_dynamo_compiling() and _native.route(*tensors) == DIRECT


def materialized(gradient: Any) -> Any:
    """Autograd may hand over zeros that have no memory, or a sparse tensor."""
    if gradient is None or torch.compiler.is_dynamo_compiling():
        return gradient
    return gradient.to_dense() if gradient.is_sparse else gradient.clone() if gradient._is_zerotensor() else gradient


def _backward(name: str, arguments: Arguments, *rest: Any) -> list[torch.Tensor]:
    # Under `create_graph` the operator is what refuses a second derivative.
    is_unseen = is_direct(*rest[:2], *arguments.values())
    return (_layers.backward if is_unseen else _operators.backward)(name, arguments, *rest)


class Layer(torch.autograd.Function):
    """What the operators do for autograd, without the cost of dispatching to them."""

    @staticmethod
    def forward(ctx: Any, name: str, arguments: Arguments, wanted: list[str], *tensors: torch.Tensor) -> Any:
        total = _layers.new_sum(arguments) if arguments.pop("keeps_sum", False) else None
        result = _layers.run(name, arguments if total is None else arguments | {"sum_out": total})
        arguments.pop("out_dtype", None)
        _layers.save(ctx, name, arguments, total, wanted)
        return result, total

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor | None, sum_gradient: torch.Tensor | None) -> tuple[Any, ...]:
        gradients = _layers.differentiate(ctx, _backward, materialized(gradient), materialized(sum_gradient))
        return None, None, None, *[gradients.get(key) for key in ctx.wanted]


def _bind(name: str, positional: tuple[Any, ...], keywords: Arguments) -> Arguments:
    """The arguments by name, with arrays as tensors and without those that are None."""
    names = _layers.POSITIONAL[name]
    if len(positional) > len(names):
        raise TypeError(f"{name} takes at most {len(names)} positional arguments; it was given {len(positional)}")
    given = dict(zip(names, positional))
    for key, value in keywords.items():
        if key in given:
            raise TypeError(f"{name} was given {key} twice")
        if key not in _operators.ARGUMENTS[name] and key not in _WRITTEN:
            raise TypeError(f"{name} has no argument {key}")
        given[key] = value
    if not isinstance(given.get("input"), torch.Tensor):
        raise RuntimeError(f"PyTorch has to record or trace this call of {name}, so input must be a tensor")
    for key in ("normalized_shape", "dim"):
        if isinstance(given.get(key), (int, torch.SymInt, Integral)):
            given[key] = [given[key]]
    if "dim" in given and (given["dim"] is None or len(given["dim"]) == 0):
        given["dim"] = list(range(max(given["input"].dim(), 1)))
    arguments = {}
    for key, value in given.items():
        if isinstance(value, (torch.Tensor, str, int, float, tuple, list)):
            arguments[key] = value
        elif value is not None:
            arguments[key] = torch.from_dlpack(value) if key != "out_dtype" and hasattr(value, "__dlpack__") else value
    return arguments


def _result_dtype(arguments: Arguments) -> torch.dtype | None:
    dtype = arguments.get("out_dtype")
    if dtype is not None and not isinstance(dtype, torch.dtype):
        dtype = getattr(torch, dtype if isinstance(dtype, str) else getattr(dtype, "__name__", str(dtype)), None)
        if not isinstance(dtype, torch.dtype):
            raise TypeError(f"out_dtype is {arguments['out_dtype']!r}; it must be a dtype, or the name of one")
    if "out" in arguments and dtype not in (None, arguments["out"].dtype):
        raise TypeError(f"out_dtype is {dtype}, but out has dtype {arguments['out'].dtype}")
    return arguments["out"].dtype if "out" in arguments else dtype


def _check_recordable(name: str, arguments: Arguments, wanted: list[str], dtype: torch.dtype | None) -> None:
    if "out" in arguments:
        raise RuntimeError(
            f"{wanted[0]} requires grad, and autograd cannot record {name} with out=; use its result, or call it under "
            "torch.no_grad()"
        )
    for key in wanted:
        if key not in DIFFERENTIABLE and key != "sum_out":
            raise RuntimeError(f"{key} requires grad, and {name} has no gradient for it; pass {key}.detach()")
    is_integer = not arguments["input"].is_floating_point() or "scales_out" in arguments
    if is_integer or (dtype is not None and not dtype.is_floating_point):
        raise RuntimeError(f"{wanted[0]} requires grad, and {name} has no gradients through integers")


def _check_written(arguments: Arguments, written: Arguments, name: str) -> None:
    """`copy_` would broadcast or convert where the native functions refuse."""
    input = arguments["input"]
    if "sum_out" in written:
        if "residual" not in arguments and "input_bias" not in arguments:
            raise ValueError("sum_out is given, but there is no residual or input_bias to add")
        dtype = _layers.dtype_of_sum(arguments)
        if written["sum_out"].dtype != dtype:
            raise ValueError(f"sum_out has dtype {written['sum_out'].dtype}; it must be {dtype}")
    if "scales_out" in written and written["scales_out"].dtype != torch.float32:
        raise ValueError(f"scales_out has dtype {written['scales_out'].dtype}; it must be torch.float32")
    if "out" in written and name == "local_response_norm" and written["out"].dtype != input.dtype:
        raise ValueError(f"out has dtype {written['out'].dtype}; it must be the input's, {input.dtype}")


def _call_operator(name: str, arguments: Arguments) -> list[torch.Tensor]:
    for key in ("input_scale", "output_scale"):
        if isinstance(arguments.get(key), torch.Tensor):
            arguments[key + "s"] = arguments.pop(key)
    for key in ("mean", "std"):
        if key in arguments:
            arguments[key] = torch.as_tensor(arguments[key], dtype=torch.float32, device="cpu")
    return getattr(torch.ops.normkit, name).default(*[arguments.get(key) for key in _operators.ARGUMENTS[name]])


def activate(tensor: torch.Tensor, activation: str | None) -> torch.Tensor:
    """A fused activation, as PyTorch's own operator."""
    if activation is None or activation in ("identity", "linear"):
        return tensor
    if activation in ("sigmoid", "tanh", "abs", "square", "sqrt"):
        return getattr(torch, activation)(tensor)
    if activation in ("relu", "relu6", "hardtanh", "leaky_relu", "elu", "softplus", "hardswish", "silu", "gelu"):
        return getattr(F, activation)(tensor)
    raise ValueError(f"there is no activation {activation!r}")


def call(name: str, positional: tuple[Any, ...], keywords: Arguments) -> Any:
    way = OPERATORS if torch.compiler.is_dynamo_compiling() else _native.route(*positional, *keywords.values())
    if way == DIRECT:
        return getattr(_native, name)(*positional, **keywords)
    if way == TANGENT:
        raise RuntimeError(f"an argument has a forward-mode tangent, and normkit.{name} has only a backward pass")
    arguments = _bind(name, positional, keywords)
    dtype = _result_dtype(arguments)
    wanted = [key for key, value in arguments.items() if isinstance(value, torch.Tensor) and value.requires_grad]
    wanted = wanted if torch.is_grad_enabled() else []
    if wanted:
        _check_recordable(name, arguments, wanted, dtype)
        if name == "local_response_norm" and "activation" in arguments:
            activation = arguments.pop("activation")
            return activate(call(name, (), arguments), activation)
    written = {key: arguments.pop(key) for key in _WRITTEN if key in arguments}
    _check_written(arguments, written, name)
    if dtype is not None and name != "local_response_norm":
        arguments["out_dtype"] = dtype
    if "scales_out" in written:
        arguments["scales_shape"] = written["scales_out"].shape
    if "sum_out" in written or (wanted and "residual" in arguments and "input_bias" not in wanted):
        arguments["keeps_sum"] = True
    if "sum_out" in written and "input_bias" in wanted:
        for key in ("input", "residual"):
            if arguments.get(key) is written["sum_out"]:
                arguments[key] = arguments[key].clone()  # The backward pass reads it.

    targets = [written.get("out"), *[written.get("sum_out")] * ("keeps_sum" in arguments)]
    if way == AUTOGRAD:
        wanted = [key for key in wanted if key != "sum_out"]
        results = Layer.apply(name, arguments, wanted, *[arguments[key] for key in wanted])
    else:
        targets += [arguments[key] for key in _layers.updated_statistics(name, arguments)]
        targets.append(written.get("scales_out"))
        results = _call_operator(name, arguments)
    pairs = [(target, result) for target, result in zip(targets, results) if target is not None]
    for target, result in pairs:
        if target.shape != result.shape:
            raise ValueError(f"out or sum_out has shape {tuple(target.shape)}; it must be {tuple(result.shape)}")
    for target, result in pairs:
        target.copy_(result)
    return written.get("out", results[0])
