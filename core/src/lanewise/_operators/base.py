"""What a family needs to define operators: the graph's types, the common type rules, and `function`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node
from lanewise._ir.op import Op, Pointwise, Spatial
from lanewise._ir.registry import LANEWISE, ONNX, TRAIT
from lanewise._ir.types import Array, Dim, DType, Element, Shape
from lanewise._ir.value import Unknown, Value

from . import checks

__all__ = [
    "LANEWISE", "ONNX", "TRAIT", "Array", "Builder", "DType", "Dim", "Element", "Node", "OnFloats",
    "OnNumbers", "Op", "Pointwise", "Shape", "Spatial", "Unknown", "Value", "function", "one_type",
]  # fmt: skip

FUNCTIONS: dict[type[Op], list[dict[str, Any]]] = {}  # The arguments of each use of `function`.


def one_type(check: Callable[..., DType], **index_inputs: int) -> Callable[..., Sequence[DType]]:
    """An `infer_dtypes` for an operator whose inputs and output have one type, which must pass `check`.

    `index_inputs` gives the position of each input that holds indices or sizes instead, in int32 or int64.
    """

    def infer_dtypes(self: Op, *dtypes: DType | None, **named: DType | None) -> Sequence[DType]:
        data = dict(enumerate(dtypes))
        for name, position in index_inputs.items():
            checks.expect_indices(**{name: data.pop(position, named.pop(name, None))})
        return [check(*data.values(), *named.values())]

    return infer_dtypes


class OnNumbers(Op, domain=TRAIT):
    """The inputs and the output have one type, of integers or floats."""

    infer_dtypes = one_type(checks.number_type)


class OnFloats(Op, domain=TRAIT):
    """The inputs and the output have one floating-point type."""

    infer_dtypes = one_type(checks.float_type)


def function(
    name: str = "",
    *,
    rename: Mapping[str, str] = {},
    omit: str = "",
    outputs: int | Literal["all"] | None = None,
    **conversions: str,
) -> Callable[[type[Op]], type[Op]]:
    """Say how an operator's function, in `lanewise.ops` or `lanewise.vision`, differs from the operator.

    `python -m scripts.generate` writes a function for each operator that is ONNX's or has this decorator.
    It has the operator's name in snake case, its inputs, fields and docstring, and returns its first output.

    `rename` maps inputs to the function's names for them, and `omit` leaves a field out. Any other keyword is
    an input or a field, and names the helper in the function's `_arguments.py` that converts its argument:
    `value="typed_like(x)"` gives `typed_like(value, x)`. Subclasses inherit all but `name`. A second
    decorator adds a second function.
    """

    def declare(op_type: type[Op]) -> type[Op]:
        given = {"name": name, "rename": rename, "omit": omit, "outputs": outputs, "conversions": conversions}
        FUNCTIONS.setdefault(op_type, []).append(given)
        return op_type

    return declare
