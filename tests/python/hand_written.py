"""Normalization modules as models spell them, and others that only look so. All have 8 channels."""

import torch
import torch.nn.functional as F
from torch import nn

WIDTH = 8


class Affine(nn.Module):
    def __init__(self, shape=(WIDTH,), eps=1e-6):
        super().__init__()
        self.gain, self.shift, self.eps = nn.Parameter(torch.ones(shape)), nn.Parameter(torch.zeros(shape)), eps

    def rms(self, x):
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + self.eps)


def spelled(forward, base=Affine, *arguments):
    return lambda: type("SomeNorm", (base,), {"forward": forward})(*arguments)


class Rms(Affine):
    def forward(self, x):
        return self.gain * self.rms(x.float()).to(x.dtype)


def channels_first(self, x):
    centred = x - x.mean(1, keepdim=True)
    deviation = (centred.square().mean(1, keepdim=True) + self.eps).sqrt()
    return centred / deviation * self.gain[:, None, None] + self.shift[:, None, None]


def global_response(self, x):
    norms = x.norm(dim=(1, 2), keepdim=True)
    return x + self.shift + self.gain * x * norms / (norms.mean(-1, keepdim=True) + 1e-6)


class Frozen(nn.Module):
    def __init__(self):
        super().__init__()
        for name in "abcd":
            self.register_buffer(name, torch.ones(WIDTH))

    def forward(self, x):
        a, b, c, d = (each.view(1, -1, 1, 1) for each in (self.a, self.b, self.c, self.d))
        return (x - c) * (a + 1e-3).rsqrt() * d + b


class Activated(nn.BatchNorm2d):
    def __init__(self, activation, drop=0.0):
        super().__init__(WIDTH)
        self.drop, self.activation = nn.Dropout(drop), activation

    def forward(self, x):
        return self.activation(self.drop(super().forward(x)))


ROWS, IMAGES = (3, 5, WIDTH), (2, WIDTH, 5, 6)

# Each with the shape of an input, and what the report says.
NORMS = {
    "layer": (lambda: nn.LayerNorm(WIDTH), ROWS, "layer_norm"),
    "layer_bare": (lambda: nn.LayerNorm((5, WIDTH), elementwise_affine=False), ROWS, "layer_norm"),
    "rms": (lambda: nn.RMSNorm(WIDTH), ROWS, "rms_norm"),
    "group": (lambda: nn.GroupNorm(4, WIDTH), IMAGES, "group_norm"),
    "group_bare": (lambda: nn.GroupNorm(4, WIDTH, affine=False), IMAGES, "group_norm"),
    "batch_1d": (lambda: nn.BatchNorm1d(WIDTH), (6, WIDTH), "batch_norm"),
    "batch": (lambda: nn.BatchNorm2d(WIDTH), IMAGES, "batch_norm"),
    "batch_cumulative": (lambda: nn.BatchNorm2d(WIDTH, momentum=None), IMAGES, "batch_norm"),
    "batch_3d": (lambda: nn.BatchNorm3d(WIDTH, track_running_stats=False), (*IMAGES, 2), "batch_norm"),
    "instance": (lambda: nn.InstanceNorm2d(WIDTH), IMAGES, "instance_norm"),
    "instance_tracked": (lambda: nn.InstanceNorm2d(WIDTH, 1e-3, 0.2, True, True), IMAGES, "instance_norm"),
    "local_response": (lambda: nn.LocalResponseNorm(3, 0.5), IMAGES, "local_response_norm"),
    "hand_rms": (Rms, ROWS, "rms_norm"),
    "offset": (
        spelled(lambda s, x: (s.rms(x.float()) * (1 + s.gain.float())).type_as(x)),
        ROWS,
        "rms_norm, unit_offset",
    ),
    "biased_rms": (spelled(lambda s, x: s.rms(x) * s.shift + s.gain), ROWS, "rms_norm"),
    "per_head": (spelled(lambda s, x: s.rms(x) * s.gain, Affine, (5, WIDTH)), ROWS, "rms_norm"),
    "sized": (spelled(lambda s, x: F.layer_norm(x, x.shape[-1:]) * s.gain), ROWS, "layer_norm"),
    "outside": (
        spelled(lambda s, x: s.gain * (x - x.mean(-1, True)) / (x.std(-1, False, True) + 1e-3)),
        ROWS,
        "layer_norm, eps_outside",
    ),
    "channels_first": (spelled(channels_first), IMAGES, "layer_norm, channels first"),
    "permuted": (
        spelled(lambda s, x: nn.LayerNorm.forward(s, x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), nn.LayerNorm, WIDTH),
        IMAGES,
        "layer_norm, channels first",
    ),
    "global_response": (spelled(global_response, Affine, (1, 1, 1, WIDTH)), (2, 5, 6, WIDTH), "global_response_norm"),
    "frozen": (Frozen, IMAGES, "batch_norm"),
    "unit": (spelled(lambda s, x: F.normalize(x, dim=-1), nn.Module), ROWS, "normalize"),
    "relu6": (lambda: Activated(nn.ReLU6(inplace=True)), IMAGES, "batch_norm, relu6"),
    "silu": (lambda: Activated(nn.SiLU()), IMAGES, "batch_norm, silu"),
    "steep_leak": (lambda: Activated(nn.LeakyReLU(0.2, inplace=True)), IMAGES, "batch_norm"),
    "tanh_gelu": (lambda: Activated(nn.GELU("tanh")), IMAGES, "batch_norm"),
}


class Reversal(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x)
    backward = staticmethod(lambda ctx, gradient: -gradient)


def counting(self, x):
    self.count = getattr(self, "count", 0) + 1
    return self.rms(x)


LOG = []

LOOK_ALIKES = {
    "doubled": spelled(lambda s, x: 2 * nn.LayerNorm.forward(s, x), nn.LayerNorm, WIDTH),
    "unbiased": spelled(lambda s, x: (x - x.mean(-1, True)) / (x.var(-1, keepdim=True) + s.eps).sqrt()),
    "summed": spelled(lambda s, x: x * torch.rsqrt(x.pow(2).sum(-1, keepdim=True) + s.eps) * s.gain),
    "squared_gain": spelled(lambda s, x: s.rms(x) * s.gain**2),
    "faint_term": spelled(lambda s, x: s.rms(x) + 1e-11 * x),
    "clamped": spelled(lambda s, x: s.rms(x.clamp(-1e9, 1e9))),
    "rounded": spelled(lambda s, x: s.rms(x).half().float()),
    "wider": spelled(lambda s, x: s.rms(x.to(torch.float64)).float()),
    "by_value": spelled(lambda s, x: x if x.sum() > 1e9 else s.rms(x)),
    "by_grad_mode": spelled(lambda s, x: s.rms(x) if torch.is_grad_enabled() else x),
    "detached": spelled(lambda s, x: x * torch.rsqrt(x.detach().pow(2).mean(-1, keepdim=True) + s.eps)),
    "reversed": spelled(lambda s, x: s.rms(Reversal.apply(x))),
    "in_place": spelled(lambda s, x: x.mul_(torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + s.eps))),
    "noisy": spelled(lambda s, x: s.rms(x) + 0 * torch.rand(1)),
    "counting": spelled(counting),
    "logging": spelled(lambda s, x: LOG.append(1) or s.rms(x)),
    "gated": spelled(lambda s, x, gate=None: s.rms(x)),
}
