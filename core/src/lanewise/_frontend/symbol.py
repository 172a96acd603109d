"""A value in a graph that is being built, with NumPy's operators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from lanewise._errors import ModelError
from lanewise._ir.types import DType, Quantized, Shape
from lanewise._ir.value import Value

if TYPE_CHECKING:
    from collections.abc import Callable

    from lanewise._ir.builder import Builder


def _binary(name: str, *, reflected: bool = False) -> Callable[[Symbol, Any], Symbol]:
    def method(self: Symbol, other: Any) -> Symbol:
        from lanewise._frontend.arithmetic import binary

        return binary(name, other, self) if reflected else binary(name, self, other)

    return method


class Symbol:
    """A tensor whose elements are known only when the model runs."""

    __slots__ = ("_builder", "_value")
    __array_ufunc__ = None  # So that `array * symbol` comes here.

    def __init__(self, builder: Builder, value: Value) -> None:
        self._builder = builder
        self._value = value

    @property
    def name(self) -> str:
        """What `compile(outputs=)` and reports call it."""
        return self._value.name

    @property
    def shape(self) -> Shape:
        """Sizes, names, and None where a size is unknown."""
        shape = self._value.type.shape
        if shape is None:
            raise ModelError(f"the rank of {self.name!r} is not known before the model runs")
        return shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def quantization(self) -> Quantized | None:
        return self._value.quantization

    __add__, __radd__ = _binary("Add"), _binary("Add", reflected=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", reflected=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", reflected=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", reflected=True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", reflected=True)

    def __neg__(self) -> Symbol:
        from lanewise._frontend.arithmetic import negate

        return negate(self)

    def __getitem__(self, key: Any) -> Symbol:
        from lanewise._frontend.arithmetic import index

        return index(self, key)

    def _has_no_elements(self, *_: Any, **__: Any) -> NoReturn:
        raise ModelError(f"{self!r} has no elements until the model runs, so use lanewise.ops on it")

    __array__ = __bool__ = __iter__ = _has_no_elements

    def __repr__(self) -> str:
        return f"<symbol {self._value!r}>"
