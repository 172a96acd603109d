"""Checks graphs of several nodes, which a backend may fuse, or compile as one."""

from __future__ import annotations

from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise.testing._reference import program_of, variables
from lanewise.testing._samples import Sample


def check_graph(sample: Sample) -> None:
    try:
        sample.check(sample.kit.compile(sample.program))
    except Exception as error:
        wrong = [node for node in sample.program.nodes if not _is_right_alone(sample, node)]
        error.add_note(
            f"{wrong[0]} also fails by itself."
            if wrong
            else "Each node is right by itself. So suspect what joins them: a fusion, a value that has "
            "several readers or is also returned, a view, or the order of a subgraph's inputs and outputs."
        )
        raise


def _is_right_alone(sample: Sample, node: Node[Op]) -> bool:
    arrays = {Value(value.type): sample.trial.arrays[value] for value in variables(node)}
    builder = Builder()
    outputs = builder.inline(program_of([node], node.outputs), list(arrays))
    alone = Sample.of(sample.kit, builder.program(arrays, outputs), arrays)
    try:
        if alone:
            alone.check(sample.kit.compile(alone.program))
    except Exception:  # The backend's own code may raise anything.
        return False
    return True
