"""Values that a loop need not carry."""

from __future__ import annotations

from lanewise import _operators as ops
from lanewise._ir.graph import Node, Program
from lanewise._passes.loops.draft import LoopDraft
from lanewise._passes.rules import Replacement, Rewriter, rule


@rule(ops.Loop)
def capture_unchanged_values(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
    """TensorFlow's loops carry all that they read, their weights included."""
    loop = LoopDraft(node)
    unchanged = [it for it in loop.carried if it.next is it.current]
    if sum(map(graph.reads, node.outputs)) == sum(graph.reads(it.final) for it in unchanged):
        # Nothing would read the loop, so its errors would be lost with it.
        unchanged = [it for it in unchanged if not graph.reads(it.final)]
    if not unchanged:
        return None
    for each in unchanged:
        loop.carried.remove(each)
        loop.captured[each.current] = each.initial
    return loop.outputs(loop.finish(graph) | {it.final: it.initial for it in unchanged})


@rule(ops.Loop)
def drop_unread_results(node: Node[ops.Loop], graph: Rewriter) -> Replacement:
    """A carried value stays if it is read afterwards, or if one that stays is computed from it."""
    loop = LoopDraft(node)
    scanned = [it for it in loop.scanned if graph.reads(it.final)]
    carried = [it for it in loop.carried if graph.reads(it.final)]
    while carried or scanned:
        wanted = [loop.again, *(it.next for it in carried), *(it.slice for it in scanned)]
        read = {*wanted, *Program.of((), loop.nodes, wanted).readers}
        needed = [it for it in loop.carried if it in carried or it.current in read]
        if needed == carried:
            break
        carried = needed
    if len(carried) + len(scanned) in (0, len(node.outputs)):
        return None
    loop.carried, loop.scanned = carried, scanned
    return loop.outputs(loop.finish(graph))
