"""Downloads and exports the models of docs/onnxruntime.md: `python -m models.zoo FOLDER [NAME...]`.

Each becomes NAME.onnx, with its inputs in NAME.npz. An export is made by each of PyTorch's exporters. Those that are
built from a configuration have seeded random weights, which take the same time as trained ones.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import diffusers
import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

Example = tuple[torch.nn.Module, dict[str, torch.Tensor]]


def tokens(count: int, low: int, high: int) -> Any:
    return np.random.default_rng(0).integers(low, high, (1, count))


SENTENCE = {
    "input_ids": tokens(128, 1000, 20000),
    "attention_mask": np.ones((1, 128), np.int64),
    "token_type_ids": np.zeros((1, 128), np.int64),
}
STYLE = np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32)
PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", SENTENCE),
    "minilm-8bit": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", SENTENCE),
    "piper": (
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        # Without noise, every run gives the same sound.
        {"input": tokens(60, 3, 60), "input_lengths": np.array([60]), "scales": np.array([0, 1, 0], np.float32)},
    ),
    "kokoro": (
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        "onnx/model.onnx",
        {"input_ids": tokens(10, 43, 69), "style": STYLE, "speed": np.ones(1, np.float32)},
    ),
}


class FirstOutput(torch.nn.Module):
    """A model of Hugging Face's, as a function from tensors to a tensor."""

    def __init__(self, model: torch.nn.Module, **keywords: Any) -> None:
        super().__init__()
        self.model, self.keywords = model, keywords

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        result = self.model(*inputs, **self.keywords)
        return result if isinstance(result, torch.Tensor) else result[0]


def shaken(model: torch.nn.Module) -> torch.nn.Module:
    """New scales and shifts are ones and zeros, which an exporter would drop."""
    for parameter in model.parameters():
        if parameter.min() == parameter.max():
            parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def from_timm(name: str) -> Example:
    return shaken(timm.create_model(name)), {"image": torch.randn(1, 3, 224, 224)}


def diffusion_decoder() -> Example:
    blocks = {"up_block_types": ("UpDecoderBlock2D",) * 3, "down_block_types": ("DownEncoderBlock2D",) * 3}
    model = diffusers.AutoencoderKL(block_out_channels=(32, 64, 128), **blocks)
    return FirstOutput(shaken(model.decoder)), {"latents": torch.randn(1, 4, 32, 32)}


def whisper_encoder() -> Example:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny")
    return FirstOutput(model.encoder), {"spectrogram": torch.randn(1, 80, 3000)}


def smollm2() -> Example:
    model = transformers.AutoModel.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32)
    ids = torch.from_numpy(tokens(32, 100, 20000))
    return FirstOutput(model, use_cache=False), {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


EXPORTED: dict[str, Callable[[], Example]] = {
    "convnextv2": lambda: from_timm("convnextv2_atto"),
    "resnet-gn": lambda: from_timm("resnetv2_50d_gn"),
    "decoder": diffusion_decoder,
    "whisper": whisper_encoder,
    "smollm2": smollm2,
}


def export(make: Callable[[], Example], path: Path, dynamo: bool) -> None:
    torch.manual_seed(0)
    model, inputs = make()
    np.savez(path.with_suffix(".npz"), **{name: tensor.numpy() for name, tensor in inputs.items()})
    options: dict[str, Any] = {"external_data": False, "verbose": False} if dynamo else {"opset_version": 17}
    with torch.no_grad():
        torch.onnx.export(model.eval(), tuple(inputs.values()), path, input_names=[*inputs], dynamo=dynamo, **options)


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)

    def wanted(name: str) -> Path | None:
        path = folder / f"{name}.onnx"
        return path if not path.exists() and (name in names or not names) else None

    for name, (repository, file, inputs) in PUBLISHED.items():
        if path := wanted(name):
            np.savez(path.with_suffix(".npz"), **inputs)
            path.symlink_to(hf_hub_download(repository, file))
    for name, make in EXPORTED.items():
        for exporter in ("script", "dynamo"):
            if path := wanted(f"{name}-{exporter}"):
                export(make, path, dynamo=exporter == "dynamo")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
