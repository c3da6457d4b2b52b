#!/usr/bin/env python3
"""Times the fused forms on x86-64 beside a copy, oneDNN, ONNX Runtime and PyTorch, with torch.compile."""

from __future__ import annotations

import math
import os

import compare
from common import project
from common.case import Case
from common.report import ratio
from common.shapes import SMOOTH_ACTIVATIONS

# So many elements, read and written in F32, fit a 32 KiB L1 cache.
SHORT_REDUCTION = 4096


def copy_limit_of(case: Case) -> float | None:
    """A form with an exponential has none, and one whose groups leave the L1 cache must read them twice."""
    if "gate" in case.options or {case.options.get("act"), case.options.get("inact")} & {*SMOOTH_ACTIVATIONS}:
        return None
    grouped = math.prod(case.shape[1:]) // int(case.options.get("groups", case.channels))
    reduction = grouped if case.layer in ("group", "instance") else case.channels
    return 1.6 if case.layer == "grn" or reduction > SHORT_REDUCTION else 1.3


def measure_pytorch(lines: list[str], threads: int, budget: float) -> str:
    prefix = project.fetch("torch")
    program = project.build("benchmark", ["normkit_benchmark"]) / "bin/normkit_benchmark"
    # As in program/Time.cpp, freed memory stays mapped. The compiled graphs are kept from run to run.
    os.environ.update(MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(2**40), PYTHONPATH=str(project.BENCHMARK))
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(prefix / "compiled"))
    # conda-forge keeps SLEEF out of libtorch, where vectorized graphs look for it.
    os.environ["LD_PRELOAD"] = str(prefix / "lib/libsleef.so")
    arguments = (str(each) for each in (program, budget, threads, *lines))
    return project.output_of(prefix / "bin/python", "-m", "peers.with_torch", *arguments)


def main() -> None:
    options = compare.make_parser(__doc__).parse_args()

    def run() -> str:
        lines, counts = project.choose(project.lines_of("forms.txt"), options), options.threads or [1]
        output = compare.measure(lines, counts, options)
        for threads in () if options.no_peers or options.backward else counts:
            output += measure_pytorch(lines, threads, 0.02 if options.quick else 0.1)
        return output

    chosen, *_ = compare.report(options, run).values()
    for what, limit in () if options.summary or options.backward else (("read once", 1.3), ("read twice", 1.6)):
        if ratios := [times.over_copy() for times in chosen if copy_limit_of(times.case) == limit]:
            within = f"{sum(each <= limit for each in ratios)} of {len(ratios)} within {limit} copies"
            print(f"Forms that {what}: {within}; the worst takes {ratio(max(ratios))}.")


if __name__ == "__main__":
    main()
