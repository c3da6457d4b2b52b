"""What the plug-in gains on a model. Both sides run in turns, and each keeps its best time."""

from __future__ import annotations

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from models import float64
from models.sessions import PROVIDER, open_session

MIN_TURNS = 3


@dataclass
class Pair:
    """A figure of the runtime alone, and with the plug-in."""

    alone: float
    with_plugin: float

    @property
    def gain(self) -> float:
        return self.alone / self.with_plugin


def best_times(sessions: Sequence[Any], inputs: dict[str, Any], seconds: float) -> list[float]:
    best = [float("inf")] * len(sessions)
    end = time.perf_counter() + seconds
    turns = 0
    while turns < MIN_TURNS or time.perf_counter() < end:
        turns += 1
        for side, session in enumerate(sessions):
            start = time.perf_counter()
            session.run(None, inputs)
            best[side] = min(best[side], time.perf_counter() - start)
    return best


def node_times(profile: Path) -> dict[str, list[float]]:
    """For each type of operator, each node's best time in seconds. The plug-in's nodes are one type."""
    best: dict[tuple[str, str], float] = {}
    for event in json.loads(profile.read_text()):
        if event["cat"] == "Node" and event["name"].endswith("_kernel_time"):
            key = (PROVIDER if event["args"]["provider"] == PROVIDER else event["args"]["op_name"], event["name"])
            best[key] = min(best.get(key, float("inf")), event["dur"] * 1e-6)
    times = defaultdict(list)
    for (operator, _), seconds in best.items():
        times[operator].append(seconds)
    return times


@dataclass
class Timing:
    whole: Pair
    replaced: Pair
    num_layers: int
    apart: float  # The distance between the two sides' outputs.


def time_model(model: Path, inputs: dict[str, Any], library: Path, threads: int, seconds: float) -> Timing:
    """The runtime fuses and renames nodes after the plug-in has chosen. So the replaced ones are found by type: the
    time that is gone from the types that lose nodes, beside the time that is new in those that gain some."""
    with tempfile.TemporaryDirectory() as folder:
        sessions = [
            open_session(model, each, threads, enable_profiling=True, profile_file_prefix=f"{folder}/{side}")
            for side, each in enumerate((None, library))
        ]
        alone, with_plugin = (session.run(None, inputs) for session in sessions)
        best_times(sessions, inputs, min(seconds / 4, 1))
        before, after = (node_times(Path(session.end_profiling())) for session in sessions)
    replaced = Pair(0, 0)
    for operator in {*before, *after}:
        change = sum(after[operator]) - sum(before[operator])
        if len(after[operator]) < len(before[operator]):
            replaced.alone -= change
        elif len(after[operator]) > len(before[operator]):
            replaced.with_plugin += change
    whole = Pair(*best_times(sessions, inputs, seconds))
    return Timing(whole, replaced, len(after[PROVIDER]), distance(with_plugin, alone))


def distance(outputs: Sequence[Any], right: Sequence[Any]) -> float:
    """The root mean square of the difference, over that of the right values, in the output where that is largest."""
    worst = 0.0
    for output, wanted in zip(outputs, right):
        if not isinstance(wanted, np.ndarray) or wanted.dtype.kind != "f":
            continue
        if output.shape != wanted.shape:
            return float("inf")
        norm = np.linalg.norm(wanted.astype(np.float64)) or 1
        worst = float(np.maximum(worst, np.linalg.norm(output.astype(np.float64) - wanted) / norm))
    return worst


def errors(model: Path, inputs: dict[str, Any], library: Path) -> Pair:
    """Each side's distance from a float64 run."""
    right = float64.run(onnx.load(model), inputs)
    return Pair(*(distance(open_session(model, each).run(None, inputs), right) for each in (None, library)))
