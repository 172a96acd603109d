"""From kernels to steps, and from steps to one native call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import lanewise as lw
from lanewise.plugin import FIXED, Array, Block, Call, Kernel, Node, Op, Operand, Task, anchor_of
from lanewise_neon._device import Device
from lanewise_neon._native import ffi, lib

Address: TypeAlias = tuple[int, int]
"""A C `operand`: a slot, and an offset in bytes."""
NULL: Address = (0, 0)
OpT = TypeVar("OpT", bound=Op)

FLOAT_BYTES = 4
_CYCLES_PER_THREAD = 8000  # Waking a worker and moving its data between cores costs about this much.


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, b: int) -> int:
    return -(-a // b) * b


def aligned(size_bytes: int) -> int:
    """Rounded up to whole cache lines. Each part of scratch starts on one."""
    return round_up(size_bytes, 64)


class Step(NamedTuple):
    """One C kernel over `items` of work. The next step starts when all of them are done."""

    kernel: str  # As in `KERNEL(name, ...)`.
    params: Any  # From `Linker.params`.
    items: int
    cycles: int = 0  # A rough cost of the whole step on one core, which decides how many threads share it.
    grain: int = 1  # A range starts at a multiple of this.
    scratch_offset_bytes: int = 0  # The `shared_bytes` of scratch that come before the threads' parts.
    fault: str = "index {index} is out of range for a size of {limit}"  # For `report_bad_index`.


def reserve_scratch(device: Device, thread_bytes: int, shared_bytes: int = 0) -> int:
    """`Needs.scratch_bytes` for `shared_bytes` that all threads use, followed by each thread's own part.

    `thread_bytes` comes from C: it is `device.size("KERNEL_scratch_bytes", ...)`.
    """
    return aligned(shared_bytes) + device.threads * aligned(thread_bytes)


def vector_cycles(device: Device, operations: int) -> int:
    """A `Step`'s cost, at one vector a cycle."""
    return operations // device.constant("lanes")


class NativeKernel(Kernel):
    """A kernel of this backend."""

    label = ""  # How a fault names the node.

    def steps(self, call: Call, linker: Linker) -> Sequence[Step]:
        """The steps for these planned operands, whose strides are now known."""
        raise NotImplementedError


class NodeKernel(NativeKernel, Generic[OpT]):
    """A kernel that keeps its node. Where that is `Fused`, `anchor` and `op` are its leading operator's."""

    def __init__(self, node: Node[Op], device: Device) -> None:
        self.node, self.device = node, device
        self.anchor: Node[OpT] = anchor_of(node)
        self.op = self.anchor.op


class Linker:
    """Makes the C structures of one task, and keeps alive all that they point to."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._slots: dict[int, int] = {}  # Renumbers the plan's slots from 1, with no holes.
        self._kept: list[Any] = []

    def operand(self, operand: Operand | None, offset_bytes: int = 0) -> Address:
        """Where a planned tensor or a packed weight starts. An absent one is NULL."""
        if operand is None:
            return NULL
        slot, start = operand.place.slot, operand.place.offset_bytes
        if slot == FIXED:
            return self.array(operand.block, start + offset_bytes)
        if slot < FIXED:  # A buffer between the stages of a strip: see strips.py.
            return slot - FIXED, start + offset_bytes
        return self._slots.setdefault(slot, len(self._slots) + 1), start + offset_bytes

    def array(self, array: Array, offset_bytes: int = 0) -> Address:
        """Where a contiguous array starts, such as a table that the kernel made."""
        self._kept.append(array)
        return 0, int(ffi.cast("uintptr_t", ffi.from_buffer(array))) + offset_bytes

    def pointer(self, c_type: str, array: Array) -> Any:
        """A C pointer to the items of a contiguous array."""
        self._kept.append(made := ffi.from_buffer(c_type + "[]", array))
        return made

    def params(self, struct: str, /, **fields: Any) -> Any:
        """A pointer to a new C struct. Nested ones are dicts, arrays are lists, and the rest is zero."""
        return self.new(struct + "*", fields)

    def new(self, c_type: str, value: Any) -> Any:
        """Any C object for a struct to point to, such as `new("size_t[]", [1, 2])`."""
        self._kept.append(made := ffi.new(c_type, value))
        return made

    def thread_bytes(self, step: Step) -> int:
        """The scratch that each thread of `step` needs."""
        return aligned(self.device.scratch_bytes(step.kernel, step.params))

    def native_step(self, step: Step, scratch: Operand | None) -> tuple[Any, ...]:
        """The fields of a C `step`."""
        threads = max(1, min(self.device.threads, step.cycles // _CYCLES_PER_THREAD))
        own_bytes = self.thread_bytes(step)
        reserved_bytes = scratch.type.size_bytes if scratch else 0
        shared_bytes = aligned(step.scratch_offset_bytes)
        if shared_bytes + threads * own_bytes > reserved_bytes:
            raise lw.BackendError(f"the kernel {step.kernel} needs more scratch memory than it asked for")
        start = self.operand(scratch, shared_bytes) if own_bytes else NULL
        function = self.device.function(step.kernel)
        return function, step.params, step.items, step.grain, threads, start, own_bytes

    def task(self, steps: Sequence[tuple[Step, Operand | None, str]]) -> Task:
        """One native call for `steps`, each with its call's scratch and its node's label."""
        table = self.new("step[]", [self.native_step(step, scratch) for step, scratch, _ in steps])
        program = self.params("program", steps=table, step_count=len(steps), slot_count=len(self._slots) + 1)
        faults = [(label, step.fault) for step, _, label in steps]

        def run(blocks: Sequence[Block]) -> None:
            """Holds on to the linker, and so to all that `program` points to."""
            bases = [_NO_BASE]
            for slot in self._slots:
                bases.append(_from_buffer(blocks[slot]))
            found = _new(_FAULT)
            if not _run(program, bases, found):
                label, message = faults[found.step]
                cause = message.format(index=found.index, limit=found.limit)
                raise lw.InputError(f"{label}: {cause}" if label else cause)

        return run


# Bound once, because each lookup would show in the time of a small model.
_run, _new, _from_buffer = lib.lw_run, ffi.new, ffi.from_buffer
_NO_BASE, _FAULT = ffi.NULL, ffi.typeof("fault *")


def link(calls: Sequence[Call], device: Device) -> Task:
    linker = Linker(device)
    steps = []
    for call in calls:
        kernel = call.kernel
        assert isinstance(kernel, NativeKernel)
        steps += [(step, call.scratch, kernel.label) for step in kernel.steps(call, linker)]
    return linker.task(steps)


def run_now(device: Device, make_step: Callable[[Linker], Step]) -> None:
    """Run one step, without scratch, on arrays that it names with `linker.array`: to pack weights, say."""
    linker = Linker(device)
    linker.task([(make_step(linker), None, "")])(())
