"""The kernel that runs image stages in strips. Padding and edges follow from the stages' access windows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lanewise.plugin import (
    AccessWindow,
    BorderSize,
    Call,
    Needs,
    Node,
    Op,
    Operand,
    Program,
    RectangleAccess,
    Value,
    max_size,
    min_size,
)
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.strips import Strips
from lanewise_neon._kernels.vision.image_stage import ImageStage
from lanewise_neon._kernels.vision.memory import PipelineMemory
from lanewise_neon._kernels.vision.planes import Placed, Plane
from lanewise_neon._kernels.vision.stage import LOWERINGS, PipelineBuilder
from lanewise_neon._link import Linker, NativeKernel, Step, ceil_div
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
        named = [stage for stage in stages if not stage.is_table]
        self._lone = named[0] if len(named) == 1 else None
        self.name = self._lone.name if self._lone else f"strips({', '.join(stage.name for stage in named)})"
        self._planes = list(dict.fromkeys(each.plane for stage in stages for each in stage.accesses))
        self._in_strips = [stage for stage in stages if not stage.follows_strips]
        self._memory = PipelineMemory(self._in_strips, self._planes)
        rows = self._strip_rows()
        self._strips = Strips(self._memory.strip_stages, rows, grain=rows)

    def _strip_rows(self) -> int:
        """Few enough for a strip to fill only a part of the level 2 cache, and for threads to share them."""
        height = max_size(1, *(it.height for it in self._in_strips if not it.outputs[0].plane.is_buffer))
        touched = sum(plane.height * plane.row_bytes for plane in self._planes)
        buffered = sum(plane.height * plane.row_bytes for plane in self._planes if plane.is_buffer)
        threads = self._device.threads
        wanted = max_size(
            ceil_div(touched, self._device.level2_bytes // 4), _STRIPS_PER_THREAD * (threads - 1)
        )
        # A separable filter starts each strip afresh, so strips are several halos tall if memory allows.
        halos = [it.window.height - 1 for stage in self._in_strips for it in stage.inputs if it.border]
        tallest = max_size(1, *(stage.height for stage in self._in_strips))
        allowed = tallest // max(1, 4 * max(halos, default=0))
        return ceil_div(height, max_size(min_size(wanted, allowed), ceil_div(buffered, _MAX_BUFFER_BYTES), 1))

    def configure(self) -> Needs:
        tensors = {plane.tensor for plane in self._planes if plane.tensor}
        dense = {plane.tensor for plane in self._planes if not plane.allows_gaps}
        linker = Linker(self._device)
        stage_bytes = (linker.thread_bytes(stage.step(linker, {})) for stage in self._stages)
        threads_bytes = self._strips.scratch_bytes(self._device, max_size(0, *stage_bytes))
        return Needs(
            scratch_bytes=self._memory.kept_bytes + threads_bytes,
            absorbed=[
                at
                for at, value in enumerate(self._node.inputs)
                if value and value.is_constant and value not in tensors
            ],
            in_place=[
                at for at, value in enumerate(self._node.inputs) if value and self._may_overwrite(value)
            ],
            gaps={tensor: [0] for tensor in tensors if tensor.rank > 1 and tensor not in dense},
            window=self._lone.window if self._lone else None,
            access=self._declared_access(),
        )

    def _may_overwrite(self, tensor: Value) -> bool:
        """Only the stage that writes the result may read it: another could need rows that are gone."""
        result = self._node.outputs[0]
        reads = [(stage, it) for stage in self._stages for it in stage.inputs if it.plane.tensor is tensor]
        are_safe = (
            stage.in_place
            and stage.outputs[0].plane.tensor is result
            and not (it.is_anywhere or it.plane.locate)
            for stage, it in reads
        )
        return bool(reads) and tensor.dtype == result.dtype and all(are_safe)

    def _declared_access(self) -> dict[Value, AccessWindow]:
        """Only a lone stage asks the planner for padding: several could need different borders in it."""
        return {
            tensor: _in_elements(access.window, tensor.dtype.itemsize)
            for access in (self._lone.accesses if self._lone else [])
            if (tensor := access.plane.tensor)
            and tensor.rank > 1
            and access.window.scale_y == 1
            and not access.plane.locate
        }

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        pairs = zip((*self._node.inputs, *self._node.outputs), (*call.inputs, *call.outputs), strict=True)
        operands = {value: operand for value, operand in pairs if operand is not None}
        placed = {plane: self._place(plane, operands, call.scratch, linker) for plane in self._planes}
        in_strips = [stage.step(linker, placed) for stage in self._in_strips]
        steps = [
            *self._border_steps(placed, linker),
            self._strips.step(in_strips, linker),
            *(stage.step(linker, placed) for stage in self._stages if stage.follows_strips),
        ]
        return [step._replace(scratch_offset_bytes=self._memory.kept_bytes) for step in steps]

    def _border_steps(self, placed: Mapping[Plane, Placed], linker: Linker) -> Iterator[Step]:
        """These write the border into the padding that the planner gave to the input tensors."""
        for stage in self._stages:
            for access in stage.inputs:
                plane = access.plane
                if access.border and plane.tensor and any(placed[plane].padding):
                    params = linker.params(
                        "image_access", **access.fields(placed[plane], stage.window.x.step)
                    )
                    yield Step("image_border", params, plane.height - 2 * access.window.y)

    def _place(
        self, plane: Plane, operands: Mapping[Value, Operand], scratch: Operand | None, linker: Linker
    ) -> Placed:
        def stride_of(tensor: Value) -> int:
            return operands[tensor].place.strides[0] * tensor.dtype.itemsize if tensor.rank else 0

        if plane.contents is not None:
            return Placed(linker.array(plane.contents))
        if (tensor := plane.tensor) is None:
            return self._memory.place(plane, scratch, linker)
        offset, stride = plane.locate(stride_of) if plane.locate else (0, stride_of(tensor))
        start, size = linker.operand(operands[tensor], offset), tensor.dtype.itemsize
        if tensor not in self._declared_access():
            return Placed(start, stride)
        top, right, bottom, left = operands[tensor].place.padding
        return Placed(start, stride, BorderSize(top, right * size, bottom, left * size))


def _in_elements(window: RectangleAccess, size: int) -> RectangleAccess:
    return replace(window, x=window.x // size, width=window.width // size, scale_x=window.scale_x / size)
