"""An interpreter's variables, which all its signatures share."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.plugin import Array, BoundSession


class Variables:
    """They stay in the session that ran last, until another one runs or the caller asks for them."""

    def __init__(self) -> None:
        self.holder: BoundSession | None = None
        self._arrays: dict[str, Array] = {}

    def arrays(self) -> dict[str, Array]:
        """Those that have been used, by name. The next run sees what is written to them."""
        if self.holder is not None:
            self._arrays |= self.holder.state
            self.holder = None
        return self._arrays

    def hand_to(self, session: BoundSession, defaults: Mapping[str, Array]) -> None:
        """`defaults` has the first value of each of the session's variables."""
        arrays = self.arrays()
        session.state = {name: arrays.get(name, default) for name, default in defaults.items()}
        self.holder = session

    def reset(self) -> None:
        self._arrays, self.holder = {}, None
