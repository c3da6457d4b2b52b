"""`normkit.torch.convert`: a converted module is its original in all but speed."""

import copy
import io
import pickle
import weakref

import hand_written
import normkit.torch
import pytest
import torch
from hand_written import IMAGES, LOOK_ALIKES, NORMS, ROWS, WIDTH, Activated, Rms, spelled
from torch import nn
from torch.autograd import forward_ad
from torch.nn.utils import parametrize, prune
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def pair(module):
    """The module with random tensors, and a converted copy."""
    for tensor in module.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_(0.5 + torch.rand_like(tensor))
    return module, normkit.torch.convert(copy.deepcopy(module))


def runs_normkit(module, x):
    module(x)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        module(x)
    names = {event.name for event in profile.events() if event.name.startswith("aten::")}
    return not any(word in name for name in names for word in ("norm", "mean", "rsqrt", "avg_pool"))


def assert_same(original, converted, x):
    right, y = original(x), converted(x)
    assert (y.dtype, y.stride(), y.requires_grad) == (right.dtype, right.stride(), right.requires_grad)
    tolerance = 2e-5 if x.dtype == y.dtype == torch.float32 else 5e-2
    assert_close(y, right, rtol=tolerance, atol=tolerance)
    assert_close(converted.state_dict(), original.state_dict(), rtol=tolerance, atol=tolerance)
    return y, right


def layouts(shape):
    x = torch.randn(shape)
    yield x
    yield torch.randn(shape[0] + 3, *shape[1:])  # The same layout, and so the same call.
    yield x.movedim(1, -1).contiguous().movedim(-1, 1)
    yield x.transpose(-1, -2).contiguous().transpose(-1, -2)
    yield torch.cat([x, x], -1)[..., : shape[-1]]
    if len(shape) > 2:
        yield x[:1].movedim(1, -1).contiguous().movedim(-1, 1)
        yield x[:1].expand(shape)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("name", NORMS)
def test_results_strides_and_statistics(name, training):
    make, shape, text = NORMS[name]
    original, converted = pair(make().train(training))
    assert normkit.torch.report(converted).replaced == {"": f"{type(original).__name__}: {text}"}
    assert isinstance(converted, type(original)) and repr(converted) == repr(original)
    with torch.no_grad():
        for x in layouts(shape):
            assert_same(original, converted, x)
            assert_same(original, converted, x)
            assert runs_normkit(converted, x) and not runs_normkit(original, x)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("name", NORMS)
def test_gradients_of_the_first_and_second_order(name, training):
    make, shape, _ = NORMS[name]
    modules = pair(make().train(training))
    for x in list(layouts(shape))[:5:2]:
        x.requires_grad_()
        weights = torch.randn(x.shape)
        results = reversed(assert_same(*modules, x))
        found = []
        for module, y in zip(modules, results):
            tensors = [x, *module.parameters()]
            first = torch.autograd.grad((y * weights).sum(), tensors, retain_graph=True, materialize_grads=True)
            (slope,) = torch.autograd.grad((y * weights).sum(), x, create_graph=True)
            penalty = slope.square().sum() + x.sum()
            found.append([first, torch.autograd.grad(penalty, tensors, materialize_grads=True)])
        assert_close(found[1], found[0], rtol=1e-3, atol=1e-3)
    assert runs_normkit(modules[1], x)


@pytest.mark.filterwarnings("ignore:Mismatch dtype")
@pytest.mark.parametrize("name", [name for name in NORMS if name != "local_response"])
def test_dtypes_and_autocast(name):
    make, shape, _ = NORMS[name]
    modules, x = pair(make().eval()), torch.randn(shape)
    with torch.inference_mode():
        with torch.autocast("cpu"):
            assert_same(*modules, x)
            assert_same(*modules, x.bfloat16())
        for dtype in (torch.bfloat16, torch.float16):
            assert_same(*(each.to(dtype) for each in modules), x.to(dtype))
            assert runs_normkit(modules[1], x.to(dtype))
        assert torch.equal(*(each.double()(x.double()) for each in modules))
        assert modules[1].to("meta")(x.double().to("meta")).is_meta


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_are_left_untouched(name):
    module = LOOK_ALIKES[name]()
    before = (type(module), dict(vars(module)), torch.get_rng_state().tolist())
    normkit.torch.convert(module)
    assert (type(module), vars(module), torch.get_rng_state().tolist()) == before
    assert not hand_written.LOG
    assert list(normkit.torch.report(module).left) == [""]


