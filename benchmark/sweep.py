#!/usr/bin/env python3
"""Times seeded random shapes of every layer, type, layout and interface, and ranks them by time over a copy."""

from __future__ import annotations

import argparse
import importlib
import math
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from common import project
from common.case import Case
from common.report import number, print_table, ratio
from shapes.cases import QUANTIZED, SMOOTH_ACTIVATIONS, draw

VENV = project.ROOT / "build/venv"
# For each case through C++ and C, there are this many through the other interfaces.
SHARES = {"native": 1.0, "python": 0.15, "cli": 0.04}
SECONDS_PER_CALL = 0.01


class Result(NamedTuple):
    interface: str
    case: Case
    copy: float
    seconds: float

    @property
    def over_copy(self) -> float:
        return self.seconds / self.copy

    @property
    def nanoseconds(self) -> float:
        return self.seconds / self.case.elements * 1e9

    @property
    def types(self) -> str:
        output = self.case.options.get("out", self.case.type)
        return "mixed" if output != self.case.type else "8-bit" if output in QUANTIZED else self.case.type

    @property
    def is_smooth(self) -> bool:
        """Whether it evaluates an exponential or a power, which no shape makes cheap."""
        return self.case.options.get("act") in SMOOTH_ACTIVATIONS or self.case.options.get("beta") == 0.6


def time_native(cases: list[Case], programs: Path, threads: int) -> Iterator[Result]:
    arguments = [str(SECONDS_PER_CALL), str(threads), "", *map(str, cases)]
    for case, line in zip(cases, project.output_of(programs / "normkit_sweep", *arguments).splitlines()):
        copy, cpp, c = map(float, line.split())
        yield Result("C++", case, copy, cpp)
        if case.layer != "lrn-ex":
            yield Result("C", case, copy, c)


def time_foreign(case: Case, programs: Path, threads: int) -> Result:
    from shapes import foreign  # It needs NumPy.

    with tempfile.TemporaryDirectory() as name:
        project.output_of(programs / "normkit_sweep", "0", "1", name, str(case))
        if case.name == "cli":
            copy, seconds = foreign.time_command_line(case, Path(name), programs / "normkit", threads)
            return Result("Command line", case, copy, seconds)
        normkit = importlib.import_module("normkit")
        normkit.set_num_threads(threads)
        copy, seconds = foreign.time_python(case, Path(name), normkit, SECONDS_PER_CALL)
        return Result("Python", case, copy, seconds)


def run(cases: list[Case], threads: int) -> list[Result]:
    native = [case for case in cases if case.name == "native"]
    others = [case for case in cases if case.name != "native"]
    targets, options = ["normkit_sweep"], []
    if others:
        if Path(sys.prefix).resolve() != VENV.resolve():
            project.script("need_python", "numpy", "nanobind")
            os.execv(VENV / "bin/python", [str(VENV / "bin/python"), *sys.argv])
        project.script("need", "libcli11-dev")
        targets += ["normkit_cli", "normkit_python"]
        options += ["-DNORMKIT_TOOLS=ON", "-DNORMKIT_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    folder = project.build("benchmark", targets, *options)
    sys.path.insert(0, str(folder / "python"))
    results = list(time_native(native, folder / "bin", threads)) if native else []
    return results + [time_foreign(case, folder / "bin", threads) for case in others]


def grouped(results: list[Result], key: Callable[[Result], object]) -> dict[object, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def print_ranking(title: str, results: list[Result], score: Callable[[Result], float], column: str, top: int) -> None:
    """A case that ran through both C++ and C is listed once, by the slower."""
    slowest = (max(group, key=score) for group in grouped(results, lambda result: str(result.case)).values())
    rows = (
        [
            result.interface,
            result.case.description,
            number(result.seconds * 1e6),
            number(result.nanoseconds),
            ratio(score(result)),
        ]
        for result in sorted(slowest, key=score, reverse=True)[:top]
    )
    print_table(title, ["Interface", "Workload", "µs", "ns per element", column], rows, text_columns=2)


def print_summary(results: list[Result]) -> None:
    native = [result for result in results if result.interface == "C++"]
    facets: list[tuple[list[Result], Callable[[Result], object]]] = [
        (results, lambda result: result.interface),
        (native, lambda result: f"C++, {result.case.layer}"),
        (native, lambda result: f"C++, {result.case.layout}"),
        (native, lambda result: f"C++, {result.types}"),
        (native, lambda result: f"C++, {'with' if result.is_smooth else 'without'} an exponential"),
    ]
    rows = []
    for population, key in facets:
        for name, group in sorted(grouped(population, key).items()):
            ratios = [result.over_copy for result in group]
            rows.append([str(name), str(len(group)), *(ratio(f(ratios)) for f in (geometric_mean, median, max))])
    print_table("Time over a copy", ["Cases", "Number", "Geometric mean", "Median", "Worst"], rows)


def report(results: list[Result], top: int) -> None:
    def over_copy(result: Result) -> float:
        return result.over_copy

    def kind(result: Result) -> object:
        return result.case.layer, result.is_smooth

    print_summary(results)
    print_ranking("The worst cases", results, over_copy, "Over copy", top)
    plain = [result for result in results if result.types == "f32" and not result.is_smooth]
    print_ranking("The worst F32 cases without an exponential", plain, over_copy, "Over copy", top)
    for interface in ("Python", "Command line"):
        own = [result for result in results if result.interface == interface]
        print_ranking(f"{interface}: the worst cases", own, over_copy, "Over copy", top // 4)
    # Narrow types and exponentials are always far from a copy. A cliff is a case that is far from its own kind.
    native = [result for result in results if result.case.name == "native"]
    usual = {key: median(result.nanoseconds for result in group) for key, group in grouped(native, kind).items()}
    title = "Cliffs: time per element over the median of the same layer, with or without an exponential"
    print_ranking(title, native, lambda result: result.nanoseconds / usual[kind(result)], "Over median", top)


def choose(options: argparse.Namespace) -> list[Case]:
    count = options.count or (150 if options.quick else 1000)
    cases = [
        draw(interface, options.seed, index)
        for interface, share in SHARES.items()
        for index in range(math.ceil(count * share))
    ]
    chosen = set(project.select(map(str, cases), options.filter))
    return [case for case in cases if str(case) in chosen]


def main() -> None:
    parser = project.make_parser(__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, help="cases through C++ and C: 1,000, or 150 with --quick")
    parser.add_argument("--threads", type=int, default=1, help="0 for all; the copy stays on one")
    parser.add_argument("--top", type=int, default=20, help="rows in each ranking")
    options = parser.parse_args()
    results = run(choose(options), options.threads)
    print(f"Timed, with outputs checked. Seed {options.seed}; threads: {options.threads or 'all'}.\n")
    report(results, options.top)


if __name__ == "__main__":
    main()
