"""Threads, the GIL, fork, and what the package shows of itself."""

import ast
import copy
import multiprocessing
import os
import pickle
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import normkit
import numpy as np
import pytest
from layers import LAYERS, call, random

ROOT = Path(__file__).parents[2]


@pytest.fixture
def four_threads():
    normkit.set_num_threads(4)
    yield
    normkit.set_num_threads(0)


def test_the_thread_count_leaves_the_bits_alone(four_threads):
    x = random(2, 32, 64, 64)
    assert normkit.get_num_threads() == 4
    expected = [call(normkit, layer, x) for layer in LAYERS]
    normkit.set_num_threads(1)
    assert normkit.get_num_threads() == 1
    np.testing.assert_array_equal([call(normkit, layer, x) for layer in LAYERS], expected)


def test_calls_from_many_threads(four_threads, backend):
    def work(rows):
        return normkit.layer_norm(random(rows, 192), 192, backend=backend)

    sizes = [1, 7, 197, 1024] * 16
    with ThreadPoolExecutor(8) as pool:
        for rows, result in zip(sizes, pool.map(work, sizes)):
            np.testing.assert_array_equal(result, work(rows))


def test_the_gil_is_released():
    """With so long a switch interval, the other thread gets its turn only if a call gives the GIL up."""
    x = random(512, 1024)
    may_start, has_run = threading.Event(), []
    other = threading.Thread(target=lambda: has_run.append(may_start.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        may_start.set()
        for _ in range(10000):
            if not has_run:
                normkit.layer_norm(x, 1024, out=x)
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_use_the_pool(four_threads):
    x = random(512, 1024)
    expected = normkit.layer_norm(x, 1024)
    child = os.fork()
    if child == 0:
        status = 1
        try:
            status = int(not np.array_equal(normkit.layer_norm(x, 1024), expected))
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def run_python(code, **environment):
    command = [sys.executable, "-c", f"import sys, numpy as np, normkit\n{code}"]
    result = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_python_can_exit_while_daemon_threads_are_in_calls():
    code = """
import threading
def work(x):
    while True:
        normkit.layer_norm(x, 1024)
        has_run.set()
has_run = threading.Event()
for rows in [1, 64, 1024]:
    threading.Thread(target=work, args=[np.ones((rows, 1024), 'f')], daemon=True).start()
print(has_run.wait())
"""
    assert run_python(code) == "True"


LATE_CALL = """
import ctypes
libc = ctypes.CDLL(None)
x = np.float32([1, 3])

@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def call(_):
    print(normkit.layer_norm(x, 2, eps=0).tolist(), flush=True)

@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def call_now_and_when_the_thread_ends(_):
    call(None)
    key = ctypes.c_uint()
    libc.pthread_key_create(ctypes.byref(key), call)
    libc.pthread_setspecific(key, ctypes.c_void_p(1))
"""
LATE_CALLERS = {
    "exit_handler": "call(None); libc.__cxa_atexit(call, None, None); libc.exit(0)",
    "thread_destructor": """
thread = ctypes.c_void_p()
libc.pthread_create(ctypes.byref(thread), None, call_now_and_when_the_thread_ends, None)
libc.pthread_join(thread, None)
""",
}


@pytest.mark.parametrize("caller", LATE_CALLERS)
def test_a_call_after_the_threads_own_variables_have_gone(caller):
    """glibc overwrites the memory that is freed, so that a use of it shows."""
    output = run_python(LATE_CALL + LATE_CALLERS[caller], MALLOC_PERTURB_="165")
    assert output.splitlines() == ["[-1.0, 1.0]"] * 2


@pytest.mark.parametrize("name", [name for name in normkit.__all__ if name[0] != "_"])
def test_functions_are_pickled_and_copied_by_name(name):
    function = getattr(normkit, name)
    assert copy.deepcopy(function) is function
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert pickle.loads(pickle.dumps(function, protocol)) is function


def test_a_function_can_be_sent_to_another_process():
    x = random(3, 4)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(normkit.rms_norm, (x, 4)).get(120), normkit.rms_norm(x, 4))


def test_it_never_imports_pytorch():
    assert run_python("normkit.rms_norm(np.ones(4, 'f'), 4); print('torch' in sys.modules)") == "False"


def test_the_cpu_path_in_use_comes_first():
    last = normkit.devices()[-1]
    assert run_python("print(normkit.devices()[0])", NORMKIT_CPU_PATH=last) == last


def test_opencl_devices_are_listed():
    assert normkit.devices("opencl")[0]


def test_opencl_in_a_forked_child_is_a_prompt_error():
    code = """
import os, signal, warnings
warnings.simplefilter("ignore", DeprecationWarning)
x = np.ones((2, 4), "f")
expected = normkit.rms_norm(x, 4, backend="opencl")
if os.fork() == 0:
    signal.alarm(60)
    for call in [lambda: normkit.rms_norm(x, 4, backend="opencl"), lambda: normkit.devices("opencl")]:
        try:
            call()
            sys.exit("it ran")
        except RuntimeError as error:
            assert "fork" in str(error), error
    # These push the parent's layer out of the module's cache, which destroys it.
    for size in range(1, 300):
        normkit.layer_norm(np.ones(size, "f"), size)
    sys.exit(0)
print(os.wait()[1], np.array_equal(normkit.rms_norm(x, 4, backend="opencl"), expected))
"""
    assert run_python(code) == "0 True"


def test_a_missing_opencl_device_is_a_runtime_error():
    code = """
try:
    normkit.rms_norm(np.ones(4, 'f'), 4, backend='opencl')
except RuntimeError as error:
    print(error)
"""
    assert "OpenCL" in run_python(code, NORMKIT_CL_DEVICE="no such device")


def parameters(function, groups=None):
    """From its syntax tree: the positional parameters with their defaults, and the set of keyword-only ones.

    `groups` has the keywords that each `TypedDict` stands for.
    """
    arguments = function.args
    keywords = {each.arg for each in arguments.kwonlyargs}
    if arguments.kwarg:
        keywords |= groups[arguments.kwarg.annotation.slice.id]
    return [each.arg for each in arguments.args], [ast.literal_eval(each) for each in arguments.defaults], keywords


def test_the_stub_describes_the_module():
    stub = ast.parse(Path(normkit.__file__).with_name("_native.pyi").read_text())
    groups = {}
    for group in (each for each in stub.body if isinstance(each, ast.ClassDef) and each.bases):
        members = {each.target.id for each in group.body if isinstance(each, ast.AnnAssign)}
        groups[group.name] = members | groups.get(group.bases[0].id, set())
    declared = {each.name: parameters(each, groups) for each in stub.body if isinstance(each, ast.FunctionDef)}
    declared = {name: declared[name] for name in declared if name in normkit.__all__}
    signatures = {name: getattr(normkit, name).__doc__.splitlines()[0] for name in normkit.__all__ if name[0] != "_"}
    assert declared == {name: parameters(ast.parse(f"def {text}: ...").body[0]) for name, text in signatures.items()}


def test_the_package_has_the_version_of_the_library():
    assert f'\nversion = "{normkit.__version__}"\n' in (ROOT / "pyproject.toml").read_text()


def test_the_quick_start(capsys):
    runpy.run_path(str(ROOT / "examples" / "quick_start.py"))
    assert capsys.readouterr().out == "Each token now has deviation 1.000; the image's minimum is -0.278\n"
