"""Runs several kernels, called stages, over a strip of a few rows at a time.

What one stage gives another is never whole: a buffer in each thread's scratch holds only the rows in use, so
they stay in the cache. Threads share the rows of the results. Where stages have tall windows, a strip needs
some rows of the strip before, its halo: a thread keeps those, or computes them if that strip was not its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import FIXED, Array, Operand, TensorType
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import dense_operand
from lanewise_neon._link import Address, Linker, Step, reserve_scratch


class StripStage(NamedTuple):
    height: int
    row_bytes: int | None  # Of its buffer. None if it writes a result, which is a whole tensor.
    sources: Sequence[tuple[int, Array]]
    """Each is an earlier stage's index, and the first row and the end of what each row here reads of it."""


def buffer_address(stage: int, offset_bytes: int = 0) -> Address:
    """Kernels address a stage's buffer as a whole tensor, though only some of its rows exist."""
    return -1 - stage, offset_bytes


def buffer_operand(stage: int, type: TensorType) -> Operand:
    return dense_operand(type, FIXED - 1 - stage)


class Strips(NamedTuple):
    stages: Sequence[StripStage]
    strip_rows: int  # At most, in rows of the tallest result.
    grain: int = 1  # Strips start at multiples of this.

    def scratch_bytes(self, device: Device, stage_bytes: int = 0) -> int:
        """For `Needs`: every thread's buffers, and the `stage_bytes` that its stages use in turn."""
        linker = Linker(device)  # Keeps the tables alive.
        return reserve_scratch(device, linker.scratch_bytes("strips", self._params(linker, stage_bytes)))

    def step(self, steps: Sequence[Step], linker: Linker) -> Step:
        """One step that runs `steps`: one for each stage, whose item of work is a row."""
        params = self._params(linker, max(map(linker.thread_bytes, steps)))
        for at, step in enumerate(steps):
            params.stages[at].function = linker.device.function(step.kernel)
            params.stages[at].params = step.params
        return Step("strips", params, params.height, sum(step.cycles for step in steps), self.grain)

    def _params(self, linker: Linker, stage_bytes: int) -> Any:
        stages = linker.new("strip_stage[]", len(self.stages))
        for stage, (height, row_bytes, sources) in zip(stages, self.stages, strict=True):
            tables = [(at, linker.pointer("span", rows.astype(np.uintp))) for at, rows in sources]
            stage.sources, stage.source_count = linker.new("strip_source[]", tables), len(tables)
            stage.height, stage.is_result, stage.row_bytes = height, row_bytes is None, row_bytes or 0
        return linker.params(
            "strips_params",
            stages=stages,
            stage_count=len(stages),
            height=max((stage.height for stage in stages if stage.is_result), default=0),
            strip_rows=int(self.strip_rows),
            grain=self.grain,
            stage_scratch_bytes=int(stage_bytes),
        )
