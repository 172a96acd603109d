"""Operators that work on each line along an axis: softmax, reductions, arg-max and running sums."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Call, Needs, Node
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.typed import ITEM_TYPES
from lanewise_neon._link import Linker, NativeKernel, Step, ceil_div, round_up
from lanewise_neon._native import lib
from lanewise_neon._registry import Refuses, implements

_REDUCTIONS = {
    "ReduceSum": lib.REDUCE_SUM,
    "ReduceMean": lib.REDUCE_SUM,
    "ReduceProd": lib.REDUCE_PRODUCT,
    "ReduceMin": lib.REDUCE_MIN,
    "ReduceMax": lib.REDUCE_MAX,
}


def _takes(*names: str) -> Refuses:
    def refuses(node: Node[Any], device: Device) -> str | None:
        for value in (node.inputs[0], node.output):
            if value.element not in names:
                return f"needs {' or '.join(names)}, not {value.element}"
        return None

    return refuses


class AlongLines(NativeKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        self.node, self.op, self.x = node, node.op, node.inputs[0]
        self.name = f"{node.op.name.lower()}_{self.x.dtype}"

    def step(
        self, kernel: str, call: Call, linker: Linker, sizes: Sequence[int], axis: int, **fields: Any
    ) -> Step:
        """A step along `axis` of `sizes`: from the first input to the output, unless `fields` differ."""
        axis %= len(sizes)
        outer, inner = math.prod(sizes[:axis]), math.prod(sizes[axis + 1 :])
        fields = {"x": linker.operand(call.inputs[0]), "y": linker.operand(call.outputs[0]), **fields}
        params = linker.params(
            "lines_params",
            length=sizes[axis],
            inner=inner,
            type=ITEM_TYPES[self.x.dtype],
            item_bytes=self.x.dtype.itemsize,
            **fields,
        )
        together = linker.device.constant(f"{kernel}_block_cols") if kernel in ("reduce", "softmax") else 1
        cycles = math.prod(sizes) // 8 if kernel == "reduce" else 2 * math.prod(sizes)
        return Step(kernel, params, outer * ceil_div(inner, together), cycles)


@implements(ops.Softmax)
class Softmax(AlongLines):
    def configure(self) -> Needs:
        return Needs(in_place=[0])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        return [self.step("softmax", call, linker, self.x.sizes, self.op.axis)]


@implements(ops.CumSum, refuses=_takes("float32", "int32", "int64"))
class RunningSum(AlongLines):
    def configure(self) -> Needs:
        return Needs(absorbed=[1], in_place=[0])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        axis, order = (
            self.node.inputs[1].ints()[0],
            {"exclusive": self.op.exclusive, "reverse": self.op.reverse},
        )
        return [self.step("running_sum", call, linker, self.x.sizes, axis, **order)]


def _arg_refusal(node: Node[Any], device: Device) -> str | None:
    x = node.inputs[0]
    if x.quantization and x.quantization.axis is not None:
        return "cannot compare integers that have different scales"
    return (
        None
        if x.dtype in ("float32", "int8", "uint8", "int32", "int64")
        else f"has no kernel for {x.element}"
    )


@implements(ops.ArgMax, ops.ArgMin, refuses=_arg_refusal)
class ArgExtreme(AlongLines):
    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op = self.op
        extreme = "ReduceMax" if op.full_name == "ArgMax" else "ReduceMin"
        order = {"reduction": _REDUCTIONS[extreme], "reverse": op.select_last_index}
        return [self.step("arg_extreme", call, linker, self.x.sizes, op.axis, **order)]


@implements(ops.ReduceMean, refuses=_takes("float32"))
@implements(ops.ReduceSum, ops.ReduceProd, refuses=_takes("float32", "int32", "int64"))
@implements(
    ops.ReduceMin, ops.ReduceMax, refuses=_takes("float32", "int32", "int64", "int8", "uint8", "bool")
)
class Reduce(AlongLines):
    """A pass for each run of neighbouring axes. Their results take turns in two parts of scratch."""

    def __init__(self, node: Node[Any], device: Device) -> None:
        super().__init__(node, device)
        reduced = node.op.reduced_axes(*node.inputs)
        axes = [(axis in reduced, size) for axis, size in enumerate(self.x.sizes) if size != 1]
        runs = [
            (goes, math.prod(size for _, size in run))
            for goes, run in itertools.groupby(axes, lambda axis: axis[0])
        ]
        self._sizes = [1, *(size for _, size in runs)]
        self._axes = [at for at, (goes, _) in enumerate(runs, 1) if goes] or [0]
        after_first = math.prod(size for at, size in enumerate(self._sizes) if at != self._axes[0])
        self._between_bytes = round_up(after_first * self.x.dtype.itemsize, 64) if len(self._axes) > 1 else 0
        if 0 in self._sizes:  # Each result is that of an empty line.
            self._sizes, self._axes = [math.prod(node.output.sizes), 0], [1]

    def configure(self) -> Needs:
        return Needs(scratch_bytes=2 * self._between_bytes, absorbed=range(1, len(self.node.inputs)))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        kernel = "reduce" if self.x.dtype == "float32" else "reduce_integers"
        sizes, source, steps = list(self._sizes), linker.operand(call.inputs[0]), []
        for number, axis in enumerate(self._axes):
            fields = {
                "x": source,
                "reduction": _REDUCTIONS[self.op.full_name],
                "of_nothing": self._of_nothing(),
            }
            if axis != self._axes[-1]:
                source = fields["y"] = linker.operand(call.scratch, number % 2 * self._between_bytes)
            divisor = sizes[axis] if self.op.full_name == "ReduceMean" else 1
            steps.append(self.step(kernel, call, linker, sizes, axis, divisor=divisor, **fields))
            sizes[axis] = 1
        return steps

    def _of_nothing(self) -> int:
        dtype = self.x.dtype
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)
        return {"ReduceProd": 1, "ReduceMin": high, "ReduceMax": low}.get(self.op.full_name, 0)
