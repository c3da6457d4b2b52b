"""Runs a module's own `forward` on a miniature input, and lists what it computes.

Whatever is not known to be harmless stops the run before it takes effect: an operator outside the sets below, a look at
a tensor's values or at a size that the miniature does not keep, or a side effect in Python. So a finished trace is all
that the module does for any input of that layout, as long as the attributes that it read stay as they are.
"""

from __future__ import annotations

import dis
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Operators go by their names without underscores. These are analytic, so that a few values tell two formulas apart:
STATISTICS = _words("mean sum var std norm vector_norm linalg_vector_norm linalg_norm layer_norm rms_norm rsqrt sqrt")
_ARITHMETIC = _words(
    "add radd iadd sub rsub isub mul rmul imul div rdiv truediv rtruediv itruediv true_divide neg reciprocal pow "
    "square addcmul permute transpose movedim moveaxis unsqueeze contiguous clone"
)
#: These are recognised only as all that a module does.
WHOLE_LAYERS = _words("group_norm batch_norm instance_norm local_response_norm normalize")
#: These only as the last thing that it does.
ACTIVATIONS = _words("relu relu6 hardtanh leaky_relu elu sigmoid tanh hardswish hardsigmoid silu gelu mish")
_RESHAPES = _words("view reshape getitem")  # Of parameters only: their meaning depends on the sizes.
_CASTS = _words("to type type_as float half bfloat16")
_QUESTIONS = _words("dtype device ndim dim is_cpu is_cuda is_nested is_contiguous is_floating_point assert")

_BUILTINS = _words("isinstance len getattr hasattr callable all any min max sum sqrt lower get __getitem__")
_UNSEEN_STATE = _words("is_grad_enabled is_inference_mode_enabled")
_STORES = _words("STORE_ATTR STORE_GLOBAL STORE_SUBSCR STORE_SLICE DELETE_ATTR DELETE_GLOBAL DELETE_SUBSCR")

#: The number of batches that a traced module has seen, with the traced one.
BATCHES = 1_000_003

_lock = threading.Lock()


class Refusal(Exception):
    """Why a module is left as it is."""


class Mismatch(Refusal):
    """A refusal that an input of another shape may not get."""


@dataclass(frozen=True)
class Slot:
    """A traced tensor: the input is 0, the module's own follow, and then each step's result."""

    index: int


@dataclass(frozen=True)
class Step:
    name: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def own_tensors(module: torch.nn.Module) -> Iterator[tuple[str, str, torch.Tensor]]:
    """Each with the name of the dict that holds it, and its key there."""
    for store in ("_parameters", "_buffers"):
        yield from ((store, key, tensor) for key, tensor in vars(module)[store].items() if tensor is not None)


def original_class(module: torch.nn.Module) -> Any:
    return vars(type(module)).get("_normkit_original", type(module))


def twin_of(module: torch.nn.Module, training: bool | None = None) -> torch.nn.Module:
    """An unconverted copy, with submodules of its own and the same tensors."""
    twin: torch.nn.Module = object.__new__(original_class(module))
    vars(twin).update(vars(module), training=module.training if training is None else training)
    for store in ("_parameters", "_buffers"):
        vars(twin)[store] = dict(vars(module)[store])
    vars(twin)["_modules"] = {
        key: None if each is None else twin_of(each, training) for key, each in module._modules.items()
    }
    return twin


@lru_cache(maxsize=1024)
def _read_code(code: CodeType) -> tuple[frozenset[str], bool]:
    """The attributes that it may read, and whether it may write anything but its own variables."""
    writes = any(
        each.opname in _STORES or (each.opname == "STORE_DEREF" and each.argval in code.co_freevars)
        for each in dis.get_instructions(code)
    )
    return frozenset((*code.co_names, *(each for each in code.co_consts if isinstance(each, str)))), writes


class _Sizes:
    """A shape that shows only the sizes which the real input has too."""

    def __init__(self, trace: Trace, shape: torch.Size) -> None:
        self._trace, self._shape = trace, shape

    def __len__(self) -> int:
        return len(self._shape)

    def __getitem__(self, index: Any) -> Any:
        sizes = self._shape[index]
        if self._trace.free_size in (sizes if isinstance(index, slice) else [sizes]):
            self._trace.refuse("its code depends on the input's sizes", Mismatch)
        return sizes

    def __eq__(self, other: object) -> bool:
        return self[:] == other


