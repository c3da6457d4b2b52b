"""Normalization layers with the arguments, defaults and results of their namesakes in `torch.nn.functional`.

They take NumPy arrays, PyTorch tensors and other DLPack arrays in CPU memory, in float32, float16 or bfloat16, and
return the kind of array that they were given. Each also takes:

- `out`, an array that receives the result and is returned. It may be the input.
- `activation`, such as "relu", "silu" or "gelu", which is applied to the result.
- `backend`, "cpu" or "opencl".

There are no gradients: a call that autograd would have to record is refused.
"""

import copyreg as _copyreg

from normkit._native import (
    __version__,
    batch_norm,
    devices,
    get_num_threads,
    group_norm,
    instance_norm,
    layer_norm,
    local_response_norm,
    normalize,
    rms_norm,
    set_num_threads,
)

__all__ = [
    "__version__",
    "batch_norm",
    "devices",
    "get_num_threads",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "normalize",
    "rms_norm",
    "set_num_threads",
]

# The functions are pickled and copied by name, as Python's own are.
_copyreg.pickle(type(rms_norm), lambda function: function.__name__)
