"""Normalization layers with the arguments, defaults and results of their namesakes in `torch.nn.functional`.

They take NumPy arrays, PyTorch tensors and other DLPack arrays in CPU memory, in float32, float16 or bfloat16, and
return the kind of array that they were given. Each also takes:

- `out`, an array that receives the result and is returned. It may be the input.
- `activation`, such as "relu", "silu" or "gelu", which is applied to the result.
- `backend`, "cpu" or "opencl".
- `fast_math`, which allows float16 arithmetic for a float16 result.

Batch, instance, group, layer and RMS normalization and `normalize` compute, from the keywords of these names,

    sum    = input + input_bias + residual     (written to sum_out; then times SiLU(gate) if gate_first)
    y      = weight * normalize(sum) + bias    (1 + weight if unit_offset; times SiLU(gate) unless gate_first)
    result = activation(y + residual_after)

Their input and result may also be integers of 8 or 16 bits, with `input_scale`, `input_zero_point`, `output_scale`,
`output_zero_point` and `out_dtype`. `scales_out` receives the scales of an int8 result that chooses its own.

On PyTorch's tensors they record gradients and can be compiled. `normkit.torch.convert` puts them into a model.
"""

import importlib as _importlib
import typing as _typing

from normkit._native import __version__, devices, get_num_threads, set_num_threads

if _typing.TYPE_CHECKING:
    from normkit._native import (
        batch_norm,
        global_response_norm,
        group_norm,
        instance_norm,
        layer_norm,
        local_response_norm,
        normalize,
        normalize_pixels,
        rms_norm,
    )
else:
    from normkit._routing import routed as _routed

    batch_norm = _routed("batch_norm")
    global_response_norm = _routed("global_response_norm")
    group_norm = _routed("group_norm")
    instance_norm = _routed("instance_norm")
    layer_norm = _routed("layer_norm")
    local_response_norm = _routed("local_response_norm")
    normalize = _routed("normalize")
    normalize_pixels = _routed("normalize_pixels")
    rms_norm = _routed("rms_norm")

    def __getattr__(name: str) -> object:
        if name != "torch":
            raise AttributeError(f"module 'normkit' has no attribute {name!r}")
        return _importlib.import_module("normkit.torch")


__all__ = [
    "__version__",
    "batch_norm",
    "devices",
    "get_num_threads",
    "global_response_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "normalize",
    "normalize_pixels",
    "rms_norm",
    "set_num_threads",
]
