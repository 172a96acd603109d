"""Lists that a loop fills. Exporters carry the whole list, and copy it in every turn to change one item."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import _operators as ops
from lanewise._errors import ModelError
from lanewise._ir.graph import Node, is_a
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._ir.types import Dim
from lanewise._ir.value import Value
from lanewise._passes.loops.counters import turn_offsets
from lanewise._passes.loops.draft import Carried, LoopDraft, Scanned
from lanewise._passes.loops.hoisting import independent_of_data
from lanewise._passes.rules import Replacement, Rewriter, rule

_END = np.iinfo(np.int64).max
_TURN, _NEXT_TURN = "turn", "turn + 1"


@rule(ops.Loop)
def stack_list_writes(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
    """TensorFlow's `concat(list[:turn], item, list[turn + 1:])` gives the items, then the list's rest."""
    loop = LoopDraft(node)
    for each in loop.carried:
        concat = _last_write(loop, each, reads=2)
        if not is_a(concat, ops.Concat) or len(concat.inputs) != 3 or concat.op.axis % each.next.rank:
            continue
        head, item, tail = concat.inputs
        bounds = [_bounds(loop, part, each.current) for part in (head, tail)]
        if bounds != [(0, _TURN), (_NEXT_TURN, _END)] or item.shape[0] != 1 or not _is_steady(loop, item):
            continue
        if not loop.surely_turns and not _are_fixed(item.shape):
            continue
        loop.carried.remove(each)
        loop.scanned.append(Scanned(item, each.final))
        results = loop.finish(graph)
        items = graph.add(ops.Squeeze(), results[each.final], Value.of([1], np.int64))
        if not (items.type.is_concrete and items.type == each.initial.type):
            count = graph.add(ops.Shape(end=1), items)
            rest = graph.add(ops.Slice(), each.initial, count, Value.of([_END], np.int64))
            items = graph.add(ops.Concat(axis=0), items, rest)
        return loop.outputs(results | {each.final: items})
    return None


@rule(ops.Loop)
def scatter_after_the_loop(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
    """PyTorch's `list[turn] = item`: one ScatterND takes the indices and the updates of all the turns."""
    loop = LoopDraft(node)
    for each in loop.carried:
        scatter = _last_write(loop, each, reads=1)
        if not is_a(scatter, ops.ScatterND) or scatter.inputs[0] is not each.current:
            continue
        _, indices, updates = scatter.inputs
        if indices not in _rising_with_the_turn(loop):  # Else the stacks might far outgrow the list.
            continue
        if scatter.op.reduction != "none" or not _is_steady(loop, indices) or not _is_steady(loop, updates):
            continue
        count = indices.rank - 1
        item_sizes = [indices.shape[-1], *updates.shape[count:]]
        if not loop.surely_turns and not (
            _are_fixed(item_sizes) and indices.shape[:count] == updates.shape[:count]
        ):
            continue
        stacks = [Scanned(it, Value(it.type)) for it in (indices, updates)]
        loop.carried.remove(each)
        loop.scanned += stacks
        results = loop.finish(graph)
        written = graph.add(scatter.op, each.initial, *(results[it.final] for it in stacks))
        return loop.outputs(results | {each.final: written})
    return None


def _rising_with_the_turn(loop: LoopDraft) -> set[Value]:
    """Indices that name a new place in each turn, unlike those of a ring buffer."""
    found, independent = set(turn_offsets(loop)), independent_of_data(loop)
    for node in loop.nodes:
        keeps_rising = is_a(node, ops.View, ops.Expand, ops.Concat, ops.Cast, ops.Add)
        if keeps_rising and node.output in independent and not found.isdisjoint(node.inputs):
            found.add(node.output)
    return found


def _last_write(loop: LoopDraft, carried: Carried, reads: int) -> Node[Op] | None:
    """The node that makes a list's next value, if the body reads the list just `reads` times."""
    if loop.reads(carried.current) != reads or loop.reads(carried.next) != 1 or carried.next.quantization:
        return None
    return loop.body.producers.get(carried.next)


def _are_fixed(sizes: Sequence[Dim]) -> bool:
    """If there is no turn, a stack has 0 for each size that is open."""
    return all(isinstance(dim, int) for dim in sizes)


def _is_steady(loop: LoopDraft, value: Value) -> bool:
    """Whether its shape is the same in every turn."""
    outer_sizes = {dim for it in loop.node.present_inputs for dim in it.type.shape or () if dim is not None}
    return all(isinstance(dim, int) or dim in outer_sizes for dim in value.shape)


def _bounds(loop: LoopDraft, part: Value, whole: Value) -> tuple[Dim, Dim] | None:
    """The start and the end, if `part` is a Slice of `whole` along only its first axis."""
    node = loop.body.producers.get(part)
    if not is_a(node, ops.Slice) or node.inputs[0] is not whole or loop.reads(part) != 1:
        return None
    named = _with_named_turns(loop)
    starts, ends, axes, steps = (it and named.get(it, it).dims() for it in map(node.input, range(1, 5)))
    if not starts or not ends or any(step != 1 for step in steps or ()):
        return None
    if axes and axes != tuple(range(len(axes))):
        return None
    if any(start != 0 for start in starts[1:]) or any(end != _END for end in ends[1:]):
        return None
    return starts[0], ends[0]


def _with_named_turns(loop: LoopDraft) -> dict[Value, Value]:
    """The body's integers again, with the turn as a named size, which the shape rules carry along."""
    names = {0: _TURN, 1: _NEXT_TURN}
    named: dict[Value, Value] = {}
    for value, offset in turn_offsets(loop).items():
        named[value] = Value(value.type)
        named[value].known_dims = (names.get(offset),)
    for node in loop.nodes:
        if node.output not in named and not named.keys().isdisjoint(node.inputs) and not node.op.bodies():
            try:
                typed = retype(node, [named.get(it, it) for it in node.inputs])
            except ModelError:
                continue
            if typed.output.known_dims is not None:
                named[node.output] = typed.output
    return named
