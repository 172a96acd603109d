"""Checks that threads can share a model."""

from __future__ import annotations

import dis
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from types import FrameType
from typing import TYPE_CHECKING

from lanewise._ir.types import Array
from lanewise.testing._draw import Draw
from lanewise.testing._replay import hinting
from lanewise.testing._samples import Sample, run

if TYPE_CHECKING:
    from _typeshed import TraceFunction

_THREADS, _CALLS_FOR_EACH_THREAD = 4, 12
_MAX_INTERRUPTIONS = 1000
_ATTEMPTS = 3  # On a busy machine, an interruption may not get its turn in time.
_MIN_PATIENCE_SECONDS = 0.01
_NOT_THE_BACKENDS = {"lanewise", "numpy", "pluggy", *sys.stdlib_module_names}
_ADVICE = (
    "Threads share a kernel, and all kernels share the device. So keep a call's data in its handles and its "
    "scratch memory, or hold a lock from the first write to the last read."
)


def check_threads(sample: Sample) -> bool:
    """False if other data gives the graph the same answers, since a race would then not show."""
    other = sample.with_other_data(Draw("other data"))
    if other is None:
        return False
    model = sample.kit.compile(sample.program)
    sample.check(model)
    other.check(model)
    start = time.perf_counter()
    alone = [_as_bytes(run(model, it.inputs)) for it in (sample, other)]
    patience = max(_MIN_PATIENCE_SECONDS, 5 * (time.perf_counter() - start))

    def call(index: int) -> None:
        each = (sample, other)[index % 2]
        results = run(model, each.inputs)
        if _as_bytes(results) != alone[index % 2]:  # Mostly they are equal, and that is quicker to see.
            each.check_results(results)

    with hinting(f"It is right on one thread, but not if a second call runs during the first. {_ADVICE}"):
        for _ in range(_ATTEMPTS):
            if _Interrupter(lambda: call(1), patience).run(lambda: call(0)):
                break
    with hinting(f"It is right on one thread, but not when {_THREADS} call it at once. {_ADVICE}"):
        _race(call)
    return alone[0] != alone[1]


def _as_bytes(results: Sequence[Array]) -> list[bytes]:
    return [array.tobytes() for array in results]


class _Interrupter:
    """Stops a model's call again and again, while a whole second call runs on another thread.

    It stops at each line of the backend's Python, and before each function that those call. That finds a race
    which is one line wide, where threads that run freely would need luck.
    """

    def __init__(self, interruption: Callable[[], None], patience_seconds: float) -> None:
        self._interruption, self._patience_seconds = interruption, patience_seconds
        self._pool = ThreadPoolExecutor(2)
        self._seen: set[object] = set()
        self._interruptions: list[Future[None]] = []
        self._were_in_time = True

    def run(self, call: Callable[[], None]) -> bool:
        """Returns whether every interruption ended in time. One that waits for the call's lock does not."""

        def traced() -> None:
            sys.settrace(self._trace)  # On a thread of its own, so that a debugger's or coverage's stays.
            try:
                call()
            finally:
                sys.settrace(None)

        with self._pool:
            self._pool.submit(traced).result()
        for future in self._interruptions:
            future.result()
        return self._were_in_time

    def _trace(self, frame: FrameType, event: str, _: object) -> TraceFunction | None:
        if str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_BACKENDS:
            return None
        frame.f_trace_opcodes = True
        if event == "opcode" and not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("CALL"):
            return self._trace
        place = frame.f_code, frame.f_lasti
        if event != "call" and place not in self._seen and len(self._seen) < _MAX_INTERRUPTIONS:
            self._seen.add(place)
            self._interrupt()
        return self._trace

    def _interrupt(self) -> None:
        if self._interruptions and not self._interruptions[-1].done():
            timeout = self._patience_seconds / 20  # It waits for a lock, which the call may just have let go.
        else:
            timeout = self._patience_seconds
            self._interruptions.append(self._pool.submit(self._interruption))
        if wait(self._interruptions[-1:], timeout).not_done:
            self._were_in_time = False


def _race(call: Callable[[int], None]) -> None:
    """Threads that run freely can also meet in native code."""
    barrier = threading.Barrier(_THREADS)

    def calls(first: int) -> None:
        barrier.wait()
        for index in range(_CALLS_FOR_EACH_THREAD):
            call(first + index)

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(calls, range(_THREADS)))
