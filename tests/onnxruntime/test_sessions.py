"""The plug-in in whole sessions: beside the runtime's own fusions, in subgraphs, on threads, and on a small model."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import LIBRARY, TOOK
from graphs import (
    AS_WRITTEN,
    GROUP,
    LAYER,
    RMS,
    Graph,
    convolve,
    gelu,
    group_norm,
    layer_norm,
    rms_norm,
    runtime_alone,
    silu,
)
from models import float64, measure
from models.sessions import open_session
from onnx import helper
from small_model import small_model

IMAGE = (1, 32, 6, 6)
FUSES_ONE_GRAPH = onnxruntime.__version__.startswith("1.24.")


def test_an_add_stays_with_its_convolution(session):
    g = Graph()
    x = convolve(g, g.input(*IMAGE))
    session(g.model(group_norm(g, convolve(g, x) + x, IMAGE))).took(GROUP).check(g.feeds)


def test_a_bias_that_broadcasts_is_taken_after_a_convolution(session):
    g = Graph()
    total = convolve(g, g.input(*IMAGE)) + g.input(1, 32, 1, 1)
    session(g.model(group_norm(g, total, IMAGE))).took(f"Add {GROUP}").check(g.feeds)


def test_batch_normalization_stays_in_the_blocked_layout(session):
    g = Graph()
    x = g.input(*IMAGE)
    joined = g.Concat(convolve(g, x, 16), g.Relu(convolve(g, x, 16)), axis=1)
    y = g.BatchNormalization(joined, g.weight(32), g.weight(32), g.weight(32), g.numbers(32) ** 2)
    model = g.model(convolve(g, g.Relu(y)))
    taken = [] if platform.machine() == "x86_64" else ["BatchNormalization Relu"]
    session(model).took(*taken).check(g.feeds, runtime_alone(model, g.feeds))


def test_a_batch_normalization_alone_is_not_worth_two_casts(session):
    g = Graph(dtype=np.float16)
    x = g.Neg(g.input(2, 8, 5))
    y = g.BatchNormalization(x, g.weight(8), g.weight(8), g.weight(8), g.numbers(8) ** 2)
    session(g.model(g.Neg(y))).took(*["BatchNormalization"] * (platform.machine() != "x86_64"))
    del g.nodes[-1]
    session(g.model(y)).took("BatchNormalization")


@pytest.mark.parametrize("is_bias_first", [False, True])
def test_a_norm_stays_if_the_runtime_may_fuse_the_attention_after_it(is_bias_first, session):
    g = Graph(13)
    x = layer_norm(g, g.input(1, 5, 8)) * g.weight(8) + g.weight(8)

    def heads(order):
        product = g.MatMul(x, g.weight(8, 8))
        return g.Transpose(
            g.Reshape(g.weight(8) + product if is_bias_first else product + g.weight(8), [0, 0, 2, 4]), perm=order
        )

    weights = g.Softmax(g.MatMul(heads((0, 2, 1, 3)), heads((0, 2, 3, 1))) / 2.0)
    mixed = g.Reshape(g.Transpose(g.MatMul(weights, heads((0, 2, 1, 3))), perm=(0, 2, 1, 3)), [0, 0, 8])
    session(g.model(mixed + x), **AS_WRITTEN).took(*[f"{LAYER} Mul Add"] * is_bias_first)


def test_a_bias_stays_with_its_quantized_product(session):
    g = Graph()
    codes, scale, zero = g.DynamicQuantizeLinear(g.input(2, 5, 24), outputs=3)
    product = g.MatMulInteger(codes, g.random.integers(-9, 9, (24, 24), np.int8), zero, np.int8(0))
    total = (g.cast(product, np.float32) * (scale * 0.1) + g.weight(24)) + g.input(2, 5, 24)
    model = g.model(g.LayerNormalization(total, g.weight(24)))
    session(model).took("Add LayerNormalization").check(g.feeds, runtime_alone(model, g.feeds))


def test_both_branches_of_an_if(session):
    g = Graph()
    x, condition = g.input(2, 5, 24), g.input(dtype=bool)
    weight = g.weight(24)
    # The branches name their values alike, and read one that the main graph's layer makes on its way.
    total = x + x
    branches = {}
    for name, norm in [("then_branch", layer_norm), ("else_branch", rms_norm)]:
        branch = Graph(prefix="b")
        y = branch.Mul(norm(branch, branch.Neg(total)), weight)
        y.name = branch.nodes[-1].output[0] = "result"
        branches[name] = branch.graph(y)
    model = g.model(g.If(condition, **branches), rms_norm(g, total))
    opened = session(model, **AS_WRITTEN)
    if FUSES_ONE_GRAPH:
        assert len(opened.taken) == 1
        assert "can fuse in only one" in opened.log
    else:
        opened.took(f"{LAYER} Mul", f"{RMS} Mul", f"Add {RMS}")
    for choice in (True, False):
        opened.check({**g.feeds, condition.name: np.array(choice)})


def test_a_value_that_only_a_subgraph_reads_is_still_produced(session):
    g = Graph()
    y = layer_norm(g, g.input(2, 24))
    branch = Graph(prefix="b")
    body = branch.graph(branch.Neg(y))
    model = g.model(g.Relu(y), g.If(g.input(dtype=bool), then_branch=body, else_branch=body))
    session(model, **AS_WRITTEN).took(LAYER).check(g.feeds)


def loop_that_reads_a_constant():
    g, body = Graph(), Graph(prefix="b")
    x = g.input(3, 24)
    _, goes_on, state = body.input(dtype=np.int64), body.input(dtype=bool), body.input(3, 24)
    y = body.LayerNormalization(state + x, g.weight(24))
    return g, g.model(g.Loop(np.int64(3), np.bool_(True), x, body=body.graph(body.Identity(goes_on), y)))


def test_the_body_of_a_loop(session):
    g, model = loop_that_reads_a_constant()
    session(model).took("Add LayerNormalization").check(g.feeds, runtime_alone(model, g.feeds))


def test_a_function_that_the_runtime_inlines(session):
    g, body = Graph(), Graph(prefix="b")
    x = body.input(2, 24)
    y = rms_norm(body, x)
    constants = [helper.make_node("Constant", [], [each.name], value=each) for each in body.constants]
    model = g.model(g.Norm(g.input(2, 24), domain="local"))
    function = helper.make_function("local", "Norm", [x.name], [y.name], constants + body.nodes, model.opset_import)
    model.functions.append(function)
    model.opset_import.append(helper.make_opsetid("local", 1))
    session(model).took(RMS).check(g.feeds, runtime_alone(model, g.feeds))


def dynamic_block():
    g = Graph()
    x, skip = (g.input(1, 1, 256, declared=["n", "t", 256]) for _ in range(2))
    return g, g.model(silu(g, g.LayerNormalization(x + skip, g.weight(256), g.weight(256))))


def test_concurrent_runs_with_other_shapes(session):
    g, model = dynamic_block()
    opened = session(model, threads=2).took("Add LayerNormalization Sigmoid Mul")
    shapes = [[(2, length, 256), (1 + length % 2, length, 256)] for length in (1, 2, 3, 7, 20, 61, 150, 333)]
    feeds = [dict(zip(g.feeds, map(g.numbers, pair))) for pair in shapes]
    alone = [opened.check(each).run(each)[0] for each in feeds]

    def repeat(start):
        order = [(start + step) % len(feeds) for step in range(40)]
        return all(np.array_equal(opened.runtime.run(None, feeds[index])[0], alone[index]) for index in order)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(repeat, range(4)))


@pytest.mark.parametrize("threads", [1, 3])
def test_it_starts_no_thread(threads, session):
    g, model = dynamic_block()
    opened = session(model, threads=threads)
    feeds = {name: g.numbers((4, 600, 256)) for name in g.feeds}
    before = set(os.listdir("/proc/self/task"))
    opened.run(feeds)
    assert set(os.listdir("/proc/self/task")) <= before
    assert len(opened.check(feeds).taken) == 1


def test_shapes_that_do_not_fit_are_an_error(session):
    g = Graph()
    x, skip = (g.input(1, 8, declared=[None, 8]) for _ in range(2))
    opened = session(g.model(rms_norm(g, x + skip)))
    with pytest.raises(Exception, match=r"the shapes \[2, 8\] and \[3, 8\] do not broadcast"):
        opened.run({x.name: g.numbers((2, 8)), skip.name: g.numbers((3, 8))})
    opened.check(g.feeds)


def test_a_small_model_is_as_near_to_float64_as_the_runtime(session):
    g, model = small_model()
    opened = session(model)
    assert len(opened.taken) == 5
    right = float64.run(model, g.feeds)
    ours, theirs = (measure.distance(side, right) for side in (opened.run(g.feeds), runtime_alone(model, g.feeds)))
    # Both are mostly the rounding of the products, which differs with any change to their inputs.
    assert ours < min(1.25 * theirs, 2e-6)


@pytest.mark.parametrize("settings", [{}, AS_WRITTEN], ids=["optimized", "as_written"])
@pytest.mark.parametrize(("make", "layers"), [(small_model, 5), (loop_that_reads_a_constant, 1)])
def test_a_model_in_the_runtimes_own_format(make, layers, settings, tmp_path, capfd):
    g, model = make()
    path = tmp_path / "model.ort"
    open_session(model.SerializeToString(), None, optimized_model_filepath=str(path), **settings)
    opened = open_session(path, LIBRARY, log_severity_level=1)
    assert len(TOOK.findall(capfd.readouterr().err)) == layers
    assert measure.distance(opened.run(None, g.feeds), runtime_alone(model, g.feeds)) < 2e-6


@pytest.mark.parametrize("activate", [silu, gelu])
def test_a_layer_is_nearer_to_float64_than_the_runtime(activate, session):
    g = Graph()
    shape = (1, 32, 32, 32)
    model = g.model(activate(g, group_norm(g, g.input(*shape), shape)))
    right = float64.run(model, g.feeds)
    assert measure.distance(session(model).run(g.feeds), right) < measure.distance(runtime_alone(model, g.feeds), right)


def test_the_benchmark_finds_the_replaced_nodes(tmp_path):
    g, model = small_model()
    onnx.save(model, tmp_path / "small.onnx")
    timing = measure.time_model(tmp_path / "small.onnx", g.feeds, LIBRARY, 1, 0)
    assert timing.num_layers == 5
    assert timing.replaced.alone > 0
