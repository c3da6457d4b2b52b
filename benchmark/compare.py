#!/usr/bin/env python3
"""Times workloads on the CPU beside a copy, and on x86-64 beside oneDNN, PyTorch and ONNX Runtime."""

from __future__ import annotations

import argparse
import math
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from common import project
from common.case import Case
from common.report import mean_ratio, number, print_table, ratio
from common.shapes import SMOOTH_ACTIVATIONS, draw, vary
from peers import chart

PEERS = ["oneDNN", "PyTorch", "ONNX Runtime"]
LIBRARIES = ["normkit", *PEERS]
# With --quick, larger tensors are left out.
QUICK_ELEMENTS = 3e6
# So many elements, read and written in F32, fit a 32 KiB L1 cache.
SHORT_REDUCTION = 4096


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


def measure(cases: list[Case], threads: list[int], options: argparse.Namespace) -> list[str]:
    target = "normkit_benchmark" if options.no_peers else "normkit_peers"
    prefix = [] if options.no_peers else [f"-DNORMKIT_PEERS_PREFIX={project.fetch('peers')}"]
    program = options.program or project.build("benchmark", [target], *prefix) / "bin" / target
    # OpenMP's workers then spin between back-to-back calls, but soon sleep when another library's turn comes.
    os.environ.setdefault("KMP_BLOCKTIME", "2")
    os.environ["PYTHONPATH"] = str(project.BENCHMARK)
    with tempfile.TemporaryDirectory() as models:
        if not options.no_peers:
            project.script("need_python", "numpy", "onnx")
            problems = "\n".join(project.run(program, "describe", cases))
            project.output_of(project.ROOT / "build/venv/bin/python", "-m", "peers.with_onnx", models, stdin=problems)
        lines = project.run(
            program, "time", cases, "0.01" if options.quick else "0.08", " ".join(map(str, threads)), models
        )
    for count in threads if options.forms and not options.no_peers else ():
        lines += measure_in_python(cases, count, 0.02 if options.quick else 0.1)
    return lines


def measure_in_python(cases: list[Case], threads: int, budget: float) -> list[str]:
    prefix = project.fetch("torch")
    program = project.build("benchmark", ["normkit_benchmark"]) / "bin/normkit_benchmark"
    # As in program/main.cpp, freed memory stays mapped. The compiled graphs are kept from run to run.
    settings = ["MALLOC_MMAP_MAX_=0", f"MALLOC_TRIM_THRESHOLD_={2**40}", f"TORCHINDUCTOR_CACHE_DIR={prefix}/compiled"]
    # conda-forge keeps SLEEF out of libtorch, where vectorized graphs look for it.
    python = ["env", *settings, f"LD_PRELOAD={prefix}/lib/libsleef.so", f"{prefix}/bin/python"]
    return project.output_of(
        *python, "-m", "peers.with_torch", *map(str, (program, budget, threads, *cases))
    ).splitlines()


def parse(lines: list[str]) -> tuple[list[str], Sets]:
    """The libraries' versions, and the times in each set of cases."""
    versions = {}
    sets: dict[str, dict[str, Times]] = defaultdict(dict)
    for kind, *fields in (line.split("\t") for line in lines):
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


def print_cases(title: str, chosen: list[Times], with_ways: bool) -> None:
    """Without peers, a case is also set against the first of its name, per element."""
    names = [name for name in ("copy", *LIBRARIES) if any(name in times.best for times in chosen)]
    firsts: dict[str, float] = {}
    rows = []
    for times in chosen:
        own = times.seconds("normkit") / times.case.elements
        rival = times.rival() + f", {times.best[times.rival()][1]}" * with_ways
        cells = [number(times.seconds(name) * 1e6) if name in times.best else "none" for name in names]
        last = [ratio(times.speed_up()), rival] if names[2:] else [ratio(own / firsts.setdefault(times.case.name, own))]
        rows.append([str(times.case), *cells, ratio(times.over_copy()), *last])
    last = ["Speed-up", "Fastest peer"] if names[2:] else ["Over its name's first"]
    print_table(f"{title}, in µs", ["Case", *names, "Over copy", *last], rows)


def print_summary(sets: Sets, worst: int) -> None:
    def speed_up(chosen: list[Times]) -> str:
        return mean_ratio(map(Times.speed_up, chosen))

    def row(name: str, chosen: list[Times], others: Iterable[list[Times]]) -> list[str]:
        by_type = ([times for times in chosen if (times.case.type == "f32") == is_wide] for is_wide in (True, False))
        cells = (f"{speed_up(each)} ({mean_ratio(map(Times.over_copy, each))})" if each else "" for each in by_type)
        return [name, *cells, *map(speed_up, [chosen, *others])]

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


