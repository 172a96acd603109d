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
        positions = self._positions(np.require(x, requirements=("C", "A")))
        indices = np.empty((x.ndim, len(positions)), np.int64)

        def unravel(linker: Linker) -> Step:
            params = linker.params(
                "unravel_params",
                positions=linker.array(positions),
                indices=linker.array(indices),
                sizes=linker.array(np.array(x.shape, np.int64)),
                rank=x.ndim,
                count=len(positions),
            )
            return Step("unravel", params, 1)

        if x.ndim < 2:
            indices[:] = positions
        elif indices.size:
            run_now(self.device, unravel)
        return [indices]

    def _positions(self, x: Array) -> Array:
        positions, count = np.empty(x.size, np.int64), np.zeros(1, np.int64)

        def step(linker: Linker) -> Step:
            params = linker.params(
                "non_zero_params",
                x=linker.array(x),
                positions=linker.array(positions),
                count=linker.array(count),
                size=x.size,
                item_bytes=x.itemsize,
                value_bits=2 ** (8 * x.itemsize - (x.dtype.kind == "f")) - 1,
            )
            return Step(self.name, params, 1)

        run_now(self.device, step)
        return positions[: count[0]]
