"""The tables of count.py. Each is named as its cases are, and adds its headline figures."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from statistics import geometric_mean
from typing import NamedTuple

from common.case import Case
from common.report import number, print_table, ratio

from neon import cycles, hotspots, peers, qemu
from neon.peers import Count

INSTRUCTIONS = "Instructions"
# Ways with this many times the fewest instructions are not modelled. Their cycles per instruction differ by less.
HOPELESS = 2
Table = tuple[str, list[str], list[list[str]]]


def cpu_of(measure: str) -> str:
    return "n1" if measure == INSTRUCTIONS else cycles.CORES[measure][1]


def name_of(measure: str) -> str:
    return "instructions" if measure == INSTRUCTIONS else f"{measure} cycles"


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
    # Each has a measure, its number of cases, their mean and their worst.
    leads: list[list[str]] = field(default_factory=list)
    costs: list[list[str]] = field(default_factory=list)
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

    def lead(self, what: str, matches: list[Match]) -> None:
        if matches:
            self.leads.append([what, str(len(matches)), ratio(mean_lead(matches)), ratio(min(m.lead for m in matches))])

    def cost(self, what: str, values: Sequence[float], show: Callable[[float], str] = ratio) -> None:
        if values:
            self.costs.append([what, str(len(values)), show(geometric_mean(values)), show(max(values))])

    def mobile(self, cases: list[Case]) -> None:
        by_measure = [self.matches(cases, measure) for measure in self.measures]
        self.add_matches("Beside the mobile runtimes, per element; * has F16 arithmetic", *by_measure)
        for measure, matches in zip(self.measures, by_measure):
            self.lead(f"Mobile runtimes: {name_of(measure)}", matches)

        groups = defaultdict(list)
        for row in zip(*by_measure):
            groups[row[0].case.layer].append(row)
        types = sorted({case.type for case in cases}, reverse=True)
        rows = []
        for layer, group in sorted(groups.items()):
            by_type = [[row for row in group if row[0].case.type == each] for each in types]
            cells = [[ratio(mean_lead(matches)) for matches in zip(*chosen)] for chosen in by_type if chosen]
            rows.append([layer, *map("/".join, zip(*cells))])
        title = f"By layer and type: {'/'.join(types).upper()}"
        self.summaries.append((title, ["Layer", *self.measures], rows))
        ranked = sorted(zip(*by_measure), key=lambda row: min(match.lead for match in row))
        worst = [[*row[0].cells()[:2], *(ratio(match.lead) for match in row)] for row in ranked[:3]]
        self.summaries.append(("The worst cases", ["Case", "Best peer", *self.measures], worst))

        if halves := [match for match in by_measure[0] if match.case.type == "f16"]:
            plain = [match.case.with_options(fast_math=None) for match in halves]
            exact = self.matches(plain, admits=lambda way: not way.fault and way.is_exact(), may_be_fast=False)
            self.add_matches("F16 beside peers without F16 arithmetic, per element", exact)
            self.lead("Instructions, without F16 arithmetic on either side", exact)

    def far(self, cases: list[Case]) -> None:
        # Here a peer that has lost its accuracy counts too.
        matches = self.matches(cases, admits=lambda way: True)
        self.add_matches("At a mean of 100 deviations, per element", matches)
        self.lead("Instructions, at a mean of 100 deviations", matches)

    def decode(self, cases: list[Case]) -> None:
        matches = self.matches(cases)
        self.add_matches("A decode step, as a whole call", matches, per_element=False)
        self.lead("Instructions, in a decode step through C", matches)

    def narrow(self, cases: list[Case]) -> None:
        rows = []
        for what, cpu, types in (
            ("8-bit", "n1", ("s8", "u8")),
            ("BF16", "v2", ("bf16",)),
        ):
            if chosen := [case for case in cases if case.type in types]:
                counts = zip(self.ours(cpu, chosen), self.ours(cpu, [replace(case, type="f32") for case in chosen]))
                pairs = [(own.instructions, wide.instructions) for own, wide in counts]
                for case, pair in zip(chosen, pairs):
                    rows.append(
                        [case.description, *(number(n / case.elements) for n in pair), ratio(pair[0] / pair[1])]
                    )
                self.cost(f"{what} over F32", [own / wide for own, wide in pairs])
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
            self.cost(f"Outside the kernels, on a {'new' if is_new else 'recent'} shape", counts, number)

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
        for kind in ("far", "packed", "cliff", "backward"):
            self.cost(f"`{kind}` cases over their neighbours", ratios[kind])

    def acl(self, cases: list[Case]) -> None:
        by_measure = [self.matches(cases, measure, [peers.ACL]) for measure in self.measures[:3]]
        self.add_matches("Beside ACL, per element", *by_measure)
        for measure, matches in zip(self.measures, by_measure):
            self.lead(f"ACL: {name_of(measure)}", matches)

    def call(self, cases: list[Case]) -> None:
        matches = self.matches(cases, rivals=[peers.ACL])
        self.add_matches("Small calls beside ACL", matches, per_element=False)
        self.lead("ACL: instructions, on 256 elements", matches)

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
        columns = ["Cases", "Mean", "Worst"]
        details = [*self.details, ("normkit's own instructions", ["Measure", *columns], self.costs)] * with_details
        for title, header, rows in [*details, ("Overall", ["Beside", *columns], self.leads), *self.summaries]:
            print_table(title, header, rows, text_columns=1 + header[1].startswith(("Best", "Way")))
