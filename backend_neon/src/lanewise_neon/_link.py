"""From kernels to steps, and from steps to one native call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import Context
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from lanewise.plugin import (
    FIXED,
    Array,
    Call,
    Kernel,
    Node,
    Op,
    Operand,
    Tape,
    Task,
    TaskTemplate,
    anchor_of,
    max_size,
    min_size,
)
from lanewise_neon._device import Device
from lanewise_neon._native import ffi, lib
from lanewise_neon._structs import Structs
from lanewise_neon._tasks import NativeTemplate, Runner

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


def is_less(a: int, b: int) -> int:
    """1 or 0, by arithmetic. Unlike `<`, it adds no guard to a template."""
    return min_size(max_size(b - a, 0), 1)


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


PlannedStep: TypeAlias = tuple[Step, Operand | None, str]
"""A step, with its call's scratch and its node's label."""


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


class Linker(Structs):
    """Makes the C structures of one task, and keeps alive all that they point to."""

    def __init__(self, device: Device, *, pins: bool = False) -> None:
        super().__init__(pins=pins)
        self.device = device
        self._slots: dict[int, int] = {}  # Renumbers the plan's slots from 1, with no holes.
        self._kept: list[Any] = [device.placement.native]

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

    def scratch_bytes(self, kernel: str, params: Any) -> int:
        """What each thread of a kernel needs, given its whole struct."""
        function = self.device.size_function(f"{kernel}_scratch_bytes")
        return self.size(function, params) if function else 0

    def thread_bytes(self, step: Step) -> int:
        """The scratch that each thread of `step` needs."""
        return aligned(self.scratch_bytes(step.kernel, step.params))

    def native_step(self, step: Step, scratch: Operand | None) -> tuple[Any, ...]:
        """The fields of a C `step`, up to the size of its scratch, which C fills in."""
        threads = self.device.threads
        threads = (
            threads if threads == 1 else max_size(1, min_size(threads, step.cycles // _CYCLES_PER_THREAD))
        )
        start = self.operand(scratch, aligned(step.scratch_offset_bytes))
        cycles = step.cycles if self.device.threads > 1 else 0  # Spares a template the arithmetic.
        return self.device.function(step.kernel), step.params, step.items, step.grain, threads, cycles, start

    def task(self, steps: Sequence[PlannedStep]) -> Task:
        """One native call for `steps`."""
        task = self._native_task(steps)
        return self._runner(steps).task(task, lib.lw_size_scratch(task), self)

    def template(self, steps: Sequence[PlannedStep], tape: Tape) -> TaskTemplate:
        """`task`, for traced sizes. Each task gets a copy of the structs, so threads may run other shapes."""
        image = self.image(self._native_task(steps), tape.register)
        return NativeTemplate(image, self._runner(steps))

    def _runner(self, steps: Sequence[PlannedStep]) -> Runner:
        labels = [(step.kernel, label, step.fault) for step, _, label in steps]
        return Runner(tuple(self._slots), labels, self._kept)

    def _native_task(self, steps: Sequence[PlannedStep]) -> Any:
        table = self.new("step[]", [self.native_step(step, scratch) for step, scratch, _ in steps])
        rooms = [
            (
                self.device.size_function(f"{step.kernel}_scratch_bytes"),
                max_size(scratch.type.size_bytes - aligned(step.scratch_offset_bytes), 0) if scratch else 0,
            )
            for step, scratch, _ in steps
        ]
        program = {
            "steps": table,
            "step_count": len(steps),
            "slot_count": len(self._slots) + 1,
            "placement": self.device.placement.native,
        }
        return self.params("task", program=program, rooms=self.new("scratch_room[]", rooms))


def link(calls: Sequence[Call], device: Device) -> Task:
    linker = Linker(device, pins=True)
    return linker.task(_steps_of(calls, linker))


def link_template(calls: Sequence[Call], tape: Tape, device: Device) -> TaskTemplate:
    linker = Linker(device)
    return linker.template(_steps_of(calls, linker, tape), tape)


def _steps_of(calls: Sequence[Call], linker: Linker, tape: Tape | None = None) -> list[PlannedStep]:
    steps = []
    for call in calls:
        kernel = call.kernel
        assert isinstance(kernel, NativeKernel)
        if tape is not None:
            tape.subject = kernel.label
        steps += [(step, call.scratch, kernel.label) for step in kernel.steps(call, linker)]
    return steps


def run_now(device: Device, make_step: Callable[[Linker], Step]) -> None:
    """Run one step, without scratch, on arrays that it names with `linker.array`: to pack weights, say."""
    linker = Linker(device, pins=True)
    task = linker.task([(make_step(linker), None, "")])
    Context().run(task, ())  # Outside any `Stop`, which must not look like a failure to plan.
