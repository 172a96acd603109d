"""Looks embeddings up in a GEMM's panels, so that an output layer with the same weights can share them."""

from __future__ import annotations

import math

from lanewise.plugin import Call
from lanewise_neon._kernels.gemm.weights import Panels
from lanewise_neon._kernels.views import input_of
from lanewise_neon._link import Address, Linker, Step


def lookup_step(call: Call, linker: Linker, panels: Panels, packed: Address) -> Step:
    """Gives the columns of `panels` that the call's first input names."""
    indices, y = input_of(call, 0), call.outputs[0]
    params = linker.params(
        "embedding_params",
        indices=linker.operand(indices),
        has_wide_indices=indices.type.dtype.itemsize == 8,
        weights=packed,
        shape=panels.shape,
        y=linker.operand(y),
    )
    return Step("look_up_columns", params, math.prod(indices.type.sizes), 8 * math.prod(y.type.sizes))
