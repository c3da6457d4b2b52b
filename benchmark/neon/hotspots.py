"""Shows where a trace's instructions go: by function, and then line by line."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from pathlib import Path

from common.case import Case
from common.project import output_of
from common.report import number, print_table

from neon.qemu import Trace

# Functions with less of the trace than this are not listed line by line, and nor are lines that run more rarely than
# this share of their function's hottest line.
HOT_FUNCTION = 0.05
HOT_LINE = 0.02


def functions_of(program: Path, triple: str) -> list[tuple[int, str]]:
    """Each function's address and name, in ascending order."""
    symbols = (line.split(" ", 2) for line in output_of(f"{triple}-nm", "-nC", "--defined-only", program).splitlines())
    noise = re.compile(r"arm_compute::|\(anonymous namespace\)::")
    return [(int(address, 16) & ~1, noise.sub("", name)) for address, kind, name in symbols if kind in "tTWi"]


def print_listing(program: Path, triple: str, runs: dict[int, int]) -> None:
    span = [f"--start-address={min(runs)}", f"--stop-address={max(runs) + 4}"]
    listing = output_of(f"{triple}-objdump", "-d", "--no-show-raw-insn", *span, program)
    least = max(runs.values()) * HOT_LINE
    was_hot = False
    for address, text in re.findall(r"(?m)^ *([0-9a-f]+):\t([^<\n]*)", listing):
        count = runs.get(int(address, 16), 0)
        if count >= least:
            print(f"{count:9} {address}: {text.expandtabs(8)}")
        elif was_hot:
            print(f"{'...':>9}")
        was_hot = count >= least


def print_profile(case: Case, trace: Trace, program: Path, triple: str) -> None:
    functions = functions_of(program, triple)
    starts = [address for address, _ in functions]
    lines: dict[int, dict[int, int]] = {}
    for address, runs in trace.runs_by_address().items():
        lines.setdefault(bisect_right(starts, address) - 1, {})[address] = runs
    totals = Counter({function: sum(runs.values()) for function, runs in lines.items()}).most_common()
    whole = trace.instructions()
    rows = (
        [functions[function][1][:110], f"{count:,}", number(count / case.elements), f"{count / whole:.1%}"]
        for function, count in totals
        if count >= whole / 500
    )
    title = f"{case.description}: {whole:,} instructions, {number(whole / case.elements)} per element"
    print_table(title, ["Function", "Instructions", "Per element", "Share"], rows)
    for function, count in totals:
        if count >= whole * HOT_FUNCTION:
            print(functions[function][1])
            print_listing(program, triple, lines[function])
            print()
