"""What becomes of a kernel's sums: the operators that were fused into its node, as the C `epilogue`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.plugin import RESULT, Call, Fused, Link, Node, Op, anchor_of, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import clamps, format_of, is_bytes, scale_of
from lanewise_neon._kernels.elementwise.chain import Chain, fuses_chain
from lanewise_neon._kernels.elementwise.formulas import Term
from lanewise_neon._kernels.views import row_stride
from lanewise_neon._link import Linker
from lanewise_neon._native import lib


def fuses_epilogue(node: Node[Fused], device: Device) -> bool:
    """Floats take any chain. Bytes take clamps, with at most one sum among them."""
    op = node.op
    if not is_bytes(op.anchor_element):
        return op.anchor_element == np.float32 and fuses_chain(node, device)
    _, rest = clamps(op.anchor_element, op.chain, node.inputs)
    return not rest or (
        _byte_addend(rest[0], node) is not None and not clamps(rest[0].element, rest[1:], node.inputs)[1]
    )


def _byte_addend(link: Link, node: Node[Op]) -> int | None:
    """Which input `link` adds to a result of bytes, if that is what it does."""
    others = [at for at in link.operands if at is not None and at != RESULT]
    is_sum = is_a(link.op, ops.Add) and len(others) == 1 and is_bytes(link.element)
    return others[0] if is_sum and is_bytes(node.inputs[others[0]].element) else None


class Epilogue:
    """`chain(clamp(sums + bias + addend))`, where the bias and the addend are inputs of the node.

    All but the chain is done while the sums are in registers. Only a result of floats has a bias or a chain.
    """

    may_be_plain = False  # Whether the sums need only a scale below 1 to become bytes.

    def __init__(self, node: Node[Op], *, takes_addend: bool = True) -> None:
        self._node, self._element = node, anchor_of(node).output.element
        self._bias: int | None = None
        self.addend: int | None = None
        self._chain: Chain | None = None
        if self._element == np.float32:
            self._split_chain(takes_addend)
        else:
            self._split_clamps(node.op.chain if isinstance(node.op, Fused) else ())
        self.reads = {self.addend, *(self._chain.reads if self._chain else ())}
        self.cycles = self._chain.cycles if self._chain else 0

    def _split_chain(self, takes_addend: bool) -> None:
        anchor = anchor_of(self._node)
        bias = None if is_a(anchor, ops.NBits) else anchor.input(2)
        self._chain = Chain(self._node, before=[Term("add", 2)] if bias and not bias.quantization else [])
        sizes, terms = self._node.output.sizes, self._chain.terms
        while terms and terms[0].formula == "add" and (other := terms[0].other) is not None:
            shape = self._node.inputs[other].sizes
            if self._bias is None and shape[-1:] == sizes[-1:] == (math.prod(shape),):
                self._bias = other
            elif self.addend is None and takes_addend and shape == sizes:
                self.addend = other
            else:
                break
            del terms[0]
        self._clamp = terms.pop(0) if terms and terms[0].formula == "clip" else None

    def _split_clamps(self, links: Sequence[Link]) -> None:
        inputs = self._node.inputs
        self._sums, rest = clamps(self._element, links, inputs)
        self._result = clamps(rest[0].element, rest[1:], inputs)[0] if rest else self._sums
        self.addend = _byte_addend(rest[0], self._node) if rest else None

    def params(self, call: Call, linker: Linker) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if self.addend is not None:
            addend = call.inputs[self.addend]
            fields.update(addend=linker.operand(addend), addend_stride=row_stride(addend))
        if self._chain is None:
            return fields | self._integer_fields(linker.device)
        low, high = (self._clamp.alpha, self._clamp.beta) if self._clamp else (-math.inf, math.inf)
        fields.update(gives=lib.GIVES_FLOATS, clamps=self._clamp is not None, low=low, high=high)
        if self._bias is not None:
            fields["bias"] = linker.operand(call.inputs[self._bias])
        if self._chain.terms:
            fields["chain"] = self._chain.params(call, linker)
        return fields

    def _integer_fields(self, device: Device) -> dict[str, Any]:
        if not is_bytes(self._element):
            return {"gives": lib.GIVES_SUMS}
        format = self._result.format(device)
        if self.addend is None:
            is_plain = self.may_be_plain and format.is_plain
            return {"gives": lib.GIVES_PLAIN_BYTES if is_plain else lib.GIVES_BYTES, "format": format}
        addend, scale = self._node.inputs[self.addend].element, scale_of(self._result.element)
        return {
            "gives": lib.GIVES_BYTES,
            "format": format,
            "sum_format": self._sums.format(device),
            "addend_format": format_of(addend, device),
            "sum_ratio": scale_of(self._element) / scale,
            "addend_ratio": scale_of(addend) / scale,
        }
