"""Keeps an output layer on the very constant that an embedding reads, so that a backend can hold it once."""

from __future__ import annotations

from lanewise import _operators as ops
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.value import Value
from lanewise._passes.rules import Rewriter, rewrite, rule


def tied_tables(program: Program) -> set[Value]:
    """The constants that are both gathered from and transposed."""
    gathered = {node.inputs[0] for node in program.nodes if is_a(node, ops.Gather)}
    return {
        table
        for node in program.nodes
        if is_a(node, ops.Transpose) and (table := node.inputs[0]) in gathered and table.is_constant
    }


def keep_weights_tied(program: Program, tables: set[Value]) -> Program:
    """Runs before folding, which would make another constant of a table's transpose."""

    @rule(ops.MatMul)
    def multiply_by_table(node: Node[ops.MatMul], graph: Rewriter) -> Value | None:
        transpose = graph.producer(node.inputs[1], ops.Transpose)
        if transpose is None or (table := transpose.inputs[0]) not in tables or table.element != "float32":
            return None
        is_matrix = table.rank == 2 and transpose.op.permutation(2)[0] == 1
        if not is_matrix or node.output.quantization:
            return None
        return graph.add(ops.Gemm(trans_b=True), node.inputs[0], table)

    return rewrite(program, [multiply_by_table], sweeps=1)
