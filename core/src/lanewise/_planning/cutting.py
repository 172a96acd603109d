"""Gives a program concrete shapes as far as they can be known, and leaves the rest to a later stage."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence, Set
from typing import Any, NamedTuple

from lanewise import _operators as ops
from lanewise._backends import Backend
from lanewise._errors import InputError, ModelError
from lanewise._ir.constant import SMALL_BYTES
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._ir.tape import Tape
from lanewise._ir.types import Shape, TensorType
from lanewise._ir.value import TracedValue, Value
from lanewise._passes.fold import Folder
from lanewise._planning.stages import Arguments, Placed, Stage, open_shape, tracing_backend


class Cut(NamedTuple):
    """A stage at one set of shapes.

    A run collects arrays in one list: the stage's inputs, then `outputs`, then those of each late node.
    """

    inputs: list[Value]
    nodes: list[Placed]
    outputs: list[Value]
    late: list[tuple[Placed, list[int | None]]]  # Sized by data, with their inputs' positions in the list.
    rest: Stage | None
    carried: list[int]  # The positions of the inputs of `rest`.


def cut(stage: Stage, arguments: Arguments, folder: Folder, backends: Sequence[Backend]) -> Cut:
    """`stage` for the shapes of its inputs, and for the contents of those that it is keyed on."""
    given = (arguments.contents.get(index, value) for index, value in enumerate(arguments.inputs))
    known = {**stage.constants, **dict(zip(stage.program.inputs, given, strict=True))}
    fractions = {arguments.inputs[at] for at in stage.keyed if at not in arguments.contents}
    cutter = _Cutter(stage, known, fractions, folder, arguments.tape, backends)
    cutter.visit(stage.program.nodes)
    return cutter.finish(arguments.inputs, stage.program.outputs)


class _Cutter:
    def __init__(
        self,
        stage: Stage,
        known: dict[Value, Value],
        fractions: Set[Value],
        folder: Folder,
        tape: Tape | None,
        backends: Sequence[Backend],
    ) -> None:
        self._stage, self._folder, self._tape, self._backends = stage, folder, tape, backends
        self._known = known  # The concrete form of each lowered value that this stage has.
        self._fractions = fractions  # Such as a Resize's scales. Their readers are planned for each shape.
        self._nodes: list[Placed] = []
        self._late: list[Placed] = []
        self._deferred: list[Node[Op]] = []
        self._awaited: set[Value] = set()  # What the late and the deferred nodes make.

    def visit(self, nodes: Iterable[Node[Op]]) -> None:
        known, shape_inputs = self._known, self._stage.lowered.shape_inputs
        for node in nodes:
            if self._tape:
                self._tape.subject = node
            inputs = [v if v is None or v.constant else known.get(v, _UNREADY) for v in node.inputs]
            waits = _UNREADY in inputs or not all(_is_given(inputs, at) for at in shape_inputs(node))
            if (waits and not self._lacks_only_fractions(node, inputs)) or self._awaits_its_run(node):
                self._deferred.append(node)
            elif waits:
                backend = self._stage.lowered.placement(node).backend
                self._late.append(Placed(_concrete_node(node, inputs), backend, node))
            elif is_a(node, ops.Identity) and inputs[0].element == node.output.element:
                known[node.output] = inputs[0]
            elif is_a(node, ops.If):
                self._enter_branch(node, inputs[0])
            else:
                self._specialize(node, inputs)
            if node.output not in known:
                self._awaited.update(node.outputs)

    def _awaits_its_run(self, node: Node[Op]) -> bool:
        rewrite = self._stage.lowered.rewrites.get(node.output) if self._awaited else None
        return (
            rewrite is not None
            and rewrite.stays_whole
            and not self._awaited.isdisjoint(rewrite.original.inputs)
        )

    def _lacks_only_fractions(self, node: Node[Op], inputs: Sequence[Value | None]) -> bool:
        positions = self._stage.lowered.shape_inputs(node)
        return _UNREADY not in inputs and all(
            _is_given(inputs, at) or inputs[at] in self._fractions for at in positions
        )

    def _enter_branch(self, node: Node[ops.If], condition: Value) -> None:
        if condition.type.size_bytes != 1:
            raise InputError(f"the condition of {node} must be one bool, not {condition.type}")
        branch = node.op.then_branch if condition.array() else node.op.else_branch
        self.visit(_aliases(node.inputs[1:], branch.inputs))
        self.visit(branch.nodes)
        self.visit(_aliases(branch.outputs, node.outputs))

    def _specialize(self, node: Node[Op], inputs: Sequence[Value | None]) -> None:
        typed = _traced_node(node, inputs) if self._tape else _concrete_node(node, inputs)
        backend, _, early = self._stage.lowered.placement(node)
        foldable = early or backend.info.reference or typed.is_view
        if foldable and (constants := self._folder.constants(typed)) is not None:
            self._known.update(zip(node.outputs, constants, strict=True))
        elif node.op.sized_by_data or not all(value.type.is_concrete for value in typed.outputs):
            self._late.append(Placed(typed, backend, node))
        elif _is_idle(typed):
            self._known[node.output] = typed.inputs[0]
        else:
            if self._tape and early:  # A plan for one shape would fold it. A template runs it.
                backend = tracing_backend(typed, self._backends) or backend
            self._known.update(zip(node.outputs, typed.outputs, strict=True))
            self._nodes.append(Placed(typed, backend, node))

    def finish(self, inputs: list[Value], results: Sequence[Value]) -> Cut:
        known = self._known
        if not self._deferred and not self._late:
            outputs = [known.get(value, value) for value in results]
            return Cut(inputs, _needed(self._nodes, outputs), outputs, [], None, [])
        read = dict.fromkeys([*(v for node in self._deferred for v in node.present_inputs), *results])
        constants = {value: known[value] for value in read if value in known and known[value].is_constant}
        late_results = [value for placed in self._late for value in placed.origin.outputs]
        sources = {value: known[value] for value in read if value in known} | {v: v for v in late_results}
        carried = [value for value in read if value in sources and value not in constants]

        wanted = [known[value] for value in carried if value in known]
        wanted += (v for placed in self._late for v in placed.node.present_inputs if not v.is_constant)
        outputs = [value for value in dict.fromkeys(wanted) if value not in inputs]
        position = {value: index for index, value in enumerate([*inputs, *outputs, *late_results])}
        late = [(placed, [position.get(value) for value in placed.node.inputs]) for placed in self._late]
        shapes = [open_shape(sources[value]) if self._tape else value.type.shape for value in carried]
        rest = self._successor(
            Program(tuple(carried), tuple(self._deferred), tuple(results)), constants, shapes
        )
        positions = [position[sources[value]] for value in carried]
        return Cut(inputs, _needed(self._nodes, outputs), outputs, late, rest, positions)

    def _successor(
        self, program: Program, constants: dict[Value, Value], shapes: list[Shape | None]
    ) -> Stage:
        contents = (
            (value, it.type, it.array().tobytes() if it.type.size_bytes <= SMALL_BYTES else it.constant)
            for value, it in constants.items()
        )
        key = (program.inputs, *shapes, *contents, *((node.inputs, node.outputs) for node in program.nodes))
        stage = self._stage
        successor = Stage(program, stage.lowered, constants, shapes, stage.origins, stage.is_driven)
        return stage.successors.setdefault(key, successor)


_UNREADY: Any = object()  # Stands for an input that only a later stage has.


def _concrete_node(node: Node[Op], inputs: Sequence[Value | None]) -> Node[Op]:
    try:
        return retype(node, inputs)
    except ModelError as error:
        raise InputError(f"the inputs do not fit the model: {error}") from error


def _traced_node(node: Node[Op], inputs: Sequence[Value | None]) -> Node[Op]:
    """If a shape rule fails on traced sizes, as a custom operator's may, it runs again on pinned ones."""
    with contextlib.suppress(ModelError):
        typed = retype(node, inputs)
        if node.op.sized_by_data or all(value.type.is_concrete for value in typed.outputs):
            return typed
    pinned = _concrete_node(node, [value and _pinned(value) for value in inputs])
    return Node(node.op, inputs, pinned.outputs, node.name)


