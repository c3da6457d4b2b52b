"""What the mobile runtimes' drivers share. They run in an AArch64 Python under QEMU."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common.case import Case
from numpy.typing import NDArray

Array = NDArray[Any]

# The values of `normkit_role`, which name the saved files.
INPUT, OUTPUT, RESIDUAL, GAMMA, BETA, MEAN, VARIANCE = 0, 1, 2, 5, 6, 7, 8
# As in common/Workload.h.
LRN_SIZE, LRN_ALPHA, LRN_BETA, LRN_KAPPA = 5, 1e-4, 0.75, 1.0


class Way(NamedTuple):
    """One way for a runtime to compute a problem. Only `run`, less `idle`, is counted."""

    name: str
    load: Callable[[], object]  # Puts the inputs where the runtime wants them.
    run: Callable[[], object]
    idle: Callable[[], object]  # The same calls from Python, with nothing to compute.
    result: Callable[[], Array]  # In the input's order.


class Problem:
    """A case's saved inputs. Rows are [rows, channels], and an image is [1, channels, positions]."""

    def __init__(self, case: Case, prefix: str) -> None:
        if unknown := set(case.options) - {"act", "add", "eps", "groups", "mean"}:
            raise ValueError(f"{case}: the mobile runtimes' drivers do not take {', '.join(unknown)}")
        self.layer = case.layer
        self.is_rows = case.layout == "rows"
        self.is_f16 = case.type == "f16"
        self.dtype = np.float16 if self.is_f16 else np.float32
        self.channels = case.channels
        self.groups = int(case.options.get("groups", case.channels))
        self.epsilon = float(case.options.get("eps", 1e-5))
        self.activation = case.options.get("act")
        files = {role: path for role in range(VARIANCE + 1) if (path := Path(f"{prefix}{role}.bin")).exists()}
        shape = (-1, self.channels) if self.is_rows else (1, self.channels, -1)
        self.inputs = [
            np.fromfile(files[role], self.dtype).reshape(shape) for role in (INPUT, RESIDUAL) if role in files
        ]
        self.shape = self.inputs[0].shape
        vectors = {role: np.fromfile(path, np.float32) for role, path in files.items() if role >= GAMMA}
        self.gamma = vectors.get(GAMMA, np.ones(self.channels, np.float32))
        self.beta = vectors.get(BETA, np.zeros(self.channels, np.float32))
        self.mean = vectors.get(MEAN, np.zeros(self.channels, np.float32))
        self.variance = vectors.get(VARIANCE, np.ones(self.channels, np.float32))

    def folded(self) -> tuple[Array, Array]:
        """Batch normalization as a scale and a shift."""
        scale = self.gamma / np.sqrt(self.variance + self.epsilon)
        return scale, self.beta - self.mean * scale
