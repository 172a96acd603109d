"""Random numbers."""

from __future__ import annotations  # Or the annotations would import numpy.random, which takes 12 ms.

import math
from collections.abc import Iterator

import numpy as np

from lanewise import InputError
from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements, result_sizes


def _generator(seed: float | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else np.float64(seed).view(np.uint64))


@implements(ops.RandomNormal, ops.RandomNormalLike, widens=False)
def normal(op: ops.RandomNormal | ops.RandomNormalLike, *like: Array) -> Array:
    return op.mean + op.scale * _generator(op.seed).standard_normal(result_sizes(op, *like))


@implements(ops.RandomUniform, ops.RandomUniformLike, widens=False)
def uniform(op: ops.RandomUniform | ops.RandomUniformLike, *like: Array) -> Array:
    return op.low + (op.high - op.low) * _generator(op.seed).random(result_sizes(op, *like))


@implements(ops.Bernoulli)
def bernoulli(op: ops.Bernoulli, x: Array) -> Array:
    return _generator(op.seed).random(x.shape) < x


@implements(ops.Multinomial)
def multinomial(op: ops.Multinomial, x: Array) -> Array:
    # The Gumbel-max trick: with this noise added, the argmax is a sample of `softmax(x)`.
    noise = _generator(op.seed).gumbel(size=(len(x), op.sample_size, x.shape[1]))
    return np.asarray(np.argmax(x[:, None] + noise, axis=-1))


@implements(ops.Dropout)
def dropout(
    op: ops.Dropout, x: Array, ratio: Array | None = None, training: Array | None = None
) -> Iterator[Array]:
    share = 0.0 if training is None or not training.item() else 0.5 if ratio is None else ratio.item()
    if not 0 <= share < 1:
        raise InputError(f"the ratio must be from 0 up to 1, not {share}")
    # ONNX's own examples draw from NumPy's legacy generator, so a seeded model gives their answers.
    seed = int(op.seed) % 2**32 if op.seed is not None and math.isfinite(op.seed) else None
    kept = np.random.RandomState(seed).uniform(size=x.shape) >= share
    yield from (kept * x / (1 - share), kept)
