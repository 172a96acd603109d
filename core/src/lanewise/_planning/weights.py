"""Constants in their forms, each made once. A form is an array as a kernel reads it: plain, or packed."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, MutableMapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from lanewise._api.host import CACHE_LINE_BYTES, HOST, aligned_empty
from lanewise._api.memory import FIXED, Operand, Place, TensorHandleFactory
from lanewise._backends import Backend
from lanewise._ir.constant import Constant
from lanewise._ir.graph import Program
from lanewise._ir.types import Array, TensorType, dense, dense_strides
from lanewise._ir.value import Value

_PLAIN = ""  # The form of a constant that is read as it is.
_plan_numbers = itertools.count()


class FormKey(NamedTuple):
    backend: str  # Or, for a plain form, the factory.
    form: str
    sources: tuple[int, ...]  # The constants' numbers, which count them in the lowered program's order.


class FormUse(NamedTuple):
    plan: int  # The latest that asked for the form. Plans are numbered as they are made.
    source_bytes: int


class Form:
    """An array in a factory's memory, which goes back to its manager with the last plan that reads it."""

    def __init__(self, array: Array, factory: TensorHandleFactory) -> None:
        type, place = TensorType(array.dtype, array.shape), Place(FIXED, 0, dense_strides(array.shape))
        self.size_bytes = array.nbytes
        if factory is HOST:
            self.operand = Operand(type, factory, place, array)
            return
        self.operand = Operand(type, factory, place, factory.manager.acquire(max(array.nbytes, 1)))
        weakref.finalize(self, factory.manager.release, self.operand.block).atexit = False
        if array.size:
            self.operand.handle(()).write(array)

    def read(self) -> Array:
        with self.operand.handle(()).map("r") as array:
            return array if self.operand.factory is HOST else array.copy()


SharedForms: TypeAlias = MutableMapping[Hashable, Form]
"""Forms by the contents of their sources, for several models with the same weights."""


class WeightStore:
    """The forms of one model's constants."""

    def __init__(self, program: Program, shared: SharedForms | None = None) -> None:
        self.numbers: dict[Constant, int] = {}
        for each in (program, *(body for node in program.walk() for body in node.op.bodies().values())):
            for value in (*(value for node in each.nodes for value in node.present_inputs), *each.outputs):
                if value.constant is not None:
                    self.numbers.setdefault(value.constant, len(self.numbers))
        self.forms: dict[FormKey, Form] = {}
        self.uses: dict[FormKey, FormUse] = {}
        self.saved: Mapping[FormKey, Callable[[], Array]] = {}  # Packed earlier, and read on first use.
        self.shared = shared

    @property
    def size_bytes(self) -> int:
        return sum(form.size_bytes for form in list(self.forms.values()))

    def packed_forms(self) -> dict[FormKey, Form]:
        return {key: form for key, form in list(self.forms.items()) if key.form != _PLAIN}


class PlanWeights:
    """One plan's access to the store. What derives from the plan's own constants lives as long as it."""

    def __init__(self, store: WeightStore) -> None:
        self._store, self._number = store, next(_plan_numbers)
        self.own: dict[Hashable, Form] = {}
        self.held: set[Constant] = set()  # Accessors that were called, and whose arrays are being kept.

    def plain(self, value: Value, factory: TensorHandleFactory) -> Operand:
        form = self._form([value], factory.id, _PLAIN, factory, dense)
        return form.operand._replace(type=value.type, place=Place(FIXED, 0, dense_strides(value.sizes)))

    def _form(
        self,
        sources: Sequence[Value],
        owner: str,
        name: str,
        factory: TensorHandleFactory,
        make: Callable[..., Array],
    ) -> Form:
        store, constants = self._store, tuple([value.constant for value in sources])
        numbers = tuple([store.numbers.get(constant, -1) for constant in constants if constant])
        if -1 in numbers:
            if (owner, name, constants) not in self.own:
                self.own[owner, name, constants] = Form(make(*self._read(sources)), factory)
            return self.own[owner, name, constants]
        key = FormKey(owner, name, numbers)
        store.uses[key] = FormUse(self._number, sum([value.type.size_bytes for value in sources]))
        if key not in store.forms:
            saved = store.saved.get(key)
            store.forms[key] = Form(saved(), factory) if saved else self._make(sources, key, factory, make)
        return store.forms[key]

    def _make(
        self, sources: Sequence[Value], key: FormKey, factory: TensorHandleFactory, make: Callable[..., Array]
    ) -> Form:
        arrays, shared = self._read(sources), self._store.shared
        if shared is None:
            return Form(make(*arrays), factory)
        contents = (key.backend, key.form, *map(_digest, sources, arrays))
        form = shared[contents] = shared.get(contents) or Form(make(*arrays), factory)
        return form

    def _read(self, sources: Sequence[Value]) -> list[Array]:
        for accessor in accessors_of(sources):
            accessor.hold()
            self.held.add(accessor)
        return [value.array() for value in sources]


class BackendWeights(NamedTuple):
    """The `Weights` that one backend's kernels get."""

    plan: PlanWeights
    backend: Backend

    def packed(self, sources: Sequence[Value], form: str, pack: Callable[..., Array]) -> Operand:
        factory = self.backend.factories[0]
        return self.plan._form(sources, self.backend.id, form, factory, partial(_packed, pack)).operand


def accessors_of(values: Sequence[Value | None]) -> Iterator[Constant]:
    for value in values:
        if value is not None and value.constant is not None:
            yield from value.constant.accessors()


def _packed(pack: Callable[..., Array], *sources: Array) -> Array:
    """The result of `pack`, starting on a cache line."""
    array = np.asarray(pack(*sources))
    if array.flags.c_contiguous and array.ctypes.data % CACHE_LINE_BYTES == 0:
        return array
    aligned = aligned_empty(array.shape, array.dtype)
    aligned[...] = array
    return aligned


def _digest(value: Value, array: Array) -> Hashable:
    import hashlib  # Loading OpenSSL takes milliseconds, and only `jit` comes here.

    return value.type, hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest()
