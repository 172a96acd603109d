"""NumPy's basic indexing of a symbol."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from lanewise import _operators as operators
from lanewise._errors import ModelError
from lanewise._frontend.operands import traced
from lanewise._frontend.symbol import Symbol

_FAR = 2**63 - 1  # Past the end of any axis.


def index(x: Symbol, key: Any) -> Symbol:
    """Integers, slices, None and one Ellipsis. Or, without integers, one list or tensor of positions."""
    items = _spelt_out(x, key if isinstance(key, tuple) else (key,))
    # Beside an integer or another list, NumPy would broadcast the two and move their axis.
    picks = [at for at, item in enumerate(items) if item is not None and not isinstance(item, slice)]
    if len(picks) == 1 and _holds_positions(items[picks[0]]):
        (at,), rank = picks, x.ndim
        x = _gathered(x, items[at], sum(item is not None for item in items[:at]))
        items[at : at + 1] = [slice(None)] * (x.ndim - rank + 1)
    bounds, removed = [], []
    for axis, item in enumerate(item for item in items if item is not None):
        if not isinstance(item, slice):
            removed.append(axis)
            position = _position(item, x, axis)
            item = slice(position, position + 1 or None)
        if item != slice(None):
            bounds.append((*_bounds(item, x._traced_shape[axis]), axis))
    if bounds:
        starts, ends, steps, axes = (np.array(column, np.int64) for column in zip(*bounds, strict=True))
        x = traced(operators.Slice(), x, starts, ends, axes, steps)
    if removed:
        x = traced(operators.Squeeze(), x, np.array(removed, np.int64))
    kept = [item for item in items if item is None or isinstance(item, slice)]
    if added := [axis for axis, item in enumerate(kept) if item is None]:
        x = traced(operators.Unsqueeze(), x, np.array(added, np.int64))
    return x


def _spelt_out(x: Symbol, items: tuple[Any, ...]) -> list[Any]:
    """The index with an item for every axis."""
    ellipses = [at for at, item in enumerate(items) if item is Ellipsis]
    missing = x.ndim - sum(item is not None and item is not Ellipsis for item in items)
    if missing < 0 or len(ellipses) > 1:
        raise ModelError(f"{x!r} cannot be indexed by {items}: too many indices")
    at = ellipses[0] if ellipses else len(items)
    return [*items[:at], *[slice(None)] * missing, *items[at + 1 :]]


def _holds_positions(item: Any) -> bool:
    return type(item) is list or (isinstance(item, Symbol | np.ndarray) and item.dtype.kind in "iu")


def _gathered(x: Symbol, positions: Any, axis: int) -> Symbol:
    if type(positions) is list:
        positions = np.array([_position(item, x, axis) for item in positions], np.int64)
    elif positions.dtype != np.int32:
        positions = positions.astype(np.int64)
    return traced(operators.Gather(axis=axis), x, positions)


def _position(item: Any, x: Symbol, axis: int) -> int:
    position, size = _integer(item), x._traced_shape[axis]
    if isinstance(size, int) and not -size <= position < size:
        raise ModelError(f"index {position} is out of range for axis {axis} of {x!r}")
    return position


def _bounds(item: slice, size: object) -> tuple[int, int, int]:
    step = 1 if item.step is None else _integer(item.step)
    first, last = (0, _FAR) if step > 0 else (_FAR, -_FAR)
    start = first if item.start is None else _integer(item.start)
    if step < 0 and isinstance(size, int) and start < -size:
        return 0, 0, 1  # NumPy finds nothing here, where Slice would take the first element.
    return start, last if item.stop is None else _integer(item.stop), step


def _integer(item: Any) -> int:
    if isinstance(item, bool) or not isinstance(item, int | np.integer):
        raise ModelError(
            f"a symbol takes integers, slices, None, ... and one list or tensor of integers as indices, "
            f"not {item!r}: use gather, or for a mask, compress or where, from lw.ops"
        )
    return max(-_FAR, min(operator.index(item), _FAR))
