"""Seeded random operands, and the table of each operator's awkward but valid uses."""

import os
import zlib

import numpy as np

from lanewise.plugin import operators

ROUNDS = int(os.environ.get("LANEWISE_OPS_ROUNDS", "12"))
CASES = {}


def case(names):
    """Registers `function(draw, operator class)`, which returns the operator and then its inputs."""

    def register(function):
        CASES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def examples(name):
    for index in range(ROUNDS):
        draw = Draw([zlib.crc32(name.encode()), index])
        op, *inputs = CASES[name](draw, operators.find(name))
        yield draw, op, [None if x is None else np.asarray(x) for x in inputs]


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.random.integers(low, high + 1))

    def ints(self, count, low, high):
        return tuple(self.int(low, high) for _ in range(count))

    def flag(self):
        return self.int(0, 1) == 1

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def maybe(self, operand):
        return operand if self.flag() else None

    def shape(self, least_rank=0, most_rank=4):
        return self.ints(self.int(least_rank, most_rank), 1, 4)

    def broadcastable(self, shape):
        return tuple(self.pick(size, size, 1) for size in shape[self.int(0, len(shape)) :])

    def axis(self, rank):
        return self.int(-rank, rank - 1)

    def axes(self, rank, least=1):
        chosen = self.random.permutation(rank)[: self.int(least, rank)]
        return np.array([axis - rank * self.flag() for axis in chosen], np.int64)

    def floats(self, *shape):
        return np.asarray(self.random.normal(size=shape), np.float32)

    def uniform(self, low, high, *shape):
        return np.asarray(self.random.uniform(low, high, shape), np.float32)

    def whole(self, low, high, *shape, dtype=np.int64):
        return np.asarray(self.random.integers(low, high + 1, shape)).astype(dtype)

    def bools(self, *shape):
        return self.whole(0, 1, *shape, dtype=bool)
