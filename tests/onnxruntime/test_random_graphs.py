"""Seeded graphs of normalizations among random neighbours, broadcasts and readers, beside the runtime alone."""

import os

import numpy as np
import pytest
from graphs import AS_WRITTEN, Graph, gelu, global_response, group_norm, layer_norm, rms_norm, runtime_alone, silu

NUM_GRAPHS = int(os.environ.get("NORMKIT_ORT_GRAPHS", "150"))


class RandomGraph(Graph):
    """`x` is the latest value, and `shape` its shape. Some inputs hide their sizes."""

    def __init__(self, seed):
        super().__init__(opset=(13, 17, 20)[seed % 3], seed=seed)
        self.shape = tuple(self.pick([1, 2, 4, 6, 20]) for _ in range(self.pick([2, 3, 3, 4, 4])))
        self.x = self.operand(self.shape)
        self.earlier = []

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def operand(self, shape):
        return self.input(*shape, declared=[self.pick([size, size, None]) for size in shape])

    def other(self):
        if (alike := [x for x, shape in self.earlier if shape == self.shape]) and self.pick([0, 0, 1]):
            return self.pick(alike)
        shape = self.pick([self.shape, [self.pick([1, size]) for size in self.shape][self.pick([0, 0, 1]) :]])
        return self.pick([self.operand, lambda shape: self.weight(*shape)])(shape)

    def normalize(self, x):
        # A group of one or two elements would amplify the rounding of its mean.
        axes = [axis for axis, size in enumerate(self.shape) if size > 2 and self.pick([0, 1])]
        choices = [lambda: rms_norm(self, x, axes or [-1])]
        if axes:
            choices.append(lambda: layer_norm(self, x, axes))
        if self.opset >= 17 and self.shape[-1] > 2:
            choices.append(lambda: self.LayerNormalization(x, self.weight(self.shape[-1]), epsilon=0.1))
        if len(self.shape) > 2 and self.shape[1] % 2 == 0 and np.prod(self.shape[1:]) > 16:
            choices.append(lambda: group_norm(self, x, self.shape, 2, self.pick([None, self.Shape(x)])))
        if len(self.shape) == 4:
            choices.append(lambda: global_response(self, x, (self.shape[1], 1, 1)))
        return self.pick(choices)()

    def transpose(self, x):
        order = self.random.permutation(len(self.shape)).tolist()
        self.shape = tuple(self.shape[axis] for axis in order)
        return self.Transpose(x, perm=order)

    def grow(self):
        self.earlier.append((self.x, self.shape))
        steps = [self.normalize] * 3 + [self.transpose, self.Relu, lambda x: silu(self, x), lambda x: gelu(self, x)]
        steps += [lambda x: x + self.other(), lambda x: self.other() + x, lambda x: x * self.other()] * 2
        self.x = self.pick(steps)(self.x)


@pytest.mark.parametrize("settings", [AS_WRITTEN, {}], ids=["as written", "optimized"])
def test_random_graphs(settings, session):
    num_layers = 0
    for seed in range(NUM_GRAPHS):
        g = RandomGraph(seed)
        for _ in range(10):
            g.grow()
        model = g.model(g.x, *(x for x, _ in g.earlier[1:] if g.random.random() < 0.1))
        opened = session(model, **settings)
        num_layers += len(opened.taken)
        for output, right in zip(opened.run(g.feeds, None), runtime_alone(model, g.feeds, **settings)):
            assert output.shape == right.shape, f"seed {seed}"
            assert np.abs(output - right).max() <= 1e-3 * (1 + np.abs(right).max()), f"seed {seed}"
    assert num_layers > NUM_GRAPHS
