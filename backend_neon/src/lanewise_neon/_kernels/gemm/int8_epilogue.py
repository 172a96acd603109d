"""What becomes of an integer product's sums: bytes, perhaps clamped and added to, or floats, or int32."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.plugin import RESULT, Array, Call, Fused, Link, Node, anchor_of
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import Result, clamps, is_bytes, scale_of
from lanewise_neon._kernels.elementwise.chain import Chain, can_chain
from lanewise_neon._kernels.views import input_of, row_stride
from lanewise_neon._link import Linker
from lanewise_neon._native import lib


def _addend(link: Link, node: Node[Any]) -> int | None:
    """Which input `link` adds to a result of bytes, if that is what it does."""
    others = [at for at in link.operands if at is not None and at != RESULT]
    is_sum = link.op.full_name == "Add" and len(others) == 1 and is_bytes(link.element)
    return others[0] if is_sum and is_bytes(node.inputs[others[0]].element) else None


def fuses(node: Node[Fused], device: Device) -> bool:
    op = node.op
    if not is_bytes(op.anchor_element):
        return op.anchor_element == np.float32 and can_chain(node)
    _, rest = clamps(op.anchor_element, op.chain, node.inputs)
    return not rest or (
        _addend(rest[0], node) is not None and not clamps(rest[0].element, rest[1:], node.inputs)[1]
    )


class Epilogue:
    def __init__(self, node: Node[Any], device: Device) -> None:
        self._node, self._device = node, device
        self._element = anchor_of(node).output.element
        self._chain = Chain(node) if self._element == np.float32 else None
        self._product = self._result = Result(self._element)
        self._addend: int | None = None
        if isinstance(node.op, Fused) and self._chain is None:
            self._product, rest = clamps(self._element, node.op.chain, node.inputs)
            self._result = clamps(rest[0].element, rest[1:], node.inputs)[0] if rest else self._product
            self._addend = _addend(rest[0], node) if rest else None
        self.reads = self._chain.reads if self._chain else [] if self._addend is None else [self._addend]
        self.in_place = [] if self._addend is None else [self._addend]
        self.cycles = self._chain.cycles if self._chain else 0

    @property
    def fits(self) -> bool:
        """The kernel reads an addend for each result, so it cannot broadcast a smaller one."""
        return self._addend is None or self._node.inputs[self._addend].sizes == self._node.output.sizes

    def scales(self, sum_scales: Array) -> Array:
        """What each column's sums are multiplied by."""
        return np.asarray(sum_scales / scale_of(self._element)) if is_bytes(self._element) else sum_scales

    def params(self, call: Call, linker: Linker, *, may_be_plain: bool) -> dict[str, Any]:
        if self._chain:
            return {"result": lib.PRODUCT_FLOATS, "chain": self._chain.params(call, linker)}
        if not is_bytes(self._element):
            return {"result": lib.PRODUCT_SUMS}
        format = self._result.format(self._device)
        if self._addend is None:
            result = lib.PRODUCT_PLAIN if may_be_plain and format.is_plain else lib.PRODUCT_BYTES
            return {"result": result, "format": format}
        addend, scale = input_of(call, self._addend), scale_of(self._result.element)
        return {
            "result": lib.PRODUCT_RESIDUAL,
            "format": format,
            "residual": linker.operand(addend),
            "residual_stride": row_stride(addend),
            "product_format": self._product.format(self._device),
            "residual_format": Result(addend.type.element).format(self._device),
            "product_ratio": scale_of(self._element) / scale,
            "residual_ratio": scale_of(addend.type.element) / scale,
        }
