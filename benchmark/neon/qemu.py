"""Builds the traced programs for Arm, and records what they execute under QEMU."""

from __future__ import annotations

import sys
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from common import project
from common.case import Case

TRIPLES = {"aarch64": "aarch64-linux-gnu", "armv7": "arm-linux-gnueabihf"}
TOOLCHAINS = [f"{architecture}-{compiler}" for architecture in TRIPLES for compiler in ("gcc", "clang")]

CPUS = {
    # FP16 arithmetic and dot products, as Cortex-A55 and Cortex-A76 have too.
    "n1": ("qemu-aarch64", "-cpu", "neoverse-n1"),
    # Neoverse V2's identity and features, which add FHM, BF16 and SVE2 at 128 bits.
    "v2": ("qemu-aarch64", "-cpu", "max,midr=0x410fd4f0,sve-max-vq=1,sme=off,pauth=off"),
    "a72": ("qemu-aarch64", "-cpu", "cortex-a72"),
    "a15": ("qemu-arm", "-cpu", "cortex-a15"),
}


class Instruction(NamedTuple):
    address: int
    code: bytes


@dataclass
class Trace:
    """One run of a layer: the blocks that ran, in order."""

    blocks: dict[int, list[Instruction]]
    order: Sequence[int]

    def instructions(self) -> int:
        return sum(len(self.blocks[block]) * runs for block, runs in Counter(self.order).items())

    def runs_by_address(self) -> Counter[int]:
        result: Counter[int] = Counter()
        for block, runs in Counter(self.order).items():
            result.update({instruction.address: runs for instruction in self.blocks[block]})
        return result

    def without(self, idle: Trace) -> Trace:
        """Less one run of a block for each time that the idle call ran it, which leaves out the caller's own code."""
        left = Counter(idle.order)
        order = array("I")
        for block in self.order:
            if left.get(block):
                left[block] -= 1
            else:
                order.append(block)
        return Trace(self.blocks, order)


def record(cpu: str, folder: Path, *command: str | Path) -> Iterator[Trace]:
    """Runs a program, which may follow further options for QEMU, and returns its marked regions."""
    # QEMU's options take a comma as a separator unless it is doubled.
    plugin = ",".join(part.replace(",", ",,") for part in (str(build_plugin()), f"out={folder}"))
    project.output_of(*CPUS[cpu], "-plugin", plugin, *command, quiet=True)
    blocks = {}
    for line in (folder / "blocks.txt").read_text().splitlines():
        number, *words = line.split()
        pairs = (word.split(":") for word in words)
        blocks[int(number)] = [Instruction(int(address), bytes.fromhex(code)) for address, code in pairs]
    regions = sorted(folder.glob("*.trace"), key=lambda path: int(path.stem))
    return (Trace(blocks, array("I", path.read_bytes())) for path in regions)


class Build:
    """normkit_benchmark, as one toolchain builds it."""

    def __init__(self, toolchain: str) -> None:
        self.program = cross_build(toolchain, ["normkit_benchmark"]) / "bin/normkit_benchmark"
        self.triple = TRIPLES[toolchain.partition("-")[0]]
        self.usual_cpu = "n1" if toolchain.startswith("aarch64") else "a15"
        self.command: list[str | Path] = [*CPUS[self.usual_cpu], self.program]

    def trace(self, cpu: str, cases: Sequence[Case], peer: Sequence[str | Path] = ()) -> Iterator[Trace]:
        """Traces normkit, or a peer's build of program/Trace.cpp. A wrong output ends the program."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "cases").write_text("\n".join(map(str, cases)))
            regions = record(cpu, folder, *(peer or [self.program]), "trace", folder / "cases", folder)
            if faults := [
                *filter(None, project.run(self.command, "verify", cases, folder, "peer" if peer else "contract"))
            ]:
                sys.exit("\n".join(f"error: on {cpu}, {fault}" for fault in faults))
            idle = next(regions)
            yield from (region.without(idle) for region in regions)


@cache
def build_plugin() -> Path:
    source, plugin = project.BENCHMARK / "neon/Plugin.cpp", project.ROOT / "build/count-plugin.so"
    if not plugin.exists() or source.stat().st_mtime > plugin.stat().st_mtime:
        project.output_of("g++", "-O2", "-shared", "-fPIC", source, "-o", plugin)
    return plugin


def cross_build(toolchain: str, targets: Sequence[str], *options: str) -> Path:
    architecture, compiler = toolchain.split("-")
    triple = TRIPLES[architecture]
    project.script("need", f"g++-{triple}", "qemu-user", *["clang-19"] * (compiler == "clang"))
    if compiler == "clang":
        system = ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={architecture}"]
        tools = [*system, "-DCMAKE_CXX_COMPILER=clang++-19", f"-DCMAKE_CXX_COMPILER_TARGET={triple}"]
    else:
        tools = [f"-DCMAKE_TOOLCHAIN_FILE={project.ROOT}/cmake/{triple}.cmake"]
    return project.build(f"count-{toolchain}", targets, *tools, *options)
