"""Running sums, ArgMax and ArgMin."""

from __future__ import annotations

from lanewise.plugin import Call, Needs, Node, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.reduce.reduce import AlongLines, takes
from lanewise_neon._link import Linker, Step
from lanewise_neon._native import lib
from lanewise_neon._registry import implements

_MAX_FLOAT_INDEX = 2**24


@implements(ops.CumSum, refuses=takes("float32 int32 int64"))
class RunningSum(AlongLines[ops.CumSum]):
    def configure(self) -> Needs:
        return Needs(absorbed=[1], in_place=[0])

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        axis = self.node.inputs[1].ints()[0]
        fields = {"exclusive": self.op.exclusive, "reverse": self.op.reverse}
        kernel = "running_sum_f32" if self.x.dtype == "float32" else "running_sum"
        return [self.step(kernel, call, linker, self.x.sizes, axis, **fields)]


def _refuses_arg(node: Node[Op], device: Device) -> str | None:
    x = node.inputs[0]
    if x.quantization and x.quantization.axis is not None:
        return "cannot compare integers that have different scales"
    is_known = x.dtype in ("float32", "int8", "uint8", "int32", "int64")
    return None if is_known else f"has no kernel for {x.element}"


@implements(ops.ArgMax, ops.ArgMin, refuses=_refuses_arg)
class ArgExtreme(AlongLines[ops.ArgExtreme]):
    def steps(self, call: Call, linker: Linker) -> list[Step]:
        reduction = lib.REDUCE_MAX if is_a(self.op, ops.ArgMax) else lib.REDUCE_MIN
        fields = {"reduction": reduction, "reverse": self.op.select_last_index}
        kernel = "arg_extreme_f32" if self._suits_vectors() else "arg_extreme"
        return [self.step(kernel, call, linker, self.x.sizes, self.op.axis, **fields)]

    def _suits_vectors(self) -> bool:
        length, is_last = self.x.sizes[self.op.axis], self.op.axis % self.x.rank == self.x.rank - 1
        if self.x.dtype.itemsize == 1:
            return bool(is_last and length < self.device.constant("short_row"))
        return bool(self.x.dtype == "float32" and length < _MAX_FLOAT_INDEX)
