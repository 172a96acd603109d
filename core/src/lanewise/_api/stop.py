"""Stops runs from another thread."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import ParamSpec, TypeVar

from lanewise._errors import StoppedError

P = ParamSpec("P")
T = TypeVar("T")


class Stop:
    """A flag with which any thread can end the runs that `run` has started. It may serve many at once."""

    flag: bytearray
    """One byte, which is 1 while the stop is set. A backend's native code may read it between its steps."""

    def __init__(self) -> None:
        self.flag = bytearray(1)

    def run(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a model, a session, a jitted function, or any function that calls those on this thread.

        While the stop is set, each of their runs raises `StoppedError` before its next step.

        Args:
            function: What to call. Its result is returned.
            args: Its arguments by position.
            kwargs: Its arguments by name.
        """
        context = copy_context()  # It is dropped afterwards, so not even Ctrl-C can leave the stop in force.
        context.run(CURRENT_STOP.set, self)
        return context.run(function, *args, **kwargs)

    def set(self) -> None:
        """Stop the runs in progress, and refuse new ones until `clear`."""
        self.flag[0] = 1

    def clear(self) -> None:
        """Allow runs again."""
        self.flag[0] = 0

    def is_set(self) -> bool:
        """Whether runs are being stopped."""
        return bool(self.flag[0])

    def check(self) -> None:
        """Raise `StoppedError` if the stop is set."""
        if self.flag[0]:
            raise StoppedError


CURRENT_STOP: ContextVar[Stop | None] = ContextVar("lanewise_stop", default=None)
"""`CURRENT_STOP.get()` is the `Stop` of the run in progress, or None. A long task may check it as it goes."""

Stop.__module__ = "lanewise"  # Pickles name it by this, so it must not be a private module.
