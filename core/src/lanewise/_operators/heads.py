"""What the operators of attention share: the two layouts of a tensor that has heads."""

from __future__ import annotations

from lanewise._errors import ModelError

from . import checks
from .base import Builder, Shape, Value
from .checks import INT64
from .indexing import Gather
from .shape import Reshape, Squeeze, Tile, Transpose, Unsqueeze, positions


def by_head(name: str, x: Value, heads: int | None) -> Shape:
    """The dimensions of `x` as (batch, heads, length, head size)."""
    if x.rank == 4:
        return checks.replace_dim(
            x.shape, 1, checks.merge(f"the stated and actual heads of {name}", heads, x.shape[1])
        )
    if heads is None or heads < 1:
        raise ModelError(f"{name} has rank 3, so it needs a positive number of heads, not {heads}")
    return x.shape[0], heads, x.shape[1], checks.divide(f"the last axis of {name}", x.shape[2], heads)


def split_heads(builder: Builder, x: Value, heads: int) -> Value:
    """`(batch, length, heads * head size)` as `(batch, heads, length, head size)`."""
    if heads == 1:
        return builder.add(Unsqueeze(), x, Value.of([1], INT64))
    sizes = Value.of([0, 0, heads, -1], INT64)
    return builder.add(Transpose((0, 2, 1, 3)), builder.add(Reshape(), x, sizes))


def join_heads(builder: Builder, x: Value) -> Value:
    """The inverse of `split_heads`."""
    if x.shape[1] == 1:
        return builder.add(Squeeze(), x, Value.of([1], INT64))
    by_position = builder.add(Transpose((0, 2, 1, 3)), x)
    return builder.add(Reshape(), by_position, Value.of([0, 0, -1], INT64))


def repeat_heads(builder: Builder, x: Value, times: int) -> Value:
    """`(batch, heads, length, head size)`, with each head so many `times` in a row."""
    if times == 1:
        return x
    heads = builder.add(Unsqueeze(), positions(builder, x, 1), Value.of([1], INT64))
    owners = builder.add(Tile(), heads, Value.of([1, times], INT64))
    return builder.add(Gather(1), x, builder.add(Reshape(), owners, Value.of([-1], INT64)))
