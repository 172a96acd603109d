"""The base of the kernels that are one `Product`."""

from __future__ import annotations

import math
from collections.abc import Iterator

from lanewise.plugin import Call, Operand
from lanewise_cl._expressions import zero_point_of
from lanewise_cl._kernels.base import Scratch
from lanewise_cl._kernels.product import Factors, Product, product_launches
from lanewise_cl._kernels.sums import SummingKernel
from lanewise_cl._kernels.tuner import choose_tiling
from lanewise_cl._launch import Launch


class MultiplyingKernel(SummingKernel):
    def plan(self, product: Product, row_axes: int) -> None:
        """Choose the tiling. The output's first `row_axes` axes number the rows of all the matrices."""
        self._product, self._row_axes = product, row_axes
        self._tiling = choose_tiling(product, self.device)
        self.name = f"{product.gather.name.lower()}_{'q8' if self.quantized else 'f32'}_{self._tiling}"
        self._partial: Scratch | None = None
        if self._tiling.parts > 1:
            sizes = self.node.output.sizes
            rows, cols = math.prod(sizes[:row_axes]), math.prod(sizes[row_axes:])
            self._partial = self.reserve((self._tiling.parts, rows, cols), self.sum_dtype)

    def multiply(self, call: Call, x: Operand, weights: Operand, x_stride: int) -> Iterator[Launch]:
        zero_points = (zero_point_of(self.node.inputs[0]), zero_point_of(self.node.inputs[1]))
        factors = Factors(x, weights, x_stride, zero_points if self.quantized else None)
        epilogue = self.epilogue(call, self._row_axes, self._product.lanes)
        partial = self._partial.of(call) if self._partial else None
        return product_launches(self._product, self._tiling, factors, epilogue, partial)
