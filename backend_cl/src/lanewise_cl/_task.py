"""A run of launches whose arguments are bound ahead, so that running only enqueues."""

from __future__ import annotations

import struct
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from lanewise import InputError, UnsupportedError
from lanewise.plugin import FIXED, Array, Operand
from lanewise_cl._device import Device
from lanewise_cl._driver import driver_errors
from lanewise_cl._launch import Argument, Fault, Launch, ceil_div
from lanewise_cl._memory import Buffer

_GROUP_SIZE = 128


class LaunchTask:
    """Threads only take turns to enqueue: the driver copies a kernel's arguments at that moment.

    A driver keeps its own memory alive for queued kernels, but not the host's. So on a device that shares
    memory a call leaves no kernel queued, however it ends, and anything may be freed or reused afterwards.
    """

    def __init__(self, launches: Iterable[Launch], device: Device) -> None:
        self._device = device
        self._lock = threading.Lock()
        self._constants: list[cl.Buffer] = []  # A kernel does not keep its arguments alive.
        self._uses: dict[int, list[tuple[cl.Kernel, int]]] = defaultdict(list)  # By slot.
        self._bound: dict[int, int] = {}  # The serial of the buffer that each slot's uses now have.
        self._faults: list[str] = []
        self._fault_code: cl.Buffer | None = None  # One more than an index into the above, or zero.
        with driver_errors("prepare its kernels"):
            self._steps = [self._prepare(launch) for launch in launches if all(launch.grid)]

    def __call__(self, blocks: Sequence[Buffer]) -> None:
        queue, enqueue = self._device.queue, cl.enqueue_nd_range_kernel
        shares_memory = self._device.hardware.shares_memory
        with driver_errors("run its kernels"):
            try:
                with self._lock:
                    self._bind(blocks)
                    for kernel, grid, group in self._steps:
                        enqueue(queue, kernel, grid, group)
                    self._raise_fault()
                if shares_memory:
                    for slot in self._uses:
                        blocks[slot].hand_back(queue)
            finally:
                # Call the driver directly: Ctrl-C can stop a Python function before its first line.
                if shares_memory:
                    queue.finish()

    def time_launches(self, blocks: Sequence[Buffer], queue: cl.CommandQueue) -> list[float]:
        """Each launch's seconds by the device's own clock, on a `queue` that has profiling enabled."""
        with driver_errors("time its kernels"), self._lock:
            self._bind(blocks)
            try:
                events = [cl.enqueue_nd_range_kernel(queue, *step) for step in self._steps]
            finally:
                queue.finish()
            return [(event.profile.end - event.profile.start) * 1e-9 for event in events]

    def _bind(self, blocks: Sequence[Buffer]) -> None:
        for slot, uses in self._uses.items():
            buffer = blocks[slot]
            if self._bound.get(slot) != buffer.serial:
                self._bound.pop(slot, None)  # In case of an interruption.
                for kernel, index in uses:
                    kernel.set_arg(index, buffer.memory)
                self._bound[slot] = buffer.serial

    def _raise_fault(self) -> None:
        if self._fault_code is None:
            return
        code = np.zeros(1, np.int32)
        cl.enqueue_copy(self._device.queue, code, self._fault_code)
        if code[0]:
            cl.enqueue_copy(self._device.queue, self._fault_code, np.zeros_like(code))
            raise InputError(self._faults[code[0] - 1])

    def _prepare(self, launch: Launch) -> tuple[cl.Kernel, tuple[int, ...], tuple[int, ...]]:
        kernel = self._device.programs.kernel(launch)
        values = [value for argument in launch.arguments for value in self._values(argument)]
        for index, value in enumerate(values):
            if isinstance(value, int):
                self._uses[value].append((kernel, index))
            else:
                kernel.set_arg(index, value)
        group = launch.group or self._default_group(kernel, len(launch.grid))
        grid = tuple(ceil_div(size, step) * step for size, step in zip(launch.grid, group, strict=True))
        return kernel, grid, group

    def _values(self, argument: Argument) -> Sequence[cl.Buffer | bytes | int | None]:
        """The parameters that `argument` fills. An int stands for the buffer in that slot of a run."""
        match argument:
            case None:
                return [None, struct.pack("q", 0)]
            case Operand(type, _, place, block):
                first = struct.pack("q", place.offset_bytes // type.dtype.itemsize)
                if place.slot != FIXED:
                    return [place.slot, first]
                self._constants.append(block.memory)
                return [block.memory, first]
            case Fault(message):
                self._faults.append(message)
                self._fault_code = self._fault_code or self._table(np.zeros(1, np.int32))
                return [self._fault_code, struct.pack("i", len(self._faults))]
            case np.ndarray():
                return [self._table(argument)]
            case _:
                return [_as_bytes(argument)]

    def _table(self, array: Array) -> cl.Buffer:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self._constants.append(
            cl.Buffer(self._device.queue.context, flags, hostbuf=np.ascontiguousarray(array))
        )
        return self._constants[-1]

    def _default_group(self, kernel: cl.Kernel, rank: int) -> tuple[int, ...]:
        device = self._device.queue.device
        limit = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, device)
        return (min(_GROUP_SIZE, limit), *[1] * (rank - 1))


def _as_bytes(value: np.generic | int | float | tuple[Any, ...]) -> bytes:
    if isinstance(value, np.generic):
        return value.tobytes()
    if isinstance(value, tuple):
        return b"".join(map(_as_bytes, value))
    if isinstance(value, float):
        return np.float32(value).tobytes()
    if not -(2**31) <= value < 2**31:
        raise UnsupportedError(f"cl counts in 32 bits, which a size or step of {value:,} does not fit")
    return struct.pack("i", value)
