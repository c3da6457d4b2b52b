"""Prints each library's worst error on hard inputs, as the Markdown table of docs/accuracy.md.

It fails if normkit's is past the contract's bound.
"""

import argparse
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

BOUND = 1e-5
EPSILON = 1e-5
SHAPE = (16, 64, 64)  # Groups, height, width.
FORMS = ("layer", "nchw", "nhwc")  # The last two are instance normalization.

Library = Callable[[str, np.ndarray, float], np.ndarray]


def hard_inputs() -> Iterator[tuple[str, np.ndarray, float]]:
    random = np.random.default_rng(1)
    noise = random.standard_normal(SHAPE)
    groups, length = SHAPE[0], noise[0].size
    position = np.arange(length).reshape(SHAPE[1:])
    by_group = np.arange(groups).reshape(-1, 1, 1)
    yield "Mean 0", noise, EPSILON
    for mean in ("100", "1e4", "1e6"):
        yield f"Mean {mean}", noise + float(mean), EPSILON
    yield "Constants near 1000", np.broadcast_to(1000.1 + 7.3 * by_group, SHAPE), EPSILON
    yield "One outlier of 1e6", np.where(position == by_group * (length - 1) // (groups - 1), 1e6, noise), EPSILON
    yield "Ramp from 1e4 to 1e4 + 4", 1e4 + 4 * position / length + 0.01 * noise, EPSILON
    yield "Step of 1e4 halfway", noise + 1e4 * (position >= length // 2), EPSILON
    yield "16 million values in [0, 1)", random.random((1, 4096, 4096)), EPSILON
    yield "Magnitude 1e30", noise * 1e30, EPSILON
    yield "Magnitude 1e-19, epsilon 2e-38", noise * 1e-19, 2e-38
    yield "Magnitude 1e-30", noise * 1e-30, EPSILON
    spoilt = noise.copy()
    spoilt[1, 0, 5], spoilt[6, 63, 63] = np.nan, np.inf
    yield "NaN and infinity in other groups", spoilt, EPSILON


def right_answer(x: np.ndarray, epsilon: float) -> np.ndarray:
    centred = x.astype(np.float64) - x.mean(axis=(1, 2), keepdims=True, dtype=np.float64)
    return centred / np.sqrt(np.mean(centred**2, axis=(1, 2), keepdims=True) + np.float32(epsilon))


def run_filter(command: str, form: str, x: np.ndarray, epsilon: float) -> np.ndarray:
    stored = x.transpose(1, 2, 0) if form == "nhwc" else x
    arguments = [*shlex.split(command), form, *map(str, x.shape), str(epsilon)]
    output = subprocess.run(arguments, input=stored.tobytes(), stdout=subprocess.PIPE, check=True).stdout
    y = np.frombuffer(output, np.float32).reshape(stored.shape)
    return y.transpose(2, 0, 1) if form == "nhwc" else y


def run_pytorch(form: str, x: np.ndarray, epsilon: float) -> np.ndarray:
    tensor = torch.from_numpy(x)
    if form == "layer":
        return torch.nn.functional.layer_norm(tensor, x.shape[1:], eps=epsilon).numpy()
    order = torch.channels_last if form == "nhwc" else torch.contiguous_format
    return torch.nn.functional.instance_norm(tensor[None].contiguous(memory_format=order), eps=epsilon)[0].numpy()


def worst_error(y: np.ndarray, right: np.ndarray) -> float:
    """NaN if any result that should be finite is not."""
    error = (np.abs(y - right) / (1 + np.abs(right)))[np.isfinite(right)]
    return float(error.max()) if np.isfinite(error).all() else np.nan


def cell(error: float) -> str:
    text = (
        "NaN or ∞" if np.isnan(error) else "0" if error == 0 else f"{error:.1e}".replace("e-0", "e-").replace("+0", "")
    )
    return text if error <= BOUND else f"**{text}**"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", nargs=2, action="append", metavar=("NAME", "COMMAND"), help="see Filter.h")
    libraries: dict[str, Library] = {name: partial(run_filter, line) for name, line in parser.parse_args().filter}
    libraries["PyTorch"] = run_pytorch
    meets_contract = True
    print(f"| Input | {' | '.join(libraries)} |\n|---|{'--:|' * len(libraries)}")
    for name, values, epsilon in hard_inputs():
        x = np.ascontiguousarray(values, np.float32)
        with np.errstate(invalid="ignore"):
            right = right_answer(x, epsilon)
            errors = {
                library: np.max([worst_error(run(form, x, epsilon), right) for form in FORMS])
                for library, run in libraries.items()
            }
        meets_contract &= bool(errors["normkit"] <= BOUND)
        print(f"| {name} | {' | '.join(map(cell, errors.values()))} |", flush=True)
    return 0 if meets_contract else 1


if __name__ == "__main__":
    sys.exit(main())
