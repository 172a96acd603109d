"""Resize: the nearest item, of any type, or a weighted sum of floats."""

from __future__ import annotations

import math

from lanewise.plugin import Call, Fused, Needs, Node, Op, anchor_of, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import Chain, fuses_chain
from lanewise_neon._kernels.movement.copy import BYTES_PER_CYCLE, Move, Walk, moves_input
from lanewise_neon._kernels.movement.taps import TapTables
from lanewise_neon._kernels.views import any_gaps, input_of, view
from lanewise_neon._link import FLOAT_BYTES, NULL, Linker, NodeKernel, Step, aligned, reserve_scratch
from lanewise_neon._registry import implements


def _refuses(node: Node[ops.Resize], device: Device) -> str | None:
    if node.op.coordinate_transformation_mode == "tf_crop_and_resize":
        return "has no kernel for 'tf_crop_and_resize'"
    if node.op.mode != "nearest" and node.inputs[0].element != "float32":
        return f"needs float32 for mode {node.op.mode!r}, not {node.inputs[0].element}"
    return moves_input(node, device)


def _fuses(node: Node[Fused], device: Device) -> bool:
    resize: Node[ops.Resize] = anchor_of(node)
    return resize.op.mode == "nearest" and resize.output.element == "float32" and fuses_chain(node, device)


@implements(ops.Resize, refuses=_refuses, fuses=_fuses)
def resize(node: Node[Op], device: Device) -> Nearest | Weighted | None:
    anchor: Node[ops.Resize] = anchor_of(node)
    tables = TapTables(anchor, device)
    if isinstance(node.op, Fused) and max(tables.scales, default=None) != node.output.rank - 2:
        return None  # A chain runs on whole pixels.
    kernel = Nearest if anchor.op.mode == "nearest" or not tables.scales else Weighted
    return kernel(node, device, tables)


class Nearest(Move[ops.Resize]):
    def __init__(self, node: Node[Op], device: Device, tables: TapTables) -> None:
        super().__init__(node, device)
        self.name, self._chain = "resize_nearest", Chain(node)
        self._tables = tables

    def configure(self) -> Needs:
        inputs, y, reads = self.node.inputs, self.node.output, self._chain.reads
        gaps = range(min(max(self._tables.scales, default=y.rank) + 1, y.rank - 1))
        return Needs(
            self._tables.scratch_bytes,
            absorbed=[at for at in range(1, len(inputs)) if at not in reads],
            gaps={**any_gaps(*(inputs[at] for at in reads)), inputs[0]: gaps, y: gaps},
        )

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = input_of(call, 0), call.outputs[0]
        if not self._tables.scales:
            return self.fill(linker, Walk.over(linker, x), y)
        sizes, split, axes = y.type.sizes, max(self._tables.scales) + 1, []
        for axis in reversed(range(split)):
            indices = self._tables.axis(call.scratch, linker, axis, x.type.sizes[axis]).get("indices", NULL)
            axes.append((sizes[axis], x.place.strides[axis] * self.item_bytes, indices))
        params = linker.params(
            "resize_nearest_params",
            x=linker.operand(x),
            y=view(linker, linker.operand(y), sizes[:split], y.place.strides[:split]),
            chain=self._chain.params(call, linker),
            item_bytes=self.item_bytes,
            slice_bytes=math.prod(sizes[split:]) * self.item_bytes,
            rank=split,
            axes=linker.new("picked_axis[]", axes),
        )
        lines, cycles = math.prod(sizes[: split - 1]), y.type.size_bytes // BYTES_PER_CYCLE
        return [*self._tables.steps(call.scratch, linker), Step(self.name, params, lines, cycles)]


class Weighted(NodeKernel[ops.Resize]):
    """A pass for each axis, or for each two that are neighbours. An image takes one."""

    def __init__(self, node: Node[Op], device: Device, tables: TapTables) -> None:
        super().__init__(node, device)
        self.name, self._tables = f"resize_{self.op.mode}_f32", tables
        self._passes: list[tuple[int, list[int]]] = []  # The first axis, and the sizes before the pass.
        sizes, pending = list(node.inputs[0].sizes), sorted(tables.scales)
        while pending:
            axis = pending[0]
            self._passes.append((axis, [*sizes, 1]))
            sizes[axis : axis + 2] = node.output.sizes[axis : axis + 2]
            pending = [later for later in pending if later > axis + 1]
        # Intermediate results alternate between two parts of scratch, after the tables.
        between = max_size(0, *(math.prod(each) for _, each in self._passes[1:]))
        self._between_bytes = aligned(between * FLOAT_BYTES)
        self._shared_bytes = tables.scratch_bytes + 2 * self._between_bytes

    def configure(self) -> Needs:
        y = self.node.output
        is_image = self._passes[-1][0] == y.rank - 3 and y.rank - 2 in self._tables.scales
        thread_bytes = [
            self.device.size(
                "resample_scratch_bytes",
                width={"from": sizes[at + 1], "to": (*y.sizes, 1)[at + 1]},
                channels=math.prod(sizes[at + 2 :]),
            )
            for at, sizes in self._passes
        ]
        return Needs(
            reserve_scratch(self.device, max_size(*thread_bytes), self._shared_bytes),
            absorbed=range(1, len(self.node.inputs)),
            gaps={y: [y.rank - 2] if is_image else []},
        )

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        source, y, steps = (
            linker.operand(call.inputs[0]),
            call.outputs[0],
            self._tables.steps(call.scratch, linker),
        )
        for number, (axis, sizes) in enumerate(self._passes):
            is_last, channels = number == len(self._passes) - 1, math.prod(sizes[axis + 2 :])
            between = linker.operand(
                call.scratch, self._tables.scratch_bytes + number % 2 * self._between_bytes
            )
            target = linker.operand(y) if is_last else between
            height, width = (
                self._tables.axis(call.scratch, linker, at, sizes[at]) for at in (axis, axis + 1)
            )
            params = linker.params(
                "resample_params",
                x=source,
                y=target,
                height=height,
                width=width,
                channels=channels,
                y_pixel_stride=y.place.strides[axis + 1] if is_last and "taps" in width else channels,
            )
            rows = math.prod(sizes[:axis]) * height["to"]
            cycles = rows * width["to"] * (4 + channels // 2)
            steps.append(Step("resample", params, rows, cycles, scratch_offset_bytes=self._shared_bytes))
            source = target
        return steps
