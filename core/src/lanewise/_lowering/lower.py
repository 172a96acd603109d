"""Takes a neutral program through the lowering passes, to one that is placed on backends."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence

from lanewise import _operators as ops
from lanewise._backends import Backend
from lanewise._errors import FallbackWarning
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.op import Op, Spatial
from lanewise._lowering.lowered import Lowered
from lanewise._lowering.place import Placer
from lanewise._lowering.runs import rewrite_runs
from lanewise._passes.fold import Folder, respelt
from lanewise._passes.layout import in_other_layout
from lanewise._passes.pipeline import LOWERING, PLACING, run_nested

_MAX_LISTED = 8


def lower(
    program: Program,
    backends: Sequence[Backend],
    reference: Backend | None,
    folder: Folder,
    *,
    optimize: bool = True,
    refusals: Mapping[str, str] | None = None,
) -> Lowered:
    """`refusals` has the reasons of any backends that have already handed `program` over."""
    target = _Target(backends, reference, folder, refusals)
    placed = run_nested(program, LOWERING if optimize else PLACING, target)
    lowered = Lowered(placed, target.placements, target.rewrites)
    _warn_of_fallbacks(lowered)
    return lowered


class _Target(Placer):
    """Answers the passes' questions by offering nodes to the backends."""

    def prefers_float32(self, narrow: Node[Op], wide: Node[Op]) -> bool:
        first = next((it for it in self.backends if self._takes(it, narrow) or self._takes(it, wide)), None)
        if first is not None and first.info.reference:  # It would round, and overflow, after each node.
            return not narrow.op.moves_data
        return first is not None and not self._takes(first, narrow)

    def prefers_channels_last(self, node: Node[Spatial]) -> bool:
        layouts = [it.info.channels_last for it in self.backends if it.info.channels_last is not None]
        if len(set(layouts)) > 1:
            taker = next((it for it in self.backends if self._takes_in_own_layout(it, node)), None)
            if taker is not None and taker.info.channels_last is not None:
                return taker.info.channels_last
        return layouts[0] if layouts else node.op.channels_last

    def rewrite_runs(self, program: Program) -> Program:
        return rewrite_runs(program, self)

    def _takes(self, backend: Backend, node: Node[Op]) -> bool:
        return isinstance(self.offer(node, backend), Program)

    def _takes_in_own_layout(self, backend: Backend, node: Node[Spatial]) -> bool:
        """The transposes around the node may run elsewhere."""
        if backend.info.channels_last in (None, node.op.channels_last):
            return self._takes(backend, node)
        flipped = respelt(node, in_other_layout)
        return flipped is not None and all(
            is_a(it, ops.Transpose) or self._takes(backend, it) for it in flipped.nodes
        )


def _warn_of_fallbacks(lowered: Lowered) -> None:
    lines = []
    fallbacks = filter(lowered.is_fallback, lowered.program.walk())
    for node in sorted(fallbacks, key=lambda it: not it.op.is_heavy):
        refusals = lowered.placement(node).refusals
        lines.append(f"{node}: {'; '.join(f'{id}: {reason}' for id, reason in refusals.items())}")
    if lines:
        rest = [f"and {len(lines) - _MAX_LISTED} more"] if len(lines) > _MAX_LISTED else []
        message = "\n  ".join(["heavy work runs on the slow reference backend:", *lines[:_MAX_LISTED], *rest])
        warnings.warn(message, FallbackWarning, stacklevel=7)  # The caller of `compile`.
