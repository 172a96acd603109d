"""SOFTMAX. LiteRT's 16-bit one reads two coarse tables, which put many results off by a step or two."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lanewise.plugin import Array, Quantized, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._site import Converter, Site, scalar

_LOWEST_EXPONENT = -10  # LiteRT raises any lower exponent to this one.


def _softmax(site: Site) -> Value:
    x, beta = site[0], site.options(_options.Softmax).beta
    own = x.quantization
    is_wide = x.dtype == np.int16 and site.element == Quantized.of(np.int16, 2**-15)
    if is_wide and own and isinstance(own.scale, float) and beta > 0:
        op = ops.IntegerSoftmax(own.scale * beta * (2**16 - 1) / -_LOWEST_EXPONENT)
        tables = _table(np.exp, _LOWEST_EXPONENT, 0), _table(lambda it: 1 / (1 + it), 0, 1)
        return site.add(op, site.stored(x), *tables)
    return site.result(ops.Softmax(), x if beta == 1 else site.add(ops.Mul(), x, scalar(beta, x)))


def _table(function: Callable[[Array], Array], low: float, high: float) -> Value:
    """513 samples, in steps of 2**-15. Each moves by half the error of interpolating halfway to the next."""
    exact = function(np.linspace(low, high, 1025)) * 2**15
    samples, midpoints = _rounded(exact[::2]), _rounded(exact[1::2])
    errors = _rounded((samples[:-1] + exact[2::2]) / 2) - midpoints
    samples[:-1] -= _rounded(errors / 2)
    return Value.of(np.minimum(samples, 2**15 - 1), np.int16)


def _rounded(x: Array) -> Array:
    """Halves go away from zero."""
    return np.asarray(np.trunc(x + np.copysign(0.5, x)))


CONVERTERS: dict[str, Converter] = {"SOFTMAX": _softmax}
