"""Rewrites that leave a loop less to do in each turn."""

from __future__ import annotations

from lanewise._ir.graph import Program
from lanewise._passes.fold import Folder
from lanewise._passes.loops.carried import capture_unchanged_values, drop_unread_results
from lanewise._passes.loops.counters import count_from_the_turn, count_turns, unrolling_rule
from lanewise._passes.loops.hoisting import hoist_unchanging_work, multiply_all_turns_at_once
from lanewise._passes.loops.lists import scatter_after_the_loop, stack_list_writes
from lanewise._passes.loops.scans import scan_as_loop
from lanewise._passes.rules import rewrite


def expose_captures(program: Program, folder: Folder) -> Program:
    """Runs before the other passes, so that they find constants where a loop only carried them along."""
    inner = program.map_bodies(lambda body: expose_captures(body, folder))
    rewritten = rewrite(inner, [scan_as_loop, capture_unchanged_values])
    bodies = (node.op.bodies() for node in program.nodes)
    is_same = rewritten is inner and all(
        it == new.op.bodies() for it, new in zip(bodies, inner.nodes, strict=True)
    )
    return program if is_same else rewritten


def simplify_loops(program: Program, folder: Folder) -> Program:
    """Each group of rules needs the bodies as the group before it leaves them, and then folded."""
    for rules in (
        [count_from_the_turn],
        [count_turns, unrolling_rule(folder.limits)],
        [stack_list_writes, scatter_after_the_loop, drop_unread_results],
        [hoist_unchanging_work, multiply_all_turns_at_once],
    ):
        if (rewritten := rewrite(program, rules)) is not program:
            program = folder.simplify(rewritten.map_bodies(folder.simplify))
    return program
