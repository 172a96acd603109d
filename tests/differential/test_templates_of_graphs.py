"""Templates give what exact plans give, and serve other sizes: for each operator, and for random graphs.

LANEWISE_FUZZ_GRAPHS asks for more of both.
"""

import itertools
import math
import os
from functools import partial

import pytest
from random_graphs import RandomGraph, Spec
from surroundings import noting, small_machine
from twins import Twins, answer, causes, compiled, plans_made

from lanewise.plugin import Program, is_a
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Unsuitable
from lanewise.testing._draw import Draw
from lanewise.testing._kit import Kit
from lanewise.testing._reference import network_of
from lanewise.testing._replay import listing
from lanewise.testing._shapes import matching_axes, opened, resampled
from lanewise.testing._trials import Trial

pytestmark = pytest.mark.emulated

_GRAPHS = int(os.environ.get("LANEWISE_FUZZ_GRAPHS", 60))
_NODES_FOR_EACH_OPERATOR = max(_GRAPHS // 30, 2)
_KIT = Kit("neon")

_SMALL_SIZES = (0, 1, 2, 3)
_LARGE_SIZES = (
    96,
    73,
    120,
    106,
    135,
    84,
)  # In one band, and above the size of any operand that a recipe draws.
_MAX_TEMPLATES = 2  # For the large sizes. An open size may happen to equal a fixed one.

_SHAPED_BY_CONSTANTS = "its recipe's shape is a constant: see test_templates_of_sizes.py"
_TIED_SIZES = "one size must be half of another, so none can change alone: see tests/vision"
NOT_SERVED = {
    **dict.fromkeys(["CollapseLevel", "LaplacianLevel", "PyramidUpTo"], _TIED_SIZES),
    "ConstantOfShape": _SHAPED_BY_CONSTANTS,
    "Range": _SHAPED_BY_CONSTANTS,
}
# The last axis of these holds heads, whose size decides a float scale. No model leaves it open.
_FIXED_LAST_AXIS = (ops.Attention, ops.GroupQueryAttention)


def tolerances(program, arrays):
    """Each of two results may be off by the oracle's tolerance. An unsteady one may be anything."""
    trial = Trial(dict(zip(program.inputs, arrays, strict=True)), 0)
    try:
        for node in program.nodes:
            trial.add(node)
    except Unsuitable:
        return [math.inf] * len(program.outputs)
    return [2 * trial.tolerance(it) if trial.is_steady(it) else math.inf for it in program.outputs]


def twins_of(program, axes, draw):
    network = network_of(opened(program, axes))
    return Twins(network, partial(tolerances, program), threads=draw.one_of(1, 3)), network


def resized(draw, program, arrays, new_sizes):
    """`new_sizes` has the size of some pairs of an input and an axis."""
    shapes = (tuple(new_sizes.get((x, at), x.sizes[at]) for at in range(x.rank)) for x in program.inputs)
    return [resampled(draw, x, arrays[x], shape) for x, shape in zip(program.inputs, shapes, strict=True)]


def serves_other_sizes(draw, node):
    """Opens one size of a node, if it has one that can change. Returns whether it had."""
    inputs = [it for it in dict.fromkeys(node.present_inputs) if not it.is_constant]
    program, rank = Program.of(inputs, [node], node.outputs), inputs[0].rank if inputs else 0
    count = rank - is_a(node, *_FIXED_LAST_AXIS)
    for first_axis in draw.sample(count, count):
        axes = matching_axes(inputs, first_axis)
        twins, network = twins_of(program, axes, draw)

        def runs_at(size, twins=twins, axes=axes):
            return twins.compare(resized(draw, program, draw.arrays, dict.fromkeys(axes, size)))

        with noting(listing(network.program)):
            if not runs_at(_LARGE_SIZES[0]) or not sum(map(runs_at, _LARGE_SIZES[1:])):
                continue
            assert plans_made(twins.traced) <= _MAX_TEMPLATES, causes(twins.traced)
            for size in _SMALL_SIZES:
                runs_at(size)
        return True
    return False


@pytest.mark.parametrize("name", _KIT.claimed_operators)
def test_an_operator(name):
    with small_machine(cache_bytes=24 << 10):
        served = filter(
            None, itertools.starmap(serves_other_sizes, _KIT.drawn_nodes(name, 40 * _NODES_FOR_EACH_OPERATOR))
        )
        count = len(list(itertools.islice(served, _NODES_FOR_EACH_OPERATOR)))
    assert bool(count) != (name in NOT_SERVED), f"{count} of its nodes ran at other sizes"


@pytest.mark.parametrize("first_seed", range(0, _GRAPHS, 20))
def test_random_graphs_in_any_order_of_shapes(first_seed):
    replays = sum(map(check_graph, range(first_seed, first_seed + 20)))
    assert replays >= 10, "too few shapes were served by templates"


def check_graph(seed):
    """Returns how many shapes were served by a template that another had made."""
    graph, draw = RandomGraph(Spec.of(seed)), Draw(f"{seed} templates")
    program = graph.program
    every_axis = [(x, axis) for x in program.inputs for axis in range(x.rank)]
    if not every_axis:
        return 0
    # Sizes that are equal change together, as the graph would seldom run otherwise.
    old_sizes = {x.sizes[axis] for x, axis in draw.several(2, *every_axis)}
    axes = [(x, axis) for x, axis in every_axis if x.sizes[axis] in old_sizes]
    choices = [
        {old: old + draw.integer(0, 9) * draw.flag(0.7) for old in sorted(old_sizes)} for _ in range(6)
    ]
    choices += [{min(old_sizes): 1}, {max(old_sizes): 0}]
    calls = [
        resized(
            draw, program, graph.trial.arrays, {(x, at): new.get(x.sizes[at], x.sizes[at]) for x, at in axes}
        )
        for new in choices
    ]
    with small_machine(cache_bytes=draw.one_of(8, 24, 512) << 10), noting(f"seed {seed}\n{listing(program)}"):
        twins, network = twins_of(program, axes, draw)
        for arrays in calls:
            twins.compare(arrays)
        backwards = compiled(network)
        for arrays in reversed(calls):
            assert answer(backwards, arrays) == answer(twins.traced, arrays), "the order of shapes mattered"
    return sum(stage.history.replayed for stage in twins.traced._executor.planner.stages)
