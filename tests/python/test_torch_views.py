"""Random calls on random views of every kind of array, against PyTorch in float64. A failure's id is its seed."""

import math
from random import Random

import ml_dtypes
import normkit
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from foreign import Foreign, Legacy

CALLS_PER_SEED = 150
NUMPY_TYPES = {torch.float32: np.float32, torch.float16: np.float16, torch.bfloat16: ml_dtypes.bfloat16}
INTEGERS = [torch.int8, torch.uint8, torch.int16]


class View:
    """Random strides over random memory, as an array of a random library."""

    def __init__(self, random, shape, dtype, *, is_written=False, is_positive=False):
        kinds = ["torch"] * 4 + ["negated", "numpy", "reversed"]
        self.kind = random.choice(kinds + (["foreign", "legacy"] if dtype != torch.bfloat16 else []))
        self.shape, self.strides, self.offset = shape, [0] * len(shape), random.randrange(3)
        axes = list(range(len(shape)))
        order = random.choice([axes, axes[:1] + axes[2:] + axes[1:2], random.sample(axes, len(axes))])
        size = random.choice([1, 1, 1, 2])
        for axis in reversed(order):
            if shape[axis] == 1 and random.random() < 0.5:
                self.strides[axis] = random.randrange(50)
            elif is_written or random.random() < 0.95:
                self.strides[axis] = size
                size = size * shape[axis] + random.choice([0, 0, 0, 3])
        generator = torch.Generator().manual_seed(random.getrandbits(32))
        values = torch.randn(self.offset + size, generator=generator)
        values = 0.5 + values**2 if is_positive else values
        values = values if dtype.is_floating_point else (30 * values).int()
        self.memory = (-values if self.kind == "negated" else values).to(dtype)
        self.original = self.memory.clone()
        self.array = self.make_array()

    def __repr__(self):
        return f"{self.kind} {self.memory.dtype} {self.shape} {self.strides}"

    def over(self, memory):
        return memory.as_strided(self.shape, self.strides, self.offset)

    def make_array(self):
        tensor = self.over(self.memory)
        if self.kind in ("torch", "negated"):
            return tensor if self.kind == "torch" else torch._neg_view(tensor)
        array = (
            tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
            if tensor.dtype == torch.bfloat16
            else tensor.numpy()
        )
        return {"numpy": np.asarray, "reversed": np.flip, "foreign": Foreign, "legacy": Legacy}[self.kind](array)

    def is_unchanged(self, *, inside=True):
        changed = self.memory != self.original
        if not inside:
            self.over(changed).fill_(False)
        return not changed.any()


def widened(array):
    if torch.is_tensor(array):
        return array.double().contiguous()
    return torch.from_numpy((array.array if isinstance(array, Foreign) else array).astype(np.float64, order="C"))


def assert_right(array, right, dtype, magnitude=1):
    rounding = 0 if dtype == torch.float32 else torch.finfo(dtype).eps
    torch.testing.assert_close(widened(array), right, rtol=1e-5 + rounding, atol=1e-5 * magnitude + rounding * 1e-2)


def choose_call(random, shape):
    """A function, its arguments after the input, and those of them that it updates. There is no weight or bias."""
    last = shape[random.randrange(len(shape)) :]
    names = ["layer_norm", "rms_norm", "normalize", "group_norm", "batch_norm", "global_response_norm"]
    name = random.choice(names + (["instance_norm", "local_response_norm"] if len(shape) > 2 else []))
    if name in ("layer_norm", "rms_norm"):
        return name, {"normalized_shape": last, "eps": 0.1}, []
    if name == "normalize":
        dim = random.sample(range(len(shape)), random.randint(1, len(shape)))
        return name, {"p": random.choice([1, 2, math.inf]), "dim": dim, "eps": 0.1}, []
    if name == "local_response_norm":
        return name, {"size": random.randint(1, 4), "alpha": 0.7}, []
    if name == "global_response_norm":
        return name, {"weight": floats(random, shape[1:2]), "bias": floats(random, shape[1:2]), "eps": 0.1}, []
    if name == "group_norm":
        groups = random.choice([count for count in range(1, 5) if shape[1] % count == 0])
        return name, {"num_groups": groups, "eps": 0.1}, []
    is_training = random.random() < 0.5 and math.prod(shape[2:]) > 1
    running = [floats(random, shape[1:2], is_written=is_training, is_positive=True) for _ in range(2)]
    mode = {"training" if name == "batch_norm" else "use_input_stats": is_training, "momentum": 0.25, "eps": 0.1}
    return name, {"running_mean": running[0], "running_var": running[1], **mode}, running * is_training


