#!/usr/bin/env python3
"""Times the model workloads, and new shapes like them, on x86-64 beside oneDNN, PyTorch and ONNX Runtime."""

from __future__ import annotations

import argparse
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from common import project
from common.case import Case
from common.report import Targets, number, print_table, ratio
from peers import chart
from shapes.cases import SMOOTH_ACTIVATIONS, vary

PEERS = ["oneDNN", "PyTorch", "ONNX Runtime"]
LIBRARIES = ["normkit", *PEERS]
# A reduction is short if its elements, read and written in F32, fit a 32 KiB L1 cache.
SHORT_REDUCTION = 4096
COPY_LIMITS = {"batch norm and short reductions": 1.25, "long reductions": 1.6, "LRN": 2.5}
NEW_SHAPES = "New shapes"


@dataclass
class Times:
    """A case's times with one number of threads."""

    case: Case
    best: dict[str, tuple[float, str]] = field(default_factory=dict)  # By library: its seconds, and its way.

    def seconds(self, library: str) -> float:
        return self.best[library][0]

    def fastest_peer(self) -> str:
        return min((peer for peer in PEERS if peer in self.best), key=self.seconds)

    def speed_up(self, library: str = "normkit") -> float:
        return self.seconds(self.fastest_peer()) / self.seconds(library)

    def over_copy(self, library: str = "normkit") -> float:
        return self.seconds(library) / self.seconds("copy")


def reduction_of(case: Case) -> int:
    """How many elements are normalized together."""
    if case.layer in ("group", "instance"):
        return math.prod(case.shape[1:]) // int(case.options.get("groups", case.channels))
    return case.channels


def copy_limit_of(case: Case, l2_bytes: int) -> float | None:
    """Only F32 past L2, without an exponential, can be near a copy."""
    if case.type != "f32" or case.options.get("act") in SMOOTH_ACTIVATIONS or 4 * case.elements <= l2_bytes:
        return None
    return [*COPY_LIMITS.values()][2 if case.layer == "lrn" else reduction_of(case) > SHORT_REDUCTION]


def measure(cases: list[Case], threads: Iterable[int], budget: float) -> str:
    program = project.build("benchmark", ["normkit_peers"], f"-DNORMKIT_PEERS_PREFIX={project.fetch('peers')}")
    # OpenMP's workers then spin between back-to-back calls, but soon sleep when another library's turn comes.
    os.environ.setdefault("KMP_BLOCKTIME", "2")
    return project.output_of(program / "bin/normkit_peers", str(budget), " ".join(map(str, threads)), *map(str, cases))


def parse(output: str) -> tuple[list[str], dict[str, list[Times]]]:
    """The libraries' versions, and the times in each set of cases."""
    versions = {}
    sets: dict[str, dict[str, Times]] = defaultdict(dict)
    for kind, *fields in (line.split("\t") for line in output.splitlines()):
        if kind == "version":
            versions[fields[0]] = " ".join(fields)
        elif kind == "time":
            workload, threads, library, way, seconds = fields
            title = (NEW_SHAPES if workload.startswith("new-") else "Models") + f", {threads} threads" * (
                threads != "1"
            )
            best = sets[title].setdefault(workload, Times(Case.parse(workload))).best
            best[library] = min(best.get(library, (math.inf, "")), (float(seconds), way))
            # A peer that starts its threads for a small tensor would do better if its user knew not to give it any.
            if library in PEERS and workload in sets.get("Models", {}):
                best[library] = min(best[library], sets["Models"][workload].best.get(library, best[library]))
    return [*versions.values()], {title: [*by_workload.values()] for title, by_workload in sets.items()}


def print_machine(versions: list[str]) -> None:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    print(f"Timed: {'; '.join(processor + versions)}. The speed-up is over each case's fastest peer.\n")


def print_cases(title: str, chosen: list[Times]) -> None:
    rows = [
        [
            times.case.description,
            f"{times.fastest_peer()}, {times.best[times.fastest_peer()][1]}",
            *(number(times.seconds(name) * 1e6) if name in times.best else "none" for name in ("copy", *LIBRARIES)),
            ratio(times.over_copy()),
            ratio(times.speed_up()),
        ]
        for times in chosen
    ]
    print_table(f"{title}, in µs", ["Case", "Fastest peer", "Copy", *LIBRARIES, "Over copy", "Speed-up"], rows, 2)


