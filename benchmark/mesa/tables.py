#!/usr/bin/env python3
"""Compiles every kernel that the models' workloads launch with Mesa's Adreno and Mali compilers, beside a plain kernel
for the same case, and prints what the compilers report. Nothing runs. It fails if a kernel has private memory."""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common.case import Case
from common.project import BENCHMARK, choose, fetch, make_parser, output_of, read_cases, run, script
from common.report import mean_ratio, number, print_table, ratio
from gpu.run import build_program

HERE = BENCHMARK / "mesa"
# Each device's entry in the launch table.
ENTRIES = {"adreno-740": "adreno", "mali-g610": "mali", "mali-g52": "mali"}
FULL_OCCUPANCY_REGISTERS = 32


class Kernel(NamedTuple):
    case: Case  # The first that launches it.
    stage: str
    source: Path
    plain: Path


@dataclass
class Statistics:
    instructions: int
    registers: int
    private_bytes: int
    spills: int
    load_store_cycles: float = 0


def write_sources(program: Path, cases: list[Case], entry: str, folder: Path) -> list[Kernel]:
    """Launches are planned on the Adreno's stand-in for every entry, since only it needs no emulator."""
    folder.mkdir()
    quietly: tuple[str | Path, ...] = (
        "env",
        "IR3_SHADER_DEBUG=",
        "NORMKIT_CL_CACHE=off",
        HERE / "on",
        "adreno-740",
        program,
    )
    kernels = []
    for path, line in (row.split("\t") for row in run(quietly, "sources", cases, folder, entry)[1:]):
        source, plain = Path(path), Path(path).with_suffix(".plain.cl")
        options, stage, *definitions = source.read_text().partition("#line")[0].splitlines()
        constants = (line for line in definitions if re.fullmatch(r"#define \w+ \d+", line))
        plain.write_text("\n".join([options, *constants, (HERE / "plain.cl").read_text()]))
        kernels.append(Kernel(Case.parse(line), stage.removeprefix("// Stage: "), source, plain))
    return kernels


def build_compiler(device: str, folder: Path) -> Path:
    is_mali = device.startswith("mali")
    triple = "aarch64-linux-gnu" if is_mali else "x86_64-linux-gnu"
    script("need", "opencl-c-headers", *(["gcc-aarch64-linux-gnu", "qemu-user"] if is_mali else []))
    library = fetch("mesa-arm64" if is_mali else "mesa-amd64") / "usr/lib" / triple / "libOpenCL.so.1"
    program = folder / f"compile-{device}"
    flags = ("-idirafter", "/usr/include", "-rdynamic", "-Wl,--allow-shlib-undefined")
    output_of(f"{triple}-gcc", *flags, HERE / "compile.c", library, "-o", program)
    return program


def parse(device: str, log: str) -> Statistics:
    """Mesa compiles a kernel twice. This takes the second, which is for launches without offsets, as normkit's are."""

    def last(pattern: str) -> float:
        found = re.findall(pattern, log)
        if not found:
            sys.exit(f"error: the compiler for {device} printed nothing like '{pattern}':\n{log[-2000:]}")
        return float(found[-1])

    private = int(last(r"PRIVATE (\d+)"))
    if device.startswith("adreno"):
        # Its registers hold four floats. Spills and private arrays both go through stp and ldp.
        registers = 4 * int(last(r"half, (\d+) full"))
        return Statistics(int(last(r": (\d+) instr,")), registers, private, len(re.findall(r"\bstp\.", log)))
    instructions, registers = int(last(r"(\d+) instrs")), int(last(r"(\d+) registers used"))
    return Statistics(instructions, registers, private, int(last(r"(\d+):\d+ spills")), last(r"([\d.]+) (?:ls|ldst),"))


def compile_all(device: str, compiler: Path, files: list[Path]) -> list[Statistics]:
    result = subprocess.run([HERE / "on", device, compiler, *files], stderr=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"error: compiling for {device} failed:\n{result.stderr.rpartition('FILE ')[2][-4000:]}")
    return [parse(device, log) for log in result.stderr.split("FILE ")[1:]]


def print_kernels(device: str, kernels: list[Kernel], ours: list[Statistics], plain: list[Statistics]) -> None:
    header = ["First workload", "Stage", "Instructions", "Registers", "Private bytes", "Spills", "Load/store cycles"]
    rows = [[str(k.case), k.stage, *(f"{n:,g}" for n in astuple(own))] for k, own in zip(kernels, ours)]
    for row, base in zip(rows, plain):
        row += [f"{base.instructions:,}", f"{base.load_store_cycles:g}"]
    print_table(f"{device}, compiled", header + ["Plain: instructions", "Plain: cycles"] * bool(plain), rows, 2)


def summary(device: str, kernels: list[Kernel], ours: list[Statistics], plain: list[Statistics]) -> dict[str, str]:
    def to_plain(member: str) -> str:
        ratios = [getattr(own, member) / getattr(base, member) for own, base in zip(ours, plain)]
        return f"{mean_ratio(ratios)}; {ratio(max(ratios))}"

    streaming = [own for kernel, own in zip(kernels, ours) if kernel.stage in ("map", "apply part")]
    within = f"{sum(own.registers <= FULL_OCCUPANCY_REGISTERS for own in streaming)} of {len(streaming)}"
    is_mali = device.startswith("mali")
    return {
        "Kernels": str(len(ours)),
        "With private memory or spills": str(sum(own.private_bytes + own.spills > 0 for own in ours)),
        "Instructions": number(geometric_mean(own.instructions for own in ours)),
        "Instructions over the plain kernel's: mean; worst": to_plain("instructions"),
        "Load/store cycles over the plain kernel's": to_plain("load_store_cycles") if is_mali else "",
        f"Map and apply kernels within {FULL_OCCUPANCY_REGISTERS} registers": within if is_mali else "",
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--device", action="append", choices=ENTRIES, help="only this one; may be repeated")
    parser.add_argument("--program", type=Path, help="a normkit_gpu_benchmark that is already built")
    parser.add_argument("--workloads", type=Path, action="append", help="a file of them, in place of the models'")
    parser.add_argument("--check", action="store_true", help="only look for private memory, and print no table")
    parser.add_argument("--summary", action="store_true", help="only the table that docs/performance-gpu.md holds")
    options = parser.parse_args()

    program = (options.program or build_program()).resolve()
    cases = choose(read_cases(*map(Path.resolve, options.workloads or [BENCHMARK / "workloads.txt"])), options)
    columns, failures = {}, []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        devices = options.device or list(ENTRIES)
        sources = {e: write_sources(program, cases, e, folder / e) for e in {ENTRIES[device] for device in devices}}
        for device in devices:
            kernels, compiler = sources[ENTRIES[device]], build_compiler(device, folder)
            ours = compile_all(device, compiler, [kernel.source for kernel in kernels])
            failures += [
                f"error: on {device}, '{k.stage}' of {k.case} has private memory: {own}"
                for k, own in zip(kernels, ours)
                if own.private_bytes + own.spills > 0
            ]
            plain = (
                [] if options.check or options.backward else compile_all(device, compiler, [k.plain for k in kernels])
            )
            if options.check:
                print(f"{device}: compiled {len(kernels)} kernels")
            elif not options.summary:
                print_kernels(device, kernels, ours, plain)
            if plain:
                columns[device] = summary(device, kernels, ours, plain)
    rows = ([name, *(cells[name] for cells in columns.values())] for name in next(iter(columns.values()), {}))
    print_table("Kernels", ["Compiled", *columns], rows)
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
