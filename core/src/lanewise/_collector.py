"""Pauses Python's collector of reference cycles.

Compiling makes many small objects that stay alive. The collector would walk them again and again, along with
all else in the process, and find nothing to free. Reference counting goes on as usual.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from lanewise._system import after_fork

_is_paused = False
_is_first_pause = True


@contextmanager
def collector_paused() -> Iterator[None]:
    """Only the thread that found it running resumes it, so it stays off where the program turned it off."""
    global _is_paused
    if not gc.isenabled():
        yield
        return
    try:
        _is_paused = True
        gc.disable()
        yield
        _age_imports()
    finally:
        _is_paused = False
        gc.enable()


def _age_imports() -> None:
    """Most objects of the first pause belong to modules, so they move to the oldest generation unvisited."""
    global _is_first_pause
    is_first, _is_first_pause = _is_first_pause, False
    if is_first and not gc.get_freeze_count():  # What the program froze must stay so.
        try:
            gc.freeze()
        finally:
            gc.unfreeze()


def _resume_in_child() -> None:
    """The thread that paused it may not exist there."""
    if _is_paused:
        gc.enable()


after_fork(_resume_in_child)
