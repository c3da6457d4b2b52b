"""Installing, building and running, through the functions of scripts/common.sh."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from common.case import Case

ROOT = Path(__file__).resolve().parents[2]
BENCHMARK = ROOT / "benchmark"
T = TypeVar("T")


def output_of(*command: str | Path, stdin: str | None = None, quiet: bool = False) -> str:
    """Runs a command and returns what it prints. If it fails, so does this program. `quiet` hides its warnings."""
    errors = subprocess.PIPE if quiet else None
    result = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, stderr=errors, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stderr or ''}error: {command[0]} failed with status {result.returncode}")
    return result.stdout


def run(program: Path | Sequence[str | Path], command: str, cases: Iterable[Case], *arguments: str | Path) -> list[str]:
    """The lines that a command of normkit_benchmark or normkit_gpu_benchmark prints. An emulator may come first."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(*cases, sep="\n", file=file, flush=True)
        return output_of(
            *([program] if isinstance(program, Path) else program), command, file.name, *arguments
        ).splitlines()


def script(function: str, *arguments: str | Path) -> None:
    """Calls a function of scripts/common.sh, such as `need`, `configure` or `build`."""
    output_of("bash", "-c", 'source "$1"; shift; "$@"', "bash", ROOT / "scripts/common.sh", function, *arguments)


def build(name: str, targets: Iterable[str], *options: str) -> Path:
    """Builds targets in build/`name`, a release build of the CPU back end, and returns that folder."""
    script("need", "g++", "cmake", "ninja-build")
    parts_off = (f"-DNORMKIT_{part}=OFF" for part in ("OPENCL", "TESTS", "TOOLS"))
    script("configure", name, "-DCMAKE_BUILD_TYPE=Release", "-DNORMKIT_BENCHMARKS=ON", *parts_off, *options)
    script("build", name, *targets)
    return ROOT / "build" / name


def fetch(what: str) -> Path:
    """The folder that benchmark/fetch fills."""
    return Path(output_of(BENCHMARK / "fetch", what).strip())


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options of `choose`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("filter", nargs="?", default="", help="only the cases that match this regular expression")
    parser.add_argument("--case", action="append", help="instead of the listed ones: LAYER SHAPE LAYOUT TYPE OPTION...")
    parser.add_argument("--backward", action="store_true", help="the cases' backward passes")
    return parser


def read_cases(*files: str | Path) -> list[Case]:
    """Paths start at benchmark/."""
    lines = (line.partition("#")[0] for file in files for line in (BENCHMARK / file).read_text().splitlines())
    return [case for line in lines if line.strip() for case in Case.each_of(line)]


def choose(cases: list[Case], options: argparse.Namespace, name: str = "case") -> list[Case]:
    """Those that the options ask for. Those of `--case` get `name`."""
    try:
        cases = [Case.parse(f"{name} {line}") for line in options.case] if options.case else cases
    except ValueError:
        sys.exit("error: --case takes LAYER SHAPE LAYOUT TYPE OPTION..., such as 'rms 64x2048 rows f16 add=sum'")
    passes = (each for case in cases for each in (case.backward() if options.backward else [case]))
    return select(dict.fromkeys(passes), options.filter)


def select(candidates: Iterable[T], pattern: str) -> list[T]:
    try:
        chosen = [each for each in candidates if re.search(pattern, str(each))]
    except re.error as error:
        sys.exit(f"error: '{pattern}' is not a regular expression: {error}")
    return chosen or sys.exit(f"error: no case matches '{pattern}'")
