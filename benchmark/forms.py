#!/usr/bin/env python3
"""Times the fused forms on x86-64 beside a copy, oneDNN, ONNX Runtime and PyTorch, with torch.compile."""

from __future__ import annotations

import os

import compare
from common import project
from common.case import Case
from common.report import Targets, print_table, ratio
from compare import Times
from shapes.cases import SMOOTH_ACTIVATIONS


def copy_limit_of(case: Case) -> float | None:
    """A form with an exponential has none, and one whose groups leave the L1 cache must read them twice."""
    if "gate" in case.options or {case.options.get("act"), case.options.get("inact")} & {*SMOOTH_ACTIVATIONS}:
        return None
    return 1.6 if case.layer == "grn" or compare.reduction_of(case) > compare.SHORT_REDUCTION else 1.3


def measure_pytorch(cases: list[Case], threads: int, budget: float) -> str:
    prefix = project.fetch("torch")
    verify = project.build("benchmark", ["normkit_verify"]) / "bin/normkit_verify"
    # As in peers/main.cpp, freed memory stays mapped. The compiled graphs are kept from run to run.
    os.environ.update(MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(2**40), PYTHONPATH=str(project.BENCHMARK))
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(prefix / "compiled"))
    # conda-forge keeps SLEEF out of libtorch, where vectorized graphs look for it.
    os.environ["LD_PRELOAD"] = str(prefix / "lib/libsleef.so")
    arguments = (str(each) for each in (verify, budget, threads, *cases))
    return project.output_of(prefix / "bin/python", "-m", "peers.with_torch", *arguments)


def print_summary(chosen: list[Times]) -> None:
    rows = (
        [
            times.case.description,
            f"{times.fastest_peer()}{', compiled' * ('torch.compile' in times.best[times.fastest_peer()][1])}",
            ratio(times.over_copy()),
            ratio(times.speed_up()),
        ]
        for times in chosen
    )
    print_table("Each form", ["Case", "Fastest peer", "Over copy", "Speed-up"], rows, text_columns=2)


def print_targets(chosen: list[Times]) -> None:
    targets = Targets()
    ceiling = ratio(compare.mean(chosen, lambda times: times.speed_up("copy")))
    targets.at_least(f"Speed-up on {len(chosen)} cases, where a copy's is {ceiling}", compare.mean(chosen), 2.5)
    if len(chosen) > 1:
        # Where no peer has a vector kernel, one case can carry the mean.
        targets.at_least("The same without the best case", compare.mean(sorted(chosen, key=Times.speed_up)[:-1]), 2.5)
    targets.at_least("The worst of those", min(map(Times.speed_up, chosen)), 1)
    for what, limit in (("read once", 1.3), ("read twice", 1.6)):
        if ratios := [times.over_copy() for times in chosen if copy_limit_of(times.case) == limit]:
            share = f"{sum(each <= limit for each in ratios)} of {len(ratios)} within"
            targets.at_most(f"The worst over a copy of those that {what} ({share})", max(ratios), limit)
    targets.print("Targets")


def main() -> None:
    parser = compare.make_parser(__doc__)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()

    if options.load:
        output = options.load.read_text()
    else:
        cases = [*map(Case.parse, project.select(project.lines_of("forms.txt"), options.filter))]
        budget = 0.02 if options.quick else 0.1
        output = compare.measure(cases, [options.threads], budget) + measure_pytorch(cases, options.threads, budget)
    if options.save:
        options.save.write_text(output)

    versions, sets = compare.parse(output)
    (chosen,) = sets.values()
    compare.print_machine(versions)
    print_summary(chosen) if options.summary else compare.print_cases("Each form", chosen)
    print_targets(chosen)


if __name__ == "__main__":
    main()
