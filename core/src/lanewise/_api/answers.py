"""Checks what a plugin's hooks return, so that nonsense is blamed on that plugin before core relies on it."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

from lanewise._api.files import Fetcher, Importer
from lanewise._errors import BackendError
from lanewise._ir.op import Op


class Expected(NamedTuple):
    description: str
    holds: Callable[[Any], bool]


def _having(description: str, **attributes: Callable[[Any], bool]) -> Expected:
    """Attributes count, not the class, since a plugin may bring its own."""
    return Expected(
        description, lambda it: all(holds(getattr(it, name, None)) for name, holds in attributes.items())
    )


def _is_text(it: Any) -> bool:
    return isinstance(it, str) and bool(it)


def _is_texts(it: Any) -> bool:
    return isinstance(it, Collection) and all(isinstance(item, str) for item in it)


_IMPORTER = _having(
    "", format=_is_text, suffixes=_is_texts, recognizes=callable, load=callable, options=_is_texts
)
_FETCHER = _having("", scheme=_is_text, fetch=callable, fetch_beside=lambda it: it is None or callable(it))

BACKEND = _having(
    "a BackendInfo with a name for its id, a number for its priority, and names for its aliases and options",
    id=_is_text,
    priority=lambda it: isinstance(it, Real),
    aliases=_is_texts,
    options=_is_texts,
    suggested_for=lambda it: it is None or _is_texts(it),
)
OPERATOR = Expected("a subclass of Op", lambda it: isinstance(it, type) and issubclass(it, Op))
FORMAT = Expected(
    "an Importer or a Fetcher whose fields have their stated types",
    lambda it: (
        _IMPORTER.holds(it) if isinstance(it, Importer) else isinstance(it, Fetcher) and _FETCHER.holds(it)
    ),
)
MANAGER = _having("a MemoryManager", acquire=callable, release=callable)
FACTORY = _having(
    "a TensorHandleFactory with an id and a manager", id=_is_text, manager=MANAGER.holds, create=callable
)


def checked(hook: str, answer: Any, expected: Expected) -> Any:
    """`answer`, which may be None."""
    if answer is not None and not expected.holds(answer):
        raise BackendError(f"{hook} returned {_shown(answer)}, which is not {expected.description}")
    return answer


def checked_list(hook: str, answer: Any, expected: Expected) -> tuple[Any, ...]:
    """The items of `answer`. None has none."""
    if answer and (not isinstance(answer, Iterable) or isinstance(answer, str | Mapping)):
        raise BackendError(f"{hook} returned {_shown(answer)}, which is not a list")
    items = tuple(answer or ())
    for item in items:
        if not expected.holds(item):
            raise BackendError(f"{hook} listed {_shown(item)}, which is not {expected.description}")
    return items


def _shown(answer: Any) -> str:
    return textwrap.shorten(repr(answer), 200)
