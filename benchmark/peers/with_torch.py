"""Times fused forms in PyTorch, eagerly and under torch.compile. It prints what `normkit_benchmark time` does.

Usage: python -m peers.with_torch PROGRAM SECONDS THREADS WORKLOAD...
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from common import project
from common.case import Case
from torch import Tensor
from torch._inductor.cpu_vec_isa import pick_vec_isa

# The values of `normkit_role`, which name the saved files.
INPUT, OUTPUT, RESIDUAL, SUM, AFTER, GAMMA, BETA, MEAN, DEVIATION = range(9)
BIAS, GATE, INPUT_SCALES, OUTPUT_SCALES, SCALES = range(15, 20)
TYPES = [torch.float32, torch.float16, torch.bfloat16, torch.int8, torch.uint8, torch.int16, torch.uint16]
ACTIVATIONS: dict[object, Callable[[Tensor], Tensor]] = {None: lambda x: x, "silu": F.silu, "gelu": F.gelu}
Tensors = dict[int, Tensor]


class Form:
    """A case's saved tensors, and its graph as a model would spell it. Images are [N, C, ...] in either layout."""

    def __init__(self, case: Case, folder: Path, listing: str) -> None:
        self.case = case
        self.options = case.options
        self.axis = -1 if case.layout == "rows" else 1
        self.epsilon = float(case.options.get("eps", 1e-5))
        self.tensors: Tensors = {}
        self.scales: dict[int, float] = {}
        self.zero_points: dict[int, int] = {}
        for line in listing.splitlines():
            scale, *integers = line.split()
            role, element_type, zero_point, *shape = map(int, integers)
            data = bytearray((folder / f"1-given-{role}.bin").read_bytes())
            tensor = torch.frombuffer(data, dtype=TYPES[element_type]).reshape(shape).clone()
            is_last = case.layout == "nhwc" or (case.layer == "pixels" and role == INPUT)
            self.tensors[role] = tensor.movedim(-1, 1) if is_last and tensor.ndim > 1 else tensor
            self.scales[role], self.zero_points[role] = float(scale), zero_point
        self.types = {role: self.tensors.pop(role).dtype for role in (OUTPUT, SUM, SCALES) if role in self.tensors}
        self.prepare_parameters()

    def prepare_parameters(self) -> None:
        """As for the other peers, what depends only on parameters is not timed."""
        given = self.tensors
        if "offset" in self.options:
            given[GAMMA] = 1 + given[GAMMA].float()
        for role in (GAMMA, BETA):
            if role in given and self.options.get("per") == "group":
                given[role] = given[role].repeat_interleave(self.case.channels // len(given[role]))
        if self.case.layer == "pixels":
            deviation, mean = given.pop(DEVIATION), given.pop(MEAN)
            given[GAMMA] = self.scales[INPUT] / deviation
            given[BETA] = -(self.scales[INPUT] * self.zero_points[INPUT] + mean) / deviation

    def lined_up(self, parameter: Tensor) -> Tensor:
        is_vector = parameter.ndim == 1 and self.axis == 1
        return parameter.view(-1, *[1] * (len(self.case.shape) - 2)) if is_vector else parameter

    def affine(self, x: Tensor, gamma: Tensor | None, beta: Tensor | None) -> Tensor:
        if gamma is not None and beta is not None:
            return torch.addcmul(self.lined_up(beta), x, self.lined_up(gamma))
        return x if gamma is None else x * self.lined_up(gamma)

    def normalize(self, x: Tensor, gamma: Tensor | None, beta: Tensor | None) -> Tensor:
        layer = self.case.layer
        if layer == "grn" and gamma is not None:
            norms = torch.linalg.vector_norm(x, dim=tuple(range(2, x.ndim)), keepdim=True)
            factors = self.lined_up(gamma) * norms / (norms.mean(1, keepdim=True) + self.epsilon)
            return self.affine(x, 1 + factors, beta)
        if layer == "pixels":
            return self.affine(x, gamma, beta)
        if layer == "l2":
            # `vector_norm` is several times slower for these.
            norms = (torch.sum if self.options["norm"] == "l1" else torch.amax)(x.abs(), self.axis, keepdim=True)
            return self.affine(x / norms.clamp_min(self.epsilon), gamma, beta)
        if "outside" in self.options:
            centred = x - x.mean(self.axis, keepdim=True)
            deviation = centred.square().mean(self.axis, keepdim=True).sqrt()
            return self.affine(centred / (deviation + self.epsilon), gamma, beta)
        if gamma is not None and gamma.ndim != 1:
            return self.affine(self.normalize(x, None, None), gamma, beta)
        if layer == "layer":
            return F.layer_norm(x, x.shape[-1:], gamma, beta, self.epsilon)
        if layer == "rms":
            return F.rms_norm(x, x.shape[-1:], gamma, self.epsilon)
        return F.group_norm(x, int(self.options.get("groups", self.case.channels)), gamma, beta, self.epsilon)

    def read(self, given: Tensors, dtype: torch.dtype) -> Tensor:
        x = given[INPUT]
        if self.case.layer == "pixels":
            return (x[:, :3].flip(1) if "reverse" in self.options else x[:, :3]).to(dtype)
        if x.is_floating_point():
            return ACTIVATIONS[self.options.get("inact")](x.to(dtype))
        x = x.to(dtype) - self.zero_points[INPUT] if self.zero_points[INPUT] else x.to(dtype)
        return x * (self.lined_up(given[INPUT_SCALES]) if INPUT_SCALES in given else self.scales[INPUT])

    def write(self, y: Tensor, given: Tensors) -> Tensors:
        dtype, results = self.types[OUTPUT], {}
        if SCALES in self.types:
            blocks = y.unflatten(-1, (-1, int(self.options["block"])))
            results[SCALES] = blocks.abs().amax(-1, keepdim=True) / 127
            y = (blocks / results[SCALES]).round().flatten(-2)
        elif not dtype.is_floating_point:
            y = (y / (self.lined_up(given[OUTPUT_SCALES]) if OUTPUT_SCALES in given else self.scales[OUTPUT])).round()
            y = y + self.zero_points[OUTPUT] if self.zero_points[OUTPUT] else y
            y = y.clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max)
        layout = torch.channels_last if self.case.layout == "nhwc" else torch.contiguous_format
        return {**results, OUTPUT: y.to(dtype, memory_format=layout).contiguous(memory_format=layout)}

    def compute(self, given: Tensors, dtype: torch.dtype) -> Tensors:
        """`dtype` is that of the values within the graph."""
        x = self.read(given, dtype)
        for role in (BIAS, RESIDUAL):
            x = x + given[role] if role in given else x
        results = {SUM: x.to(self.types[SUM])} if SUM in self.types else {}
        x = x * F.silu(given[GATE].to(dtype)) if self.options.get("gate") == "before" else x
        y = self.normalize(x, given.get(GAMMA), given.get(BETA))
        y = y * F.silu(given[GATE].to(dtype)) if self.options.get("gate") == "after" else y
        y = y + given[AFTER] if AFTER in given else y
        return {**results, **self.write(ACTIVATIONS[self.options.get("act")](y), given)}

    def ways(self) -> dict[str, Callable[[], Tensors]]:
        def bound(function: Callable[[Tensors, torch.dtype], Tensors], dtype: torch.dtype) -> Callable[[], Tensors]:
            given = {role: each.to(dtype) if role in (GAMMA, BETA) else each for role, each in self.tensors.items()}
            return lambda: function(given, dtype)

        torch.compiler.reset()
        compiled = torch.compile(self.compute, fullgraph=True, dynamic=False)
        ways = {"eager": bound(self.compute, torch.float32), "torch.compile": bound(compiled, torch.float32)}
        if not self.types[OUTPUT].is_floating_point:
            # Its vector code for integers can be far slower than what the C++ compiler makes of scalar code.
            scalar = torch.compile(self.compute, fullgraph=True, dynamic=False, options={"cpp.simdlen": 1})
            ways["torch.compile, scalar"] = bound(scalar, torch.float32)
        if self.types[OUTPUT] == torch.float16 and "rtype" not in self.options:
            ways["eager in F16"] = bound(self.compute, torch.float16)
        return ways

    def save(self, results: Tensors, folder: Path) -> None:
        for role, result in results.items():
            stored = result.movedim(1, -1) if self.case.layout == "nhwc" else result
            (folder / f"1-{role}.bin").write_bytes(stored.view(-1).view(torch.uint8).numpy().tobytes())


def best_time(call: Callable[[], object], budget: float) -> float:
    """Of at least three runs, back to back."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main(program: str, budget: str, threads: str, *workloads: str) -> None:
    if not pick_vec_isa():
        sys.exit("error: torch.compile cannot build vector code here, and its scalar code would be no fair peer")
    torch.set_num_threads(int(threads))
    print(f"version\tPyTorch\t{torch.__version__}")
    for workload in workloads:
        with tempfile.TemporaryDirectory() as name, torch.inference_mode():
            folder = Path(name)
            form = Form(Case.parse(workload), folder, project.output_of(program, "inputs", folder, workload))
            for way, call in form.ways().items():
                form.save(call(), folder)
                if fault := project.output_of(program, "verify", "peer", folder, workload).strip():
                    sys.exit(f"error: PyTorch, {way}: {fault}")
                print(f"time\t{workload}\t{threads}\tPyTorch\t{way}\t{best_time(call, float(budget))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
