"""Runs several kernels, called stages, over a strip of a few rows at a time.

What one stage gives another then stays in the cache. Layers of a network and image pipelines both run so.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lanewise.plugin import HOST, Array, Operand, Place, TensorType, dense_strides
from lanewise_neon._device import Device
from lanewise_neon._link import Linker, Step, local_slot, reserve_scratch
from lanewise_neon._native import ffi


class StripStage(NamedTuple):
    height: int
    row_bytes: int | None  # Of its buffer. None if it writes a result, which is a whole tensor.
    sources: Sequence[tuple[int, Array]]
    """Each is an earlier stage's index, and the first row and the end of what each row here reads of it."""


def buffer_operand(stage: int, type: TensorType) -> Operand:
    """What a stage writes, for kernels to address as a whole tensor, though only some of its rows exist."""
    return Operand(type, HOST, Place(local_slot(stage), 0, dense_strides(type.sizes)))


class Strips:
    """Stages cut into strips of up to `strip_rows` rows of the results. Each starts at a multiple of `grain`.

    Threads share the rows. Each thread computes for itself the halo of its first strip: the rows above it
    that stages with tall windows read. Later strips keep the halo from the one before.
    """

    def __init__(self, stages: Sequence[StripStage], strip_rows: int, grain: int = 1) -> None:
        self._stages, self._strip_rows, self._grain = stages, strip_rows, grain
        self._height = max((stage.height for stage in stages if stage.row_bytes is None), default=1)
        self._buffers = [
            {"is_result": True} if row_bytes is None else {"buffer_rows": rows, "row_bytes": row_bytes}
            for (_, row_bytes, _), rows in zip(stages, self._max_rows_needed(), strict=True)
        ]

    def _max_rows_needed(self) -> list[int]:
        """For each stage, the most rows that any strip needs of it, working back from the results."""
        starts = np.arange(0, self._height, self._grain)
        strips = np.minimum([starts, starts + self._strip_rows], self._height)
        needed = [
            strips * height // self._height if row_bytes is None else np.tile([[height], [0]], len(starts))
            for height, row_bytes, _ in self._stages
        ]
        for stage, (first, end) in zip(self._stages[::-1], needed[::-1], strict=True):
            (live,) = np.nonzero(first < end)
            for source, rows in stage.sources:
                top, bottom = needed[source]
                top[live] = np.minimum(top[live], rows[first[live], 0])
                bottom[live] = np.maximum(bottom[live], rows[end[live] - 1, 1])
        return [int((end - first).max(initial=0)) for first, end in needed]

    def scratch_bytes(self, device: Device, stage_bytes: int = 0) -> int:
        """For `Needs`: every thread's buffers, and the `stage_bytes` that its stages use in turn."""
        stages = ffi.new("strip_stage[]", self._buffers)
        return reserve_scratch(
            device, "strips", stages=stages, stage_count=len(stages), stage_scratch_bytes=stage_bytes
        )

    def step(self, steps: Sequence[Step], linker: Linker) -> Step:
        """One step that runs `steps`: one for each stage, whose item of work is a row."""
        stages = linker.new("strip_stage[]", self._buffers)
        for native, stage, step in zip(stages, self._stages, steps, strict=True):
            sources = [(at, linker.pointer("span", rows.astype(np.uintp))) for at, rows in stage.sources]
            native.function, native.params = linker.device.function(step.kernel), step.params
            native.sources, native.source_count = linker.new("strip_source[]", sources), len(sources)
            native.height = stage.height
        params = linker.params(
            "strips_params",
            stages=stages,
            stage_count=len(stages),
            height=self._height,
            strip_rows=self._strip_rows,
            stage_scratch_bytes=max(map(linker.thread_scratch_bytes, steps)),
        )
        return Step("strips", params, self._height, sum(step.cycles for step in steps), self._grain)
