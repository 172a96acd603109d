"""Checks graphs at other shapes than they were drawn with."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from lanewise._errors import ModelError, UnsupportedError
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Program
from lanewise._ir.types import Array, Dim
from lanewise._ir.value import Value
from lanewise.testing._draw import Draw
from lanewise.testing._replay import hinting
from lanewise.testing._samples import Sample

Axis: TypeAlias = tuple[Value, int]  # An input, and one of its axes.

_OPEN_SIZES = 2
_MANY = 40
_LARGE = 70_000  # More elements than 16 bits count, and than a small device holds at once.


def check_other_shapes(sample: Sample) -> bool:
    """Run at the graph's own shapes, at others, and at its own again. False if no size can change."""
    draw = Draw(f"shapes {[array.shape for array in sample.inputs]}")
    groups, others = _open_sizes(sample, draw)
    if not others:
        return False
    if len(groups) > 1:  # As many elements in another shape, for a cache that goes by their number.
        (x, first), (y, second) = groups[0][0], groups[1][0]
        swapped = dict.fromkeys(groups[0], y.sizes[second]) | dict.fromkeys(groups[1], x.sizes[first])
        others += filter(None, [_resized(sample, swapped, draw)])
    _check_in_turn([axis for group in groups for axis in group], [sample, *others, sample, others[0]])
    return True


def check_many_shapes(sample: Sample) -> bool:
    """Run at more shapes than a small cache holds, and at each of them again. False if no size can change."""
    draw = Draw("many shapes")
    groups, _ = _open_sizes(sample, draw)
    if not groups:
        return False
    resized = (_resized(sample, dict.fromkeys(groups[0], size + 1), draw) for size in range(_MANY))
    _check_in_turn(groups[0], [sample, *filter(None, resized)] * 2)
    return True


def _check_in_turn(axes: Sequence[Axis], samples: Sequence[Sample]) -> None:
    program = opened(samples[0].program, axes)
    model, history = samples[0].kit.compile(program), []
    for each in samples:
        history.append(" ".join(str(list(array.shape)) for array in each.inputs))
        with hinting(
            f"One model, with the inputs {' '.join(str(value.type) for value in program.inputs)}, ran at "
            f"{', then '.join(history)}, and failed at the last. Does it keep something from another shape? "
            "The `form` of packed weights, and the key of any cache, must name each size that they depend on."
        ):
            each.check(model)


def check_large(sample: Sample) -> bool:
    """Compile and run with one size fixed at a large value. False if the backend claims no such graph."""
    inputs, draw = sorted(sample.program.inputs, key=lambda value: -value.rank), Draw("large")
    x = inputs[0]
    for axis in draw.sample(x.rank, x.rank) if x.type.size_bytes else ():
        size = x.sizes[axis] * _LARGE // math.prod(x.sizes) + 1
        if resized := _resized(sample, dict.fromkeys(matching_axes(inputs, axis), size), draw):
            program = _at_shapes(sample.program, [array.shape for array in resized.inputs])
            if all(map(sample.kit.claims, program.nodes)):
                with hinting(
                    f"The inputs were enlarged to {' '.join(str(it.type) for it in program.inputs)}."
                ):
                    resized.check(sample.kit.compile(program))
                return True
    return False


def _open_sizes(sample: Sample, draw: Draw) -> tuple[list[list[Axis]], list[Sample]]:
    """Groups of axes that can change together, and samples in which one group is larger or smaller."""
    inputs = sorted(sample.program.inputs, key=lambda value: -value.rank)
    groups: list[list[Axis]] = []
    others: list[Sample] = []
    for axis in draw.sample(inputs[0].rank, inputs[0].rank):
        size, taken = inputs[0].sizes[axis], [it for group in groups for it in group]
        matching = [it for it in matching_axes(inputs, axis) if it not in taken]
        for group in (matching, matching[:1]) if len(matching) > 1 else (matching,):
            larger = _resized(sample, dict.fromkeys(group, size + draw.one_of(1, 3, size + 1)), draw)
            if larger and _is_claimed_open(sample, [*taken, *group]):
                smaller = size > 1 and _resized(sample, dict.fromkeys(group, draw.one_of(1, size // 2)), draw)
                groups.append(group)
                others += [larger, smaller] if smaller else [larger]
                break
        if len(groups) == _OPEN_SIZES:
            break
    return groups, others


def _is_claimed_open(sample: Sample, axes: Sequence[Axis]) -> bool:
    """Whether the backend takes as much of the graph as it does at fixed sizes."""
    try:
        pairs = zip(sample.program.nodes, opened(sample.program, axes).nodes, strict=True)
    except (ModelError, UnsupportedError):
        return False
    refusal = sample.kit.backend.refusal
    return all(refusal(fixed) or not refusal(open_) for fixed, open_ in pairs)


def _resized(sample: Sample, sizes: Mapping[Axis, int], draw: Draw) -> Sample | None:
    inputs = sample.program.inputs
    if any(x in node.shape_operands for x, _ in sizes for node in sample.program.nodes):
        return None  # Its length is a rank.
    shapes = (tuple(sizes.get((x, at), x.sizes[at]) for at in range(x.rank)) for x in inputs)
    return sample.with_inputs(
        [resampled(draw, *it) for it in zip(inputs, sample.inputs, shapes, strict=True)]
    )


def opened(program: Program, axes: Sequence[Axis]) -> Program:
    """`program` with these axes open. Names are only labels, so one may stand for different sizes."""
    shapes = {x: list(x.shape) for x in program.inputs}
    for index, (x, axis) in enumerate(axes):
        shapes[x][axis] = ("n", "n", None)[index % 3]
    return _at_shapes(program, list(shapes.values()))


def _at_shapes(program: Program, shapes: Sequence[Sequence[Dim]]) -> Program:
    pairs = zip(program.inputs, shapes, strict=True)
    inputs = [Value(x.type._replace(shape=tuple(shape))) for x, shape in pairs]
    builder = Builder()
    return builder.program(inputs, builder.inline(program, inputs))


def matching_axes(inputs: Sequence[Value], first_axis: int) -> list[Axis]:
    """That axis of the first input, and the axis of each other that most likely has to equal it."""
    x, *others = inputs
    axes = [(x, first_axis)]
    for other in others:
        candidates = (first_axis - x.rank + other.rank, first_axis, *range(other.rank))
        equal = [at for at in candidates if 0 <= at < other.rank and other.sizes[at] == x.sizes[first_axis]]
        axes += [(other, at) for at in equal[:1]]
    return axes


def resampled(draw: Draw, x: Value, array: Array, shape: tuple[int, ...]) -> Array:
    """Elements of the same kind, since they may be indices, scales or a mask."""
    if shape == array.shape:
        return array
    if not array.size:
        return draw.array(shape, x.element)
    return np.asarray(array.ravel()[draw.integers(shape, 0, array.size - 1)])