@pytest.mark.parametrize(
    "forward",
    [
        lambda s, x: s.rms(x) if x.dim() == 4 else x + 1,
        lambda s, x: x + 1 if s.training else s.rms(x),
        lambda s, x: x + 1 if x.size(0) == 3 else s.rms(x),
        lambda s, x: x * torch.rsqrt(x.square().sum(-1, True) / 32 + 1e-3),
    ],
)
def test_code_that_is_a_norm_only_sometimes(forward):
    original, converted = pair(spelled(forward, hand_written.Affine, (32,))())
    assert type(converted) is not type(original)
    for training in (False, True):
        for shape in [(2, 2, 2, 32), (3, 2, 2, 32), (2, 2, 32), (2, 2, 2, 5), (7, 2, 2, 32)]:
            assert_same(original.train(training), converted.train(training), torch.randn(shape))


@pytest.mark.parametrize(
    "change",
    [
        lambda m: setattr(m, "eps", 0.5),
        lambda m: setattr(m, "bias", None),
        lambda m: setattr(m, "weight", nn.Parameter(torch.arange(16.0)[::2])),
        lambda m: m.weight.data.mul_(2),
        lambda m: setattr(m, "activation", nn.Tanh()),
        lambda m: setattr(m.activation, "negative_slope", 0.3),
        lambda m: m.activation.register_forward_hook(lambda module, inputs, y: y + inputs[0]),
        lambda m: m.register_forward_pre_hook(lambda module, inputs: inputs[0] ** 2),
        lambda m: m.train(),
        lambda m: setattr(m.train(), "num_batches_tracked", None),
        lambda m: setattr(m.train().drop, "p", 1.0),
        lambda m: prune.l1_unstructured(m, "weight", 3),
        lambda m: parametrize.register_parametrization(m, "weight", nn.Sigmoid()),
    ],
)
def test_later_changes_take_effect(change):
    modules, x = pair(Activated(nn.LeakyReLU()).eval()), torch.randn(IMAGES)
    with torch.no_grad():
        assert_same(*modules, x)
        for module in modules:
            change(module)
        assert_same(*modules, x)
        assert_same(*modules, x)


def test_modules_of_one_class_keep_their_own_attributes():
    def forward(self, x):
        return x * torch.rsqrt(x.square().mean(-1, True) + getattr(self, "floor", self.eps))

    first = spelled(forward)()
    second = copy.deepcopy(first)
    first.label, second.floor = "first", 0.5
    with torch.no_grad():
        assert_same(*pair(nn.Sequential(first, second)), torch.randn(ROWS))


def test_a_wrapper_around_forward():
    module, seen = normkit.torch.convert(Rms()), []
    forward = module.forward
    module.forward = lambda x: seen.append(x) or forward(x)
    assert runs_normkit(module, torch.randn(ROWS)) and len(seen) == 2


def test_global_hooks_see_submodules():
    _, module = pair(Activated(nn.ReLU()).eval())
    module(torch.randn(IMAGES))
    seen = []
    with nn.modules.module.register_module_forward_hook(lambda each, inputs, y: seen.append(each)):
        module(torch.randn(IMAGES))
    assert seen == [module.drop, module.activation, module]


def test_bad_inputs_get_the_originals_errors():
    for module, good, bad in [
        (nn.LayerNorm(WIDTH, elementwise_affine=False), ROWS, (3, 5, 9)),
        (nn.BatchNorm2d(WIDTH), IMAGES, ROWS),
        (nn.BatchNorm1d(WIDTH), (2, WIDTH), (1, WIDTH)),
        (nn.GroupNorm(3, 6, affine=False), (2, 6, 4), (2, 7, 4)),
    ]:
        errors = []
        for each in pair(module):
            each(torch.ones(good))
            with pytest.raises((RuntimeError, ValueError)) as error:
                each(torch.ones(bad))
            errors.append((error.type, str(error.value), each.state_dict().get("num_batches_tracked")))
        assert errors[0] == errors[1]


def small_model():
    return nn.Sequential(nn.Conv2d(WIDTH, WIDTH, 1), nn.BatchNorm2d(WIDTH), nn.Flatten(2), nn.LayerNorm(30))


def test_the_model_keeps_its_objects_and_reports():
    model = nn.Sequential(*small_model(), LOOK_ALIKES["clamped"]())
    objects = [*model.modules(), *model.parameters(), *model.buffers()]

    normkit.torch.convert(model)
    print(normkit.torch.report(model))

    assert normkit.torch.convert(model) is model
    assert list(map(id, objects)) == list(map(id, [*model.modules(), *model.parameters(), *model.buffers()]))
    assert str(normkit.torch.report(model)).splitlines() == [
        "Replaced: 2",
        "    1 BatchNorm2d: batch_norm",
        "    1 LayerNorm: layer_norm",
        "Left: 1",
        "    1 SomeNorm: it calls clamp",
    ]
    with pytest.raises(TypeError, match=r"must be a torch\.nn\.Module"):
        normkit.torch.convert(model.state_dict())


