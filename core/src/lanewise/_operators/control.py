"""Control flow, which core runs itself.

A body reads no outer value implicitly, constants aside: what it captures is appended to the node's inputs
and to the body's inputs, in the same order.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._errors import ModelError
from lanewise._ir.graph import Program

from . import checks
from .base import ONNX, Element, Op, Shape, Value


class If(Op, domain=ONNX):
    """See `lanewise.ops.if_`. Both branches take all the captured values."""

    then_branch: Program
    else_branch: Program

    shape_inputs = (0,)

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        first, second = ([value.element for value in body.outputs] for body in self.bodies().values())
        if first != second:
            raise ModelError(f"its branches give different types: {first} and {second}")
        return first

    def infer_shapes(self, condition: Value, *captured: Value) -> Sequence[Shape | None]:
        if condition.dtype != bool or any(checks.differ(dim, 1) for dim in condition.type.shape or ()):
            raise ModelError(f"the condition must be one bool, not {condition.type}")
        for body in self.bodies().values():
            _expect_inputs(body, [value.element for value in captured])
        pairs = zip(self.then_branch.outputs, self.else_branch.outputs, strict=True)
        return [_common_shape(first.type.shape, second.type.shape) for first, second in pairs]

    def bodies(self) -> dict[str, Program]:
        return {"then_branch": self.then_branch, "else_branch": self.else_branch}


class Loop(Op, domain=ONNX):
    """See `lanewise.ops.loop`. The first `carried` of the values are carried, and the rest captured."""

    body: Program
    carried: int

    sized_by_data = True

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [value.element for value in self.body.outputs[1:]]

    def infer_shapes(
        self, trip_count: Value | None = None, condition: Value | None = None, *values: Value
    ) -> Sequence[Shape | None]:
        counters = [value.element for value in self.body.inputs[:2]]
        _expect_inputs(self.body, counters + [value.element for value in values])
        carried, scanned = self.body.outputs[1 : 1 + self.carried], self.body.outputs[1 + self.carried :]
        turns = None if condition else _constant_count(trip_count)
        return _carried_shapes(values[: self.carried], carried) + [_stacked(it, 0, turns) for it in scanned]

    def bodies(self) -> dict[str, Program]:
        return {"body": self.body}


class Scan(Op, domain=ONNX):
    """See `lanewise.ops.scan`. The inputs are `carried` values, the scanned ones, then the captured."""

    body: Program
    carried: int
    num_scan_inputs: int
    scan_input_axes: tuple[int, ...] = ()
    scan_input_directions: tuple[int, ...] = ()
    scan_output_axes: tuple[int, ...] = ()
    scan_output_directions: tuple[int, ...] = ()

    sized_by_data = True

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [value.element for value in self.body.outputs]

    def infer_shapes(self, *values: Value) -> Sequence[Shape | None]:
        _expect_inputs(self.body, [value.element for value in values])
        carried, scanned = self.body.outputs[: self.carried], self.body.outputs[self.carried :]
        shapes = _carried_shapes(values[: self.carried], carried)
        if not 0 < self.num_scan_inputs <= len(values) - self.carried:
            raise ModelError(f"it cannot scan {self.num_scan_inputs} of its {len(values)} inputs")
        for listed, count in [
            (self.scan_input_axes, self.num_scan_inputs),
            (self.scan_input_directions, self.num_scan_inputs),
            (self.scan_output_directions, len(scanned)),
        ]:
            if listed and len(listed) != count:
                raise ModelError(f"{count} scanned values cannot have the axes or directions {listed}")
        axes = self.scan_output_axes or (0,) * len(scanned)
        return shapes + [_stacked(value, axis) for value, axis in zip(scanned, axes, strict=True)]

    def bodies(self) -> dict[str, Program]:
        return {"body": self.body}


def _expect_inputs(body: Program, elements: Sequence[Element]) -> None:
    expected = [value.element for value in body.inputs]
    if expected != list(elements):
        raise ModelError(f"its subgraph takes {expected}, but is given {list(elements)}")


def _carried_shapes(initial: Sequence[Value], results: Sequence[Value]) -> list[Shape | None]:
    if [value.element for value in initial] != [value.element for value in results]:
        raise ModelError(f"its body carries {list(results)}, but starts from {list(initial)}")
    return [_common_shape(a.type.shape, _sizes_only(b)) for a, b in zip(initial, results, strict=True)]


def _common_shape(first: Shape | None, second: Shape | None) -> Shape | None:
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))


def _sizes_only(value: Value) -> Shape | None:
    """The shape without its named sizes, which hold for one iteration only."""
    shape = value.type.shape
    return None if shape is None else tuple(dim if isinstance(dim, int) else None for dim in shape)


def _constant_count(trip_count: Value | None) -> int | None:
    if trip_count is None or not trip_count.is_constant or trip_count.array().size != 1:
        return None
    return max(trip_count.ints()[0], 0)


def _stacked(value: Value, axis: int, turns: int | None = None) -> Shape | None:
    shape = _sizes_only(value)
    if shape is None:
        return None
    if not -len(shape) - 1 <= axis <= len(shape):
        raise ModelError(f"{value} cannot be stacked along axis {axis}")
    axis %= len(shape) + 1
    return (*shape[:axis], turns, *shape[axis:])