def _pinned(value: Value) -> Value:
    if isinstance(value, TracedValue):
        return Value.of(value.array(), name=value.name)
    return Value(TensorType(value.element, tuple(map(int, value.sizes))), value.name, value.constant)


def _is_idle(node: Node[Op]) -> bool:
    """Whether a node has turned out to keep its input's shape. A view would need that input to be dense."""
    if not (is_a(node, ops.Expand, ops.Reshape) and node.is_view):
        return False
    return bool(node.inputs[0].rank == node.output.rank and node.inputs[0].sizes == node.output.sizes)


def _is_given(inputs: Sequence[Any], index: int) -> bool:
    value = inputs[index] if index < len(inputs) else None
    return value is None or value.is_constant or isinstance(value, TracedValue)


def _aliases(sources: Sequence[Value], targets: Sequence[Value]) -> list[Node[Op]]:
    return [Node(ops.Identity(), [a], [b]) for a, b in zip(sources, targets, strict=True)]


def _needed(nodes: list[Placed], outputs: Sequence[Value]) -> list[Placed]:
    """Leaves out nodes that were read only for their shapes."""
    needed: set[Value | None] = set(outputs)
    live = []
    for placed in reversed(nodes):
        if not needed.isdisjoint(placed.node.outputs):
            needed.update(placed.node.inputs)
            live.append(placed)
    return live[::-1]
