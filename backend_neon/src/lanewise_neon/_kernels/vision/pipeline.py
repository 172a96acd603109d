"""The kernel that runs a chain of stages. Its strips, padding and edges follow from their access windows."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lanewise.plugin import (
    AccessWindow,
    Array,
    BorderSize,
    Call,
    Needs,
    Node,
    Operand,
    PaddedLayout,
    RectangleAccess,
    StaticAccess,
    Value,
    fit_window,
)
from lanewise_neon._kernels.vision.stages import Chain, Plane, Stage, Touch
from lanewise_neon._link import Linker, NativeKernel, Step, ceil_div, round_up, scratch_bytes
from lanewise_neon._native import ffi, lib

_LINE_BYTES = 64
_MOST_STRIP_BYTES = 1 << 20  # Of all a thread's strips together, halos aside.
_STRIPS_PER_THREAD = 4


class Pipeline(NativeKernel):
    def __init__(self, node: Node[Any], chain: Chain) -> None:
        self._node, self._stages, self._device = node, chain.stages, chain.device
        names = [stage.name for stage in chain.stages]
        self.name = names[0] if len(names) == 1 else f"strips({', '.join(names)})"
        self._planes = list(dict.fromkeys(touch.plane for stage in chain.stages for touch in stage.touches))
        self._strips = _padded_strips(chain.stages)
        self._needed = self._schedule(self._strip_count())
        self._lay_out_scratch()

    def _strip_count(self) -> int:
        """Enough for a strip to fill only a part of the level 2 cache, and for threads to share them."""
        height = max((plane.height for plane in self._planes if self._is_result(plane)), default=1)
        touched = sum(plane.height * plane.row_bytes for plane in self._planes)
        held = sum(plane.height * plane.row_bytes for plane in self._strips)
        threads = self._device.threads
        wanted = max(ceil_div(touched, self._device.level2_bytes // 4), _STRIPS_PER_THREAD * (threads - 1))
        # A separable filter starts each strip afresh, so strips are several halos tall if memory allows.
        extents = (
            touch.border.stencil.extent[0] for stage in self._stages for touch in stage.inputs if touch.border
        )
        tallest = height // max(1, 4 * (max(extents, default=1) - 1))
        return min(max(min(wanted, tallest), ceil_div(held, _MOST_STRIP_BYTES), 1), height)

    def _is_result(self, plane: Plane) -> bool:
        return plane.tensor in self._node.outputs

    def _schedule(self, count: int) -> dict[Plane, Array]:
        """The first row and the end of what each strip needs of each plane, from the results backwards."""
        needed = {plane: np.tile((plane.height, 0), (count, 1)) for plane in self._planes}
        for plane in filter(self._is_result, self._planes):
            edges = np.arange(count + 1) * plane.height // count
            needed[plane] = np.stack([edges[:-1], edges[1:]], 1)
        for stage in reversed(self._stages):
            first, end = needed[stage.output.plane].T
            (live,) = np.nonzero(first < end)
            for touch in (touch for touch in stage.inputs if touch.plane.is_strip):
                rows, (top, bottom) = needed[touch.plane], touch.rows_for(first[live], end[live])
                rows[live] = np.stack([np.minimum(rows[live, 0], top), np.maximum(rows[live, 1], bottom)], 1)
        return needed

    def _lay_out_scratch(self) -> None:
        """Each strip's held rows, the strips, and then what stages use in turn: their own, and edge tiles."""
        at = round_up(len(self._planes) * ffi.sizeof("row_range"), _LINE_BYTES)
        self._strip_offsets = {}
        for plane, layout in self._strips.items():
            self._strip_offsets[plane] = at
            at += int(np.diff(self._needed[plane]).max()) * layout.strides[0]
        self._stage_offset = at
        self._scratch_bytes = at + max((_edge_offsets(stage)[-1] for stage in self._stages), default=0)

    def configure(self) -> Needs:
        whole = {plane.tensor for plane in self._planes if plane.part and not plane.part_allows_gaps}
        gaps = {plane.tensor: [0] for plane in self._planes if plane.tensor and plane.tensor.rank > 1}
        return Needs(
            scratch_bytes=scratch_bytes(self._device, self._scratch_bytes),
            absorbed=[
                index
                for index, value in enumerate(self._node.inputs)
                if value and all(plane.tensor is not value for plane in self._planes)
            ],
            gaps={value: axes for value, axes in gaps.items() if value not in whole},
            window=self._stages[0].window if len(self._stages) == 1 else None,
            access=self._declared(),
        )

    def _declared(self) -> dict[Value, AccessWindow]:
        """A lone stage asks for padding. Several could each want another border in it."""
        touches = self._stages[0].touches if len(self._stages) == 1 else []
        return {
            tensor: _in_elements(access, tensor.dtype.itemsize)
            for plane, access, *_ in touches
            if (tensor := plane.tensor)
            and tensor.rank > 1
            and not plane.part
            and isinstance(access, RectangleAccess)
        }

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        node = self._node
        pairs = zip((*node.inputs, *node.outputs), (*call.inputs, *call.outputs), strict=True)
        operands = {value: operand for value, operand in pairs if operand is not None}
        strides = {
            value: each.place.strides[0] * value.dtype.itemsize if value.rank else 0
            for value, each in operands.items()
        }
        planes = {plane: self._plane(plane, operands, strides, linker) for plane in self._planes}
        layouts = self._layouts(operands)
        stages = [self._stage(stage, layouts, linker) for stage in self._stages]
        steps = [
            _border_step(touch, planes[touch.plane], access, linker)
            for stage, fields in zip(self._stages, stages, strict=True)
            for touch, access in zip(stage.inputs, fields["inputs"], strict=True)
            if touch.border and touch.plane.tensor and any(layouts[touch.plane].padding)
        ]
        needed = np.stack(list(self._needed.values()), 1).astype(np.uintp)
        params = linker.params(
            "image_pipeline_params",
            planes=linker.new("image_plane[]", list(planes.values())),
            stages=linker.new("image_stage[]", stages),
            plane_count=len(planes),
            stage_count=len(stages),
            needed=_with_pointers(needed, linker),
            stage_scratch_offset_bytes=self._stage_offset,
        )
        cycles = sum(
            stage.output.plane.height * stage.columns * stage.cycles_per_column for stage in self._stages
        )
        return [
            *steps,
            Step("image_pipeline", params, len(needed), int(cycles), scratch_bytes=self._scratch_bytes),
        ]

    def _layouts(self, operands: Mapping[Value, Operand]) -> dict[Plane, PaddedLayout]:
        declared, layouts = self._declared(), dict(self._strips)
        for plane in (plane for plane in self._planes if not plane.is_strip):
            padding = BorderSize()
            if plane.tensor in declared:
                top, right, bottom, left = operands[plane.tensor].place.padding
                padding = BorderSize(
                    top, right * plane.tensor.dtype.itemsize, bottom, left * plane.tensor.dtype.itemsize
                )
            layouts[plane] = PaddedLayout((plane.height, plane.row_bytes), 1, padding, resizable=False)
        return layouts

    def _plane(
        self, plane: Plane, operands: Mapping[Value, Operand], strides: Mapping[Value, int], linker: Linker
    ) -> dict[str, Any]:
        fields = {"height": plane.height, "row_bytes": plane.row_bytes}
        if plane.constant_row is not None:
            return fields | {"tensor": linker.array(plane.constant_row)}
        if plane.tensor is not None:
            offset, stride = plane.part(strides) if plane.part else (0, strides[plane.tensor])
            return fields | {"tensor": linker.operand(operands[plane.tensor], offset), "stride_bytes": stride}
        layout = self._strips[plane]
        return fields | {
            "is_strip": True,
            "strip_offset_bytes": self._strip_offsets[plane],
            "left_bytes": layout.first_offset_bytes,
            "stride_bytes": layout.strides[0],
        }

    def _stage(self, stage: Stage, layouts: Mapping[Plane, PaddedLayout], linker: Linker) -> dict[str, Any]:
        interior, _ = fit_window(
            stage.window, [(touch.access, layouts[touch.plane]) for touch in stage.touches]
        )
        *inputs, output = (
            _access(touch, stage, linker)
            | {"plane": self._planes.index(touch.plane), "edge_offset_bytes": self._stage_offset + offset}
            for touch, offset in zip(stage.touches, _edge_offsets(stage), strict=False)
        )
        return {
            "function": ffi.cast("stage_function", self._device.function(f"image_{stage.name}")),
            "params": linker.params(stage.struct, **_with_pointers(stage.fields, linker))
            if stage.struct
            else ffi.NULL,
            "step": stage.step,
            "steps": stage.window.x.iterations,
            "first_row": interior.y.start,
            "end_row": interior.y.end,
            "first_step": interior.x.start // stage.step,
            "end_step": interior.x.end // stage.step,
            "input_count": len(inputs),
            "inputs": inputs,
            "output": output,
            "writable_bytes": stage.output.plane.row_bytes + layouts[stage.output.plane].padding.right,
        }


