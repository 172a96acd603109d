"""Chooses a GEMM's tiling: by what was measured before, by measuring if asked to, or by an estimate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyopencl as cl

from lanewise import BackendError
from lanewise.plugin import Operand, Place, TensorType, WindowAxis, dense_strides, hint
from lanewise_cl._device import Device
from lanewise_cl._driver import driver_errors
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._kernels.elementwise.elementwise import fill
from lanewise_cl._kernels.gemm import tuning_file
from lanewise_cl._kernels.gemm.driver import Addressing, BatchStep, Factors, GemmShape, Tiling, gemm_launches
from lanewise_cl._kernels.gemm.tiling import candidates, estimated_best
from lanewise_cl._memory import Buffer
from lanewise_cl._task import LaunchTask

_FLOAT32 = np.dtype(np.float32)
_LAUNCH_SECONDS = 4e-6  # The host's share, which the device's clock misses.
_REPEATS = 4  # The first also compiles, and fills the caches.


def choose_tiling(gemm: GemmShape, device: Device) -> Tiling:
    if known := tuning_file.recall(gemm, device):
        return known
    if not (device.tune and gemm.depth):
        typical = GemmShape(hint(gemm.rows), hint(gemm.cols), hint(gemm.depth), hint(gemm.batch))
        return estimated_best(typical, device.hardware)
    gemm = _pinned(gemm)  # A measurement is for one shape.
    best = min(candidates(gemm, device.hardware), key=Timer(gemm, device).seconds)
    tuning_file.store(gemm, device, best)
    return best


def _pinned(gemm: GemmShape) -> GemmShape:
    down, across = (WindowAxis(*map(int, axis)) for axis in gemm.axes)
    step = BatchStep(*map(int, gemm.batch_step))
    return GemmShape(
        int(gemm.rows),
        int(gemm.cols),
        int(gemm.depth),
        int(gemm.batch),
        step,
        gemm.addressing,
        (down, across),
    )


@cache
def _profiling_queue(context: cl.Context) -> cl.CommandQueue:
    with driver_errors("open a queue for tuning"):
        return cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)


class Timer:
    """Times tilings of one GEMM on zeros, in memory of its own."""

    def __init__(self, gemm: GemmShape, device: Device) -> None:
        self._gemm, self._device = gemm, device
        self._queue = _profiling_queue(device.queue.context)
        self._blocks: list[Buffer] = []
        (down, across), step, batch = gemm.axes, gemm.batch_step, gemm.batch
        x_stride = gemm.channels * (batch if step.col else 1)
        images = gemm.rows // (down.output * across.output)
        pixels = gemm.rows if gemm.addressing == Addressing.MATRIX else images * down.input * across.input
        x = self._zeros([pixels * x_stride + step.x * (batch - 1)])
        weights = self._zeros([gemm.depth * gemm.cols + step.w * (batch - 1)])
        self._factors = Factors(x, weights, x_stride)
        self._y = self._zeros([gemm.rows + step.row * (batch - 1), gemm.cols + step.col * (batch - 1)])

    def seconds(self, tiling: Tiling) -> float:
        kept = len(self._blocks)
        try:
            task = self._task(tiling)
            seconds = min(sum(task.time_launches(self._blocks, self._queue)) for _ in range(_REPEATS))
            return seconds + _LAUNCH_SECONDS * (tiling.parts > 1)
        except BackendError:  # Such as a group with more registers than the device has.
            return math.inf
        finally:
            del self._blocks[kept:]

    def _task(self, tiling: Tiling) -> LaunchTask:
        epilogue = Epilogue.storing(self._y, 1, self._gemm.lanes)
        partial = self._zeros([tiling.parts, *self._y.type.sizes]) if tiling.parts > 1 else None
        launches = gemm_launches(self._gemm, tiling, self._factors, epilogue, partial)
        return LaunchTask(launches, self._device)

    def _zeros(self, sizes: Sequence[int]) -> Operand:
        factory, type = self._device.factory, TensorType(_FLOAT32, tuple(sizes))
        operand = Operand(type, factory, Place(len(self._blocks), 0, dense_strides(type.sizes)))
        self._blocks.append(factory.manager.acquire(type.size_bytes))
        LaunchTask([fill(operand, 0)], self._device).time_launches(self._blocks, self._queue)
        return operand
