"""Bad arguments raise an error that names the cause, and nothing is written."""

import ml_dtypes
import normkit
import numpy as np
import pytest
from layers import random

X = random(2, 4, 3)
C = np.ones(4, np.float32)
BYTES = np.ones(X.shape, np.uint8)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


REFUSALS = [
    ("layer_norm", ([1.0, 2.0], 2), {}, TypeError, "input is a list"),
    ("layer_norm", (None, 2), {}, TypeError, "input is a NoneType"),
    ("layer_norm", (X.astype(np.float64), 3), {}, TypeError, "input has dtype float64"),
    ("layer_norm", (X.astype(np.int32), 3), {}, TypeError, "input has dtype int32"),
    ("layer_norm", (X.astype(X.dtype.newbyteorder()), 3), {}, TypeError, "input has dtype [<>]f4"),
    ("layer_norm", (np.zeros(3, "datetime64[s]"), 3), {}, TypeError, "input has dtype datetime64"),
    ("layer_norm", (np.ma.masked_less(X, 0), 3), {}, TypeError, "input is a masked array"),
    ("layer_norm", (ones(*[1] * 17), 1), {}, ValueError, "input has 17 axes"),
    ("layer_norm", (X, 4), {}, ValueError, r"normalized_shape is 4; .* \(2, 4, 3\)"),
    ("layer_norm", (X, ()), {}, ValueError, r"normalized_shape is \(\)"),
    ("layer_norm", (X, (1, 2, 4, 3)), {}, ValueError, "normalized_shape is"),
    ("layer_norm", (X, [1] * 17), {}, ValueError, "normalized_shape has 17 entries"),
    ("layer_norm", (X, 3.0), {}, TypeError, "normalized_shape is 3.0"),
    ("layer_norm", (X, "3"), {}, TypeError, "normalized_shape is '3'"),
    ("layer_norm", (X, 3, C), {}, ValueError, r"weight has shape \(4,\); it must have shape \(3,\)"),
    ("layer_norm", (X, (4, 3), None, ones(3, 4)), {}, ValueError, r"bias has shape \(3, 4\)"),
    ("layer_norm", (X, 3, ones(3, dtype=np.int8)), {}, TypeError, "weight has dtype int8; .* or bfloat16"),
    ("layer_norm", (X, 3, ones(3, 1, 3)), {}, ValueError, r"weight has shape \(3, 1, 3\); it must broadcast"),
    ("layer_norm", (X, 3), {"residual": X[0]}, ValueError, r"residual has shape \(4, 3\); .* \(2, 4, 3\)"),
    ("layer_norm", (X, 3), {"residual_after": X[:1]}, ValueError, "residual_after has shape"),
    ("layer_norm", (X, 3), {"gate": X[::-1, 0]}, ValueError, "gate has shape"),
    ("layer_norm", (X, 3), {"input_bias": C}, ValueError, "input_bias has shape .* must broadcast"),
    ("layer_norm", (X, 3), {"sum_out": X.copy()}, ValueError, "sum_out is given, but there is no residual"),
    ("layer_norm", (X, 3), {"residual": X, "sum_out": X.astype("e")}, ValueError, "sum_out has type F16"),
    ("layer_norm", (X, 3), {"residual": X, "sum_out": np.broadcast_to(X, X.shape)}, ValueError, "sum_out is read-only"),
    ("layer_norm", (X, 3), {"scales_out": ones(2, 4, 2)}, ValueError, "scales_out has shape"),
    ("layer_norm", (X, 3), {"scales_out": ones(2, 4, 1), "output_scale": 1}, ValueError, "both given"),
    ("layer_norm", (X, 3), {"scales_out": ones(2, 4, 1), "out_dtype": "int16"}, ValueError, "an 8-bit type"),
    ("layer_norm", (X, 3), {"out": BYTES.copy()}, TypeError, "out has dtype uint8, so it needs output_scale"),
    ("layer_norm", (X, 3), {"out": X.copy(), "out_dtype": "float16"}, TypeError, "out_dtype is float16, but out"),
    ("layer_norm", (X, 3), {"out_dtype": float}, TypeError, "out_dtype is <class 'float'>"),
    ("layer_norm", (X, 3), {"output_scale": 0.1}, TypeError, "output_scale is given, .* out_dtype"),
    ("layer_norm", (X, 3), {"input_zero_point": 1}, TypeError, "input_zero_point is given, but input has dtype"),
    ("layer_norm", (BYTES, 3), {"input_zero_point": ones(3, dtype=int)}, TypeError, "it must be one int"),
    ("layer_norm", (BYTES, 3), {"input_scale": "1"}, TypeError, "input_scale is '1'"),
    ("layer_norm", (BYTES, 3), {"input_scale": 0}, ValueError, "input has quantization scale 0"),
    ("layer_norm", (BYTES, 3), {"input_scale": C}, ValueError, "input_scale has shape"),
    ("layer_norm", (BYTES, 3), {"residual": X}, ValueError, "to take residual"),
    ("global_response_norm", (BYTES, C, C), {}, TypeError, "input has dtype uint8"),
    ("global_response_norm", (X, C, C), {"input_activation": "mish"}, ValueError, "mish"),
    ("normalize_pixels", (X, 0, 1), {}, TypeError, "input has dtype float32; it must be uint8"),
    ("normalize_pixels", (BYTES[..., :2], 0, 1), {}, ValueError, "3 or 4 bytes to a pixel"),
    ("normalize_pixels", (BYTES, [0, 0], 1), {}, ValueError, r"mean is \[0, 0\]; it must be one number, or three"),
    ("normalize_pixels", (BYTES, 0, None), {}, TypeError, "incompatible function arguments"),
    ("normalize_pixels", (BYTES, 0, (1, 0, 1)), {}, ValueError, "it may not be 0"),
    ("normalize_pixels", (BYTES, 0, 1), {"layout": "nchw"}, ValueError, "layout is 'nchw'"),
    ("normalize_pixels", (BYTES, 0, 1), {"out": X.copy()}, ValueError, r"out has shape .* \(3, 2, 4\)"),
    ("layer_norm", (X, 3), {"eps": -1}, ValueError, "epsilon is -1"),
    ("layer_norm", (X, 3), {"eps": float("nan")}, ValueError, "epsilon is nan"),
    ("layer_norm", (X, 3), {"activation": "swish"}, ValueError, "activation is 'swish'; .* silu"),
    ("layer_norm", (X, 3), {"backend": "cuda"}, ValueError, "backend is 'cuda'"),
    ("layer_norm", (X, 3), {"out": ones(4, 2, 3)}, ValueError, r"out has shape \(4, 2, 3\)"),
    ("layer_norm", (X, 3), {"out": ones(2, 4, 3, dtype=np.float64)}, TypeError, "out has dtype float64"),
    ("layer_norm", (X, 3), {"out": np.broadcast_to(X, X.shape)}, ValueError, "out is read-only"),
    ("group_norm", (X, 3), {}, ValueError, "num_groups is 3; it must divide the 4 channels"),
    ("group_norm", (X, 0), {}, ValueError, "groups is 0"),
    ("group_norm", (X, -2), {}, ValueError, "groups is -2"),
    ("group_norm", (C, 2), {}, ValueError, "at least 2 axes"),
    ("batch_norm", (X, None, C), {}, ValueError, "running_mean and running_var are both needed"),
    ("batch_norm", (X, C, ones(3)), {}, ValueError, r"running_var has shape \(3,\)"),
    ("batch_norm", (ones(1, 4), None, None), {"training": True}, ValueError, "more than 1 value per channel"),
    ("batch_norm", (X, C, C), {"training": True}, ValueError, "running_mean overlaps running_var"),
    ("instance_norm", (ones(2, 4, 1),), {}, ValueError, "more than 1 spatial element"),
    ("instance_norm", (X, ones(3), C), {}, ValueError, r"running_mean has shape \(3,\); it must have shape \(4,\)"),
    ("instance_norm", (X,), {"use_input_stats": False}, ValueError, "both needed"),
    ("local_response_norm", (ones(2, 4), 3), {}, ValueError, "at least 3 axes"),
    ("local_response_norm", (X, 0), {}, ValueError, "size is 0"),
    ("normalize", (X, 3), {}, ValueError, "p is 3.0"),
    ("normalize", (X,), {"dim": 3}, ValueError, "dim is 3"),
    ("normalize", (X,), {"dim": (2, -1)}, ValueError, "different axes"),
    ("set_num_threads", (-1,), {}, ValueError, "the count is -1"),
]


