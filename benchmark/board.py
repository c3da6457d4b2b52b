#!/usr/bin/env python3
"""Builds a self-contained bundle, or takes one, and runs it here, over ssh or over adb. It checks accuracy on each CPU
path and on the GPU, times the model workloads beside a copy, writes a tuner file, and prints one report to paste."""

from __future__ import annotations

import argparse
import os
import platform
import secrets
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

from common import project
from common.case import Case

# Each Linux target's triple and loader, and its name on Android.
TARGETS = {
    "aarch64": ("aarch64-linux-gnu", "ld-linux-aarch64.so.1", "arm64-v8a"),
    "armv7": ("arm-linux-gnueabihf", "ld-linux-armhf.so.3", "armeabi-v7a"),
    "x86_64": ("x86_64-linux-gnu", "ld-linux-x86-64.so.2", "x86_64"),
}
# A driver that was built for an older glibc asks for the last three, which must match the first.
LIBRARIES = ["libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1"]
PROGRAMS = ["normkit_benchmark", "normkit_gpu_benchmark"]
# Timed tensors are past any board's caches, and take under 200 MB with their copies.
TIMED_ELEMENTS, CHECKED_ELEMENTS = 4_200_000, 10_000
PROBE = "uname -m; getconf LONG_BIT 2>/dev/null; getprop ro.product.cpu.abi 2>/dev/null; true"
END = "== status and tuner file"


def shrunk(case: Case, elements: int) -> Case:
    """With the same channels, and the longest other axis halved as often as it takes."""
    case = replace(case, shape=[*case.shape])
    others = [axis for axis in range(len(case.shape)) if axis != (len(case.shape) - 1 if case.layout == "rows" else 1)]
    while case.elements > elements and case.shape[axis := max(others, key=lambda axis: case.shape[axis])] > 1:
        case.shape[axis] = (case.shape[axis] + 1) // 2
    return case


def write_workloads(bundle: Path, options: argparse.Namespace) -> None:
    """The lists are shuffled, so that a slow board's share of them is a fair sample."""
    models = project.choose(project.read_cases("workloads.txt"), options)
    timed = models if options.case else [shrunk(case, TIMED_ELEMENTS) for case in models]
    listed = project.read_cases("workloads.txt", "forms.txt", "gpu/cases.txt", "neighbours.txt")
    checked = [shrunk(each, CHECKED_ELEMENTS) for case in listed for each in (case, *case.backward())]
    for name, chosen in (("models.txt", timed), ("checks.txt", checked)):
        Random(1).shuffle(chosen)
        (bundle / name).write_text("".join(f"{case}\n" for case in chosen))


