"""Image stencils. The window gives the grid, and the access window the steps that need no edge path."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from lanewise.plugin import (
    Array,
    Call,
    DType,
    Needs,
    Node,
    Operand,
    PaddedLayout,
    RectangleAccess,
    ValidRegion,
    Window,
)
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._kernels.base import DeviceKernel, implements
from lanewise_cl._kernels.vision.geometry import image_struct
from lanewise_cl._launch import C_TYPES, Argument, Launch, c_type, input_of

_STEP = 4  # Elements of a row for each work-item, as stencil.h has it.
_MAX_TAPS_IN_ONE_SWEEP = 25  # Up to here a second sweep costs more in memory traffic than it saves.

StencilT = TypeVar("StencilT", bound=ops.Stencil)


def _rows(sizes: Sequence[int]) -> tuple[int, int]:
    return sizes[0], math.prod(sizes[1:])


def _window(sizes: Sequence[int]) -> Window:
    return Window.maximum(ValidRegion.whole(_rows(sizes)), steps=(1, _STEP))


class _Sweep(NamedTuple):
    """One run of a stencil over an image, from one tensor to another."""

    source: Operand
    target: Operand
    extent: tuple[int, int]
    border: str
    border_value: float
    border_weight: float = 1  # For a second sweep, the sum of the first one's weights.

    def launch(self, file: str, *arguments: Argument, function: str = "", **defines: int | str) -> Launch:
        source, target = self.source, self.target
        window, channels = _window(target.type.sizes), math.prod(source.type.sizes[2:])
        access = ops.Erode(self.extent, border=self.border).access(_STEP, channels)
        inside = access.shrink_window(window, PaddedLayout(_rows(source.type.sizes), resizable=False))
        elements = _rows(target.type.sizes)[1]
        stencil = (
            image_struct(source, self.border),
            (*self.extent, access.y, access.x // channels),
            (inside.y.start, inside.y.end, inside.x.start, inside.x.end),
            (elements, elements + target.place.padding.right, target.place.strides[0]),
            (float(self.border_value), float(self.border_weight)),
        )
        grid = (window.x.iterations, window.y.iterations)
        is_half = source.type.dtype == np.float16
        defines |= {
            "X": c_type(source),
            "Y": c_type(target),
            "VALUE": "float" if is_half else c_type(source),
            "LOAD4": "vload_half4" if is_half else "vload4",
            "IS_FLOAT": int(source.type.dtype.kind == "f"),
        }
        return Launch(f"vision/{file}", [source, target, stencil, *arguments], grid, defines, function)


class StencilKernel(DeviceKernel[StencilT]):
    def configure(self) -> Needs:
        """With its rows padded to whole steps, the result needs no partial stores."""
        node = self.node
        strided = [node.output, *(node.present_inputs if len(node.inputs) == 1 else ())]
        return Needs(
            scratch_bytes=self.scratch_bytes,
            gaps={value: [0] for value in strided},
            window=_window(node.output.sizes),
            access={node.output: RectangleAccess.horizontal(0, _STEP)},
        )

    def whole(self, call: Call) -> _Sweep:
        op = self.node.op
        return _Sweep(input_of(call), call.outputs[0], op.extent, op.border, op.border_value)


class SeparableKernel(StencilKernel[StencilT]):
    """A large stencil goes along the rows into scratch memory, and then down the columns."""

    def __init__(self, node: Node[StencilT], device: Device, between: DType | None) -> None:
        super().__init__(node, device)
        sizes = (node.inputs[0].sizes[0], *node.output.sizes[1:])
        is_large = math.prod(node.op.extent) > _MAX_TAPS_IN_ONE_SWEEP
        self._between = self.reserve(sizes, between) if between is not None and is_large else None

    def sweeps(self, call: Call) -> list[_Sweep]:
        whole = self.whole(call)
        if self._between is None:
            return [whole]
        between, (height, width) = self._between.of(call), whole.extent
        return [
            whole._replace(target=between, extent=(1, width)),
            whole._replace(source=between, extent=(height, 1)),
        ]


@implements(ops.Convolve, ops.GaussianBlur, ops.BoxBlur)
class Filter(SeparableKernel[ops.LinearFilter]):
    name = "filter"

    def __init__(self, node: Node[ops.LinearFilter], device: Device) -> None:
        dtype = node.inputs[0].dtype
        self._terms = node.op.terms(dtype)
        is_long = dtype.kind != "f" and self._terms.greatest_sum(dtype) >= 2**31
        self._sum_type = dtype if dtype.kind == "f" else np.dtype(np.int64 if is_long else np.int32)
        super().__init__(node, device, self._sum_type if self._terms.factors else None)

    def launches(self, call: Call) -> Iterable[Launch]:
        terms, is_float = self._terms, self._sum_type.kind == "f"
        *earlier, last = self.sweeps(call)
        weights, factors, divisor = (
            terms.for_floats() if is_float else (terms.weights, terms.factors, terms.divisor)
        )
        if earlier and factors:
            weights, row = factors
            yield self._launch(earlier[0], row, 0, 1)
            last = last._replace(border_weight=float(row.sum()))
        yield self._launch(last, weights, 0 if is_float else terms.bias, divisor)

    def _launch(self, sweep: _Sweep, weights: Array, bias: int, divisor: float) -> Launch:
        number = self._sum_type.type
        arguments = weights.astype(self._sum_type), number(bias), number(divisor)
        return sweep.launch("filter", *arguments, SUM=C_TYPES[self._sum_type])


@implements(ops.Erode, ops.Dilate, ops.Median, ops.ShapedRank)
class Rank(SeparableKernel[ops.RankFilter]):
    def __init__(self, node: Node[ops.RankFilter], device: Device) -> None:
        op = node.op
        self.name = {op.count - 1: "dilate", 0: "erode"}.get(op.rank, "median")
        is_separable = self.name != "median" and op.footprint.all()
        super().__init__(node, device, node.output.dtype if is_separable else None)

    def launches(self, call: Call) -> Iterable[Launch]:
        op, footprint = self.node.op, self.node.op.footprint.astype(np.uint8)
        if self.name != "median":  # Where it takes two sweeps, a part of the footprint serves for each.
            return [each.launch("rank", footprint, function=self.name) for each in self.sweeps(call)]
        if footprint.all() and op.extent == (3, 3):
            return [self.whole(call).launch("rank", function="median_3x3")]
        return [self.whole(call).launch("rank", footprint, op.rank, function="median")]


@implements(ops.HarrisResponse)
class HarrisResponse(StencilKernel[ops.HarrisResponse]):
    name = "harris"

    def launches(self, call: Call) -> Iterable[Launch]:
        op = self.node.op
        numbers = map(float, (op.sensitivity, op.gain, op.threshold))
        return [self.whole(call).launch("harris", call.inputs[1], *numbers)]


@implements(ops.SuppressNonMaxima)
class Peaks(StencilKernel[ops.SuppressNonMaxima]):
    name = "peaks"

    def launches(self, call: Call) -> Iterable[Launch]:
        return [self.whole(call).launch("peaks")]


@implements(ops.SelectCorners)
class SelectCorners(DeviceKernel[ops.SelectCorners]):
    name = "select corners, on the host"

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        return [self.node.op.select(strengths) for strengths in inputs if strengths is not None]
