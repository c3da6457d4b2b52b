"""A problem as a model would spell it in PyTorch, for the fused forms on the CPU and for every case on CUDA."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from peers.problem import Problem

Tensors = dict[str, Tensor]


def activate(activation: object, x: Tensor) -> Tensor:
    return x if not activation else x.tanh() if activation == "tanh" else getattr(F, str(activation))(x)


class Graph:
    """Images are [N, C, ...] in either layout. On a GPU PyTorch is let off zero points and the output's layout."""

    def __init__(self, problem: Problem, is_for_gpu: bool = False) -> None:
        self.problem, self.is_for_gpu = problem, is_for_gpu
        # What `compute` reads is plain data, which torch.compile can follow.
        self.layer, self.options, self.epsilon = problem.layer, problem.options, problem.epsilon
        self.groups, self.lrn, self.axis = problem.groups, tuple(problem.lrn), -1 if problem.is_rows else 1
        self.types = {
            name.replace("output_gradient", "output"): getattr(torch, each.dtype) for name, each in problem.items()
        }
        self.scales = {name: each.scale for name, each in problem.items()}
        self.zero_points = {name: 0 if is_for_gpu else each.zero_point for name, each in problem.items()}
        last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(len(problem.case.shape))
        self.layout = None if is_for_gpu else last if problem.case.layout == "nhwc" else torch.contiguous_format

    def inputs(self, dtype: torch.dtype, device: str = "cpu") -> Tensors:
        """Gamma and beta get the type that PyTorch is fastest with: `dtype`, but F32 beside statistics."""
        p, given = self.problem, {}
        dtype = torch.float32 if p.layer in ("batch", "training", "yuv") else dtype
        for name, operand in ((name, each) for name, each in p.items() if each.values):
            is_parameter = name in ("gamma", "beta", "mean", "variance")
            values = torch.tensor(operand.values, device=device).to(
                dtype if is_parameter else getattr(torch, operand.dtype)
            )
            if operand.strides:
                given[name] = values.repeat(math.ceil(operand.size / len(values))).as_strided(
                    operand.shape, operand.strides
                )
            else:
                given[name] = values if is_parameter and len(values) == p.channels else values.view(operand.shape)
        if p.layer == "pixels":
            given.update(gamma=torch.tensor(p.scale, dtype=dtype), beta=torch.tensor(p.shift, dtype=dtype))
        if p.layer == "yuv":  # Batch normalization takes cuDNN's kernels only if it has both.
            given.update(gamma=torch.ones_like(given["mean"]), beta=torch.zeros_like(given["mean"]))
        return given

    def lined_up(self, parameter: Tensor, x: Tensor) -> Tensor:
        return parameter.view(-1, *[1] * (x.ndim - 2)) if parameter.ndim == 1 and self.axis == 1 else parameter

    def affine(self, x: Tensor, gamma: Tensor | None, beta: Tensor | None) -> Tensor:
        if gamma is not None and beta is not None:
            return torch.addcmul(self.lined_up(beta, x), x, self.lined_up(gamma, x))
        return x if gamma is None else x * self.lined_up(gamma, x)

    def local_response(self, x: Tensor) -> Tensor:
        (size, alpha, beta, kappa), window = self.lrn, self.options.get("window", "channels")
        if window == "channels":
            return F.local_response_norm(x, size, alpha, beta, kappa)
        height = size if window == "plane" else 1
        return x / (kappa + alpha * F.avg_pool2d(x * x, (height, size), 1, (height // 2, size // 2))) ** beta

    def normalize(self, x: Tensor, given: Tensors) -> Tensor:
        """By PyTorch's own function for the layer, where it has one."""
        layer, epsilon, gamma, beta = self.layer, self.epsilon, given.get("gamma"), given.get("beta")
        if layer in ("pixels", "activation", "multiply"):
            return self.affine(x, given.get("residual_before", gamma), beta)
        if layer in ("batch", "training", "yuv"):
            return F.batch_norm(
                x, given.get("mean"), given.get("variance"), gamma, beta, layer == "training", eps=epsilon
            )
        if layer == "lrn":
            return self.local_response(x)
        if layer == "grn":
            norms = torch.linalg.vector_norm(x, dim=tuple(range(2, x.ndim)), keepdim=True)
            factors = self.lined_up(given["gamma"], x) * norms / (norms.mean(1, keepdim=True) + epsilon)
            return self.affine(x, 1 + factors, beta)
        if layer == "l2" and "norm" in self.options:
            # `vector_norm` is several times slower for these.
            norms = (torch.sum if self.options["norm"] == "l1" else torch.amax)(x.abs(), self.axis, keepdim=True)
            return self.affine(x / norms.clamp_min(epsilon), gamma, beta)
        if layer == "l2":
            return self.affine(F.normalize(x, dim=self.axis), gamma, beta)
        if "outside" in self.options:
            centred = x - x.mean(self.axis, keepdim=True)
            deviation = centred.square().mean(self.axis, keepdim=True).sqrt()
            return self.affine(centred / (deviation + epsilon), gamma, beta)
        if gamma is not None and gamma.ndim != 1:
            return self.affine(self.normalize(x, {}), gamma, beta)
        if layer == "instance" and self.is_for_gpu:
            return F.instance_norm(x, weight=gamma, bias=beta, eps=epsilon)
        if layer in ("instance", "group"):
            return F.group_norm(x, self.groups, gamma, beta, epsilon)
        rows = x.movedim(self.axis, -1)
        if layer == "rms":
            return F.rms_norm(rows, rows.shape[-1:], gamma, epsilon).movedim(-1, self.axis)
        return F.layer_norm(rows, rows.shape[-1:], gamma, beta, epsilon).movedim(-1, self.axis)

    def read(self, given: Tensors, dtype: torch.dtype) -> Tensor:
        x = given["input"]
        if self.layer == "pixels":
            return (x[:, :3].flip(1) if "reverse" in self.options else x[:, :3]).to(dtype)
        if x.is_floating_point():
            return activate(self.options.get("inact"), x.to(dtype))
        x = x.to(dtype) - self.zero_points["input"] if self.zero_points["input"] else x.to(dtype)
        return x * given.get("input_scales", self.scales["input"])

    def write(self, y: Tensor, given: Tensors) -> Tensors:
        dtype, results = self.types["output"], {}
        if "scales_out" in self.types:
            blocks = y.unflatten(-1, (-1, int(self.options["block"])))
            results["scales_out"] = blocks.abs().amax(-1, keepdim=True) / 127
            y = (blocks / results["scales_out"]).round().flatten(-2)
        elif not dtype.is_floating_point:
            y = (y / given.get("output_scales", self.scales["output"])).round()
            y = y + self.zero_points["output"] if self.zero_points["output"] else y
            y = y.clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max)
        y = (
            y.to(dtype)
            if self.layout is None
            else y.to(dtype, memory_format=self.layout).contiguous(memory_format=self.layout)
        )
        return {**results, "output": y}

    def compute(self, given: Tensors, dtype: torch.dtype) -> Tensors:
        """`dtype` is that of the values within the graph."""
        x = self.read(given, dtype)
        for name in ("input_bias", "residual_before"):
            x = x + given[name] if name in given and self.layer != "multiply" else x
        results = {"sum": x.to(self.types["sum"])} if "sum" in self.types else {}
        x = x * F.silu(given["gate"].to(dtype)) if self.options.get("gate") == "before" else x
        y = self.normalize(x, given)
        y = y * F.silu(given["gate"].to(dtype)) if self.options.get("gate") == "after" else y
        y = y + given["residual_after"] if "residual_after" in given else y
        return {**results, **self.write(activate(self.options.get("act"), y), given)}
