"""PyTorch's threads, and the memory of large results."""

import os
import pickle
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import normkit.torch
import pytest
import torch

THREADS = """
import os, signal, torch, normkit
def count_threads():
    return len(os.listdir("/proc/self/task"))
normkit.set_num_threads(5)
torch.set_num_threads(1)
x = torch.randn(512, 1024)
before = count_threads()
expected = normkit.layer_norm(x, 1024).numpy()
assert count_threads() == before

torch.set_num_threads(3)
before = count_threads()
assert (normkit.layer_norm(x, 1024).numpy() == expected).all()
started = count_threads()
x.sin()
assert count_threads() == started == before + 2, "the threads that it started are not those that PyTorch goes on with"

if os.fork() == 0:
    signal.alarm(60)
    os._exit(int((normkit.layer_norm(x, 1024).numpy() != expected).any()))
assert os.wait()[1] == 0
"""


def test_tensors_run_on_pytorchs_threads_and_survive_a_fork():
    subprocess.run(
        [sys.executable, "-W", "ignore", "-c", THREADS], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )


def test_neither_importing_nor_calling_imports_pytorch():
    code = "import sys, normkit, numpy; normkit.rms_norm(numpy.ones(2, 'f'), 2); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def x():
    """So large that glibc maps each such block anew, unless its heap happens to have room."""
    yield torch.randn(1024, 1).expand(1024, 10240) + torch.arange(10240.0)
    normkit.torch.release_memory()


def normalize(x):
    return normkit.rms_norm(x, x.shape[-1])


def count_faults(function):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    function()
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


def test_large_results_take_no_page_faults(x):
    normalize(x)
    # Even in huge pages the result would take 20.
    assert min(count_faults(lambda: normalize(x)) for _ in range(3)) < 10


@pytest.mark.parametrize(
    ("hold", "read"),
    [
        (lambda y: y[1:].detach(), lambda held: held),
        (lambda y: y.numpy(), torch.from_numpy),
        (lambda y: y.untyped_storage(), lambda held: torch.empty(0).set_(held)),
        (lambda y: torch._lazy_clone(y), lambda held: held),
        (lambda y: (torch.ones((), requires_grad=True) * y).grad_fn, lambda held: held._saved_other),
    ],
)
def test_memory_is_not_reused_while_anything_holds_it(x, hold, read):
    held = hold(normalize(x))
    expected = normalize(x)[-1, -1].item()
    for _ in range(3):
        normalize(-x)
    assert read(held).flatten()[-1] == expected


@pytest.mark.parametrize(
    "use", [lambda y: y.resize_(1025, 10240), lambda y: y.untyped_storage().resize_(0), torch.Tensor.numpy]
)
def test_results_on_reused_memory_are_ordinary_tensors(x, use):
    expected = normalize(x).clone()
    for _ in range(3):
        y = normalize(x)
        assert torch.equal(y, expected) and y._base is None
        assert y.untyped_storage().resizable() and y.untyped_storage().nbytes() == y.nbytes
        use(y)
        del y
    assert torch.equal(pickle.loads(pickle.dumps(normalize(x)[0].clone())), expected[0])


def test_threads_share_a_converted_module(x):
    module = normkit.torch.convert(torch.nn.RMSNorm(10240, elementwise_affine=False))
    inputs = [x, -x, x[:9], x[None, :1], x[:7].half()]
    expected = [normalize(each) for each in inputs]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda index: torch.equal(module(inputs[index % 5]), expected[index % 5]), range(20)))
