"""Gathers connected image nodes into one, whose intermediates are only ever strips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lanewise.plugin import Builder, Element, Node, Op, Program, Shape, Value
from lanewise_neon._device import Device
from lanewise_neon._kernels.vision import color, geometry, stencils  # noqa: F401  Importing registers their lowerings.
from lanewise_neon._kernels.vision.pointwise import INTEGER_OPERATORS, fits_strips
from lanewise_neon._kernels.vision.stages import LOWERINGS
from lanewise_neon._rewrites.image_tables import Normalize, normalization

_MOST_NODES = 64  # Halos add up along a chain, and lowering recurses through it.


@dataclass(frozen=True)
class ImageChain(Op, domain="neon", register=False):
    body: Program

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [value.element for value in self.body.outputs]

    def infer_shapes(self, *inputs: Value) -> Sequence[Shape | None]:
        return [value.type.shape for value in self.reading(inputs).outputs]

    def expand(self, builder: Builder, *inputs: Value) -> Sequence[Value]:
        return builder.inline(self.body, inputs)

    def reading(self, inputs: Sequence[Value]) -> Program:
        """The body on these inputs."""
        builder = Builder()
        return builder.program(inputs, self.expand(builder, *inputs))

    def flops(self, node: Node[Any]) -> int:
        return sum(part.op.flops(part) for part in self.reading(node.inputs).nodes)

    def parts(self) -> Sequence[Op]:
        return [part for node in self.body.nodes for part in node.op.parts()]


def is_stage(node: Node[Any]) -> bool:
    if node.op.full_name in INTEGER_OPERATORS:
        return fits_strips(node)
    return node.op.full_name in LOWERINGS and not (node.op.full_name == "ConvertColor" and node.op.to_yuv)


def optimize(program: Program, device: Device) -> Program:
    if not device.runs_strips:
        return program
    grouper = _Grouper(program := _with_normalizations(program))
    for node in program.nodes:
        grouper.visit(node)
    return Program.of(program.inputs, grouper.finish(), program.outputs)


def _with_normalizations(program: Program) -> Program:
    replacements: dict[Node[Any], Node[Any] | None] = {}
    for node in program.nodes:
        last = replacements.get(node, node)
        if last is node and _is_image_stage(node) and (found := normalization(node.output, program)):
            merged, parts = found
            replacements |= {**dict.fromkeys(parts), parts[-1]: merged}
    nodes = [kept for node in program.nodes if (kept := replacements.get(node, node))]
    return Program(program.inputs, tuple(nodes), program.outputs)


def _is_image_stage(node: Node[Any]) -> bool:
    return node.op.full_name not in INTEGER_OPERATORS and is_stage(node)


def _read_whole(node: Node[Any]) -> Sequence[Value]:
    """The inputs that a stage needs as tensors, because it does not read them row by row."""
    if node.op.full_name == "WarpAffine" or (node.op.full_name == "ConvertColor" and node.op.from_yuv):
        return node.inputs
    return node.inputs[1:] if node.op.full_name == "TableLookup" else ()


class _Grouper:
    """A group stays open until a node that cannot join it reads one of its results, so none forms a cycle."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._nodes: list[Node[Any]] = []
        self._open: list[list[Node[Any]]] = []

    def visit(self, node: Node[Any]) -> None:
        joins = is_stage(node)
        whole = _read_whole(node) if joins else node.inputs
        for group in list(self._open):
            read = [member for member in group if member.output in node.inputs]
            reshaped = any(isinstance(member.op, Normalize) and not member.op.keeps_shape for member in read)
            if reshaped or any(member.output in whole for member in read):
                self._close(group)
        if not joins:
            self._nodes.append(node)
            return
        images = {value for value in node.present_inputs if not value.is_constant}
        related = [
            group
            for group in self._open
            if any(images.intersection((*each.inputs, each.output)) for each in group)
        ]
        self._open = [group for group in self._open if group not in related]
        self._open.append([*(member for group in related for member in group), node])
        if len(self._open[-1]) >= _MOST_NODES:
            self._close(self._open[-1])
        if len(self._open) > _MOST_NODES:
            self._close(self._open[0])

    def finish(self) -> list[Node[Any]]:
        for group in list(self._open):
            self._close(group)
        return self._nodes

    def _close(self, group: list[Node[Any]]) -> None:
        self._open.remove(group)
        if len(group) == 1 or not any(map(_is_image_stage, group)):
            self._nodes += group
            return
        program, made = self._program, [node.output for node in group]
        inputs = tuple(
            dict.fromkeys(value for node in group for value in node.present_inputs if value not in made)
        )
        outputs = tuple(
            value
            for value in made
            if value in program.outputs
            or any(reader not in group for reader in program.readers.get(value, ()))
        )
        self._nodes.append(
            Node(ImageChain(Program(inputs, tuple(group), outputs)), inputs, outputs, group[-1].name)
        )
