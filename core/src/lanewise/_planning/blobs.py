"""Blobs: what a backend's compiler makes. Each may suit only one shape, so it lives as long as its plans.

A blob comes from `Weights.compiled`, or from `Weights.packed` on a backend that makes no templates.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

from lanewise._api.memory import TensorHandleFactory
from lanewise._backends import Backend
from lanewise._errors import UnsupportedError
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._planning.forms import Form
from lanewise._planning.substitutes import Source


class CompileRequest(NamedTuple):
    """A call of `Weights.compiled`."""

    backend: Backend
    compiler: str
    digest: str  # Of the program.


class PackRequest(NamedTuple):
    """A call of `Weights.packed`."""

    backend: Backend
    form: str
    sources: Sequence[Value]
    node: Node[Op]  # The kernel's.
    source: Source


Request = CompileRequest | PackRequest


class Answer:
    """What one kernel got for one request. Its plan holds it."""

    def __init__(self, request: Request, outcome: Form | str) -> None:
        self.request = request
        self.outcome = outcome  # The blob, or the reason why the compiler refused.


class SavedBlobs(Protocol):
    """The blobs in the file that a model was opened from."""

    def find(self, request: Request) -> Array | str | None:
        """The blob, the reason why the compiler refused, or None."""

    def mismatch(self, request: Request) -> str | None:
        """Why none of the backend's saved blobs can serve, if that is so."""


class BlobStore:
    """The blobs of one model. It holds none of them itself."""

    def __init__(self) -> None:
        self.forms: WeakValueDictionary[object, Form] = WeakValueDictionary()
        self.saved: SavedBlobs | None = None
        self._answers: WeakValueDictionary[int, Answer] = WeakValueDictionary()
        self._numbers = itertools.count()

    def obtain(self, request: Request, factory: TensorHandleFactory, make: Callable[[], Form]) -> Form:
        """The saved blob, or else a new one. A saved refusal is raised again."""
        saved = self.saved.find(request) if self.saved else None
        if isinstance(saved, str):
            raise UnsupportedError(saved)
        if saved is not None:
            return Form(saved, factory)
        try:
            return make()
        except Exception as error:
            if mismatch := self.saved and self.saved.mismatch(request):
                blamed = request.backend.blame(error, "compiling")
                raise type(blamed)(f"{blamed} ({mismatch})") from error
            raise

    def record(self, request: Request, outcome: Form | str) -> Answer:
        answer = self._answers[next(self._numbers)] = Answer(request, outcome)
        return answer

    def answers(self) -> list[Answer]:
        """Those of the plans that are kept, in the order of their making. Another thread may be planning."""
        return [answer for reference in self._answers.valuerefs() if (answer := reference())]

    @property
    def size_bytes(self) -> int:
        forms = {it.outcome for it in self.answers() if isinstance(it.outcome, Form)}
        return sum(form.size_bytes for form in forms)