@pytest.mark.parametrize(("name", "arguments", "keywords", "error", "text"), REFUSALS, ids=[r[4] for r in REFUSALS])
def test_refusal(name, arguments, keywords, error, text):
    with pytest.raises(error, match=text):
        getattr(normkit, name)(*arguments, **keywords)


def test_a_refusal_writes_nothing(backend):
    out, mean = ones(*X.shape), ones(4)
    for function in [normkit.batch_norm, normkit.instance_norm]:
        with pytest.raises(ValueError, match="weight"):
            function(X, mean, None, ones(5), None, True, out=out, backend=backend)
    assert (out == 1).all()
    assert (mean == 1).all()


def test_out_may_not_overlap_the_input_partly(backend):
    whole = random(5, 3)
    with pytest.raises(ValueError, match="overlaps input"):
        normkit.layer_norm(whole[:4], 3, out=whole[1:], backend=backend)
    np.testing.assert_array_equal(whole, random(5, 3))


def test_out_may_not_overlap_itself():
    out = np.lib.stride_tricks.as_strided(ones(4), X.shape, (0, 4, 0))
    with pytest.raises(ValueError, match="out is broadcast"):
        normkit.layer_norm(X, 3, out=out)


@pytest.mark.parametrize("strides", [(48, 4, 4), (96, 8, 8)], ids=["walked", "copied"])
def test_out_may_not_be_a_sliding_window(strides):
    out = np.lib.stride_tricks.as_strided(ones(48), X.shape, strides)
    with pytest.raises(ValueError, match="out has strides under which its elements overlap"):
        normkit.layer_norm(X, 3, out=out)
    assert (out == 1).all()


