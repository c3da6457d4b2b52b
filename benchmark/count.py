#!/usr/bin/env python3
"""Counts NEON instructions under QEMU and models their cycles, beside ncnn, MNN, XNNPACK, ONNX Runtime and ACL."""

from __future__ import annotations

import argparse
import re
import sys

from common import project
from common.case import Case
from common.report import print_table
from neon import cycles, hotspots, peers, qemu
from neon.tables import INSTRUCTIONS, Report

ALLOWED_GROWTH = 1.10
LISTS = ("neon/cases.txt", "neighbours.txt")
# A line of theirs, and then the instructions that were recorded for each of its types.
LISTED = re.compile(r"(?m)^(\w[^#\n]*?) *(?:#([\d ]*))?$")
RECORDED_TOOLCHAIN = "aarch64-gcc"


def report(build: qemu.Build, cases: list[Case], listed: list[Case], options: argparse.Namespace) -> None:
    is_aarch64 = options.toolchain.startswith("aarch64")
    has_cycles = is_aarch64 and not (options.no_cycles or options.cpu)
    if is_aarch64:
        project.script("need", "llvm-19", "python3-pip")
    result = Report(build, [INSTRUCTIONS, *(cycles.CORES if has_cycles else [])])
    if options.cpu or options.backward or not is_aarch64 or cases[0].name == "alone":
        result.alone(cases, options.cpu or build.usual_cpu)
    else:
        tables = (result.mobile, result.far, result.decode, result.narrow, result.acl, result.call)
        for table in tables:
            if chosen := [case for case in cases if case.name == table.__name__]:
                table(chosen)
        names = {case.name for case in cases} - {table.__name__ for table in tables}
        result.neighbours([case for case in listed if case.name in names])
    versions = (f"{peer} {peers.version(peer)}" for peer in result.peers_met)
    print(f"Counted under QEMU{', with modelled cycles' * has_cycles}: {', '.join([options.toolchain, *versions])}.\n")
    result.print(with_details=not options.summary)


def read_recorded() -> dict[Case, int]:
    lines = (line for name in LISTS for line in LISTED.findall((project.BENCHMARK / name).read_text()))
    return {case: int(count) for line, counts in lines for case, count in zip(Case.each_of(line), counts.split())}


def record(counts: dict[Case, int]) -> None:
    def with_counts(line: re.Match[str]) -> str:
        own = [str(counts[case]) for case in Case.each_of(line[1]) if case in counts]
        return f"{line[1]:83} # {' '.join(own)}" if len(own) == len(Case.each_of(line[1])) else line[0]

    for path in (project.BENCHMARK / name for name in LISTS):
        path.write_text(LISTED.sub(with_counts, path.read_text()))


def check(counts: dict[Case, int], recorded: dict[Case, int]) -> None:
    if missing := [case for case in counts if case not in recorded]:
        sys.exit(f"error: no count is recorded for '{missing[0]}'; add it with --record")
    grown = [case for case, count in counts.items() if count > recorded[case] * ALLOWED_GROWTH]
    rows = ([str(case), f"{recorded[case]:,}", f"{counts[case]:,}"] for case in grown)
    print_table("Counts that grew", ["Case", "Recorded", "Now"], rows)
    if grown:
        sys.exit(f"error: {len(grown)} counts grew by over {ALLOWED_GROWTH - 1:.0%}; if that is meant, use --record")
    changes = [count / recorded[case] - 1 for case, count in counts.items()]
    print(f"{len(counts)} instruction counts are within {min(changes):+.1%} and {max(changes):+.1%} of the recorded")


def main() -> None:
    parser = project.make_parser(__doc__)
    parser.add_argument("--toolchain", choices=qemu.TOOLCHAINS, default=RECORDED_TOOLCHAIN)
    parser.add_argument("--cpu", choices=qemu.CPUS, help="count or profile normkit alone, on this emulated CPU")
    parser.add_argument("--table", default="alone", choices=("alone", "mobile", "acl"), help="where --case goes")
    parser.add_argument("--no-cycles", "--quick", action="store_true", help="count instructions only")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--summary", action="store_true", help="print only the tables of docs/performance.md")
    mode.add_argument("--listing", action="store_true", help="count each function, and each line of the hot loops")
    mode.add_argument("--record", action="store_true", help="write the counts into the lists of cases, for --check")
    mode.add_argument("--check", action="store_true", help="fail if a count is over 10%% above the recorded one")
    options = parser.parse_args()
    if (options.record or options.check) and (options.toolchain != RECORDED_TOOLCHAIN or options.cpu):
        parser.error(f"counts are recorded for {RECORDED_TOOLCHAIN} on its usual CPU")

    listed = project.read_cases(*LISTS)
    # No mobile runtime has gradients, so those of their cases are counted alone.
    cases = project.choose(
        [case for case in listed if case.name == "mobile" or not options.backward], options, options.table
    )
    build = qemu.Build(options.toolchain)
    traces = zip(cases, build.trace(options.cpu or build.usual_cpu, cases))
    if options.listing:
        for case, trace in traces:
            hotspots.print_profile(case, trace, build.program, build.triple)
    elif options.record:
        record(read_recorded() | {case: trace.instructions() for case, trace in traces})
    elif options.check:
        check({case: trace.instructions() for case, trace in traces}, read_recorded())
    else:
        report(build, cases, listed, options)


if __name__ == "__main__":
    main()
