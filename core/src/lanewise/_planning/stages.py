"""Gives a program concrete shapes as far as they can be known, and leaves the rest to a later stage."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from lanewise import _operators as ops
from lanewise._backends import Backend
from lanewise._errors import InputError, ModelError
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._ir.types import Array, TensorType
from lanewise._ir.value import Value
from lanewise._lowering.lowered import Lowered
from lanewise._passes.fold import Folder


class Stage:
    """Nodes of a lowered program that have yet to run, and the values that they start from."""

    def __init__(
        self, program: Program, lowered: Lowered, constants: dict[Value, Value] | None = None
    ) -> None:
        self.program = program
        self.constants = constants or {}  # What earlier stages' plans worked out.
        self.keyed = _keyed_inputs(program, lowered)


class Placed(NamedTuple):
    node: Node[Op]  # At concrete shapes.
    backend: Backend
    origin: Node[Op]  # In the lowered program.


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


def cut(stage: Stage, arrays: Sequence[Array], lowered: Lowered, folder: Folder) -> Cut:
    """`stage` for the shapes of `arrays`, and for the contents of those that it is keyed on."""
    inputs = [
        Value(TensorType(value.element, array.shape), value.name)
        for value, array in zip(stage.program.inputs, arrays, strict=True)
    ]
    known = {**stage.constants, **dict(zip(stage.program.inputs, inputs, strict=True))}
    for index in stage.keyed:
        value = stage.program.inputs[index]
        known[value] = Value.of(arrays[index].copy(), value.element, value.name)
    cutter = _Cutter(known, lowered, folder)
    cutter.visit(stage.program.nodes)
    return cutter.finish(inputs, stage.program.outputs)


class _Cutter:
    def __init__(self, known: dict[Value, Value], lowered: Lowered, folder: Folder) -> None:
        self._known = known  # The concrete form of each lowered value that this stage has.
        self._lowered, self._folder = lowered, folder
        self._nodes: list[Placed] = []
        self._late: list[Placed] = []
        self._deferred: list[Node[Op]] = []

    def visit(self, nodes: Iterable[Node[Op]]) -> None:
        known = self._known
        for node in nodes:
            inputs = [v if v is None or v.constant else known.get(v, _UNREADY) for v in node.inputs]
            if _UNREADY in inputs or not all(_is_given(inputs, at) for at in node.op.shape_inputs):
                self._deferred.append(node)
            elif is_a(node, ops.Identity) and inputs[0].element == node.output.element:
                known[node.output] = inputs[0]
            elif is_a(node, ops.If):
                self._enter_branch(node, inputs[0])
            else:
                self._specialize(node, inputs)

    def _enter_branch(self, node: Node[ops.If], condition: Value) -> None:
        if condition.type.size_bytes != 1:
            raise InputError(f"the condition of {node} must be one bool, not {condition.type}")
        branch = node.op.then_branch if condition.array() else node.op.else_branch
        self.visit(_aliases(node.inputs[1:], branch.inputs))
        self.visit(branch.nodes)
        self.visit(_aliases(branch.outputs, node.outputs))

    def _specialize(self, node: Node[Op], inputs: Sequence[Value | None]) -> None:
        try:
            typed = retype(node, inputs)
        except ModelError as error:
            raise InputError(f"the inputs do not fit the model: {error}") from error
        backend, _, early = self._lowered.placement(node)
        foldable = early or backend.info.reference or typed.is_view
        if foldable and (constants := self._folder.constants(typed)) is not None:
            self._known.update(zip(node.outputs, constants, strict=True))
        elif node.op.sized_by_data or not all(value.type.is_concrete for value in typed.outputs):
            self._late.append(Placed(typed, backend, node))
        else:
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
        rest = Stage(Program(tuple(carried), tuple(self._deferred), tuple(results)), self._lowered, constants)
        positions = [position[sources[value]] for value in carried]
        return Cut(inputs, _needed(self._nodes, outputs), outputs, late, rest, positions)


_UNREADY: Any = object()  # Stands for an input that only a later stage has.


def _is_given(inputs: Sequence[Any], index: int) -> bool:
    return index >= len(inputs) or inputs[index] is None or inputs[index].is_constant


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


def _keyed_inputs(program: Program, lowered: Lowered) -> list[int]:
    """The inputs whose contents decide shapes, directly or through nodes that are computed early."""
    wanted: set[Value] = set()
    for node in reversed(program.nodes):
        wanted.update(node.shape_operands)
        if not wanted.isdisjoint(node.outputs) and not node.op.reads_only_shapes:
            placement = lowered.placements.get(node.outputs[0])
            if is_a(node, ops.Identity) or (placement and placement.early):
                wanted.update(node.present_inputs)
    return [index for index, value in enumerate(program.inputs) if value in wanted]
