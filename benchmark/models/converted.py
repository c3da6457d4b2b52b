"""PyTorch models, timed before and after `normkit.torch.convert`.

Each model has a process of its own, since page faults depend on all that the heap has been through. There the original
and a converted copy, which share their weights, take turns. A turn starts with a run that is not timed. Times are
medians, and the gains are medians of the ratios between neighbouring turns.
"""

from __future__ import annotations

import copy
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import diffusers
import timm
import torch
import transformers
from common.report import number, print_table, ratio

Example = tuple[torch.nn.Module, dict[str, Any]]

_RUNS_PER_TURN = 2
_MIN_TURNS = 3


def _vision(name: str, pretrained: bool = False) -> Example:
    return timm.create_model(name, pretrained=pretrained), {"x": torch.randn(1, 3, 224, 224)}


def _pretrained(name: str, **inputs: Any) -> Example:
    return transformers.AutoModel.from_pretrained(name, dtype=torch.float32), inputs


def _tokens(count: int) -> torch.Tensor:
    return torch.randint(1000, 20000, (1, count))


def _diffusion_decoder() -> Example:
    blocks = {"up_block_types": ("UpDecoderBlock2D",) * 3, "down_block_types": ("DownEncoderBlock2D",) * 3}
    model = diffusers.AutoencoderKL(block_out_channels=(32, 64, 128), **blocks)
    return model.decoder, {"sample": torch.randn(1, 4, 32, 32)}


# A star marks seeded random weights.
MODELS: dict[str, Callable[[], Example]] = {
    "ResNet-50": lambda: _vision("resnet50.a1_in1k", pretrained=True),
    "EfficientNet-B0*": lambda: _vision("efficientnet_b0"),
    "ResNetV2-50, group norm*": lambda: _vision("resnetv2_50d_gn"),
    "ConvNeXt V2 Atto*": lambda: _vision("convnextv2_atto"),
    "ViT-S/16*": lambda: _vision("vit_small_patch16_224"),
    "Diffusion decoder*": _diffusion_decoder,
    "wav2vec2-base, 2 s": lambda: _pretrained("facebook/wav2vec2-base-960h", input_values=torch.randn(1, 32000)),
    "MiniLM-L6, 128 tokens": lambda: _pretrained("sentence-transformers/all-MiniLM-L6-v2", input_ids=_tokens(128)),
    "T5-small, 128 + 32 tokens": lambda: _pretrained(
        "google-t5/t5-small", input_ids=_tokens(128), decoder_input_ids=_tokens(32), use_cache=False
    ),
    "SmolLM2-135M, 1 token": lambda: _pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", input_ids=_tokens(1), use_cache=False
    ),
}


@dataclass(frozen=True)
class Settings:
    threads: list[int]
    seconds: float
    trains: bool
    finds_causes: bool


class Sample(NamedTuple):
    whole: float
    inside: float  #: In the forward passes of the modules that `convert` replaces.
    faults: float  #: In the same.


def _count_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


class Side:
    """A model, with a stopwatch around some of its modules."""

    def __init__(self, model: torch.nn.Module, names: list[str], settings: Settings, forward: Any = None) -> None:
        self._model, self._settings = model, settings
        self._inside, self._faults = 0.0, 0
        for module in map(model.get_submodule, names):
            module.forward = self._timed(forward or module.forward)

    def _timed(self, forward: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[torch.Tensor], torch.Tensor]:
        count_faults = _count_faults if self._settings.finds_causes else int

        def timed(input: torch.Tensor) -> torch.Tensor:
            faults, start = count_faults(), time.perf_counter()
            result = forward(input)
            self._inside += time.perf_counter() - start
            self._faults += count_faults() - faults
            return result

        return timed

    def run(self, inputs: dict[str, Any]) -> torch.Tensor:
        with torch.set_grad_enabled(self._settings.trains):
            result = self._model(**inputs)
            result = result if isinstance(result, torch.Tensor) else result[0]
            if self._settings.trains:
                self._model.zero_grad()
                result.square().mean().backward()
        return result.detach()

    def take_turn(self, inputs: dict[str, Any]) -> Sample:
        self.run(inputs)
        self._inside, self._faults, start = 0.0, 0, time.perf_counter()
        for _ in range(_RUNS_PER_TURN):
            self.run(inputs)
        return Sample(*(each / _RUNS_PER_TURN for each in (time.perf_counter() - start, self._inside, self._faults)))


def _measure(name: str, settings: Settings) -> list[list[list[Sample]]]:
    """For each number of threads, each side's turns."""
    # Only now: in a process that was forked after this import, normkit keeps off PyTorch's threads.
    import normkit.torch

    torch.manual_seed(0)
    model, inputs = MODELS[name]()
    model.train(settings.trains)
    copies = [copy.deepcopy(model, {id(each): each for each in model.parameters()}) for _ in range(2)]
    names = list(normkit.torch.report(normkit.torch.convert(copies[0])).replaced)
    sides = [Side(model, names, settings), Side(copies[0], names, settings)]
    results = []
    for side in sides:
        torch.manual_seed(0)
        results.append(side.run(inputs))
    torch.testing.assert_close(results[1], results[0], rtol=0, atol=1e-3 * float(results[0].abs().max()))
    sides += [Side(copies[1], names, settings, torch.clone)] * settings.finds_causes

    tables = []
    for threads in settings.threads:
        torch.set_num_threads(threads)
        turns: list[list[Sample]] = [[] for _ in sides]
        end = time.perf_counter() + settings.seconds
        while len(turns[0]) < _MIN_TURNS or time.perf_counter() < end:
            for side, samples in zip(sides, turns):
                samples.append(side.take_turn(inputs))
        tables.append(turns)
    return tables


def _gain(turns: list[list[Sample]], field: str) -> float:
    return median(getattr(before, field) / getattr(after, field) for before, after in zip(*turns[:2]))


def print_times(names: list[str], settings: Settings) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Forked before PyTorch has started any thread, and with what is slow to import.
    assert transformers.AutoModel and transformers.PreTrainedModel and diffusers.AutoencoderKL
    results = []
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            results.append(process.submit(_measure, name, settings).result())

    header = ["Model", "ms", "In norms"]
    header += [f"{what}, {threads}" for threads in settings.threads for what in ("Norms", "Model")]
    rows, gains = [], []
    for name, tables in zip(names, results):
        whole, inside, _ = map(median, zip(*tables[0][0]))
        gains.append([_gain(turns, field) for turns in tables for field in ("inside", "whole")])
        rows.append([name.replace("*", "\\*"), number(1e3 * whole), f"{inside / whole:.1%}", *map(ratio, gains[-1])])
    rows.append(["Geometric mean", "", "", *(ratio(geometric_mean(column)) for column in zip(*gains))])
    print_table(f"PyTorch {torch.__version__}: the original's time, and the gains by number of threads", header, rows)

    if settings.finds_causes:
        header = [
            "Model",
            *(f"{side}: {what}" for side in ("PyTorch", "normkit", "A copy") for what in ("ms", "faults")),
        ]
        rows = []
        for name, tables in zip(names, results):
            medians = [Sample(*map(median, zip(*samples))) for samples in tables[0]]
            rows.append(
                [name, *(text for each in medians for text in (number(1e3 * each.inside), f"{each.faults:,.0f}"))]
            )
        print_table("Inside the modules", header, rows)
