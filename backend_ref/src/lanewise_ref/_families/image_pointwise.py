"""Blends, angles and HSV."""

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.elementwise import saturate
from lanewise_ref._registry import implements


@implements(ops.AddWeighted)
def add_weighted(op: Op, a: Array, b: Array, weights: Array) -> Array:
    total = np.asarray(a.astype(np.float32) * weights[0] + b.astype(np.float32) * weights[1] + weights[2])
    return total if a.dtype.kind == "f" else saturate(np.rint(total), a.dtype)


@implements(ops.Phase)
def phase(op: Op, gx: Array, gy: Array) -> Array:
    angle = np.arctan2(gy + np.float64(0), gx + np.float64(0))  # Adding 0 turns -0.0 into 0.0.
    return np.where(angle < 0, angle + 2 * np.pi, angle)


@implements(ops.RgbToHsv)
def rgb_to_hsv(op: ops.RgbToHsv, image: Array) -> Array:
    def rounded(dividend: Array, divisor: Array) -> Array:
        return np.asarray((2 * dividend + divisor) // np.maximum(2 * divisor, 1))

    red, green, blue = channels = np.moveaxis(image.astype(np.int32), 2, 0)[:: -1 if op.is_bgr else 1]
    value, chroma = channels.max(0), np.ptp(channels, 0)
    sixths = np.select(
        [value == red, value == green], [green - blue, blue - red + 2 * chroma], red - green + 4 * chroma
    )
    return np.stack([rounded(30 * sixths, chroma) % 180, rounded(255 * chroma, value), value], 2)


@implements(ops.HsvToRgb)
def hsv_to_rgb(op: ops.HsvToRgb, image: Array) -> Array:
    hue, saturation, value = np.split(image.astype(np.int64), 3, 2)
    own_hues = np.array([120, 60, 0] if op.is_bgr else [0, 60, 120])
    distance = np.abs((hue - own_hues + 90) % 180 - 90)
    fade = np.clip(distance - 30, 0, 30)
    return np.asarray(value - ((value * saturation * fade * 1097 >> 16) + 64 >> 7))
