"""Soft non-maximum suppression, as a loop that picks one box in each turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lanewise.plugin import TensorType, Value
from lanewise.plugin import operators as ops
from lanewise_tflite._site import INT64, Entry, Site, scalar


def suppress(site: Site, limit: Entry) -> Sequence[Value]:
    """The indices and the scores of at most `limit` boxes. Each lowers the scores of those it overlaps."""
    # One more box, which is never picked, spares the search for the best from having none to look at.
    boxes = site.add(ops.Pad(), site[0], site.vector([0, 0, 1, 0]))
    scores = site.add(ops.Pad(), site[1], site.vector([0, 1]), scalar(-np.inf, site[1]))
    corners = site.transpose(boxes, (1, 0))
    first, second = site.slice(corners, 0, 0, 2), site.slice(corners, 0, 2, 4)
    max_overlap, min_score, sigma = (site.reshape(site[at], []) for at in (3, 4, 5))
    is_soft = site.add(ops.Greater(), sigma, scalar(0, sigma))
    rate = site.add(ops.Where(), is_soft, site.add(ops.Div(), scalar(-0.5, sigma), sigma), scalar(0, sigma))
    low, high = site.add(ops.Min(), first, second), site.add(ops.Max(), first, second)
    operands = scores, low, high, max_overlap, min_score, rate

    inner = replace(site, scope=site.scope.nested(site.name))
    counters = [Value(TensorType(dtype, ())) for dtype in (INT64, np.dtype(np.bool_))]
    inputs = [Value(value.type) for value in operands]
    body = inner.scope.builder.program([*counters, *inputs], _pick(inner, *inputs))
    starts = _any_left(site, scores, min_score)
    return site.add_all(ops.Loop(body, 1), site.number(limit), starts, *operands)[1:]


def _pick(
    site: Site, scores: Value, low: Value, high: Value, max_overlap: Value, min_score: Value, rate: Value
) -> Sequence[Value]:
    """Whether to go on, the new scores, and the box that is picked with its score."""
    dropped = scalar(-np.inf, scores)
    best = site.add(ops.ArgMax(), scores)
    overlaps = _overlaps(site, low, high, best)
    decay = site.add(ops.Exp(), site.add(ops.Mul(), site.add(ops.Mul(), rate, overlaps), overlaps))
    is_apart = site.add(ops.Less(), overlaps, max_overlap)
    stays = site.add(ops.And(), is_apart, site.add(ops.Greater(), scores, min_score))
    lowered = site.add(ops.Where(), stays, site.add(ops.Mul(), scores, decay), dropped)
    rest = site.add(ops.ScatterElements(), lowered, best, site.reshape(dropped, [1]))
    index = site.reshape(best, [])
    return _any_left(site, rest, min_score), rest, index, site.add(ops.Gather(), scores, index)


def _any_left(site: Site, scores: Value, min_score: Value) -> Value:
    return site.add(ops.Greater(), site.add(ops.ReduceMax(keepdims=False), scores), min_score)


def _overlaps(site: Site, low: Value, high: Value, index: Value) -> Value:
    """The intersection over union of one box with each. The corners are `(2, boxes)`."""

    def area(low: Value, high: Value) -> Value:
        sides = site.add(ops.Relu(), site.add(ops.Sub(), high, low))
        return site.add(ops.ReduceProd(keepdims=False), sides, site.vector([0]))

    own_low, own_high = (site.add(ops.Gather(axis=1), corner, index) for corner in (low, high))
    shared = area(site.add(ops.Max(), low, own_low), site.add(ops.Min(), high, own_high))
    union = site.add(ops.Sub(), site.add(ops.Add(), area(low, high), area(own_low, own_high)), shared)
    is_shared = site.add(ops.Greater(), shared, scalar(0, shared))
    return site.add(ops.Where(), is_shared, site.add(ops.Div(), shared, union), scalar(0, shared))
