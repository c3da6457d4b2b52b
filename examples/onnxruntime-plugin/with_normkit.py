"""Runs a model that has one float input, with normkit's plug-in: `with_normkit.py LIBRARY MODEL.onnx`."""

import os
import sys

import numpy as np
import onnxruntime

library, model = os.path.abspath(sys.argv[1]), sys.argv[2]

onnxruntime.register_execution_provider_library("normkit", library)
devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == "NormkitExecutionProvider"]
options = onnxruntime.SessionOptions()
options.add_provider_for_devices(devices, {})
options.log_severity_level = 1  # Optional: the log then says what it took.
session = onnxruntime.InferenceSession(model, options)

(x,) = session.get_inputs()
shape = [size if isinstance(size, int) else 1 for size in x.shape]
print(f"The first output starts with {session.run(None, {x.name: np.ones(shape, np.float32)})[0].flat[0]:.3f}")
