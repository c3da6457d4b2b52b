"""The functions under autograd and torch.compile, against PyTorch in float64."""

import itertools
import math

import normkit
import normkit.torch
import pytest
import torch
import torch.nn.functional as F
from layers import LAYERS, call
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

SHAPE = (3, 4, 5, 6)
ARRAY = torch.ones(2, 4).numpy()


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)
    torch.compiler.reset()


class Operators(TorchDispatchMode):
    """Has the functions go through their operators, and lists those calls."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.calls += [(function, args)] * (function.namespace == "normkit")
        return function(*args, **(kwargs or {}))


def as_operators(function):
    def watched(*tensors):
        with Operators():
            return function(*tensors)

    return watched


WAYS = {
    "eager": lambda function: function,
    "compiled": lambda function: torch.compile(function, backend="aot_eager", fullgraph=True),
}


def differentiate(function, tensors, dtype=None, weighs=True):
    """The results, and the gradients of a sum of them."""
    tensors = [each.detach().to(dtype).requires_grad_() for each in tensors]
    results = function(*tensors)
    results = results if isinstance(results, tuple) else (results,)
    loss = sum((y * torch.arange(y.numel()).view(y.shape).sin() if weighs else y).sum() for y in results)
    return [*results, *torch.autograd.grad(loss, tensors, materialize_grads=True)]


def assert_like(ours, reference, tensors, tolerance=1e-4, **keywords):
    actual, right = (
        differentiate(ours, tensors, **keywords),
        differentiate(reference, tensors, torch.float64, **keywords),
    )
    assert_close(actual, right, rtol=tolerance, atol=tolerance, check_dtype=False)


def plain(layer):
    """A function of a library, the input and the parameters; and those tensors."""
    name, arguments = LAYERS[layer](SHAPE)
    arguments = [torch.from_numpy(each) if hasattr(each, "dtype") else each for each in arguments]
    places = [
        index for index, each in enumerate(arguments) if torch.is_tensor(each) and (layer != "batch" or index > 1)
    ]

    def function(library, x, *parameters, **keywords):
        given = [each.to(x.dtype) if torch.is_tensor(each) else each for each in arguments]
        for place, parameter in zip(places, parameters):
            given[place] = parameter
        return getattr(library, name)(x, *given, **keywords)

    return function, [arguments[place] for place in places]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("layer", LAYERS)
def test_every_layer(layer, way):
    function, parameters = plain(layer)
    x = torch.randn(SHAPE)
    views = [x, x.contiguous(memory_format=torch.channels_last), x.mT.contiguous().mT, torch.randn(*SHAPE, 2)[..., 0]]
    for view, weighs in itertools.product(views, [True, False]) if way == "eager" else [(x, True)]:
        ours = WAYS[way](lambda *tensors: function(normkit, *tensors, activation="silu"))
        assert_like(
            ours, lambda x, *rest: F.silu(function(F, x.contiguous(), *rest)), [view, *parameters], weighs=weighs
        )


@pytest.mark.parametrize(("layer", "way"), [("layer", "eager"), ("layer", "compiled"), ("local_response", "eager")])
def test_on_opencl(layer, way, monkeypatch):
    function, parameters = plain(layer)
    backends = []
    run = normkit.torch._layers.run

    def watched(name, arguments):
        backends.append(arguments.get("backend"))
        return run(name, arguments)

    monkeypatch.setattr(normkit.torch._layers, "run", watched)
    ours = WAYS[way](lambda *tensors: function(normkit, *tensors, backend="opencl"))
    assert_like(ours, lambda *tensors: function(F, *tensors), [torch.randn(SHAPE), *parameters])
    assert backends == ["opencl", "opencl"]


@pytest.mark.parametrize(
    "activation", ["relu", "relu6", "hardtanh", "leaky_relu", "elu", "softplus", "hardswish", "gelu"]
)
def test_activations(activation):
    tensors = [torch.randn(SHAPE), 3 * torch.randn(4), torch.randn(4)]
    assert_like(
        lambda *tensors: normkit.group_norm(tensors[0], 2, *tensors[1:], activation=activation),
        lambda *tensors: getattr(F, activation)(F.group_norm(tensors[0], 2, *tensors[1:])),
        tensors,
    )


def fused(gate_first):
    def ours(x, weight, bias, input_bias, residual, gate, after):
        total = torch.empty_like(x)
        streams = {"input_bias": input_bias, "residual": residual, "gate": gate, "residual_after": after}
        options = {"gate_first": gate_first, "unit_offset": True, "activation": "tanh"}
        return normkit.layer_norm(x, 6, weight, bias, sum_out=total, **streams, **options), total

    def reference(x, weight, bias, input_bias, residual, gate, after):
        total = x + input_bias + residual
        y = F.layer_norm(total * F.silu(gate) if gate_first else total, [6]) * (1 + weight) + bias
        return torch.tanh((y if gate_first else y * F.silu(gate)) + after), total

    shapes = [SHAPE, (3, 1, 1, 6), (6,), (4, 1, 6), SHAPE, SHAPE, SHAPE]
    return ours, reference, [torch.randn(shape) for shape in shapes]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("gate_first", [False, True])
def test_every_operand(gate_first, way):
    ours, reference, tensors = fused(gate_first)
    assert_like(WAYS[way](ours), reference, tensors)
    assert_like(WAYS[way](lambda *each: ours(*each)[1]), lambda *each: reference(*each)[1], tensors)


def test_each_operand_alone():
    ours, reference, tensors = fused(False)
    for index, tensor in enumerate(tensors):

        def with_only(function, index=index):
            return lambda x: function(
                *[x if place == index else each.to(x.dtype) for place, each in enumerate(tensors)]
            )[0]

        assert_like(with_only(ours), with_only(reference), [tensor])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("has_bias", [False, True])
def test_a_residual_stream_in_place(has_bias, way):
    def ours(x, stream, weight, bias):
        stream = stream.clone()
        for _ in range(3):
            x = normkit.rms_norm(x, 6, weight, input_bias=bias if has_bias else None, residual=stream, sum_out=stream)
        return x, stream

    def reference(x, stream, weight, bias):
        for _ in range(3):
            stream = x + has_bias * bias + stream
            x = F.rms_norm(stream, [6], weight, 2**-23)
        return x, stream

    assert_like(WAYS[way](ours), reference, [torch.randn(SHAPE), torch.randn(SHAPE), torch.randn(6), torch.randn(6)])


@pytest.mark.parametrize("way", WAYS)
def test_global_response_and_other_norms(way):
    def reference(x, weight, bias):
        x = F.gelu(x)
        norms = x.norm(dim=(2, 3), keepdim=True)
        return weight[:, None, None] * x * norms / (norms.mean(1, keepdim=True) + 1e-6) + bias[:, None, None] + x

    ours = WAYS[way](lambda *tensors: normkit.global_response_norm(*tensors, input_activation="gelu"))
    assert_like(ours, reference, [torch.randn(SHAPE), torch.randn(4), torch.randn(4)])
    for p, dim in [(1, None), (math.inf, -1)]:
        ours = WAYS[way](lambda x, p=p, dim=dim: normkit.normalize(x, p, dim))
        assert_like(ours, lambda x, p=p, dim=dim: F.normalize(x, p, dim), [torch.randn(SHAPE)])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["batch_norm", "instance_norm"])
def test_running_statistics_move_once(name, way):
    ours, theirs = [torch.zeros(4), torch.ones(4)], [torch.zeros(4).double(), torch.ones(4).double()]
    assert_like(
        WAYS[way](lambda x: getattr(normkit, name)(x, *ours, None, None, True)),
        lambda x: getattr(F, name)(x, *theirs, None, None, True),
        [torch.randn(SHAPE)],
    )
    assert_close(ours, theirs, check_dtype=False)


def test_mixed_precision_and_autocast():
    x, stream = torch.randn(SHAPE).bfloat16().requires_grad_(), torch.randn(SHAPE, requires_grad=True)
    weight = torch.nn.Parameter(torch.randn(6))
    with torch.autocast("cpu"):
        y = normkit.layer_norm(x, 6, weight, residual=stream)
    assert y.dtype == torch.bfloat16
    gradients = [
        torch.autograd.grad(each.sum(), [x, stream, weight]) for each in (y, F.layer_norm(x + stream, [6], weight))
    ]
    assert_close(*gradients)


def test_a_far_mean():
    tensors = [3e4 + torch.randn(SHAPE), torch.randn(6)]
    assert_like(lambda x, w: normkit.layer_norm(x, 6, w), lambda x, w: F.layer_norm(x, [6], w), tensors)


def test_inductor_with_changing_sizes():
    def block(library, x, weight):
        return library.group_norm(library.layer_norm(x.sin(), x.shape[-1:]), 2, weight).cos()

    compiled = torch.compile(lambda *tensors: block(normkit, *tensors), fullgraph=True, dynamic=True)
    for shape in [(2, 4, 9), (3, 4, 5)]:
        assert_like(compiled, lambda *tensors: block(F, *tensors), [torch.randn(shape), torch.randn(4)])


def written(x, frame):
    scales, out = torch.empty(*SHAPE[:-1], 2), torch.empty_like(x, dtype=torch.float16)
    codes = normkit.rms_norm(x, 6, scales_out=scales)
    normkit.layer_norm(codes, 6, input_scale=x[0, 0, 0].abs(), out=out)
    small = normkit.group_norm(x, 2, output_scale=0.1, output_zero_point=3, out_dtype="uint8")
    return codes, scales, out, small, normkit.normalize_pixels(frame, [0.4, 0.5, 0.6], 0.2, flip_channels=True)


def test_integers_and_written_arguments_compile():
    tensors = [torch.randn(SHAPE), torch.randint(256, (5, 7, 4), dtype=torch.uint8)]
    with torch.inference_mode():
        assert_close(WAYS["compiled"](written)(*tensors), written(*tensors), rtol=0, atol=0)


def test_opcheck():
    x, ones = torch.randn(SHAPE), torch.ones(4)
    with Operators() as mode:
        for layer in ["batch", "instance", "group", "rms", "local_response", "normalize"]:
            function, parameters = plain(layer)
            differentiate(lambda *tensors, function=function: function(normkit, *tensors), [x, *parameters])
        differentiate(*fused(False)[::2])
        differentiate(normkit.global_response_norm, [x, ones, ones])
        normkit.batch_norm(x.clone().requires_grad_(), 0 * ones, 1 * ones, training=True)
        normkit.rms_norm(x, 6, scales_out=torch.empty(*SHAPE[:-1], 2))
        normkit.normalize_pixels(torch.ones(5, 7, 4, dtype=torch.uint8), 0.5, 0.2)
    assert len({operator for operator, _ in mode.calls}) == 17
    for operator, arguments in mode.calls:
        if "backward" in operator.name():
            arguments = [each.detach() if torch.is_tensor(each) else each for each in arguments]
        torch.library.opcheck(operator, tuple(arguments))


@pytest.mark.parametrize("layer", ["group", "layer", "rms", "normalize"])
def test_a_compiler_is_told_the_right_strides(layer):
    for shape, order in itertools.product([SHAPE, (1, 4, 1, 6)], itertools.permutations(range(4))):
        x = torch.empty_permuted([2 * size for size in shape], order).normal_()
        for view in [x[: shape[0], :4, : shape[2], :6], x[::2, ::2, ::2, ::2], x[::2, ::2, ::2, ::2].clone()]:
            real = call(normkit, layer, view)
            with Operators():
                meta = call(normkit, layer, torch.empty_strided(shape, view.stride(), device="meta"))
            assert all(size == 1 or a == b for size, a, b in zip(shape, real.stride(), meta.stride())), view.stride()


@pytest.mark.parametrize("way", [WAYS["eager"], as_operators])
def test_a_second_derivative_is_an_error(way):
    x = torch.randn(SHAPE, requires_grad=True)
    y = way(lambda x: normkit.layer_norm(x, 6))(x)
    (gradient,) = torch.autograd.grad(y[..., 0].sum(), x, create_graph=True)
    assert_close(gradient, torch.autograd.grad(F.layer_norm(x, [6])[..., 0].sum(), x)[0])
    with pytest.raises(RuntimeError, match="no second derivative"):
        (gradient.square().sum() + x.sum()).backward()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forward_mode_is_an_error():
    x = torch.randn(4)
    with Operators() as mode:
        normkit.layer_norm(x, 4)
    operator, arguments = mode.calls[0]
    for function in [lambda x: normkit.layer_norm(x, 4), lambda x: operator(x, *arguments[1:])[0]]:
        with forward_ad.dual_level():
            normkit.layer_norm(x, 4)
            with pytest.raises(RuntimeError, match="forward-mode tangent"):
                function(forward_ad.make_dual(x, x))
        with pytest.raises(RuntimeError, match="forward-mode tangent"):
            torch.func.jvp(function, (x,), (x,))


@pytest.mark.parametrize("way", [WAYS["eager"], as_operators])
@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda x, w: normkit.layer_norm(x, 4, w, out=x), "cannot record layer_norm with out="),
        (lambda x, w: normkit.layer_norm(x, 4, out=w * x), "out requires grad"),
        (lambda x, w: normkit.layer_norm(x.to(torch.int8), 4, w), "no gradients through integers"),
        (lambda x, w: normkit.layer_norm(x, 4, w, out_dtype="int8", output_scale=1), "no gradients through integers"),
        (lambda x, w: normkit.batch_norm(x, w, w), "running_mean requires grad"),
        (lambda x, w: normkit.layer_norm(ARRAY, 4, w), "input must be a tensor"),
    ],
)
def test_what_autograd_cannot_record_is_an_error(function, text, way):
    x = torch.ones(2, 4)
    with pytest.raises(RuntimeError, match=text):
        way(function)(x, torch.ones(4, requires_grad=True))
    assert (x == 1).all()


@pytest.mark.parametrize("way", [WAYS["eager"], as_operators])
@pytest.mark.parametrize("name", ["input", "weight", "gate"])
def test_a_saved_tensor_that_changed_is_noticed(name, way):
    tensors = {"input": torch.randn(4), "weight": torch.randn(4), "gate": torch.randn(4)}
    y = way(lambda bias: normkit.layer_norm(normalized_shape=4, bias=bias, **tensors))(
        torch.ones(4, requires_grad=True)
    )
    tensors[name] += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_statistics_that_training_moved_meanwhile():
    x, mean, variance = torch.randn(SHAPE, requires_grad=True), torch.zeros(4), torch.ones(4)
    y = normkit.batch_norm(x, mean, variance, eps=0)
    normkit.batch_norm(9 * x.detach(), mean, variance, training=True)
    assert_close(torch.autograd.grad(y.sum(), x)[0], torch.ones(SHAPE))


def test_gradients_that_have_no_memory_or_are_sparse():
    x, rows = torch.randn(4, 6, requires_grad=True), torch.tensor([1, 2])
    assert not torch.autograd.grad(normkit.layer_norm(x, 6).sgn().sum(), x)[0].any()
    ours = F.embedding(rows, normkit.layer_norm(x, 6), sparse=True)
    assert_close(*(torch.autograd.grad(y.sin().sum(), x) for y in (ours, F.layer_norm(x, [6])[rows])))


def test_a_result_can_be_changed_in_place():
    assert_like(lambda x: normkit.layer_norm(x, 6).relu_(), lambda x: F.layer_norm(x, [6]).relu(), [torch.randn(SHAPE)])
