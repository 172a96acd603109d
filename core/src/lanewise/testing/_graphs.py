"""Draws small graphs of the operators that a backend claims."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from lanewise import _operators as ops
from lanewise._errors import InputError
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise.testing._cases import draw_node
from lanewise.testing._draw import Draw
from lanewise.testing._kit import COMMON, FOLLOWERS, LAYERS, Kit
from lanewise.testing._reference import program_of, variables
from lanewise.testing._samples import Sample

_STARTS, _DRAWS_FOR_A_STEP = 16, 6  # How often to try, since most draws do not fit or are not claimed.
_STEPS_OF_A_LONG_GRAPH = 40
_MIN_ELEMENTS, _MAX_ELEMENTS = 8, 20_000  # A smaller result may be right by chance.
_WIDTH = 12  # More than ten, so that names such as "out10" and "out2" sort wrongly.
# These are drawn whether or not the backend claims them. A view joins the run of the node before it, and a
# node that the backend refuses cuts the graph into several runs.
_BYSTANDERS: Sequence[type[Op]] = (ops.Reshape, ops.Flatten, ops.Neg)
_ARITHMETIC = (ops.Add, ops.Sub, ops.Mul)  # Unlike an activation, these show any change to what they read.


class _Ending(Enum):
    """What becomes of the two nodes of a chain. The last two forbid most fusions."""

    NOTHING = auto()
    THIRD_NODE = auto()
    BOTH_RETURNED = auto()
    SECOND_READER = auto()


_KINDS_OF_CHAIN = 2 * len(_Ending)  # Each ending in floats, and quantised.


class Chain(NamedTuple):
    """Decides a graph in which one operator reads another's result."""

    first: str
    second: str
    kind: int
    seed: str


