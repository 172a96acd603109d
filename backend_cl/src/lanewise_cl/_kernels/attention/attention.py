"""Launches attention. The operands keep their layout, since the kernels take any strides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from lanewise.plugin import Call, Needs, Node, Operand, Value, hint, is_a, max_size
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._kernels.attention.meaning import OPERATORS, AttentionOp, head_size, meaning_of
from lanewise_cl._kernels.base import DeviceKernel, common_gaps, implements, outer_axes
from lanewise_cl._launch import (
    Argument,
    Launch,
    broadcast_strides,
    c_type,
    ceil_div,
    input_of,
    is_aligned,
    view,
)

_MASKS = 2
_MAX_HEAD_SIZE = 256  # A larger head would not stay in registers.

# As in attention_tiled.cl.
_ITEMS, _DOWN, _KEYS = 128, 16, 32
_ITEM_ROWS = (4, 2, 1)
_GROUPS_TO_FILL_A_UNIT = 2


def _refuses(node: Node[AttentionOp], device: Device) -> str | None:
    op, (q, k, v, *others) = node.op, node.inputs
    if any(value.element != np.float32 for value in (q, k, v, node.output)):
        return "it takes only float32"
    if len(node.outputs) > 1 or (is_a(op, ops.Attention) and any(others[1:])):
        return "a cache, lengths of keys and the scores as an output are separate kernels"
    if len(others) > _MASKS or any(mask and mask.quantization for mask in others):
        return f"it takes at most {_MASKS} masks, which are not quantised"
    sizes = head_size(q, op.q_num_heads), head_size(v, op.kv_num_heads)
    if any(isinstance(size, int) and not 0 < size <= _MAX_HEAD_SIZE for size in sizes):
        return f"it takes heads of 1 to {_MAX_HEAD_SIZE} elements"
    return None


@implements(*OPERATORS, refuses=_refuses)
def choose_attention(node: Node[AttentionOp], device: Device) -> Attention | None:
    """Sizes that were open may turn out to need the expansion."""
    keys, mask = node.inputs[2].sizes[-2], node.input(3)
    is_short = mask and is_a(node, ops.Attention) and mask.sizes[-1] not in (1, keys)
    return None if is_short or _refuses(node, device) else Attention(node, device)


class Attention(DeviceKernel[AttentionOp]):
    """A mask whose batch is smaller than the result's repeats along it."""

    def __init__(self, node: Node[AttentionOp], device: Device) -> None:
        super().__init__(node, device)
        op, (q, _, v), y = node.op, node.inputs[:3], node.output
        self._depth = _by_head_sizes(q, op.q_num_heads)[-1]
        _, _, self._keys, self._width = _by_head_sizes(v, op.kv_num_heads)
        self._heads = y.sizes[1] if y.rank == 4 else y.sizes[-1] // self._width
        self._matrices, self._queries = y.sizes[0] * self._heads, y.sizes[-2]
        self._item_rows = self._choose_item_rows()
        self.name = f"attention_tiled_{_DOWN * self._item_rows}" if self._item_rows else "attention_direct"

    def configure(self) -> Needs:
        values = (*self.node.present_inputs, self.node.output)
        return Needs(gaps=common_gaps((value, outer_axes(value)) for value in values))

    def _choose_item_rows(self) -> int:
        """The most queries for a work-item that still fill the device, or 0 if no tile fits."""
        hardware = self.device.hardware
        fitting = [rows for rows in _ITEM_ROWS if self._local_bytes(rows) <= hardware.local_bytes]
        if not fitting or hardware.max_work_items < _ITEMS:
            return 0
        queries, enough = hint(self._queries), hardware.compute_units * _GROUPS_TO_FILL_A_UNIT
        for rows in fitting:
            tile = rows * _DOWN
            if queries > tile // 2 and hint(self._matrices) * ceil_div(queries, tile) >= enough:
                return rows
        return fitting[-1]

    def _local_bytes(self, item_rows: int) -> int:
        depth_stride, value_vectors = ceil_div(int(self._depth), 4) | 1, ceil_div(int(self._width), 32) * 8
        weights_and_shared = 9 + 2
        vectors = item_rows * _DOWN * (depth_stride + weights_and_shared) + _KEYS * (
            depth_stride + value_vectors
        )
        return 16 * vectors

    def launches(self, call: Call) -> Iterator[Launch]:
        op, (y,), meaning = self.node.op, call.outputs, meaning_of(self.node, self._depth)
        q = _by_head(input_of(call, 0), op.q_num_heads)
        k, v = (_by_head(input_of(call, at), op.kv_num_heads) for at in (1, 2))
        masks, kinds = [*call.inputs[3:], None, None][:_MASKS], [*meaning.mask_kinds, "ABSENT", "ABSENT"]
        steps = [tuple(broadcast_strides(it, it.type.sizes)[:3]) for it in (q, k, v)]
        heads, queries, is_joined = self._heads, self._queries, len(y.type.sizes) == 3
        shape = (
            heads, heads // max_size(k.type.sizes[1], v.type.sizes[1]), queries, self._keys,
            meaning.behind, meaning.ahead, float(meaning.scale), float(meaning.cap),
            *steps, *map(_mask_steps, masks),
            (queries, 0, self._width) if is_joined else (heads * queries, queries, 0),
        )  # fmt: skip
        defines: dict[str, int | str] = {
            "Q": c_type(q),
            "K": c_type(k),
            "V": c_type(v),
            "DEPTH": int(self._depth),
            "WIDTH": int(self._width),
            "VECTORS": all(is_aligned(it, 4, it.type.sizes[3], *it.place.strides[:3]) for it in (q, k, v)),
            "IS_CAPPED": meaning.cap > 0,
            "ZEROES": meaning.zeroes if self._keys else "HIDDEN_ROWS",  # A sum over no keys is 0.
        }
        for at, mask in enumerate(masks):
            defines |= {f"MASK{at}": c_type(mask) if mask else "float", f"MASK{at}_KIND": kinds[at]}
        epilogue = Epilogue.storing(y, len(y.type.sizes) - 1, 4 if self._width % 4 == 0 else 1)
        arguments: list[Argument] = [q, k, v, *masks, shape]
        direct = epilogue.launch("attention/attention_direct", arguments, defines, queries, self._matrices)
        if not self._item_rows:
            yield direct
            return
        items, defines = (
            ceil_div(queries, self._item_rows * _DOWN) * _ITEMS,
            defines | {"ITEM_ROWS": self._item_rows},
        )
        tiled = epilogue.launch("attention/attention_tiled", arguments, defines, items, self._matrices)
        yield tiled._replace(group=(_ITEMS, 1), within=lambda work_items: direct)


def _by_head_sizes(x: Value | Operand, heads: int | None) -> Sequence[int]:
    """(batch, heads, length, head size)."""
    sizes = x.type.sizes
    return sizes if len(sizes) == 4 or not heads else (sizes[0], heads, sizes[1], sizes[2] // heads)


def _by_head(x: Operand, heads: int | None) -> Operand:
    if len(x.type.sizes) == 4:
        return x
    sizes, (batch, row, _) = _by_head_sizes(x, heads), x.place.strides
    return view(x, sizes, (batch, sizes[3], row, 1))


def _mask_steps(mask: Operand | None) -> tuple[int, ...]:
    """The struct `MaskSteps`."""
    if mask is None:
        return 1, 0, 0, 0, 0
    sizes = (1, 1, 1, 1, *mask.type.sizes)[-4:]
    return sizes[0], *broadcast_strides(mask, sizes)
