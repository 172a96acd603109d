"""Constants in their forms, each made once. A form is an array as a kernel reads it: plain, or packed."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, MutableMapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from lanewise._api.host import CACHE_LINE_BYTES, HOST, aligned_empty
from lanewise._api.memory import FIXED, Operand, Place, TensorHandleFactory
from lanewise._errors import UnsupportedError
from lanewise._ir.constant import Constant
from lanewise._ir.graph import Program
from lanewise._ir.types import Array, dense, dense_strides
from lanewise._ir.value import Value
from lanewise._planning.blobs import Answer, BlobStore, CompileRequest, PackRequest, Request
from lanewise._planning.forms import Form
from lanewise._planning.stages import Placed
from lanewise._planning.substitutes import Source

_PLAIN = ""  # The form of a constant that is read as it is.
_plan_numbers = itertools.count()


class FormKey(NamedTuple):
    backend: str  # Or, for a plain form, the factory.
    form: str
    sources: tuple[int, ...]  # The constants' numbers, which count them in the lowered program's order.


class FormUse(NamedTuple):
    plan: int  # The latest that asked for the form. Plans are numbered as they are made.
    source_bytes: int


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
        self.blobs = BlobStore()

    @property
    def size_bytes(self) -> int:
        return sum(form.size_bytes for form in list(self.forms.values())) + self.blobs.size_bytes

    def packed_forms(self) -> dict[FormKey, Form]:
        return {key: form for key, form in list(self.forms.items()) if key.form != _PLAIN}


class PlanWeights:
    """One plan's access to the store. What derives from the plan's own constants lives as long as it."""

    def __init__(self, store: WeightStore) -> None:
        self._store, self._number = store, next(_plan_numbers)
        self.own: dict[Hashable, Form] = {}
        self.answers: list[Answer] = []
        self.new_blob_bytes = 0  # Of the blobs that no other plan had.
        self.held: set[Constant] = set()  # Accessors that were called, and whose arrays are being kept.

    def plain(self, value: Value, factory: TensorHandleFactory) -> Operand:
        form = self.form([value], factory.id, _PLAIN, factory, dense)
        return form.operand._replace(type=value.type, place=Place(FIXED, 0, dense_strides(value.sizes)))

    def form(
        self,
        sources: Sequence[Value],
        owner: str,
        name: str,
        factory: TensorHandleFactory,
        make: Callable[..., Array],
    ) -> Form:
        """A form that the model keeps, unless its sources are the plan's own."""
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
            store.forms[key] = Form(saved(), factory) if saved else self.made(sources, key[:2], factory, make)
        return store.forms[key]

    def blob(
        self, request: Request, key: Hashable, factory: TensorHandleFactory, make: Callable[[], Form]
    ) -> Form:
        """A form that only plans keep: another plan's, the saved model's, or else a new one."""
        blobs = self._store.blobs
        try:
            form = blobs.forms.get(key)
            if form is None:
                form = blobs.forms[key] = blobs.obtain(request, factory, make)
                self.new_blob_bytes += form.size_bytes
        except UnsupportedError as refusal:
            self.answers.append(blobs.record(request, str(refusal)))
            raise
        self.answers.append(blobs.record(request, form))
        return form

    def made(
        self,
        sources: Sequence[Value],
        name: Hashable,
        factory: TensorHandleFactory,
        make: Callable[..., Array],
    ) -> Form:
        """A new form, unless a model that shares its forms with this one has it."""
        arrays, shared = self._read(sources), self._store.shared
        if shared is None:
            return Form(make(*arrays), factory)
        from lanewise._ir.digest import digest  # Loading OpenSSL takes milliseconds.

        contents = name, digest(sources)
        form = shared[contents] = shared.get(contents) or Form(make(*arrays), factory)
        return form

    def hold(self, sources: Sequence[Value | None]) -> None:
        """So that each accessor is called once, however many read it."""
        for accessor in accessors_of(sources):
            accessor.hold()
            self.held.add(accessor)

    def _read(self, sources: Sequence[Value]) -> list[Array]:
        self.hold(sources)
        return [value.array() for value in sources]


class KernelWeights(NamedTuple):
    """The `Weights` that one kernel gets."""

    plan: PlanWeights
    placed: Placed
    source: Source | None  # None on a backend with templates, whose forms serve every shape.

    def packed(self, sources: Sequence[Value], form: str, pack: Callable[..., Array]) -> Operand:
        node, backend, _ = self.placed
        factory, make = backend.factories[0], partial(_packed, pack)
        if self.source is None:
            return self.plan.form(sources, backend.id, form, factory, make).operand
        request = PackRequest(backend, form, tuple(sources), node, self.source)
        key = backend.id, form, *(value.constant for value in sources)
        make_form = partial(self.plan.made, sources, (backend.id, form), factory, make)
        return self.plan.blob(request, key, factory, make_form).operand

    def compiled(self, program: Program, compiler: str, compile: Callable[[Program], bytes]) -> bytes:
        from lanewise._ir.digest import digest  # Loading OpenSSL takes milliseconds.

        if not (isinstance(program, Program) and isinstance(compiler, str)):
            raise TypeError("`compiled` takes a Program, the compiler's version as a str, and a function")
        self.plan.hold([value for node in program.nodes for value in node.inputs])
        request = CompileRequest(self.placed.backend, compiler, digest(program))
        blob = self.plan.blob(request, request, HOST, lambda: Form(_as_array(compile(program)), HOST))
        return blob.read().tobytes()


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


def _as_array(blob: bytes) -> Array:
    if not isinstance(blob, bytes | bytearray | memoryview):
        raise TypeError(f"the function given to `compiled` returned {type(blob).__name__}, not bytes")
    return np.frombuffer(bytes(blob), np.uint8)
