"""Lets an importer name all that a file lacks in one error."""

from __future__ import annotations

from lanewise._errors import UnsupportedError

_NAMES_SHOWN = 8


class Refusals:
    """The parts of a model that cannot be imported, by reason. It is false while there are none."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._names)

    def add(self, reason: str, name: str) -> None:
        """Note that the node or tensor called `name` cannot be imported, and why."""
        self._names.setdefault(reason, {})[name] = None

    def error(self) -> UnsupportedError:
        """The error to raise, which has each reason once, with the names that it applies to."""
        lines = []
        for reason, names in self._names.items():
            shown = ", ".join(map(repr, list(names)[:_NAMES_SHOWN]))
            rest = len(names) - _NAMES_SHOWN
            lines.append(f"\n  {reason} (at {shown}{f' and {rest} more' if rest > 0 else ''})")
        return UnsupportedError("the model uses what Lanewise cannot run:" + "".join(lines))
