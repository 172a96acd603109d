"""Small rewrite rules, and the driver that applies them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, overload

from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, OpT, Program
from lanewise._ir.op import Op
from lanewise._ir.registry import answers_to
from lanewise._ir.value import Unknown, Value
from lanewise._passes.fold import merged_type
from lanewise._passes.log import current_log

_MAX_SWEEPS = 8  # Rules see their inputs' rewrites within a sweep, so real graphs settle in two or three.


class Decline(NamedTuple):
    """What a rule returns when it finds its pattern, yet must leave it. `explain` shows the reason."""

    reason: str


Replacement: TypeAlias = Value | Sequence[Value] | Decline | None


class Rule(NamedTuple):
    """What `rule` makes: a function, and the operators of the nodes that it is offered."""

    roots: tuple[str | type[Op], ...]
    apply: Callable[[Node[Any], Rewriter], Replacement]

    @property
    def name(self) -> str:
        """The function's name, which `explain` shows."""
        return getattr(self.apply, "__name__", "a rule")


@overload
def rule(*roots: type[OpT]) -> Callable[[Callable[[Node[OpT], Rewriter], Replacement]], Rule]: ...
@overload
def rule(*roots: str | type[Op]) -> Callable[[Callable[[Node[Any], Rewriter], Replacement]], Rule]: ...
def rule(*roots: str | type[Op]) -> Callable[[Callable[[Node[Any], Rewriter], Replacement]], Rule]:
    """Make a rule for nodes of these operators or traits, given as for `is_a` or by name.

    The function gets the last node of its pattern, and looks back from it through the `Rewriter`. It adds
    nodes and returns what replaces that node's outputs, None, or a `Decline`. Whatever is left unread goes.
    """
    return lambda function: Rule(roots, function)