@pytest.mark.parametrize("function", [normkit.batch_norm, normkit.instance_norm], ids=["batch", "instance"])
def test_arrays_that_are_written_must_be_apart_even_if_they_are_copied(function):
    out, vector = ones(*X.shape), ones(8)[::2]
    with pytest.raises(ValueError, match="running_mean overlaps running_var"):
        function(X, vector, vector[::-1], None, None, True)
    with pytest.raises(ValueError, match="out overlaps running_var"):
        function(X, vector, out[0, :, 0], None, None, True, out=out)
    assert (out == 1).all()
    assert (vector == 1).all()


@pytest.mark.parametrize("name", ["sum_out", "scales_out"])
def test_further_outputs_must_be_apart_from_out_even_if_they_are_copied(name):
    memory = ones(*X.shape)
    keywords = {
        "sum_out": {"residual": X, "sum_out": memory[::-1], "out": memory},
        "scales_out": {"scales_out": memory[::-1, :, :1], "out": memory.view(np.int8)[..., ::4]},
    }
    with pytest.raises(ValueError, match=f"out overlaps {name}"):
        normkit.layer_norm(X, 3, **keywords[name])
    assert (memory == 1).all()


def test_bfloat16_in_the_other_byte_order_is_refused():
    with pytest.raises(TypeError, match="input has dtype"):
        normkit.layer_norm(ones(3, dtype=ml_dtypes.bfloat16).view(np.dtype(ml_dtypes.bfloat16).newbyteorder()), 3)
