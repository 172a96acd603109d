"""Runs an operator's rules to type a node's outputs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

from lanewise._errors import Error, ModelError, UnsupportedError
from lanewise._ir.graph import Node, describe
from lanewise._ir.op import Op
from lanewise._ir.size import as_int, tape_of
from lanewise._ir.types import Element, Shape, TensorType, are_plain_ints, format_shape
from lanewise._ir.value import MAX_DIMS, Unknown, Value

OpT = TypeVar("OpT", bound=Op)

# What a rule raises, besides ModelError, on attributes or operands from a damaged file.
_MALFORMED = (ArithmeticError, LookupError, TypeError, ValueError)


def make_node(
    op: OpT,
    inputs: Sequence[Value | None],
    *,
    name: str = "",
    count: int | None = None,
    elements: Sequence[Element] | None = None,
) -> Node[OpT]:
    """A validated node with fresh outputs: `count` of them, or all. `elements` overrides their types."""
    inputs = list(inputs)
    while inputs and inputs[-1] is None:
        inputs.pop()
    try:
        _arity(type(op).infer_shapes).check(inputs)
        inferred = op.infer_elements(inputs)
        elements = [*elements, *inferred[len(elements) :]] if elements else inferred
        outputs = _infer_outputs(op, inputs, elements, count)
    except (UnsupportedError, *_MALFORMED) as error:
        raise _blame(error, op, inputs, name) from error
    return Node(op, inputs, outputs, name)


def retype(node: Node[Op], inputs: Sequence[Value | None], op: Op | None = None) -> Node[Op]:
    """`node` on other inputs of the same element types: fresh outputs, with their shapes inferred again."""
    op = op or node.op
    try:
        outputs = _infer_outputs(op, inputs, [value.element for value in node.outputs], len(node.outputs))
    except _MALFORMED as error:
        raise _blame(error, op, inputs, node.name) from error
    for new, old in zip(outputs, node.outputs, strict=True):
        new.name = old.name
    return Node(op, inputs, outputs, node.name)


def _infer_outputs(
    op: Op, inputs: Sequence[Value | None], elements: Sequence[Element], count: int | None
) -> list[Value]:
    shapes: Sequence[Shape | None]
    try:
        shapes = op.infer_shapes(*inputs)
    except Unknown:
        shapes = [None] * (count or len(elements))
    if count is not None and count != len(shapes):
        if not (op.optional_outputs and 0 < count < len(shapes)):
            raise ModelError(f"it has {len(shapes)} outputs, not {count}")
        shapes = shapes[:count]
    if len(shapes) == 1:
        output = Value(TensorType(elements[0], _checked(shapes[0])))
        _infer_dims(op, inputs, output)
        return [output]
    return [
        Value(TensorType(elements[min(index, len(elements) - 1)], _checked(shape)))
        for index, shape in enumerate(shapes)
    ]


def _checked(shape: Shape | None) -> Shape | None:
    if shape is None:
        return None
    if type(shape) is tuple and are_plain_ints(shape) and min(shape, default=0) >= 0:
        return shape
    # Rules may do their arithmetic in NumPy's integers, which overflow and are not `int`.
    shape = tuple([dim if dim is None or isinstance(dim, str) else as_int(dim) for dim in shape])
    for dim in shape:
        if isinstance(dim, int) and dim < 0:
            raise ModelError(f"the result would have shape {format_shape(shape)}")
    return shape


def _infer_dims(op: Op, inputs: Sequence[Value | None], output: Value) -> None:
    shape = output.type.shape
    if shape is None or len(shape) > 1 or output.real_dtype.kind not in "ib" or not output.type.is_concrete:
        return
    if shape and (tape_of(shape) or output.sizes[0] > MAX_DIMS):
        return
    try:
        dims = op.infer_dims(*inputs)
    except Unknown:
        return
    if dims is not None:
        output.known_dims = tuple(dim if dim is None or isinstance(dim, str) else as_int(dim) for dim in dims)


class _Arity:
    """The inputs that a shape rule takes."""

    def __init__(self, rule: Callable[..., object]) -> None:
        self.required: list[tuple[int, str]] = []  # Each one's position and name.
        self.count = 0  # Of those before `rest`.
        self.rest: inspect.Parameter | None = None  # Takes any further ones.
        for parameter in list(inspect.signature(rule).parameters.values())[1:]:
            if parameter.kind is parameter.VAR_POSITIONAL:
                self.rest = parameter
                break
            if parameter.default is parameter.empty:
                self.required.append((self.count, parameter.name))
            self.count += 1

    def check(self, inputs: Sequence[Value | None]) -> None:
        for index, name in self.required:
            if index >= len(inputs) or inputs[index] is None:
                raise ModelError(f"input {name!r} is missing")
        if self.rest is None:
            if len(inputs) > self.count:
                raise ModelError(f"it takes at most {self.count} inputs, not {len(inputs)}")
        elif None in inputs[self.count :] and "None" not in str(self.rest.annotation):
            raise ModelError(f"one of its {self.rest.name} is missing")


_arity = cache(_Arity)


def _blame(error: Exception, op: Op, inputs: Sequence[Value | None], name: str) -> Error:
    cause = str(error) if isinstance(error, Error) else f"{op} does not fit these inputs ({error})"
    kind = UnsupportedError if isinstance(error, UnsupportedError) else ModelError
    return kind(f"{describe(op, inputs, name)}: {cause}")
