"""A Loop taken apart, for a rule to change and put together again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from lanewise import _operators as ops
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program
from lanewise._ir.value import Value


class Carried(NamedTuple):
    initial: Value  # Before the loop.
    current: Value  # The body's input.
    next: Value  # The body's output.
    final: Value  # After the loop.


class Scanned(NamedTuple):
    slice: Value  # The body's output.
    final: Value


class LoopDraft:
    def __init__(self, node: Node[ops.Loop]) -> None:
        body, count = node.op.body, node.op.carried
        self.node, self.body = node, body  # As they were.
        self.trip_count, self.condition = node.input(0), node.input(1)
        self.turn, self.flag = body.inputs[:2]
        self.again = body.outputs[0]
        ends = zip(node.inputs[2 : 2 + count], body.inputs[2:], body.outputs[1:], node.outputs, strict=False)
        self.carried = [Carried(*each) for each in ends]
        self.scanned = list(map(Scanned, body.outputs[1 + count :], node.outputs[count:]))
        self.captured: dict[Value, Value] = dict(
            zip(body.inputs[2 + count :], node.inputs[2 + count :], strict=True)
        )
        """For a value in the body, the one outside that it stands for."""
        self.nodes = list(body.nodes)
        self.prologue = Builder(node.name)  # Its nodes go before the others.
        self.replaced: dict[Value, Value] = {}  # What the body reads in place of some of its values.

    @property
    def certain_turns(self) -> int | None:
        """How many turns there are, if that is a constant."""
        count = whole_number(self.trip_count)
        return max(count, 0) if count is not None and self.condition is None else None

    @property
    def surely_turns(self) -> bool:
        has_turns = self.trip_count is None or (whole_number(self.trip_count) or 0) > 0
        return has_turns and (self.condition is None or whole_number(self.condition) == 1)

    def reads(self, value: Value) -> int:
        """How often the body read `value`, counting its use as an output."""
        return len(self.body.readers.get(value, ())) + self.body.outputs.count(value)

    def capture(self, outer: Value) -> Value:
        if outer.is_constant:
            return outer
        self.captured[inner := Value(outer.type, outer.name)] = outer
        return inner

    def finish(self, graph: Builder) -> dict[Value, Value]:
        """Add the new Loop to `graph`. Returns its output for each `final`."""
        outputs = [self.again, *(it.next for it in self.carried), *(it.slice for it in self.scanned)]
        nodes = [node.reading(self.replaced) for node in (*self.prologue.nodes, *self.nodes)]
        live = Program.of((), nodes, (self.replaced.get(it, it) for it in outputs))
        captured = {
            it: outer for it, outer in self.captured.items() if it in live.readers or it in live.outputs
        }
        inputs = (self.turn, self.flag, *(it.current for it in self.carried), *captured)
        op = ops.Loop(Program(inputs, live.nodes, live.outputs), len(self.carried))
        operands = [self.trip_count, self.condition, *(it.initial for it in self.carried), *captured.values()]
        finals = [it.final for it in self.carried] + [it.final for it in self.scanned]
        return dict(zip(finals, graph.add_all(op, operands), strict=True))

    def outputs(self, results: Mapping[Value, Value]) -> list[Value]:
        """What replaces each output of the old Loop. One that has no result is not read."""
        return [results.get(value, value) for value in self.node.outputs]


def whole_number(value: Value | None) -> int | None:
    """What a constant of one integer or bool holds."""
    if value is None or not value.is_constant or value.real_dtype.kind not in "ib":
        return None
    return value.ints()[0] if value.type.size_bytes == value.dtype.itemsize else None
