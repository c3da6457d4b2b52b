"""A problem as the `describe` command gives it to the peers that are driven from Python."""

from __future__ import annotations

import json
from typing import NamedTuple

from common.case import Case

# In the order of `normkit_type`, by the names that NumPy and PyTorch share.
TYPES = ("float32", "float16", "bfloat16", "int8", "uint8", "int16", "uint16")


class Operand(NamedTuple):
    name: str
    type: int
    scale: float
    zero_point: int
    size: int  # The elements that are stored.
    shape: list[int]  # Along the case's own axes, so that it broadcasts.
    strides: list[int]  # A stream's.
    values: list[float]  # A stream's first stored ones, which then repeat. Gamma has the unit offset added.

    @property
    def dtype(self) -> str:
        return TYPES[self.type]


class LocalResponse(NamedTuple):
    size: int
    alpha: float
    beta: float
    kappa: float


class Problem(dict[str, Operand]):
    """Its operands by name. With given statistics, `scale` and `shift` are the whole layer, by channel."""

    def __init__(self, text: str) -> None:
        described = json.loads(text)
        super().__init__((each["name"], Operand(**each)) for each in described["operands"])
        self.case = Case.parse(described["line"])
        self.layer, self.options, self.channels = self.case.layer, self.case.options, self.case.channels
        self.is_rows = self.case.layout == "rows"
        self.groups = int(self.options.get("groups", self.channels))
        self.activation = self.options.get("act")
        self.epsilon, self.slope = float(described["epsilon"]), float(described["slope"])
        self.lrn = LocalResponse(described["response"][0], *map(float, described["response"][1:]))
        self.scale, self.shift = described["scale"], described["shift"]

    def vector(self, name: str) -> list[float]:
        """A parameter's values, or what stands for a missing one."""
        return self[name].values if name in self else [float(name in ("gamma", "variance"))] * self.channels
