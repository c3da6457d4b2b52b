"""Counts the peers under QEMU. Their counts are slow to take and do not change, so they are kept."""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from common import project
from common.case import Case

from neon import cycles, qemu

ACL = "ACL"
# Each runtime's wheel, and its driver in mobile/.
MOBILE = {
    "ncnn": ("ncnn", "with_ncnn"),
    "MNN": ("mnn", "with_mnn"),
    "XNNPACK": ("ai_edge_litert", "with_litert"),
    "ONNX Runtime": ("onnxruntime", "with_onnxruntime"),
}
KEPT = project.ROOT / "build/peer-counts"

# Some runtimes read /proc/cpuinfo, which would be the host's. These are the part numbers and features of qemu.CPUS.
N1_FEATURES = "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp"
CPU_INFO = {"n1": ("0xd0c", N1_FEATURES), "v2": ("0xd4f", f"{N1_FEATURES} sve asimdfhm sve2 i8mm bf16")}


@dataclass
class Count:
    """One library's way to run a case, on one emulated CPU."""

    library: str
    way: str
    instructions: int
    sample: list[bytes]
    fault: str = ""  # Why its output failed the check, if it did.

    @staticmethod
    def of(library: str, way: str, trace: qemu.Trace, fault: str = "") -> Count:
        return Count(library, way, trace.instructions(), cycles.sample(trace), fault)

    def has_f16_arithmetic(self) -> bool:
        return cycles.has_f16_arithmetic(self.sample)

    def is_exact(self) -> bool:
        """Whether it does without F16 arithmetic, as far as it can: with that off, ncnn still uses some."""
        return not self.has_f16_arithmetic() or (self.library == "ncnn" and "fp16_arithmetic" not in self.way)

    def cycles(self, core: str) -> float:
        return self.instructions * cycles.per_instruction(self.sample, core)


@cache
def version(peer: str) -> str:
    if peer == ACL:
        return "24.11"
    return next(project.fetch("mobile").glob(f"wheels/{MOBILE[peer][0]}-*.dist-info")).stem.partition("-")[2]


def task_of(peer: str, case: Case) -> Case:
    """The workload that a peer is given. A mobile runtime picks its own layout, whatever the case has."""
    case = replace(case.with_options(fast_math=None, via=None), name="peer")
    if peer != ACL and case.layer in ("layer", "rms", "l2"):
        case = replace(case, shape=[case.elements // case.channels, case.channels], layout="rows")
    elif peer != ACL:
        case = replace(case, layout="nchw")
    return case


def count_acl(build: qemu.Build, cpu: str, tasks: Sequence[Case]) -> Iterator[tuple[int, Count]]:
    root = project.fetch("acl")
    program = qemu.cross_build("aarch64-gcc", ["acl_traced"], f"-DNORMKIT_ACL_ROOT={root}") / "bin/acl_traced"
    traces = build.trace(cpu, tasks, peer=("-L", root, "-E", "LD_BIND_NOW=1", program))
    return enumerate(Count.of(ACL, "run", trace) for trace in traces)


def mobile_python(cpu: str, folder: Path) -> list[str | Path]:
    """QEMU's arguments for a Python with the mobile runtimes, benchmark/ and `folder`/packages. It fills `folder`."""
    fetched = project.fetch("mobile")
    settings = {
        "PYTHONHOME": fetched / "usr",
        "PYTHONPATH": f"{fetched}/wheels:{project.BENCHMARK}:{folder}/packages",
        "PYTHONHASHSEED": 0,
        "OMP_NUM_THREADS": 1,
        "OPENBLAS_NUM_THREADS": 1,
        "ORT_DISABLE_TELEMETRY": 1,
    }
    root = folder / "root"
    (root / "proc").mkdir(parents=True)
    for part in ("lib", "usr"):
        (root / part).symlink_to(fetched / part)
    number, features = CPU_INFO[cpu]
    core = f"Features\t: {features}\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\n"
    cores = (f"processor\t: {i}\n{core}CPU part\t: {number}\nCPU revision\t: 0\n\n" for i in range(os.cpu_count() or 1))
    (root / "proc/cpuinfo").write_text("".join(cores))
    environment = (word for key, value in settings.items() for word in ("-E", f"{key}={value}"))
    return ["-L", root, *environment, fetched / "usr/bin/python3.13", "-S"]


def count_mobile(build: qemu.Build, peer: str, cpu: str, tasks: Sequence[Case]) -> Iterator[tuple[int, Count]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "problems.txt").write_text("\n".join(project.run(build.command, "describe", tasks)))
        guest = ("-m", "mobile.guest", MOBILE[peer][1], name)
        regions = qemu.record(cpu, folder, *mobile_python(cpu, folder), *guest)
        ways = [line.split(" ", 1) for line in (folder / "ways.txt").read_text().splitlines()]
        faults = project.run(build.command, "verify", (tasks[int(index)] for index, _ in ways), folder, "peer")
        for (index, way), fault, idle, run in zip(ways, faults, regions, regions):
            yield int(index), Count.of(peer, way, run.without(idle), fault)


def counts(build: qemu.Build, peer: str, cpu: str, cases: Sequence[Case]) -> list[list[Count]]:
    """For each case, all the peer's ways."""
    folder = KEPT / f"{peer.replace(' ', '')}-{version(peer)}-{cpu}"
    tasks = [task_of(peer, case) for case in cases]
    files = {task: folder / hashlib.sha256(str(task).encode()).hexdigest()[:24] for task in tasks}
    if missing := [task for task, path in files.items() if not path.exists()]:
        print(f"== Counting {len(missing)} cases of {peer} on {cpu}, once", file=sys.stderr)
        found = list(count_acl(build, cpu, missing) if peer == ACL else count_mobile(build, peer, cpu, missing))
        folder.mkdir(parents=True, exist_ok=True)
        for index, task in enumerate(missing):
            files[task].write_bytes(pickle.dumps([count for each, count in found if each == index]))
    return [pickle.loads(files[task].read_bytes()) for task in tasks]
