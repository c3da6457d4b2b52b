"""Sessions with and without the plug-in, and inputs for them."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

PROVIDER = "NormkitExecutionProvider"
TYPES = {"float": "float32", "double": "float64"}


@cache
def devices(library: Path) -> list[Any]:
    onnxruntime.register_execution_provider_library("normkit", str(library.resolve()))
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]


def open_session(model: Path | bytes, library: Path | None, threads: int = 1, **settings: Any) -> Any:
    """With the plug-in if `library` is given. `settings` are members of the session's options."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Between runs, one session's threads would otherwise spin on the cores that the other is being timed on.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    for name, value in {"log_severity_level": 3, **settings}.items():
        setattr(options, name, value)
    if library:
        options.add_provider_for_devices(devices(library), {})
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def inputs_for(model: Path, sizes: dict[str, int]) -> dict[str, Any]:
    """The arrays in the .npz file beside the model. Without one, floats are random and other numbers are 1."""
    if model.with_suffix(".npz").exists():
        return dict(np.load(model.with_suffix(".npz")))
    inputs = {}
    for each in open_session(model, None).get_inputs():
        name = each.type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype(TYPES.get(name, name))
        if missing := [size for size in each.shape if isinstance(size, str) and size not in sizes]:
            print(f"{each.name}: taking {', '.join(missing)} to be 1; --size NAME=N says otherwise")
        shape = [size if isinstance(size, int) else sizes.get(size, 1) for size in each.shape]
        values = np.random.default_rng(0).standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
        inputs[each.name] = np.asarray(values, dtype)
    return inputs
