"""The sigmoid and the tanh of LiteRT's integer LSTM, as tables for every int16.

They are computed in 16-bit fixed point, and are off by several steps. An LSTM feeds such errors back, so the
tables repeat them. A number with `n` *integer bits* counts in steps of `2**(n - 15)`.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops

_ONE = 2**15 - 1  # The nearest to 1 with no integer bits.
_shifted_right = ops.FixedPoint.shifted_right


@cache
def sigmoid_table() -> Array:
    """For an input with 3 integer bits."""
    positive = _doubled(_reciprocal_of_half_sum(_exp_of_negative(-_magnitudes(), 3)), 1)
    return _table(2**14, positive, _ONE - positive)


@cache
def tanh_table(integer_bits: int) -> Array:
    """tanh(x) is 2 / (1 + exp(-2 * x)) - 1. With one more integer bit, the same steps are twice `x`."""
    ratio = _reciprocal_of_half_sum(_exp_of_negative(-_magnitudes(), integer_bits + 1))
    positive = _doubled(ratio - _constant(1, 2), 2)
    return _table(0, positive, -positive)


def _magnitudes() -> Array:
    return np.arange(1, 2**15 + 1, dtype=np.int32)


def _table(at_zero: int, positive: Array, negative: Array) -> Array:
    """From the results for each of the magnitudes. Negative inputs count from the end."""
    table = np.concatenate([[at_zero], positive[:-1], negative[::-1]]).astype(np.int16)
    table.flags.writeable = False
    return table


def _constant(number: float, integer_bits: int = 0) -> int:
    return round(math.ldexp(number, 15 - integer_bits))


def _product(a: Array, b: Array | int) -> Array:
    """Its integer bits are those of `a` plus those of `b`."""
    return np.asarray((a * b + 2**14) // 2**15)


def _doubled(x: Array, times: int) -> Array:
    return np.asarray(np.clip(x << times, -(2**15), _ONE))


def _exp_of_negative(x: Array, integer_bits: int) -> Array:
    """A series covers the last quarter below 0. Each bit of the rest of `x` multiplies by a constant."""
    fraction_bits = 15 - integer_bits
    quarter = 2 ** (fraction_bits - 2)
    near_zero = x % quarter - quarter
    result, rest = _exp_near_zero(_doubled(near_zero, integer_bits)), near_zero - x
    for power in range(-2, integer_bits):
        has_bit = rest & 2 ** (fraction_bits + power)
        result = np.where(has_bit, _product(result, _constant(math.exp(-(2.0**power)))), result)
    return result


def _exp_near_zero(x: Array) -> Array:
    """Taylor's series about -1/8, up to the fourth power."""
    at_centre, d = _constant(math.exp(-1 / 8)), x + _constant(1 / 8)
    square = _product(d, d)
    thrice_the_last_two = _shifted_right(_product(square, square), 2) + _product(square, d)
    higher_terms = _shifted_right(_product(thrice_the_last_two, _constant(1 / 3)) + square, 1)
    return np.asarray(np.minimum(at_centre + _product(d + higher_terms, at_centre), _ONE))


def _reciprocal_of_half_sum(x: Array) -> Array:
    """2 / (1 + x) with 2 integer bits, for `x` from 0 to 1, by three of Newton's steps."""
    half_sum = (x + _ONE + 1) >> 1
    guess = _constant(48 / 17, 2) + _product(half_sum, _constant(-32 / 17, 2))
    for _ in range(3):
        shortfall = _constant(1, 2) - _product(half_sum, guess)
        guess = guess + _doubled(_product(guess, shortfall), 2)
    return guess
