"""Says where each node runs, why, what crosses between backends, and what the passes did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lanewise._backends import Backend
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._lowering.edges import Strategy, choose_factory, cross
from lanewise._lowering.lowered import Lowered
from lanewise._model.parts import summarize_parts
from lanewise._model.replanning import reasons_for_replanning
from lanewise._model.tables import Lines, Report, Table
from lanewise._passes.log import Outcome, PassLog, RuleReport
from lanewise._planning.plan import Handover
from lanewise._runtime.executor import Executor


@dataclass(frozen=True)
class NodeReport:
    """Where one node of a compiled model runs, and why."""

    name: str
    op: str
    """The name of the operator."""
    fused: tuple[str, ...]
    """The operators that run in the same kernel, after `op`."""
    backend: str
    kernel: str | None
    """None until the node has been planned for some shapes."""
    refusals: Mapping[str, str]
    """The reason of each backend that was preferred."""
    inputs: tuple[str, ...]
    """Unique labels of values. Constants are left out."""
    outputs: tuple[str, ...]
    is_fallback: bool = False
    """Whether it does real work on the reference backend. The table lists these first."""
    summary: str = ""
    """`op` and `fused` in a few words, such as "Conv+Relu" or "64 operators: 52 Conv, 10 Add, ..."."""


@dataclass(frozen=True)
class EdgeReport:
    """A value that one backend makes and another reads."""

    value: str
    strategy: Strategy
    """How the value gets across."""
    source: str
    target: str


@dataclass(frozen=True)
class HandoverReport:
    """A backend accepted a node, but refused it at one set of shapes."""

    node: str
    backend: str
    shapes: str
    """Those of the node's inputs."""
    reason: str
    takers: tuple[str, ...]
    """The backends that run it at those shapes."""


@dataclass(frozen=True, repr=False)
class Explanation(Report):
    """What `Model.explain` gives. It shows as tables, when printed and in a notebook."""

    nodes: list[NodeReport]
    """In running order."""
    edges: list[EdgeReport]
    arena_bytes: int | None
    """The memory for a call's temporary tensors, at the largest shapes so far. None until there are any."""
    weight_bytes: int
    passes: Mapping[str, Outcome] = field(default_factory=dict)
    """With `passes=True`, the outcome of each pass, in running order."""
    rules: list[RuleReport] = field(default_factory=list)
    """With `passes=True`, the rules that fired or declined."""
    replanning: Sequence[str] = ()
    """How often and why, if new shapes keep being planned in Python."""
    handovers: Sequence[HandoverReport] = ()
    """The latest shapes that backends have refused. `nodes` shows only the shapes that were planned last."""

    def _sections(self) -> list[Table | Lines]:
        sections: list[Table | Lines] = [self._node_table(), self._summary()]
        if self.handovers:
            rows = [
                [it.node, it.shapes, it.backend, ", ".join(it.takers), it.reason] for it in self.handovers
            ]
            sections.append(Table(["node", "at shapes", "refused by", "handed to", "because"], rows))
        if self.passes:
            rules = [[it.pass_name, it.rule, it.node, it.op, it.declined or ""] for it in self.rules]
            sections.append(Table(["pass", "outcome"], list(self.passes.items())))
            sections.append(Table(["pass", "rule", "node", "operator", "declined because"], rules))
        return sections

    def _node_table(self) -> Table:
        rows = []
        for it in sorted(self.nodes, key=lambda node: not node.is_fallback):
            refusals = "; ".join(f"{backend}: {reason}" for backend, reason in it.refusals.items())
            rows.append([it.name, it.summary, it.backend, it.kernel or "", refusals])
        return Table(["node", "operator", "backend", "kernel", "refused by"], rows)

    def _summary(self) -> Lines:
        counts = Counter(node.backend for node in self.nodes)
        arena = "not known before the shapes are" if self.arena_bytes is None else _size(self.arena_bytes)
        lines = [
            f"nodes: {', '.join(f'{count} on {backend}' for backend, count in counts.items()) or 'none'}",
            f"crossings: {len(self.edges)}",
            *(f"  {it.value}: {it.source} to {it.target}, {it.strategy}" for it in self.edges),
            f"arena: {arena}",
            f"weights: {_size(self.weight_bytes)}",
            *(f"keeps planning: {reason}" for reason in self.replanning),
        ]
        return Lines(lines)


