"""NonZero, with which detectors pick the boxes that pass a threshold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Array, Node, Op
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._link import Linker, NodeKernel, Step, run_now
from lanewise_neon._registry import implements


def _refuses(node: Node[Op], device: Device) -> str | None:
    element = node.inputs[0].element
    return None if element in ITEM_TYPES else f"has no kernel for NonZero of {element}"


@implements(ops.NonZero, refuses=_refuses)
class NonZero(NodeKernel[ops.NonZero]):
    """The result's size depends on the data, so this runs between plans, on arrays of any size."""

    name = "non_zero"

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        (x,) = inputs
        assert x is not None
        mask = np.asarray(x if x.dtype == np.bool_ else x != 0, order="C")
        indices = np.empty((mask.ndim, np.count_nonzero(mask)), np.int64)

        def step(linker: Linker) -> Step:
            params = linker.params(
                "non_zero_params",
                mask=linker.array(mask),
                indices=linker.array(indices),
                sizes=linker.new("size_t[]", mask.shape),
                rank=mask.ndim,
                size=mask.size,
                count=indices.shape[1],
            )
            return Step(self.name, params, 1)

        if indices.size:
            run_now(self.device, step)
        return [indices]
