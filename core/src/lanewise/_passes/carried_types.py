"""Finds the sizes that a loop's carried values keep from turn to turn.

A body is first typed as if they kept all those that they start with. Any that it then changes is given up.
"""

from __future__ import annotations

from lanewise._ir.types import TensorType


def assumed_type(declared: TensorType, initial: TensorType) -> TensorType:
    """The type of the first turn, within what the body declares."""
    if declared.shape is None:
        return initial
    if initial.shape is None or len(initial.shape) != len(declared.shape):
        return declared_sizes(declared)
    pairs = zip(declared.shape, initial.shape, strict=True)
    return TensorType(declared.element, tuple(a if isinstance(a, int) else b for a, b in pairs))


def widened_type(declared: TensorType, assumed: TensorType, result: TensorType) -> TensorType:
    """What is left of `assumed` after a turn that gives `result`."""
    if assumed.shape is None or result.shape is None or len(result.shape) != len(assumed.shape):
        return declared_sizes(declared)
    kept = tuple(a if a == b else None for a, b in zip(assumed.shape, result.shape, strict=True))
    return assumed_type(declared, TensorType(declared.element, kept))


def declared_sizes(declared: TensorType) -> TensorType:
    """Without the names of sizes, which hold for one turn only."""
    shape = declared.shape
    return TensorType(declared.element, shape and tuple(it if isinstance(it, int) else None for it in shape))
