"""ncnn: prepared layers, in place, on a `Mat` of each packing."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import ncnn
import numpy as np

from mobile.problem import Array, Problem, Way

# A layer's name, its parameters in the order of their ids, and its weights.
Step = tuple[str, list[float], list[Array]]

ACTIVATIONS: dict[object, Step] = {
    "relu": ("ReLU", [], []),
    "relu6": ("Clip", [0.0, 6.0], []),
    "leaky_relu": ("ReLU", [0.01], []),
    "silu": ("Swish", [], []),
    "gelu": ("GELU", [], []),
}
ADD: Step = ("BinaryOp", [], [])
# It has neither of the calls that are made here, so they return at once.
IDLE: Step = ("Flatten", [], [])
POOL = ncnn.UnlockedPoolAllocator()


def norm_of(p: Problem) -> Step:
    c, affine = p.channels, [p.gamma, p.beta]
    steps: dict[str, Step] = {
        "batch": ("BatchNorm", [c, p.epsilon], [p.gamma, p.mean, p.variance, p.beta]),
        "instance": ("InstanceNorm", [c, p.epsilon, 1], affine),
        "group": ("GroupNorm", [p.groups, c, p.epsilon, 1], affine),
        "layer": ("LayerNorm", [c, p.epsilon, 1], affine),
        "rms": ("RMSNorm", [c, p.epsilon, 1], [p.gamma]),
        # ncnn's own Normalize has no NEON code.
        "l2": ("RMSNorm", [c, p.epsilon / c, 1], [p.gamma * c**-0.5]),
        "lrn": ("LRN", [0, p.lrn.size, p.lrn.alpha, p.lrn.beta, p.lrn.kappa], []),
    }
    return steps[p.layer]


def prepare(steps: list[Step], option: Any) -> Any:
    """A `Net`, which only loads the layers and owns them."""
    lines = [f"7767517\n{len(steps) + 1} {len(steps) + 1}\nInput input 0 1 b0"]
    for i, (name, values, _) in enumerate(steps):
        parameters = (f"{key}={value:{'e' if isinstance(value, float) else 'd'}}" for key, value in enumerate(values))
        lines.append(f"{name} l{i} 1 1 b{i} b{i + 1} {' '.join(parameters)}")
    net = ncnn.Net()
    net.opt = option
    with tempfile.NamedTemporaryFile() as weights:
        weights.write(b"".join(array.astype(np.float32).tobytes() for step in steps for array in step[2]))
        weights.flush()
        if net.load_param_mem("\n".join(lines)) or net.load_model(weights.name):
            raise RuntimeError(f"ncnn cannot load {lines}")
    return net


def way_of(p: Problem, steps: list[Step], pack: int, f16_arithmetic: bool) -> Way | None:
    option, plain = ncnn.Option(), ncnn.Option()
    option.num_threads = plain.num_threads = 1
    option.blob_allocator = option.workspace_allocator = POOL
    option.use_fp16_storage = option.use_fp16_packed = p.is_f16
    option.use_fp16_arithmetic = f16_arithmetic
    option.use_bf16_storage = False
    net = prepare([ADD, IDLE, *steps], option)
    _, add, idle, *layers = net.layers()
    if pack > 1 and not all(layer.support_packing for layer in layers):
        return None
    # As a Net does, cast around a layer that has no F16.
    casts = p.is_f16 and not all(layer.support_fp16_storage for layer in layers)
    if casts and p.layer != "lrn":
        return None
    inputs: list[Any] = []
    blob, wide = ncnn.Mat(), ncnn.Mat()

    def load() -> None:
        nonlocal blob
        inputs.clear()
        for values in p.inputs:
            mat = ncnn.Mat(p.channels, len(values)) if p.is_rows else ncnn.Mat(p.shape[2], 1, p.channels)
            view, cast, packed = np.asarray(mat), ncnn.Mat(), ncnn.Mat()
            view[...] = values.reshape(view.shape)
            if p.is_f16:
                ncnn.cast_float32_to_float16(mat, cast, plain)
            ncnn.convert_packing(cast if p.is_f16 else mat, packed, pack, plain)
            inputs.append(packed)
        blob = inputs[0].clone(POOL)

    def calls(add: Any, layers: list[Any]) -> None:
        if len(inputs) > 1:
            add.forward(inputs, [blob], option)
        for layer in layers:
            layer.forward_inplace(blob, option)

    def run_with_casts() -> None:
        ncnn.cast_float16_to_float32(blob, wide, option)
        layers[0].forward_inplace(wide, option)
        ncnn.cast_float32_to_float16(wide, blob, option)

    def result() -> Array:
        unpacked, cast = ncnn.Mat(), ncnn.Mat()
        ncnn.convert_packing(blob, unpacked, 1, plain)
        if p.is_f16:
            ncnn.cast_float16_to_float32(unpacked, cast, plain)
        net.clear()
        return np.array(cast if p.is_f16 else unpacked)

    name = f"{steps[0][0]}, packs of {pack}{', fp16_arithmetic' * f16_arithmetic}"
    run = run_with_casts if casts else partial(calls, add, layers)
    return Way(name, load, run, partial(calls, idle, [idle] * len(layers)), result)


def ways(p: Problem) -> Iterator[Way]:
    if not ncnn.cpu_support_arm_asimdhp():
        raise RuntimeError("ncnn did not detect FP16")
    norms = [norm_of(p)]
    if p.layer == "instance":
        norms.append(("GroupNorm", [p.channels, p.channels, p.epsilon, 1], [p.gamma, p.beta]))
    if p.layer == "batch":
        norms.append(("Scale", [p.channels, 1], list(p.folded)))
    packed_axis = p.shape[0 if p.is_rows else 1]
    for norm in norms:
        for f16_arithmetic in (False, True)[: 1 + p.is_f16]:
            # A Net makes packs of 8 only for F16 arithmetic.
            for pack in (pack for pack in (1, 4, 8)[: 2 + f16_arithmetic] if packed_axis % pack == 0):
                steps = [norm, ACTIVATIONS[p.activation]] if p.activation else [norm]
                if way := way_of(p, steps, pack, f16_arithmetic):
                    yield way
