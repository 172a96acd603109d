"""A run of launches whose arguments are bound ahead, so that running only enqueues.

For a template, the arguments and grids that hold traced sizes are set again when a call has other shapes.
"""

from __future__ import annotations

import struct
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from lanewise import InputError
from lanewise.plugin import FIXED, Array, Operand, Tape, TracedSize
from lanewise_cl._arguments import as_bytes, as_long, as_struct
from lanewise_cl._device import Device
from lanewise_cl._driver import driver_errors
from lanewise_cl._launch import Argument, Derived, Fault, Launch, ceil_div
from lanewise_cl._memory import Buffer
from lanewise_cl._steps import Steps


@dataclass
class _Patch:
    """Parameters of a kernel, from `first` on, that follow from traced sizes."""

    kernel: cl.Kernel
    first: int
    make: Callable[..., Sequence[Argument]]
    registers: list[int]
    sizes: list[int] = field(default_factory=list)  # The sizes that `values` were made for.
    values: Sequence[cl.Buffer | bytes] = ()


class _Segment(NamedTuple):
    """A segment of the block that a run has in a slot."""

    slot: int
    number: int


class _Use(NamedTuple):
    """A parameter that takes a segment of some slot's block."""

    kernel: cl.Kernel
    parameter: int
    segment: int


