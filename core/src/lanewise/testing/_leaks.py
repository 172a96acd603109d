"""Checks that memory stops growing when a call, a model or a block is repeated."""

from __future__ import annotations

import ctypes
import gc
import inspect
import logging
import sys
import tracemalloc
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import NamedTuple
from unittest import mock

from lanewise._api.host import HostManager
from lanewise._api.memory import MemoryManager
from lanewise.testing._samples import Sample, run


class _Repetition(NamedTuple):
    """Something to repeat in rounds. Two rounds in a row that keep nothing show that it has no leak."""

    name: str
    in_a_round: int
    allowed_bytes: int  # Of Python's memory, for each repetition.


_CALL = _Repetition("call", 16, 16)
_MODEL = _Repetition("model that is compiled, run and dropped", 2, 256)
_BLOCK = _Repetition("block that is acquired and released", 16, 16)

_MAX_ROUNDS = 150  # Enough to fill any usual bounded cache, which looks like a leak until it is full.
_MAX_GROWTH_BYTES = 64 << 20
_MALLOC_SLACK = 32  # Drivers have threads and pools of their own, so malloc's figure is this much less exact.
_BLOCK_BYTES, _BLOCKS_TO_FILL_A_DEVICE = 1 << 20, 1024


def check_leaks(sample: Sample) -> bool:
    kit, inputs = sample.kit, sample.inputs
    model = kit.compile(sample.program)
    run(model, inputs)  # The first imports and compiles things, which is slow while memory is traced.
    with _Meter(kit.managers).watching() as meter:
        # New arrays, since to hold on to those of the caller is a leak too.
        meter.check(_CALL, lambda: run(model, [array.copy() for array in inputs]))
        meter.check(_MODEL, lambda: run(kit.compile(sample.program), inputs))
    return True


def check_blocks(manager: MemoryManager) -> None:
    def cycle() -> None:
        manager.release(manager.acquire(_BLOCK_BYTES))

    with _Meter([]).watching() as meter:
        meter.check(_BLOCK, cycle)
    for count in range(_BLOCKS_TO_FILL_A_DEVICE):  # The host cannot see a real device's memory grow.
        try:
            cycle()
        except Exception as error:
            error.add_note(
                f"Over {count} blocks of 1 MB were acquired and released before. Does release free them?"
            )
            raise


class _Usage(NamedTuple):
    python_bytes: int  # NumPy's arrays included.
    malloc_bytes: int
    blocks: int


class _Meter:
    def __init__(self, managers: Sequence[MemoryManager]) -> None:
        # Each model opens the device again, and may get new managers, so their classes are watched.
        self._manager_types = {type(manager) for manager in managers} - {HostManager}
        self._blocks = 0

    @contextmanager
    def watching(self) -> Iterator[_Meter]:
        with ExitStack() as stack:
            for manager_type in self._manager_types:
                for name, change in ("acquire", 1), ("release", -1):
                    counted = self._counting(inspect.getattr_static(manager_type, name), change)
                    stack.enter_context(mock.patch.object(manager_type, name, counted))
            # pytest keeps every warning and log record.
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            stack.callback(logging.disable, logging.root.manager.disable)
            logging.disable()
            gc.freeze()  # Each collection then looks only at new objects.
            stack.callback(gc.unfreeze)
            if not tracemalloc.is_tracing():
                tracemalloc.start()
                stack.callback(tracemalloc.stop)
            yield self

    def check(self, repetition: _Repetition, do: Callable[[], object]) -> None:
        allowed_bytes = repetition.allowed_bytes * repetition.in_a_round
        allowed = _Usage(allowed_bytes, _MALLOC_SLACK * allowed_bytes, 0)
        first = last = self._usage()
        level_rounds = count = 0
        while count < _MAX_ROUNDS * repetition.in_a_round and max(_growth(first, last)) < _MAX_GROWTH_BYTES:
            for _ in range(repetition.in_a_round):
                do()
            count += repetition.in_a_round
            before, last = last, self._usage()
            is_level = all(grown <= most for grown, most in zip(_growth(before, last), allowed, strict=True))
            level_rounds = level_rounds + 1 if is_level else 0
            if level_rounds == 2:
                return
            if count == repetition.in_a_round:
                first = last  # The first round may set things up.
        raise AssertionError(_complaint(repetition, _growth(first, last), count - repetition.in_a_round))

    def _usage(self) -> _Usage:
        gc.collect()
        # Python caches the names of attributes that C code looks up, which would look like a slow leak.
        sys._clear_type_cache()
        return _Usage(tracemalloc.get_traced_memory()[0], _malloc_meter()(), self._blocks)

    def _counting(self, method: Callable[..., object], change: int) -> Callable[..., object]:
        def counted(manager: MemoryManager, *arguments: object, **keywords: object) -> object:
            bound = method.__get__(manager) if hasattr(method, "__get__") else method  # As Python binds it.
            result = bound(*arguments, **keywords)
            self._blocks += change
            return result

        return counted


def _growth(before: _Usage, after: _Usage) -> _Usage:
    return _Usage(*(new - old for old, new in zip(before, after, strict=True)))


def _complaint(repetition: _Repetition, growth: _Usage, count: int) -> str:
    lines = [f"Memory leaks with each {repetition.name}. After {count} of them, it still grows:"]
    if growth.blocks > 0:
        lines.append(f"{growth.blocks} blocks were acquired from its memory manager, and never released.")
    if growth.python_bytes > repetition.allowed_bytes * count:
        place = tracemalloc.take_snapshot().statistics("lineno")[0].traceback
        lines.append(f"Python holds {growth.python_bytes // count:,} more bytes for each, most from {place}.")
    if growth.malloc_bytes > _MALLOC_SLACK * repetition.allowed_bytes * count:
        lines.append(f"malloc holds {growth.malloc_bytes // count:,} more bytes for each.")
    return "\n".join([*lines, "Free what a kernel holds in its `release`, and give any cache a bound."])


class _MallocInfo(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in _NAMES.split()]


@cache
def _malloc_meter() -> Callable[[], int]:
    """A function that gives the bytes which malloc has handed out. Only glibc 2.33 and later can say."""
    mallinfo2 = getattr(ctypes.CDLL(None), "mallinfo2", None) if sys.platform == "linux" else None
    if mallinfo2 is None:
        return lambda: 0
    mallinfo2.restype = _MallocInfo

    def in_use() -> int:
        info = mallinfo2()
        return int(info.uordblks + info.hblkhd)  # In the heaps, and in mappings of their own.

    return in_use
