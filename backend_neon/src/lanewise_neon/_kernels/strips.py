"""Runs several kernels, called stages, over a strip of a few rows at a time.

What one stage gives another is never whole: a buffer in each thread's scratch holds only the rows in use, so
they stay in the cache. Threads share the rows of the results. Where stages have tall windows, a strip needs
some rows of the strip before, its halo: a thread keeps those, or computes them if that strip was not its own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lanewise.plugin import FIXED, Operand, TensorType, max_size
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import dense_operand
from lanewise_neon._link import Address, Linker, Step, reserve_scratch


class RowMap(NamedTuple):
    """Which of an image's `source_height` rows each of the `height` rows of its result reads.

    Row `y` reads from `(y * scale + first) // divisor` up to `(y * scale + end) // divisor`, as far as those
    lie inside the image. Rows are counted on through a batch of such images.
    """

    height: int
    source_height: int
    scale: int
    first: int
    end: int
    divisor: int = 1

    @classmethod
    def covering(cls, height: int, source_height: int) -> RowMap:
        """Each row reads those that it would cover if the source were stretched to `height`."""
        return cls(height, source_height, source_height, 0, source_height + height - 1, height)


class StripStage(NamedTuple):
    height: int
    row_bytes: int | None  # Of its buffer. None if it writes a result, which is a whole tensor.
    sources: Sequence[tuple[int, RowMap]]  # Each has an earlier stage's index.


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
        linker = Linker(device)
        params = self._params(linker, stage_bytes, [{}] * len(self.stages))
        return reserve_scratch(device, linker.scratch_bytes("strips", params))

    def step(self, steps: Sequence[Step], linker: Linker) -> Step:
        """One step that runs `steps`: one for each stage, whose item of work is a row."""
        kernels = [{"function": linker.device.function(step.kernel), "params": step.params} for step in steps]
        params = self._params(linker, max_size(0, *map(linker.thread_bytes, steps)), kernels)
        return Step("strips", params, self._height, sum(step.cycles for step in steps), self.grain)

    @property
    def _height(self) -> int:
        return max_size(0, *(stage.height for stage in self.stages if stage.row_bytes is None))

    def _params(self, linker: Linker, stage_bytes: int, kernels: Sequence[Mapping[str, object]]) -> Any:
        stages = [
            {
                **kernel,
                "sources": linker.new("strip_source[]", list(sources)),
                "source_count": len(sources),
                "height": height,
                "is_result": row_bytes is None,
                "row_bytes": 0 if row_bytes is None else row_bytes,
            }
            for (height, row_bytes, sources), kernel in zip(self.stages, kernels, strict=True)
        ]
        return linker.params(
            "strips_params",
            stages=linker.new("strip_stage[]", stages),
            stage_count=len(stages),
            height=self._height,
            strip_rows=self.strip_rows,
            stage_scratch_bytes=stage_bytes,
        )
