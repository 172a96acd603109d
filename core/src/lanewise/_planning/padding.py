"""Pads the tensors that a plan owns, so that kernels can run whole steps up to an image's edge."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise._ir.types import dense_strides
from lanewise._ir.value import Value
from lanewise._planning.buffers import Use
from lanewise._windows.region import PaddedLayout


def add_padding(uses: Sequence[Use]) -> None:
    """Pad a buffer if an access window leaves it, and all its kernels accept gaps between its rows."""
    if all(use.work.needs.window is None for use in uses):
        return
    # The buffers that no view, sub-tensor or caller shares.
    made = (buffer for use in uses for buffer in use.outputs)
    owned = {it.value: it for it in made if it.is_free and not (it.has_parts or it.must_be_dense)}
    layouts: dict[Value, PaddedLayout] = {}
    for needs in (use.work.needs for use in uses):
        for value, access in needs.access.items():
            if needs.window is not None and value in owned:
                layouts[value] = access.grow_padding(needs.window, layouts.get(value) or _as_rows(value))
    for work in (use.work for use in uses):
        for value in (*work.node.present_inputs, *work.node.outputs):
            if 0 not in work.needs.gaps.get(value, ()):
                layouts.pop(value, None)
    for value, layout in layouts.items():
        if any(layout.padding):
            buffer = owned[value]
            buffer.padding, buffer.size_bytes = layout.padding, layout.total_bytes
            buffer.offset_bytes = layout.first_offset_bytes
            buffer.strides = (layout.strides[0], *dense_strides(value.sizes[1:]))


def _as_rows(value: Value) -> PaddedLayout:
    return PaddedLayout((value.sizes[0], math.prod(value.sizes[1:])), value.dtype.itemsize)