def explain(executor: Executor, log: PassLog | None) -> Explanation:
    notes = executor.planner.notes
    lowered = notes.latest_lowering()
    labels = _Labels(lowered.program)
    nodes = [
        _report(node, lowered, notes.kernel_names.get(node), labels)
        for node in lowered.program.walk()
        if not lowered.placement(node).early
    ]
    edges = list(_edges(lowered.program, lowered, labels))
    arena_bytes, weight_bytes = executor.planner.arena_bytes, executor.resources.weights.size_bytes
    if arena_bytes is None:
        read = (value for node in lowered.program.walk() for value in node.present_inputs)
        weight_bytes = sum({it.constant: it.type.size_bytes for it in read if it.constant}.values())
    passes, rules = (dict(log.outcomes), log.final_rules()) if log else ({}, [])
    replanning = reasons_for_replanning(list(executor.planner.stages))
    handovers = dict.fromkeys(_handover_report(it, labels) for it in notes.handovers.copy())
    return Explanation(nodes, edges, arena_bytes, weight_bytes, passes, rules, replanning, [*handovers])


class _Labels(dict[Value, str]):
    """Each value's name, numbered where it is missing or taken."""

    def __init__(self, program: Program) -> None:
        self._uses: Counter[str] = Counter()
        for value in (*program.inputs, *program.outputs):
            self[value]

    def __missing__(self, value: Value) -> str:
        label = name = value.name or "value"
        while self._uses[label]:
            self._uses[name] += 1
            label = f"{name}#{self._uses[name]}"
        self._uses[label] += 1
        self[value] = label
        return label


def _report(node: Node[Op], lowered: Lowered, kernel: str | None, labels: _Labels) -> NodeReport:
    backend, refusals, _ = lowered.placement(node)
    main, *fused = (part.name for part in node.op.parts())
    if node.op.bodies() or node.is_view:
        kernel = "control flow" if node.op.bodies() else "view"
    inputs = tuple(labels[value] for value in node.present_inputs if not value.is_constant)
    outputs = tuple(labels[value] for value in node.outputs)
    name = node.name or outputs[0]
    is_fallback = lowered.is_fallback(node)
    summary = summarize_parts(node.op)
    return NodeReport(
        name, main, tuple(fused), backend.id, kernel, dict(refusals), inputs, outputs, is_fallback, summary
    )


def _handover_report(handover: Handover, labels: _Labels) -> HandoverReport:
    node = handover.nodes[0]
    name = node.name or labels[node.output]
    return HandoverReport(name, handover.backend, handover.shapes, handover.reason, handover.takers)


def _edges(program: Program, lowered: Lowered, labels: _Labels) -> Iterator[EdgeReport]:
    """Graph inputs and outputs are no crossings, and a view crosses as the value behind it."""
    roots: dict[Value, Value] = {}
    producers: dict[Value, Backend] = {}
    readers: dict[Value, dict[Backend, None]] = {}
    for node in program.nodes:
        backend, _, early = lowered.placement(node)
        for body in node.op.bodies().values():
            yield from _edges(body, lowered, labels)
        if node.is_view:
            roots[node.output] = roots.get(node.inputs[0], node.inputs[0])
        elif not early and not node.op.bodies():
            for value in node.present_inputs:
                readers.setdefault(roots.get(value, value), {})[backend] = None
            producers.update(dict.fromkeys(node.outputs, backend))
    for value, source in producers.items():
        factory = choose_factory(source, readers.get(value, ()))
        for target in readers.get(value, ()):
            if target is not source:
                yield EdgeReport(labels[value], cross(factory, target.factories)[0], source.id, target.id)


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:.1f} MB" if size_bytes >= 100_000 else f"{size_bytes:,} bytes"
