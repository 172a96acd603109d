"""The weights of integer products: their packed form, and what goes with each column."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import Array, Quantized, aligned_empty
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import Vectors, has_zero_point, vectors_of
from lanewise_neon._link import NULL, Address, Linker, Step, round_up, run_now


class Panels(NamedTuple):
    """A C `packed_shape`."""

    groups: int
    columns: int
    runs: int
    run_depth: int
    size_bytes: int
    keeps_zero_point: bool

    @classmethod
    def of(
        cls, groups: int, columns: int, runs: int, run_depth: int, element: Quantized, vectors: Vectors
    ) -> Panels:
        keeps_zero_point = vectors.factor_bytes == 1 and has_zero_point(element)
        padded = groups * round_up(columns, vectors.byte_lanes)
        column_bytes = runs * round_up(run_depth or 1, vectors.depth_group) * vectors.factor_bytes
        size_bytes = 4 * padded + (padded + keeps_zero_point * vectors.byte_lanes) * column_bytes
        return cls(groups, columns, runs, run_depth, round_up(size_bytes, 64), keeps_zero_point)


class Packer:
    """Packs a product's weights, behind a table of each column's scale and zero point."""

    def __init__(
        self, panels: Panels, element: Quantized, channels: int, input_zero_point: int, device: Device
    ) -> None:
        self._panels, self._element, self._device = panels, element, device
        self._channels, self._input_zero_point = channels, input_zero_point
        self._padded = round_up(panels.columns, vectors_of(device).byte_lanes)
        self.table_row_bytes = round_up(4 * panels.groups * self._padded, 64)

    def table(self, scales: Array) -> Array:
        """A row of float32 scales and a row of int32 zero points, with an entry for each padded column."""
        groups, columns = self._panels.groups, self._panels.columns
        zero_points = np.array(self._element.zero_point) - 128 * (self._element.storage.kind == "u")
        table = np.zeros((2, self.table_row_bytes // 4), np.int32)
        for row, entries in zip((table[0].view(np.float32), table[1]), (scales, zero_points), strict=True):
            by_group = row[: groups * self._padded].reshape(groups, -1)
            by_group[:, :columns] = entries.reshape(groups, columns) if entries.ndim else entries
        return table

    def step(self, linker: Linker, matrices: int, strides: tuple[int, ...], **operands: Address) -> Step:
        """Packs `weights`, whose strides are those of a matrix, a column, a channel and a tap."""
        fields: dict[str, Any] = dict(
            zip(("matrix_stride", "column_stride", "channel_stride", "tap_stride"), strides, strict=True)
        )
        params = linker.params(
            "pack_i8_params",
            shape=self._panels,
            channels=self._channels,
            flip=0x80 * (self._element.storage.kind == "u"),
            input_zero_point=self._input_zero_point,
            **fields,
            **operands,
        )
        return Step("pack_i8", params, matrices, cycles=matrices * self._panels.size_bytes * 2)

    def pack(self, weights: Array, scales: Array, bias: Array | None) -> Array:
        """The table and then the panels, given weights of shape `(columns, channels, taps)`."""
        start = 2 * self.table_row_bytes
        packed = aligned_empty(start + self._panels.size_bytes, np.uint8)
        packed[:start] = self.table(scales).view(np.uint8).ravel()
        packed[-64:] = 0  # The end is padding, which would otherwise make saved models differ.
        order = np.argsort([-stride for stride in weights.strides], kind="stable")
        dense = np.ascontiguousarray(weights.transpose(order))  # No copy, whichever way the file has them.
        strides = (0, *dense.transpose(np.argsort(order)).strides)

        def make_step(linker: Linker) -> Step:
            return self.step(
                linker,
                1,
                strides,
                weights=linker.array(dense),
                packed=linker.array(packed, start),
                zero_points=linker.array(packed, self.table_row_bytes),
                bias=NULL if bias is None else linker.array(np.array(bias, np.int32)),
            )

        run_now(self._device, make_step)
        return packed
