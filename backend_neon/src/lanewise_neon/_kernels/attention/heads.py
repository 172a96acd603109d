"""Describes tensors of heads to C, and makes the steps that rotate new tokens and append them to a cache."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from lanewise.plugin import Operand, Value
from lanewise_neon._kernels.views import broadcast_strides
from lanewise_neon._link import NULL, Address, Linker, Step

Fields: TypeAlias = Mapping[str, object]
"""The fields of a C struct, by name."""

_FLOATS_PER_CYCLE = 4  # How fast a copy goes.
_BAD_POSITION = "position {index} is out of range: it must be from 0 to {limit}"


class ByHead(NamedTuple):
    """The C `by_head`."""

    data: Address = NULL
    batch_stride: int = 0
    head_stride: int = 0
    stride: int = 0

    @classmethod
    def of(cls, linker: Linker, operand: Operand, head_size: int) -> ByHead:
        """`(batch, heads, length, head size)`, or `(batch, length, heads * head size)`."""
        batch, *inner, _ = operand.place.strides
        return cls(linker.operand(operand), batch, *(inner if len(inner) == 2 else (head_size, *inner)))

    @classmethod
    def broadcast(cls, linker: Linker, operand: Operand) -> ByHead:
        """A tensor that broadcasts against `(batch, heads, length, head size)`."""
        return cls(linker.operand(operand), *broadcast_strides(operand, 4)[:3])


class Heads(NamedTuple):
    """The sizes of a tensor of heads, in either layout."""

    batches: int
    heads: int
    length: int
    size: int

    @classmethod
    def of(cls, x: Value, heads: int | None) -> Heads:
        if x.rank == 4:
            return cls(*x.sizes)
        assert heads
        return cls(x.sizes[0], heads, x.sizes[1], x.sizes[2] // heads)


def integer_list(linker: Linker, operand: Operand | None) -> Fields:
    return {"data": linker.operand(operand), "is_wide": bool(operand and operand.type.dtype.itemsize == 8)}


def lies_over(present: Operand, past: Operand | None) -> bool:
    """Whether a session has laid a cache's output over its input. See `Needs.updates`."""
    return past is not None and past.place[:2] == present.place[:2]


def table_rotation(
    linker: Linker, cos: Operand, sin: Operand, ids: Operand | None, interleaved: bool
) -> Fields:
    """The C `rotation` for tables with a column for each pair, and a row for each position or each token."""

    def table(operand: Operand) -> ByHead:
        return ByHead(linker.operand(operand), broadcast_strides(operand, 3)[0], 0, operand.place.strides[-2])

    return {
        "pairs": cos.type.sizes[-1],
        "interleaved": interleaved,
        "cos": table(cos),
        "sin": table(sin),
        "rows": integer_list(linker, ids),
        "rows_batch_stride": broadcast_strides(ids, 2)[0] if ids else 0,
        "table_rows": cos.type.sizes[-2],
    }


def rotate_step(
    linker: Linker, sizes: Heads, x: ByHead, y: ByHead, rotation: Fields, lengths: Fields
) -> Step:
    fields = {"x": x, "y": y, "rotation": rotation, "lengths": lengths}
    return _tokens_step(linker, "rotate", sizes, fields, sizes.length)


def append_step(
    linker: Linker,
    sizes: Heads,
    x: Operand,
    past: Operand | None,
    y: Operand,
    rotation: Fields,
    lengths: Fields,
) -> Step:
    room = y.type.sizes[2]
    operands = {"x": x, "past": past, "y": y}
    tensors = {name: ByHead.of(linker, it, sizes.size) for name, it in operands.items() if it}
    fields = {**tensors, "room": room, "rotation": rotation, "lengths": lengths}
    return _tokens_step(linker, "append", sizes, fields, sizes.length if lies_over(y, past) else room)


def _tokens_step(linker: Linker, kernel: str, sizes: Heads, fields: Fields, positions: int) -> Step:
    params = linker.params("tokens_params", heads=sizes.heads, size=sizes.size, **fields)
    heads = sizes.batches * sizes.heads
    return Step(
        kernel, params, heads, heads * positions * sizes.size // _FLOATS_PER_CYCLE, fault=_BAD_POSITION
    )
