"""Packed floats take 16 bits where that loses nothing, as for a model that was trained or stored in 16."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Array, Weights
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.driver import GemmKernel
from lanewise_neon._link import Linker, OpT, Step, run_now
from lanewise_neon._native import lib

# Packed weights say by their dtype which C `float_type` they hold, so that a saved model keeps it too.
_DTYPES = {lib.AS_FLOAT32: np.uint8, lib.AS_BFLOAT16: np.uint16, lib.AS_FLOAT16: np.float16}


class HalvingKernel(GemmKernel[OpT]):
    """A format that learns how it stores its floats only when it packs them."""

    def floats_among(self, arrays: Sequence[Array]) -> Sequence[Array]:
        """The arrays that must fit 16 bits for the packed weights to use that width."""
        raise NotImplementedError

    def store_floats_as(self, float_type: int) -> None:
        raise NotImplementedError

    def prepare(self, weights: Weights) -> None:
        super().prepare(weights)
        if self._packed:
            held = self._packed.type.dtype
            self.store_floats_as(next(it for it, dtype in _DTYPES.items() if dtype == held))

    def _pack(self, *arrays: Array) -> Array:
        floats = self.floats_among(arrays)
        fitting = (
            it for it in (lib.AS_BFLOAT16, lib.AS_FLOAT16) if all(_fits(self.device, x, it) for x in floats)
        )
        float_type = next(fitting, lib.AS_FLOAT32)
        self.store_floats_as(float_type)
        return super()._pack(*arrays).view(_DTYPES[float_type])


def _fits(device: Device, floats: Array, float_type: int) -> bool:
    x, is_lossy = np.require(floats.ravel("K"), requirements="A"), np.zeros(1, np.bool_)

    def make_step(linker: Linker) -> Step:
        params = linker.params(
            "narrowing_params", x=linker.array(x), is_lossy=linker.array(is_lossy), type=float_type
        )
        return Step("find_narrowing_loss", params, x.size)

    run_now(device, make_step)
    return not is_lossy[0]
