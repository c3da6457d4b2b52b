"""The public functions: the native ones, unless PyTorch has to see the call. python/src/Routing.h says how."""

from __future__ import annotations

import copyreg
import sys
from typing import Any

from normkit import _native

# What `_native.route` returns, as in python/src/Torch.h.
DIRECT, AUTOGRAD, OPERATORS, TANGENT = range(4)


def _call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if "torch" not in sys.modules:
        return getattr(_native, function.__name__)(*arguments, **keywords)
    from normkit.torch import _functions

    return _functions.call(function.__name__, arguments, keywords)


_Function = _native.function_type(_call)
_Function.__repr__ = lambda function: f"<function normkit.{function.__name__}>"

# The functions are pickled and copied by name, as Python's own are.
for _type in (_Function, type(_native.devices)):
    copyreg.pickle(_type, lambda function: function.__name__)


def routed(name: str) -> Any:
    native = getattr(_native, name)
    function = _Function(native)
    function.__module__ = "normkit"
    function.__name__ = function.__qualname__ = name
    function.__doc__ = native.__doc__.replace(", _request: object | None = None", "")
    return function
