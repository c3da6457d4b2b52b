"""normkit on NumPy arrays."""

import normkit
import numpy as np

tokens = np.random.default_rng(0).standard_normal((128, 768), dtype=np.float32)
normalized = normkit.layer_norm(tokens, (768,), weight=np.ones(768, np.float32))

# A channels-last image, seen as [N, C, H, W]: normalized in place, with a fused SiLU.
image = np.random.default_rng(1).standard_normal((1, 64, 64, 320), dtype=np.float32).transpose(0, 3, 1, 2)
normkit.group_norm(image, 32, out=image, activation="silu")

# A transformer's block: add to a float32 residual stream in place, normalize, and quantize in blocks of 32.
x, stream = tokens.astype(np.float16), normalized.copy()
scales = np.empty((128, 768 // 32), np.float32)
codes = normkit.rms_norm(x, 768, residual=stream, sum_out=stream, scales_out=scales)

bgra = np.zeros((720, 1280, 4), np.uint8)
planes = normkit.normalize_pixels(bgra[..., 2::-1], [0.485, 0.456, 0.406], [0.229, 0.224, 0.225], out_dtype="float16")

print(f"Each token now has deviation {normalized.std(axis=1).mean():.3f}; the image's minimum is {image.min():.3f}")
