"""Kernels with their grids, ready to be queued one after another."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import pyopencl as cl


@cache
def _enqueue_function() -> Callable[..., int] | None:
    """OpenCL's own function, found as the linker found it for pyopencl. That is not possible on Windows."""
    for library in None, cl._cl.__file__:
        with suppress(OSError, AttributeError, TypeError):
            return ctypes.CDLL(library).clEnqueueNDRangeKernel
    return None


class Steps:
    """pyopencl asks for an event with each launch. On an H100, that doubles the gap between two kernels.

    So `without_events`, OpenCL's function is called directly.
    """

    def __init__(self, queue: cl.CommandQueue, *, without_events: bool) -> None:
        self._queue, self._enqueue = queue, _enqueue_function() if without_events else None
        self._steps: list[tuple[cl.Kernel, tuple[int, ...], tuple[int, ...]]] = []
        self._arguments: dict[int, tuple[object, ...]] = {}  # For `_enqueue`, by step.

    def append(self, kernel: cl.Kernel, grid: tuple[int, ...], group: tuple[int, ...]) -> int:
        """Returns the step's index."""
        self._steps.append((kernel, grid, group))
        self.resize(index := len(self._steps) - 1, grid)
        return index

    def resize(self, index: int, grid: tuple[int, ...]) -> None:
        kernel, _, group = self._steps[index]
        self._steps[index] = kernel, grid, group
        if self._enqueue:
            handles = ctypes.c_void_p(self._queue.int_ptr), ctypes.c_void_p(kernel.int_ptr)
            sizes = ctypes.c_size_t * len(grid)
            self._arguments[index] = (*handles, len(grid), None, sizes(*grid), sizes(*group), 0, None, None)

    def enqueue(self) -> None:
        if self._enqueue is None:
            self.enqueue_with_events(self._queue)
            return
        for index, arguments in self._arguments.items():
            if self._enqueue(*arguments):  # It failed. Trying again through pyopencl raises the reason.
                cl.enqueue_nd_range_kernel(self._queue, *self._steps[index])

    def enqueue_with_events(self, queue: cl.CommandQueue) -> list[cl.Event]:
        return [cl.enqueue_nd_range_kernel(queue, *step) for step in self._steps]
