"""The tables of count.py. Each is named as its cases are, and adds its headline figures."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from common.case import Case
from common.report import mean_ratio, number, print_table, ratio

from neon import cycles, peers, qemu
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
    _ours: dict[tuple[str, Case], Count] = field(default_factory=dict)

    def ours(self, cpu: str, cases: Sequence[Case]) -> list[Count]:
        if new := [case for case in dict.fromkeys(cases) if (cpu, case) not in self._ours]:
            for case, trace in zip(new, self.build.trace(cpu, new)):
                self._ours[cpu, case] = Count.of("normkit", "", trace)
        return [self._ours[cpu, case] for case in cases]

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

    def add(self, what: str, *by_measure: list[Match], per_element: bool = True) -> None:
        """A table, worst first, and a headline for each measure, whose name replaces {} in `what`."""
        ordered = sorted(zip(*by_measure), key=lambda row: row[0].lead)
        rows = [[*row[0].cells(per_element), *(ratio(match.lead) for match in row)] for row in ordered]
        title = f"{what.format('instructions')}{', per element' * per_element}; * has F16 arithmetic"
        self.details.append(
            (title, ["Case", "Best peer", "Its count", "normkit's", *self.measures[: len(by_measure)]], rows)
        )
        for measure, matches in zip(self.measures, by_measure):
            if leads := [match.lead for match in matches]:
                name = what.format("instructions" if measure == INSTRUCTIONS else f"{measure} cycles")
                self.leads.append([name, str(len(leads)), mean_ratio(leads), ratio(min(leads))])

    def add_costs(self, what: str, cpu: str, pairs: list[tuple[Case, Case]]) -> None:
        """Each pair is a case, and the one that it is set against."""
        cases = [case for pair in pairs for case in pair]
        each = {case: count.instructions / case.elements for case, count in zip(cases, self.ours(cpu, cases))}
        ratios = [each[case] / each[base] for case, base in pairs]
        rows = [[a.description, number(each[a]), number(each[b]), ratio(each[a] / each[b])] for a, b in pairs]
        self.details.append((f"{what}, in instructions per element", ["Case", "Its own", "The other's", "Ratio"], rows))
        self.costs += [[what, str(len(ratios)), mean_ratio(ratios), ratio(max(ratios))]] if ratios else []

    def mobile(self, cases: list[Case]) -> None:
        by_measure = [self.matches(cases, measure) for measure in self.measures]
        self.add("Mobile runtimes: {}", *by_measure)

        groups = defaultdict(list)
        for row in zip(*by_measure):
            groups[row[0].case.layer].append(row)
        types = sorted({case.type for case in cases}, reverse=True)
        rows = []
        for layer, group in sorted(groups.items()):
            by_type = [[row for row in group if row[0].case.type == each] for each in types]
            cells = [[mean_ratio(m.lead for m in matches) for matches in zip(*chosen)] for chosen in by_type if chosen]
            rows.append([layer, *map("/".join, zip(*cells))])
        title = f"By layer and type: {'/'.join(types).upper()}"
        self.summaries.append((title, ["Layer", *self.measures], rows))
        ranked = sorted(zip(*by_measure), key=lambda row: min(match.lead for match in row))
        worst = [[*row[0].cells()[:2], *(ratio(match.lead) for match in row)] for row in ranked[:3]]
        self.summaries.append(("The worst cases", ["Case", "Best peer", *self.measures], worst))

        if halves := [match for match in by_measure[0] if match.case.type == "f16"]:
            plain = [match.case.with_options(fast_math=None) for match in halves]
            exact = self.matches(plain, admits=lambda way: not way.fault and way.is_exact(), may_be_fast=False)
            self.add("Instructions, without F16 arithmetic on either side", exact)

    def far(self, cases: list[Case]) -> None:
        # Here a peer that has lost its accuracy counts too.
        self.add("Instructions, at a mean of 100 deviations", self.matches(cases, admits=lambda way: True))

    def decode(self, cases: list[Case]) -> None:
        self.add("Instructions, in a decode step through C", self.matches(cases), per_element=False)

    def acl(self, cases: list[Case]) -> None:
        self.add("ACL: {}", *(self.matches(cases, measure, [peers.ACL]) for measure in self.measures[:3]))

    def call(self, cases: list[Case]) -> None:
        self.add("ACL: {}, on 256 elements", self.matches(cases, rivals=[peers.ACL]), per_element=False)

    def narrow(self, cases: list[Case]) -> None:
        for what, cpu, types in (("8-bit", "n1", ("s8", "u8")), ("BF16", "v2", ("bf16",))):
            self.add_costs(
                f"{what} over F32", cpu, [(case, replace(case, type="f32")) for case in cases if case.type in types]
            )

    def neighbours(self, cases: list[Case]) -> None:
        firsts: dict[str, Case] = {}
        by_kind = defaultdict(list)
        for case in cases:
            if (first := firsts.setdefault(case.name, case)) is not case:
                by_kind[case.name.partition("-")[0]].append((case, first))
        for kind, pairs in by_kind.items():
            self.add_costs(f"`{kind}` cases over their neighbours", self.build.usual_cpu, pairs)

    def alone(self, cases: list[Case], cpu: str) -> None:
        columns = [[count.instructions for count in self.ours(cpu, cases)]]
        figures = [[figure(count, core) for count in self.ours(cpu_of(core), cases)] for core in self.measures[1:]]
        rows = [
            [case.description, f"{values[0]:,}", *(number(value / case.elements) for value in values)]
            for case, *values in zip(cases, *columns, *figures)
        ]
        self.details.append((f"normkit alone, on {cpu}, per element", ["Case", "Whole call", *self.measures], rows))

    def print(self, with_details: bool) -> None:
        columns = ["Cases", "Mean", "Worst"]
        details = [*self.details, ("normkit's own instructions", ["Measure", *columns], self.costs)] * with_details
        for title, header, rows in [*details, ("Overall", ["Beside", *columns], self.leads), *self.summaries]:
            print_table(title, header, rows, text_columns=1 + header[1].startswith("Best"))
