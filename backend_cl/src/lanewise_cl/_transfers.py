"""Moves bytes between host arrays and a device: by mapping its memory, or by copying."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from lanewise.plugin import Array
from lanewise_cl._driver import driver_errors

_MIN_STAGED_BYTES = 8 << 20  # Beside an H100, waking the threads for less costs more than they save.
_MIN_PIECE_BYTES = 1 << 20
_PINNED_BYTES = 32 << 20
_MAX_THREADS = 8


class _Piece(NamedTuple):
    host: Array
    pinned: Array
    offset_bytes: int  # On the device.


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
    """A device reaches only pinned host memory, which the driver fills on one core, slower than the bus.

    So a large array is staged through pinned memory of our own, in pieces. Several threads copy those on the
    host's side, while the caller's thread moves them over the bus.
    """

    def __init__(self, queue: cl.CommandQueue, threads: int) -> None:
        self._queue, self._threads = queue, min(threads, _MAX_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, "lanewise-cl")
        self._lock = threading.Lock()  # For the pinned memory.

    def upload(self, memory: cl.Buffer, offset_bytes: int, array: Array) -> None:
        """`array` is dense, and may be changed once this returns."""
        with driver_errors("write a tensor"):
            if not self._is_staged(array):
                if array.size:
                    cl.enqueue_copy(self._queue, memory, array, dst_offset=offset_bytes)
                return
            for pieces in self._rounds(array, offset_bytes):
                with self._copies() as copies:
                    for piece in pieces:
                        copies.append(self._pool.submit(np.copyto, piece.pinned, piece.host))
                    for piece, copy in zip(pieces, copies, strict=True):
                        copy.result()
                        cl.enqueue_copy(self._queue, memory, piece.pinned, dst_offset=piece.offset_bytes)

    def download(self, memory: cl.Buffer, offset_bytes: int, out: Array) -> None:
        """`out` is dense."""
        with driver_errors("read a tensor"):
            if not self._is_staged(out):
                if out.size:
                    cl.enqueue_copy(self._queue, out, memory, src_offset=offset_bytes)
                return
            for pieces in self._rounds(out, offset_bytes):
                with self._copies() as copies:
                    for piece in pieces:
                        cl.enqueue_copy(self._queue, piece.pinned, memory, src_offset=piece.offset_bytes)
                        if piece is pieces[-1]:  # This thread has nothing else left to do.
                            np.copyto(piece.host, piece.pinned)
                        else:
                            copies.append(self._pool.submit(np.copyto, piece.host, piece.pinned))

    def _is_staged(self, array: Array) -> bool:
        # An executor takes no more work once the main thread has ended.
        return array.nbytes >= _MIN_STAGED_BYTES and self._threads > 1 and threading.main_thread().is_alive()

    def _rounds(self, array: Array, offset_bytes: int) -> Iterator[list[_Piece]]:
        """The pieces of `array`, as many at a time as the pinned memory holds."""
        flat = array.reshape(-1).view(np.uint8)
        for start in range(0, flat.size, _PINNED_BYTES):
            host = flat[start : start + _PINNED_BYTES]
            count = max(1, min(host.size // _MIN_PIECE_BYTES, _MAX_THREADS))
            edges = [host.size * index // count for index in range(count + 1)]
            yield [_Piece(host[a:b], self._pinned[a:b], offset_bytes + start + a) for a, b in pairwise(edges)]

    @contextmanager
    def _copies(self) -> Iterator[list[Future[None]]]:
        """A list for the copies that use the pinned memory. However the block ends, they have ended too."""
        copies: list[Future[None]] = []
        with self._lock:
            try:
                yield copies
                for copy in copies:
                    copy.result()
            except BaseException:
                _abandon(copies)
                raise

    @cached_property
    def _pinned(self) -> Array:
        memory = cl.Buffer(self._queue.context, cl.mem_flags.ALLOC_HOST_PTR, _PINNED_BYTES)
        span: Array = _map_bytes(
            self._queue, memory, cl.map_flags.READ | cl.map_flags.WRITE, 0, _PINNED_BYTES
        )
        return span
