"""A small model with five layers to take. As a program, it saves it: `small_model.py MODEL.onnx`."""

import sys

import onnx
from graphs import Graph, convolve, gelu, global_response, group_norm, layer_norm, rms_norm, silu


def small_model():
    """A diffusion block, a ConvNeXt V2 block and a transformer's, with a batch of any size."""
    g = Graph()
    x = convolve(g, g.input(2, 3, 12, 12, declared=["n", 3, 12, 12]), inputs=3)
    x = x + convolve(g, silu(g, group_norm(g, x, (2, 32, 12, 12), restored=g.Shape(x))))
    y = g.LayerNormalization(g.Transpose(x, perm=(0, 2, 3, 1)), g.weight(32), g.weight(32))
    y = gelu(g, convolve(g, g.Transpose(y, perm=(0, 3, 1, 2)), 64))
    x = x + convolve(g, global_response(g, y, (1, 64, 1, 1)), inputs=64)
    tokens = g.Transpose(g.Reshape(x, [0, 32, 144]), perm=(0, 2, 1))
    mixed = g.MatMul(rms_norm(g, tokens) * g.weight(32), g.weight(32, 32)) + g.weight(32)
    return g, g.model(layer_norm(g, mixed + tokens) * g.weight(32) + g.weight(32))


if __name__ == "__main__":
    onnx.save(small_model()[1], sys.argv[1])
