"""benchmark/board.py with real bundles. Stand-ins for ssh and adb run their commands here, in a folder of their own."""

import os
import platform
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

BOARD = Path(__file__).resolve().parents[2] / "benchmark/board.py"
CASE = "rms 16x256 rows f16"
# All that the stand-in boards have, beside a shell. Neither has Python, bash, timeout, sed or awk.
TOOLS = ("cat", "chmod", "getconf", "ls", "rm", "tar", "uname")

SSH = """
[ "$1 $2" = "-- user@board" ] || { echo "ssh: cannot reach $2" >&2; exit 255; }
shift 2
cd "$BOARD_ROOT/home" && PATH="$BOARD_ROOT/bin" exec sh -c "$*"
"""
# Like an old adb, it loses the files' modes and the exit status, and ends lines with a carriage return.
ADB = """
[ "$1 $2" = "-s serial1" ] && shift 2
case $1 in
push) cp -r --no-preserve=mode "$2" "$BOARD_ROOT/home$3" ;;
shell) cd "$BOARD_ROOT/home" && script=$(printf %s "$2" | sed 's|/data/local/tmp|"$PWD"&|g') &&
    PATH="$BOARD_ROOT/bin" sh -c "$script" 2>&1 | sed "s|$PWD/data|/data|; s/$/\\r/" ;;
*) exit 1 ;;
esac
"""


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def build(target):
    command = [BOARD, "--build-only", "--target", target, "--case", CASE]
    errors = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False).stderr
    assert "The bundle is " in errors, errors
    return Path(errors.rpartition("The bundle is ")[2].strip())


@pytest.fixture(scope="session")
def native(tmp_path_factory):
    """With few checks, since each costs PoCL a compilation."""
    bundle = shutil.copytree(build(platform.machine()), tmp_path_factory.mktemp("native") / "a bundle")
    (bundle / "checks.txt").write_text(f"case {CASE}\n")
    return bundle


class Board:
    def __init__(self, root):
        self.root = root
        for folder in ("bin", "host", "tmp", "home/data/local/tmp"):
            (root / folder).mkdir(parents=True)
        for tool in TOOLS:
            (root / "bin" / tool).symlink_to(shutil.which(tool))
        (root / "bin/sh").symlink_to(shutil.which("mksh"))
        write_script(root / "host/ssh", SSH)
        write_script(root / "host/adb", ADB)
        self.tuner = root / "my tuner.txt"
        self.environment = {
            **os.environ,
            "PATH": f"{root}/host:{os.environ['PATH']}",
            "BOARD_ROOT": str(root),
            "TMPDIR": str(root / "tmp"),
            "OCL_ICD_VENDORS": str(root / "tmp"),
            "POCL_WORK_GROUP_SPECIALIZATION": "0",
        }

    def with_pocl(self):
        del self.environment["OCL_ICD_VENDORS"]
        for tool in ("ld", "x86_64-linux-gnu-ld"):  # PoCL links its kernels.
            if shutil.which(tool):
                (self.root / "bin" / tool).symlink_to(shutil.which(tool))

    def with_driver(self, statement):
        source = f"#include <signal.h>\n#include <unistd.h>\n__attribute__((constructor)) void f() {{ {statement}; }}"
        command = ["gcc", "-shared", "-xc", "-", "-o", self.root / "libOpenCL.so.1"]
        subprocess.run(command, input=source, text=True, check=True)
        self.environment["LD_LIBRARY_PATH"] = str(self.root)

    def command(self, *arguments):
        return [BOARD, "--seconds", "1", "--tuner", self.tuner, *arguments]

    def run(self, *arguments, status=0):
        result = subprocess.run(self.command(*arguments), env=self.environment, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        assert not self.leftovers()
        return result.stdout + result.stderr

    def leftovers(self):
        return [*self.root.rglob("normkit-board-*")]


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path / "a board's root")


@pytest.mark.parametrize("transport", [(), ("--ssh", "user@board"), ("--adb", "serial1")], ids=["here", "ssh", "adb"])
def test_reports_and_brings_the_tuner_file_back(board, native, transport):
    board.with_pocl()
    report = board.run("--bundle", native, *transport)
    assert re.search(r"Accuracy on (avx|neon|portable).*: 1 passed, 0 failed", report)
    assert "Accuracy on OpenCL: 1 passed, 0 failed" in report
    assert len(re.findall(rf"\| {CASE} \|( [\d.]+ \|){{4}}", report)) == 2
    assert "Result: passed" in report
    assert board.tuner.read_bytes().startswith(b"normkit") and b"\r" not in board.tuner.read_bytes()


def test_arm_under_qemu_with_big_and_little_cores(board):
    """QEMU looks for files under its prefix first. That has no C library, so the GPU's program needs the bundle's."""
    cores = sorted(os.sched_getaffinity(0))
    for core in cores:
        folder = board.root / f"sys/devices/system/cpu/cpu{core}"
        folder.mkdir(parents=True)
        (folder / "cpu_capacity").write_text("400" if core == cores[0] else "1024")
    board.environment.update(QEMU_LD_PREFIX=str(board.root), QEMU_CPU="cortex-a76")
    report = board.run("--target", "aarch64", "--case", CASE, "--seconds", "10")
    assert re.search(r"Accuracy on neon-dot, neon-fp16, neon: [1-9]\d* passed, 0 failed", report)
    assert f"Cluster {min(len(cores), 2)}: 1 cores, capacity 400" in report
    if platform.machine() != "aarch64":
        assert "Under qemu-aarch64" in report
    assert "Not run: OpenCL: no device was found" in report and not board.tuner.exists()


def test_android_is_recognised_and_needs_the_ndk_for_its_gpu(board, native):
    abi = {"aarch64": "arm64-v8a"}.get(platform.machine(), platform.machine())
    write_script(board.root / "bin/getprop", f'[ "$1" = ro.product.model ] && echo "Phone 9" || echo {abi}')
    report = board.run("--adb", "--ndk", "", "--case", CASE)
    assert "normkit on Phone 9" in report and "Accuracy on" in report and "built with the NDK" in report


@pytest.mark.parametrize(
    ("statement", "message"), [("raise(SIGSEGV)", "crashed with status 139"), ("sleep(100)", "hung")]
)
def test_a_bad_driver_fails_the_report_but_keeps_the_rest(board, native, statement, message):
    board.with_driver(statement)
    report = board.run("--bundle", native, "--adb", status=1)
    assert f"Opening the driver {message}" in report and f"| {CASE} |" in report and "Result: FAILED" in report


def test_a_failed_check_is_named(board, native):
    bundle = shutil.copytree(native, board.root / "bundle")
    (bundle / "checks.txt").write_text("case group 1x6x4x4 nchw f32 groups=4\n")
    report = board.run("--bundle", bundle, status=1)
    assert "0 passed, 1 failed" in report and "  - group 1x6x4x4 nchw f32 groups=4: " in report


def test_an_interrupt_leaves_nothing_on_the_board(board, native):
    board.with_driver("sleep(3)")
    command = board.command("--bundle", native, "--ssh", "user@board")
    with subprocess.Popen(command, env=board.environment, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert any(b"### GPU" in line for line in process.stdout) and board.leftovers()
        os.killpg(process.pid, signal.SIGINT)
    deadline = time.monotonic() + 60
    while board.leftovers() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not board.leftovers()


def test_mistakes_are_explained(board, native):
    assert "cannot reach elsewhere" in board.run("--bundle", native, "--ssh", "elsewhere", status=1)
    assert "has no bundle.txt" in board.run("--bundle", board.root, status=2)