def _padded_strips(stages: list[Stage]) -> dict[Plane, PaddedLayout]:
    """Strips are padded at their sides, to whole cache lines. Top and bottom take the edge path."""
    layouts: dict[Plane, PaddedLayout] = {}
    for stage in stages:
        for plane, access, *_ in (touch for touch in stage.touches if touch.plane.is_strip):
            layout = layouts.get(plane) or PaddedLayout((plane.height, plane.row_bytes))
            layouts[plane] = access.grow_padding(stage.window, layout)
    for plane, layout in layouts.items():
        right = round_up(plane.row_bytes + layout.padding.right, _LINE_BYTES) - plane.row_bytes
        sides = BorderSize(right=right, left=round_up(layout.padding.left, _LINE_BYTES))
        layouts[plane] = layout._replace(padding=sides, resizable=False)
    return layouts


def _in_elements(access: RectangleAccess, item_bytes: int) -> RectangleAccess:
    return replace(
        access,
        x=access.x // item_bytes,
        width=access.width // item_bytes,
        scale_x=access.scale_x / item_bytes,
    )


def _edge_stride(access: RectangleAccess, stage: Stage) -> int:
    return round_up(int((lib.EDGE_STEPS - 1) * stage.step * access.scale_x) + access.width, _LINE_BYTES)


