"""A sliding window as sliding.h has it: always over two axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from lanewise.plugin import Geometry, Node


class Pair(NamedTuple):
    y: int
    x: int

    @classmethod
    def of(cls, entries: Sequence[int], neutral: int) -> Pair:
        return cls(*(neutral, *entries)[-2:])


_ONES = Pair(1, 1)


class Sliding(NamedTuple):
    input: Pair = _ONES
    output: Pair = _ONES
    taps: Pair = _ONES
    stride: Pair = _ONES
    dilation: Pair = _ONES
    pad: Pair = Pair(0, 0)

    @classmethod
    def of(cls, geometry: Geometry) -> Sliding:
        sizes = (geometry.input, geometry.output, geometry.kernel, geometry.strides, geometry.dilations)
        return cls(*(Pair.of(each, 1) for each in sizes), pad=Pair.of(geometry.before, 0))  # type: ignore[misc]

    @property
    def is_pointwise(self) -> bool:
        return self.taps == self.stride == _ONES and self.pad == (0, 0) and self.input == self.output


def window_of(convolution: Node[Any]) -> Sliding:
    return Sliding.of(convolution.op.geometry(*convolution.inputs[:2]))


def rank_refusal(node: Node[Any]) -> str | None:
    shape = node.output.type.shape
    return None if shape is not None and len(shape) <= 4 else "it takes one or two spatial axes"
