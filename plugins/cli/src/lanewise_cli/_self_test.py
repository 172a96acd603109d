"""Small layers of the kinds that take most of a model's time, each checked against `ref` and timed."""

import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import lanewise as lw
from lanewise import ops, vision
from lanewise.plugin import Array

_FLOAT_TOLERANCE = 1e-4  # Of the largest expected value.
_TIMED_RUNS = 20
_FEATURES = 1, 48, 28, 28
_FRAME = 480, 640, 3


class _Layer(NamedTuple):
    compute: Callable[[Any], Any]
    shape: tuple[int, ...]
    dtype: type = np.float32
    steps: int = 0  # How far an integer result may be from the reference's.


def _noise(shape: tuple[int, ...], dtype: type = np.float32) -> Array:
    values = np.random.default_rng(0).integers(0, 256, shape)
    return values.astype(np.uint8) if dtype is np.uint8 else ((values - 128) / 128).astype(np.float32)


def _convolution(size: int, groups: int = 1) -> Callable[[Any], Any]:
    channels = _FEATURES[1]
    weights = _noise((channels, channels // groups, size, size))
    return lambda x: ops.conv(x, weights, group=groups, pads=[size // 2] * 4)


def _int8_convolution(size: int, groups: int = 1) -> Callable[[Any], Any]:
    channels = _FEATURES[1]
    weights = (_noise((channels, channels // groups, size, size)) * 128).astype(np.int8)
    scale, zero_point = np.float32(1 / 128), np.uint8(128)
    operands = scale, zero_point, weights, scale, np.int8(0), np.float32(1 / 16), zero_point
    return lambda x: ops.q_linear_conv(x, *operands, group=groups, pads=[size // 2] * 4)


_LAYERS = {
    "1x1 convolution": _Layer(_convolution(1), _FEATURES),
    "3x3 convolution": _Layer(_convolution(3), _FEATURES),
    "depthwise convolution": _Layer(_convolution(3, _FEATURES[1]), _FEATURES),
    "int8 1x1 convolution": _Layer(_int8_convolution(1), _FEATURES, np.uint8, 1),
    "int8 3x3 convolution": _Layer(_int8_convolution(3), _FEATURES, np.uint8, 1),
    "int8 depthwise convolution": _Layer(_int8_convolution(3, _FEATURES[1]), _FEATURES, np.uint8, 1),
    "matrix product": _Layer(lambda x: x @ _noise((256, 256)), (128, 256)),
    "max pooling": _Layer(lambda x: ops.max_pool(x, kernel_shape=(3, 3), strides=(2, 2)), _FEATURES),
    "softmax": _Layer(ops.softmax, (128, 1000)),
    "GELU": _Layer(ops.gelu, (128, 1000)),
    "Gaussian blur": _Layer(lambda x: vision.gaussian(x, 5), _FRAME, np.uint8),
    "resize": _Layer(lambda x: vision.resize(x, (224, 224)), _FRAME, np.uint8),
}


def run(backend: str, options: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each layer. `options` are keywords of `lw.compile`."""
    with warnings.catch_warnings(action="ignore", category=lw.FallbackWarning):
        return [{"layer": name, **_try(layer, backend, options)} for name, layer in _LAYERS.items()]


def _try(layer: _Layer, backend: str, options: dict[str, Any]) -> dict[str, Any]:
    given = _noise(layer.shape, layer.dtype)
    expected = lw.jit(layer.compute, backends=["ref"])(given).astype(np.float64)
    try:
        model = lw.jit(layer.compute, backends=[backend, "ref"], **options).compile(given)
        error = float(np.abs(model(given) - expected).max())
    except lw.Error as failure:
        return {"result": "fails", "error": str(failure)}
    if any(node.backend == "ref" for node in model.explain().nodes):
        return {"result": "no kernel"}
    allowed = layer.steps if layer.dtype is np.uint8 else _FLOAT_TOLERANCE * np.abs(expected).max()
    return {
        "result": "agrees" if error <= allowed else "differs",
        "error": error,
        "ms": _median_ms(model, given),
    }


def _median_ms(model: lw.Model, given: Array) -> float:
    times = []
    for _ in range(_TIMED_RUNS):
        start = time.perf_counter()
        model(given)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)
