"""Runs one runtime's ways for the plugin: `python -m mobile.guest DRIVER FOLDER`, on the folder's problems.txt.

Each way gives two marked regions, the idle call and the real one; an output for `verify`; and a line of
ways.txt, with its workload's index and its name.
"""

from __future__ import annotations

import gc
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

from mobile.problem import Problem

MARKER = 0x6E6B6974  # As in neon/Plugin.cpp.


def mark(call: Callable[[], object]) -> None:
    os.isatty(MARKER)
    call()
    os.isatty(MARKER)


def main(driver_name: str, folder: str) -> None:
    driver = importlib.import_module(f"mobile.{driver_name}")
    gc.disable()
    lines: list[str] = []
    for index, problem in enumerate(map(Problem, Path(folder, "problems.txt").read_text().splitlines())):
        for way in driver.ways(problem):
            # After its second run, Python has specialized the call, and the runtime's allocators are warm.
            for _ in range(2):
                way.load()
                way.idle()
                way.run()
            way.load()
            mark(way.idle)
            mark(way.run)
            way.result().astype(problem.dtype).tofile(f"{folder}/{len(lines)}-output")
            lines.append(f"{index} {way.name}\n")
    Path(folder, "ways.txt").write_text("".join(lines))
    os._exit(0)  # Python would free the runtimes' objects in any order.


if __name__ == "__main__":
    main(*sys.argv[1:])