def floats(random, shape, **keywords):
    return View(random, shape, random.choice(list(NUMPY_TYPES)), **keywords)


def broadcasting(random, shape):
    return tuple(random.choice([1, size]) for size in shape)


def choose_parameters(random, name, shape, given):
    """Those of `weight` and `bias` that the call is to have."""
    if name in ("layer_norm", "rms_norm"):
        shapes = [given["normalized_shape"], broadcasting(random, shape)]
    elif name == "group_norm" or given.get("use_input_stats"):
        shapes = [shape[1:2], shape[:2], (given.get("num_groups", shape[1]),)]
    else:
        shapes = [shape[1:2]]
    names = {"rms_norm": ["weight"], "normalize": []}.get(name, ["weight", "bias"])
    return {each: floats(random, random.choice(shapes)) for each in names if random.random() < 0.7}


def choose_streams(random, shape, dtype):
    """Those of the fused neighbours that the call is to have."""
    shapes = {
        "input_bias": broadcasting(random, shape)[random.randrange(len(shape)) :],
        "residual": shape,
        "gate": shape,
    }
    shapes = {**(shapes if dtype.is_floating_point else {}), "residual_after": shape}
    streams = {name: floats(random, sizes) for name, sizes in shapes.items() if random.random() < 0.3}
    if {"input_bias", "residual"} & streams.keys() and random.random() < 0.5:
        streams["sum_out"] = View(random, shape, type_of_sum(dtype, streams), is_written=True)
    return streams


def type_of_sum(dtype, streams):
    return torch.float32 if "residual" in streams and streams["residual"].memory.dtype != dtype else dtype


def global_response_norm(x, weight, bias, eps):
    planes = x.reshape(*x.shape[:2], -1)
    norms = planes.norm(dim=2, keepdim=True)
    factors = weight[:, None] * norms / (norms.mean(1, keepdim=True) + eps)
    return (planes * factors + bias[:, None] + planes).reshape(x.shape)


def lined_up(name, parameter, shape):
    if name in ("layer_norm", "rms_norm"):
        return parameter
    per_channel = parameter.repeat_interleave(shape[1] // parameter.shape[-1], -1)
    return per_channel.reshape(-1, shape[1], *[1] * (len(shape) - 2))


def compute(name, x, given, fused, sum_type):
    """The sum, the result before the activation, and the contract's M. It updates the running statistics."""
    total = (x.float() + fused.get("input_bias", x * 0).float() + fused.get("residual", x * 0).float()).to(sum_type)
    gate = F.silu(fused["gate"]) if "gate" in fused else torch.tensor(1)
    before, after = (gate, torch.tensor(1)) if fused.get("gate_first") else (1, gate)
    y = getattr(F, name, global_response_norm)(total.double() * before, **given)
    weight, bias = (lined_up(name, fused[key], x.shape) if key in fused else None for key in ("weight", "bias"))
    weight = 1 if weight is None else weight + fused["unit_offset"]
    terms = [weight * after, (0 if bias is None else bias) * after, fused.get("residual_after", torch.tensor(0))]
    return total.double(), y * terms[0] + terms[1] + terms[2], max(1, *(float(term.abs().max()) for term in terms))


def strides_that_count(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride()) if size > 1]


def check_strides(name, x, given, y):
    x = x if x.is_floating_point() else torch.empty_strided(x.shape, x.stride())
    if name == "layer_norm":
        assert y.stride() == F.layer_norm(x, given["normalized_shape"]).stride()
    elif name == "rms_norm":
        assert strides_that_count(y) == strides_that_count(F.rms_norm(x, given["normalized_shape"]))
    elif x.ndim == 4 and x.is_contiguous(memory_format=torch.channels_last) and min(x.shape) > 1:
        assert y.is_contiguous(memory_format=torch.channels_last)


def check_refusal(random, function, x, keywords, views):
    """Spoils one argument."""
    name = random.choice(["out", *(name for name, each in keywords.items() if hasattr(each, "shape"))])
    dtype = next((view.memory.dtype for view in views if view.array is keywords[name]), None)
    dtype = dtype or (torch.int8 if "scales_out" in keywords else torch.float32)
    spoilt = View(random, (*x.shape, 97), dtype, is_written=True)
    with pytest.raises(ValueError, match=f"{name} has shape"):
        function(x, **{**keywords, name: spoilt.array})
    assert all(view.is_unchanged() for view in [*views, spoilt])


