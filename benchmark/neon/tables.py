"""The tables of count.py. Each is named as its cases are, and adds its targets to the summary."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from statistics import geometric_mean
from typing import NamedTuple

from common.case import Case
from common.report import Targets, number, print_table, ratio

from neon import cycles, hotspots, peers, qemu
from neon.peers import Count

INSTRUCTIONS = "Instructions"
# Ways with this many times the fewest instructions are not modelled. Their cycles per instruction differ by less.
HOPELESS = 2
Table = tuple[str, list[str], list[list[str]]]


def cpu_of(measure: str) -> str:
    return "n1" if measure == INSTRUCTIONS else cycles.CORES[measure][1]


def figure(count: Count, measure: str) -> float:
    return count.instructions if measure == INSTRUCTIONS else count.cycles(measure)


class Match(NamedTuple):
    """normkit and the best peer, by one measure."""

    case: Case
    peer: Count
    theirs: float
    ours: float

    @property
    def lead(self) -> float:
        return self.theirs / self.ours

    def cells(self, per_element: bool = True) -> list[str]:
        pair = (
            number(each / self.case.elements) if per_element else f"{each:,.0f}" for each in (self.theirs, self.ours)
        )
        return [self.case.description, f"{self.peer.library}{'*' * self.peer.has_f16_arithmetic()}", *pair]


def mean_lead(matches: Iterable[Match]) -> float:
    return geometric_mean(match.lead for match in matches)


@dataclass
class Report:
    build: qemu.Build
    measures: list[str]
    details: list[Table] = field(default_factory=list)
    summaries: list[Table] = field(default_factory=list)
    targets: Targets = field(default_factory=Targets)
    peers_met: dict[str, None] = field(default_factory=dict)
    _ours: dict[tuple[str, str], Count] = field(default_factory=dict)

    def ours(self, cpu: str, cases: Sequence[Case]) -> list[Count]:
        if new := list({case.description: None for case in cases if (cpu, case.description) not in self._ours}):
            for description, trace in zip(new, self.build.trace(cpu, [f"case {each}" for each in new])):
                self._ours[cpu, description] = Count.of("normkit", "", trace)
        return [self._ours[cpu, case.description] for case in cases]

    def matches(
        self,
        cases: list[Case],
        measure: str = INSTRUCTIONS,
        rivals: Iterable[str] = peers.MOBILE,
        admits: Callable[[Count], bool] = lambda way: not way.fault,
        may_be_fast: bool = True,
    ) -> list[Match]:
        """Sets each case against the best way that is admitted, with `fast_math` if that has F16 arithmetic."""
        cpu = cpu_of(measure)
        self.peers_met.update(dict.fromkeys(rivals))

        def best_of(by_peer: Sequence[list[Count]]) -> Count | None:
            ways = [way for each in by_peer for way in each if admits(way)]
            near = (way for way in ways if way.instructions < HOPELESS * min(other.instructions for other in ways))
            return min(near, key=lambda way: figure(way, measure), default=None)

        def match(case: Case, peer: Count, ours: Count) -> Match:
            return Match(case, peer, figure(peer, measure), figure(ours, measure))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            best = pool.map(best_of, zip(*(peers.counts(self.build, peer, cpu, cases) for peer in rivals)))
            found = [(case, way) for case, way in zip(cases, best) if way]
            allowed = [
                case.with_options(fast_math=1) if may_be_fast and way.has_f16_arithmetic() else case
                for case, way in found
            ]
            return list(pool.map(match, allowed, (way for _, way in found), self.ours(cpu, allowed)))

    def add_matches(self, title: str, *by_measure: list[Match], per_element: bool = True) -> None:
        """Worst first. The first list's figures are shown, and only the others' ratios."""
        ordered = sorted(zip(*by_measure), key=lambda row: row[0].lead)
        rows = [[*row[0].cells(per_element), *(ratio(match.lead) for match in row)] for row in ordered]
        self.details.append(
            (title, ["Case", "Best peer", "Its count", "normkit's", *self.measures[: len(by_measure)]], rows)
        )

    def aim(self, what: str, matches: list[Match], mean: float, least: float | None = None) -> None:
        if matches:
            self.targets.at_least(f"{what}, {len(matches)} cases", mean_lead(matches), mean)
        if matches and least:
            self.targets.at_least("The worst of those", min(match.lead for match in matches), least)

    def mobile(self, cases: list[Case]) -> None:
        by_measure = [self.matches(cases, measure) for measure in self.measures]
        self.add_matches("Beside the mobile runtimes, per element; * has F16 arithmetic", *by_measure)
        self.aim("Fewer instructions than the best mobile runtime", by_measure[0], 2, 1.2)
        for core, matches in zip(self.measures[1:], by_measure[1:]):
            self.aim(f"Fewer modelled cycles on {core}", matches, 1.7, 1)

        groups = defaultdict(list)
        for row in zip(*by_measure):
            groups[row[0].case.type.upper(), row[0].case.layer].append(row)
            groups[row[0].case.type.upper(), "~all"].append(row)
        rows = []
        for (element_type, layer), group in sorted(groups.items(), key=lambda item: (item[0][0] != "F32", item[0])):
            best = ", ".join(sorted({row[0].peer.library for row in group})) * (layer != "~all")
            leads = (ratio(mean_lead(matches)) for matches in zip(*group))
            rows.append([f"{layer.strip('~')}, {element_type} ({len(group)})", best, *leads])
        self.summaries.append(("By layer and type", ["Cases", "Best peers", *self.measures], rows))
        self.summaries.append(("The worst cases", self.details[-1][1], self.details[-1][2][:5]))

        if halves := [match for match in by_measure[0] if match.case.type == "f16"]:
            fast = iter(self.ours("n1", [match.case.with_options(fast_math=1) for match in halves]))
            always = [m._replace(ours=next(fast).instructions) if m.case.type == "f16" else m for m in by_measure[0]]
            self.aim("Fewer instructions, with `fast_math` on all F16", always, 2)
            plain = [match.case.with_options(fast_math=None) for match in halves]
            exact = self.matches(plain, admits=lambda way: not way.fault and way.is_exact(), may_be_fast=False)
            self.add_matches("F16 beside peers without F16 arithmetic, per element", exact)
            self.aim("Fewer instructions in F16, with no F16 arithmetic on either side", exact, 1.7)

    def far(self, cases: list[Case]) -> None:
        # Here a peer that has lost its accuracy counts too.
        matches = self.matches(cases, admits=lambda way: True)
        self.add_matches("At a mean of 100 deviations, per element", matches)
        self.aim("Fewer instructions at a mean of 100 deviations", matches, 1.5)
        self.aim("The same, against peers whose output is still right", self.matches(cases), 1.5)

    def decode(self, cases: list[Case]) -> None:
        matches = self.matches(cases)
        self.add_matches("A decode step, as a whole call", matches, per_element=False)
        self.aim("Fewer instructions in a decode step through C", matches, 1.8)

    def narrow(self, cases: list[Case]) -> None:
        rows = []
        for what, cpu, types in (
            ("8-bit, with dot products", "n1", ("s8", "u8")),
            ("BF16, with its own", "v2", ("bf16",)),
        ):
            if chosen := [case for case in cases if case.type in types]:
                counts = zip(self.ours(cpu, chosen), self.ours(cpu, [replace(case, type="f32") for case in chosen]))
                pairs = [(own.instructions, wide.instructions) for own, wide in counts]
                for case, pair in zip(chosen, pairs):
                    rows.append(
                        [case.description, *(number(n / case.elements) for n in pair), ratio(pair[0] / pair[1])]
                    )
                mean = geometric_mean(own / wide for own, wide in pairs)
                self.targets.at_most(f"Instructions over F32's: {what}, {len(chosen)} cases", mean, 1)
        self.details.append(("Narrow types, instructions per element", ["Case", "Its own", "F32's", "Ratio"], rows))

    def run(self, cases: list[Case]) -> None:
        kernels = hotspots.kernel_ranges(self.build.program, self.build.triple)
        rows, by_history = [], defaultdict(list)
        for case, trace in zip(cases, self.build.trace(self.build.usual_cpu, [*map(str, cases)])):
            runs = trace.runs_by_address().items()
            outside = sum(count for address, count in runs if not any(address in kernel for kernel in kernels))
            rows.append([case.description, f"{trace.instructions():,}", f"{outside:,}"])
            by_history[case.options["history"] == "new"].append(outside)
        self.details.append(("A small run's instructions", ["Case", "All", "Outside the kernels"], rows))
        for is_new, counts in by_history.items():
            what = f"Instructions outside the kernels, {'on a new shape' if is_new else 'among four shapes'}"
            for which, count in (("least", min(counts)), ("most", max(counts))):
                self.targets.within(f"{what}: the {which} of {len(counts)}", count, 2500 if is_new else 400)

    def neighbours(self, cases: list[Case]) -> None:
        firsts: dict[str, float] = {}
        ratios = defaultdict(list)
        rows = []
        for case, count in zip(cases, self.ours(self.build.usual_cpu, cases)):
            own = count.instructions / case.elements
            if case.name in firsts:
                first = firsts[case.name]
                rows.append([case.description, number(own), number(first), number(own - first), ratio(own / first)])
                if not (case.name.startswith("packed") and case.layout == "nhwc"):
                    ratios[case.name.partition("-")[0]].append(own / first)
            firsts.setdefault(case.name, own)
        header = ["Case", "Its count", "Its neighbour's", "More", "Ratio"]
        self.details.append(("Beside their neighbours, instructions per element", header, rows))
        smooth = [row[:4] for row in rows if " act=silu" in row[0] or " act=gelu" in row[0]]
        self.summaries.append(("SiLU and GELU, instructions per element", ["Case", "With", "Without", "More"], smooth))
        for kind, what, limit in (
            ("far", "a far mean over a near one", 1.25),
            ("packed", "a packed layout over NCHW", 1.25),
            ("cliff", "an awkward case over its neighbour", 5),
        ):
            if ratios[kind]:
                self.targets.at_most(f"Instructions of {what}, worst of {len(ratios[kind])}", max(ratios[kind]), limit)

    def acl(self, cases: list[Case]) -> None:
        by_measure = [self.matches(cases, measure, [peers.ACL]) for measure in self.measures[:3]]
        self.add_matches("Beside ACL, per element", *by_measure)
        self.aim("Fewer instructions than ACL", by_measure[0], 5, 1.5)
        for core, matches in zip(self.measures[1:], by_measure[1:]):
            self.aim(f"Fewer modelled cycles than ACL on {core}", matches, 4)

    def call(self, cases: list[Case]) -> None:
        matches = self.matches(cases, rivals=[peers.ACL])
        self.add_matches("Small calls beside ACL", matches, per_element=False)
        self.aim("Fewer instructions than ACL in a call on 256 elements", matches, 4)

    def alone(self, cases: list[Case], cpu: str) -> None:
        columns = [[count.instructions for count in self.ours(cpu, cases)]]
        figures = [[figure(count, core) for count in self.ours(cpu_of(core), cases)] for core in self.measures[1:]]
        rows = [
            [case.description, f"{values[0]:,}", *(number(value / case.elements) for value in values)]
            for case, *values in zip(cases, *columns, *figures)
        ]
        self.details.append((f"normkit alone, on {cpu}, per element", ["Case", "Whole call", *self.measures], rows))

    def ways(self, cases: list[Case]) -> None:
        rows = [
            [
                case.description,
                f"{peer}: {way.way}",
                number(way.instructions / case.elements),
                "wrong" * bool(way.fault),
            ]
            for case in cases
            for peer in peers.MOBILE
            for way in peers.counts(self.build, peer, "n1", [case])[0]
        ]
        self.details.append(("Every way, instructions per element", ["Case", "Way", "Count", "Output"], rows))

    def print(self, with_details: bool) -> None:
        for title, header, rows in self.details * with_details + self.summaries:
            print_table(title, header, rows, text_columns=1 + header[1].startswith(("Best", "Way")))
        self.targets.print("Targets")
