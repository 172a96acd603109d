"""Groups connected image nodes into one, which runs in strips."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.plugin import Node, Op, Program, Subgraph, is_a, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.image_shapes import broadcasts_pixels, is_pixel_code
from lanewise_neon._kernels.vision.components import label_then_count
from lanewise_neon._kernels.vision.corners import list_then_space
from lanewise_neon._kernels.vision.pipeline import ImagePipeline, create_pipeline
from lanewise_neon._kernels.vision.stage import LOWERINGS
from lanewise_neon._registry import implements
from lanewise_neon._rewrites.image_crops import convert_for_crops
from lanewise_neon._rewrites.image_tables import fold_into_lookup

_MAX_NODES = 64  # Halos add up along a chain of nodes, and lowering recurses through it.
_MIN_WIDTH = 16  # A stage goes row by row, so plain code on a narrower array is quicker as flat kernels.


class ImageGroup(Subgraph, domain="neon", register=False):
    """Image operators, and plain array code on images."""


@implements(ImageGroup, refuses=lambda node, device: None)
def create(node: Node[ImageGroup], device: Device) -> ImagePipeline | None:
    inner = node.op.inner(node.inputs)  # At concrete shapes, an operand may turn out to be broadcast.
    if not all(map(_can_lower, inner.nodes)):
        return None
    is_plain = not any(is_a(each, ops.ImageOp) for each in inner.nodes)
    if is_plain and max_size(*(each.output.sizes[1] for each in inner.nodes)) < _MIN_WIDTH:
        return None
    return create_pipeline(node, device, inner)


def group_images(program: Program, device: Device) -> Program:
    program = _with_late_parts_split_off(program)
    if not (device.runs_strips and any(map(_is_image_stage, program.nodes))):
        return program
    program = _with_lookups(convert_for_crops(program))
    nodes = [node for group in _groups(program.nodes) for node in _joined(group, program)]
    return Program.of(program.inputs, nodes, program.outputs)


def _with_late_parts_split_off(program: Program) -> Program:
    """Of a node that is sized by data, the part that reads the image becomes a node of known size."""
    nodes: list[Node[Op]] = []
    for node in program.nodes:
        if is_a(node, ops.SelectCorners):
            nodes += list_then_space(node, program)
        elif is_a(node, ops.ConnectedComponents):
            nodes += label_then_count(node)
        else:
            nodes.append(node)
    return Program(program.inputs, tuple(nodes), program.outputs)


def _with_lookups(program: Program) -> Program:
    """Tables are for what no other stage does, such as quantising, or putting the channels first."""
    replacements: dict[Node[Op], Node[Op] | None] = {}
    for image in (*program.inputs, *(node.output for node in program.nodes if _is_image_stage(node))):
        lookup = None if program.producers.get(image) in replacements else fold_into_lookup(image, program)
        if lookup and not all(map(_can_lower, parts := lookup.op.body.nodes)):
            replacements |= {**dict.fromkeys(parts), parts[-1]: lookup}
    nodes = [kept for node in program.nodes if (kept := replacements.get(node, node))]
    return Program(program.inputs, tuple(nodes), program.outputs)


def _can_lower(node: Node[Op]) -> bool:
    return LOWERINGS.refusal(node) is None


def _is_image_stage(node: Node[Op]) -> bool:
    return (is_a(node, ops.ImageOp) or is_pixel_code(node)) and _can_lower(node)


def _is_as_fast_alone(node: Node[Op]) -> bool:
    """Whether a node's own kernel does as well as a group of just that node."""
    if is_a(node, ops.ImageOp, ops.Slice, ops.Expand, ops.Tile):
        return True
    return is_a(node, ops.Add, ops.Sub, ops.Mul, ops.Cast) and not broadcasts_pixels(node)


def _needs_tensor(node: Node[Op], writer: Node[Op]) -> bool:
    """Whether `node` reads a result of `writer`, and cannot take that strip by strip."""
    read = set(writer.outputs).intersection(node.inputs)
    if not read:
        return False
    reading, writing = LOWERINGS.find(node), LOWERINGS.find(writer)
    if isinstance(reading, str) or isinstance(writing, str):
        return True
    return writing.ends_group(writer) or bool(read.intersection(reading.whole(node)))


def _groups(nodes: Sequence[Node[Op]]) -> Iterator[list[Node[Op]]]:
    """A group stays open until a node that cannot join it reads one of its results, so none forms a cycle."""
    open_groups: list[list[Node[Op]]] = []
    for node in nodes:
        for group in list(open_groups):
            if any(_needs_tensor(node, member) for member in group):
                open_groups.remove(group)
                yield group
        if not _can_lower(node):
            yield [node]
            continue
        images = {value for value in node.present_inputs if not value.is_constant}
        related = [
            group
            for group in open_groups
            if any(images.intersection((*each.inputs, *each.outputs)) for each in group)
        ]
        open_groups = [group for group in open_groups if group not in related]
        open_groups.append([*(member for group in related for member in group), node])
        if len(open_groups[-1]) >= _MAX_NODES:
            yield open_groups.pop()
        if len(open_groups) > _MAX_NODES:
            yield open_groups.pop(0)
    yield from open_groups


def _joined(group: list[Node[Op]], program: Program) -> Sequence[Node[Op]]:
    """One node for the group, unless it has nothing to do with images, or is a node that is better alone."""
    inside, made = set(group), [value for node in group for value in node.outputs]
    outputs = [it for it in made if it in program.outputs or set(program.readers.get(it, ())) - inside]
    stays_alone = len(group) == 1 and len(outputs) in (0, len(made)) and _is_as_fast_alone(group[0])
    if stays_alone or not any(map(_is_image_stage, group)):
        return group
    return [ImageGroup.wrap(group, outputs, group[-1].name)]
