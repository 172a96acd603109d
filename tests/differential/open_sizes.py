"""Leaves some of a graph's sizes open, and finds what it should do when they are different."""

from typing import NamedTuple

import lanewise as lw
from lanewise.plugin import is_a, operators
from lanewise.testing._cases import Unsuitable
from lanewise.testing._draw import Draw
from lanewise.testing._shapes import resampled
from lanewise.testing._trials import Trial

_CANDIDATES = 12
_MAX_THAT_RUN, _MAX_THAT_FAIL = 3, 2


class Case(NamedTuple):
    """Inputs for a graph. Without a trial they do not fit it, and a run must fail."""

    arrays: list
    trial: Trial | None

    def __str__(self):
        return f"at {[array.shape for array in self.arrays]}"


def open_axes(graph):
    """Pairs of an input and an axis. Some inputs stay concrete, for open ones to be broadcast against."""
    if not graph.spec.symbolic:
        return []
    draw = Draw(f"{graph.spec.seed} open")
    inputs = [x for x in graph.program.inputs if draw.flag(0.8)]
    return [(x, axis) for x in inputs for axis in range(x.rank) if draw.flag(0.35 if axis else 0.8)]


def cases(graph, axes):
    """The graph's own inputs, and then others that have other sizes along `axes`."""
    inputs, draw = graph.program.inputs, Draw(f"{graph.spec.seed} sizes")
    own = Case([graph.trial.arrays[x] for x in inputs], graph.trial)
    running, failing, seen = [], [], {tuple(x.sizes for x in inputs)}
    for attempt in range(_CANDIDATES if axes else 0):
        shapes = _other_shapes(draw, inputs, axes, (1, 0, None)[attempt % 3])
        if shapes in seen or len(running) == _MAX_THAT_RUN:
            continue
        seen.add(shapes)
        arrays = [resampled(draw, *each) for each in zip(inputs, own.arrays, shapes, strict=True)]
        if case := _case(graph, arrays):
            (running if case.trial else failing).append(case)
    return [own, *failing[:_MAX_THAT_FAIL], *running]


def _other_shapes(draw, inputs, axes, size):
    """One open size changes: alone, which broadcasts or fails, or with all that equal it."""
    x, axis = chosen = draw.one_of(*axes)
    old = x.sizes[axis]
    new = draw.one_of(2, 3, old + 1, 2 * old + 3) if size in (None, old) else size
    changed = [chosen] if draw.flag() else [(v, at) for v, at in axes if v.sizes[at] == old]
    return tuple(tuple(new if (v, at) in changed else v.sizes[at] for at in range(v.rank)) for v in inputs)


def _case(graph, arrays):
    program = graph.program
    trial = Trial(dict(zip(program.inputs, arrays, strict=True)), graph.spec.seed)
    try:
        for node in program.nodes:
            trial.add(node)
    except Unsuitable:
        return None
    except (lw.ModelError, lw.InputError):
        is_certain = _must_run(node, program) and not _copies_a_missing_axis(node, trial)
        return Case(arrays, None) if is_certain else None
    return Case(arrays, trial) if all(map(trial.is_steady, program.outputs)) else None


def _must_run(node, program):
    """A node that is read only for its shape may be dropped, and its checks with it."""
    needed = set(program.outputs)
    for reader in reversed(program.nodes):
        if not (needed.isdisjoint(reader.outputs) or reader.op.reads_only_shapes):
            needed.update(reader.inputs)
    return not needed.isdisjoint(node.outputs)


def _copies_a_missing_axis(node, trial):
    """`reshape(flatten(x), shape(x))` becomes `x`. That takes an empty `x`, whose 0 has no size to copy."""
    if not is_a(node, operators.Reshape) or node.op.allowzero:
        return False
    x, target = map(trial.array, node.inputs)
    return x.size == 0 and 0 in target[x.ndim :]
