"""What a family needs to define operators: the graph's types, two common type rules, and `function`."""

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
    "OnNumbers", "Op", "Pointwise", "Shape", "Spatial", "Unknown", "Value", "function",
]  # fmt: skip

FUNCTIONS: dict[type[Op], list[dict[str, Any]]] = {}  # What `function` was told.


class OnNumbers(Op, domain=TRAIT):
    """The inputs and the output have one type, of integers or floats."""

    def infer_dtypes(self, *dtypes: Any, **named: Any) -> Sequence[DType]:
        return [checks.number_type(*dtypes, *named.values())]


class OnFloats(Op, domain=TRAIT):
    """The inputs and the output have one floating-point type."""

    def infer_dtypes(self, *dtypes: Any, **named: Any) -> Sequence[DType]:
        return [checks.float_type(*dtypes, *named.values())]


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
        said = {"name": name, "rename": rename, "omit": omit, "outputs": outputs, "conversions": conversions}
        FUNCTIONS.setdefault(op_type, []).append(said)
        return op_type

    return declare
