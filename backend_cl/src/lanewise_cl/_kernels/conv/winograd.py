"""3x3 convolutions by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Op, Operand, Weights, hint, max_size
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device, Hardware
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._kernels.gemm.driver import BatchStep, Factors, GemmShape, gemm_launches
from lanewise_cl._kernels.gemm.sums import SummingKernel
from lanewise_cl._kernels.gemm.tuner import choose_tiling
from lanewise_cl._kernels.sliding import Axes, axes_of, sliding_struct
from lanewise_cl._launch import Argument, Launch, c_type, ceil_div, pixel_stride

_OUTPUTS, _POINTS = 4, 36  # Along a tile's side, and in its transform.

# For the points 0, 1, -1, 2, -2 and infinity, as in the two .cl files.
_FILTER_TRANSFORM = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24

# In seconds on one of an H200's compute units, from its 41 TFLOP/s and 3 TB/s.
_MULTIPLY_ADD = 6.4e-12
_FLOAT_MOVED = 1.7e-10
_TWO_LAUNCHES = 2e-5

_SPARE_FLOATS = 1024  # For alignment, within the largest allocation.


class Winograd(SummingKernel[ops.Conv]):
    """Three launches: transform the input's tiles, multiply at each of the 36 points, and transform back."""

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        (x, weights), y = self.node.inputs[:2], self.node.output
        self._axes = axes_of(self.node.op.geometry(x, weights))
        tiles, depth, cols = x.sizes[0] * math.prod(_tiles(self._axes)), x.sizes[-1], y.sizes[-1]
        self._gemm = GemmShape(tiles, cols, depth, _POINTS, BatchStep(tiles * depth, depth * cols, tiles))
        self._tiling = choose_tiling(self._gemm, device)._replace(parts=1)
        self._inputs = self.reserve((_POINTS, tiles, depth), self.sum_dtype)
        self._sums = self.reserve((_POINTS, tiles, cols), self.sum_dtype)
        self.name = f"winograd_f32_{self._tiling}"
        self.absorbed.add(1)

    @staticmethod
    def pays_for(node: Node[ops.Conv], hardware: Hardware) -> bool:
        x, weights = node.inputs[:2]
        axes = axes_of(node.op.geometry(x, weights))
        is_plain = node.op.group == 1 and weights.is_constant and not x.quantization
        if not (is_plain and all(axis.kernel == 3 and axis.stride == axis.dilation == 1 for axis in axes)):
            return False
        cols, depth = weights.sizes[:2]
        points = _POINTS * x.sizes[0] * math.prod(_tiles(axes))
        saved = (9 * x.sizes[0] * math.prod(axis.output for axis in axes) - points) * depth * cols
        moved = 2 * points * (depth + cols) + (_POINTS - 9) * depth * cols
        gain = (hint(saved) * _MULTIPLY_ADD - hint(moved) * _FLOAT_MOVED) / hardware.compute_units
        floats = max_size(points * (depth + cols), _POINTS * depth * cols)  # As scratch, or as weights.
        return bool(gain > _TWO_LAUNCHES and floats < min(2**31, hardware.largest_bytes // 4 - _SPARE_FLOATS))

    def configure(self) -> Needs:
        return self.needs_with_pixel_gaps()

    def prepare(self, weights: Weights) -> None:
        # Never in fp16: the transform back would magnify its rounding errors.
        self.weights = weights.packed([self.node.inputs[1]], "cl winograd 4x4", _transformed)

    def sum_launches(self, call: Call, x: Operand, weights: Operand) -> Iterator[Launch]:
        gemm, inputs, sums = self._gemm, self._inputs.of(call), self._sums.of(call)
        layout: list[Argument] = [sliding_struct(self._axes), _tiles(self._axes), gemm.rows]
        grid = (gemm.rows * gemm.depth,)
        arguments = [x, inputs, *layout, gemm.depth, pixel_stride(x)]
        yield Launch("conv/winograd_input", arguments, grid, {"X": c_type(x)})
        store = Epilogue.storing(sums, 2, gemm.lanes)
        yield from gemm_launches(gemm, self._tiling, Factors(inputs, weights, gemm.depth), store, None)
        epilogue = self.epilogue(call, row_axes=3, lanes=1)
        yield epilogue.launch("conv/winograd_output", [sums, *layout, gemm.cols], {}, gemm.rows * gemm.cols)


def _tiles(axes: Axes) -> tuple[int, ...]:
    return tuple(ceil_div(axis.output, _OUTPUTS) for axis in axes)


def _transformed(weights: Array) -> Array:
    """(outputs, channels, 3, 3) as (points, channels, outputs)."""
    outputs, channels = weights.shape[:2]
    taps = weights.transpose(2, 3, 1, 0).reshape(9, -1).astype(np.float32)
    both_axes = np.kron(_FILTER_TRANSFORM, _FILTER_TRANSFORM).astype(np.float32)
    return np.asarray(both_axes @ taps).reshape(_POINTS, channels, outputs)
