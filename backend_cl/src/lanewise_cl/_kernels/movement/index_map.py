"""Finds where an element of a transposed, sliced or joined tensor comes from, so that no copy is needed.

The search starts with the element's index in the dense result. Going back through the nodes, each turns an
index in its output into one in an input, until that input is a tensor in memory: a *source*.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from operator import mul
from typing import NamedTuple

from lanewise.plugin import Node, Op, Operand, Value, dense_strides, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._launch import merge_axes

MOVES = (ops.Transpose, ops.Slice, ops.Concat)
"""The operators that an index map can follow, besides views."""


class _Strided(NamedTuple):
    """A Transpose or a Slice."""

    input: Value
    first: int
    axes: list[tuple[int, int]]  # As from `merge_axes`.

    @property
    def numbers(self) -> int:
        return 2 * len(self.axes)

    def keeps_together(self, count: int) -> bool:
        (size, stride), *outer = self.axes
        return stride == 1 and all(it % count == 0 for it in (self.first, size, *(step for _, step in outer)))

    def statements(self, epilogue: Epilogue, names: Mapping[Value, int]) -> Iterator[str]:
        *inner, (_, outer_stride) = self.axes
        yield f"tensor = {names[self.input]}, rest = at, at = {epilogue.number(self.first)};"
        for size, stride in inner:
            divisor = epilogue.number(size)
            yield f"at += rest % {divisor} * {epilogue.number(stride)}, rest /= {divisor};"
        yield f"at += rest * {epilogue.number(outer_stride)};"


class _Joined(NamedTuple):
    """A Concat. Its output is rows, each of which has a span of elements from each part in turn."""

    parts: list[tuple[Value, int]]

    @property
    def numbers(self) -> int:
        return 1 + 2 * len(self.parts)

    def keeps_together(self, count: int) -> bool:
        return all(span % count == 0 for _, span in self.parts)

    def statements(self, epilogue: Epilogue, names: Mapping[Value, int]) -> Iterator[str]:
        length, start = epilogue.number(sum(span for _, span in self.parts)), 0
        yield f"const uint outer = at / {length}; rest = at % {length};"
        for part, span in self.parts:
            first = epilogue.number(start)
            index = f"outer * {epilogue.number(span)} + rest - {first}"
            yield f"if (rest >= {first}) tensor = {names[part]}, at = {index};"
            start += span


class IndexMap:
    """From the elements of `result` to those of its sources, through any of `nodes` that lead to it."""

    def __init__(self, nodes: Sequence[Node[Op]], result: Value) -> None:
        self._names = {result: 0}  # The number by which the search knows a tensor.
        self._steps: list[tuple[Value, _Strided | _Joined | Value]] = []
        for node in reversed(nodes):
            if node.output in self._names:
                self._steps.append((node.output, node.inputs[0] if node.is_view else _step(node)))
                for value in moved_inputs(node):
                    self._names.setdefault(value, len(self._names))
        made = {node.output for node in nodes}
        self.sources = [value for value in self._names if value not in made]

    @property
    def numbers(self) -> int:
        """How many arguments it adds to a kernel, besides the sources."""
        return sum(step.numbers for _, step in self._steps if not isinstance(step, Value))

    def keeps_together(self, count: int) -> bool:
        """Whether each aligned run of `count` elements is one in its source too."""
        steps = (step for _, step in self._steps if not isinstance(step, Value))
        return count == 1 or all(step.keeps_together(count) for step in steps)

    def load(self, epilogue: Epilogue, operands: Mapping[Value, Operand]) -> str:
        """The result, which has the epilogue's shape. Its lanes must be kept together."""
        # Where whole rows move, a kernel that loops over the columns has to search only once.
        by_rows = self.keeps_together(epilogue.cols)
        search = [f"uint tensor = 0, rest, at = row * {epilogue.number(epilogue.cols)};"]
        search += [] if by_rows else ["at += col;"]
        for output, step in self._steps:
            if isinstance(step, Value):
                statements = [f"tensor = {self._names[step]};"]
            else:
                statements = list(step.statements(epilogue, self._names))
            search += [f"if (tensor == {self._names[output]}) {{", *statements, "}"]
        conditions = [f"tensor == {self._names[it]}" for it in self.sources] if self.sources[1:] else ["true"]
        sources = dict(zip(conditions, (operands[it] for it in self.sources), strict=True))
        return epilogue.load_found(search, sources, "(at + col)" if by_rows else "at")


def moved_inputs(node: Node[Op]) -> Sequence[Value]:
    """The inputs whose elements a view or one of `MOVES` rearranges."""
    return node.inputs if is_a(node, ops.Concat) and not node.is_view else node.inputs[:1]


def _step(node: Node[Op]) -> _Strided | _Joined:
    op, x = node.op, node.inputs[0]
    if is_a(op, ops.Concat):
        return _Joined([(part, math.prod(part.sizes[op.axis :])) for part in node.inputs])
    strides, first = dense_strides(x.sizes), 0
    if is_a(op, ops.Transpose):
        strides = tuple(strides[axis] for axis in op.permutation(x.rank))
    elif is_a(op, ops.Slice):
        starts, _, steps = zip(*op.picks(*node.inputs), strict=True)
        first, strides = sum(map(mul, starts, strides)), tuple(map(mul, steps, strides))
    return _Strided(x, first, merge_axes(node.output.sizes, strides))
