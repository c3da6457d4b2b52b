# What exports the models. PyPI's PyTorch brings gigabytes of CUDA, and conda-forge's build with OpenBLAS does not.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - nomkl
  - pytorch=2.13=cpu_generic*
  - torchvision=*=cpu*
  - pip
  - pip: [diffusers, onnx, onnxruntime, onnxscript, timm, transformers]
