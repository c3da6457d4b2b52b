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
        self.memory = (-values if self.kind == "negated" else values).to(dtype)
        self.original = self.memory.clone()
        self.array = self.make_array()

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


def assert_right(array, right, dtype):
    rounding = 0 if dtype == torch.float32 else torch.finfo(dtype).eps
    torch.testing.assert_close(widened(array), right, rtol=1e-5 + rounding, atol=1e-5 + rounding * 1e-2)


def choose_call(random, shape, dtype):
    """A function, its arguments after the input, and those of them that it updates."""

    def vector(sizes, **keywords):
        return View(random, sizes, random.choice([dtype, torch.float32]), **keywords)

    def parameter(sizes):
        return vector(sizes) if random.random() < 0.7 else None

    channels, last = shape[1:2], shape[random.randrange(len(shape)) :]
    names = ["layer_norm", "rms_norm", "normalize", "group_norm", "batch_norm"]
    name = random.choice(names + (["instance_norm", "local_response_norm"] if len(shape) > 2 else []))
    if name == "layer_norm":
        return name, [last, parameter(last), parameter(last), 0.1], []
    if name == "rms_norm":
        return name, [last, parameter(last), 0.1], []
    if name == "normalize":
        return name, [2.0, random.sample(range(len(shape)), random.randint(1, len(shape)))], []
    if name == "local_response_norm":
        return name, [random.randint(1, 4), 0.7], []
    if name == "group_norm":
        groups = random.choice([count for count in range(1, 5) if shape[1] % count == 0])
        return name, [groups, parameter(channels), parameter(channels), 0.1], []
    is_training = random.random() < 0.5 and math.prod(shape[2:]) > 1
    running = [vector(channels, is_written=is_training, is_positive=True) for _ in range(2)]
    return name, [*running, parameter(channels), parameter(channels), is_training, 0.25, 0.1], running * is_training


def strides_that_count(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride()) if size > 1]


def check_strides(name, x, arguments, y):
    if name == "layer_norm":
        assert y.stride() == F.layer_norm(x, arguments[0]).stride()
    elif name == "rms_norm":
        assert strides_that_count(y) == strides_that_count(F.rms_norm(x, arguments[0]))
    elif x.ndim == 4 and x.is_contiguous(memory_format=torch.channels_last) and min(x.shape) > 1:
        assert y.is_contiguous(memory_format=torch.channels_last)


def check_refusal(random, function, x, arguments, keywords, views):
    """Spoils one argument."""
    spoilt, keywords = list(arguments), dict(keywords)
    vectors = [index for index, each in enumerate(arguments) if hasattr(each, "shape")]
    if vectors and random.random() < 0.7:
        spoilt[random.choice(vectors)] = np.ones(997, np.float32)
    else:
        views = [*views, View(random, (*x.shape, 2), torch.float32, is_written=True)]
        keywords["out"] = views[-1].array
    with pytest.raises(ValueError, match="has shape"):
        function(x, *spoilt, **keywords)
    assert all(view.is_unchanged() for view in views)


def check_call(random, backend):
    shape = tuple(random.choice([1, 1, 2, 3, 4]) for _ in range(random.randint(2, 5)))
    dtype = random.choice([torch.float32, *NUMPY_TYPES])
    name, given, updated = choose_call(random, shape, dtype)
    if name == "group_norm" and shape[0] * math.prod(shape[1:]) == given[0]:
        return  # PyTorch refuses one value for each group.
    destination = random.choice(["new", "new", "input", "other"])
    x = View(random, shape, dtype, is_written=destination == "input")
    out = x if destination == "input" else None
    if destination == "other":
        out_type = dtype if name == "local_response_norm" else random.choice(list(NUMPY_TYPES))
        out = View(random, shape, out_type, is_written=True)
    views = [each for each in [x, out, *given] if isinstance(each, View)]
    arguments = [each.array if isinstance(each, View) else each for each in given]
    keywords = {"out": out and out.array, "activation": random.choice([None, "tanh"]), "backend": backend}
    print(name, destination, keywords["activation"], [(each.kind, each.shape, each.strides) for each in views])

    wide = [widened(each.array) if isinstance(each, View) else each for each in given]
    right = getattr(F, name)(widened(x.array), *wide)
    check_refusal(random, getattr(normkit, name), x.array, arguments, keywords, views)
    y = getattr(normkit, name)(x.array, *arguments, **keywords)

    assert_right(y, right.tanh() if keywords["activation"] else right, (out or x).memory.dtype)
    for each, after in zip(given, wide):
        if each in updated:
            assert_right(each.array, after, each.memory.dtype)
    assert all(view.is_unchanged(inside=view is not out and view not in updated) for view in views)
    if out:
        assert y is out.array
    elif torch.is_tensor(y):
        check_strides(name, x.array, arguments, y)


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