class Rewriter(Builder):
    """One sweep over a program: the rewritten nodes so far, and how often each value is still read."""

    def __init__(self, program: Program) -> None:
        super().__init__()
        self.original = program
        self._producers: dict[Value | None, Node[Op]] = {}
        self._reads = Counter(value for node in program.nodes for value in node.inputs)
        self._reads.update(program.outputs)
        self._added: list[Node[Op]] = []
        self._log = current_log()
        self._declines: list[tuple[str, Node[Op], str]] = []

    @overload
    def producer(self, value: Value | None) -> Node[Op] | None: ...
    @overload
    def producer(self, value: Value | None, *kinds: type[OpT]) -> Node[OpT] | None: ...
    @overload
    def producer(self, value: Value | None, *kinds: str) -> Node[Any] | None: ...
    def producer(self, value: Value | None, *kinds: str | type[Op]) -> Node[Any] | None:
        """The node that gives `value`, provided that its operator is one of `kinds`, if any are given."""
        node = self._producers.get(value)
        return node if node is not None and (not kinds or _matches(node.op, kinds)) else None

    @overload
    def sole_producer(self, value: Value | None) -> Node[Op] | None: ...
    @overload
    def sole_producer(self, value: Value | None, *kinds: type[OpT]) -> Node[OpT] | None: ...
    @overload
    def sole_producer(self, value: Value | None, *kinds: str) -> Node[Any] | None: ...
    def sole_producer(self, value: Value | None, *kinds: str | type[Op]) -> Node[Any] | None:
        """Like `producer`, where nothing else reads that node's outputs, so that it can be absorbed."""
        node = self.producer(value, *kinds)
        return node if node is not None and sum(map(self.reads, node.outputs)) == 1 else None

    def reads(self, value: Value) -> int:
        """How often `value` is read, counting its use as an output."""
        return self._reads[value]

    def append(self, node: Node[Op]) -> tuple[Value, ...]:
        """Add a node to the current rule's replacement. It is dropped if the rule declines."""
        self._added.append(node)
        self._producers.update(dict.fromkeys(node.outputs, node))
        return node.outputs

    def sweep(self, rules_for: Callable[[Op], Sequence[Rule]]) -> Program | None:
        """The program after each node has been offered to its rules once, or None if none applied."""
        replaced: dict[Value, Value] = {}
        for node in self.original.nodes:
            node = node.reading(replaced)
            rules = rules_for(node.op)
            values = self._first_replacement(node, rules) if rules else None
            if values is None:
                self.nodes.append(node)
                self._producers.update(dict.fromkeys(node.outputs, node))
            else:
                replaced.update(zip(node.outputs, values, strict=True))
                self._commit(node, values)
        if not replaced:
            return None
        return self.program(self.original.inputs, (replaced.get(v, v) for v in self.original.outputs))

    def _log_declines(self) -> None:
        """After the last sweep, whose reasons are the final ones: log them for the nodes that are left."""
        for name, node, reason in self._declines:
            if any(map(self.reads, node.outputs)):
                self._log.note(name, node, reason)

    def _first_replacement(self, node: Node[Op], rules: Sequence[Rule]) -> Sequence[Value] | None:
        self.name = node.name
        for candidate in rules:
            self._added = []
            try:
                values = candidate.apply(node, self)
            except Unknown:
                continue
            if isinstance(values, Decline):
                self._declines.append((candidate.name, node, values.reason))
            elif values is not None:
                self._log.note(candidate.name, node)
                return [values] if isinstance(values, Value) else values[: len(node.outputs)]
        return None

    def _commit(self, node: Node[Op], values: Sequence[Value]) -> None:
        self.nodes += self._added
        self._reads.update(value for added in self._added for value in added.inputs)
        fresh = {value for added in self._added for value in added.outputs}
        for old, new in zip(node.outputs, values, strict=True):
            assert old.element == new.element, f"a rule changed {old} into {new}"
            self._reads[new] += self._reads.pop(old, 0)
            if new in fresh:  # Later nodes were typed against `old`, so what was known of it still holds.
                new.name, new.type = new.name or old.name, merged_type(old.type, new.type)
        unread = [added for added in self._added if not any(map(self.reads, added.outputs))]
        self._forget_reads([node, *unread])

    def _forget_reads(self, dead: list[Node[Op]]) -> None:
        while dead:
            for value in dead.pop().present_inputs:
                self._reads[value] -= 1
                producer = self._producers.get(value)
                if producer is not None and not any(map(self.reads, producer.outputs)):
                    dead.append(producer)


def _matches(op: Op, kinds: Sequence[str | type[Op]]) -> bool:
    """As `is_a`, or by name."""
    for kind in kinds:  # noqa: SIM110 (rules ask this so often that a generator slows compiling)
        if kind in op._kinds or (isinstance(kind, str) and answers_to(op, (kind,))):
            return True
    return False


def either_order(node: Node[Op]) -> Sequence[tuple[Value, Value]]:
    first, second = node.inputs
    return (first, second), (second, first)


def if_shared(graph: Rewriter, value: Value) -> Decline | None:
    """Declines to absorb the node that gives `value` if it has other readers, as it would then run twice."""
    node = graph.producer(value)
    if node is None or graph.sole_producer(value):
        return None
    return Decline(f"the result of {node.op.parts()[-1].name} is also read elsewhere")


def rewrite(program: Program, rules: Iterable[Rule], *, sweeps: int = _MAX_SWEEPS) -> Program:
    """Apply `rules`, the earlier first, until none applies. Subgraphs are left to the caller."""
    rules = list(rules)
    index: dict[type[Op], list[Rule]] = {}

    def rules_for(op: Op) -> Sequence[Rule]:
        if type(op) not in index:
            index[type(op)] = [each for each in rules if _matches(op, each.roots)]
        return index[type(op)]

    if not any(rules_for(node.op) for node in program.nodes):
        return program
    for sweeps_left in reversed(range(sweeps)):
        rewriter = Rewriter(program)
        rewritten = rewriter.sweep(rules_for)
        if rewritten is None or not sweeps_left:
            rewriter._log_declines()
            return rewritten or program
        program = rewritten
    return program
