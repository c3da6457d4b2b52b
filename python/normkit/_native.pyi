from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar

from typing_extensions import Unpack

class _Array(Protocol):
    def __dlpack__(self) -> object: ...

_ArrayT = TypeVar("_ArrayT", bound=_Array)
_Backend: TypeAlias = Literal["cpu", "opencl"]
_Activation: TypeAlias = Literal[
    "identity",
    "relu",
    "relu6",
    "hardtanh",
    "leaky_relu",
    "elu",
    "sigmoid",
    "tanh",
    "softplus",
    "hardswish",
    "silu",
    "gelu",
    "abs",
    "square",
    "sqrt",
    "linear",
]

class _Common(TypedDict, total=False):
    activation: _Activation | None
    backend: _Backend
    fast_math: bool

class _Fusions(_Common, total=False):
    out_dtype: object
    input_bias: _Array | None
    residual: _Array | None
    sum_out: _Array | None
    gate: _Array | None
    gate_first: bool
    residual_after: _Array | None
    unit_offset: bool
    eps_outside: bool
    input_scale: float | _Array | None
    input_zero_point: int | None
    output_scale: float | _Array | None
    output_zero_point: int | None
    scales_out: _Array | None

__version__: str

def batch_norm(
    input: _ArrayT,
    running_mean: _Array | None,
    running_var: _Array | None,
    weight: _Array | None = None,
    bias: _Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    out: _ArrayT | None = None,
    **keywords: Unpack[_Fusions],
) -> _ArrayT: ...
def instance_norm(
    input: _ArrayT,
    running_mean: _Array | None = None,
    running_var: _Array | None = None,
    weight: _Array | None = None,
    bias: _Array | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    out: _ArrayT | None = None,
    **keywords: Unpack[_Fusions],
) -> _ArrayT: ...
def group_norm(
    input: _ArrayT,
    num_groups: int,
    weight: _Array | None = None,
    bias: _Array | None = None,
    eps: float = 1e-5,
    *,
    out: _ArrayT | None = None,
    **keywords: Unpack[_Fusions],
) -> _ArrayT: ...
def layer_norm(
    input: _ArrayT,
    normalized_shape: int | Sequence[int],
    weight: _Array | None = None,
    bias: _Array | None = None,
    eps: float = 1e-5,
    *,
    out: _ArrayT | None = None,
    **keywords: Unpack[_Fusions],
) -> _ArrayT: ...
def rms_norm(
    input: _ArrayT,
    normalized_shape: int | Sequence[int],
    weight: _Array | None = None,
    eps: float | None = None,
    *,
    out: _ArrayT | None = None,
    bias: _Array | None = None,
    **keywords: Unpack[_Fusions],
) -> _ArrayT: ...
def local_response_norm(
    input: _ArrayT,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    *,
    out: _ArrayT | None = None,
    **keywords: Unpack[_Common],
) -> _ArrayT: ...
def normalize(
    input: _ArrayT,
    p: float = 2.0,
    dim: int | Sequence[int] | None = 1,
    eps: float = 1e-12,
    out: _ArrayT | None = None,
    *,
    weight: _Array | None = None,
    **keywords: Unpack[_Fusions],
) -> _ArrayT: ...
def global_response_norm(
    input: _ArrayT,
    weight: _Array | None,
    bias: _Array | None,
    eps: float = 1e-6,
    *,
    input_activation: _Activation | None = None,
    out: _ArrayT | None = None,
    out_dtype: object = None,
    residual_after: _Array | None = None,
    **keywords: Unpack[_Common],
) -> _ArrayT: ...
def normalize_pixels(
    input: _ArrayT,
    mean: float | Sequence[float] | _Array,
    std: float | Sequence[float] | _Array,
    *,
    layout: Literal["chw", "hwc"] = "chw",
    flip_channels: bool = False,
    out: _ArrayT | None = None,
    backend: _Backend = "cpu",
    fast_math: bool = False,
    out_dtype: object = None,
    input_scale: float = ...,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
) -> _ArrayT: ...
def set_num_threads(count: int) -> None: ...
def get_num_threads() -> int: ...
def devices(backend: _Backend = "cpu") -> list[str]: ...

# The rest is for normkit.torch alone. ModuleCall.h and Routing.h, in python/src, have the contracts.

class ModuleCall:
    recipe: Any
    is_repeatable: bool
    def __init__(
        self, recipe: Any, expectations: list[Any], input: Any, fixed_axes: int, tensors: list[Any], /
    ) -> None: ...
    def set_result(self, result: Any, source: int, destination: int, is_final: bool, /) -> None: ...
    def new_result(self, input: Any, /) -> Any: ...
    def forward(self, input: Any, tensors: tuple[Any, ...], momentum: float | None) -> Any: ...
    def backward(self, output_gradient: Any, input: Any, tensors: tuple[Any, ...], gradients: list[Any], /) -> None: ...

def find_call(calls: list[ModuleCall], module: object, input: object, /) -> ModuleCall | None: ...
def repeat_call(calls: list[ModuleCall], module: object, input: object, /) -> Any: ...
def route(*arguments: object) -> int: ...
def function_type(call: object, /) -> Any: ...
def release_memory() -> None: ...
