#!/usr/bin/env python3
"""Times normkit's OpenCL back end beside a device copy, eager PyTorch and torch.compile. Every output is checked."""

from __future__ import annotations

import itertools
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common.case import Case
from common.project import build, choose, make_parser, read_cases, run, script
from common.report import mean_ratio, number, print_table, ratio
from common.shapes import draw

LARGE_BYTES = 32 << 20
ELEMENT_BYTES = {"f32": 4, "f16": 2, "bf16": 2, "s8": 1, "u8": 1, "s16": 2, "u16": 2}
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

    case: Case
    bytes: int
    copy: float
    launches: int
    time: float
    tuned: float
    eager: float = math.nan
    compiled: float = math.nan

    @property
    def to_copy(self) -> float:
        return self.time / self.copy

    @property
    def speed_up(self) -> float:
        return (self.compiled if self.compiled < self.eager else self.eager) / self.time

    @property
    def reads(self) -> int:
        """How often the input must be read. An activation before global response writes a tensor of its own."""
        case = self.case
        if case.layer == "grn":
            return 3 if "inact" in case.options else 2
        if case.layer not in ("layer", "rms", "l2", "meanstddev", "training", "instance", "group"):
            return 1
        samples, channels = case.shape[0], case.channels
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


def raised(case: Case, least_bytes: int = LARGE_BYTES) -> Case:
    """With the smallest multiple of its batch that has `least_bytes` of input."""
    factor = math.ceil(least_bytes / (case.elements * ELEMENT_BYTES[case.type]))
    return replace(case, shape=[case.shape[0] * factor, *case.shape[1:]])


def plain_cases(seed: int, count: int) -> list[Case]:
    """Random shapes are raised to 32, 64 or 128 MiB. Weights have no batch, and the composed LRN is the CPU's."""
    models = read_cases("workloads.txt")
    drawn = (case for index in itertools.count() if (case := draw(seed, index)).layer not in ("fold", "lrn-ex"))
    shapes = [raised(case, LARGE_BYTES << index % 3) for index, case in zip(range(count), drawn)]
    return [*models, *(raised(case) for case in models if case.layer != "fold"), *read_cases("gpu/cases.txt"), *shapes]


def measure(program: Path, cases: list[Case], tuner_file: str | None) -> dict[Case, Result]:
    # Filling the program cache from several processes is much quicker than from one.
    count = min(os.cpu_count() or 1, len(cases))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda index: run(program, "configure", cases[index::count]), range(count)))
    device, *rows = run(program, "tune", cases, tuner_file) if tuner_file else run(program, "time", cases)
    print(f"{device[2:]}.\n")
    cells = zip(cases, ([*row.split("\t"), "", "nan"] for row in rows))
    return {case: Result(case, int(c[1]), float(c[2]), int(c[3]), float(c[4]), float(c[6])) for case, c in cells}


def print_cases(title: str, results: list[Result]) -> None:
    header = ["Case", "Reads", "Launches", "To copy", "Copy", "normkit", "Tuned", "Eager", "Compiled"]
    times = (map(number, (r.copy, r.time, r.tuned, r.eager, r.compiled)) for r in results)
    rows = ([str(r.case), str(r.reads), str(r.launches), ratio(r.to_copy), *each] for r, each in zip(results, times))
    print_table(f"{title}, in \N{MICRO SIGN}s", header, rows)


def print_layers(results: list[Result]) -> None:
    rows = []
    for family, layers in FAMILIES.items():
        for reads in (1, 2):
            if own := [r for r in results if r.case.layer in layers and r.reads == reads]:
                by_type = (mean_ratio(r.to_copy for r in own if r.case.type in types) for types in TYPES.values())
                rows.append([family, str(reads), *by_type, mean_ratio(r.speed_up for r in own)])
    print_table("Time over a copy's", ["Layers", "Reads", *TYPES, "Speed-up on PyTorch"], rows)
    if timed := [r for r in results if not math.isnan(r.eager)]:
        speedups = [r.speed_up for r in timed]
        slower = sum(speedup < 1 / 1.05 for speedup in speedups)
        print(
            f"Over all {len(timed)} cases the speed-up is {mean_ratio(speedups)}, and "
            f"{mean_ratio(r.eager / r.time for r in timed)} on eager PyTorch alone. normkit is over 5% slower in "
            f"{slower}, and at worst takes {ratio(1 / min(speedups))} as long.\n"
        )
    worst = sorted(results, key=lambda r: -r.to_copy)[:WORST_CASES]
    cells = ([f"`{r.case.description}`", ratio(r.to_copy), ratio(r.speed_up)] for r in worst)
    print_table("The worst cases", ["Case", "Over a copy", "Speed-up on PyTorch"], cells)


def print_forms(results: list[Result]) -> None:
    def worst(names: tuple[str, ...], reads: int) -> str:
        own = [r.to_copy for r in results if r.case.name.split("-")[0] in names and r.reads == reads]
        return ratio(max(own)) if own else ""

    rows = ([form, *(worst(names, reads) for reads in (1, 2, 3))] for form, names in FORMS.items())
    print_table(
        "Fused forms", ["Worst time over a copy's", "One read", "Two", "Three"], (row for row in rows if any(row[1:]))
    )


def print_fixed_costs(program: Path, small: list[Result]) -> None:
    """What no kernel of normkit's decides: a second read, a launch and the driver's compiler."""
    models = read_cases("workloads.txt")
    floor = float(run(program, "floor", [])[-1])
    warm = float(run(program, "configure", models)[-1])
    # NVIDIA's driver has a cache of its own.
    os.environ.update(NORMKIT_CL_CACHE="off", CUDA_CACHE_DISABLE="1")
    cold = [float(run(program, "configure", [case])[-1]) for case in models[::BUILD_STEP]]
    print("### Fixed costs\n")
    print(f"- Plain kernels that read 32 MiB and then copy it take {ratio(floor)} a copy.")
    if single := [r.time for r in small if r.launches == 1]:
        print(
            f"- Of {len(small)} workloads under 32 MiB, {len(single)} take one launch, "
            f"and a median of {number(median(single))} \N{MICRO SIGN}s a call."
        )
    print(f"- With empty caches, configuring a layer takes a median of {median(cold):,.0f} ms.")
    print(f"- With warm ones, all {len(models)} of the models' layers take {warm:,.0f} ms.")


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
    forms = choose([*map(raised, read_cases("forms.txt"))], options) if options.forms or options.summary else []
    plain = [] if options.forms else choose(plain_cases(options.seed, options.random), options)
    results = measure(program, list(dict.fromkeys(plain + forms)), options.tune)
    small = [results[case] for case in plain if results[case].bytes < LARGE_BYTES]
    large = [results[case] for case in plain if results[case].bytes >= LARGE_BYTES]
    if large and not (options.no_peers or options.backward):
        from gpu.pytorch import time_all

        for case, times in time_all(program, [result.case for result in large]).items():
            results[case].eager, results[case].compiled = times

    if not options.summary:
        print_cases("Small tensors", small)
        print_cases("Tensors of 32 MiB and more", large)
        print_cases("Fused forms", [results[case] for case in forms])
    print_layers(large)
    print_forms([results[case] for case in forms])
    if plain and not (options.case or options.filter or options.backward):
        print_fixed_costs(program, small)
    if options.tune and large:
        gains = [result.time / result.tuned for result in large]
        print(f"Speed-up from tuning: {mean_ratio(gains)}, from {ratio(min(gains))} to {ratio(max(gains))}.")


if __name__ == "__main__":
    main()
