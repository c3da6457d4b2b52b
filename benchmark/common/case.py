"""A workload's line, taken apart to choose, vary and label cases. What it means is common/Workload.cpp's to say."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace


@dataclass
class Case:
    name: str
    layer: str
    shape: list[int]
    layout: str
    type: str
    options: dict[str, str | int | float] = field(default_factory=dict)

    @staticmethod
    def parse(line: str) -> Case:
        name, layer, shape, layout, element_type, *options = line.split()
        pairs = (option.partition("=") for option in options)
        return Case(name, layer, [*map(int, shape.split("x"))], layout, element_type, {k: v for k, _, v in pairs})

    @staticmethod
    def each_of(line: str) -> list[Case]:
        """In a list, several types with commas between give a case for each."""
        case = Case.parse(line)
        return [replace(case, type=each) for each in case.type.split(",")]

    def __str__(self) -> str:
        return f"{self.name} {self.description}"

    def __hash__(self) -> int:
        return hash(str(self))

    @property
    def description(self) -> str:
        """The line without its name."""
        words = [self.layer, "x".join(map(str, self.shape)), self.layout, self.type]
        return " ".join(words + [f"{key}={value}" for key, value in self.options.items()])

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def channels(self) -> int:
        return self.shape[-1 if self.layout == "rows" else 1]

    def backward(self) -> list[Case]:
        """Its backward passes, if it has any. Batch normalization has one with frozen statistics and one without."""
        is_float = {self.type, self.options.get("out", self.type)} <= {"f32", "f16", "bf16"}
        if not is_float or self.layer in ("fold", "yuv", "multiply", "lrn-ex"):
            return []
        case = self.with_options(**{"pass": "backward", "via": None, "fast_math": None})
        return [case, replace(case, layer="training")] if self.layer == "batch" else [case]

    def with_options(self, **changes: str | int | None) -> Case:
        """A copy with other options. None removes one."""
        merged = {**self.options, **changes}
        return replace(self, options={key: value for key, value in merged.items() if value is not None})
