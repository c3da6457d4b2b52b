"""Draws random workloads, with a lean towards the sizes at which kernels tend to stumble."""

from __future__ import annotations

import math
from dataclasses import replace
from random import Random

from common.case import Case

FLOATS = ("f32", "f32", "f32", "f16", "f16", "bf16")
QUANTIZED = ("s8", "u8")
SMOOTH_ACTIVATIONS = ("silu", "gelu", "tanh")
ACTIVATIONS = ("relu", "relu6", "leaky_relu", *SMOOTH_ACTIVATIONS)

OVER_CHANNELS = ("layer", "rms", "l2")
WITH_FUSIONS = ("batch", "training", "instance", "group", *OVER_CHANNELS)
CENTRED = ("training", "instance", "group", "layer")
OTHERS = ("meanstddev", "lrn", "lrn", "fold", "yuv", "activation", "multiply")
LAYERS = (*WITH_FUSIONS, *WITH_FUSIONS, *OTHERS, "lrn-ex")


def log_uniform(random: Random, low: float, high: float) -> int:
    return round(math.exp(random.uniform(math.log(low), math.log(high))))


def draw_extent(random: Random, awkward: tuple[int, ...], high: int) -> int:
    """An awkward size, a power of two or any size, each as often."""
    power = 2 ** random.randint(2, int(math.log2(high)))
    return random.choice((random.choice(awkward), power, log_uniform(random, 2, high)))


def draw_rows(random: Random, case: Case, elements: int) -> None:
    width = draw_extent(random, (3, 24, 32, 48, 96, 100, 128, 384, 768, 1152), 16384)
    case.shape = [max(1, elements // width), width]
    if case.layer in OVER_CHANNELS and case.shape[0] >= 8 and random.random() < 0.2:
        heads = random.choice((1, 4, 8))
        case.shape = [1, case.shape[0] // heads, heads, width]
        case.options["stride"] = random.choice((3 * heads * width, 2 ** (heads * width).bit_length()))


def draw_image(random: Random, case: Case, elements: int) -> None:
    channels = draw_extent(random, (3, 3, 12, 24, 96, 320, 960), 2048)
    if case.layer == "group":
        size = random.choice((2, 4, 8, 10, 16, 20, 30, log_uniform(random, 1, 128)))
        case.options["groups"] = groups = random.choice((1, 2, 8, 32, 32, log_uniform(random, 1, 64)))
        channels = groups * size
    if case.layer == "fold":
        # Depthwise weights. With fewer channels only the call itself would be timed.
        side = random.choice((3, 3, 5, 7))
        case.shape = [1, log_uniform(random, 512, 4096), side, side]
        return
    positions = max(4, elements // channels)
    axes = 2 if case.layer.startswith("lrn") else random.choice((1, 2, 2, 2, 2, 3))
    largest = max(2, round(positions ** (1 / axes)))
    side = random.choice((largest, largest, 2 ** int(math.log2(largest)), min(largest, random.choice((3, 7, 7, 14)))))
    case.shape = [max(1, positions // side**axes), channels] + [side] * axes


def draw_fusions(random: Random, case: Case) -> None:
    if random.random() < 0.4:
        case.options["act"] = random.choice(ACTIVATIONS)
    if random.random() < 0.15:
        case.type = random.choice(QUANTIZED)
    elif random.random() < 0.25:
        case.options["add"] = random.choice(("before", "sum", "after"))
    if random.random() < 0.12:
        case.options["out"] = random.choice(("f32", "f16", *QUANTIZED))
    if case.type in ("f16", "bf16") and random.random() < 0.5:
        case.options["ptype"] = case.type
    if case.type == "f32" and case.layer in CENTRED and random.random() < 0.15:
        case.options["mean"] = random.choice((5, 1000))


def draw_window(random: Random, case: Case) -> None:
    case.options["window"] = random.choice(("channels", "channels", "width", "plane"))
    case.options["size"] = random.choice((3, 5, 5, 7, 9))
    case.options["beta"] = random.choice((0.75, 0.75, 0.5, 1, 0.6))


def draw(seed: int, index: int) -> Case:
    """It depends on the arguments alone, so longer lists include shorter ones."""
    random = Random(f"native {seed} {index}")
    layer = random.choice(LAYERS)
    layouts = ("rows",) if layer == "meanstddev" else ("nchw", "nhwc", *["rows", "rows"] * (layer in OVER_CHANNELS))
    case = Case("random", layer, [], random.choice(layouts), random.choice(FLOATS))
    elements = log_uniform(random, 30e3, 1.5e6)
    (draw_rows if case.layout == "rows" else draw_image)(random, case, elements)
    if layer in WITH_FUSIONS:
        draw_fusions(random, case)
    elif layer.startswith("lrn"):
        draw_window(random, case)
    elif layer == "activation":
        case.options["act"] = random.choice(ACTIVATIONS)
    if layer == "l2":
        case.options["rule"] = "max_norm"
    return case


def vary(case: Case, seed: int) -> Case:
    """A model's workload at another width, and with other tokens or positions, of at most about 8 million elements."""
    random = Random(f"{seed} {case}")
    shape = list(case.shape)
    channels = -1 if case.layout == "rows" else 1
    unit = int(case.options.get("groups", 8))
    shape[channels] = unit * max(1, round(case.channels / unit * random.choice((0.625, 0.75, 1.25, 1.5))))
    free = [axis for axis in ((1,) if case.layout == "rows" else range(2, len(shape))) if axis != channels % len(shape)]
    if case.layer != "fold" and free:
        factor = min(random.uniform(0.4, 1.5), 8e6 / math.prod(shape)) ** (1 / len(free))
        for axis in free:
            shape[axis] = max(1, round(shape[axis] * factor))
    return replace(case, name=f"new-{case.name}", shape=shape)
