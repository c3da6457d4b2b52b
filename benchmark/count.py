#!/usr/bin/env python3
"""Counts NEON instructions under QEMU and models their cycles, beside ncnn, MNN, XNNPACK, ONNX Runtime and ACL."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from common import project
from common.case import Case
from common.report import print_table
from neon import cycles, hotspots, peers, qemu
from neon.tables import INSTRUCTIONS, Report

ALLOWED_GROWTH = 1.10


def listed_cases() -> list[str]:
    """The lines of neon/cases.txt, one for each of their types, and then those of neighbours.txt."""
    cases = []
    for name in ("neon/cases.txt", "neighbours.txt"):
        for line in project.select(project.lines_of(name), ""):
            types = line.split()[4]
            cases += [line.replace(types, each) for each in types.split(",")]
    return cases


def report(build: qemu.Build, cases: list[Case], options: argparse.Namespace) -> None:
    is_aarch64 = options.toolchain.startswith("aarch64")
    has_cycles = is_aarch64 and not (options.no_cycles or options.cpu)
    if is_aarch64:
        project.script("need", "llvm-19", "python3-pip")
    result = Report(build, [INSTRUCTIONS, *(cycles.CORES if has_cycles else [])])
    if options.ways:
        result.ways([case for case in cases if case.name in ("mobile", "far", "decode")])
    elif options.cpu or options.backward or not is_aarch64 or cases[0].name == "alone":
        result.alone(cases, options.cpu or build.usual_cpu)
    else:
        tables = (result.mobile, result.far, result.decode, result.narrow, result.run, result.acl, result.call)
        for table in tables:
            if chosen := [case for case in cases if case.name == table.__name__]:
                table(chosen)
        if names := {case.name for case in cases} - {table.__name__ for table in tables}:
            result.neighbours([case for case in map(Case.parse, listed_cases()) if case.name in names])
    versions = (f"{peer} {peers.version(peer)}" for peer in result.peers_met)
    print(f"Counted under QEMU{', with modelled cycles' * has_cycles}: {', '.join([options.toolchain, *versions])}.\n")
    result.print(with_details=not options.summary)


def check(counts: dict[str, int], recorded: dict[str, int]) -> None:
    if missing := [workload for workload in counts if workload not in recorded]:
        sys.exit(f"error: no count is recorded for '{missing[0]}'; add it with --record")
    grown = [workload for workload, count in counts.items() if count > recorded[workload] * ALLOWED_GROWTH]
    rows = ([workload, f"{recorded[workload]:,}", f"{counts[workload]:,}"] for workload in grown)
    print_table("Counts that grew", ["Case", "Recorded", "Now"], rows)
    if grown:
        sys.exit(f"error: {len(grown)} counts grew by over {ALLOWED_GROWTH - 1:.0%}; if that is meant, use --record")
    changes = [count / recorded[workload] - 1 for workload, count in counts.items()]
    print(f"{len(counts)} instruction counts are within {min(changes):+.1%} and {max(changes):+.1%} of the recorded")


def main() -> None:
    parser = project.make_parser(__doc__)
    parser.add_argument("--toolchain", choices=qemu.TOOLCHAINS, default="aarch64-gcc")
    parser.add_argument("--build", type=Path, help="a configured release build of that toolchain, to use as it is")
    parser.add_argument("--cpu", choices=qemu.CPUS, help="count or profile normkit alone, on this emulated CPU")
    parser.add_argument("--table", default="alone", choices=("alone", "mobile", "acl"), help="where --case goes")
    parser.add_argument("--no-cycles", "--quick", action="store_true", help="count instructions only")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--summary", action="store_true", help="print only the tables of docs/performance.md")
    mode.add_argument("--ways", action="store_true", help="list every way of every mobile runtime")
    mode.add_argument("--profile", action="store_true", help="count each function's instructions")
    mode.add_argument("--listing", action="store_true", help="that, and the hot loops with each line's count")
    mode.add_argument("--record", action="store_true", help="save the counts for --check")
    mode.add_argument("--check", action="store_true", help="fail if a count is over 10%% above the recorded one")
    options = parser.parse_args()

    listed = listed_cases()
    # No mobile runtime has gradients, so those of their cases are counted alone.
    offered = [line for line in listed if line.startswith("mobile ")] if options.backward else listed
    lines = project.choose(offered, options, options.table)
    build = qemu.build_normkit(options.toolchain, options.build)
    traces = zip(lines, build.trace(options.cpu or build.usual_cpu, lines))
    if options.profile or options.listing:
        for line, trace in traces:
            hotspots.print_profile(Case.parse(line), trace, build.program, build.triple, options.listing)
    elif options.record or options.check:
        counts = {line: trace.instructions() for line, trace in traces}
        path = project.BENCHMARK / f"neon/counts-{options.toolchain}.json"
        recorded = json.loads(path.read_text()) if path.exists() else {}
        if options.check:
            check(counts, recorded)
        else:
            merged = {**recorded, **counts}
            path.write_text(json.dumps({line: merged[line] for line in listed if line in merged}, indent=4) + "\n")
    else:
        report(build, [*map(Case.parse, lines)], options)


if __name__ == "__main__":
    main()
