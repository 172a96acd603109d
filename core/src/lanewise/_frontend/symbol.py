"""A value in a graph that is being built, with NumPy's operators and methods.

Users see only symbols. Passes, rules and plugins see only the `Value` inside, which compares by identity.
The modules that implement a symbol's operators import this one, so they are imported at the call.
"""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from lanewise._errors import ModelError
from lanewise._frontend.refusals import (
    ON_ARRAYS,
    TO_ASSIGN,
    TO_BRANCH,
    advice,
    refuse,
    refuse_attribute,
    refusing,
)
from lanewise._ir.size import tape_of
from lanewise._ir.types import DType, Quantized, Shape
from lanewise._ir.value import Value

if TYPE_CHECKING:
    from collections.abc import Callable

    from lanewise._ir.builder import Builder

# NumPy writes these with `.shape`, `.dtype` and indexing alone, so they work on a symbol as they are.
_NEED_NO_ELEMENTS = frozenset(
    [np.can_cast, np.common_type, np.flip, np.iscomplexobj, np.isrealobj, np.ndim, np.result_type, np.shape,
     np.size]
)  # fmt: skip


def read_shape(shape: Shape) -> Shape:
    """With plain numbers. Python may do anything with those, so the trace then serves only these sizes."""
    tape = tape_of(shape)
    if tape is not None and any(map(tape.is_free, shape)):
        tape.pin_inputs()
    return tuple(int(size) if isinstance(size, int) else size for size in shape)


def _binary(ufunc: np.ufunc, *, reflected: bool = False) -> Callable[[Symbol, Any], Symbol]:
    def method(self: Symbol, other: Any) -> Symbol:
        from lanewise._frontend.arithmetic import BINARY

        return BINARY[ufunc](other, self) if reflected else BINARY[ufunc](self, other)

    return method


