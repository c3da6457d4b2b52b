"""The tests of the plug-in for ONNX Runtime. NORMKIT_ORT names the library, and benchmark/ is on the path."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from models import float64
from models.sessions import open_session

LIBRARY = Path(os.environ["NORMKIT_ORT"])
TOOK = re.compile(r"normkit took \d+ nodes? that gives? '.*': ([\w., ]+)")


class Session:
    """A session with the plug-in. `taken` has, from its log, the operators of each fused node."""

    def __init__(self, model, capfd, **settings):
        self.model, self._capfd = model, capfd
        capfd.readouterr()
        self.runtime = open_session(model.SerializeToString(), LIBRARY, log_severity_level=1, **settings)
        self.log = capfd.readouterr().err
        self.taken = [sorted(types.replace("com.microsoft.", "").split(", ")) for types in TOOK.findall(self.log)]

    def took(self, *layers):
        """Each of `layers` names the operators of one fused node, in any order."""
        assert sorted(self.taken) == sorted(sorted(layer.split()) for layer in layers)
        return self

    def run(self, inputs, step_by_step=False):
        """`step_by_step` says whether a node must take its slow way. None allows either."""
        outputs = self.runtime.run(None, inputs)
        is_slow = "step by step" in self._capfd.readouterr().err
        assert step_by_step in (None, is_slow)
        return outputs

    def check(self, inputs, right=None, step_by_step=False, tolerance=None):
        """Compares a run with `right`, by default the model in float64."""
        outputs = self.run(inputs, step_by_step)
        right = float64.run(self.model, inputs) if right is None else right
        assert len(outputs) == len(right)
        for output, wanted in zip(outputs, right):
            bound = tolerance or (2e-3 if output.dtype == np.float16 else 2e-5)
            assert output.shape == wanted.shape
            np.testing.assert_allclose(output, wanted, rtol=bound, atol=bound)
        return self


@pytest.fixture
def session(capfd):
    return lambda model, **settings: Session(model, capfd, **settings)
