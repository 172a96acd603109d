"""Lets Python handle signals, such as Ctrl-C, during a long native call: see csrc/runtime/call.c."""

from __future__ import annotations

from types import TracebackType

from lanewise_neon._native import ffi, lib

_raised: list[BaseException] = []  # Only the main thread runs handlers, so one list serves.


def _check_signals() -> bool:
    """Python runs any pending handlers as it enters a function, so nothing is left to do here."""
    return True


def _keep(_: type[BaseException], error: BaseException, traceback: TracebackType) -> None:
    """An exception cannot pass through C, which gets False in its place."""
    _raised[:] = [error.with_traceback(traceback)]


def handlers_exception() -> BaseException:
    """What a handler raised, after a call that was ENDED_BY_SIGNAL."""
    return _raised.pop() if _raised else KeyboardInterrupt()  # A second Ctrl-C may have cut `_keep` short.


ffi.def_extern("check_signals", error=False, onerror=_keep)(_check_signals)
lib.lw_set_signal_check(lib.check_signals)