def _method(name: str, docstring: str | None = None) -> Callable[..., Symbol]:
    def method(self: Symbol, *args: Any, **kwargs: Any) -> Symbol:
        from lanewise._frontend import methods

        function: Callable[..., Symbol] = getattr(methods, name)
        signature = inspect.signature(function)
        try:
            signature.bind(self, *args, **kwargs)
        except TypeError as error:
            offered = ", ".join(list(signature.parameters)[1:])
            refuse(f"this call of .{name}()", f"{error}; it takes only {offered}")
        return function(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, docstring
    return method


class Symbol:
    """A tensor whose elements are known only when the model runs.

    `Graph.input` gives one, and so does each array argument inside `jit`. Its operators, its indexing and its
    methods have the arguments and the meaning of NumPy's, and add nodes to its graph.
    """

    __slots__ = ("_builder", "_value")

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
        return read_shape(self._traced_shape)

    @property
    def _traced_shape(self) -> Shape:
        """The shape, for code that leaves a jitted function's sizes open."""
        shape = self._value.type.shape
        if shape is None:
            raise ModelError(f"the rank of {self.name!r} is not known before the model runs")
        return shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._traced_shape)

    @property
    def dtype(self) -> DType:
        """The type in which the elements are stored."""
        return self._value.dtype

    @property
    def quantization(self) -> Quantized | None:
        """The scale and the zero point, if it is quantised."""
        return self._value.quantization

    @property
    def T(self) -> Symbol:
        """The axes reversed."""
        return self.transpose()

    reshape = _method("reshape", "The same elements in another shape. A size may be -1, a name or a symbol.")
    transpose = _method("transpose", "The axes in the given order, or reversed.")
    astype = _method("astype", "The elements converted to `dtype`.")
    sum = _method("sum", "The sum along `axis`, or of all the elements.")
    prod = _method("prod", "The product along `axis`, or of all the elements.")
    mean = _method("mean", "The mean along `axis`, or of all the elements.")
    var = _method("var", "The variance along `axis`, which divides by the count less `ddof`.")
    std = _method("std", "The square root of `var`.")
    max = _method("max", "The largest element along `axis`, or of all.")
    min = _method("min", "The smallest element along `axis`, or of all.")
    argmax = _method("argmax", "The index of the first largest element along `axis`, or in reading order.")
    argmin = _method("argmin", "The index of the first smallest element along `axis`, or in reading order.")
    any = _method("any", "Whether any element along `axis`, or any at all, is not 0.")
    all = _method("all", "Whether every element along `axis`, or every one at all, is not 0.")

    __neg__, __abs__, __invert__ = _method("negate"), _method("absolute"), _method("invert")
    __add__, __radd__ = _binary(np.add), _binary(np.add, reflected=True)
    __sub__, __rsub__ = _binary(np.subtract), _binary(np.subtract, reflected=True)
    __mul__, __rmul__ = _binary(np.multiply), _binary(np.multiply, reflected=True)
    __truediv__, __rtruediv__ = _binary(np.divide), _binary(np.divide, reflected=True)
    __matmul__, __rmatmul__ = _binary(np.matmul), _binary(np.matmul, reflected=True)
    __pow__, __rpow__ = _binary(np.power), _binary(np.power, reflected=True)
    __and__, __rand__ = _binary(np.bitwise_and), _binary(np.bitwise_and, reflected=True)
    __or__, __ror__ = _binary(np.bitwise_or), _binary(np.bitwise_or, reflected=True)
    __xor__, __rxor__ = _binary(np.bitwise_xor), _binary(np.bitwise_xor, reflected=True)
    __lt__, __le__ = _binary(np.less), _binary(np.less_equal)
    __gt__, __ge__ = _binary(np.greater), _binary(np.greater_equal)
    __eq__, __ne__ = _binary(np.equal), _binary(np.not_equal)  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __pos__(self) -> Symbol:
        return self

    def __getitem__(self, key: Any) -> Symbol:
        from lanewise._frontend.indexing import index

        return index(self, key)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Symbol:
        """NumPy turns `array + symbol` into `np.add(array, symbol)`, which comes here."""
        from lanewise._frontend.arithmetic import BINARY

        name = f"np.{ufunc.__name__}"
        if method != "__call__":
            refuse(f"{name}.{method}", "write a reduction such as x.sum(axis), or look in lw.ops")
        if ufunc not in BINARY:
            refuse(name, advice(ufunc.__name__))
        if options:
            what = "writing into an array, as `array += x` does," if "out" in options else f"{name}'s options"
            refuse(what, "use the plain operator, as in `y = array + x`")
        return BINARY[ufunc](*inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in _NEED_NO_ELEMENTS:
            refuse(f"np.{function.__name__}", advice(function.__name__))
        return function.__wrapped__(*args, **kwargs)

    __floordiv__ = __rfloordiv__ = refusing("`//`", advice("floor_divide"))
    __mod__ = __rmod__ = refusing("`%`", advice("remainder"))
    __divmod__ = __rdivmod__ = refusing("divmod()", advice("divmod"))
    __lshift__ = __rlshift__ = refusing("`<<`", advice("left_shift"))
    __rshift__ = __rrshift__ = refusing("`>>`", advice("right_shift"))
    __round__ = refusing("round()", advice("round"))
    __setitem__ = __delitem__ = refusing("changing an item", TO_ASSIGN)
    __len__ = refusing("len()", "write x.shape[0], or lw.ops.shape(x)[0] where that size is open")
    __float__ = refusing("float()", f"write x.astype('float32'), or {ON_ARRAYS}")
    __int__ = refusing("int()", f"write x.astype('int64'), or {ON_ARRAYS}")
    __index__ = refusing("use as a Python integer", f"index with lw.ops.gather, or {ON_ARRAYS}")

    def __bool__(self) -> bool:
        self._has_no_elements(f"`if`, `and`, `or` and `not` cannot test it: write & | ~, or {TO_BRANCH}")

    def __iter__(self) -> NoReturn:
        self._has_no_elements("it cannot be iterated: write x[i] for i in range(x.shape[0]), or lw.ops.split")

    def __contains__(self, _: object) -> NoReturn:
        self._has_no_elements("`in` cannot search it: write (x == number).any()")

    def _has_no_elements(self, consequence: str) -> NoReturn:
        raise ModelError(f"{self!r} has no elements until the model runs, so {consequence}")

    if not TYPE_CHECKING:  # Or a type checker would take a symbol for an array, and accept any attribute.

        def __array__(self, *_, **__):
            self._has_no_elements(f"it is no array: use lw.ops on it, such as lw.ops.stack, or {ON_ARRAYS}")

        def __getattr__(self, name):
            refuse_attribute(name)

    def __repr__(self) -> str:
        return f"<symbol {self._value!r}>"
