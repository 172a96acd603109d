"""Copies between host arrays and a device that has memory of its own."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyopencl as cl

from lanewise.plugin import Array
from lanewise_cl._driver import driver_errors

_CHUNK_BYTES = 2 << 20
_MIN_STAGED_BYTES = 2 * _CHUNK_BYTES
_MAX_THREADS = 8


def _map_bytes(queue: cl.CommandQueue, memory: cl.Buffer, flags: Any, offset: int, size: int) -> Any:
    """An array whose `base` unmaps it."""
    return cl.enqueue_map_buffer(queue, memory, flags, offset, (size,), np.dtype(np.uint8))[0]


@contextmanager
def mapped(queue: cl.CommandQueue, memory: cl.Buffer, flags: Any, offset: int, size: int) -> Iterator[Array]:
    """Lends the host `size` bytes of `memory`, once the device has finished its pending work."""
    with driver_errors("map a buffer"):
        try:
            span = _map_bytes(queue, memory, flags, offset, size)
            with span.base:
                yield span
        finally:
            queue.finish()  # Unmapping is queued too, and may read an imported array.


def _abandon(moves: Sequence[Future[None]]) -> None:
    """Return once none runs or will, even through Ctrl-C: a late one would write to memory that is reused."""
    while True:
        with suppress(KeyboardInterrupt):
            wait([each for each in moves if not each.cancel()])
            return


class Transfers:
    """A device reads only pinned host memory, and the driver fills that on one core, far slower than the bus.

    So several threads stage a large array through pinned chunks of our own.
    """

    def __init__(self, queue: cl.CommandQueue, threads: int) -> None:
        self._queue, self._threads = queue, min(threads, _MAX_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, "lanewise-cl")
        self._own = threading.local()

    def upload(self, memory: cl.Buffer, offset_bytes: int, array: Array) -> None:
        """`array` is dense, and may be changed once this returns."""

        def staged(piece: Array, start: int) -> None:
            np.copyto(chunk := self._chunk()[: piece.size], piece)
            cl.enqueue_copy(self._queue, memory, chunk, dst_offset=offset_bytes + start)

        with driver_errors("write a tensor"):
            if array.size and not self._in_chunks(array, staged):
                cl.enqueue_copy(self._queue, memory, array, dst_offset=offset_bytes)

    def download(self, memory: cl.Buffer, offset_bytes: int, out: Array) -> None:
        """`out` is dense."""

        def staged(piece: Array, start: int) -> None:
            chunk = self._chunk()[: piece.size]
            cl.enqueue_copy(self._queue, chunk, memory, src_offset=offset_bytes + start)
            np.copyto(piece, chunk)

        with driver_errors("read a tensor"):
            if out.size and not self._in_chunks(out, staged):
                cl.enqueue_copy(self._queue, out, memory, src_offset=offset_bytes)

    def _in_chunks(self, array: Array, move: Callable[[Array, int], None]) -> bool:
        # An executor takes no more work once the main thread has ended.
        if array.nbytes < _MIN_STAGED_BYTES or self._threads == 1 or not threading.main_thread().is_alive():
            return False
        flat = array.reshape(-1).view(np.uint8)
        moves: list[Future[None]] = []
        try:
            for start in range(0, flat.size, _CHUNK_BYTES):
                moves.append(self._pool.submit(move, flat[start : start + _CHUNK_BYTES], start))
            for each in moves:
                each.result()
        except BaseException:
            _abandon(moves)
            raise
        return True

    def _chunk(self) -> Array:
        """This thread's pinned memory."""
        if not hasattr(self._own, "chunk"):
            pinned = cl.Buffer(self._queue.context, cl.mem_flags.ALLOC_HOST_PTR, _CHUNK_BYTES)
            self._own.chunk = _map_bytes(
                self._queue, pinned, cl.map_flags.READ | cl.map_flags.WRITE, 0, _CHUNK_BYTES
            )
        chunk: Array = self._own.chunk
        return chunk
