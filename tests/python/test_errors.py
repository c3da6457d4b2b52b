"""Bad arguments raise an error that names the cause, and nothing is written."""

import ml_dtypes
import normkit
import numpy as np
import pytest
from layers import random

X = random(2, 4, 3)
C = np.ones(4, np.float32)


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
    ("layer_norm", (X, 3, ones(3, dtype=np.float16)), {}, TypeError, "weight has dtype float16; .* float32"),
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
    ("normalize", (X, 1), {}, ValueError, "p is 1.0"),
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


def test_bfloat16_in_the_other_byte_order_is_refused():
    with pytest.raises(TypeError, match="input has dtype"):
        normkit.layer_norm(ones(3, dtype=ml_dtypes.bfloat16).view(np.dtype(ml_dtypes.bfloat16).newbyteorder()), 3)