def choose_output(random, name, x, may_be_integer):
    """`out`, if any, and the keywords that go with its type."""
    shape, dtype = x.shape, x.memory.dtype
    destination = random.choice(["new", "new", "other", "input" if 0 not in x.strides else "new"])
    out = x if destination == "input" else None
    if destination == "other":
        types = [dtype] if name == "local_response_norm" else [*NUMPY_TYPES, *INTEGERS * may_be_integer]
        out = View(random, shape, random.choice(types), is_written=True)
    if may_be_integer and (not out or out.memory.dtype == torch.int8) and random.random() < 0.25:
        blocks = random.choice([1, shape[-1]])
        return {"out": out, "scales_out": View(random, (*shape[:-1], blocks), torch.float32, is_written=True)}
    if out and not out.memory.is_floating_point():
        return {"out": out, "output_scale": 0.25, "output_zero_point": 9}
    return {"out": out}


def check_result(y, right, magnitude, output, dtype):
    if "scales_out" in output:
        scales = output["scales_out"]
        largest = right.reshape(*scales.shape, -1).abs().amax(-1)
        assert_right(widened(scales.array) * 127, largest, torch.float32, magnitude)
        step, codes = widened(scales.array).repeat_interleave(right.shape[-1] // scales.shape[-1], -1), widened(y)
    elif "output_scale" in output:
        step, codes = 0.25, widened(y) - 9
        right = right.clamp((torch.iinfo(dtype).min - 9) * step, (torch.iinfo(dtype).max - 9) * step)
    else:
        assert_right(y, right, dtype if dtype.is_floating_point else torch.float32, magnitude)
        return
    assert ((codes * step - right).abs() <= step / 2 + 1e-5 * (magnitude + right.abs())).all()


def check_call(random, backend):
    shape = tuple(random.choice([1, 1, 2, 3, 4]) for _ in range(random.randint(2, 5)))
    name, given, updated = choose_call(random, shape)
    if name == "group_norm" and math.prod(shape) == given["num_groups"]:
        return  # PyTorch refuses one value for each group.
    fuses = name not in ("local_response_norm", "global_response_norm")
    dtype = random.choice([torch.float32, *NUMPY_TYPES, *[random.choice(INTEGERS)] * fuses])
    x = View(random, shape, dtype, is_written=random.random() < 0.7)
    fused = {}
    if fuses:
        fused = choose_parameters(random, name, shape, given) | choose_streams(random, shape, dtype)
        fused |= {flag: random.random() < 0.5 for flag in ("gate_first", "unit_offset")}
    output = choose_output(random, name, x, fuses)
    chosen = {**given, **fused, **output, "activation": random.choice([None, "tanh"]), "backend": backend}
    chosen |= {} if dtype.is_floating_point else {"input_scale": 0.125}
    views = [each for each in [x, *chosen.values()] if isinstance(each, View)]
    keywords = {key: each.array if isinstance(each, View) else each for key, each in chosen.items()}
    print(name, x, chosen)

    wide = {key: widened(each.array) if isinstance(each, View) else each for key, each in chosen.items()}
    sum_type = type_of_sum(dtype, fused) if dtype.is_floating_point else torch.float32
    values = widened(x.array) * chosen.get("input_scale", 1)
    total, right, magnitude = compute(
        name, values, *({key: wide[key] for key in part} for part in (given, fused)), sum_type
    )
    check_refusal(random, getattr(normkit, name), x.array, keywords, views)
    y = getattr(normkit, name)(x.array, **keywords)

    out = output["out"]
    check_result(y, right.tanh() if chosen["activation"] else right, magnitude, output, (out or x).memory.dtype)
    for key, each in given.items():
        if each in updated:
            assert_right(each.array, wide[key], each.memory.dtype)
    assert "sum_out" not in fused or torch.equal(widened(fused["sum_out"].array), total)
    written = [out, fused.get("sum_out"), output.get("scales_out"), *updated]
    assert all(view.is_unchanged(inside=view not in written) for view in views)
    if out:
        assert y is out.array
    elif torch.is_tensor(y):
        check_strides(name, x.array, given, y)


@pytest.mark.parametrize("seed", range(20))
def test_random_views(seed):
    random = Random(seed)
    for _ in range(CALLS_PER_SEED):
        check_call(random, "cpu")


def test_random_views_on_opencl():
    """Few, because most of them have a program to build."""
    random = Random(-1)
    for _ in range(10):
        check_call(random, "opencl")
