"""Control flow. A branch or a body is a graph, or a function that is traced once.

It sees the values around it only through its arguments, and returns one value or a tuple.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lanewise import _operators as operators
from lanewise._errors import InputError, ModelError
from lanewise._frontend.apply import T, apply_all, as_tensor, builder_of, type_of, value_of
from lanewise._frontend.arguments import as_tuple, shape_of
from lanewise._frontend.symbol import Symbol, read_shape
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Program
from lanewise._ir.types import TensorType
from lanewise._ir.value import Value
from lanewise._operators import checks

Body = Callable[..., Any]


def if_(cond: T | ArrayLike, *operands: T | ArrayLike, then_branch: Body, else_branch: Body) -> tuple[T, ...]:
    """The results of one branch on `operands`. The other is not run."""
    types = [type_of(x) for x in operands]
    return apply_all(operators.If(_trace(then_branch, types), _trace(else_branch, types)), [cond, *operands])


def loop(
    m: T | ArrayLike | None,
    cond: T | ArrayLike | None,
    *v_initial: T | ArrayLike,
    body: Body,
    captured: Sequence[T | ArrayLike] = (),
) -> tuple[T, ...]:
    """Runs `body` up to `m` times, while the condition holds. Either may be None.

    The body maps (iteration, condition, *carried, *captured) to (condition, *carried, *scanned). The results
    are the last carried values, then each scanned value stacked along a new first axis.
    """
    counters = [TensorType(np.dtype(np.int64), ()), TensorType(np.dtype(np.bool_), ())]
    # A carried value may change its sizes from one iteration to the next.
    carried = [TensorType(type_of(x).element, (None,) * len(shape_of(x))) for x in v_initial]
    program = _trace(body, [*counters, *carried, *map(type_of, captured)])
    return apply_all(operators.Loop(program, len(carried)), [m, cond, *v_initial, *captured])


def scan(
    *inputs: T | ArrayLike,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    captured: Sequence[T | ArrayLike] = (),
) -> tuple[T, ...]:
    """Runs `body` on each slice of the last `num_scan_inputs` inputs. The others start the carried values.

    The body maps (*carried, *slices, *captured) to (*carried, *scanned). Axes default to 0, and direction 1
    is backwards.
    """
    carried, axes = len(inputs) - num_scan_inputs, as_tuple(scan_input_axes) or (0,) * num_scan_inputs
    if carried < 0 or len(axes) != num_scan_inputs:
        raise InputError(f"cannot scan {num_scan_inputs} of {len(inputs)} inputs along the axes {axes}")
    types = [type_of(x) for x in (*inputs, *captured)]
    for at, axis in enumerate(axes, carried):
        shape = shape_of(inputs[at])
        types[at] = types[at]._replace(shape=checks.replace_dim(shape, checks.normal_axis(axis, len(shape))))
    options = map(as_tuple, (scan_input_directions, scan_output_axes, scan_output_directions))
    op = operators.Scan(_trace(body, types), carried, num_scan_inputs, axes, *options)
    return apply_all(op, [*inputs, *captured])


def _trace(body: Body, types: Sequence[TensorType]) -> Program:
    builder = Builder()
    types = [it if it.shape is None else it._replace(shape=read_shape(it.shape)) for it in types]
    inputs = [Value(type, f"argument_{index}") for index, type in enumerate(types)]
    returned = body(*(Symbol(builder, value) for value in inputs))
    results = [as_tensor(x) for x in (returned if isinstance(returned, tuple) else [returned])]
    if builder_of(results) not in (None, builder):
        raise ModelError("a branch or a body must be given each outer value that it uses as an argument")
    return builder.program(inputs, map(value_of, results))
