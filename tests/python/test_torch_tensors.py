"""PyTorch's tensors as arguments: parameters, views and dtypes."""

import subprocess
import sys

import normkit
import numpy as np
import pytest
import torch
import torch.nn.functional as F


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_parameters_work_without_autograd():
    layer = torch.nn.LayerNorm(768)
    x = torch.randn(128, 768)
    with torch.no_grad():
        y = normkit.layer_norm(x, layer.normalized_shape, layer.weight, layer.bias, layer.eps)
    assert not y.requires_grad
    torch.testing.assert_close(y, layer(x))
    with torch.inference_mode():
        x = x.clone()
        torch.testing.assert_close(normkit.layer_norm(x, 768, layer.weight, layer.bias, out=x), y)


@pytest.mark.parametrize("name", ["out", "sum_out", "scales_out"])
def test_autograd_notices_that_an_output_was_overwritten(name):
    x, weight = torch.randn(4), torch.randn(4, requires_grad=True)
    loss = (x * weight).sum()
    normkit.layer_norm(torch.randn(4), 4, residual=torch.randn(4), **{name: x})
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_channels_last_stays_channels_last():
    x = torch.randn(2, 8, 5, 3).to(memory_format=torch.channels_last)
    assert normkit.group_norm(x, 4).stride() == F.group_norm(x, 4).stride() == x.stride()


def test_views():
    whole = torch.randn(4, 6, 10)
    negated = torch.randn(4, 6, 5, dtype=torch.complex64).conj().imag
    for x in [whole[1:, :, 3:8], whole[..., ::2], whole[:1, :, :5].expand(3, 6, 5), whole.unfold(2, 5, 1)[0], negated]:
        y = normkit.layer_norm(x, 5)
        assert y.is_contiguous()
        torch.testing.assert_close(y, F.layer_norm(x, [5]))


@pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])
def test_a_transposed_tensor_gives_pytorchs_strides(name):
    images = [torch.randn(2, 5, 6, 40).movedim(-1, 1), torch.randn(2, 3, 4, 5, 6).movedim(-1, 1)]
    for x in [torch.randn(50, 37).T, torch.randn(2, 3, 4).transpose(1, 2), *images]:
        for shape in [x.shape[-1:], x.shape[1:]]:
            weight = torch.randn(shape)
            y, right = (getattr(library, name)(x, shape, weight) for library in (normkit, F))
            assert y.stride() == right.stride()
            torch.testing.assert_close(y, right)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int8], ids=str)
def test_transpositions_of_every_size_give_the_same_bits(dtype):
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    for batch, rows, width in [
        (2, 3, 17),
        (1, 4, 4),
        (3, 17, 35),
        (2, 70, 16),
        (1, 1001, 99),
        (3, 129, 257),
        (1, 67, 4096),
        (2, 4099, 259),
    ]:
        x = (30 * torch.randn(batch, width, rows + 1)).to(dtype)[..., 1:].transpose(1, 2)
        assert torch.equal(normkit.layer_norm(x, width), normkit.layer_norm(x.contiguous(), width))
    torch.set_num_threads(threads)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_the_negation_bit_is_honoured_in_every_argument(dtype):
    for name in ["batch_norm", "instance_norm"]:
        plain = [torch.randn(2, 4, 3).to(dtype), *torch.rand(4, 4).to(dtype)]
        negated = [torch._neg_view(-each) for each in plain]
        out = torch._neg_view(torch.empty_like(plain[0]))
        getattr(normkit, name)(*negated, True, out=out)
        torch.testing.assert_close([out, *negated], [getattr(normkit, name)(*plain, True), *plain])


def test_a_negated_scalar():
    assert normkit.normalize(torch.tensor(2j).conj().imag, dim=0) == -1


def test_an_inference_tensor_can_be_written_outside_inference_mode():
    with torch.inference_mode():
        x = torch.tensor([1.0, 3.0])
    assert normkit.layer_norm(x, 2, eps=0, out=x).tolist() == [-1, 1]


WITHOUT_EXCHANGE_API = """
import torch, normkit
torch.Tensor.__dlpack_c_exchange_api__ = None
x, weight = torch.randn(5, 6)[1:, 2:], torch.nn.Parameter(torch.randn(4))
with torch.no_grad():
    torch.testing.assert_close(normkit.rms_norm(x, [4], weight), torch.rms_norm(x, [4], weight))
"""


def test_results_of_another_dtype_or_shape():
    x = torch.randn(2, 8, 5, 3).to(memory_format=torch.channels_last)
    y = normkit.group_norm(x, 4, out_dtype=torch.bfloat16)
    assert (y.dtype, y.stride()) == (torch.bfloat16, x.stride())
    frame = torch.randint(256, (5, 7, 3), dtype=torch.uint8)
    with torch.device("meta"):
        y = normkit.normalize_pixels(frame, torch.tensor([0.5, 0.25, 0], device="cpu")[:, None, None], 0.5)
    torch.testing.assert_close(y, (frame / 255 - torch.tensor([0.5, 0.25, 0])).movedim(-1, 0) * 2)


def test_versions_without_dlpacks_c_exchange_api():
    subprocess.run([sys.executable, "-c", WITHOUT_EXCHANGE_API], check=True)


def test_the_input_decides_the_kind_of_the_result():
    x, weight = torch.randn(3, 4), torch.randn(4)
    assert type(normkit.rms_norm(x, 4, weight.numpy())) is torch.Tensor
    assert type(normkit.rms_norm(x.numpy(), 4, weight)) is np.ndarray


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda x: x.double(), "input has dtype torch.float64"),
        (lambda x: x.to_sparse(), "storage|strided|[Ss]parse"),
        (lambda x: x.to("meta"), "meta"),
    ],
    ids=["float64", "sparse", "meta"],
)
def test_other_tensors_are_refused(make, text):
    with pytest.raises((TypeError, RuntimeError, BufferError), match=text):
        normkit.layer_norm(make(torch.randn(3, 4)), 4)
