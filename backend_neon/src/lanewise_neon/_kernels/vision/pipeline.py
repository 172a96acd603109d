"""The kernel that runs image stages in strips. Padding and edges follow from the stages' access windows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lanewise.plugin import (
    AccessWindow,
    BorderSize,
    Call,
    Needs,
    Node,
    Op,
    Operand,
    PaddedLayout,
    Program,
    RectangleAccess,
    Value,
    max_size,
    min_size,
)
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.strips import Strips, StripStage, buffer_address
from lanewise_neon._kernels.vision.planes import Placed, Plane
from lanewise_neon._kernels.vision.stage import LOWERINGS, ImageStage, PipelineBuilder
from lanewise_neon._link import Linker, NativeKernel, Step, aligned, ceil_div
from lanewise_neon._registry import implements

_MAX_BUFFER_BYTES = 1 << 20  # Of all a thread's buffers together, halos aside.
_STRIPS_PER_THREAD = 4


@implements(ops.ImageOp, refuses=LOWERINGS.refusal)
def create_pipeline(node: Node[Op], device: Device, inner: Program | None = None) -> ImagePipeline:
    """The kernel of one image operator, or of a node that stands for the `inner` program of several."""
    builder = PipelineBuilder(inner or Program(node.inputs, (node,), node.outputs), device)
    builder.write_outputs(node.outputs)
    return ImagePipeline(node, builder.stages, device)


class ImagePipeline(NativeKernel):
    def __init__(self, node: Node[Op], stages: Sequence[ImageStage], device: Device) -> None:
        self._node, self._stages, self._device = node, stages, device
        named = [stage for stage in stages if not stage.output.plane.is_table]
        self._lone = named[0] if len(named) == 1 else None
        self.name = self._lone.name if self._lone else f"strips({', '.join(stage.name for stage in named)})"
        self._planes = list(dict.fromkeys(each.plane for stage in stages for each in stage.accesses))
        self._writers = {stage.output.plane: at for at, stage in enumerate(stages)}
        self._buffers = _buffer_layouts(stages)
        rows = self._strip_rows()
        self._strips = Strips(list(map(self._strip_stage, stages)), rows, grain=rows)

    def _strip_stage(self, stage: ImageStage) -> StripStage:
        output, buffered = stage.output.plane, (each for each in stage.inputs if each.plane.is_buffer)
        return StripStage(
            output.height,
            self._buffers[output].strides[0] if output.is_buffer else None,
            [(self._writers[each.plane], each.rows_read(output.height)) for each in buffered],
        )

    def _strip_rows(self) -> int:
        """Few enough for a strip to fill only a part of the level 2 cache, and for threads to share them."""
        height = max_size(1, *(plane.height for plane in self._writers if plane.tensor))
        touched = sum(plane.height * plane.row_bytes for plane in self._planes)
        buffered = sum(plane.height * plane.row_bytes for plane in self._buffers)
        threads = self._device.threads
        wanted = max_size(
            ceil_div(touched, self._device.level2_bytes // 4), _STRIPS_PER_THREAD * (threads - 1)
        )
        # A separable filter starts each strip afresh, so strips are several halos tall if memory allows.
        halos = [it.stencil.op.extent[0] - 1 for stage in self._stages for it in stage.inputs if it.stencil]
        allowed = height // max(1, 4 * max(halos, default=0))
        return ceil_div(height, max_size(min_size(wanted, allowed), ceil_div(buffered, _MAX_BUFFER_BYTES), 1))

    def configure(self) -> Needs:
        tensors = {plane.tensor for plane in self._planes if plane.tensor}
        dense = {plane.tensor for plane in self._planes if not plane.allows_gaps}
        linker = Linker(self._device)
        stage_bytes = (linker.thread_bytes(stage.step(linker, {})) for stage in self._stages)
        return Needs(
            scratch_bytes=self._strips.scratch_bytes(self._device, max_size(0, *stage_bytes)),
            absorbed=[
                at
                for at, value in enumerate(self._node.inputs)
                if value and value.is_constant and value not in tensors
            ],
            gaps={tensor: [0] for tensor in tensors if tensor.rank > 1 and tensor not in dense},
            window=self._lone.window if self._lone else None,
            access=self._declared_access(),
        )

    def _declared_access(self) -> dict[Value, AccessWindow]:
        """Only a lone stage asks the planner for padding: several could need different borders in it."""
        return {
            tensor: _in_elements(access.window, tensor.dtype.itemsize)
            for access in (self._lone.accesses if self._lone else [])
            if (tensor := access.plane.tensor)
            and tensor.rank > 1
            and not (access.plane.locate or access.is_anywhere)
        }

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        pairs = zip((*self._node.inputs, *self._node.outputs), (*call.inputs, *call.outputs), strict=True)
        operands = {value: operand for value, operand in pairs if operand is not None}
        placed = {plane: self._place(plane, operands, linker) for plane in self._planes}
        border_steps, stage_steps = [], []
        for stage in self._stages:
            step = stage.step(linker, placed)
            stage_steps.append(step)
            for access in stage.inputs:
                plane, stencil = access.plane, access.stencil
                if stencil and plane.tensor and any(placed[plane].padding):
                    fields = access.fields(placed[plane], stage.window.x.step)
                    params = linker.params("image_access", **fields)
                    border_steps.append(Step("image_border", params, plane.height - 2 * fields.get("top", 0)))
        return [*border_steps, self._strips.step(stage_steps, linker)]

    def _place(self, plane: Plane, operands: Mapping[Value, Operand], linker: Linker) -> Placed:
        def stride_of(tensor: Value) -> int:
            return operands[tensor].place.strides[0] * tensor.dtype.itemsize if tensor.rank else 0

        if plane.contents is not None:
            return Placed(linker.array(plane.contents))
        if (tensor := plane.tensor) is None:
            layout = self._buffers[plane]
            start = buffer_address(self._writers[plane], layout.first_offset_bytes)
            return Placed(start, 0 if plane.is_table else layout.strides[0], layout.padding)
        offset, stride = plane.locate(stride_of) if plane.locate else (0, stride_of(tensor))
        start, size = linker.operand(operands[tensor], offset), tensor.dtype.itemsize
        if tensor not in self._declared_access():
            return Placed(start, stride)
        top, right, bottom, left = operands[tensor].place.padding
        return Placed(start, stride, BorderSize(top, right * size, bottom, left * size))


def _buffer_layouts(stages: Sequence[ImageStage]) -> dict[Plane, PaddedLayout]:
    """Buffers are padded at their sides, to whole cache lines. Their top and bottom go in edge tiles."""
    layouts: dict[Plane, PaddedLayout] = {}
    for stage in stages:
        for plane, window, *_ in (each for each in stage.accesses if each.plane.is_buffer):
            layout = layouts.get(plane) or PaddedLayout((plane.height, plane.row_bytes))
            layouts[plane] = window.grow_padding(stage.window, layout)
    for plane, layout in layouts.items():
        right = aligned(plane.row_bytes + layout.padding.right) - plane.row_bytes
        sides = BorderSize(right=right, left=aligned(layout.padding.left))
        layouts[plane] = layout._replace(padding=sides, resizable=False)
    return layouts


def _in_elements(window: RectangleAccess, size: int) -> RectangleAccess:
    return replace(window, x=window.x // size, width=window.width // size, scale_x=window.scale_x / size)