def print_totals(title: str, chosen: list[Times]) -> None:
    figures = f"{mean_ratio(map(Times.over_copy, chosen))} a copy's time on {len(chosen)} cases"
    if chosen[0].rival() != "copy":
        ceiling = mean_ratio(times.speed_up("copy") for times in chosen)
        figures += f"; {mean_ratio(map(Times.speed_up, chosen))} as fast as the fastest peer, where a copy is {ceiling}"
        figures += f"; slower on {sum(times.speed_up() < 1 for times in chosen)}"
    print(f"{title}: {figures}.")


def print_limits(forms: list[Times]) -> None:
    """A form with an exponential has no limit, and one whose groups leave the L1 cache must read them twice."""
    ratios = defaultdict(list)
    for times in forms:
        case = times.case
        grouped = math.prod(case.shape[1:]) // int(case.options.get("groups", case.channels))
        is_long = (
            case.layer == "grn" or (grouped if case.layer in ("group", "instance") else case.channels) > SHORT_REDUCTION
        )
        if "gate" not in case.options and not {*case.options.values()} & {*SMOOTH_ACTIVATIONS}:
            ratios[("twice", 1.6) if is_long else ("once", 1.3)].append(times.over_copy())
    for (reads, limit), own in sorted(ratios.items()):
        within = f"{sum(each <= limit for each in own)} of {len(own)} within {limit} copies"
        print(f"Forms that read {reads}: {within}; the worst takes {ratio(max(own))}.")


def draw_chart(chosen: list[Times]) -> str:
    def bar(group: list[Times], library: str) -> float | None:
        has_all = all(library in times.best for times in group)
        return geometric_mean(times.over_copy(library) for times in group) if has_all else None

    groups = defaultdict(list)
    for times in chosen:
        if times.case.layer != "fold" and times.case.type in ("f32", "f16", "bf16"):
            groups[f"{times.case.layer}, {'F32' if times.case.type == 'f32' else '16-bit'}"].append(times)
    bars = {
        f"{name} ({len(group)})": [bar(group, each) for each in LIBRARIES] for name, group in sorted(groups.items())
    }
    return chart.draw("Time over a copy on x86-64: geometric means, shorter is faster", LIBRARIES, bars)


def measure_chosen(options: argparse.Namespace) -> list[str]:
    drawn = [draw(options.seed, index) for index in range(options.random or 0)]
    cases = project.choose(drawn or project.read_cases("forms.txt" if options.forms else options.workloads), options)
    cases = [case for case in cases if options.forms or not options.quick or case.elements < QUICK_ELEMENTS] or cases
    lines = measure(cases, options.threads or [1], options)
    return lines + (measure([vary(case, options.seed) for case in cases], [1], options) if options.new_shapes else [])


def main() -> None:
    parser = project.make_parser(__doc__)
    add = parser.add_argument
    add("--workloads", default="workloads.txt", help="a list of them, such as neighbours.txt")
    add("--forms", action="store_true", help="those of forms.txt, with PyTorch in Python and under torch.compile")
    add("--random", type=int, metavar="COUNT", help="random awkward shapes in place of the list")
    add("--new-shapes", action="store_true", help="also each case at another size, on one thread")
    add("--seed", type=int, default=1, help="of the new and the random shapes")
    add("--threads", type=int, action="append", help="1 by default; may be repeated")
    add("--quick", action="store_true", help="take fewer samples, and of the models only the smaller")
    add("--no-peers", action="store_true", help="time only normkit and the copy, on any CPU")
    add("--program", type=Path, help="a normkit_peers or normkit_benchmark that is already built")
    add("--summary", action="store_true", help="print only the tables of docs/performance.md")
    add("--ways", action="store_true", help="say how the fastest peer ran each case")
    add("--chart", type=Path, help="draw the first set's chart in this SVG file")
    add("--save", type=Path, help="write every way's time to this file")
    add("--load", type=Path, help="report such a file, and time nothing")
    options = parser.parse_args()

    lines = options.load.read_text().splitlines() if options.load else measure_chosen(options)
    if options.save:
        options.save.write_text("".join(f"{line}\n" for line in lines))
    versions, sets = parse(lines)
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    print(f"Timed: {'; '.join(processor + versions)}.\n")
    for title, chosen in () if options.summary else sets.items():
        print_cases(title, chosen, options.ways)
    print_summary(sets, worst=3 if options.summary else 10)
    for title, chosen in () if options.summary else sets.items():
        print_totals(title, chosen)
    first, *_ = sets.values()
    if options.forms and not (options.summary or options.backward):
        print_limits(first)
    if options.chart:
        options.chart.write_text(draw_chart(first))


if __name__ == "__main__":
    main()
