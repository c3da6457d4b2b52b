#!/usr/bin/env python3
"""Times workloads on the CPU beside a copy, and on x86-64 beside oneDNN, PyTorch and ONNX Runtime."""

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
from common.report import number, print_table, ratio
from common.shapes import draw, vary
from peers import chart

PEERS = ["oneDNN", "PyTorch", "ONNX Runtime"]
LIBRARIES = ["normkit", *PEERS]
# With --quick, larger tensors are left out.
QUICK_ELEMENTS = 3e6


@dataclass
class Times:
    """A case's times with one number of threads."""

    case: Case
    best: dict[str, tuple[float, str]] = field(default_factory=dict)  # By library: its seconds, and its way.

    def seconds(self, library: str) -> float:
        return self.best[library][0]

    def rival(self) -> str:
        """The fastest peer, or without any the copy."""
        return min((peer for peer in PEERS if peer in self.best), key=self.seconds, default="copy")

    def speed_up(self, library: str = "normkit") -> float:
        return self.seconds(self.rival()) / self.seconds(library)

    def over_copy(self, library: str = "normkit") -> float:
        return self.seconds(library) / self.seconds("copy")


Sets = dict[str, list[Times]]


def measure(lines: Iterable[str], threads: Iterable[int], options: argparse.Namespace) -> str:
    target = "normkit_benchmark" if options.no_peers else "normkit_peers"
    prefix = [] if options.no_peers else [f"-DNORMKIT_PEERS_PREFIX={project.fetch('peers')}"]
    program = options.program or project.build("benchmark", [target], *prefix) / "bin" / target
    # OpenMP's workers then spin between back-to-back calls, but soon sleep when another library's turn comes.
    os.environ.setdefault("KMP_BLOCKTIME", "2")
    budget = "0.01" if options.quick else "0.08"
    return project.output_of(program, "time", budget, " ".join(map(str, threads)), *lines)


def parse(output: str) -> tuple[list[str], Sets]:
    """The libraries' versions, and the times in each set of cases."""
    versions = {}
    sets: dict[str, dict[str, Times]] = defaultdict(dict)
    for kind, *fields in (line.split("\t") for line in output.splitlines()):
        if kind == "version":
            versions[fields[0]] = " ".join(fields)
        elif kind == "time":
            workload, threads, library, way, seconds = fields
            title = "New shapes" if workload.startswith("new-") else "1 thread"
            title = title if threads == "1" else title.replace("1 thread", f"{threads} threads")
            best = sets[title].setdefault(workload, Times(Case.parse(workload))).best
            best[library] = min(best.get(library, (math.inf, "")), (float(seconds), way))
            # A peer that starts its threads for a small tensor would do better if its user knew not to give it any.
            if library in PEERS and workload in sets.get("1 thread", {}):
                best[library] = min(best[library], sets["1 thread"][workload].best.get(library, best[library]))
    return [*versions.values()], {title: [*by_workload.values()] for title, by_workload in sets.items()}


def print_cases(title: str, chosen: list[Times]) -> None:
    """Without peers, a case is also set against the first of its name, per element."""
    names = [name for name in ("copy", *LIBRARIES) if any(name in times.best for times in chosen)]
    firsts: dict[str, float] = {}
    rows = []
    for times in chosen:
        own = times.seconds("normkit") / times.case.elements
        rival = f"{times.rival()}, {times.best[times.rival()][1]}"
        cells = [number(times.seconds(name) * 1e6) if name in times.best else "none" for name in names]
        last = [ratio(times.speed_up()), rival] if names[2:] else [ratio(own / firsts.setdefault(times.case.name, own))]
        rows.append([str(times.case), *cells, ratio(times.over_copy()), *last])
    last = ["Speed-up", "Fastest peer"] if names[2:] else ["Over its name's first"]
    print_table(f"{title}, in µs", ["Case", *names, "Over copy", *last], rows)


def by_layer_and_type(chosen: list[Times]) -> Sets:
    groups = defaultdict(list)
    for times in chosen:
        if times.case.layer != "fold" and times.case.type in ("f32", "f16", "bf16"):
            groups[f"{times.case.layer}, {'F32' if times.case.type == 'f32' else '16-bit'}"].append(times)
    return dict(sorted(groups.items()))


def mean(chosen: Iterable[Times], measure: Callable[[Times], float] = Times.speed_up) -> float:
    return geometric_mean(map(measure, chosen))


