"""Chains: float pointwise operators that run one after another on a block while it is in the level 1 cache.

Any float kernel may apply a `Chain` to its results. `FloatPointwise` runs one on its own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from lanewise.plugin import RESULT, Call, Fused, Needs, Node, Op, Pointwise
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.formulas import Term, as_link, joined, terms_of
from lanewise_neon._kernels.views import BlockGrid, any_gaps, as_matrix, input_of, row_view
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_type

_CHEAP = {"other", "add", "Sub", "Sub_swapped", "mul", "mul_shift", "min", "max", "clip", "square", "PRelu"}


def fuses_chain(node: Node[Fused], device: Device) -> bool:
    """Whether a `Chain` can run the links of `node`, given a float32 result so far."""
    return all(terms_of(link, node.inputs) is not None for link in node.op.chain)


class Chain:
    """The terms `before`, and then the links of `node` if it is `Fused`."""

    def __init__(self, node: Node[Op], *, before: Sequence[Term] = ()) -> None:
        links = node.op.chain if isinstance(node.op, Fused) else ()
        self._sizes = node.output.sizes
        self.terms = list(before)
        for link in links:
            terms = terms_of(link, node.inputs)
            assert terms is not None
            for term in terms:
                if self.terms and (both := joined(self.terms[-1], term)):
                    self.terms[-1] = both
                else:
                    self.terms.append(term)
        self.reads = [term.other for term in self.terms if term.other is not None]
        """The inputs that running reads. They may have gaps on any axis."""
        operands = {at for link in links for at in link.operands if at is not None}
        self.absorbed = operands - {RESULT, *self.reads}
        vectors = math.prod(self._sizes) // 8
        self.cycles = vectors * sum(2 if term.formula in _CHEAP else 12 for term in self.terms)

    def params(self, call: Call, linker: Linker, split: int = -1) -> dict[str, Any]:
        """The C `chain`, for a result whose columns are the axes from `split` on."""
        links = []
        for formula, other, alpha, beta in self.terms:
            link = {"function": linker.device.function(f"formula_{formula}"), "alpha": alpha, "beta": beta}
            if other is not None:
                link["other"] = row_view(linker, input_of(call, other), self._sizes, split)
            links.append(link)
        return {"count": len(links), "links": linker.new("chain_link[]", links)}


def _refuses(node: Node[Op], device: Device) -> str | None:
    if reason := needs_type("float32", node.inputs[0], node.output):
        return reason
    has_formula = terms_of(as_link(node), node.inputs) is not None
    return None if has_formula else f"has no float32 kernel for this {node.op.name}"


@implements(Pointwise, refuses=_refuses, fuses=fuses_chain, priority=1)
class FloatPointwise(NodeKernel[Pointwise]):
    """A pointwise node with any broadcasting, as the first link of its own chain."""

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        count = math.prod(node.output.sizes)
        whole = [
            at
            for at, value in enumerate(self.anchor.inputs[:2])
            if value and value.element == "float32" and math.prod(value.sizes) == count
        ]
        self._source = whole[0] if whole else None
        first = terms_of(as_link(self.anchor, self._source or 0), node.inputs)
        assert first is not None
        # If both operands are broadcast, the first is spread over the output to begin with.
        self._chain = Chain(node, before=first if whole else [Term("other", 0), *first])
        self._reads = [*whole[:1], *self._chain.reads]
        self.name = "+".join(term.formula.lower() for term in self._chain.terms) + "_f32"

    def configure(self) -> Needs:
        inputs = self.node.inputs
        # The first pass overwrites the output, so what a later pass reads cannot lie there.
        read_later = {inputs[term.other] for term in self._chain.terms[1:] if term.other is not None}
        return Needs(
            absorbed=[at for at, value in enumerate(inputs) if value and at not in self._reads],
            in_place=[at for at in self._reads if inputs[at] not in read_later],
            gaps=any_gaps(*(inputs[at] for at in self._reads), self.node.output),
        )

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        y = call.outputs[0]
        sizes = y.type.sizes
        split, rows, cols = as_matrix(sizes, [y, *(input_of(call, at) for at in self._reads)])
        grid = BlockGrid.of(rows, cols, lib.CHAIN_BLOCK)
        params = linker.params(
            "pointwise_params",
            x=row_view(linker, y if self._source is None else input_of(call, self._source), sizes, split),
            y=row_view(linker, y, sizes, split),
            chain=self._chain.params(call, linker, split),
            grid=grid,
        )
        return [Step("pointwise", params, grid.blocks, self._chain.cycles)]
