"""Times workloads in PyTorch on CUDA, eager and compiled, under graph replay.

Compiling takes seconds a case, so several processes do it at once. They take turns, under a lock, for all that they
time, the compiler's own choice of kernels included.
"""

from __future__ import annotations

import math
import multiprocessing
import os
import queue
import statistics
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from common.case import Case

from gpu.cases import LARGE_BYTES

# As in normkit_gpu_benchmark.
ROTATED_BYTES = 240 << 20
TURNS = 20
BATCHES = 5
QUANTUM = 1 / 32
CASE_FAILED = 3  # A worker's status, as opposed to a crash.

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "s8": torch.int8, "u8": torch.uint8}
ACTIVATIONS = {"relu": F.relu, "relu6": F.relu6, "leaky_relu": F.leaky_relu, "silu": F.silu, "gelu": F.gelu}
Tensors = tuple[torch.Tensor, ...]
Layer = Callable[..., Tensors]


class Times(NamedTuple):
    """In microseconds; NaN if PyTorch failed or gave a wrong result."""

    eager: float = math.nan
    compiled: float = math.nan


def local_response(case: Case, x: torch.Tensor) -> torch.Tensor:
    size, beta = int(case.options.get("size", 5)), float(case.options.get("beta", 0.75))
    window = case.options.get("window", "channels")
    if window == "channels":
        return F.local_response_norm(x, size, 1e-4, beta)
    height = size if window == "plane" else 1
    return x / (1 + 1e-4 * F.avg_pool2d(x * x, (height, size), 1, (height // 2, size // 2))) ** beta


def normalize(case: Case, x: torch.Tensor, second: torch.Tensor, vectors: Tensors) -> torch.Tensor:
    """PyTorch's own function for the layer, where it has one."""
    gamma, beta, mean, variance = vectors
    eps = float(case.options.get("eps", 1e-5))
    if case.layer in ("batch", "yuv"):
        return F.batch_norm(x, mean, variance, gamma, beta, eps=eps)
    if case.layer == "training":
        return F.batch_norm(x, None, None, gamma, beta, training=True, eps=eps)
    if case.layer == "instance":
        return F.instance_norm(x, weight=gamma, bias=beta, eps=eps)
    if case.layer == "group":
        return F.group_norm(x, int(case.options["groups"]), gamma, beta, eps)
    if case.layer == "lrn":
        return local_response(case, x)
    if case.layer in ("activation", "multiply"):
        return x * second if case.layer == "multiply" else x
    axis = -1 if case.layout == "rows" else 1
    if case.layer == "l2":
        y = F.normalize(x, dim=axis)
        return (y.movedim(axis, -1) * gamma).movedim(-1, axis) if "params" in case.options else y
    last = x.movedim(axis, -1)
    if case.layer == "rms":
        return F.rms_norm(last, gamma.shape, gamma, eps).movedim(-1, axis)
    parameters = (None, None) if case.layer == "meanstddev" else (gamma, beta)
    return F.layer_norm(last, gamma.shape, *parameters, eps).movedim(-1, axis)


def layer_of(case: Case) -> Layer:
    """With its fused neighbours. An 8-bit tensor is converted, since CUDA has no quantized norms."""
    add, activation = case.options.get("add"), str(case.options.get("act", ""))
    result_type = TYPES[str(case.options.get("out", case.type))]

    def layer(x: torch.Tensor, second: torch.Tensor, *vectors: torch.Tensor) -> Tensors:
        x = x if x.is_floating_point() else x.half() * QUANTUM
        x = x + second if add in ("before", "sum") else x
        y = normalize(case, x, second, vectors)
        y = y + second if add == "after" else y
        y = ACTIVATIONS.get(activation, torch.tanh)(y) if activation else y
        if not result_type.is_floating_point:
            y = (y / QUANTUM).round().clamp(torch.iinfo(result_type).min, torch.iinfo(result_type).max)
        return (y.to(result_type), x) if add == "sum" else (y.to(result_type),)

    return layer


def stream_of(case: Case) -> torch.Tensor:
    shape = list(case.shape)
    if "stride" in case.options:
        tokens = torch.randn(*shape[:2], int(case.options["stride"]), device="cuda").to(TYPES[case.type])
        return tokens[..., : math.prod(shape[2:])].view(shape)
    if case.layout == "nhwc":
        shape.append(shape.pop(1))
    x = torch.randn(shape, device="cuda")
    x = (x if TYPES[case.type].is_floating_point else (x * 30).abs().clamp(max=127)).to(TYPES[case.type])
    return x.movedim(-1, 1) if case.layout == "nhwc" else x


def inputs_of(case: Case) -> list[Tensors]:
    """Sets of arguments, which take turns. The parameters have the type that PyTorch is fastest with."""
    first = stream_of(case)
    channels = case.shape[-1 if case.layout == "rows" else 1]
    vectors = [0.5 + torch.rand(channels, device="cuda") for _ in range(4)]
    if case.layer not in ("batch", "yuv", "training"):
        vectors = [vector.to(first.dtype if first.is_floating_point() else torch.half) for vector in vectors]
    size = first.numel() * first.element_size()
    copies = ROTATED_BYTES // (2 * size) + 1 if size >= LARGE_BYTES else 1
    has_second = "add" in case.options or case.layer == "multiply"
    streams = [first] + [stream_of(case) for _ in range(copies - 1)]
    return [(x, stream_of(case) if has_second else vectors[0][:0], *vectors) for x in streams]


def microseconds(layer: Layer, inputs: list[Tensors]) -> float:
    graph = torch.cuda.CUDAGraph()
    outputs: dict[int, Tensors] = {}  # Kept, so that outputs take turns too.
    with torch.cuda.graph(graph):
        for turn in range(TURNS):
            outputs.pop(turn % len(inputs), None)
            outputs[turn % len(inputs)] = layer(*inputs[turn % len(inputs)])
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(BATCHES + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(a.elapsed_time(b) for a, b in zip(marks, marks[1:])) * 1e3 / TURNS


def agree(got: Tensors, wanted: Tensors) -> bool:
    """Loosely: enough to show that both compute the same."""
    return all(bool((a.float() - b.float()).abs().mean() <= 0.02 * b.float().abs().mean()) for a, b in zip(got, wanted))


def serve(lines: Any, results: Any, device: Any) -> None:
    """A worker. It ends at the first failure, which may have spoiled its CUDA context."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    autotune = CachingAutotuner.autotune_to_one_config

    def autotune_alone(*arguments: Any, **options: Any) -> Any:
        with device:
            return autotune(*arguments, **options)

    CachingAutotuner.autotune_to_one_config = autotune_alone
    torch.set_grad_enabled(False)
    for line in iter(lines.get, None):
        times = Times()
        try:
            case = Case.parse(line)
            layer, inputs = layer_of(case), inputs_of(case)
            wanted = layer(*inputs[0])
            with device:
                times = Times(microseconds(layer, inputs))
            torch.compiler.reset()
            compiled = torch.compile(layer, dynamic=False, fullgraph=True)
            if agree(compiled(*inputs[0]), wanted):
                with device:
                    times = Times(times.eager, microseconds(compiled, inputs))
        except Exception as error:
            print(f"PyTorch failed on {line}: {str(error).splitlines()[0]}", file=sys.stderr)
            sys.exit(CASE_FAILED)
        finally:
            results.put((line, times))


def time_all(lines: list[str]) -> dict[str, Times]:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    waiting, results, device = context.Queue(), context.Queue(), context.RLock()
    for line in lines:
        waiting.put(line)
    workers: list[Any] = []
    times: dict[str, Times] = {}
    while len(times) < len(lines):
        if any(worker.exitcode not in (None, CASE_FAILED) for worker in workers):
            sys.exit("error: a PyTorch process crashed")
        workers = [worker for worker in workers if worker.exitcode is None]
        while len(workers) < min(max(multiprocessing.cpu_count() - 2, 1), 14, len(lines) - len(times)):
            workers.append(context.Process(target=serve, args=(waiting, results, device), daemon=True))
            workers[-1].start()
        try:
            line, result = results.get(timeout=1)
        except queue.Empty:
            continue
        times[line] = result
        print(f"{len(times)}/{len(lines)} {line}: {result.eager:.1f}, {result.compiled:.1f}", file=sys.stderr)
    for worker in workers:
        worker.terminate()
    return times