def print_summary(sets: Sets, worst: int) -> None:
    def cell(chosen: list[Times]) -> str:
        return f"{ratio(mean(chosen))} ({ratio(mean(chosen, Times.over_copy))})" if chosen else ""

    def row(name: str, chosen: list[Times], others: Iterable[list[Times]]) -> list[str]:
        floats = [times for times in chosen if times.case.type == "f32"]
        narrow = [times for times in chosen if times.case.type != "f32"]
        return [name, cell(floats), cell(narrow), *(ratio(mean(each)) if each else "" for each in [chosen, *others])]

    rows = []
    for layer in sorted({times.case.layer for chosen in sets.values() for times in chosen}):
        first, *rest = ([times for times in chosen if times.case.layer == layer] for chosen in sets.values())
        rows.append(row(layer, first, rest))
    first, *rest = sets.values()
    rows.append(row(f"All {len(first)}", first, rest))
    print_table("Speed-up (and time over a copy)", ["Layer", "F32", "Narrower", *sets], rows)
    # A case is listed once, where it does worst.
    ranked = sorted(((title, times) for title in sets for times in sets[title]), key=lambda each: each[1].speed_up())
    lines: dict[str, list[str]] = {}
    for title, times in ranked:
        cells = [times.case.description, title, times.rival(), ratio(times.over_copy()), ratio(times.speed_up())]
        lines.setdefault(str(times.case), cells)
    header = ["Case", "Among", "Rival", "Over copy", "Speed-up"]
    print_table("The worst cases", header, [*lines.values()][:worst], text_columns=3)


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
    parser.add_argument("--quick", action="store_true", help="take fewer samples, and of the models only the smaller")
    parser.add_argument("--no-peers", action="store_true", help="time only normkit and the copy, on any CPU")
    parser.add_argument("--program", type=Path, help="a normkit_peers or normkit_benchmark that is already built")
    parser.add_argument("--threads", type=int, action="append", help="1 by default; may be repeated")
    parser.add_argument("--summary", action="store_true", help="print only the tables of docs/performance.md")
    parser.add_argument("--save", type=Path, help="write every way's time to this file")
    parser.add_argument("--load", type=Path, help="report such a file, and time nothing")
    return parser


def report(options: argparse.Namespace, run: Callable[[], str]) -> Sets:
    """Prints the times that `run` takes, or those that the options load."""
    output = options.load.read_text() if options.load else run()
    if options.save:
        options.save.write_text(output)
    versions, sets = parse(output)
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    print(f"Timed: {'; '.join(processor + versions)}.\n")
    for title, chosen in () if options.summary else sets.items():
        print_cases(title, chosen)
    print_summary(sets, worst=3 if options.summary else 10)
    for title, chosen in () if options.summary else sets.items():
        figures = f"{ratio(mean(chosen, Times.over_copy))} a copy's time on {len(chosen)} cases"
        if chosen[0].rival() != "copy":
            ceiling = ratio(mean(chosen, lambda times: times.speed_up("copy")))
            figures += f"; {ratio(mean(chosen))} as fast as the fastest peer, where a copy is {ceiling}"
            figures += f"; slower on {sum(times.speed_up() < 1 for times in chosen)}"
        print(f"{title}: {figures}.")
    return sets


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--workloads", default="workloads.txt", help="a list of them, such as neighbours.txt")
    parser.add_argument("--random", type=int, metavar="COUNT", help="random awkward shapes in place of the list")
    parser.add_argument("--new-shapes", action="store_true", help="also each case at another size, on one thread")
    parser.add_argument("--seed", type=int, default=1, help="of the new and the random shapes")
    parser.add_argument("--chart", type=Path, help="draw the first set's chart in this SVG file")
    options = parser.parse_args()

    def run() -> str:
        drawn = [str(draw(options.seed, index)) for index in range(options.random or 0)]
        lines = project.choose(drawn or project.lines_of(options.workloads), options)
        lines = [line for line in lines if not options.quick or Case.parse(line).elements < QUICK_ELEMENTS] or lines
        output = measure(lines, options.threads or [1], options)
        if options.new_shapes:
            output += measure((str(vary(Case.parse(line), options.seed)) for line in lines), [1], options)
        return output

    sets = report(options, run)
    if options.chart:
        options.chart.write_text(draw_chart(next(iter(sets.values()))))


if __name__ == "__main__":
    main()
