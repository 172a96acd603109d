"""Constants: where their elements come from, read as late and held as briefly as possible."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lanewise._ir.types import Array

SMALL_BYTES = 16 << 10  # Shapes, scalars and biases: cheaper to keep than to read again.
_DEEPEST_CHAIN = 16  # Reading recurses through pending transforms.


class Constant:
    """A source of elements, such as a file range or an accessor, or a pending transform of others."""

    __slots__ = ("__weakref__", "_depth", "_held", "_produce", "is_accessor", "sources")

    def __init__(
        self, produce: Callable[..., Array], sources: Sequence[Constant] = (), *, is_accessor: bool = False
    ) -> None:
        """`produce` gets the arrays of `sources`, and must give the same elements every time."""
        self._produce: Callable[..., Array] | None = produce
        self._held: Array | None = None
        self.sources = tuple(sources)
        self.is_accessor = is_accessor
        self._depth: int = 1 + max((source._depth for source in sources), default=0)
        if self._depth > _DEEPEST_CHAIN:
            self._keep(self.read())

    @classmethod
    def of(cls, array: Array) -> Constant:
        """Hold `array`, which nobody may change afterwards."""
        constant = cls(lambda: array)
        constant._keep(_read_only(array))
        return constant

    def read(self) -> Array:
        """The elements, read-only and perhaps strided. Large ones are produced anew unless held."""
        return self._read({})

    def _read(self, done: dict[Constant, Array]) -> Array:
        """`done` keeps a source that several transforms share from being produced once for each path."""
        produce, sources, held = self._produce, self.sources, self._held
        if held is not None:
            return held
        if self not in done:
            assert produce is not None
            done[self] = array = _read_only(produce(*(source._read(done) for source in sources)))
            if array.nbytes <= SMALL_BYTES:
                self._keep(_read_only(array.copy()))  # A view would pin what it was cut from.
        return done[self]

    def hold(self) -> None:
        """Keep the elements until `release`, for several readers in a row."""
        self._held = self.read()

    def release(self) -> None:
        """Undo `hold`. Elements that cannot be produced again stay."""
        if self._produce is not None:
            self._held = None

    def accessors(self) -> Iterator[Constant]:
        """The accessors that reading this constant would call."""
        seen, pending = {self}, [self]
        while pending:
            constant = pending.pop()
            if constant.is_accessor and constant._produce is not None:
                yield constant
            pending += (source for source in constant.sources if source not in seen)
            seen.update(constant.sources)

    def __deepcopy__(self, _: object) -> Constant:
        """The elements never change, and a copy of an open file would outlive its descriptor."""
        return self

    def _keep(self, array: Array) -> None:
        self._held = array  # First, so that a concurrent `read` never finds neither.
        self._produce, self.sources, self._depth = None, (), 0


def _read_only(array: Array) -> Array:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
