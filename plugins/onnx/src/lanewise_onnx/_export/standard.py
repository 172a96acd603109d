"""Rewrites a program until each node is one of ONNX's, or only relabels its input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from lanewise import UnsupportedError
from lanewise.plugin import Builder, Composite, Node, Op, Program, Rewriter, Rule, Value, is_a, rewrite, rule
from lanewise_onnx._export import casts, loops, quantized, scatter, spatial
from lanewise_onnx._export.dynamic import with_rounded_data
from lanewise_onnx._export.schemas import refusal


def in_standard_operators(program: Program, opsets: range) -> Program:
    """Each node is spelt in the first of `opsets` where it can be. The others are left as they are."""
    program = rewrite(program, [_respelling(opsets)])
    program = loops.with_scalar_conditions(program)
    program = quantized.with_qdq_pairs(spatial.in_onnx_form(program))
    return program.map_bodies(lambda body: in_standard_operators(body, opsets))


def opset_needed(program: Program, opsets: range) -> int:
    """The first of `opsets` that spells every node. Raises `UnsupportedError` if none does."""
    needed = opsets[0]
    refused: dict[str, str] = {}  # One node for each operator.
    for node in program.walk():
        opset = _first_opset(node, opsets)
        if opset not in opsets:
            refused.setdefault(node.op.full_name, f"\n  {node}: {refusal(node, opsets[-1])}")
        else:
            needed = max(needed, opset)
    if refused:
        where = f"opset {needed} of ONNX" if len(opsets) == 1 else "ONNX"
        lines = "".join(refused.values())
        raise UnsupportedError(f"{where} cannot spell these nodes, and no `expand` of theirs helps:{lines}")
    return needed


def _first_opset(node: Node[Op], opsets: range) -> int:
    """The first that spells `node`, or else the one after the last."""
    return next((opset for opset in opsets if refusal(node, opset) is None), opsets.stop)


def _respelling(opsets: range) -> Rule:
    """The rule that gives a node the first of its other spellings that an earlier opset can hold."""
    spellings: list[Callable[[Builder, Node[Op]], Sequence[Value] | None]] = [
        partial(casts.with_other_indices, opset=opsets[0]),
        _expanded,
        scatter.mean_by_sums,
        quantized.in_floats,
        partial(casts.in_wider_type, opset=opsets[0]),
        casts.in_float32,
    ]

    @rule(Op)
    def respell(node: Node[Op], graph: Rewriter) -> Sequence[Value] | None:
        own = _first_opset(node, opsets)
        if own == opsets[0]:
            return None
        for spell in spellings:
            builder = Builder(node.name)
            outputs = (spell(builder, node) or ())[: len(node.outputs)]
            if [it.element for it in outputs] != [it.element for it in node.outputs]:
                continue
            spelt = rewrite(builder.program((), outputs), [respell])
            # A spelling that gains nothing is dropped, so that any error names the user's own operator.
            if is_a(node, Composite) or all(_first_opset(part, opsets) < own for part in spelt.nodes):
                for part in spelt.nodes:
                    graph.append(part)
                return spelt.outputs
        return None

    return respell


def _expanded(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """On quantised operands an expansion could round more than once, so it waits for `in_floats`."""
    if quantized.computes_in_floats(node):
        return None
    return node.op.expand(builder, *with_rounded_data(builder, node))
