"""Times a case through Python and through the command line, on the buffers that normkit_sweep saved and checked."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from common.case import Case
from common.project import output_of
from numpy.typing import NDArray

Array = NDArray[Any]

# The values of `normkit_role`, which name the saved files.
INPUT, OUTPUT, SECOND, SUM, RESIDUAL_AFTER, GAMMA, BETA, MEAN, VARIANCE, FUSED_BIAS = (*range(9), 14)
WRITTEN = (OUTPUT, SUM, FUSED_BIAS)
DTYPES = {"f32": np.float32, "f16": np.float16, "s8": np.int8, "u8": np.uint8}

# As in common/Problem.cpp and common/Workload.h.
EPSILON = 1e-5
SCALE = 1 / 32
L2_OUTPUT_SCALE = 1 / 128


def load(case: Case, folder: Path) -> dict[int, Array]:
    """Each tensor by its role, in the order of memory."""
    shape = [case.shape[0], *case.shape[2:], case.shape[1]] if case.layout == "nhwc" else case.shape
    arrays = {}
    for path in folder.glob("*.bin"):
        role = int(path.stem)
        if role <= RESIDUAL_AFTER:
            type_name = case.options.get("out", case.type) if role == OUTPUT else case.type
            arrays[role] = np.fromfile(path, DTYPES[str(type_name)]).reshape(shape)
        else:
            type_name = case.type if role == FUSED_BIAS else case.options.get("ptype", "f32")
            arrays[role] = np.fromfile(path, DTYPES[str(type_name)])
    return arrays


def best_times(calls: list[Callable[[], object]], budget: float) -> list[float]:
    """Each call's best time, from three turns of at least two runs."""
    best = [math.inf] * len(calls)
    for _ in range(3):
        for index, call in enumerate(calls):
            end = time.perf_counter() + budget / 3
            runs = 0
            while (start := time.perf_counter()) < end or runs < 2:
                call()
                best[index] = min(best[index], time.perf_counter() - start)
                runs += 1
    return best


def check(case: Case, actual: Array, checked: Array) -> None:
    """The two may differ by twice the contract's bound, and by one step of a narrow type."""
    step = {4: 2e-5, 2: 1e-3, 1: 0.0}[checked.itemsize]
    if not np.allclose(actual.astype(np.float32), checked.astype(np.float32), step, step or 1):
        sys.exit(f"error: {case}: the output differs from the one that was checked")


def time_python(case: Case, folder: Path, normkit: ModuleType, budget: float) -> list[float]:
    """The seconds of NumPy's copy and of the call."""
    arrays = load(case, folder)
    result = np.full_like(arrays[OUTPUT], np.nan)
    x, out = (np.moveaxis(array, -1, 1) if case.layout == "nhwc" else array for array in (arrays[INPUT], result))
    gamma, beta = arrays.get(GAMMA), arrays.get(BETA)
    name, *arguments = {
        "batch": ("batch_norm", arrays.get(MEAN), arrays.get(VARIANCE), gamma, beta),
        "training": ("batch_norm", None, None, gamma, beta, True),
        "instance": ("instance_norm", None, None, gamma, beta),
        "group": ("group_norm", case.options.get("groups"), gamma, beta),
        "layer": ("layer_norm", case.shape[-1:], gamma, beta),
        "rms": ("rms_norm", case.shape[-1:], gamma, EPSILON),
        "l2": ("normalize", 2.0, 1, EPSILON),
        "lrn": ("local_response_norm", case.options.get("size"), 1e-4, case.options.get("beta")),
    }[case.layer]
    call = partial(getattr(normkit, str(name)), x, *arguments, out=out, activation=case.options.get("act"))
    call()
    check(case, result, arrays[OUTPUT])
    return best_times([partial(np.copyto, result, arrays[INPUT]), call], budget)


def command_options(case: Case) -> list[str]:
    options = case.options
    flags = {"groups": "--groups", "act": "--activation", "window": "--window", "size": "--size", "beta": "--exponent"}
    words = [f"{flag}={options[key]}" for key, flag in flags.items() if key in options]
    if case.layer not in ("activation", "multiply"):
        words.append(f"--axis={1 if case.layout == 'nchw' else -1}")
    if case.layer not in ("activation", "multiply", "lrn", "yuv"):
        words.append(f"--epsilon={EPSILON}")
    if case.layer == "l2":
        words.append("--l2-rule=max-norm")
    output_type = str(options.get("out", case.type))
    output_scale = L2_OUTPUT_SCALE if case.layer == "l2" else SCALE
    for side, type_name, scale in (("input", case.type, SCALE), ("output", output_type, output_scale)):
        if type_name in ("s8", "u8"):
            words += [f"--{side}-scale={scale}", f"--{side}-zero-point={128 if type_name == 'u8' else 0}"]
    return [*words, f"--output-type={output_type}"]


def run_afresh(outputs: list[Path], *command: str | Path) -> None:
    """Removes the outputs first: replacing a file makes `normkit` wait for the disk, which `cp` never does."""
    for path in outputs:
        path.unlink(missing_ok=True)
    output_of(*command)


def time_command_line(case: Case, folder: Path, program: Path, threads: int) -> list[float]:
    """The seconds of `cp`, on a file of half the bytes that the command reads and writes, and of the command."""
    arrays = load(case, folder)
    flags = {
        OUTPUT: "--output",
        SECOND: "--factor" if case.layer == "multiply" else "--residual-before",
        SUM: "--save-sum",
        RESIDUAL_AFTER: "--residual-after",
        GAMMA: "--gamma",
        BETA: "--beta",
        MEAN: "--mean",
        VARIANCE: "--std" if case.layer == "yuv" else "--variance",
        FUSED_BIAS: "--save-bias",
    }
    for role, array in arrays.items():
        if role not in WRITTEN:
            np.save(folder / f"{role}.npy", array)
    files = [f"{flags[role]}={folder}/{role}.npy" for role in arrays if role != INPUT]
    layer = {"training": "batch", "fold": "fuse"}.get(case.layer, case.layer)
    arguments = [layer, f"{folder}/{INPUT}.npy", *files, *command_options(case), f"--threads={threads}"]
    (folder / "source").write_bytes(b"\1" * (sum(array.nbytes for array in arrays.values()) // 2))
    copy = partial(run_afresh, [folder / "copy"], "cp", "--reflink=never", folder / "source", folder / "copy")
    written = [folder / f"{role}.npy" for role in WRITTEN]
    times = best_times([copy, partial(run_afresh, written, program, "run", *arguments)], 0)
    check(case, np.load(folder / f"{OUTPUT}.npy"), arrays[OUTPUT])
    return times
