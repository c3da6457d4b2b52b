"""Models the cycles of an AArch64 trace with llvm-mca."""

from __future__ import annotations

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from common.project import ROOT, output_of

from neon.qemu import Trace

# Each core's model, and the emulated CPU whose trace it is given.
CORES = {"A55": ("cortex-a55", "n1"), "N1": ("neoverse-n1", "n1"), "V2": ("neoverse-v2", "v2")}
WINDOWS = 60
WINDOW = 400
GOLDEN_RATIO = (5**0.5 - 1) / 2
KEPT = ROOT / "build/peer-counts/cycles"

# llvm-mca charges 100 cycles for a call, and its A55 prices the reciprocal square root's estimate and step as whole
# square roots. The reciprocal's estimate and step take the same time on the real core.
STAND_INS = {"bl": "b", "blr": "br", "frsqrte": "frecpe", "frsqrts": "frecps"}
REWRITES = [
    (re.compile(r"^ret$"), "br x30"),
    # llvm-mca makes the address after a post-indexed store wait for the stored data, which a real core does not.
    (re.compile(r"^(st.*\[(x\d+)\]), (\S+)$"), r"\1\nadd \2, \2, \3"),
    # Offsets mean nothing to the model. Without them, code that only moved is not modelled again.
    (re.compile(r"^((?:b|b\.\w+|[ct]bn?z|adrp?) .*?)#-?\d+$"), r"\1#0"),
]
F16_ARITHMETIC = re.compile(r"f(add|addp|sub|mul|div|mla|mls) [vz]\d+\.[48]?h")

known: dict[bytes, str] = {}


def sample(trace: Trace) -> list[bytes]:
    """A window from each of `WINDOWS` equal parts of the trace, or all of a trace that is no longer than those."""
    ends = list(accumulate(len(trace.blocks[block]) for block in trace.order))
    if ends[-1] <= WINDOWS * WINDOW:
        return [instruction.code for block in trace.order for instruction in trace.blocks[block]]
    part = ends[-1] / WINDOWS
    codes: list[bytes] = []
    for window in range(WINDOWS):
        # The place within the part varies, so that the windows do not fall in step with a loop.
        start = int(part * window + (part - WINDOW) * (window * GOLDEN_RATIO % 1))
        for block in trace.order[bisect_right(ends, start) : bisect_right(ends, start + WINDOW)]:
            codes += (instruction.code for instruction in trace.blocks[block])
    return codes


def learn(codes: Iterable[bytes]) -> None:
    """Disassembles those that are not yet known."""
    if not (new := list(set(codes) - known.keys())):
        return
    hexadecimal = "\n".join(" ".join(map(hex, code)) for code in new)
    listing = output_of("llvm-mc-19", "--disassemble", "-triple=aarch64", "-mattr=+all", stdin=hexadecimal)
    lines = [
        words for line in listing.splitlines() if (words := line.partition("//")[0].split()) not in ([], [".text"])
    ]
    if len(lines) != len(new):
        raise RuntimeError("llvm-mc does not know every instruction of the trace")
    for code, (name, *operands) in zip(new, lines):
        text = " ".join([STAND_INS.get(name, name), *operands])
        for pattern, replacement in REWRITES:
            text = pattern.sub(replacement, text)
        known[code] = text


def has_f16_arithmetic(codes: list[bytes]) -> bool:
    learn(codes)
    return any(F16_ARITHMETIC.match(known[code]) for code in set(codes))


def per_instruction(codes: list[bytes], core: str) -> float:
    """The cycles of a sample over its length. Results are kept, since most of a run's samples have been seen before."""
    learn(codes)
    assembly = "\n".join(known[code] for code in codes)
    kept = KEPT / hashlib.sha256(f"{core} {assembly}".encode()).hexdigest()[:24]
    if not (kept.exists() and kept.stat().st_size):
        views_off = ["-instruction-info=false", "-resource-pressure=false"]
        flags = ["-mtriple=aarch64", f"-mcpu={CORES[core][0]}", "-iterations=1", *views_off]
        # The peers' reference counts are atomics, which the A55 model lacks.
        summary = output_of(
            "llvm-mca-19", *flags, "-skip-unsupported-instructions=lack-sched", stdin=assembly, quiet=True
        )
        KEPT.mkdir(parents=True, exist_ok=True)
        kept.write_text(re.findall(r"Total Cycles: +(\d+)", summary)[0])
    return int(kept.read_text()) / len(codes)
