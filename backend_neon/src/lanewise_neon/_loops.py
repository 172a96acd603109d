"""Runs the turns of loops in C: see csrc/runtime/loop.c."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.plugin import (
    CURRENT_STOP,
    Array,
    DType,
    InnerLoop,
    LoopPlan,
    LoopStage,
    LoopState,
    StageTemplate,
    Turns,
)
from lanewise_neon._native import ffi, lib
from lanewise_neon._signals import handlers_exception
from lanewise_neon._structs import Structs
from lanewise_neon._tape import NativeTape
from lanewise_neon._tasks import NativeTemplate, flag_of

_VALUES, _PROGRESS = ffi.typeof("loop_value[]"), ffi.typeof("loop_progress *")


class _Unsuited(Exception):
    """A plan has a part that C cannot run."""


def link_loop(plan: LoopPlan) -> NativeLoop | None:
    try:
        return NativeLoop(plan)
    except _Unsuited:
        return None


class NativeLoop:
    """A `LoopDriver`."""

    def __init__(self, plan: LoopPlan) -> None:
        self._plan = plan  # It keeps the tapes, the images and the constants alive.
        self._new = Structs(pins=True).new
        self._templates = self._max_values = self._max_numbers = 0
        stages = self._new("loop_stage[]", [self._stage(stage) for stage in plan.stages])
        most = self._max_values, self._max_numbers
        self._native = self._new(
            "loop_plan *", (plan.body, stages, self._templates, *most, plan.max_inner_turns)
        )

    def __call__(self, state: LoopState) -> Turns | None:
        body, arrays = self._plan.body, list(state.values)
        for at in range(body.carried, body.carried + body.sliced):
            arrays[at] = arrays[at][state.turn, ...]
        try:
            values = ffi.new(_VALUES, [_value(array) for array in arrays])
        except _Unsuited:
            return None
        stacks = ffi.new(_VALUES, body.scanned)
        progress = ffi.new(_PROGRESS, (state.turn, state.end, state.is_certain, True, values, stacks))
        arena_bytes = state.arena_sizes[0]
        arena = ffi.from_buffer(state.arenas[0]) if arena_bytes else ffi.NULL
        flag = flag_of(stop) if (stop := CURRENT_STOP.get()) else ffi.NULL
        spare_bytes = state.spare_bytes // 2  # The other half is for the copies of the results.
        try:
            went_on = lib.lw_turn(self._native, progress, arena, arena_bytes, spare_bytes, flag)
            # After a fault or a stop, core takes the next turn, and raises.
            if not went_on and lib.lw_last_failure().cause == lib.ENDED_BY_SIGNAL:
                raise handlers_exception()
            if progress.turn == state.turn:
                return None
            results = list(map(_array, [*values[0 : body.carried], *stacks], self._plan.result_dtypes))
        finally:
            lib.lw_release(progress.memory)
        done = progress.turn - state.turn
        return Turns(done, progress.goes_on, results[: body.carried], results[body.carried :])

    def _stage(self, stage: LoopStage) -> dict[str, Any]:
        self._max_values = max(self._max_values, stage.inputs)
        return {
            "keyed": self._indices(stage.keyed),
            "templates": self._new("stage_template[]", [self._template(stage, it) for it in stage.templates]),
            "input_count": stage.inputs,
            "keyed_count": len(stage.keyed),
            "template_count": len(stage.templates),
        }

    def _template(self, stage: LoopStage, template: StageTemplate) -> dict[str, Any]:
        tape, task, outputs, loops = template.replay, template.task, template.outputs, template.loops
        if not isinstance(tape, NativeTape) or any(rank > lib.MAX_LOOP_RANK for rank, _ in outputs):
            raise _Unsuited
        assert task is None or isinstance(task, NativeTemplate)
        results = sum(loop.body.carried + loop.body.scanned for loop in loops)
        self._max_values = max(self._max_values, stage.inputs + len(outputs) + results)
        self._max_numbers = max(self._max_numbers, tape.native.input_count)
        self._templates += 1
        return {
            "number": self._templates - 1,
            "recorded": tape.native,
            "task": task.image.native if task else ffi.NULL,
            "slots": self._indices(task.runner.slots if task else ()),
            "outputs": self._new("stage_output[]", [(rank, dtype.itemsize) for rank, dtype in outputs]),
            "loops": self._new("inner_loop[]", [self._inner_loop(loop) for loop in loops]),
            "output_count": len(outputs),
            "loop_count": len(loops),
            "sizes_register": template.sizes_register,
            "rest": lib.NO_INDEX if template.rest is None else template.rest,
            "carried": self._indices(template.carried),
        }

    def _inner_loop(self, loop: InnerLoop) -> tuple[Any, ...]:
        return loop.body, self._new("loop_input[]", [self._input(it) for it in loop.inputs])

    def _input(self, source: int | Array | None) -> tuple[int, Any]:
        if isinstance(source, int):
            return source, ffi.NULL
        return lib.NO_INDEX, ffi.NULL if source is None else self._new("loop_value *", _value(source))

    def _indices(self, indices: Sequence[int]) -> Any:
        return self._new("size_t[]", list(indices))


def _value(array: Array) -> tuple[Any, ...]:
    """The fields of a C `loop_value`."""
    if array.ndim > lib.MAX_LOOP_RANK:
        raise _Unsuited
    return ffi.from_buffer(array), array.nbytes, array.ndim, array.shape


def _array(value: Any, dtype: DType) -> Array:
    array = np.empty(ffi.unpack(value.shape, value.rank), dtype)
    ffi.memmove(ffi.from_buffer(array), value.data, value.size_bytes)
    return array
