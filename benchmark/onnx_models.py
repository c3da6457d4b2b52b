#!/usr/bin/env python3
"""What the plug-in for ONNX Runtime gains on .onnx files; without any, on the models of docs/onnxruntime.md.

A model's inputs are the arrays of the .npz file beside it, or else made up. It uses this Python's onnxruntime, and
installs one under build/ if there is none."""

from __future__ import annotations

import argparse
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from common import project

PACKAGES = ("numpy", "onnx", "onnxruntime")


def parse_size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    return name, int(size)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=Path, metavar="MODEL.onnx")
    add("--size", action="append", default=[], type=parse_size, metavar="NAME=N", help="the size of a dynamic axis")
    add("--threads", action="append", type=int, metavar="N", help="may be repeated; by default, 1 and then all")
    add("--seconds", type=float, default=4, help="how long to time each model on each number of threads")
    add("--library", type=Path, help="a libnormkit_ort.so to use, instead of building one")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--float64", action="store_true", help="compare both sides' outputs with a float64 run, instead of timing")
    instead("--count", action="store_true", help="count AArch64 instructions under QEMU, instead of timing")
    arguments = parser.parse_args()
    for path in filter(None, (*arguments.models, arguments.library)):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    return arguments


def export_zoo() -> list[Path]:
    prefix, folder = project.ROOT / "build/exporter", project.ROOT / "build/models"
    if not (folder / "complete").exists():
        if not prefix.exists():
            recipe = project.BENCHMARK / "models/environment.yml"
            project.script("quietly", "micromamba", "create", "--yes", "--prefix", prefix, "--file", recipe)
        print(f"== Downloading and exporting the models into {folder}", file=sys.stderr)
        project.script("quietly", "env", "-C", project.BENCHMARK, prefix / "bin/python", "-m", "models.zoo", folder)
        (folder / "complete").touch()
    return sorted(folder.glob("*.onnx"))


def main() -> None:
    arguments = parse_arguments()
    if not all(map(find_spec, PACKAGES)):
        project.script("need_python", *PACKAGES)
        python = str(project.ROOT / "build/venv/bin/python")
        os.execv(python, [python, *sys.argv])
    from models import tables
    from models.sessions import inputs_for

    models = {path: inputs_for(path, dict(arguments.size)) for path in arguments.models or export_zoo()}
    if arguments.count:
        tables.print_counts(models, arguments.library or tables.build_library(for_arm=True))
    elif arguments.float64:
        tables.print_errors(models, arguments.library or tables.build_library())
    else:
        library = arguments.library or tables.build_library()
        for threads in arguments.threads or sorted({1, len(os.sched_getaffinity(0))}):
            tables.print_times(models, library, threads, arguments.seconds)


if __name__ == "__main__":
    main()
