"""One stage of an image pipeline: a C function of tiles, with access windows that say what it touches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import PaddedLayout, Window
from lanewise_neon._kernels.vision.planes import Placed, Plane, PlaneAccess
from lanewise_neon._link import Linker, Step
from lanewise_neon._native import ffi


class ImageStage(NamedTuple):
    name: str  # As in `STAGE(name, struct)`.
    struct: str
    fields: Mapping[str, Any]  # Arrays among them become pointers.
    inputs: Sequence[PlaneAccess]
    outputs: Sequence[PlaneAccess]  # All of one height.
    window: Window  # The rows and the steps at which it runs.
    cycles: int
    in_place: bool = False  # Whether its output may lie on an input that it reads in step.

    @property
    def accesses(self) -> list[PlaneAccess]:
        return [*self.inputs, *self.outputs]

    @property
    def height(self) -> int:
        return self.outputs[0].plane.height

    @property
    def is_table(self) -> bool:
        return self.outputs[0].plane.is_table

    @property
    def follows_strips(self) -> bool:
        """Whether it must wait for all the rows of an input."""
        return any(each.plane.is_kept for each in self.inputs)

    def step(self, linker: Linker, placed: Mapping[Plane, Placed]) -> Step:
        """With nothing `placed`, it has no interior, and serves only to size scratch."""
        step, interior = self.window.x.step, self.window
        for plane, window, *_ in (it for it in self.accesses if placed and not it.is_anywhere):
            layout = PaddedLayout((plane.height, plane.row_bytes), 1, placed[plane].padding, resizable=False)
            interior = window.shrink_window(interior, layout)
        inputs, outputs = (
            linker.new("image_access[]", [it.fields(placed.get(it.plane, Placed()), step) for it in accesses])
            for accesses in (self.inputs, self.outputs)
        )
        own = linker.params(self.struct, **_with_pointers(self.fields, linker)) if self.struct else ffi.NULL
        params = linker.params(
            "image_stage_params",
            function=ffi.cast("stage_function", linker.device.function(f"image_{self.name}")),
            params=own,
            scratch_bytes=linker.device.size_function(f"image_{self.name}_scratch_bytes"),
            step=step,
            steps=self.window.x.iterations,
            input_count=len(self.inputs),
            output_count=len(self.outputs),
            inputs=inputs,
            outputs=outputs,
            interior_rows=(interior.y.start, interior.y.end),
            interior_steps=(interior.x.start // step, interior.x.end // step),
        )
        return Step("image_stage", params, self.height, self.cycles)


def _with_pointers(fields: Mapping[str, Any], linker: Linker) -> dict[str, Any]:
    def native(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return ffi.cast("void *", linker.pointer("char", np.ascontiguousarray(item)))
        return _with_pointers(item, linker) if isinstance(item, Mapping) else item

    return {name: native(item) for name, item in fields.items()}
