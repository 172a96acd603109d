"""The com.microsoft operators on weights that are quantised in blocks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Value, is_a
from lanewise.plugin import operators as ops
from lanewise_onnx._site import Converter, Site

_INT8_ACCURACY = 4  # The `accuracy_level` that lets the input be rounded to 8 bits.


def _mat_mul_nbits(site: Site) -> Sequence[Value]:
    x, codes, scales = map(site.required, range(3))
    depth, columns, block_size = (site.take(name, int) for name in ("K", "N", "block_size"))
    ranges = "groups" if site.take("accuracy_level", int, 0) == _INT8_ACCURACY else "none"
    if site.take("weight_prepacked", int, 0):
        raise UnsupportedError("weights that are packed for a GPU are not supported")
    if (groups := site.input(4)) and not np.array_equal(groups.array(), np.arange(depth) // block_size):
        raise UnsupportedError("a g_idx that reorders the blocks is not supported")
    if codes.rank == 1:
        codes = _reshaped(site, codes, [columns, -1])
    if isinstance(codes.shape[0], int) and codes.shape[0] != columns:
        raise ModelError(f"{site} has an N of {columns}, but the weights {codes.type}")
    bits = site.take("bits", int, 4)
    op = site.make(ops.MatMulNBits, bits=bits, block_size=block_size, depth=depth, input_ranges=ranges)
    y, bias = site.add(op, x, codes, scales, site.input(3)), site.input(5)
    if bias and bias.type.is_concrete and bias.sizes != (columns,):
        raise ModelError(f"{site} has an N of {columns}, but the bias {bias.type}")
    return [site.add(ops.Add(), y, bias) if bias else y]


def _gather_block_quantized(site: Site) -> Sequence[Value]:
    """Dequantises the whole table and gathers from that. Core's passes join the two again."""
    table, indices, scales = map(site.required, range(3))
    bits, block_size = site.take("bits", int, 4), site.take("block_size", int, 128)
    gather, axis = ops.Gather(site.take("gather_axis", int, 0)), site.take("quantize_axis", int, 1)
    if table.dtype != np.uint8:
        op = site.make(ops.DequantizeLinear, axis=axis, block_size=block_size)
        return [site.add(gather, site.add(op, table, scales, site.input(3)), indices)]
    if not table.type.is_concrete or axis not in (-1, table.rank - 1):
        raise UnsupportedError("a uint8 table needs a fixed shape, and blocks along its last axis")
    *outer, row_bytes = table.sizes
    op = site.make(ops.DequantizeNBits, bits=bits, block_size=block_size, depth=row_bytes * 8 // bits)
    if table.rank == 2:
        operands = [
            value and _before_reshape(site, value, outer[0]) for value in (table, scales, site.input(3))
        ]
        return [site.add(gather, site.add(op, *operands), indices)]
    flat = [value and _reshaped(site, value, [-1]) for value in (scales, site.input(3))]
    rows = site.add(op, _reshaped(site, table, [-1, row_bytes]), *flat)
    return [site.add(gather, _reshaped(site, rows, [*outer, -1]), indices)]


def _reshaped(site: Site, x: Value, sizes: Sequence[int]) -> Value:
    return site.add(ops.Reshape(), x, Value.of(sizes, np.int64))


def _before_reshape(site: Site, x: Value, rows: int) -> Value:
    """An embedding that is tied to the output layer reads a Reshape of that layer's weights.

    If both nodes read the very same constants, a backend holds them once.
    """
    for node in site.scope.builder.nodes:
        if is_a(node, ops.Reshape) and node.output is x:
            source = node.inputs[0]
            return source if source.rank > 1 and source.shape[0] == x.shape[0] == rows else x
    return x


CONVERTERS: dict[str, Converter] = {
    "GatherBlockQuantized": _gather_block_quantized,
    "MatMulNBits": _mat_mul_nbits,
}
