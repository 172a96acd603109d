"""Linear filters."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._families.elementwise import saturate
from lanewise_ref._families.image import expanded, extended, shifted, weighted
from lanewise_ref._registry import implements


@implements(ops.Sobel, ops.Scharr)
def gradients(op: ops.Sobel | ops.Scharr, image: Array) -> Iterator[Array]:
    yield from expanded(op, image)


@implements(ops.Convolve, ops.GaussianBlur, ops.BoxBlur)
def linear_filter(op: ops.LinearFilter, image: Array) -> Array:
    terms, dtype = op.terms(image.dtype), op.infer_dtypes(image.dtype)[0]
    pixels = extended(op, image).astype(np.float64 if dtype.kind == "f" else np.int64)
    if factors := terms.factors:
        total = weighted(weighted(pixels, 1, factors[1]), 0, factors[0])
    else:
        rows = zip(shifted(pixels, 0, op.extent[0]), terms.weights, strict=True)
        total = np.asarray(sum(weighted(taps, 1, weights) for taps, weights in rows))
    if dtype.kind == "f":
        return np.asarray(total / terms.divisor, dtype)
    total += terms.bias
    return saturate(np.sign(total) * (np.abs(total) // terms.divisor), dtype)
