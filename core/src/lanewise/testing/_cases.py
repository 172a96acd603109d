"""Random, valid uses of each operator.

A recipe is a function `(draw, op, x) -> Sketch`. Given the operator's class and a first operand, it draws the
attributes and the other operands. It may be offered any `x` of a rank that it names. A sketch that breaks the
operator's own rules is dropped, so a recipe need `assume` only what those do not check.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from lanewise._errors import ModelError, UnsupportedError
from lanewise._ir.graph import Node
from lanewise._ir.infer import make_node
from lanewise._ir.op import Op, Pointwise
from lanewise._ir.types import Element
from lanewise._ir.value import Value
from lanewise.testing._draw import FLOAT32, Draw

ANY_RANK = (0, 1, 2, 3, 4, 4, 5)  # A rank that is listed twice is twice as likely.
SPATIAL_RANKS = (3, 4, 4, 4, 4, 4, 5)


class Sketch(NamedTuple):
    """A node that has not been validated yet."""

    op: Op
    inputs: Sequence[Value | None]
    element: Element | None = None  # Of the first output, where the recipe chooses it.
    outputs: int | None = None  # How many, where not all.


class Recipe(NamedTuple):
    sketch: Callable[..., Sketch]
    ranks: Sequence[int]
    first: Callable[[Draw], Value] | None = None


class Unsuitable(Exception):
    """The operator has no one right answer on these operands."""


SketcherT = TypeVar("SketcherT", bound=Callable[..., Sketch])
_RECIPES: dict[type[Op], Recipe] = {}


def recipe(
    *op_types: type[Op], ranks: Sequence[int] = ANY_RANK[1:], first: Callable[[Draw], Value] | None = None
) -> Callable[[SketcherT], SketcherT]:
    """Register a recipe. `first` draws its first operand, where an ordinary tensor would rarely suit."""

    def register(sketch: SketcherT) -> SketcherT:
        _RECIPES.update(dict.fromkeys(op_types, Recipe(sketch, ranks, first)))
        return sketch

    return register


def assume(condition: object) -> None:
    """Give up the draw unless `condition` holds."""
    if not condition:
        raise Unsuitable


def pointwise(draw: Draw, op_type: type[Op], x: Value) -> Sketch:
    """The recipe of any pointwise operator that has no other. It draws the required operands."""
    parameters = list(inspect.signature(op_type.infer_shapes).parameters.values())[2:]
    count = sum(
        draw.one_of(1, 1, 2) if it.kind is it.VAR_POSITIONAL else it.default is it.empty for it in parameters
    )
    inputs = [x, *(draw.like(x, draw.broadcastable(x.sizes)) for _ in range(count))]
    return Sketch(varied(draw, op_type()), inputs[::-1] if draw.flag(0.3) else inputs)


def varied(draw: Draw, op: Op) -> Op:
    """`op` with some of its flags inverted, and some of its floats changed a little.

    Its other attributes stay, because nothing says which strings and integers a custom operator takes.
    """
    options: dict[str, Sequence[Any]] = {}
    for field in dataclasses.fields(op):
        default = getattr(op, field.name)
        if field.init and isinstance(default, bool):
            options[field.name] = [not default]
        elif field.init and isinstance(default, float):
            options[field.name] = [default / 2, default * 0.75] if default else [0.125, 0.25]
    try:
        return dataclasses.replace(op, **draw.attributes(0.6, **options))
    except Exception:  # A custom operator refuses a value in any way that it likes.
        return op


def find_recipe(op_type: type[Op]) -> Recipe | None:
    if op_type in _RECIPES:
        return _RECIPES[op_type]
    try:
        return Recipe(pointwise, ANY_RANK) if isinstance(op_type(), Pointwise) else None
    except (TypeError, ModelError):  # It has an attribute with no default.
        return None


def is_comparable(op_type: type[Op]) -> bool:
    """Whether backends can be compared on it: not if it is random, or if core runs it, as it does Shape."""
    return not (op_type.is_random or op_type.reads_only_shapes) and find_recipe(op_type) is not None


def first_operand(draw: Draw, op_type: type[Op], element: Element | None = None) -> Value:
    """An operand for the recipe of `op_type`. It has the type `element`, unless the recipe draws its own."""
    how = find_recipe(op_type)
    assert how, f"{op_type.name} has no recipe"
    if how.first:
        return how.first(draw)
    return draw.tensor(draw.shape(draw.one_of(*how.ranks)), draw.element() if element is None else element)


def draw_node(draw: Draw, op_type: type[Op], x: Value) -> Node[Op] | None:
    """A node from the recipe of `op_type`, or None if `x` does not suit or the draw is not valid."""
    how = find_recipe(op_type)
    if how is None or x.rank not in how.ranks:
        return None
    try:
        op, inputs, element, count = how.sketch(draw, op_type, x)
        node = make_node(
            op, inputs, name=op.name, count=count, elements=None if element is None else [element]
        )
    except (Unsuitable, ModelError, UnsupportedError):
        return None
    if x.quantization and element is None and node.output.element == FLOAT32:
        element = x.element if draw.flag(0.3) else draw.quantized(x.dtype)
        node = make_node(op, inputs, name=op.name, count=count, elements=[element])
    return node
