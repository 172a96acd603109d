"""Integer convolutions and matrix products, on quantised data or on floats that they quantise."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Array, Call, Needs, Node, Operand, Weights, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import ByteFormat, constant_inputs, format_of, pixel_gaps, vectors_of
from lanewise_neon._kernels.elementwise.dynamic import Quantizer
from lanewise_neon._kernels.gemm import factors
from lanewise_neon._kernels.gemm import int8_epilogue as epilogue
from lanewise_neon._kernels.gemm.int8_weights import Packer, Panels
from lanewise_neon._kernels.views import row_stride
from lanewise_neon._link import NULL, Address, Linker, NativeKernel, Step, ceil_div, round_up, scratch_bytes
from lanewise_neon._registry import implements

_TILE_ROWS = 24  # A multiple of every tile's.
_MOST_BLOCK_PIXELS = 1536
_LEAST_PREFETCHED_BYTES = 32 << 10


@implements(
    ops.Conv,
    ops.Gemm,
    ops.MatMul,
    ops.DynamicConv,
    ops.DynamicMatMul,
    ops.ConvInteger,
    ops.MatMulInteger,
    refuses=factors.refuses,
    fuses=epilogue.fuses,
)
def create(node: Node[Any], device: Device) -> Product | None:
    after = epilogue.Epilogue(node, device)
    return Product(node, after, device) if after.fits else None


class Product(NativeKernel):
    def __init__(self, node: Node[Any], after: epilogue.Epilogue, device: Device) -> None:
        self._node, self._after, self._device = node, after, device
        self._anchor = anchor = anchor_of(node)
        self._factors = types = factors.factors_of(anchor)
        self._layout = layout = factors.layout_of(anchor)
        vectors, down, across = vectors_of(device), layout.down, layout.across
        kind = "conv" if factors.is_convolution(anchor) else "gemm"
        self.name = f"{kind}_i8" if types.x else f"{kind}_dynamic_i8"

        # The taps of a window's row lie side by side, unless dilation or other groups come between.
        channels = layout.channels // layout.groups
        self._run_taps = across.kernel if layout.groups == 1 and across.dilation == 1 else 1
        runs, depth = down.kernel * across.kernel // self._run_taps, self._run_taps * channels
        self._panels = Panels.of(
            layout.groups, layout.columns // layout.groups, runs, depth, types.w, vectors
        )
        self._format = format_of(types.x, device) if types.x else ByteFormat(1, 0, 0, 0)
        self._packer = Packer(self._panels, types.w, channels, self._format.zero_point, device)
        self._sources = [anchor.inputs[1], *filter(None, [types.integer_bias])]
        self._is_packed = layout.matrices == 1 and all(source.is_constant for source in self._sources)
        self._packed: Operand | None = None
        self._is_staged = bool(
            vectors.factor_bytes > 1 or self._format.flip or depth % vectors.depth_group or not depth
            or down.is_padded or across.is_padded
        )  # fmt: skip
        self._block_pixels = self._choose_block()

        # The shared scratch holds the packed weights, and then the extremes, ranges and bytes of floats.
        self._shared_bytes = 0 if self._is_packed else layout.matrices * self._panels.size_bytes
        if not types.x:
            x = anchor.inputs[0].sizes
            self._stretches = (x[0] if kind == "conv" else math.prod(x[:-1])) if anchor.op.per_row else 1
            size = math.prod(x) // max(self._stretches, 1)
            self._quantizer = Quantizer(self._stretches, size, symmetric=anchor.op.symmetric)
            self._extremes_at = self._shared_bytes
            self._shared_bytes += 2 * self._quantizer.extremes_bytes + round_up(math.prod(x), 64)

    def _choose_block(self) -> int:
        """How many pixels meet each panel in turn."""
        layout, cache = self._layout, self._device.level2_bytes
        read = (
            layout.channels
            * layout.down.stride
            * layout.across.stride
            * vectors_of(self._device).factor_bytes
        )
        if self._panels.size_bytes > cache // 2:  # Each block reads the weights from beyond the cache.
            pixels = cache // 2 // max(read, 1)
        else:
            pixels = cache // 16 // max(read + layout.columns * self._node.output.dtype.itemsize, 1)
        blocks = ceil_div(layout.image_pixels, min(max(pixels, 2 * _TILE_ROWS), _MOST_BLOCK_PIXELS))
        return round_up(max(ceil_div(layout.image_pixels, max(blocks, 1)), 1), _TILE_ROWS)

    def _row_size(self) -> int:
        across = self._layout.across
        return (across.inputs_for(across.output) if self._is_staged else across.input) * self._layout.channels

    def _thread_bytes(self) -> int:
        """Each pixel's offset and sum, and the staged rows with a vector to spare on either side."""
        down, width = self._layout.down, max(self._layout.across.output, 1)
        rows = min(down.output, ceil_div(self._block_pixels + width - 1, width))
        staged = max(down.inputs_for(rows) * self._row_size(), 0) * vectors_of(self._device).factor_bytes
        return 12 * self._block_pixels + self._is_staged * (staged + 128)

    def configure(self) -> Needs:
        node, read = self._node, set(self._after.reads)
        if self._factors.float_bias:
            read.add(2)
        if not self._is_packed:
            read.update(range(1, 1 + len(self._sources)))
        is_matrix = node.inputs[0].rank > 1
        return Needs(
            scratch_bytes=scratch_bytes(self._device, self._thread_bytes(), self._shared_bytes),
            absorbed=[index for index in constant_inputs(node) if index not in read],
            in_place=[at for at in self._after.in_place if node.inputs[at] not in node.inputs[:2]],
            gaps=pixel_gaps(node.output) if is_matrix else {},
        )

    def _scales(self) -> Array:
        return self._after.scales(self._factors.sum_scales())

    def prepare(self, weights: Weights) -> None:
        if not self._is_packed:
            return

        def pack(w: Array, bias: Array | None = None) -> Array:
            return self._packer.pack(factors.by_column(self._anchor, w), self._scales(), bias)

        anchor = self._anchor
        types = self._factors.x, hash(self._factors.w.zero_point), anchor.output.element
        form = f"i8 panels {self._device.isa} {self._panels} {getattr(anchor.op, 'trans_b', '')} {types!r}"
        self._packed = weights.packed(self._sources, form, pack)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        layout, panels, y = self._layout, self._panels, call.outputs[0]
        steps: list[Step] = []
        fields = self._weight_fields(call, linker, steps)
        x = (
            linker.operand(call.inputs[0])
            if self._factors.x
            else self._quantized(call, linker, steps, fields)
        )
        down, across, row_size = layout.down, layout.across, self._row_size()
        run_offsets = [
            row * down.dilation * row_size + column * across.dilation * layout.channels
            for row in range(down.kernel)
            for column in range(0, across.kernel, self._run_taps)
        ]
        params = linker.params(
            "product_i8_params",
            x=(x, self._format, layout.channels, down, across),
            staged=self._is_staged,
            run_offsets=linker.new("size_t[]", run_offsets),
            block_pixels=self._block_pixels,
            shape=panels,
            prefetches=panels.size_bytes >= _LEAST_PREFETCHED_BYTES,
            y=linker.operand(y),
            y_stride=row_stride(y) if self._node.inputs[0].rank > 1 else layout.columns,
            float_bias=linker.operand(call.inputs[2]) if self._factors.float_bias else NULL,
            **fields,
        )
        if layout.pairs:
            params.image_pairs = linker.new("size_t[]", layout.pairs)
        vectors = vectors_of(self._device)
        blocks = layout.images * ceil_div(layout.image_pixels, self._block_pixels)
        items = blocks * panels.groups * ceil_div(panels.columns, vectors.panel_columns)
        depth = 16 + panels.runs * panels.run_depth
        cycles = (
            math.prod(y.type.sizes) * depth // (vectors.byte_lanes * vectors.dot_depth) + self._after.cycles
        )
        return [
            *steps,
            Step("product_i8", params, items, cycles, 1, self._thread_bytes(), self._shared_bytes),
        ]

    def _weight_fields(self, call: Call, linker: Linker, steps: list[Step]) -> dict[str, Any]:
        """Where the packed weights are, with the step that packs them if they are inputs."""
        row_bytes = self._packer.table_row_bytes
        if self._packed:
            table, packed = self._packed.block, linker.operand(self._packed, 2 * row_bytes)
            start = self._packed.place.offset_bytes
        else:
            table, packed, start = self._packer.table(self._scales()), linker.operand(call.scratch), 0
        scales, zero_points = linker.array(table, start), linker.array(table, start + row_bytes)
        if not self._packed:
            strides = factors.dense_weight_strides(self._anchor)
            bias = linker.operand(call.inputs[2]) if self._factors.integer_bias else NULL
            operands = {"weights": linker.operand(call.inputs[1]), "bias": bias, "zero_points": zero_points}
            steps.append(self._packer.step(linker, self._layout.matrices, strides, packed=packed, **operands))
        largest = table.reshape(-1).view("u1")[start : start + row_bytes].view("f4").max(initial=0)
        after = self._after.params(
            call, linker, may_be_plain=largest < 1 and not self._panels.keeps_zero_point
        )
        return {"packed": packed, "scales": scales, "zero_points": zero_points, **after}

    def _quantized(self, call: Call, linker: Linker, steps: list[Step], fields: dict[str, Any]) -> Address:
        """Adds the steps that quantise the float input, and returns where they leave it."""
        size_bytes = self._quantizer.extremes_bytes  # There are no more ranges than pieces.
        extremes, ranges, y = (
            linker.operand(call.scratch, self._extremes_at + n * size_bytes) for n in range(3)
        )
        steps += self._quantizer.steps(
            linker, x=linker.operand(call.inputs[0]), y=y, extremes=extremes, ranges=ranges
        )
        pixels = self._layout.images * self._layout.image_pixels
        fields.update(ranges=ranges, range_pixels=pixels // self._stretches)
        return y
