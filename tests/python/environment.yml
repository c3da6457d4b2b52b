# For the tests and the benchmark beside PyTorch.
# PyPI's PyTorch brings gigabytes of CUDA, and conda-forge's build with OpenBLAS does not.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - diffusers
  - nanobind
  - ml_dtypes
  - nomkl
  - numpy
  - onnx>=1.18
  - pytest
  - pytorch >=2.10 cpu_generic*
  - timm
  - transformers
