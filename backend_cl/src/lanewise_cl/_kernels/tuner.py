"""Chooses a product's tiling: by measuring if asked to, by what was measured before, or by an estimate."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyopencl as cl

from lanewise import BackendError
from lanewise.plugin import Operand, Place, TensorType, dense_strides
from lanewise_cl import _cache
from lanewise_cl._device import Device
from lanewise_cl._driver import driver_errors
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._kernels.elementwise import fill
from lanewise_cl._kernels.product import Factors, Gather, Product, Tiling, product_launches
from lanewise_cl._kernels.tilings import candidates, likeliest
from lanewise_cl._memory import Buffer
from lanewise_cl._task import LaunchTask

_FORMAT = 1
_FLOAT32 = np.dtype(np.float32)
_LAUNCH_SECONDS = 4e-6  # The host's share, which the device's clock misses.
_REPEATS = 4  # The first also compiles, and fills the caches.


def choose_tiling(product: Product, device: Device) -> Tiling:
    file = f"{device.programs.identity}.tuning.json"
    key = _key(product)
    if (known := _recall(file).get(key)) is not None:
        for tiling in candidates(product, device.traits):
            if _spelt(tiling) == known:
                return tiling
    if not (device.tune and product.depth):
        return likeliest(product, device.traits)
    best = min(candidates(product, device.traits), key=Timer(product, device).seconds)
    results = {**_stored(file), key: _spelt(best)}  # Another process may have added some.
    _recall(file).update(results)
    _cache.write(file, json.dumps({"format": _FORMAT, "tilings": results}, indent=1).encode())
    return best


def _key(product: Product) -> str:
    sizes = (product.batch, product.rows, product.cols, product.depth, product.channels)
    return f"{product.gather.name.lower()} {'x'.join(map(str, sizes))}"


def _spelt(tiling: Tiling) -> str:
    return " ".join(map(str, (*tiling.tile, tiling.parts)))


def _stored(file: str) -> dict[str, object]:
    """An entry counts only if it names one of today's candidates, so no file can launch anything else."""
    try:
        contents = json.loads(_cache.read(file) or b"")
        return dict(contents["tilings"]) if contents["format"] == _FORMAT else {}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _recall(file: str) -> dict[str, object]:
    return _recalled(str(_cache.folder()), file)


@cache
def _recalled(folder: str, file: str) -> dict[str, object]:
    return _stored(file)


@cache
def _profiling_queue(context: cl.Context) -> cl.CommandQueue:
    with driver_errors("open a queue for tuning"):
        return cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)


class Timer:
    """Times tilings of one product on zeros, in memory of its own."""

    def __init__(self, product: Product, device: Device) -> None:
        self._product, self._device = product, device
        self._queue = _profiling_queue(device.queue.context)
        self._blocks: list[Buffer] = []
        window, step, batch = product.window, product.batch_step, product.batch
        x_stride = product.channels * (batch if step.col else 1)
        images = product.rows // math.prod(window.output)
        pixels = product.rows if product.gather == Gather.MATRIX else images * math.prod(window.input)
        x = self._zeros([pixels * x_stride + step.x * (batch - 1)])
        weights = self._zeros([product.depth * product.cols + step.w * (batch - 1)])
        self._factors = Factors(x, weights, x_stride)
        self._y = self._zeros([product.rows + step.row * (batch - 1), product.cols + step.col * (batch - 1)])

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
        y = self._y
        epilogue = Epilogue(y.type.sizes, 1, self._product.lanes, "float")
        epilogue.store(y, Epilogue.RESULT)
        partial = self._zeros([tiling.parts, *y.type.sizes]) if tiling.parts > 1 else None
        return LaunchTask(
            list(product_launches(self._product, tiling, self._factors, epilogue, partial)), self._device
        )

    def _zeros(self, sizes: Sequence[int]) -> Operand:
        factory, type = self._device.factory, TensorType(_FLOAT32, tuple(sizes))
        operand = Operand(type, factory, Place(len(self._blocks), 0, dense_strides(type.sizes)))
        self._blocks.append(factory.manager.acquire(type.size_bytes))
        LaunchTask([fill(operand, 0)], self._device).time_launches(self._blocks, self._queue)
        return operand
