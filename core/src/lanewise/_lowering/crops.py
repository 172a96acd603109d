"""Repeats a frame's colour conversion beside the crops that a detector finds in it.

A backend sees one run at a time, and the number of boxes ends a run. Shared between two runs, the converted
frame would have to be made whole, although the detector's resize reads little of it and there may be no crop.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise import _operators as ops
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._lowering.place import Placer


def with_own_conversions(run: Sequence[Node[Op]], program: Program, placer: Placer) -> Iterator[Node[Op]]:
    """The nodes of `run`, with a copy of an earlier run's conversion before each batch of crops from it."""
    for node in run:
        conversion = _conversion_shared_with_a_resize(node, program)
        if conversion and conversion not in run:
            placement = placer.placements[conversion.output]
            if placement.backend is placer.placements[node.output].backend:
                copy = retype(conversion, conversion.inputs)
                placer.placements[copy.output] = placement
                node = node.reading({conversion.output: copy.output})
                yield copy
        yield node


def _conversion_shared_with_a_resize(node: Node[Op], program: Program) -> Node[Op] | None:
    if not is_a(node, ops.WarpAffine, ops.WarpPerspective):
        return None
    image, matrices = node.inputs
    producer, others = program.producers.get(image), [it for it in program.readers[image] if it is not node]
    is_shared = len(others) == 1 and is_a(others[0], ops.ResizeImage, ops.Letterbox)
    is_batch = len(matrices.type.shape or ()) == 3
    is_inner = image not in program.outputs
    return producer if is_shared and is_batch and is_inner and is_a(producer, ops.ConvertColor) else None
