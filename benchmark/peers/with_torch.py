"""Times fused forms in PyTorch, eagerly and under torch.compile. It prints what `normkit_benchmark time` does.

Usage: python -m peers.with_torch PROGRAM SECONDS THREADS WORKLOAD...
"""

from __future__ import annotations

import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from common import project
from common.case import Case
from torch._inductor.cpu_vec_isa import pick_vec_isa

from peers.problem import Problem
from peers.torch_graph import Graph, Tensors


def backward(graph: Graph, dtype: torch.dtype) -> Callable[[], Tensors]:
    given = graph.inputs(dtype)
    leaves = {
        f"{name}_gradient": each.requires_grad_()
        for name, each in given.items()
        if f"{name}_gradient" in graph.problem and name not in ("output", "sum")
    }
    output = graph.compute(given, dtype)["output"]

    def run() -> Tensors:
        dx, *rest = torch.autograd.grad(output, [*leaves.values()], given["output_gradient"], retain_graph=True)
        return dict(zip(leaves, [dx.add_(given["sum_gradient"]) if "sum_gradient" in given else dx, *rest]))

    return run


def ways(graph: Graph) -> dict[str, Callable[[], Tensors]]:
    has_f16 = graph.types["output"] == torch.float16 and "rtype" not in graph.options
    types = {"": torch.float32, **({" in F16": torch.float16} if has_f16 else {})}
    if "output_gradient" in graph.problem:
        return {f"autograd{name}": backward(graph, dtype) for name, dtype in types.items()}
    torch.compiler.reset()
    compiled = partial(torch.compile, graph.compute, fullgraph=True, dynamic=False)
    functions = [(f"eager{name}", graph.compute, dtype) for name, dtype in types.items()]
    functions.append(("torch.compile", compiled(), torch.float32))
    if not graph.types["output"].is_floating_point:
        # Its vector code for integers can be far slower than what the C++ compiler makes of scalar code.
        functions.append(("torch.compile, scalar", compiled(options={"cpp.simdlen": 1}), torch.float32))
    return {name: partial(function, graph.inputs(dtype), dtype) for name, function, dtype in functions}


def fault_of(program: Path, problem: Problem, results: Tensors) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name, result in results.items():
            operand = problem[name]
            stored = (result.movedim(1, -1) if operand.strides and problem.case.layout == "nhwc" else result).flatten()
            # A group's parameters were repeated for its channels.
            stored = stored if len(stored) == operand.size else stored.view(operand.size, -1).sum(1)
            Path(folder, f"0-{name}").write_bytes(stored.to(getattr(torch, operand.dtype)).view(torch.uint8).numpy())
        return project.run(program, "verify", [problem.case], folder, "peer")[0]


def main(program: Path, budget: float, threads: int, cases: list[Case]) -> None:
    if not pick_vec_isa():
        sys.exit("error: torch.compile cannot build vector code here, and its scalar code would be no fair peer")
    torch.set_num_threads(threads)
    print(f"version\tPyTorch\t{torch.__version__}")
    for problem in map(Problem, project.run(program, "describe", cases)):
        with torch.inference_mode("output" in problem):
            for way, call in ways(Graph(problem)).items():
                if fault := fault_of(program, problem, call()):
                    sys.exit(f"error: PyTorch, {way}: {fault}")
                times: list[float] = []
                while len(times) < 3 or sum(times) < budget:
                    times.append(timeit.timeit(call, number=1))
                print(f"time\t{problem.case}\t{threads}\tPyTorch\t{way}\t{min(times)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]), [*map(Case.parse, sys.argv[4:])])
