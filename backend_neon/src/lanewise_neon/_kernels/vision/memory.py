"""Where an image pipeline puts the planes that are not tensors."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.plugin import BorderSize, Operand, PaddedLayout
from lanewise_neon._kernels.strips import StripStage, buffer_address
from lanewise_neon._kernels.vision.image_stage import ImageStage
from lanewise_neon._kernels.vision.planes import Placed, Plane
from lanewise_neon._link import Linker, aligned


class PipelineMemory:
    """A stage's outputs lie side by side in the rows of its buffer. Kept planes come first in scratch."""

    def __init__(self, in_strips: Sequence[ImageStage], planes: Sequence[Plane]) -> None:
        self._writers = {each.plane: at for at, stage in enumerate(in_strips) for each in stage.outputs}
        self._layouts = _buffer_layouts(in_strips)
        self._buffers: dict[Plane, Placed] = {}
        self.strip_stages = [self._strip_stage(stage) for stage in in_strips]
        self._kept_offsets: dict[Plane, int] = {}
        self.kept_bytes = 0
        for plane in (each for each in planes if each.is_kept):
            self._kept_offsets[plane] = self.kept_bytes
            self.kept_bytes += aligned(plane.height * plane.row_bytes)

    def place(self, plane: Plane, scratch: Operand | None, linker: Linker) -> Placed:
        if plane.is_kept:
            return Placed(linker.operand(scratch, self._kept_offsets[plane]), plane.row_bytes)
        return self._buffers[plane]

    def _strip_stage(self, stage: ImageStage) -> StripStage:
        """Also places the stage's buffers."""
        layouts = {it.plane: self._layouts[it.plane] for it in stage.outputs if it.plane.is_buffer}
        row_bytes, offset = sum(layout.strides[0] for layout in layouts.values()), 0
        for plane, layout in layouts.items():
            start = buffer_address(self._writers[plane], offset + layout.first_offset_bytes)
            self._buffers[plane] = Placed(start, 0 if plane.is_table else row_bytes, layout.padding)
            offset += layout.strides[0]
        buffered = (each for each in stage.inputs if each.plane.is_buffer)
        sources = [(self._writers[each.plane], each.rows_read(stage.height)) for each in buffered]
        return StripStage(stage.height, row_bytes if layouts else None, sources)


def _buffer_layouts(stages: Sequence[ImageStage]) -> dict[Plane, PaddedLayout]:
    """Buffers are padded at their sides, to whole cache lines. Their top and bottom go in edge tiles."""
    layouts: dict[Plane, PaddedLayout] = {}
    for stage in stages:
        for plane, window, *_ in (each for each in stage.accesses if each.plane.is_buffer):
            layout = layouts.get(plane) or PaddedLayout((plane.height, plane.row_bytes))
            # A border is written to the same width on both sides, even where a scaled window reads less.
            layouts[plane] = window.grow_padding(stage.window, layout).extended(BorderSize(right=-window.x))
    for plane, layout in layouts.items():
        right = aligned(plane.row_bytes + layout.padding.right) - plane.row_bytes
        sides = BorderSize(right=right, left=aligned(layout.padding.left))
        layouts[plane] = layout._replace(padding=sides, resizable=False)
    return layouts
