#!/usr/bin/env python3
"""Times normkit's OpenCL back end beside a device copy, eager PyTorch and torch.compile. Every output is checked."""

from __future__ import annotations

import math
import os
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common.case import Case
from common.project import build, choose, make_parser, output_of, script
from common.report import number, print_table, ratio

from gpu.cases import ELEMENT_BYTES, LARGE_BYTES, all_cases, form_cases, model_workloads

# The registers that a work-group is expected to fill with elements.
REGISTER_BYTES = 256 * 128
# The summary's columns, and its rows for the layers that are alike. It names a form by the first word of its workloads.
TYPES = {"F32": ("f32",), "F16, BF16": ("f16", "bf16"), "8-bit": ("s8", "u8")}
FAMILIES = {
    "Given statistics, element-wise": ("batch", "yuv", "activation", "multiply"),
    "Layer, RMS, L2": ("layer", "rms", "l2", "meanstddev"),
    "Instance, group, batch in training": ("instance", "group", "training"),
    "Local response": ("lrn",),
}
FORMS = {
    "Parameters by sample, head or group": ("adaln", "heads", "adain", "groups"),
    "A bias; an F32 residual": ("bias", "stream"),
    "A gate": ("gate",),
    "A dynamic output": ("dynamic",),
    "Global response": ("grn",),
    "Other norms, epsilons and types": ("l1", "max", "outside", "mixed", "int16"),
    "Scales by channel": ("scales",),
    "Camera frames": ("camera",),
}
WORST_CASES = 4
# The summary builds every so many of the models' workloads.
BUILD_STEP = 8


@dataclass
class Result:
    """Times are in microseconds."""

    line: str
    bytes: int
    copy: float
    launches: int
    time: float
    tuned: float
    eager: float = math.nan
    compiled: float = math.nan

    @property
    def times(self) -> tuple[float, ...]:
        return self.copy, self.time, self.tuned, self.eager, self.compiled

    @property
    def case(self) -> Case:
        return Case.parse(self.line)

    @property
    def to_copy(self) -> float:
        return self.time / self.copy

    @property
    def best_peer(self) -> float:
        return self.compiled if self.compiled < self.eager else self.eager

    @property
    def reads(self) -> int:
        """How often the input must be read. An activation before global response writes a tensor of its own."""
        case = self.case
        if case.layer == "grn":
            return 3 if "inact" in case.options else 2
        if case.layer not in ("layer", "rms", "l2", "meanstddev", "training", "instance", "group"):
            return 1
        samples, channels = case.shape[0], case.shape[-1 if case.layout == "rows" else 1]
        groups = int(case.options.get("groups", channels))
        # A work-group must hold every group that has elements in a 32-byte sector of its own group's.
        element = ELEMENT_BYTES[case.type]
        if case.layer in ("training", "instance", "group"):
            run = element * channels // groups
            held = self.bytes // groups // (1 if case.layer == "training" else samples)
            held *= min(math.ceil(32 / run), groups) if case.layout == "nhwc" else 1
        else:
            held = channels * (32 if case.layout == "nchw" else element)
        return 1 if held * (2 if "add" in case.options else 1) <= REGISTER_BYTES else 2


def build_program() -> Path:
    script("need", "opencl-clhpp-headers")
    return build("gpu", ["normkit_gpu_benchmark"], "-DNORMKIT_OPENCL=ON") / "bin/normkit_gpu_benchmark"


def run(program: Path, mode: str, lines: list[str], *arguments: str) -> list[str]:
    with tempfile.NamedTemporaryFile("w") as file:
        print(*lines, sep="\n", file=file, flush=True)
        return output_of(program, mode, file.name, *arguments).splitlines()


def measure(program: Path, lines: list[str], tuner_file: str | None) -> list[Result]:
    # Filling the program cache from several processes is much quicker than from one.
    count = min(os.cpu_count() or 1, len(lines))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda index: run(program, "configure", lines[index::count]), range(count)))
    device, *rows = run(program, "tune", lines, tuner_file) if tuner_file else run(program, "time", lines)
    print(f"{device[2:]}.\n")
    cells = ([*row.split("\t"), "", "nan"] for row in rows)
    return [Result(line, int(c[1]), float(c[2]), int(c[3]), float(c[4]), float(c[6])) for line, c in zip(lines, cells)]


def cell(value: float) -> str:
    return "" if math.isnan(value) else number(value)


def print_cases(title: str, results: list[Result]) -> None:
    header = ["Case", "Reads", "Launches", "To copy", "Copy", "normkit", "Tuned", "Eager", "Compiled"]
    rows = ([r.line, str(r.reads), str(r.launches), ratio(r.to_copy), *map(cell, r.times)] for r in results)
    print_table(f"{title}, in \N{MICRO SIGN}s", header, rows)


def mean_ratio(values: Iterable[float]) -> str:
    known = [value for value in values if not math.isnan(value)]
    return ratio(geometric_mean(known)) if known else ""


