"""Between real numbers and a quantised tensor's stored integers."""

import numpy as np

from lanewise.plugin import Array, Quantized


def _parameters(quantization: Quantized, rank: int) -> tuple[Array, Array]:
    shape = [-1 if axis == quantization.axis else 1 for axis in range(rank)]
    scale = np.asarray(quantization.scale, np.float32)
    return scale.reshape(shape), np.reshape(quantization.zero_point, shape)


def quantize(real: Array, quantization: Quantized) -> Array:
    scale, zero_point = _parameters(quantization, real.ndim)
    limits = np.iinfo(quantization.storage)
    stored = np.clip(np.rint(np.nan_to_num(real / scale)) + zero_point, limits.min, limits.max)
    return np.asarray(stored, quantization.storage)


def dequantize(stored: Array, quantization: Quantized | None) -> Array:
    if quantization is None:
        return stored
    scale, zero_point = _parameters(quantization, stored.ndim)
    return np.asarray((stored.astype(np.int64) - zero_point) * scale, np.float32)
