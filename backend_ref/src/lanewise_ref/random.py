"""Random numbers."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref.registry import implements


def _generator(seed: float | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else np.float64(seed).view(np.uint64))


@implements("RandomNormalLike", widens=False)
def random_normal_like(op: ops.RandomNormalLike, x: Array) -> Array:
    return op.mean + op.scale * _generator(op.seed).standard_normal(x.shape)


@implements("RandomUniformLike", widens=False)
def random_uniform_like(op: ops.RandomUniformLike, x: Array) -> Array:
    return op.low + (op.high - op.low) * _generator(op.seed).random(x.shape)
