"""Orders nodes into runs, which are consecutive nodes on one backend, and lets that backend rewrite each."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from lanewise import _operators as ops
from lanewise._backends import Backend
from lanewise._errors import BackendError, InputError, ModelError
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._lowering.crops import with_own_conversions
from lanewise._lowering.lowered import Placement, Rewrite
from lanewise._lowering.place import Placer
from lanewise._passes.manager import Pass

REWRITE_FAILED = "its rewrite failed"  # Starts the reason that `explain` gives.


def rewrite_runs(program: Program, placer: Placer, failures: Mapping[str, str] | None = None) -> Program:
    """Offer each run to its backend. The nodes of one whose rewrite fails go to the next backend."""
    runs = _runs(program, placer)
    if len(runs) > 1:
        runs = [(backend, list(with_own_conversions(run, program, placer))) for backend, run in runs]
    reads = Counter(value for _, run in runs for node in run for value in node.inputs)
    reads.update(program.outputs)
    nodes: list[Node[Op]] = []
    replaced: dict[Value, Value] = {}
    for backend, run in runs:
        inner_reads = Counter(value for node in run for value in node.inputs)
        run = [node.reading(replaced) for node in run]
        if backend is None:
            nodes += run
            continue
        made = [value for node in run for value in node.outputs]
        inner = set(made)
        inputs = (v for node in run for v in node.present_inputs if not (v.is_constant or v in inner))
        outputs = (value for value in made if reads[value] > inner_reads[value])
        subgraph = Program(tuple(dict.fromkeys(inputs)), tuple(run), tuple(outputs))
        rewritten = _rewritten(subgraph, backend, placer, failures or {})
        nodes += rewritten.nodes
        replaced.update(zip(subgraph.outputs, rewritten.outputs, strict=True))
    return Program.of(program.inputs, nodes, (replaced.get(value, value) for value in program.outputs))


def _rewritten(subgraph: Program, backend: Backend, placer: Placer, failures: Mapping[str, str]) -> Program:
    try:
        rewritten = Pass(backend.id, _optimize)(subgraph, backend)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        failures = {**failures, backend.id: f"{REWRITE_FAILED}: {type(error).__name__}: {error}"}
        if len(failures) == len(placer.backends):
            kind = ModelError if isinstance(error, ModelError) else BackendError
            raise kind(f"backend {backend.id!r} was the last choice, and {failures[backend.id]}") from error
        return rewrite_runs(placer.place(subgraph, failures), placer, failures)
    by_name = {node.name: placer.placements[node.outputs[0]] for node in reversed(subgraph.nodes)}
    rewrite = Rewrite.of(subgraph, rewritten, backend)
    for node in rewritten.nodes:
        placer.rewrites[node.outputs[0]] = rewrite
        placer.placements.setdefault(node.outputs[0], by_name.get(node.name, Placement(backend)))
    for old, new in zip(subgraph.outputs, rewritten.outputs, strict=True):
        new.name = new.name or old.name
    return rewritten


def _optimize(subgraph: Program, backend: Backend) -> Program:
    """The backend's rewrite, provided that it still fits the nodes around it."""
    rewritten = backend.optimize(subgraph) or subgraph
    if rewritten is subgraph:
        return subgraph
    if [value.element for value in rewritten.outputs] != [value.element for value in subgraph.outputs]:
        raise BackendError("it changed the number or the types of the subgraph's outputs")
    read = {value for node in rewritten.nodes for value in node.present_inputs}.union(rewritten.outputs)
    for value in read.difference(subgraph.inputs, rewritten.producers):
        if not value.is_constant:
            raise BackendError(f"it reads {value}, which is not among the subgraph's inputs")
    return rewritten


def _runs(program: Program, placer: Placer) -> list[tuple[Backend | None, list[Node[Op]]]]:
    """Consecutive nodes by backend. Those that core must see one by one are under None."""
    placements = placer.placements

    def owner(node: Node[Op]) -> Backend | None:
        placement = placements[node.outputs[0]]
        if placement.early or node.op.sized_by_data or node.op.bodies() or is_a(node, ops.Checked):
            return None
        producers = (program.producers.get(value) for value in node.shape_operands)
        cuts_a_stage = any(it and not placements[it.outputs[0]].early for it in producers)
        return None if cuts_a_stage else placement.backend

    owners = [owner(node) for node in program.nodes]
    order = range(len(owners)) if len(set(owners)) == 1 else _sticky_order(program, owners)
    runs: list[tuple[Backend | None, list[Node[Op]]]] = []
    for backend, indices in itertools.groupby(order, owners.__getitem__):
        nodes = [program.nodes[index] for index in indices]
        if backend is not None:
            runs.append((backend, nodes))
            continue
        for node in nodes:
            splitter = _splitting_backend(node, placements[node.outputs[0]])
            if splitter and runs and runs[-1][0] is splitter and _may_end(runs[-1][1], node):
                runs[-1][1].append(node)
            else:
                runs.append((splitter, [node]))
    return runs


def _may_end(run: Sequence[Node[Op]], late: Node[Op]) -> bool:
    """An image operator that is sized by data joins the run before it, so that they can share strips."""
    return not run[-1].op.sized_by_data and is_a(late, ops.ImageOp)


def _splitting_backend(node: Node[Op], placement: Placement) -> Backend | None:
    """A backend with templates may rewrite a node that is sized by data, to split off a part that is not."""
    may_split = node.op.sized_by_data and not (node.op.bodies() or placement.early)
    return placement.backend if may_split and placement.backend.traces else None


def _sticky_order(program: Program, owners: Sequence[Backend | None]) -> list[int]:
    """A running order that stays with one backend while it can, but takes core's nodes when ready."""
    positions = {node: index for index, node in enumerate(program.nodes)}
    waiting = [sum(value in program.producers for value in node.inputs) for node in program.nodes]
    ready: dict[Backend | None, list[int]] = defaultdict(list)
    for index, count in enumerate(waiting):
        if not count:
            ready[owners[index]].append(index)
    order: list[int] = []
    current = None
    while len(order) < len(owners):
        if not (ready[None] or ready[current]):
            current = owners[min(heap[0] for heap in ready.values() if heap)]
        order.append(heapq.heappop(ready[None] or ready[current]))
        for value in program.nodes[order[-1]].outputs:
            for index in map(positions.__getitem__, program.readers.get(value, ())):
                waiting[index] -= 1
                if not waiting[index]:
                    heapq.heappush(ready[owners[index]], index)
    return order