def plan_chains(kit: Kit, count: int) -> list[Chain]:
    """At most `count`. Up to half are pairs that backends often fuse, and the rest take each pair in turn."""
    fused = list(itertools.product(_claimed(kit, LAYERS), _claimed(kit, FOLLOWERS)))
    every = list(itertools.product(kit.operators, kit.operators))
    for pairs in fused, every:
        random.Random(0).shuffle(pairs)
    first = list(_in_turn(fused, 4 * _KINDS_OF_CHAIN, "fused"))[: (count + 1) // 2]
    return [*first, *itertools.islice(_in_turn(every, _KINDS_OF_CHAIN, "any"), count - len(first))]


def _in_turn(pairs: Sequence[tuple[str, str]], rounds: int, label: str) -> Iterator[Chain]:
    """Each round takes every pair, and gives neighbouring pairs different kinds."""
    for round in range(rounds):
        for index, pair in enumerate(pairs):
            yield Chain(*pair, kind=(round + index) % _KINDS_OF_CHAIN, seed=f"{label} {pair} {round} ")


def draw_chain(kit: Kit, chain: Chain) -> Sample | None:
    """None if the two operators never fit each other."""
    followers = _claimed(kit, FOLLOWERS) or [chain.second]
    readers = _claimed(kit, _ARITHMETIC) or followers
    ending = list(_Ending)[chain.kind // 2]
    for graph in _starts(kit, chain.first, chain.kind, chain.seed):
        between = graph.nodes[0].output
        if not graph.extend(between, chain.second):
            continue
        if ending is _Ending.THIRD_NODE:
            graph.extend(graph.nodes[1].output, graph.draw.one_of(*followers))
        if ending is _Ending.SECOND_READER:
            graph.extend(between, graph.draw.one_of(*readers))
        if sample := graph.sample(also_returning=[between] if ending is _Ending.BOTH_RETURNED else []):
            return sample
    return None


def draw_branching_graph(kit: Kit, number: int) -> Sample | None:
    """Its values may have several readers, and may be returned too. One graph in ten is long."""
    names = [*kit.operators, *_claimed(kit, COMMON) * 8]
    for graph in _starts(kit, random.Random(number).choice(names), number, f"branching {number}"):
        draw = graph.draw
        for _ in range(_STEPS_OF_A_LONG_GRAPH if number % 10 == 8 else draw.integer(2, 6)):
            x = draw.one_of(*draw.shared, *draw.shared[-2:] * 2)
            if draw.flag(0.2):
                graph.add_sibling(draw.one_of(*graph.nodes))
            elif draw.flag(0.2) and (op_type := draw.one_of(*_BYSTANDERS)).name not in kit.skipped:
                graph.add(draw_node(draw, op_type, x))
            else:
                graph.extend(x, draw.one_of(*names))
        inner = [node.output for node in graph.nodes if draw.flag(0.25)]
        if len(graph.nodes) > 1 and (sample := graph.sample(also_returning=inner)):
            return sample
    return None


def widened(sample: Sample) -> Sample | None:
    """Many copies of a graph side by side, so that all that tells their inputs and outputs apart is order."""
    draw, builder, outputs = Draw("wide"), Builder(), []
    for _ in range(_WIDTH):
        arrays = (sample.with_other_data(draw) or sample).inputs
        inputs = [
            draw.input(array, x.element) for array, x in zip(arrays, sample.program.inputs, strict=True)
        ]
        outputs += builder.inline(sample.program, inputs)
    return Sample.of(sample.kit, program_of(builder.nodes, outputs), draw.arrays)


def samples_of(kit: Kit, name: str, number: int) -> Iterator[Sample]:
    """Graphs that start with `name`. Of each three numbers, two give single nodes and one gives chains."""
    followers = _claimed(kit, FOLLOWERS) or [name]
    graphs = _starts(kit, name, number, "" if number < 2 else f"sample {number} ")
    some = itertools.islice(graphs, _STARTS // 2)
    for graph in sorted(some, key=lambda it: it.draw.arrays[it.nodes[0].output].size < _MIN_ELEMENTS):
        if number % 3 == 2:
            graph.extend(graph.nodes[0].output, graph.draw.one_of(*followers))
        if sample := graph.sample():
            yield sample


class _Graph:
    """A graph that is being drawn. `draw.shared` has the values that further nodes may read."""

    def __init__(self, kit: Kit, draw: Draw, first: Node[Op]) -> None:
        self._kit, self.draw = kit, draw
        self.nodes: list[Node[Op]] = []
        self._share(variables(first))
        self.add(first)

    def add(self, node: Node[Op] | None) -> bool:
        if node is None or any(map(_is_too_large, node.outputs)):
            return False
        try:
            results = self._kit.oracle.evaluate(node, self.draw.arrays)
        except InputError:  # An earlier result is no valid index, say.
            return False
        node.name = f"node_{len(self.nodes)}"
        self.nodes.append(node)
        self.draw.arrays.update(zip(node.outputs, results, strict=True))
        self._share(node.outputs)
        return True

    def extend(self, x: Value, name: str) -> bool:
        """Add a node that reads `x`, if the backend claims one."""
        draws = range(_DRAWS_FOR_A_STEP if x in self.draw.shared else 0)
        return any(self.add(self._kit.node_on(x, name, self.draw)) for _ in draws)

    def add_sibling(self, node: Node[Op]) -> None:
        """Add `node` again on a new input, for a result of the very same type. It shares float weights."""
        x = variables(node)[0]
        others = {x: self.draw.input(np.flip(self.draw.arrays[x]).copy(), x.element)}
        for value in node.present_inputs:
            if value.is_constant and value.quantization:
                others[value] = self.draw.constant(np.flip(value.array()).copy(), value.element)
        self.add(retype(node, node.reading(others).inputs))

    def sample(self, also_returning: Sequence[Value] = ()) -> Sample | None:
        read = {value for node in self.nodes for value in node.inputs}
        outputs = [it for node in self.nodes for it in node.outputs if it not in read or it in also_returning]
        shuffled = [outputs[at] for at in self.draw.sample(len(outputs), len(outputs))]
        return Sample.of(self._kit, program_of(self.nodes, shuffled), self.draw.arrays)

    def _share(self, values: Sequence[Value]) -> None:
        for value in values:
            array = self.draw.arrays[value]
            if value.type.is_concrete and array.size and np.isfinite(array).all():
                self.draw.shared.append(value)


def _is_too_large(value: Value) -> bool:
    return value.type.is_concrete and math.prod(value.sizes) > _MAX_ELEMENTS


def _starts(kit: Kit, name: str, number: int, seed: str) -> Iterator[_Graph]:
    """Graphs of one node. If the backend has both kinds, those of an odd `number` are quantised."""
    kinds = kit.kinds_of(name)
    nodes = kit.nodes(name, kinds[number % len(kinds)], seed) if kinds else ()
    graphs = (_Graph(kit, draw, node) for draw, node in itertools.islice(nodes, _STARTS))
    return (graph for graph in graphs if graph.nodes and graph.draw.shared)


def _claimed(kit: Kit, op_types: Sequence[type[Op]]) -> list[str]:
    return [op_type.name for op_type in dict.fromkeys(op_types) if op_type.name in kit.operators]