def test_copies_are_converted_and_independent():
    original, converted = pair(nn.Sequential(Rms(), nn.LayerNorm(WIDTH)))
    x = torch.randn(ROWS)
    converted(x)
    file = io.BytesIO()
    torch.save(converted, file)
    file.seek(0)
    copies = [copy.deepcopy(converted), pickle.loads(pickle.dumps(converted)), torch.load(file, weights_only=False)]
    converted[0].gain.data.zero_()
    with torch.no_grad():
        for each in copies:
            assert_same(original, each, x)
            assert runs_normkit(each, x)
    reference = weakref.ref(converted[1].weight)
    del converted
    assert reference() is None


def test_a_model_that_was_converted_before_it_had_memory():
    with torch.device("meta"):
        converted = normkit.torch.convert(Rms())
    original, _ = pair(Rms())
    converted.load_state_dict(original.state_dict(), assign=True)
    assert_same(original, converted, torch.randn(ROWS))
    assert runs_normkit(converted, torch.randn(ROWS))


def counted(model, x):
    with FlopCounterMode(display=False):
        return model(x)


def with_tangent(model, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(model(forward_ad.make_dual(x, x**2))).tangent


def jacobian(model, x):
    return torch.autograd.functional.jacobian(lambda x: model(x)[0, 0], x, vectorize=True)


def checkpointed(model, x):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(checkpoint(model, x, use_reentrant=False).sin().sum(), x)


TOOLS = {
    "compile": lambda model, x: torch.compile(model, backend="aot_eager", fullgraph=True)(x),
    "export": lambda model, x: torch.export.export(model, (x**2,)).module()(x),
    "trace": lambda model, x: torch.jit.trace(model, x**2)(x),
    "script": lambda model, x: torch.jit.script(model)(x),
    "fx": lambda model, x: torch.fx.symbolic_trace(model)(x),
    "vmap": lambda model, x: torch.vmap(model)(x[None]),
    "grad": lambda model, x: torch.func.grad(lambda x: model(x).sin().sum())(x),
    "functional_call": lambda model, x: torch.func.functional_call(model, {"3.weight": torch.arange(30.0)}, x),
    "keyword": lambda model, x: model[1](input=x),
    "empty": lambda model, x: model(x[:0]),
    "mode": counted,
    "tangent": with_tangent,
    "jacobian": jacobian,
    "checkpoint": checkpointed,
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("tool", TOOLS)
def test_pytorchs_tools(tool):
    original, converted = pair(small_model().eval())
    x = torch.randn(IMAGES)
    converted(x)
    assert_close(TOOLS[tool](converted, x), TOOLS[tool](original, x), rtol=1e-4, atol=1e-4)


def test_many_classes_compile_one_by_one():
    torch.compiler.reset()
    for name in [
        "offset",
        "biased_rms",
        "per_head",
        "sized",
        "outside",
        "channels_first",
        "frozen",
        "unit",
        "hand_rms",
    ]:
        make, shape, _ = NORMS[name]
        original, converted = pair(make())
        x = torch.randn(shape)
        assert_close(torch.compile(converted, backend="eager", fullgraph=True)(x), original(x))


def test_gradients_of_buffers():
    x = torch.randn(IMAGES)
    gradients = []
    for module in pair(hand_written.Frozen()):
        buffers = [each.requires_grad_() for each in module.buffers()]
        gradients.append(torch.autograd.grad(module(x).sin().sum(), buffers))
    assert_close(*gradients, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("weight", [torch.arange(8.0), torch.arange(16.0)[::2], torch.ones(1).expand(8)])
@pytest.mark.parametrize("loss", [lambda y: y.sin().sum(), lambda y: y.sgn().sum()], ids=["dense", "memoryless zeros"])
def test_unusual_weights_and_gradients_under_saving_hooks(weight, loss):
    x = torch.randn(ROWS, requires_grad=True)
    gradients = []
    for module in pair(nn.LayerNorm(WIDTH)):
        module.weight = nn.Parameter(weight)
        with torch.autograd.graph.saved_tensors_hooks(lambda each: each.detach().clone(), lambda each: each):
            y = module(x)
        gradients.append(torch.autograd.grad(loss(y), [x, module.weight]))
    assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_a_saved_input_that_changed_is_noticed():
    x = torch.randn(ROWS)
    y = normkit.torch.convert(nn.LayerNorm(WIDTH))(x)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
