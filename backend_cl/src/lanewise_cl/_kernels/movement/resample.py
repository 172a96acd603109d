"""Resize, in every mode, from the operator's tables of taps."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from lanewise.plugin import Array, Call, Node, Op, Operand, TensorType, Value
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._expressions import scale_of, zero_point_of
from lanewise_cl._kernels.base import FusingKernel, fuses_chain, implements, refuses_non_float
from lanewise_cl._launch import Argument, Derived, Launch, c_type, input_of

_Tables = tuple[Array, Array]  # Indices and weights, each (outputs, taps).


def _refuses(node: Node[ops.Resize], device: Device) -> str | None:
    if node.op.coordinate_transformation_mode == "tf_crop_and_resize":
        return "'tf_crop_and_resize' is not implemented"
    return refuses_non_float(node, device)


@implements(ops.Resize, refuses=_refuses, fuses=fuses_chain)
class Resize(FusingKernel[ops.Resize]):
    """A launch resamples two neighbouring axes. If others change too, it takes several, through scratch."""

    name = "resample"

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        x, y = self.node.inputs[0], self.node.output
        self._first_axes: list[int] = []
        for axis in sorted(self.node.op.changed_scales(*self.node.inputs)) or [0]:
            if axis - 1 not in self._first_axes:
                self._first_axes.append(axis)
        between = (y.sizes[: axis + 2] + x.sizes[axis + 2 :] for axis in self._first_axes[:-1])
        self._between = [self.reserve(sizes, np.dtype(np.float32)) for sizes in between]

    def launches(self, call: Call) -> Iterator[Launch]:
        x, source, y = input_of(call), self.node.inputs[0], self.node.output
        zero_point = zero_point_of(source)
        for axis, scratch in zip(self._first_axes, self._between, strict=False):
            epilogue = self._epilogue(scratch.sizes, axis)
            epilogue.store(scratch.of(call), Epilogue.RESULT)
            yield self._resample(x, zero_point, axis, epilogue)
            x, zero_point = scratch.of(call), 0
        values = self.begin(call, self._epilogue(y.sizes, self._first_axes[-1]))
        values.set_rescaled(y, Epilogue.RESULT, scale_of(source))
        yield self._resample(x, zero_point, self._first_axes[-1], self.finish(call, values))

    @staticmethod
    def _epilogue(sizes: tuple[int, ...], axis: int) -> Epilogue:
        lanes = 4 if len(sizes) > axis + 2 and sizes[-1] % 4 == 0 else 1
        return Epilogue(sizes, max(len(sizes) - 1, 0), lanes, "float")

    def _resample(self, x: Operand, zero_point: int, axis: int, epilogue: Epilogue) -> Launch:
        source, target = self.node.inputs[0], self.node.input(3)
        wanted = target.ints() if target else ()
        tables = Derived(partial(self._tables, axis), [*source.sizes, *wanted])
        counts = epilogue.count, math.prod(x.type.sizes[axis + 2 :]), epilogue.cols
        return epilogue.launch("movement/resample", [x, float(zero_point), tables, *counts], {"X": c_type(x)})

    def _tables(self, axis: int, *sizes: int) -> list[Argument]:
        """The taps along `axis` and the next, and their counts, given the input's sizes and those wanted."""
        x, *others = self.node.inputs
        shape, wanted = sizes[: x.rank], sizes[x.rank :]
        if wanted:
            others[-1] = Value.of(wanted, np.int64)
        taps = self.node.op.taps(Value(TensorType(x.element, shape)), *others)
        shape = (*shape, 1, 1)
        down, across = (
            (taps[at].indices.astype(np.int32), taps[at].weights.astype(np.float32))
            if at in taps
            else _unchanged(shape[at])
            for at in (axis, axis + 1)
        )
        (height, taps_y), (width, taps_x) = down[0].shape, across[0].shape
        return [*down, *across, shape[axis : axis + 2], (height, width), (taps_y, taps_x)]


def _unchanged(size: int) -> _Tables:
    return np.arange(size, dtype=np.int32)[:, None], np.ones((size, 1), np.float32)