def build_bundle(target: str, options: argparse.Namespace) -> Path:
    """Without an NDK, Android gets the Linux bundle, whose static program runs there too."""
    architecture = target.removeprefix("android-")
    triple, loader, abi = TARGETS[architecture]
    ndk = options.ndk if target.startswith("android-") else None
    compiler = "c++" if architecture == platform.machine() else f"{triple}-g++"
    name = f"board-{target if ndk else architecture}"
    project.script("need", "opencl-clhpp-headers")
    if ndk:
        # /usr/include itself would hide the NDK's headers.
        headers = shutil.copytree("/usr/include/CL", project.ROOT / "build/headers/CL", dirs_exist_ok=True).parent
        settings = [f"-DCMAKE_TOOLCHAIN_FILE={Path(ndk).resolve()}/build/cmake/android.toolchain.cmake"]
        settings += [f"-DANDROID_ABI={abi}", "-DANDROID_PLATFORM=android-24", f"-DNORMKIT_OPENCL_INCLUDE_DIR={headers}"]
    else:
        project.script("need", "g++" if compiler == "c++" else f"g++-{triple.replace('_', '-')}")
        settings = ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={architecture}"]
        settings += [f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_EXE_LINKER_FLAGS=-static-libstdc++ -static-libgcc"]
    folder = project.build(name, PROGRAMS, "-DNORMKIT_OPENCL=ON", *settings)
    project.output_of("cmake", "--install", folder, "--component", "board", "--strip", "--prefix", folder / "bundle")
    bundle = folder / "bundle"
    for library in [] if ndk else [loader, *LIBRARIES]:
        (bundle / "lib").mkdir(exist_ok=True)
        shutil.copy(project.output_of(compiler, f"-print-file-name={library}").strip(), bundle / "lib" / library)
    write_workloads(bundle, options)
    commit = subprocess.getoutput(f"git -C {shlex.quote(str(project.ROOT))} describe --always --dirty 2>/dev/null")
    (bundle / "bundle.txt").write_text(f"{name.removeprefix('board-')} bundle of normkit {commit}\n")
    print(f"== The bundle is {bundle}", file=sys.stderr)
    return bundle


def target_of(probe: str) -> str:
    """From what PROBE prints. A 64-bit kernel may have a 32-bit system, whose driver is then 32-bit too."""
    words = probe.split()
    for name, (_, _, abi) in TARGETS.items():
        if abi in words[1:]:
            return f"android-{name}"
    if any(word.startswith("armv") for word in words) or {"aarch64", "32"} <= {*words}:
        return "armv7"
    return next((name for name in TARGETS if name in words), None) or sys.exit(f"error: no bundle suits {words}")


def shell_of(options: argparse.Namespace, script: str) -> list[str]:
    """The command that runs a script in the board's sh, whatever its login shell is."""
    if options.ssh:
        return ["ssh", "--", options.ssh, f"sh -c {shlex.quote(script)}"]
    return [*adb_of(options), "shell", script] if options.adb is not None else ["sh", "-c", script]


def adb_of(options: argparse.Namespace) -> list[str]:
    return ["adb", "-s", options.adb] if options.adb else ["adb"]


def start(bundle: Path, options: argparse.Namespace, work: Path) -> subprocess.Popen[str]:
    """Runs the bundle in a new folder on the board, which removes it afterwards, also when the connection is lost."""
    name = f"normkit-board-{secrets.token_hex(4)}"
    archive = Path(os.devnull)
    environment = dict(os.environ)
    if options.ssh:
        # In the home folder, since /tmp may forbid programs.
        with tarfile.open(archive := work / "bundle.tar", "w", format=tarfile.GNU_FORMAT, dereference=True) as tar:
            tar.add(bundle, name)
        folder, unpack = f'"$PWD"/{name}', "tar xf - && "
    elif options.adb is not None:
        # Linux boards have adb too.
        parent = project.output_of(*shell_of(options, "ls -d /data/local/tmp 2>/dev/null || echo /tmp")).strip()
        folder, unpack = f"{parent}/{name}", ""
        project.output_of(*adb_of(options), "push", bundle.resolve(), folder)
    else:
        folder, unpack = shlex.quote(str(shutil.copytree(bundle, work / name))), ""
        target = (bundle / "bundle.txt").read_text().split()[0]
        if target in TARGETS and target != target_of(platform.machine()):
            project.script("need", "qemu-user")
            environment["EMULATOR"] = f"qemu-{target.replace('armv7', 'arm')}"
    # Old versions of adb lose the exit status, so it is printed.
    script = f"""folder={folder}; trap 'rm -rf "$folder"' EXIT; trap exit HUP INT PIPE TERM; {unpack}"""
    script += f'{{ sh "$folder/run" {options.seconds}; echo "{END} $?"; cat "$folder/tuner.txt" 2>/dev/null; }}'
    with archive.open() as stdin:
        command = shell_of(options, script)
        return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, errors="replace", env=environment)


def run_bundle(bundle: Path, options: argparse.Namespace, work: Path) -> int:
    with start(bundle, options, work) as board:
        lines = iter(board.stdout or ())
        for line in lines:
            if line.startswith(END):
                if tuning := "".join(lines):
                    options.tuner.write_text(tuning)
                    print(f"== The tuner file is {options.tuner}", file=sys.stderr)
                return int(line.removeprefix(END))
            print(line, end="", flush=True)
    sys.exit("error: the board stopped answering before the report was complete")


def main() -> int:
    parser = project.make_parser(__doc__)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--ssh", metavar="HOST", help="as ssh takes it; ports and keys go in ~/.ssh/config")
    where.add_argument("--adb", metavar="SERIAL", nargs="?", const="", help="by default the only device")
    where.add_argument("--build-only", action="store_true", help="on the board, `sh run` then prints the report")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--target", choices=[*TARGETS, *(f"android-{name}" for name in TARGETS)], help="or ask the board")
    what.add_argument("--bundle", type=Path, help="a bundle's folder, in place of building one")
    ndk = next(filter(None, map(os.environ.get, ("ANDROID_NDK", "ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"))), None)
    parser.add_argument("--ndk", default=ndk, help="for the GPU on Android; by default $ANDROID_NDK")
    parser.add_argument("--seconds", type=int, default=240, help="the time on the board")
    parser.add_argument("--tuner", type=Path, default=Path("normkit-tuner.txt"), help="where the tuner file goes")
    options = parser.parse_args()
    if options.bundle and not (options.bundle / "bundle.txt").is_file():
        parser.error(f"{options.bundle} is not a bundle's folder: it has no bundle.txt")
    if options.bundle and (options.case or options.filter or options.backward):
        parser.error("a bundle has its own workloads")
    if options.seconds < 1 or not options.tuner.parent.is_dir():
        parser.error("--seconds must be positive, and the folder of --tuner must exist")
    if not shutil.which(transport := shell_of(options, "")[0]):
        parser.error(f"{transport} is not on the PATH")

    bundle = options.bundle or build_bundle(
        options.target or target_of(project.output_of(*shell_of(options, PROBE), stdin="")), options
    )
    with tempfile.TemporaryDirectory() as work:
        return 0 if options.build_only else run_bundle(bundle, options, Path(work))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