def _edge_offsets(stage: Stage) -> list[int]:
    """Where each operand's edge tile starts, after the stage's own scratch, and where the last one ends."""
    offsets = [round_up(stage.scratch_bytes, _LINE_BYTES)]
    for _, access, *_ in stage.touches:
        offsets.append(offsets[-1])
        if isinstance(access, RectangleAccess):
            offsets[-1] += (lib.EDGE_ROWS + access.height) * _edge_stride(access, stage)
    return offsets


def _access(touch: Touch, stage: Stage, linker: Linker) -> dict[str, Any]:
    """The fields of an `image_access`."""
    plane, access, border, _ = touch
    if isinstance(access, StaticAccess):
        return {"whole": True}
    fields: dict[str, Any] = {
        "top": access.y,
        "left_bytes": access.x,
        "height": access.height,
        "width_bytes": access.width,
        "step_bytes": int(stage.step * access.scale_x),
        "y_shift": -int(math.log2(access.scale_y)),
        "edge_stride_bytes": _edge_stride(access, stage),
    }
    if border is None or not (access.y or access.x):
        return fields
    stencil, dtype, channels = border
    pixel_bytes = dtype.itemsize * channels
    if stencil.border == "constant":
        count = (plane.row_bytes + _edge_stride(access, stage)) // dtype.itemsize
        fields["constant_row"] = np.full(count, stencil.border_value, dtype)

    def beyond(count: int, size: int) -> Array:
        return stencil.repeated(np.concatenate([np.arange(-count, 0), size + np.arange(count)]), size)

    columns = beyond(-access.x // pixel_bytes, plane.row_bytes // pixel_bytes)
    fields["border_rows"] = beyond(-access.y, plane.height).astype(np.uintp)
    fields["border_bytes"] = np.add.outer(columns * pixel_bytes, np.arange(pixel_bytes)).astype(np.uintp)
    return {**_with_pointers(fields, linker), "fills_padding": plane.is_strip}


def _border_step(touch: Touch, plane: Mapping[str, Any], access: Mapping[str, Any], linker: Linker) -> Step:
    rows = touch.plane.height - 2 * access["top"]
    return Step("image_border", linker.params("image_border_params", plane=plane, access=access), rows)


def _with_pointers(fields: Any, linker: Linker) -> Any:
    if isinstance(fields, np.ndarray):
        return ffi.cast("void *", linker.array(np.ascontiguousarray(fields))[1])
    if isinstance(fields, Mapping):
        return {name: _with_pointers(field, linker) for name, field in fields.items()}
    return fields
