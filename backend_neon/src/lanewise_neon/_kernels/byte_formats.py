"""How 8-bit tensors are described to C. `vec/bytes.h` explains native bytes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lanewise.plugin import RESULT, Array, Element, Fused, Link, Node, Op, Quantized, Value, anchor_of, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device


class ByteFormat(NamedTuple):
    """A C `byte_format`."""

    zero_point: int
    low: int
    high: int
    flip: int

    @property
    def is_plain(self) -> bool:
        """Whether it is native, and clamps to no less than the whole range."""
        return self.high - self.low == 255 and not self.flip


def format_of(element: Element, device: Device) -> ByteFormat:
    """The format of a type with one scale, or of plain bytes."""
    storage, zero_point = (
        (element.storage, element.zero_point) if isinstance(element, Quantized) else (element, 0)
    )
    assert isinstance(zero_point, int)
    low, stored_low = -128 * device.constant("byte_is_signed"), -128 * (storage.kind == "i")
    return ByteFormat(zero_point + low - stored_low, low, low + 255, 0x80 * (low != stored_low))


def scale_of(element: Element) -> Array:
    """The one scale or the scales of a quantised type, as float32."""
    assert isinstance(element, Quantized)
    return np.array(element.scale, np.float32)


def is_bytes(element: Element) -> bool:
    """Whether a type is 8-bit quantised with one scale."""
    return isinstance(element, Quantized) and element.axis is None and element.storage.itemsize == 1


def has_zero_point(element: Quantized) -> bool:
    """Whether weights have a zero point even when they are read as signed."""
    zero_points = element.zero_point if isinstance(element.zero_point, tuple) else (element.zero_point,)
    return zero_points.count(0 if element.storage.kind == "i" else 128) < len(zero_points)


def needs_bytes(*values: Value) -> str | None:
    for value in values:
        if not is_bytes(value.element):
            return f"needs 8-bit quantised tensors with one scale, not {value.element}"
    return None


def differ_only_in_sign(first: Element, second: Element) -> bool:
    """Whether two types of bytes are the same, or are int8 and uint8 forms of the same real values."""
    return is_bytes(first) and is_bytes(second) and second in (first, with_other_sign(first))


@cache
def with_other_sign(element: Quantized) -> Quantized:
    assert isinstance(element.zero_point, int)
    storage, shift = (np.uint8, 128) if element.storage.kind == "i" else (np.int8, -128)
    return Quantized(np.dtype(storage), element.scale, element.zero_point + shift)


class Result(NamedTuple):
    """A type of bytes, and the real bounds that the operators after a kernel clamp it to."""

    element: Element
    low: float = -math.inf
    high: float = math.inf

    def through(self, link: Link, inputs: Sequence[Value | None]) -> Result | None:
        """This result after `link`, or None unless all that does is clamp it or change its sign."""
        bounds = [None if at is None else inputs[at] for at in link.operands[1:]]
        if not is_a(link.op, ops.Relu, ops.Clip, ops.Quantize) or link.operands.count(RESULT) > 1:
            return None
        if link.operands[0] != RESULT or not differ_only_in_sign(self.element, link.element):
            return None
        if not all(bound.is_constant and bound.element == np.float32 for bound in bounds if bound):
            return None
        lower, upper = (*bounds, None, None)[:2]
        low = lower.array().item() if lower else 0.0 if is_a(link.op, ops.Relu) else -math.inf
        high = upper.array().item() if upper else math.inf
        if math.isnan(low) or math.isnan(high):
            return None
        return Result(link.element, min(max(self.low, low), high), min(max(self.high, low), high))

    def format(self, device: Device) -> ByteFormat:
        whole = format_of(self.element, device)
        if (self.low, self.high) == (-math.inf, math.inf):
            return whole
        with np.errstate(over="ignore"):
            steps = np.rint(np.array([self.low, self.high], np.float32) / scale_of(self.element))
        low, high = np.clip(steps + whole.zero_point, whole.low, whole.high).astype(int).tolist()
        return whole._replace(low=low, high=high)


def clamps(
    element: Element, links: Sequence[Link], inputs: Sequence[Value | None]
) -> tuple[Result, Sequence[Link]]:
    """The result after as many of `links` as only clamp, and the links that are left."""
    result = Result(element)
    for index, link in enumerate(links):
        after = result.through(link, inputs)
        if after is None:
            return result, links[index:]
        result = after
    return result, ()


def fuses_clamps(node: Node[Fused], device: Device) -> bool:
    return not clamps(node.op.anchor_element, node.op.chain, node.inputs)[1]


def result_format(node: Node[Op], device: Device) -> ByteFormat:
    """The format of the result of a node that is not fused, or that `fuses_clamps`."""
    links = node.op.chain if isinstance(node.op, Fused) else ()
    return clamps(anchor_of(node).output.element, links, node.inputs)[0].format(device)


def constant_inputs(node: Node[Op], first: int = 1) -> list[int]:
    return [
        index for index, value in enumerate(node.inputs) if index >= first and value and value.is_constant
    ]


def needs_images(node: Node[Op]) -> str | None:
    shape = node.output.type.shape
    return None if shape is not None and len(shape) in (3, 4) else "needs one or two spatial axes"
