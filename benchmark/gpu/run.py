#!/usr/bin/env python3
"""Times normkit's OpenCL back end beside a device copy, eager PyTorch and torch.compile. Every output is checked."""

from __future__ import annotations

import math
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common.case import Case
from common.project import build, choose, make_parser, output_of, script
from common.report import Targets, number, print_table, ratio

from gpu.cases import ELEMENT_BYTES, LARGE_BYTES, all_cases, form_cases, model_workloads

# The registers that a work-group is expected to fill with elements.
REGISTER_BYTES = 256 * 128
WORST_TO_COPY = 1.7


@dataclass
class Result:
    """Times are in microseconds."""

    line: str
    bytes: int
    copy: float
    launches: int
    time: float
    tuned: float
    eager: float = math.nan
    compiled: float = math.nan

    @property
    def times(self) -> tuple[float, ...]:
        return self.copy, self.time, self.tuned, self.eager, self.compiled

    @property
    def best_peer(self) -> float:
        return self.compiled if self.compiled < self.eager else self.eager

    @property
    def passes(self) -> int:
        """How often the input must be read, or 0 for a layer that has no target."""
        case = Case.parse(self.line)
        if case.layer not in ("layer", "rms", "l2", "meanstddev", "training", "instance", "group"):
            return 1 if case.options.get("window", "channels") == "channels" else 0
        samples, channels = case.shape[0], case.shape[-1 if case.layout == "rows" else 1]
        groups = int(case.options.get("groups", channels))
        # A work-group must hold every group that has elements in a 32-byte sector of its own group's.
        element = ELEMENT_BYTES[case.type]
        if case.layer in ("training", "instance", "group"):
            run = element * channels // groups
            held = self.bytes // groups // (1 if case.layer == "training" else samples)
            held *= min(math.ceil(32 / run), groups) if case.layout == "nhwc" else 1
        else:
            held = channels * (32 if case.layout == "nchw" else element)
        return 1 if held * (2 if "add" in case.options else 1) <= REGISTER_BYTES else 2


def build_program() -> Path:
    script("need", "opencl-clhpp-headers")
    return build("gpu", ["normkit_gpu_benchmark"], "-DNORMKIT_OPENCL=ON") / "bin/normkit_gpu_benchmark"


def run(program: Path, mode: str, lines: list[str], *arguments: str) -> list[str]:
    with tempfile.NamedTemporaryFile("w") as file:
        print(*lines, sep="\n", file=file, flush=True)
        return output_of(program, mode, file.name, *arguments).splitlines()


def measure(program: Path, lines: list[str], tuner_file: str | None) -> list[Result]:
    # Filling the program cache from several processes is much quicker than from one.
    count = min(os.cpu_count() or 1, len(lines))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda index: run(program, "configure", lines[index::count]), range(count)))
    device, *rows = run(program, "tune", lines, tuner_file) if tuner_file else run(program, "time", lines)
    milliseconds = run(program, "configure", model_workloads())[-1]
    print(f"{device[2:]}. Configuring all the models' workloads: {milliseconds} ms.\n")
    cells = ([*row.split("\t"), "", "nan"] for row in rows)
    return [Result(c[0], int(c[1]), float(c[2]), int(c[3]), float(c[4]), float(c[6])) for c in cells]


def cell(value: float) -> str:
    return "" if math.isnan(value) else number(value)


def print_cases(title: str, results: list[Result]) -> None:
    header = ["Case", "Reads", "Launches", "To copy", "Copy", "normkit", "Tuned", "Eager", "Compiled"]
    rows = (
        [r.line, str(r.passes or ""), str(r.launches), ratio(r.time / r.copy), *map(cell, r.times)] for r in results
    )
    print_table(f"{title}, in \N{MICRO SIGN}s", header, rows)


def print_targets(title: str, results: list[Result]) -> None:
    targets = Targets()
    for passes, name, bound in ((1, "One read", 1.1), (2, "Two reads", 1.5)):
        if ratios := [r.time / r.copy for r in results if r.passes == passes]:
            within = f"{sum(value <= WORST_TO_COPY for value in ratios)} of {len(ratios)} within"
            targets.at_most(f"{name}, to the copy: geometric mean", geometric_mean(ratios), bound)
            targets.at_most(f"{name}, to the copy: worst ({within})", max(ratios), WORST_TO_COPY)
    if timed := [r for r in results if not math.isnan(r.eager)]:
        within = f"{sum(r.time <= 1.05 * r.best_peer for r in timed)} of {len(timed)} within"
        targets.at_least("Speed-up on eager: geometric mean", geometric_mean(r.eager / r.time for r in timed), 1)
        speedups = [r.best_peer / r.time for r in timed]
        targets.at_least("Speed-up on the faster peer: geometric mean", geometric_mean(speedups), 1)
        targets.at_most(f"Time to the faster peer's: worst ({within})", 1 / min(speedups), 1.05)
    targets.print(title)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--program", type=Path, help="a normkit_gpu_benchmark that is already built")
    parser.add_argument("--no-peers", action="store_true", help="leave out PyTorch, which needs CUDA")
    parser.add_argument("--tune", metavar="FILE", help="also time each case after tuning, and save the choices")
    parser.add_argument("--forms", action="store_true", help="time the fused forms instead, beside a copy alone")
    parser.add_argument("--seed", type=int, default=1, help="of the random shapes")
    parser.add_argument("--random", type=int, default=30, help="how many random shapes")
    options = parser.parse_args()

    program = options.program or build_program()
    if options.forms:
        forms = measure(program.resolve(), choose(form_cases(), options), options.tune)
        rows = ([r.line, str(r.launches), cell(r.copy), cell(r.time), ratio(r.time / r.copy)] for r in forms)
        print_table("Fused forms, in \N{MICRO SIGN}s", ["Case", "Launches", "Copy", "normkit", "To copy"], rows)
        return
    results = measure(program.resolve(), choose(all_cases(options.seed, options.random), options), options.tune)
    large = [result for result in results if result.bytes >= LARGE_BYTES]
    if not (options.no_peers or options.backward):
        from gpu.pytorch import time_all

        times = time_all([result.line for result in large])
        for result in large:
            result.eager, result.compiled = times[result.line]

    print_cases("Small tensors", [result for result in results if result.bytes < LARGE_BYTES])
    print_cases("Tensors of 32 MiB and more", large)
    print_targets("Models and plain cases", [r for r in large if not r.line.startswith("random")])
    print_targets("Random shapes", [r for r in large if r.line.startswith("random")])
    print_targets("All", large)
    if options.tune and large:
        gains = [result.time / result.tuned for result in large]
        print(f"Speed-up from tuning: {ratio(geometric_mean(gains))}, from {ratio(min(gains))} to {ratio(max(gains))}.")


if __name__ == "__main__":
    main()
