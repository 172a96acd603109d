"""Stages, which are the parts of a program that can be planned at once, and what planning knows of a call."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, MutableMapping, Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

from lanewise import _operators as ops
from lanewise._backends import Backend
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.op import Op, Spatial
from lanewise._ir.size import tape_of, traced_value
from lanewise._ir.tape import Tape
from lanewise._ir.types import Shape, TensorType
from lanewise._ir.value import Value
from lanewise._lowering.lowered import Lowered

if TYPE_CHECKING:
    from lanewise._planning.template import Template


class History:
    """A stage's templates, and how well they have served."""

    def __init__(self) -> None:
        self.templates: tuple[Template, ...] = ()  # The latest to serve comes first.
        self.planned = self.replayed = 0  # New shapes that were planned, and that a template served.
        self.last_miss: Sequence[int] = ()  # The numbers of the latest call that no template served.


class Pair(NamedTuple):
    """A tensor of a session's state: the positions of an input, and of the output that replaces it."""

    input: int
    output: int


class Stage:
    """Nodes of a lowered program that have yet to run, and the values that they start from."""

    def __init__(
        self,
        program: Program,
        lowered: Lowered,
        constants: dict[Value, Value] | None = None,
        shapes: Sequence[Shape | None] | None = None,
        origins: Mapping[Node[Op], Node[Op]] | None = None,
        is_driven: bool = False,
        pairs: Sequence[Pair] = (),
    ) -> None:
        self.program, self.lowered = program, lowered
        self.is_driven = is_driven  # In a loop's body. A backend's driver of loops takes only templates.
        self.constants = constants or {}  # What earlier stages' plans worked out.
        self.shapes = shapes or [value.type.shape for value in program.inputs]  # As far as they are fixed.
        self.keyed = _keyed_inputs(program, lowered)
        self.origins = origins or {}  # For an island: the model's node behind each of its own.
        self.traces = not origins and _is_worth_tracing(program, lowered)
        self.pairs = pairs  # Its plans update these in place where they can: see `updates.py`.
        self.history = History()
        self.dense_inputs: set[int] = set()  # Those that a plan could not read with gaps.
        # Plans that leave the same work share one stage for it, and so its templates.
        self.successors: MutableMapping[Hashable, Stage] = WeakValueDictionary()

    def model_node(self, node: Node[Op]) -> Node[Op]:
        """The node of the model's lowered program behind one of this stage's."""
        return self.origins.get(node, node)


class Arguments(NamedTuple):
    """What planning knows of a call. In a template, its numbers are traced on `tape`."""

    inputs: list[Value]
    contents: Mapping[int, Value]  # Of the inputs that the stage is keyed on, except fractions on a tape.
    strides: Mapping[int, tuple[int, ...]]  # Of the inputs that have gaps.
    tape: Tape | None


class Placed(NamedTuple):
    node: Node[Op]  # At concrete shapes.
    backend: Backend
    origin: Node[Op]  # In the lowered program.


def tracing_backend(node: Node[Op], backends: Sequence[Backend]) -> Backend | None:
    """The first backend with templates that can run a node that placement has not offered to any."""
    if isinstance(node.op, Spatial):  # It may have the wrong layout.
        return None
    return next((it for it in backends if it.traces and (node.is_view or it.refusal(node) is None)), None)


def open_shape(value: Value) -> Shape | None:
    """A value's shape, with None for the sizes that its template leaves open."""
    shape = value.type.shape
    tape = tape_of(shape or ())
    if shape is None or tape is None:
        return shape
    return tuple(
        traced_value(dim) if isinstance(dim, int) and not tape.is_free(dim) else None for dim in shape
    )


def opened(value: Value) -> Value:
    """A value that stands for this one at any of its template's shapes."""
    return value if value.is_constant else Value(TensorType(value.element, open_shape(value)), value.name)


def opened_node(node: Node[Op]) -> Node[Op]:
    inputs = map({value: opened(value) for value in node.present_inputs}.get, node.inputs)
    return Node(node.op, inputs, map(opened, node.outputs), node.name)


def _is_worth_tracing(program: Program, lowered: Lowered) -> bool:
    """False if all would be one island, or on the reference alone, which stays an independent oracle."""
    placements = (lowered.placements.get(node.output) for node in program.walk())
    own = [it.backend for it in placements if it and not it.backend.info.reference]
    return any(it.traces for it in own or (it.backend for it in lowered.placements.values()))


def _keyed_inputs(program: Program, lowered: Lowered) -> list[int]:
    """The inputs whose contents decide shapes, directly or through nodes that are computed early."""
    wanted: set[Value | None] = set()
    for node in reversed(program.nodes):
        wanted.update(map(node.input, lowered.shape_inputs(node)))
        if not wanted.isdisjoint(node.outputs) and not node.op.reads_only_shapes:
            placement = lowered.placements.get(node.outputs[0])
            if is_a(node, ops.Identity) or (placement and placement.early):
                wanted.update(node.present_inputs)
    return [index for index, value in enumerate(program.inputs) if value in wanted]
