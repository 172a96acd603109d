"""Gives each node to the first backend that can run it: as it is, transposed, expanded or in floats."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from lanewise._backends import Backend
from lanewise._errors import UnsupportedError
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op, Spatial
from lanewise._ir.value import Value
from lanewise._lowering.early import early_values
from lanewise._lowering.lowered import Placement, Rewrite
from lanewise._passes.fold import Folder, expanded, respelt
from lanewise._passes.layout import in_other_layout

_MAX_LISTED = 20


class Placer:
    """Places the nodes of a model's programs, and remembers where each went and why."""

    def __init__(
        self,
        backends: Sequence[Backend],
        reference: Backend | None,
        folder: Folder,
        refusals: Mapping[str, str] | None = None,
    ) -> None:
        """`refusals` has the reasons of backends that came before these, and are no longer asked."""
        self.backends, self.folder, self._reference = backends, folder, reference
        self.placements: dict[Value, Placement] = {}
        self.rewrites: dict[Value, Rewrite] = {}
        self._refusals = refusals or {}
        self._early: set[Value] = set()  # See `early_values`.

    def place(self, program: Program, failures: Mapping[str, str] | None = None) -> Program:
        """`program` with each node in the form that its backend takes. `failures` rules backends out."""
        self._note_early(program)
        nodes: list[Node[Op]] = []
        replaced: dict[Value, Value] = {}
        unsupported = []
        for node in program.nodes:
            node = node.reading(replaced)
            form, refusals = self._place(node, failures or {})
            if form is None:
                unsupported.append((node, refusals))
                continue
            nodes += form.nodes
            if form.outputs != node.outputs:
                replaced.update(zip(node.outputs, form.outputs, strict=True))
        if unsupported:
            raise UnsupportedError(self._complaint(unsupported))
        placed = Program.of(program.inputs, nodes, (replaced.get(v, v) for v in program.outputs))
        self._attach_views(placed, [it for it in self.backends if it.id not in (failures or {})])
        return placed

    def offer(self, node: Node[Op], backend: Backend) -> Program | str:
        """Nodes that do `node`'s work and that `backend` can all run, or why it refused `node`."""
        if node.output in self._early or node.op.bodies() or node.is_view:  # These need no kernel.
            return _alone(node)
        if isinstance(node.op, Spatial) and backend.info.channels_last not in (None, node.op.channels_last):
            converted = respelt(node, in_other_layout)
            return self._offer_all(converted, backend) if converted else "its rank is not known"
        refusal = backend.refusal(node)
        if refusal is None:
            return _alone(node)
        for spell in expanded, _by_planes, *_quantized_spellings(node):
            form = respelt(node, spell)
            if form and isinstance(taken := self._offer_all(form, backend), Program):
                return taken
        return refusal

    def _place(self, node: Node[Op], failures: Mapping[str, str]) -> tuple[Program | None, dict[str, str]]:
        if node.op._is_placed_in_parts and (parts := respelt(node, expanded)):
            return self.place(parts, failures), {}
        refusals = dict(self._refusals)
        for backend in self.backends:
            form = failures.get(backend.id) or self.offer(node, backend)
            if isinstance(form, str):
                refusals[backend.id] = form
                continue
            for part in form.nodes:
                early = part.outputs[0] in self._early
                owner = (self._reference or backend) if early else backend
                self.placements[part.outputs[0]] = Placement(owner, refusals, early)
            return form, refusals
        # No one backend runs all of it, but several together may.
        for spell in expanded, *_quantized_spellings(node):
            if parts := respelt(node, spell):
                with suppress(UnsupportedError):
                    return self.place(self.folder.simplify(parts), failures), refusals
        return None, refusals

    def _offer_all(self, program: Program, backend: Backend) -> Program | str:
        program = self.folder.simplify(program)
        self._note_early(program)
        nodes: list[Node[Op]] = []
        replaced: dict[Value, Value] = {}
        for node in program.nodes:
            form = self.offer(node.reading(replaced), backend)
            if isinstance(form, str):
                return form
            nodes += form.nodes
            replaced.update(zip(node.outputs, form.outputs, strict=True))
        return Program(program.inputs, tuple(nodes), tuple(replaced.get(v, v) for v in program.outputs))

    def _note_early(self, program: Program) -> None:
        reference = self._reference
        self._early |= early_values(
            program, lambda node: reference is not None and reference.refusal(node) is None, self._early
        )

    def _attach_views(self, program: Program, backends: Collection[Backend]) -> None:
        """A view joins the backend that made its input, so that it splits no run of that backend's nodes."""
        for node in program.nodes:
            if node.is_view and node.outputs[0] not in self._early and node.inputs[0] in program.producers:
                before = self.placements[program.producers[node.inputs[0]].outputs[0]]
                if not before.early and before.backend in backends:
                    self.placements[node.outputs[0]] = Placement(before.backend)

    def _complaint(self, unsupported: Sequence[tuple[Node[Op], Mapping[str, str]]]) -> str:
        lines = []
        for node, refusals in unsupported[:_MAX_LISTED]:
            lines.append(f"no selected backend can run {node}")
            lines += (f"  {backend}: {reason}" for backend, reason in refusals.items())
        if rest := unsupported[_MAX_LISTED:]:
            lines.append(f"and {len(rest)} more: {', '.join(sorted({node.op.name for node, _ in rest}))}")
        reference = self._reference
        if reference is None:
            lines.append("The package lanewise-ref runs every operator, slowly.")
        elif reference not in self.backends and reference.refusal(unsupported[0][0]) is None:
            ids = [backend.id for backend in (*self.backends, reference)]
            lines.append(f"The reference backend can run it, slowly: pass backends={ids}.")
        return "\n".join(lines)


def _by_planes(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    if not (isinstance(node.op, Spatial) and node.op.channels_last and node.outputs[0].rank == 5):
        return None
    from lanewise._passes.volumes import by_planes  # Here, so that other models do not wait for it.

    return by_planes(builder, node)


def _quantized_spellings(node: Node[Op]) -> Sequence[Callable[[Builder, Node[Op]], Sequence[Value] | None]]:
    if not any(value.quantization for value in (*node.present_inputs, *node.outputs)):
        return ()
    from lanewise._passes import quantize  # Here, so that a float model does not wait for it.

    return quantize.in_integers, quantize.in_float


def _alone(node: Node[Op]) -> Program:
    return Program((), (node,), node.outputs)
