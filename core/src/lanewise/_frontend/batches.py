"""Runs a graph that was made for a batch of 1 on a batch of any size, one sample at a time.

Merely widening the batch would break a graph that spells out its 1, as a Reshape to `[1, -1]` does.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from lanewise import _operators as operators
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Program
from lanewise._ir.types import Shape, TensorInfo, fits
from lanewise._ir.value import Value


def batched_inputs(
    inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo], shapes: Sequence[Shape | None]
) -> tuple[int, ...]:
    """The positions of the inputs for one sample whose given `shapes` may hold another number.

    There are none unless every output is for one sample too.
    """

    def is_batch(declared: Shape | None, given: Shape | None) -> bool:
        if not (declared and given and len(declared) > 1):
            return False
        return declared[0] == 1 and given[0] != 1 and fits(declared[1:], given[1:])

    if not all(info.shape and info.shape[0] == 1 for info in outputs):
        return ()
    return tuple(
        at for at, (info, shape) in enumerate(zip(inputs, shapes, strict=True)) if is_batch(info.shape, shape)
    )


def add_for_each_sample(
    builder: Builder, program: Program, arguments: Sequence[Value], batched: Collection[int]
) -> list[Value]:
    """Add a Scan of `program` over the `batched` arguments. All samples share the others."""
    first_axis = Value.of([0], np.int64)
    shared = [at for at, value in enumerate(arguments) if at not in batched and not value.is_constant]
    body, inner = Builder(), list(arguments)
    parameters = []
    for at in (*batched, *shared):
        declared = program.inputs[at].type
        if at in batched:
            parameters.append(Value(declared._replace(shape=program.inputs[at].shape[1:]), inner[at].name))
            inner[at] = body.add(operators.Unsqueeze(), parameters[-1], first_axis)
        else:
            parameters.append(Value(declared, inner[at].name))
            inner[at] = parameters[-1]
    samples = [body.add(operators.Squeeze(), it, first_axis) for it in body.inline(program, inner)]
    scan = operators.Scan(body.program(parameters, samples), carried=0, num_scan_inputs=len(batched))
    operands = [arguments[at] for at in (*batched, *shared)]
    stacked = builder.add_all(scan, operands, name=f"each_sample_{len(builder.nodes)}")
    return [_with_batch_of(builder, operands[0], value) for value in stacked]


def _with_batch_of(builder: Builder, batch: Value, stacked: Value) -> Value:
    """`stacked`, whose first size is then known to be that of `batch`, which a Scan does not say."""
    if stacked.type.shape is None or not isinstance(batch.shape[0], int):
        return stacked
    count = builder.add(operators.Shape(0, 1), batch)
    unchanged = Value.of([0] * (stacked.rank - 1), np.int64)
    return builder.add(operators.Reshape(), stacked, builder.add(operators.Concat(0), count, unchanged))