def print_layers(results: list[Result]) -> None:
    rows = []
    for family, layers in FAMILIES.items():
        for reads in (1, 2):
            if own := [r for r in results if r.case.layer in layers and r.reads == reads]:
                by_type = (mean_ratio(r.to_copy for r in own if r.case.type in types) for types in TYPES.values())
                rows.append([family, str(reads), *by_type, mean_ratio(r.best_peer / r.time for r in own)])
    print_table("Time over a copy's", ["Layers", "Reads", *TYPES, "Speed-up on PyTorch"], rows)
    if timed := [r for r in results if not math.isnan(r.eager)]:
        speedups = [r.best_peer / r.time for r in timed]
        slower = sum(speedup < 1 / 1.05 for speedup in speedups)
        print(
            f"Over all {len(timed)} cases the speed-up is {mean_ratio(speedups)}, and "
            f"{mean_ratio(r.eager / r.time for r in timed)} on eager PyTorch alone. normkit is over 5% slower in "
            f"{slower}, and at worst takes {ratio(1 / min(speedups))} as long.\n"
        )
    worst = sorted(results, key=lambda r: -r.to_copy)[:WORST_CASES]
    cells = ([f"`{r.line.partition(' ')[2]}`", ratio(r.to_copy), mean_ratio([r.best_peer / r.time])] for r in worst)
    print_table("The worst cases", ["Case", "Over a copy", "Speed-up on PyTorch"], cells)


def print_forms(results: list[Result]) -> None:
    def worst(names: tuple[str, ...], reads: int) -> str:
        own = [r.to_copy for r in results if r.line.split()[0].split("-")[0] in names and r.reads == reads]
        return ratio(max(own)) if own else ""

    rows = ([form, *(worst(names, reads) for reads in (1, 2, 3))] for form, names in FORMS.items())
    print_table(
        "Fused forms", ["Worst time over a copy's", "One read", "Two", "Three"], (row for row in rows if any(row[1:]))
    )


def print_fixed_costs(program: Path, small: list[Result]) -> None:
    """What no kernel of normkit's decides: a second read, a launch and the driver's compiler."""
    lines = model_workloads()
    floor = float(run(program, "floor", lines[:1])[-1])
    warm = float(run(program, "configure", lines)[-1])
    # NVIDIA's driver has a cache of its own.
    os.environ.update(NORMKIT_CL_CACHE="off", CUDA_CACHE_DISABLE="1")
    cold = [float(run(program, "configure", [line])[-1]) for line in lines[::BUILD_STEP]]
    print("### Fixed costs\n")
    print(f"- Plain kernels that read 32 MiB and then copy it take {ratio(floor)} a copy.")
    if single := [r.time for r in small if r.launches == 1]:
        print(
            f"- Of {len(small)} workloads under 32 MiB, {len(single)} take one launch, "
            f"and a median of {number(median(single))} \N{MICRO SIGN}s a call."
        )
    print(f"- With empty caches, configuring a layer takes a median of {median(cold):,.0f} ms.")
    print(f"- With warm ones, all {len(lines)} of the models' layers take {warm:,.0f} ms.")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--program", type=Path, help="a normkit_gpu_benchmark that is already built")
    parser.add_argument("--no-peers", action="store_true", help="leave out PyTorch, which needs CUDA")
    parser.add_argument("--tune", metavar="FILE", help="also time each case after tuning, and save the choices")
    parser.add_argument("--forms", action="store_true", help="time the fused forms instead, beside a copy alone")
    parser.add_argument(
        "--summary", action="store_true", help="only what docs/performance-gpu.md holds, forms included"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the random shapes")
    parser.add_argument("--random", type=int, default=30, help="how many random shapes")
    options = parser.parse_args()

    program = (options.program or build_program()).resolve()
    forms = choose(form_cases(), options) if options.forms or options.summary else []
    plain = [] if options.forms else choose(all_cases(options.seed, options.random), options)
    results = {r.line: r for r in measure(program, list(dict.fromkeys(plain + forms)), options.tune)}
    small = [results[line] for line in plain if results[line].bytes < LARGE_BYTES]
    large = [results[line] for line in plain if results[line].bytes >= LARGE_BYTES]
    if large and not (options.no_peers or options.backward):
        from gpu.pytorch import time_all

        times = time_all([result.line for result in large])
        for result in large:
            result.eager, result.compiled = times[result.line]

    if not options.summary:
        print_cases("Small tensors", small)
        print_cases("Tensors of 32 MiB and more", large)
        print_cases("Fused forms", [results[line] for line in forms])
    print_layers(large)
    print_forms([results[line] for line in forms])
    if plain and not (options.case or options.filter or options.backward):
        print_fixed_costs(program, small)
    if options.tune and large:
        gains = [result.time / result.tuned for result in large]
        print(f"Speed-up from tuning: {ratio(geometric_mean(gains))}, from {ratio(min(gains))} to {ratio(max(gains))}.")


if __name__ == "__main__":
    main()
