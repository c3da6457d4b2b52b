"""What the mobile runtimes' drivers share. They run in an AArch64 Python under QEMU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from peers import problem

Array = NDArray[Any]


class Way(NamedTuple):
    """One way for a runtime to compute a problem. Only `run`, less `idle`, is counted."""

    name: str
    load: Callable[[], object]  # Puts the inputs where the runtime wants them.
    run: Callable[[], object]
    idle: Callable[[], object]  # The same calls from Python, with nothing to compute.
    result: Callable[[], Array]  # In the input's order.


class Problem(problem.Problem):
    """With its inputs as arrays. Rows are [rows, channels], and an image is [1, channels, positions]."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        if unknown := set(self.options) - {"act", "add", "eps", "groups", "mean"}:
            raise ValueError(f"{self.case}: the mobile runtimes' drivers do not take {', '.join(unknown)}")
        self.is_f16 = self.case.type == "f16"
        self.dtype = np.float16 if self.is_f16 else np.float32
        shape = (-1, self.channels) if self.is_rows else (1, self.channels, -1)
        streams = (self[name] for name in ("input", "residual_before") if name in self)
        self.inputs = [np.resize(np.array(each.values, self.dtype), each.size).reshape(shape) for each in streams]
        self.shape = self.inputs[0].shape
        vectors = (np.array(self.vector(name), np.float32) for name in ("gamma", "beta", "mean", "variance"))
        self.gamma, self.beta, self.mean, self.variance = vectors
        self.folded = np.array(self.scale, np.float32), np.array(self.shift, np.float32)