class LaunchTask:
    """Threads only take turns to enqueue: the driver copies a kernel's arguments at that moment.

    A driver keeps its own memory alive for queued kernels, but not the host's. So on a device that shares
    memory a call leaves no kernel queued, however it ends, and anything may be freed or reused afterwards.
    """

    def __init__(
        self,
        launches: Iterable[Launch],
        device: Device,
        tape: Tape | None = None,
        outputs: Iterable[Operand] = (),
    ) -> None:
        """`outputs` are what the launches write."""
        self._written = {operand.place.slot for operand in outputs}
        self._device, self._tape = device, tape
        self._patches: list[_Patch] = []
        self._grids: list[tuple[int, list[int]]] = []  # A step's index, and the registers of its traced grid.
        self._registers: Array | None = None  # Those that the patches and the grids now follow.
        self._lock = threading.Lock()
        self._constants: list[object] = []  # A kernel does not keep its arguments alive.
        self._uses: dict[int, list[_Use]] = defaultdict(list)  # By slot.
        self._bound: dict[int, int] = {}  # The serial of the buffer that each slot's uses now have.
        self._faults: list[Fault] = []
        self._fault_code: cl.Buffer | None = None  # One more than an index into the above, or zero.
        # The gain is known only for a device with memory of its own.
        self._steps = Steps(device.queue, without_events=not device.hardware.shares_memory)
        with driver_errors("prepare its kernels"):
            for launch in launches:
                if all(launch.grid):
                    self._prepare(launch)

    def __call__(self, blocks: Sequence[Buffer], registers: Array | None = None) -> None:
        queue, shares_memory = self._device.queue, self._device.hardware.shares_memory
        with driver_errors("run its kernels"):
            try:
                with self._lock:
                    self._bind(blocks)
                    if registers is not None and registers is not self._registers:
                        self._resize(registers)
                    self._steps.enqueue()
                    self._raise_fault()
                if shares_memory:
                    for slot in self._written:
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
                events = self._steps.enqueue_with_events(queue)
            finally:
                queue.finish()
            return [(event.profile.end - event.profile.start) * 1e-9 for event in events]

    def _bind(self, blocks: Sequence[Buffer]) -> None:
        for slot, uses in self._uses.items():
            buffer = blocks[slot]
            if self._bound.get(slot) != buffer.serial:
                self._bound.pop(slot, None)  # In case of an interruption.
                for kernel, index, segment in uses:
                    kernel.set_arg(index, buffer.segment(segment))
                self._bound[slot] = buffer.serial

    def _resize(self, registers: Array) -> None:
        self._registers, numbers = None, registers.tolist()  # In case of an interruption.
        for patch in self._patches:
            sizes = [numbers[at] for at in patch.registers]
            if sizes != patch.sizes:
                patch.sizes, patch.values = [], self._made(patch.make, sizes)
                for index, value in enumerate(patch.values, patch.first):
                    patch.kernel.set_arg(index, value)
                patch.sizes = sizes
        for index, grid in self._grids:
            self._steps.resize(index, tuple([numbers[at] for at in grid]))
        self._registers = registers

    def _raise_fault(self) -> None:
        if self._fault_code is None:
            return
        code = np.zeros(1, np.int32)
        cl.enqueue_copy(self._device.queue, code, self._fault_code)
        if code[0]:
            cl.enqueue_copy(self._device.queue, self._fault_code, np.zeros_like(code))
            message, size = self._faults[code[0] - 1]
            size = size if self._registers is None else self._registers[size]
            raise InputError(message.replace("{size}", str(size)))

    def _prepare(self, launch: Launch) -> None:
        launch, kernel, group = self._device.programs.fitted(launch)
        index = 0
        for value in (value for argument in launch.arguments for value in self._values(argument)):
            index += self._set(kernel, index, value)
        grid = [ceil_div(size, step) * step for size, step in zip(launch.grid, group, strict=True)]
        step = self._steps.append(kernel, tuple(map(self._at_hand, grid)), group)
        if self._tape and TracedSize in map(type, grid):
            self._grids.append((step, list(map(self._tape.register, grid))))

    def _set(
        self, kernel: cl.Kernel, first: int, value: cl.Buffer | bytes | _Segment | Derived | None
    ) -> int:
        """Set the parameters that `value` fills, or note that a run must. Returns how many they are."""
        if isinstance(value, _Segment):
            self._uses[value.slot].append(_Use(kernel, first, value.number))
            return 1
        made: Sequence[cl.Buffer | bytes | None]
        if isinstance(value, Derived):
            made = self._made(value.make, list(map(self._at_hand, value.sizes)))
            if self._tape and TracedSize in map(type, value.sizes):
                registers = list(map(self._tape.register, value.sizes))
                self._patches.append(_Patch(kernel, first, value.make, registers))
        else:
            made = [value]
        self._constants += made
        for index, each in enumerate(made, first):
            kernel.set_arg(index, each)
        return len(made)

    def _values(self, argument: Argument) -> Sequence[cl.Buffer | bytes | _Segment | Derived | None]:
        """The parameters that `argument` fills."""
        match argument:
            case None:
                return [None, struct.pack("q", 0)]
            case Operand(type, _, place, block):
                number, offset_bytes = self._device.factory.manager.locate(place.offset_bytes)
                memory = block.segment(number) if place.slot == FIXED else _Segment(place.slot, number)
                return [memory, as_long(offset_bytes // type.dtype.itemsize)]
            case Fault(message, size):
                self._faults.append(Fault(message, self._tape.register(size) if self._tape else int(size)))
                self._fault_code = self._fault_code or self._table(np.zeros(1, np.int32))
                return [self._fault_code, struct.pack("i", len(self._faults))]
            case Derived():
                return [argument]
            case np.ndarray():
                return [self._table(argument)]
            case _:
                return [as_struct(argument)]

    def _made(self, make: Callable[..., Sequence[Argument]], sizes: Sequence[int]) -> list[cl.Buffer | bytes]:
        return [self._table(it) if isinstance(it, np.ndarray) else as_bytes(it) for it in make(*sizes)]

    def _at_hand(self, size: Any) -> int:
        """A size at the shapes that are being planned. A traced one is patched before any launch reads it."""
        return size.value if self._tape and type(size) is TracedSize else int(size)

    def _table(self, array: Array) -> cl.Buffer:
        flags = self._device.factory.manager.flags | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self._device.queue.context, flags, hostbuf=np.ascontiguousarray(array))
