"""The modules and models of transformers, timm and diffusers, converted. The last test downloads its model."""

import copy

import normkit.torch
import pytest
import timm
import torch
import transformers
from diffusers.models import normalization as diffusion
from test_torch_convert import assert_same, layouts, pair, runs_normkit
from timm import layers
from torch import nn
from transformers.models.bit.modeling_bit import BitGroupNormActivation
from transformers.models.cohere.modeling_cohere import CohereLayerNorm
from transformers.models.convnext.modeling_convnext import ConvNextLayerNorm
from transformers.models.convnextv2.modeling_convnextv2 import ConvNextV2GRN
from transformers.models.deberta.modeling_deberta import DebertaLayerNorm
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d
from transformers.models.gemma.modeling_gemma import GemmaRMSNorm
from transformers.models.llama.modeling_llama import LlamaRMSNorm
from transformers.models.olmo.modeling_olmo import OlmoLayerNorm
from transformers.models.t5.modeling_t5 import T5LayerNorm
from transformers.models.vitdet.modeling_vitdet import VitDetLayerNorm

# Any of the last three axes may be the channels.
SHAPE = (2, 32, 32, 32)

MODULES = [
    LlamaRMSNorm(32),
    GemmaRMSNorm(32),
    T5LayerNorm(32),
    CohereLayerNorm(32),
    DebertaLayerNorm(32),
    OlmoLayerNorm(32),
    VitDetLayerNorm(32),
    ConvNextLayerNorm(32, data_format="channels_first"),
    ConvNextV2GRN(32),
    DetrFrozenBatchNorm2d(32),
    BitGroupNormActivation(transformers.BitConfig(num_groups=4), 32),
    layers.LayerNorm(32),
    layers.LayerNorm2d(32),
    layers.LayerNormAct2d(32),
    layers.RmsNorm(32),
    layers.RmsNorm2d(32),
    layers.GroupNorm1(32),
    layers.GroupNormAct(32, 4, act_layer=nn.GELU),
    layers.BatchNormAct2d(32, act_layer="hard_swish"),
    layers.FrozenBatchNormAct2d(32),
    layers.GlobalResponseNormMlp(32, 32).grn,
    layers.GlobalResponseNormMlp(32, 32, use_conv=True).grn,
    diffusion.RMSNorm(32, 1e-6),
    diffusion.RMSNorm(32, 1e-6, bias=True),
    diffusion.FP32LayerNorm(32),
    diffusion.GlobalResponseNorm(32),
    diffusion.LpNorm(),
]


@pytest.mark.parametrize("module", MODULES, ids=lambda module: type(module).__name__)
def test_modules(module):
    torch.manual_seed(0)
    modules = pair(module)
    assert list(normkit.torch.report(modules[1]).replaced) == [""], normkit.torch.report(modules[1])
    with torch.no_grad():
        for x in list(layouts(SHAPE))[:5:2]:
            assert_same(*modules, x)
            assert runs_normkit(modules[1], x)
            modules[0](x), modules[0](x)  # As many batches.
        assert_same(*modules, x.bfloat16())
        assert_same(*(each.bfloat16() for each in modules), x.bfloat16())


@pytest.mark.parametrize("module", [layers.SimpleNorm(32), layers.EvoNorm2dS0(32), layers.FilterResponseNormTlu2d(32)])
def test_other_formulas_are_left(module):
    assert list(normkit.torch.report(normkit.torch.convert(module)).left) == [""]


def fine_tune(model, loss_of, steps):
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    losses = []
    for step in range(steps):
        torch.manual_seed(step)
        optimizer.zero_grad()
        loss = loss_of(model)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def assert_trains_alike(model, loss_of, steps):
    converted = normkit.torch.convert(copy.deepcopy(model.train()))
    report = normkit.torch.report(converted)
    assert report.replaced and not report.left, report
    right, losses = (fine_tune(each, loss_of, steps) for each in (model, converted))
    assert right[-1] < 0.9 * right[0]
    assert losses == pytest.approx(right, rel=1e-3)


@pytest.mark.parametrize("name", ["convnextv2_atto", "test_efficientnet"])
def test_training_a_vision_model(name):
    torch.manual_seed(0)
    images, labels = torch.randn(4, 3, 64, 64), torch.arange(4)
    model = timm.create_model(name, num_classes=4)
    assert_trains_alike(model, lambda model: nn.functional.cross_entropy(model(images), labels), steps=4)


def test_fine_tuning_a_pretrained_model():
    name = "google-t5/t5-small"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(
        ["answer in rhyme: what is a norm?"], text_target=["It keeps the sums in form."], return_tensors="pt"
    )
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dropout_rate=0.0)
    assert_trains_alike(model, lambda model: model(**batch).loss, steps=8)