def by_layer_and_type(chosen: list[Times]) -> dict[str, list[Times]]:
    groups = defaultdict(list)
    for times in chosen:
        if times.case.layer != "fold" and times.case.type != "s8":
            groups[f"{times.case.layer}, {'F32' if times.case.type == 'f32' else '16-bit'}"].append(times)
    return dict(sorted(groups.items()))


def mean(chosen: Iterable[Times], measure: Callable[[Times], float] = Times.speed_up) -> float:
    return geometric_mean(map(measure, chosen))


def print_summary(sets: dict[str, list[Times]]) -> None:
    groups = [by_layer_and_type(chosen) for chosen in sets.values()]
    rows = (
        [f"{name} ({len(first)})", ratio(mean(first, Times.over_copy)), *(ratio(mean(each[name])) for each in groups)]
        for name, first in groups[0].items()
    )
    print_table("Speed-up by layer and type", ["Cases", "Over copy", *sets], rows)
    everything = ((title, times) for title, chosen in sets.items() for times in chosen)
    rows = (
        [times.case.description, title, times.fastest_peer(), ratio(times.over_copy()), ratio(times.speed_up())]
        for title, times in sorted(everything, key=lambda entry: entry[1].speed_up())[:5]
    )
    print_table("The worst cases", ["Case", "Among", "Fastest peer", "Over copy", "Speed-up"], rows, text_columns=3)


def print_targets(sets: dict[str, list[Times]]) -> None:
    targets = Targets()
    for title, chosen in sets.items():
        ceiling = ratio(mean(chosen, lambda times: times.speed_up("copy")))
        targets.at_least(f"{title}: speed-up on {len(chosen)} cases, where a copy's is {ceiling}", mean(chosen), 3.5)
        if floats := [times for times in chosen if times.case.type == "f32"]:
            targets.at_least(f"The {len(floats)} of those in F32", mean(floats), 2)
        targets.at_least("The worst of all those", min(map(Times.speed_up, chosen)), 1)
    l2_bytes = int(project.output_of("getconf", "LEVEL2_CACHE_SIZE"))
    single = sets.get("Models", []) + sets.get(NEW_SHAPES, [])
    for what, limit in COPY_LIMITS.items():
        if chosen := [times for times in single if copy_limit_of(times.case, l2_bytes) == limit]:
            share = f"{sum(times.over_copy() <= limit for times in chosen)} of {len(chosen)} within"
            targets.at_most(f"F32 past L2 over a copy: {what} ({share})", mean(chosen, Times.over_copy), limit)
    targets.print("Targets")


def draw_chart(chosen: list[Times]) -> str:
    def bar(group: list[Times], library: str) -> float | None:
        has_all = all(library in times.best for times in group)
        return mean(group, lambda times: times.over_copy(library)) if has_all else None

    groups = by_layer_and_type(chosen).items()
    bars = {f"{name} ({len(group)})": [bar(group, library) for library in LIBRARIES] for name, group in groups}
    return chart.draw("Time over a copy on x86-64: geometric means, shorter is faster", LIBRARIES, bars)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options of every timed comparison."""
    parser = project.make_parser(description)
    parser.add_argument("--summary", action="store_true", help="print only the tables of docs/performance.md")
    parser.add_argument("--save", type=Path, help="write every way's time to this file")
    parser.add_argument("--load", type=Path, help="report such a file, and time nothing")
    return parser


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--threads", type=int, help="only with this many; by default 1, and for the models all too")
    parser.add_argument("--seed", type=int, default=1, help="of the new shapes; 0 for none")
    parser.add_argument("--chart", type=Path, help="draw the models' chart in this SVG file")
    options = parser.parse_args()

    if options.load:
        output = options.load.read_text()
    else:
        cases = [*map(Case.parse, project.select(project.lines_of("workloads.txt"), options.filter))]
        if options.quick:
            cases = [case for case in cases if case.elements < 3e6] or cases
        budget = 0.01 if options.quick else 0.08
        counts = [options.threads] if options.threads else sorted({1, len(os.sched_getaffinity(0))})
        output = measure(cases, counts, budget)
        if options.seed:
            output += measure([vary(case, options.seed) for case in cases], counts[:1], budget)
    if options.save:
        options.save.write_text(output)

    versions, sets = parse(output)
    print_machine(versions)
    for title in () if options.summary else sets:
        print_cases(title, sets[title])
    print_summary(sets)
    print_targets(sets)
    if options.chart:
        options.chart.write_text(draw_chart(next(iter(sets.values()))))


if __name__ == "__main__":
    main()
