"""Finds the nodes behind one that a backend has refused, in operators that other backends know."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from lanewise._ir import registry
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._lowering.lowered import Rewrite
from lanewise._operators.composite import Composite
from lanewise._passes.fold import expanded, respelt
from lanewise._planning.stages import Placed, opened
from lanewise._planning.substitutes import Substitutes


class Originals(NamedTuple):
    program: Program  # With open sizes in place of traced ones.
    inputs: list[Value]  # The concrete values for the program's inputs and outputs.
    outputs: list[Value]
    replaced: Sequence[Placed]


def originals_of(refused: Placed, substitutes: Substitutes) -> Originals | None:
    """Just the node's own parts if it has them. Otherwise its whole run, as the backend was given it."""
    node, rewrite = refused.node, substitutes.source(refused).rewrite
    given = rewrite.original.nodes if rewrite else [node]
    alone = Program((), (node,), node.outputs)
    own = _on_values(alone, {it: it for it in (*node.present_inputs, *node.outputs)}, [refused])
    if own and (program := _spelt_out(own.program, {type(it.op) for it in given})):
        return own._replace(program=program)
    return rewrite and _whole_run(refused, rewrite, substitutes)


def _spelt_out(program: Program, given: Collection[type[Op]]) -> Program | None:
    """`program` without the operators that its backend made. None if one of those has no expansion."""
    nodes: list[Node[Op]] = []
    replaced: dict[Value, Value] = {}
    for node in program.nodes:
        node, kind = node.reading(replaced), type(node.op)
        if kind in given or (registry.is_built_in(kind) and not issubclass(kind, Composite)):
            nodes.append(node)
            continue
        parts = respelt(node, expanded)
        parts = parts and _spelt_out(parts, given)
        if parts is None:
            return None
        nodes += parts.nodes
        replaced.update(zip(node.outputs, parts.outputs, strict=True))
    return Program.of(program.inputs, nodes, (replaced.get(it, it) for it in program.outputs))


def _whole_run(refused: Placed, rewrite: Rewrite, substitutes: Substitutes) -> Originals | None:
    """None if other nodes need a value that only the run's backend knows, as a later stage may."""
    cut = substitutes.cut_of(refused)
    members, read_by_others = [], set(cut.outputs)
    concrete: dict[Value, Value] = {}  # By lowered value.
    for placed in cut.nodes:
        source = substitutes.source(placed)
        if source.rewrite is rewrite:
            members.append(placed)
            concrete.update(zip(source.node.present_inputs, placed.node.present_inputs, strict=True))
            concrete.update(zip(source.node.outputs, placed.node.outputs, strict=True))
        else:
            read_by_others.update(placed.node.present_inputs)
    wanted = read_by_others.intersection(value for it in members for value in it.node.outputs)
    original = rewrite.original
    pairs = zip(original.outputs, map(concrete.get, rewrite.rewritten.outputs), strict=True)
    outputs = {old: made for old, made in pairs if made in wanted}
    if wanted != set(outputs.values()):
        return None
    inputs = {value: concrete[value] for value in original.inputs if value in concrete}
    return _on_values(Program.of(inputs, original.nodes, outputs), inputs | outputs, members)


def _on_values(
    program: Program, concrete: Mapping[Value, Value], replaced: Sequence[Placed]
) -> Originals | None:
    """A copy of `program` for the `concrete` values. None if it reads one that is not among them."""
    read = dict.fromkeys(value for node in program.nodes for value in node.present_inputs)
    variables = [value for value in read if not (value.is_constant or value in program.producers)]
    if not all(value in concrete for value in variables):
        return None
    builder, arguments = Builder(), {it: opened(concrete[it]) for it in variables}
    results = builder.inline(Program(tuple(arguments), program.nodes, program.outputs), [*arguments.values()])
    inputs = [value for value in variables if not concrete[value].is_constant]
    copy = builder.program((arguments[it] for it in inputs), results)
    return Originals(
        copy, [concrete[it] for it in inputs], [concrete[it] for it in program.outputs], replaced
    )
