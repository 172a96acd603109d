"""Non-maximum suppression, and the post-processing of SSD detectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flatbuffers import flexbuffers

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Value, operators
from lanewise_tflite._site import Converter, Entry, Site

_FLOAT32 = np.dtype(np.float32)


class _Options(NamedTuple):
    max_detections: int = 0
    max_classes_per_detection: int = 0
    detections_per_class: int = 100
    use_regular_nms: bool = False
    nms_score_threshold: float = 0.0
    nms_iou_threshold: float = 0.0
    num_classes: int = 0
    y_scale: float = 0.0
    x_scale: float = 0.0
    h_scale: float = 0.0
    w_scale: float = 0.0

    @classmethod
    def parse(cls, site: Site) -> _Options:
        try:
            entries = flexbuffers.GetRoot(site.operator.custom_options).AsMap
            found = {name: _number(entries, name) for name in cls._fields}
        except Exception as error:  # The reader checks nothing, and so raises anything.
            raise ModelError(f"{site} has damaged options") from error
        return cls._make(
            default if found[name] is None else type(default)(found[name])
            for name, default in cls._field_defaults.items()
        )


def _number(entries: flexbuffers.Map, name: str) -> float | None:
    try:
        entry = entries[name]
    except KeyError:
        return None
    return float(entry.Value) if entry.IsNumeric or entry.IsBool else None


def _post_process(site: Site) -> Sequence[Value]:
    """Gives boxes, classes and scores, filled up with zeros, and then how many there are."""
    options = _Options.parse(site)
    scored = site.size(1, 2)
    if min(options.max_detections, options.max_classes_per_detection, options.num_classes) < 1:
        raise ModelError(f"{site} has the options {options}")
    if scored - options.num_classes not in (0, 1):
        raise ModelError(f"{site} has {scored} scores a box, for {options.num_classes} classes")
    boxes = _decode(site, options)
    scores = site.reshape(site.real(site[1]), [site.size(1, 1), scored])
    scores = site.slice(scores, 1, scored - options.num_classes, scored)  # Without the background's.
    pick = _pick_in_each_class if options.use_regular_nms else _pick_by_best_class
    boxes, classes, scores = pick(site, options, boxes, scores)

    count = site.add(operators.Cast(_FLOAT32), site.vector(site.shape(scores)[:1]))
    width = 1 if options.use_regular_nms else options.max_classes_per_detection
    total = options.max_detections * options.max_classes_per_detection
    boxes = site.add(
        operators.Expand(),
        site.reshape(boxes, [-1, 1, 4]),
        site.add(operators.Concat(axis=0), site.add(operators.Shape(), scores), site.vector([4])),
    )
    results = []
    for value, tail in ((boxes, [4]), (site.add(operators.Cast(_FLOAT32), classes), []), (scores, [])):
        rows = site.reshape(_fill_up(site, value, 1, width), [-1, *tail])
        results.append(site.reshape(_fill_up(site, rows, 0, total), [1, total, *tail]))
    return [*results, count]


def _decode(site: Site, options: _Options) -> Value:
    """From offsets against anchors, both as (y, x, height, width), to rows of two corners."""
    offsets = site.reshape(site.real(site[0]), [site.size(0, 1), site.size(0, 2)])
    scales = Value.of([options.y_scale, options.x_scale, options.h_scale, options.w_scale], _FLOAT32)
    shifts, growths = _halves(site, site.add(operators.Div(), site.slice(offsets, 1, 0, 4), scales))
    centres, sizes = _halves(site, site.real(site[2]))
    centres = site.add(operators.Add(), site.add(operators.Mul(), shifts, sizes), centres)
    radii = site.add(operators.Mul(), sizes, Value.of(0.5, _FLOAT32))
    radii = site.add(operators.Mul(), site.add(operators.Exp(), growths), radii)
    corners = [site.add(op, centres, radii) for op in (operators.Sub(), operators.Add())]
    return site.add(operators.Concat(axis=1), *corners)


def _halves(site: Site, rows: Value) -> Sequence[Value]:
    return site.add_all(operators.Split(axis=1), rows, site.vector([2, 2]))


def _pick_by_best_class(site: Site, options: _Options, boxes: Value, scores: Value) -> Sequence[Value]:
    """The boxes that are kept, and a row of classes and of scores for each."""
    best = site.reshape(site.add(operators.ReduceMax(), scores, site.vector([1])), [1, -1])
    _, kept = _suppress_with(site, options, boxes, best, options.max_detections)
    count = site.vector([min(options.max_classes_per_detection, options.num_classes)])
    scores, classes = site.add_all(operators.TopK(), site.add(operators.Gather(), scores, kept), count)
    return site.add(operators.Gather(), boxes, kept), classes, scores


def _pick_in_each_class(site: Site, options: _Options, boxes: Value, scores: Value) -> Sequence[Value]:
    scores = site.transpose(scores, (1, 0))
    classes, kept = _suppress_with(site, options, boxes, scores, options.detections_per_class)
    places = site.add(
        operators.Add(), site.add(operators.Mul(), classes, site.vector([site.size(1, 1)])), kept
    )
    scores = site.add(operators.Gather(), site.reshape(scores, [-1]), places)
    count = site.combine(operators.Min(), site.shape(scores)[0], options.max_detections)
    scores, order = site.add_all(operators.TopK(), scores, site.vector([count]))
    boxes = site.add(operators.Gather(), boxes, site.add(operators.Gather(), kept, order))
    classes = site.add(operators.Gather(), classes, order)
    return boxes, site.reshape(classes, [-1, 1]), site.reshape(scores, [-1, 1])


def _suppress_with(site: Site, options: _Options, boxes: Value, scores: Value, most: int) -> Sequence[Value]:
    # Here a score that equals the threshold passes, and in NonMaxSuppression it does not.
    least = np.nextafter(np.float32(options.nms_score_threshold), np.float32(-np.inf))
    overlap = Value.of(options.nms_iou_threshold, _FLOAT32)
    return _suppress(site, boxes, scores, most, overlap, Value.of(least))


def _suppress(
    site: Site, boxes: Value, scores: Value, most: Entry, overlap: Value, least: Value
) -> Sequence[Value]:
    """The class and the box of each detection that is kept. `scores` has a row for each class."""
    boxes, scores = (site.add(operators.Unsqueeze(), value, site.vector([0])) for value in (boxes, scores))
    rows = site.add(operators.NonMaxSuppression(), boxes, scores, site.vector([most]), overlap, least)
    return [site.add(operators.Gather(axis=1), rows, Value.of(column, np.int64)) for column in (1, 2)]


def _fill_up(site: Site, x: Value, axis: int, size: Entry) -> Value:
    padded = site.add(operators.Pad(), x, site.vector([0, size]), None, site.vector([axis]))
    return site.slice(padded, axis, 0, size)


def _non_max_suppression(site: Site) -> Sequence[Value]:
    """Gives the indices, in version 5 their scores, and how many there are."""
    has_scores, (most,) = len(site.operator.outputs) == 3, site.entries(site[2])
    if has_scores and site[5].array().any():
        raise UnsupportedError("soft suppression is not supported")
    _, kept = _suppress(site, site[0], site.reshape(site[1], [1, -1]), most, site[3], site[4])
    lists = [kept, site.add(operators.Gather(), site[1], kept)] if has_scores else [kept]
    return [
        *(site.reshape(_fill_up(site, x, 0, most), [most]) for x in lists),
        site.add(operators.Size(), kept),
    ]


CONVERTERS: dict[str, Converter] = {
    "NON_MAX_SUPPRESSION_V4": _non_max_suppression,
    "NON_MAX_SUPPRESSION_V5": _non_max_suppression,
    "TFLite_Detection_PostProcess": _post_process,
}
