"""Linked steps as Python calls them: one native call for a task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import lanewise as lw
from lanewise.plugin import CURRENT_STOP, Array, BindableTask, Block, Task
from lanewise_neon._native import ffi, lib
from lanewise_neon._signals import handlers_exception
from lanewise_neon._structs import Image

# Bound once, because each lookup would show in the time of a small model.
_run, _unpack, _new, _from_buffer = lib.lw_run, lib.lw_unpack_task, ffi.new, ffi.from_buffer
_new_uncleared = ffi.new_allocator(should_clear_after_alloc=False)
_current_stop, _NULL = CURRENT_STOP.get, ffi.NULL
_TASKS, _TASK_BYTES, _FLAG = ffi.typeof("task[]"), ffi.sizeof("task"), ffi.typeof("uint8_t[]")
_PROGRAM, _REGISTERS = ffi.typeof("program *"), ffi.typeof("int64_t[]")


def flag_of(stop: lw.Stop) -> Any:
    """The byte that C reads between steps."""
    return _from_buffer(_FLAG, stop.flag)


class Runner(NamedTuple):
    """What a C `task` needs from Python, at any shapes."""

    slots: Sequence[int]  # The plan's slot for each of the task's own, from 1.
    labels: Sequence[tuple[str, str, str]]  # For each step: its kernel, its node, and its fault's message.
    kept: object  # The arrays that its structs point to.

    def task(self, native: Any, sized_steps: int, owner: object) -> Task:
        """`sized_steps` is what `lw_size_scratch` gave. `owner` holds the structs."""
        if sized_steps < len(self.labels):
            kernel = self.labels[sized_steps][0]
            raise lw.BackendError(f"the kernel {kernel} needs more scratch memory than it asked for")
        return NativeTask(ffi.cast(_PROGRAM, native), self, owner)

    def error(self) -> BaseException:
        """Why the run that this thread has just made ended early."""
        failure = lib.lw_last_failure()
        if failure.cause == lib.ENDED_BY_SIGNAL:
            return handlers_exception()
        if failure.cause == lib.ENDED_BY_STOP:
            return lw.StoppedError()
        fault = failure.found
        _, label, message = self.labels[fault.step]
        cause = message.format(index=fault.index, limit=fault.limit)
        return lw.InputError(f"{label}: {cause}" if label else cause)


class NativeTask(BindableTask):
    __slots__ = ("_owner", "_slots", "program", "runner")

    def __init__(self, program: Any, runner: Runner, owner: object) -> None:
        self.program, self.runner, self._slots, self._owner = program, runner, runner.slots, owner

    def __call__(self, blocks: Sequence[Block], /) -> None:
        bases = [_NULL]
        for slot in self._slots:
            bases.append(_from_buffer(blocks[slot]))
        stop = _current_stop()
        if not _run(self.program, bases, _NULL if stop is None else flag_of(stop)):
            raise self.runner.error()

    def bind(self, blocks: Sequence[Block]) -> Callable[[], None]:
        buffers = [_from_buffer(blocks[slot]) for slot in self._slots]
        program, bases = self.program, _new("void *[]", [_NULL, *buffers])

        def run(_kept: object = buffers) -> None:
            if not _run(program, bases, _NULL):  # Under a `Stop`, core calls the task itself.
                raise self.runner.error()

        return run


class NativeTemplate:
    """A `TaskTemplate`."""

    def __init__(self, image: Image, runner: Runner) -> None:
        self.image = image  # Of a C `task`.
        self.runner = runner

    def __call__(self, registers: Array) -> Task:
        image = self.image
        copy = _new_uncleared(_TASKS, -(-image.size_bytes // _TASK_BYTES))
        return self.runner.task(copy, _unpack(image.native, _from_buffer(_REGISTERS, registers), copy), copy)
