"""Lets buffers share memory: the parts of a Concat or a Split, and results that overwrite an input."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise import _operators as ops
from lanewise._ir.graph import is_a
from lanewise._planning.buffers import Buffer, Transfer, Use


def gap_axes(sizes: Sequence[int], strides: Sequence[int]) -> set[int]:
    """The axes after whose every step some memory is skipped."""
    return {axis for axis in range(len(sizes) - 1) if strides[axis] != sizes[axis + 1] * strides[axis + 1]}


def as_sub_tensors(steps: Sequence[Use | Transfer]) -> list[Use | Transfer]:
    """The steps that remain when each Concat and Split that can be is only a layout."""
    uses = [step for step in steps if isinstance(step, Use)]
    elided = set()
    # A whole is placed before its parts are cut up in turn, as it decides their strides: so the last Concat
    # comes first, and then the first Split.
    for use in reversed(uses):
        if is_a(op := use.work.node.op, ops.Concat) and _place_parts(use, op, use.outputs[0], use.inputs):
            elided.add(id(use))
    for use in uses:
        if is_a(op := use.work.node.op, ops.Split) and _place_parts(use, op, use.inputs[0], use.outputs):
            elided.add(id(use))
    return [step for step in steps if id(step) not in elided]


def _place_parts(
    use: Use, op: ops.Concat | ops.Split, whole: Buffer | None, buffers: Sequence[Buffer | None]
) -> bool:
    if whole is None:  # A constant.
        return False
    node, factory, joins = use.work.node, whole.factory, is_a(op, ops.Concat)
    whole_value, values = (node.output, node.inputs) if joins else (node.inputs[0], node.outputs)
    parts = [buffer for buffer in buffers if buffer and buffer.is_free and buffer.factory is factory]
    if not factory.sub_tensors or len(set(parts)) != len(values) or whole.top in parts:
        return False
    axis = op.axis % whole_value.rank
    strides = whole.strides_of(whole_value)
    placed, offset_bytes = [], 0
    for part, value in zip(parts, values, strict=True):
        dense = _is_dense(value.sizes, strides)
        if value.element != whole_value.element or offset_bytes % factory.sub_tensor_alignment_bytes:
            return False
        if not dense and not gap_axes(value.sizes, strides) <= part.gap_axes(use.work):
            return False
        placed.append((part, offset_bytes, part.strides if dense else strides))
        offset_bytes += value.sizes[axis] * strides[axis] * value.dtype.itemsize
    for part, part.offset_bytes, part.strides in placed:
        part.parent = whole
    whole.has_parts = True
    return True


def _is_dense(sizes: Sequence[int], strides: Sequence[int]) -> bool:
    return sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True)) < math.prod(sizes)


def lifetimes(steps: Sequence[Use | Transfer]) -> dict[Buffer, list[int]]:
    """The first and the last step at which each outermost buffer's memory is in use."""
    spans: dict[Buffer, list[int]] = {}
    for index, step in enumerate(steps):
        for buffer in step.buffers:
            owner: Buffer | None = buffer
            while owner is not None:
                spans.setdefault(top := owner.top, [index, index])[1] = index
                owner = top.lender
    return spans


def overwrite_inputs(steps: Sequence[Use | Transfer], spans: dict[Buffer, list[int]]) -> None:
    """Put a kernel's result in an input that nothing reads afterwards, where the kernel allows it."""
    for index, step in enumerate(steps):
        if not isinstance(step, Use) or not step.work.needs.in_place:
            continue
        result = step.outputs[0]
        if not result.is_free or any(result.padding):
            continue
        for at in step.work.needs.in_place:
            source = step.inputs[at] if at < len(step.inputs) else None
            if source and spans[source.top][1] == index and _may_overwrite(step, source.top):
                result.parent = source.top
                spans[source.top][1] = spans.pop(result)[1]
                break


def _may_overwrite(use: Use, memory: Buffer) -> bool:
    result = use.outputs[0]
    if not memory.is_free or memory.factory is not result.factory or any(memory.padding):
        return False
    if memory.size_bytes != result.size_bytes:
        return False
    for at, (value, buffer) in enumerate(zip(use.work.node.inputs, use.inputs, strict=True)):
        if buffer is None:
            continue
        # A part of what another backend imported from `memory` is those same bytes.
        borrows = buffer.top.lender is not None and buffer.top.lender.top is memory
        same = value.sizes == result.value.sizes and buffer.size_bytes == result.size_bytes
        if borrows or (buffer.top is memory and not (same and at in use.work.needs.in_place)):
            return False
    return True
