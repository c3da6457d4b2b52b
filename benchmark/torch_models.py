#!/usr/bin/env python3
"""What normkit.torch.convert gains on the models of docs/pytorch.md.

It uses this Python if that has normkit, PyTorch, timm, transformers and diffusers, and otherwise makes one under
build/. Pretrained weights come from the Hugging Face Hub."""

from __future__ import annotations

import argparse
import os
import sys
from importlib.util import find_spec

from common import project


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", help="only the models that match this regular expression")
    add("--threads", action="append", type=int, metavar="N", help="may be repeated; by default, 1 and then all")
    add("--seconds", type=float, default=7, help="how long to time each model on each number of threads")
    add("--train", action="store_true", help="time forward and backward passes in training mode")
    add("--causes", action="store_true", help="also count page faults, and time a copy in each module's place")
    arguments = parser.parse_args()
    if not all(map(find_spec, ("normkit", "torch", "timm", "transformers", "diffusers"))):
        python = str(project.ROOT / "build/torch/bin/python")
        if sys.executable == python:
            sys.exit("error: build/torch lacks a package; delete it and try again")
        project.script("need_torch")
        project.script("build_python_module")
        os.execve(python, [python, *sys.argv], os.environ | {"PYTHONPATH": str(project.ROOT / "build/host/python")})
    from models import converted

    threads = arguments.threads or sorted({1, len(os.sched_getaffinity(0))})
    names = project.select(converted.MODELS, arguments.filter)
    converted.print_times(names, converted.Settings(threads, arguments.seconds, arguments.train, arguments.causes))


if __name__ == "__main__":
    main()
