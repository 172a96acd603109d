"""RELU and its relatives, as operators of their own."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from lanewise.plugin import Element, Op, Quantized, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._site import Converter, Site, scalar


def _clamp(site: Site, low: float, high: float) -> Value:
    is_relu, x = high == math.inf, site[0]
    op, bounds = (ops.Relu(), ()) if is_relu else (ops.Clip(), (scalar(low, x), scalar(high, x)))
    table = _table(x.element, site.element, 1, low, high) if x.element != site.element else None
    return _looked_up(site, op, table) if table else site.result(op, x, *bounds)


def _leaky_relu(site: Site) -> Value:
    op = ops.LeakyRelu(alpha=site.options(_options.LeakyRelu).alpha)
    table = _table(site[0].element, site.element, op.alpha, -math.inf, math.inf) if op.alpha >= 0 else None
    return _looked_up(site, op, table) if table else site.result(op, site[0])


def _looked_up(site: Site, op: Op, table: Value) -> Value:
    return site.add(ops.QuantizedLookup((op,)), site[0], table)


def _table(source: Element, target: Element, slope: float, low: float, high: float) -> Value | None:
    """The result for each byte, where both types are bytes. `slope` applies below zero.

    LiteRT rounds twice here. As the ratio of scales is near 1, that moves many results up by a step.
    """
    if not isinstance(source, Quantized) or not isinstance(target, Quantized):
        return None
    if not all(it.axis is None and it.storage.itemsize == 1 for it in (source, target)):
        return None
    steps = np.arange(256, dtype=np.uint8).view(source.storage).astype(np.int32) - source.zero_point
    old, new = (np.array(it.scale, np.float32) for it in (source, target))
    above, below = (ops.FixedPoint.of(float(old * np.float32(it) / new)).times(steps) for it in (1, slope))
    bounds = np.array([low, high], np.float32) / new
    clamped = np.clip(np.where(steps < 0, below, above), *np.trunc(bounds + np.copysign(0.5, bounds)))
    limits = np.iinfo(target.storage)
    return Value.of(np.clip(clamped + target.zero_point, limits.min, limits.max), target)


CONVERTERS: dict[str, Converter] = {
    "LEAKY_RELU": _leaky_relu,
    "RELU": partial(_clamp, low=0, high=math.inf),
    "RELU6": partial(_clamp, low=0, high=6),
    "RELU_0_TO_1": partial(_clamp, low=0, high=1),
    "RELU_N1_TO_1": partial(_clamp, low=-1, high=1),
}
