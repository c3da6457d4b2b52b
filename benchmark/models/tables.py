"""The tables of benchmark/onnx_models.py."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from common import project
from common.report import mean_ratio, number, print_table, ratio
from neon import peers, qemu

from models import measure

Models = dict[Path, dict[str, Any]]
SIDES = ["Alone", "With normkit", "Gain"]


def build_library(for_arm: bool = False) -> Path:
    options = ("-DNORMKIT_ONNXRUNTIME=ON", f"-DCMAKE_PREFIX_PATH={project.fetch('onnxruntime')}")
    if for_arm:
        return qemu.cross_build("aarch64-gcc", ["normkit_ort"], *options) / "libnormkit_ort.so"
    return project.build("onnxruntime", ["normkit_ort"], *options) / "libnormkit_ort.so"


def cells(pair: measure.Pair, unit: float) -> list[str]:
    if pair.alone <= 0 or pair.with_plugin <= 0:
        return [""] * 3
    return [number(pair.alone / unit), number(pair.with_plugin / unit), ratio(pair.gain)]


def mean_cells(pairs: list[measure.Pair]) -> list[str]:
    return ["", "", mean_ratio(pair.gain for pair in pairs if pair.alone > 0 and pair.with_plugin > 0)]


def print_times(models: Models, library: Path, threads: int, seconds: float) -> None:
    rows, timings = [], []
    for path, inputs in models.items():
        print(f"== Timing {path.name}", file=sys.stderr)
        timings.append(timing := measure.time_model(path, inputs, library, threads, seconds))
        times = [*cells(timing.replaced, 1e-3), *cells(timing.whole, 1e-3)]
        rows.append([path.stem, str(timing.num_layers), *times, f"{timing.apart:.1e}"])
    if len(rows) > 1:
        means = [*mean_cells([each.replaced for each in timings]), *mean_cells([each.whole for each in timings])]
        rows.append(["Geometric mean", "", *means, ""])
    title = f"ONNX Runtime {onnxruntime.__version__} on {threads} thread{'s' * (threads != 1)}: milliseconds, timed"
    header = ["Model", "Layers", "Replaced nodes", *SIDES[1:], "Whole model", *SIDES[1:], "Outputs apart"]
    print_table(title, header, rows)


def print_errors(models: Models, library: Path) -> None:
    rows = []
    for path, inputs in models.items():
        print(f"== Running {path.name} in float64", file=sys.stderr)
        try:
            errors = measure.errors(path, inputs, library)
            rows.append([path.stem, f"{errors.alone:.2e}", f"{errors.with_plugin:.2e}"])
        except Exception as error:  # The evaluator lacks operators and types, and fails in many ways.
            print(f"{path.name} has no float64 run: {error}", file=sys.stderr)
            rows.append([path.stem, "none", "none"])
    print_table("Relative root mean square error against float64", ["Model", *SIDES[:2]], rows)


def print_counts(models: Models, library: Path) -> None:
    rows = []
    for path, inputs in models.items():
        print(f"== Counting {path.name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            np.savez(folder / "inputs.npz", **inputs)
            guest = ("-m", "models.guest", path.resolve(), library.resolve(), folder)
            regions = qemu.record("n1", folder, *peers.mobile_python("n1", folder), *guest)
            counts = measure.Pair(*(region.instructions() for region in regions))
            rows.append([path.stem, *cells(counts, 1e6), (folder / "apart.txt").read_text()])
    title = f"ONNX Runtime {peers.version('ONNX Runtime')} on AArch64: millions of instructions, counted"
    print_table(title, ["Model", *SIDES, "Outputs apart"], rows)
