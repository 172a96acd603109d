"""Float pointwise nodes with any broadcasting, alone or with a chain after them."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import RESULT, Call, Link, Needs, Node, Pointwise, anchor_of
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import Chain, Term, can_chain, terms_of
from lanewise_neon._kernels.views import any_gaps, column_split, input_of, row_view
from lanewise_neon._link import Linker, NativeKernel, Step, ceil_div
from lanewise_neon._registry import implements

_BLOCK_ITEMS = 2048  # With a block of two other operands, well inside a 32 KB level 1 cache.


def _anchor_terms(node: Node[Any], source: int) -> list[Term] | None:
    """`node` as a link whose result so far is its input `source`."""
    operands = [RESULT if at == source else value and at for at, value in enumerate(node.inputs)]
    return terms_of(Link(node.op, tuple(operands), node.output.element), node.inputs)


def _refuses(node: Node[Any], device: Device) -> str | None:
    for value in (node.inputs[0], node.output):
        if value.element != "float32":
            return f"needs float32, not {value.element}"
    return f"has no float32 kernel for this {node.op.name}" if _anchor_terms(node, 0) is None else None


@implements(Pointwise, refuses=_refuses, fuses=lambda node, device: can_chain(node), priority=1)
class FloatChain(NativeKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        self._node, anchor = node, anchor_of(node)
        count = math.prod(node.output.sizes)
        whole = [
            at
            for at, value in enumerate(anchor.inputs[:2])
            if value and value.element == "float32" and math.prod(value.sizes) == count
        ]
        self._source = whole[0] if whole else None
        first = _anchor_terms(anchor, self._source or 0)
        assert first is not None
        # If both operands are broadcast, the first is spread over the output to begin with.
        self._chain = Chain(node, before=first if whole else [Term("other", 0), *first])
        self._reads = [*whole[:1], *self._chain.reads]
        self.name = "+".join(term.formula for term in self._chain.terms) + "_f32"

    def configure(self) -> Needs:
        inputs = self._node.inputs
        # The first pass overwrites the output, so what a later pass reads cannot lie there.
        read_later = {inputs[term.other] for term in self._chain.terms[1:] if term.other is not None}
        return Needs(
            absorbed=[at for at, value in enumerate(inputs) if value and at not in self._reads],
            in_place=[at for at in self._reads if inputs[at] not in read_later],
            gaps=any_gaps(*(inputs[at] for at in self._reads), self._node.output),
        )

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        y = call.outputs[0]
        sizes = y.type.sizes
        split = column_split(sizes, [y, *(input_of(call, at) for at in self._reads)])
        rows, cols = math.prod(sizes[:split]), math.prod(sizes[split:])
        block_cols = min(cols, _BLOCK_ITEMS)
        block_rows = _BLOCK_ITEMS // block_cols
        params = linker.params(
            "pointwise_params",
            x=row_view(linker, y if self._source is None else input_of(call, self._source), sizes, split),
            y=row_view(linker, y, sizes, split),
            chain=self._chain.params(call, linker, split),
            rows=rows,
            cols=cols,
            block_rows=block_rows,
            block_cols=block_cols,
        )
        blocks = ceil_div(rows, block_rows) * ceil_div(cols, block_cols)
        return [Step("pointwise", params, blocks, cycles=self._chain.cycles)]