class Trace(TorchFunctionMode):
    """`free_size` is the size of the example's axes that stand for any size. No other axis has it."""

    def __init__(self, free_size: int) -> None:
        super().__init__()
        self.free_size = free_size
        self.steps: list[Step] = []
        self.tensors: list[torch.Tensor] = []  #: By slot.
        self.owners: list[tuple[str, str]] = []  #: The store and the key of slots 1 and up.
        self.names: set[str] = set()  #: Of all attributes that it may have read.
        self.counter: str | None = None  #: The buffer that it adds 1 to.
        self.reads_counter = False
        self.result: Any = None
        self._slots: dict[int, Slot] = {}
        self._from_input = {0}
        self._casts: list[torch.Tensor] = []
        self._counters: dict[int, str] = {}
        self._dtypes = {torch.float32}
        self._refusal: Refusal | None = None

    def run(self, twin: torch.nn.Module, example: torch.Tensor) -> None:
        """Gives the twin new tensors. Its own thread keeps the caller's modes, profiler and grad mode out of it."""
        autocast = torch.autocast("cpu", torch.get_autocast_dtype("cpu")) if torch.is_autocast_enabled("cpu") else None
        thread = threading.Thread(target=self._run, args=(twin, example, autocast), name="normkit-trace")
        with _lock:
            # A finalizer that the collector ran meanwhile would pass for the module's side effect.
            collects = gc.isenabled()
            gc.disable()
            try:
                thread.start()
                thread.join()
            finally:
                if collects:
                    gc.enable()
        if self._refusal is not None:
            raise self._refusal

    def _run(self, twin: torch.nn.Module, example: torch.Tensor, autocast: Any) -> None:
        try:
            self._furnish(twin, example)
            with autocast or torch.enable_grad(), self:
                sys.setprofile(self._watch)
                try:
                    self.result = type(twin).forward(twin, self.tensors[0])
                finally:
                    sys.setprofile(None)
            if id(self.result) not in self._slots or self.result.shape != example.shape:
                self.refuse("its result is not a tensor of the input's shape")
        except Exception as error:
            self._refusal = self._refusal or Mismatch(f"it raises {type(error).__name__}: {error}")

    def _furnish(self, twin: torch.nn.Module, example: torch.Tensor) -> None:
        def like(tensor: torch.Tensor) -> torch.Tensor:
            self._dtypes.add(tensor.dtype)
            extent = 1 + sum(stride * (size - 1) for size, stride in zip(tensor.shape, tensor.stride()))
            return torch.ones(extent, dtype=tensor.dtype).as_strided(tensor.shape, tensor.stride())

        self._add(like(example))
        for store, key, tensor in list(own_tensors(twin)):
            if tensor.is_floating_point():
                vars(twin)[store][key] = self._add(like(tensor))
                self.owners.append((store, key))
            else:
                vars(twin)[store][key] = counter = torch.full(tensor.shape, BATCHES - 1)
                self._counters[id(counter)] = key

    def _add(self, tensor: torch.Tensor) -> torch.Tensor:
        self._slots[id(tensor)] = Slot(len(self.tensors))
        self.tensors.append(tensor)
        return tensor

    def refuse(self, reason: str, kind: type[Refusal] = Refusal) -> NoReturn:
        self._refusal = self._refusal or kind(reason)  # The module may catch it.
        raise self._refusal

    def slot_of(self, value: Any) -> Any:
        """Puts slots in the place of tensors."""
        if isinstance(value, (tuple, list)):
            return tuple(map(self.slot_of, value))
        if isinstance(value, _Sizes):
            return tuple(value[:])
        if isinstance(value, torch.Tensor):
            return self._slots.get(id(value)) or self.refuse("it uses a tensor that is no parameter or float buffer")
        return value

    def _watch(self, frame: FrameType, event: str, function: Any) -> None:
        module = frame.f_globals.get("__name__", "")
        is_trusted = module == __name__ or module.partition(".")[0] in ("torch", "contextlib")
        if event == "call":
            names, writes = _read_code(frame.f_code)
            self.names |= names
            if module == "torch.autograd.function":
                self.refuse("it has a backward pass of its own")
            if writes and not is_trusted:
                self.refuse(f"{frame.f_code.co_name} changes Python objects")
        elif event == "c_call" and not is_trusted:
            is_torchs = isinstance(function.__self__, torch.Tensor) or (function.__module__ or "").startswith("torch")
            if function.__name__ in _UNSEEN_STATE or not (is_torchs or function.__name__ in _BUILTINS):
                self.refuse(f"it calls {function.__name__}")

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        sys.setprofile(None)
        try:
            name = (function.__self__ if function.__name__ == "__get__" else function).__name__
            return self._intercept(name, function, arguments, keywords or {})
        finally:
            sys.setprofile(self._watch)

    def _intercept(self, spelling: str, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        name = spelling.strip("_")
        first: Any = arguments[0] if arguments else keywords.get("input")
        if name in _QUESTIONS:
            return function(*arguments, **keywords)
        if id(first) in self._counters:
            return self._count(spelling, arguments)
        if name.startswith("dropout") and (keywords.get("training") is False or keywords.get("p") == 0):
            return first
        is_from_input = isinstance(first, torch.Tensor) and self.slot_of(first).index in self._from_input
        if name in ("shape", "size", "numel"):
            if not is_from_input:
                return function(*arguments, **keywords)
            sizes = _Sizes(self, first.shape)
            axes = [*arguments[1:], *keywords.values()]
            return sizes[:].numel() if name == "numel" else sizes[axes[0]] if axes else sizes
        is_cast = spelling in _CASTS
        is_known = is_cast or any(name in each for each in (STATISTICS, _ARITHMETIC, WHOLE_LAYERS, ACTIVATIONS))
        if not (is_known or (name in _RESHAPES and not is_from_input)) or keywords.get("rounding_mode"):
            self.refuse(f"it calls {name}")
        return self._record(Step(name, function, arguments, keywords), is_cast)

    def _count(self, spelling: str, arguments: tuple[Any, ...]) -> Any:
        key = self._counters[id(arguments[0])]
        if spelling == "add_" and arguments[1:] == (1,) and self.counter is None:
            self.counter = key
            return arguments[0]
        if spelling != "__float__" or self.counter != key:
            self.refuse(f"it uses {key} for more than counting batches")
        self.reads_counter = True
        return float(BATCHES)

    def _record(self, given: Step, is_cast: bool) -> torch.Tensor:
        arguments = self.slot_of(given.arguments)
        keywords = {key: self.slot_of(value) for key, value in given.keywords.items()}
        kept = self.tensors[: 1 + len(self.owners)] + ([] if given.name in ACTIVATIONS else self._casts)
        kept = kept[:1] if given.name == "instance_norm" else kept  # It updates running statistics, as normkit will.
        versions = [each._version for each in kept]
        result = given.function(*given.arguments, **given.keywords)
        if versions != [each._version for each in kept]:
            self.refuse("it changes its input or its own tensors in place")
        if not isinstance(result, torch.Tensor) or result.dtype not in self._dtypes or not result.is_cpu:
            self.refuse(f"its {given.name} gives {getattr(result, 'dtype', type(result).__name__)}")
        if is_cast:
            # Rounding to float32 or to a type that it was given is no part of the formula.
            if result is not given.arguments[0]:
                self._slots[id(result)] = arguments[0]
                self._casts.append(result)
            return result
        if given.name in ("batch_norm", "instance_norm"):
            statistics = [*given.arguments[1:3], *(given.keywords.get(key) for key in ("running_mean", "running_var"))]
            if any(each is cast for each in statistics for cast in self._casts):
                self.refuse("it converts its running statistics")
        sources = [each.index for each in (*arguments, *keywords.values()) if isinstance(each, Slot)]
        if self._from_input.intersection(sources):
            self._from_input.add(len(self.tensors))
        self.steps.append(Step(given.name, given.function, arguments, keywords))
        return self._add(result)
