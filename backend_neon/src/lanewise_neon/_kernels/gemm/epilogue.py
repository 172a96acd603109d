"""Splits what follows a product into the part that its tiles do in registers, and a chain for the rest."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Node
from lanewise_neon._kernels.elementwise.chain import Chain
from lanewise_neon._kernels.views import row_stride
from lanewise_neon._link import Linker

# A smaller product does not pay for narrowing its weights and widening its sums.
_LEAST_ROWS_IN_HALVES, _LEAST_DEPTH_IN_HALVES = 32, 64


class Epilogue:
    """`chain(clamp(result + bias + addend))`, where the bias and the addend are inputs of the node."""

    def __init__(self, node: Node[Any], chain: Chain, *, takes_addend: bool = True) -> None:
        sizes, terms = node.output.sizes, chain.terms
        self.chain = chain
        weights = node.input(1)
        depth = math.prod(weights.sizes) // max(sizes[-1], 1) if weights and sizes else 0
        self._is_large = math.prod(sizes[:-1]) >= _LEAST_ROWS_IN_HALVES and depth >= _LEAST_DEPTH_IN_HALVES
        self.bias: int | None = None
        self.addend: int | None = None
        self.clamp: tuple[float, float] | None = None
        while terms and terms[0].formula == "add" and (other := terms[0].other) is not None:
            shape = node.inputs[other].sizes
            if self.bias is None and shape[-1:] == sizes[-1:] == (math.prod(shape),):
                self.bias = other
            elif self.addend is None and takes_addend and shape == sizes:
                self.addend = other
            else:
                break
            del terms[0]
        if terms and terms[0].formula == "clip":
            self.clamp = terms[0].alpha, terms[0].beta
            del terms[0]

    def params(self, call: Call, linker: Linker) -> dict[str, Any]:
        """The C `epilogue`."""
        low, high = self.clamp or (-math.inf, math.inf)
        fields: dict[str, Any] = {"clamps": self.clamp is not None, "low": low, "high": high}
        fields["in_halves"] = linker.device.multiplies_halves and self._is_large
        if self.bias is not None:
            fields["bias"] = linker.operand(call.inputs[self.bias])
        if self.addend is not None:
            fields["addend"] = linker.operand(call.inputs[self.addend])
            fields["addend_stride"] = row_stride(call.inputs[self.addend])
        if self.chain.terms:
            fields["chain"] = self.chain.params(call, linker)
        return fields
