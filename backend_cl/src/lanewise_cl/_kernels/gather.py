"""Gather, whose indices come from data."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from lanewise.plugin import Call, Node
from lanewise_cl._epilogue import Epilogue, register_type
from lanewise_cl._kernels.base import FusingKernel, lowers
from lanewise_cl._kernels.movement import moves_refusal
from lanewise_cl._launch import Argument, Fault, Launch, c_type


@lowers("Gather")
class Gather(FusingKernel):
    name = "gather"
    takes_quantized = True

    @classmethod
    def refusal(cls, node: Node[Any]) -> str | None:
        return moves_refusal(node)

    def launches(self, call: Call) -> Iterable[Launch]:
        (x, indices), y = call.inputs[:2], self.node.output
        assert x is not None and indices is not None
        axis = self.node.op.axis % len(x.type.sizes)
        length, inner = x.type.sizes[axis], math.prod(x.type.sizes[axis + 1 :])
        element = register_type(y.dtype)
        values = self.begin(call, Epilogue(y.sizes, y.rank, 1, element))
        values.set_stored(y, Epilogue.RESULT)
        fault = Fault(f"{self.node}: an index is out of range for an axis of size {length}")
        count = math.prod(y.sizes)
        arguments: list[Argument] = [x, indices, count, math.prod(indices.type.sizes), length, inner, fault]
        defines = {"X": c_type(x), "INDEX": c_type(indices), "ELEMENT": element}
        return [Launch("gather", arguments, (count,), defines, epilogue=self.finish(call, values))]
