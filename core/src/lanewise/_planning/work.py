"""Gives each concrete node a kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lanewise import _operators as ops
from lanewise._api.kernel import Kernel, Needs
from lanewise._backends import Backend
from lanewise._errors import BackendError, UnsupportedError
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.tape import Tape
from lanewise._ir.types import TensorType
from lanewise._ir.value import TracedValue, Value
from lanewise._operators.fused import Fused
from lanewise._passes.fold import Folder, expanded, respelt
from lanewise._planning.islands import Island, with_islands
from lanewise._planning.leases import Lease, lease_on
from lanewise._planning.stages import Placed, opened_node, tracing_backend
from lanewise._planning.substitutes import Substitute, Substitutes


class Work(NamedTuple):
    """A concrete node with its configured kernel."""

    node: Node[Op]
    backend: Backend
    origin: Node[Op]  # In the lowered program.
    kernel: Kernel
    needs: Needs
    lease: Lease | None = None

    @property
    def placed(self) -> Placed:
        return Placed(self.node, self.backend, self.origin)

    def read_inputs(self) -> list[Value | None]:
        """The node's inputs, with None for those that running does not read."""
        absorbed = self.needs.absorbed
        return [None if index in absorbed else value for index, value in enumerate(self.node.inputs)]


class Configurer:
    """Makes kernels, and notes the values that are only views of others and so need none."""

    def __init__(
        self,
        backends: Sequence[Backend],
        reference: Backend | None,
        folder: Folder,
        tape: Tape | None,
        substitutes: Substitutes,
    ) -> None:
        self._backends, self._reference, self._folder, self._tape = backends, reference, folder, tape
        self._substitutes = substitutes
        self._made: dict[Node[Op], Work] = {}  # Kept, so that a handover makes no other kernel again.
        self.start()

    def start(self) -> None:
        """Begin a walk over the plan's nodes."""
        self._cast: set[Value] = set()
        self.roots: dict[Value, Value] = {}  # For each view, the value whose bytes it is.
        self.refusals: list[tuple[Placed, str]] = []

    def configure(self, nodes: Sequence[Placed], outputs: Sequence[Value]) -> Iterator[Work]:
        """The work of `nodes`. `outputs` are the values that are read after them."""
        if self._tape is not None:
            nodes = with_islands(nodes, outputs)
        for placed in nodes:
            node = placed.node
            if self._tape is not None:
                self._tape.subject = placed.origin
            if node in self._substitutes:
                yield from self._configure_substitute(node)
            elif node.is_view:
                self._alias(node.output, node.inputs[0])
            elif not all(0 in value.sizes for value in node.outputs):
                yield from self._configure_node(placed)

    def work_for(self, placed: Placed) -> Work | None:
        """The node's work, which is made only once."""
        if placed.node not in self._made and (work := work_for(placed)):
            self._made[placed.node] = work
        return self._made.get(placed.node)

    def casts(self, read: Sequence[Value | None]) -> Iterator[Work]:
        """Traced values lie in the tape's registers, as int64. Those of other types are made from there."""
        for value in (self.roots.get(it, it) for it in read if it):
            if isinstance(value, TracedValue) and value.dtype != np.int64 and value not in self._cast:
                self._cast.add(value)
                source = TracedValue(TensorType(np.dtype(np.int64), value.sizes), "", value.items)
                node = Node(ops.Cast(value.dtype), [source], [value])
                backend = tracing_backend(node, self._backends) or self._reference or self._backends[0]
                yield from self.configure([Placed(node, backend, node)], [value])

    def _configure_node(self, placed: Placed) -> Iterator[Work]:
        node = placed.node
        try:
            work = None if _was_open(placed.origin) and _outgrows_anchor(node) else self.work_for(placed)
        except UnsupportedError as refusal:
            self.refusals.append((placed, str(refusal)))
            return
        if work is None:
            self._substitutes.add_parts(placed, self._parts(*placed))
            yield from self._configure_substitute(node)
        else:
            yield from self.casts(work.read_inputs())
            yield work

    def _parts(self, node: Node[Op], backend: Backend, origin: Node[Op]) -> Substitute:
        parts = respelt(node, expanded)
        if parts is None:
            raise BackendError(f"backend {backend.id!r} accepted {node}, but made no kernel for it")
        parts = self._folder.simplify(parts)
        placed = []
        for part in parts.nodes:
            refused = not part.is_view and backend.refusal(part) is not None
            placed.append(Placed(part, self._reference if refused and self._reference else backend, origin))
        return Substitute(placed, dict(zip(node.outputs, parts.outputs, strict=True)))

    def _configure_substitute(self, node: Node[Op]) -> Iterator[Work]:
        nodes, results = self._substitutes[node]
        yield from self.configure(nodes, [*results.values()])
        for old, new in results.items():
            self._alias(old, new)

    def _alias(self, view: Value, source: Value) -> None:
        self.roots[view] = self.roots.get(source, source)


def work_for(placed: Placed) -> Work | None:
    if isinstance(placed.node.op, Island):
        return Work(*placed, Kernel(), Needs())
    node = placed.node
    if placed.backend.info.reference and not placed.backend.traces:
        node = opened_node(node)
    try:
        kernel = placed.backend.create_kernel(node)
        if kernel is None:
            return None
        lease = lease_on(kernel)
        return Work(*placed, kernel, kernel.configure(), lease)
    except UnsupportedError:
        raise  # Naming the node would pin its traced sizes.
    except Exception as error:
        raise placed.backend.blame(error, f"making a kernel for {placed.node}") from error


def _was_open(origin: Node[Op]) -> bool:
    return not all(value.type.is_concrete for value in origin.present_inputs)


def _outgrows_anchor(node: Node[Op]) -> bool:
    """Whether a size that was unknown when a chain was fused has turned out to broadcast its anchor.

    The chain may be inside an operator of a backend's own, whose expansion then shows its operands.
    """
    op = node.op
    if isinstance(op, Fused):
        return tuple(op.anchor.infer_shapes(*node.inputs[: op.anchor_inputs])[0] or ()) != node.output.sizes
    parts = respelt(node, expanded) if _holds_chain(op) else None
    return parts is not None and any(map(_outgrows_anchor, parts.nodes))


def _holds_chain(attribute: object) -> bool:
    match attribute:
        case Fused():
            return True
        case Op():
            return any(map(_holds_chain, vars(attribute).values()))
        case tuple():
            return any(map(_holds_chain, attribute))
        case Node():
            return _holds_chain(attribute.op)
        case Program():
            return _holds_chain(attribute.nodes)
    return False
