"""normkit in PyTorch's models. Importing this registers the operators in `torch.ops.normkit`."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass
from typing import TypeVar

import torch

from normkit import _native
from normkit.torch import _modules, _planning
from normkit.torch._tracing import Mismatch, Refusal, original_class, own_tensors, twin_of

__all__ = ["Report", "convert", "release_memory", "report"]

_Model = TypeVar("_Model", bound=torch.nn.Module)

_TORCH_NORMS = tuple(f"torch.nn.modules.{name}" for name in ("normalization", "batchnorm", "instancenorm"))
#: Only for listing what is left. No name decides what is replaced.
_NORM_NAME = re.compile("Norm(?!al[A-Z]|Free)|_norm|GRN|LRN")


@dataclass(frozen=True)
class Report:
    """A model's normalization modules, by the names that `named_modules` gives them."""

    replaced: dict[str, str]  #: Each with its class and normkit's function.
    left: dict[str, str]  #: Each with its class and the reason.

    def __str__(self) -> str:
        lines = []
        for title, entries in (("Replaced", self.replaced), ("Left", self.left)):
            texts = list(entries.values())
            lines.append(f"{title}: {len(texts)}")
            lines += [f"{texts.count(text):5} {text}" for text in dict.fromkeys(texts)]
        return "\n".join(lines)


def _is_converted(module: torch.nn.Module) -> bool:
    return hasattr(type(module), "_normkit_original")


def _check_form(module: torch.nn.Module) -> None:
    """Refuses what shows without running anything."""
    if isinstance(module, torch.jit.ScriptModule) or ("forward" in vars(module) and not _is_converted(module)):
        raise Refusal("its forward is not its class's")
    forward = original_class(module).forward
    home = getattr(forward, "__module__", None) or ""
    if home.startswith("torch.") and home not in _TORCH_NORMS:
        raise Refusal("it is another of PyTorch's layers")
    for child in module.modules():
        if child is not module and (_is_converted(child) or any(True for _ in own_tensors(child))):
            raise Refusal("it has layers or parametrizations within it")
    tensors = [tensor for _, _, tensor in own_tensors(module)]
    if any(map(torch.nn.parameter.is_lazy, tensors)):
        raise Refusal("it is not initialised yet")
    sizes = [tensor.numel() for tensor in tensors if tensor.is_floating_point()]
    if len(sizes) > _planning.MAX_TENSORS or len(set(sizes)) > 1 or 0 in sizes:
        raise Refusal("its tensors are not those of a normalization")
    if len(inspect.signature(forward).parameters) != 2:
        raise Refusal("its forward does not take exactly one argument")


def _describe(module: torch.nn.Module) -> str:
    """What a module computes in evaluation, for float32 on the CPU. Raises a `Refusal` if that is none of normkit's."""
    _check_form(module)
    twin = twin_of(module, training=False)
    shapes = []
    for store, key, tensor in list(own_tensors(twin)):
        if tensor.is_floating_point():
            vars(twin)[store][key] = torch.empty(tensor.shape, dtype=torch.float32, device="meta")
            shapes.append(tuple(size for size in tensor.shape if size != 1) or (1,))
    for key in ("normalized_shape", "num_features", "num_channels"):
        sizes = vars(module).get(key)
        shapes += [(sizes,)] if isinstance(sizes, int) else [tuple(sizes)] if isinstance(sizes, (tuple, list)) else []
    sizes = shapes[0] if shapes and shapes[0] else (32,)
    mismatch = None
    for shape in [(2, *sizes)] if len(sizes) > 1 else [sizes * rank for rank in (4, 3, 5, 2)]:
        try:
            return str(_planning.recognise(twin, _planning.Form.dense(shape), set())[0])
        except Mismatch as error:
            mismatch = error if mismatch is None or "raises" in str(mismatch) else mismatch
    raise mismatch or Refusal()


def convert(model: _Model) -> _Model:
    """Has the model's normalization modules compute with normkit, and returns the model.

    A module is recognised by what its `forward` computes. It stays the same object, with its parameters and hooks, and
    an instance of its class. Inputs that normkit does not take go to its own code. `report` lists what was replaced.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model is a {type(model).__name__}; it must be a torch.nn.Module")
    shared = _modules.SharedCalls()
    with torch.device("cpu"):
        for module in reversed(list(model.modules())):
            if not _is_converted(module):
                try:
                    _describe(module)
                except Refusal:
                    continue
                _modules.convert_module(module, shared)
    return model


def report(model: torch.nn.Module) -> Report:
    """Which of the model's modules `convert` has replaced, and why it left those that look like normalizations."""
    replaced: dict[str, str] = {}
    left: dict[str, str] = {}
    for name, module in model.named_modules():
        is_named = any(_NORM_NAME.search(each.__name__) for each in type(module).__mro__)
        if _is_converted(module) or (is_named and not any(map(_is_converted, module.modules()))):
            try:
                with torch.device("cpu"):
                    text = _describe(module)
                entries, text = (replaced, text) if _is_converted(module) else (left, "convert has not seen it")
            except Refusal as refusal:
                entries, text = left, str(refusal)
            entries[name] = f"{type(module).__name__}: {text}"
    return Report(replaced, left)


def release_memory() -> None:
    """Frees the memory that is kept for large results, which is at most 256 MB."""
    _native.release_memory()
