"""Gather, whose indices come from data."""

from __future__ import annotations

import math
from collections.abc import Iterable

from lanewise.plugin import Call
from lanewise.plugin import operators as ops
from lanewise_cl._epilogue import Epilogue, register_type
from lanewise_cl._kernels.base import FusingKernel, fuses_chain, implements
from lanewise_cl._kernels.movement.rearrange import refuses_requantizing
from lanewise_cl._launch import Argument, Fault, Launch, c_type, input_of


@implements(ops.Gather, refuses=refuses_requantizing, fuses=fuses_chain)
class Gather(FusingKernel[ops.Gather]):
    name = "gather"

    def launches(self, call: Call) -> Iterable[Launch]:
        x, indices, y = input_of(call), input_of(call, 1), self.node.output
        axis = self.node.op.axis % len(x.type.sizes)
        length, inner = x.type.sizes[axis], math.prod(x.type.sizes[axis + 1 :])
        element = register_type(y.dtype)
        values = self.begin(call, Epilogue(y.sizes, y.rank, 1, element))
        values.set_stored(y, Epilogue.RESULT)
        label = f"{self.node.name!r} (Gather)" if self.node.name else "Gather"
        fault = Fault(f"{label}: an index is out of range for an axis of size {{size}}", length)
        count = math.prod(y.sizes)
        arguments: list[Argument] = [x, indices, count, math.prod(indices.type.sizes), length, inner, fault]
        defines = {"X": c_type(x), "INDEX": c_type(indices), "ELEMENT": element}
        return [self.finish(call, values).launch("movement/gather", arguments, defines)]
