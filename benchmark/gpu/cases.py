"""The GPU benchmark's cases, as lines of benchmark/workloads.txt."""

from __future__ import annotations

import itertools
import math

from common.case import Case
from common.project import BENCHMARK, select
from common.shapes import draw

LARGE_BYTES = 32 << 20
ELEMENT_BYTES = {"f32": 4, "f16": 2, "bf16": 2, "s8": 1, "u8": 1, "s16": 2, "u16": 2}


def raised(line: str, least_bytes: int = LARGE_BYTES) -> str:
    """The workload with the smallest multiple of its batch that has `least_bytes` of input."""
    case = Case.parse(line)
    case.shape[0] *= math.ceil(least_bytes / (case.elements * ELEMENT_BYTES[case.type]))
    return str(case)


def model_workloads() -> list[str]:
    return select((BENCHMARK / "workloads.txt").read_text().splitlines(), "")


def form_cases() -> list[str]:
    return [raised(line) for line in select((BENCHMARK / "forms.txt").read_text().splitlines(), "")]


def random_cases(seed: int, count: int) -> list[str]:
    """The CPU sweep's shapes, raised to 32, 64 or 128 MiB. Weights have no batch, and the composed LRN is the CPU's."""
    drawn = (draw(seed, index) for index in itertools.count())
    chosen = itertools.islice((case for case in drawn if case.layer not in ("fold", "lrn-ex")), count)
    return [raised(str(case), LARGE_BYTES << i % 3) for i, case in enumerate(chosen)]


def all_cases(seed: int, count: int) -> list[str]:
    models = model_workloads()
    batched = [raised(line) for line in models if Case.parse(line).layer != "fold"]
    plain = select((BENCHMARK / "gpu/cases.txt").read_text().splitlines(), "")
    return list(dict.fromkeys(models + batched + plain + random_cases(seed, count)))
