"""Installing, building and running, through the functions of scripts/common.sh."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from common.case import Case

ROOT = Path(__file__).resolve().parents[2]
BENCHMARK = ROOT / "benchmark"


def output_of(*command: str | Path, stdin: str | None = None, quiet: bool = False) -> str:
    """Runs a command and returns what it prints. If it fails, so does this program. `quiet` hides its warnings."""
    errors = subprocess.PIPE if quiet else None
    result = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, stderr=errors, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stderr or ''}error: {command[0]} failed with status {result.returncode}")
    return result.stdout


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


def choose(lines: Iterable[str], options: argparse.Namespace, name: str = "case") -> list[str]:
    """The workloads that the options ask for. Those of `--case` get `name`."""
    chosen = select([f"{name} {case}" for case in options.case] if options.case else lines, "")
    if options.backward:
        chosen = [*dict.fromkeys(str(case) for line in chosen for case in Case.parse(line).backward())]
    return select(chosen, options.filter)


def lines_of(name: str) -> list[str]:
    return (BENCHMARK / name).read_text().splitlines()


def select(lines: Iterable[str], pattern: str) -> list[str]:
    """The workloads among `lines` that match, with single spaces between their words."""
    workloads = (" ".join(line.partition("#")[0].split()) for line in lines)
    try:
        chosen = [line for line in workloads if line and re.search(pattern, line)]
    except re.error as error:
        sys.exit(f"error: '{pattern}' is not a regular expression: {error}")
    if not chosen:
        sys.exit(f"error: no case matches '{pattern}'")
    return chosen
