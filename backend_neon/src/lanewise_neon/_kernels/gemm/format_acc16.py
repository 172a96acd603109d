"""The acc16 format, for x86 without VNNI. `csrc/micro/x86/acc16.h` explains it, and its words."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Array, Call, Weights, max_size
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.format_i8 import GemmI8
from lanewise_neon._link import Linker, Step, round_up, run_now

# In vector instructions, for one row of one vector of columns. Widening takes one for each depth.
_COST_PER_DEPTH = 5 / 8
# A step takes three instructions, and a share of those that decode it. These costs suit the cores that gain
# least: Skylake for AVX2, as llvm-mca models it, and Zen 5 for AVX-512, as measured.
_COST_PER_OUTLIER_STEP = {"avx2": 5, "avx512": 7}


class GemmAcc16(GemmI8):
    """Stands in for a kernel that widens. If the weights have too many outliers, that one runs after all.

    Weights are only read in `prepare`, so until then it must be ready for both.
    """

    format = "acc16"

    @classmethod
    def factor_bytes(cls, device: Device) -> int:
        return 1

    @classmethod
    def absorbs_zero_point(cls, device: Device) -> bool:
        return True  # A weight that needs nine bits is an outlier.

    @classmethod
    def may_replace(cls, kernel: GemmI8) -> bool:
        """The search for outliers is too slow to repeat on every run."""
        device = kernel.device
        return kernel.factor_bytes(device) > 1 and device.has_format(cls.format) and kernel.packs_once

    def __init__(self, widening: GemmI8) -> None:
        super().__init__(widening.node, widening.device)
        self._widening, self._widens = widening, True

    def thread_bytes(self) -> int:
        return max_size(super().thread_bytes(), self._widening.thread_bytes())

    def prepare(self, weights: Weights) -> None:
        steps = self._outlier_steps_if_faster(weights)
        self._widens = steps is None
        if steps is None:
            self._widening.prepare(weights)
            return
        self.panels.shape["outlier_steps"] = steps
        self.packed_bytes = self.panels.size_bytes
        super().prepare(weights)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        return self._widening.steps(call, linker) if self._widens else super().steps(call, linker)

    def _outlier_steps_if_faster(self, weights: Weights) -> int | None:
        """The most that any panel needs, or None if widening costs less."""
        taps, depth = self.panels.shape["taps"], self.panels.shape["depth"]
        padded = round_up(depth, self.choose_microkernel().depth)
        if padded < self.device.constant("outlier_window") or not self.panels.count:
            return None
        # The counts are a form too, so that later plans and saved models need not read the weights.
        steps = weights.packed(self.sources, f"outlier steps of {self.form}", self._count).block
        cost = taps * padded * _COST_PER_DEPTH + steps.mean() * _COST_PER_OUTLIER_STEP[self.device.base_isa]
        return int(steps.max()) if cost < taps * depth else None

    def _count(self, *arrays: Array) -> Array:
        steps = np.empty(self.panels.count, np.int64)

        def make_step(linker: Linker) -> Step:
            return self.constants_step(linker, steps, *arrays)._replace(kernel="count_outlier_steps")

        run_now(self.device, make_step)
        return steps
