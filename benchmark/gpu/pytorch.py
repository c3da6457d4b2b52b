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
from pathlib import Path
from typing import Any, NamedTuple

import torch
from common import project
from common.case import Case
from peers.problem import Problem
from peers.torch_graph import Graph, Tensors

# As in normkit_gpu_benchmark.
ROTATED_BYTES = 240 << 20
TURNS = 20
BATCHES = 5
CASE_FAILED = 3  # A worker's status, as opposed to a crash.


class Times(NamedTuple):
    """In microseconds; NaN if PyTorch failed or gave a wrong result."""

    eager: float = math.nan
    compiled: float = math.nan


def prepare(problem: Problem, device: str) -> tuple[Callable[[Tensors], Tensors], list[Tensors]]:
    """The layer, and sets of arguments, which take turns. CUDA has no quantized norms, so integers become F16."""
    graph = Graph(problem, is_for_gpu=True)
    dtype = graph.types["input"] if graph.types["input"].is_floating_point else torch.float16
    copies = ROTATED_BYTES // (2 * problem.case.elements * graph.types["input"].itemsize) + 1
    return lambda given: graph.compute(given, dtype), [graph.inputs(dtype, device) for _ in range(copies)]


def microseconds(layer: Callable[[Tensors], Tensors], inputs: list[Tensors]) -> float:
    graph = torch.cuda.CUDAGraph()
    outputs: dict[int, Tensors] = {}  # Kept, so that outputs take turns too.
    with torch.cuda.graph(graph):
        for turn in range(TURNS):
            outputs.pop(turn % len(inputs), None)
            outputs[turn % len(inputs)] = layer(inputs[turn % len(inputs)])
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(BATCHES + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(a.elapsed_time(b) for a, b in zip(marks, marks[1:])) * 1e3 / TURNS


def agree(got: Tensors, wanted: Tensors) -> bool:
    """Loosely: enough to show that both compute the same."""
    pairs = ((got[name].float(), wanted[name].float()) for name in wanted)
    return all(bool((a - b).abs().mean() <= 0.02 * b.abs().mean()) for a, b in pairs)


def serve(program: Path, cases: Any, results: Any, device: Any) -> None:
    """A worker. It ends at the first failure, which may have spoiled its CUDA context."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    autotune = CachingAutotuner.autotune_to_one_config

    def autotune_alone(*arguments: Any, **options: Any) -> Any:
        with device:
            return autotune(*arguments, **options)

    CachingAutotuner.autotune_to_one_config = autotune_alone
    torch.set_grad_enabled(False)
    for case in iter(cases.get, None):
        times = Times()
        try:
            layer, inputs = prepare(Problem(*project.run(program, "describe", [case])), "cuda")
            wanted = layer(inputs[0])
            with device:
                times = Times(microseconds(layer, inputs))
            torch.compiler.reset()
            compiled = torch.compile(layer, dynamic=False, fullgraph=True)
            if agree(compiled(inputs[0]), wanted):
                with device:
                    times = Times(times.eager, microseconds(compiled, inputs))
        except Exception as error:
            print(f"PyTorch failed on {case}: {str(error).splitlines()[0]}", file=sys.stderr)
            sys.exit(CASE_FAILED)
        finally:
            results.put((case, times))


def time_all(program: Path, cases: list[Case]) -> dict[Case, Times]:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    waiting, results, device = context.Queue(), context.Queue(), context.RLock()
    for case in cases:
        waiting.put(case)
    workers: list[Any] = []
    times: dict[Case, Times] = {}
    while len(times) < len(cases):
        if any(worker.exitcode not in (None, CASE_FAILED) for worker in workers):
            sys.exit("error: a PyTorch process crashed")
        workers = [worker for worker in workers if worker.exitcode is None]
        while len(workers) < min(max(multiprocessing.cpu_count() - 2, 1), 14, len(cases) - len(times)):
            workers.append(context.Process(target=serve, args=(program, waiting, results, device), daemon=True))
            workers[-1].start()
        try:
            case, result = results.get(timeout=1)
        except queue.Empty:
            continue
        times[case] = result
        print(f"{len(times)}/{len(cases)} {case}: {result.eager:.1f}, {result.compiled:.1f}", file=sys.stderr)
    for worker in workers:
        worker.terminate()
    return times
