"""How a pattern is written down: as an exporter would, or with one slip that makes it a near miss."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import lanewise as lw
from lanewise.plugin import Builder, is_a, operators
from lanewise.testing._cases import draw_node


class Pattern(NamedTuple):
    spell: Callable  # Gets a `Speller` and a first operand, and returns the result.
    ranks: tuple[int, ...]  # Of the first operand.
    dtypes: tuple[str, ...]
    first: Callable | None  # Draws the first operand, where a value of the graph would rarely do.


PATTERNS = []


def pattern(ranks=(1, 2, 3, 4), dtypes=("float32",), first=None, weight=1):
    """`weight` makes a pattern likelier, for one that has many variants."""

    def register(spell):
        PATTERNS.extend([Pattern(spell, ranks, dtypes, first)] * weight)
        return spell

    return register


class Speller(Builder):
    """`s.Mul(x, 0.5)` adds a node. Each place where a slip is possible is counted, and `slip` picks one."""

    def __init__(self, draw, slip=None):
        super().__init__()
        self.draw, self.places, self._slip = draw, 0, slip

    def slips(self):
        self.places += 1
        return self.places - 1 == self._slip

    def __getattr__(self, name):
        return functools.partial(self._apply, getattr(operators, name))

    def _apply(self, op_type, *operands, element=None, **attributes):
        op = op_type(**attributes)
        beside = next(it for it in operands if not isinstance(it, int | float | list | None))
        inputs = [self._operand(it, beside) for it in operands]
        commutes = is_a(op, operators.Add, operators.Mul, operators.Max)
        if self.draw.flag() if commutes else is_a(op, operators.Sub, operators.Div) and self.slips():
            inputs.reverse()
        return self.add(op, *inputs, element=element)

    def _operand(self, operand, beside):
        if isinstance(operand, list):
            return self.draw.ints(operand)
        return self.number(operand, beside) if isinstance(operand, int | float) else operand

    def number(self, number, beside):
        """A constant. One that slips is a little off, or adds an axis, or varies, or is an input."""
        dtype, shape = beside.real_dtype, self.draw.one_of((), (), (1,))[: beside.rank]
        if not self.slips():
            return self.draw.constant(np.full(shape, number, dtype))
        off = self.draw.one_of(0.8, 0.98, 1.003, 1.05, -1) * (number or 0.1)
        with np.errstate(over="ignore"):
            match self.draw.one_of("off", "off", "deeper", "varies", "input"):
                case "deeper":
                    return self.draw.constant(np.full((1,) * (beside.rank + 1), number, dtype))
                case "varies":
                    return self.draw.constant(np.resize([number, off], beside.sizes[-1:]).astype(dtype))
                case "input":
                    return self.draw.input(np.full(shape, number, dtype))
            return self.draw.constant(np.full(shape, off).astype(dtype))

    def again(self, x):
        """A further use of `x`, which may slip to another tensor."""
        return self.draw.like(x, x.sizes, constant_chance=0) if self.slips() else x

    def axis(self, axis, x):
        """An axis of `x`, counted from either end, which may slip to the one before."""
        return (axis - self.slips()) % x.rank - self.draw.one_of(0, x.rank)

    def either(self, right, wrong):
        return wrong if self.slips() else right

    def reals(self, x, shape, spread=1.0):
        """Parameters, which may slip to being an input."""
        array = self.draw.array(shape, x.real_dtype, spread)
        return self.draw.input(array) if self.slips() else self.draw.constant(array)

    def sketch(self, name, x):
        """A node from the kit's recipe, which is not added."""
        for _ in range(4):
            if node := draw_node(self.draw, getattr(operators, name), x):
                return node
        raise lw.ModelError(f"no {name} suits {x}")

    def random(self, x, *names):
        return self.append(self.sketch(self.draw.one_of(*names), x))[0]

    def scaled(self, x, factor):
        return self.Mul(x, factor) if self.draw.flag() else self.Div(x, 1 / factor)

    def per_channel(self, x, axis):
        """The shape of one number for each index along `axis`."""
        axis = self.axis(axis, x) % x.rank
        return (1,) * self.draw.one_of(0, axis) + (x.sizes[axis],) + (1,) * (x.rank - 1 - axis)
