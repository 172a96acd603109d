"""Islands: the nodes of a template whose backends need concrete shapes.

Consecutive ones become a stage of their own, which is planned for each set of shapes that it meets. To the
template around it, an island is one kernel with dense operands in host memory.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from types import SimpleNamespace

from lanewise import _discovery
from lanewise._api.hookspecs import API_VERSION, BackendInfo
from lanewise._backends import Backend
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.value import TracedValue, Value
from lanewise._lowering.lowered import Lowered, Placement
from lanewise._planning.stages import Placed, Stage, opened


class Island(Op, domain="lanewise.planning", register=False):
    stage: Stage


def with_islands(nodes: Sequence[Placed], outputs: Sequence[Value]) -> list[Placed]:
    """`nodes`, with an `Island` for each run of them that cannot be traced. `outputs` are read afterwards."""
    reads = Counter(value for placed in nodes for value in placed.node.inputs)
    reads.update(outputs)
    result: list[Placed] = []
    for traces, group in itertools.groupby(nodes, lambda placed: placed.backend.joins_templates):
        run = list(group)
        if traces or all(placed.node.is_view for placed in run):
            result += run
            continue
        inner_reads = Counter(value for placed in run for value in placed.node.inputs)
        made = (value for placed in run for value in placed.node.outputs)
        results = [value for value in made if reads[value] > inner_reads[value]]
        # Without a template these would be constants. A node that stands for many may need them for shapes.
        traced = {value for value in inner_reads if isinstance(value, TracedValue)}
        inputs, stage = _island_stage(run, results, traced)
        result.append(Placed(Node(Island(stage), inputs, results), _host_backend(), run[0].origin))
    return result


def late_island(placed: Placed, lowered: Lowered) -> Stage:
    """A stage for one node of `lowered`, whose shapes its template could not work out."""
    operands = [placed.node.input(at) for at in lowered.shape_inputs(placed.origin)]
    return _island_stage([placed], placed.node.outputs, operands)[1]


def _island_stage(
    run: Sequence[Placed], results: Sequence[Value], keyed: Collection[Value | None]
) -> tuple[list[Value], Stage]:
    """What some nodes read from outside, and a stage that gives their `results` at any shapes.

    The contents of the `keyed` values reach its kernels as constants.
    """
    made = {value for placed in run for value in placed.node.outputs}
    read = dict.fromkeys(value for placed in run for value in placed.node.present_inputs)
    inputs = [value for value in read if not (value.is_constant or value in made)]
    inner = {value: opened(value) for value in (*read, *made)}
    nodes, placements, origins = [], {}, {}
    for node, backend, origin in run:
        node = Node(node.op, map(inner.get, node.inputs), [inner[it] for it in node.outputs], node.name)
        nodes.append(node)
        placements[node.output], origins[node] = Placement(backend), origin
    program = Program(tuple(inner[it] for it in inputs), tuple(nodes), tuple(inner[it] for it in results))
    stage = Stage(program, Lowered(program, placements), origins=origins)
    stage.keyed = [at for at, value in enumerate(inputs) if at in stage.keyed or value in keyed]
    return inputs, stage


@cache
def _host_backend() -> Backend:
    """One with no hooks, and so with host memory."""
    plugin = _discovery.load_plugin("core", lambda: SimpleNamespace(LANEWISE_API=API_VERSION))
    return Backend(plugin, BackendInfo(id="core"), None)
