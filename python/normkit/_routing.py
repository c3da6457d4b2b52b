"""The public functions: the native ones, unless PyTorch has to see the call. Nothing here imports PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from sys import modules
from typing import Any

from normkit import _native
from normkit._native import route

# What `route` returns, as in python/src/Torch.h.
DIRECT, AUTOGRAD, OPERATORS, TANGENT = range(4)


def routed(name: str) -> Callable[..., Any]:
    native = getattr(_native, name)

    # torch.compile reads this function, and cannot read a native one.
    def function(*arguments: Any, **keywords: Any) -> Any:
        if "torch" not in modules:
            return native(*arguments, **keywords)
        try:
            way = OPERATORS if modules["torch"].compiler.is_dynamo_compiling() else route(arguments, keywords)
        except AttributeError:
            way = DIRECT  # PyTorch is blocked, or still being imported, so there is no tensor yet.
        if not way:
            return native(*arguments, **keywords)
        from normkit.torch import _functions

        return _functions.call(name, arguments, keywords, way)

    function.__module__ = "normkit"
    function.__name__ = function.__qualname__ = name
    function.__doc__ = native.__doc__.replace(", _request: object | None = None", "")
    # torch.compile limits the variants of each code object, and tracebacks show its name.
    function.__code__ = function.__code__.replace(co_name=name)
    return function
