"""Non-maximum suppression, and the post-processing of SSD detectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _soft_nms
from lanewise_tflite._site import Converter, Entry, Site, scalar

_COUNTS = ("num_classes", "max_detections", "max_classes_per_detection", "detections_per_class")
_REALS = ("nms_score_threshold", "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale")
_POST_PROCESS_OPTIONS = dict.fromkeys(_COUNTS, int) | dict.fromkeys(_REALS, float) | {"use_regular_nms": bool}


def _post_process(site: Site) -> Sequence[Value]:
    numbers = site.custom_numbers(*_POST_PROCESS_OPTIONS)
    fields: dict[str, Any] = {name: _POST_PROCESS_OPTIONS[name](number) for name, number in numbers.items()}
    return site.add_all(ops.DetectionPostProcess(**fields), *map(site.real, site.inputs))


def _just_below(site: Site, fraction: Value) -> Value:
    """The float32 before `fraction`, or a negative one if that is 0. It may be known only at run time."""
    limits = np.finfo(np.float32)
    smaller = site.add(ops.Mul(), fraction, scalar(1 - float(limits.epsneg), fraction))
    return site.add(ops.Sub(), smaller, scalar(float(limits.tiny), fraction))


def _suppress(site: Site, limit: Entry) -> Sequence[Value]:
    """The indices and the scores of at most `limit` boxes."""
    boxes, scores = site.reshape(site[0], [1, -1, 4]), site.reshape(site[1], [1, 1, -1])
    overlap = _just_below(site, site[3])  # TFLite drops a box at the threshold too, and ONNX only above it.
    rows = site.add(ops.NonMaxSuppression(), boxes, scores, site.vector([limit]), overlap, site[4])
    kept = site.add(ops.Gather(axis=1), rows, Value.of(2, np.int64))
    return kept, site.add(ops.Gather(), site[1], kept)


def _non_max_suppression(site: Site) -> Sequence[Value]:
    """Gives the indices and, in version 5, their scores, filled up with zeros; then how many there are."""
    has_scores, (limit,) = len(site.operator.outputs) == 3, site.entries(site[2])
    is_soft = has_scores and (not site[5].is_constant or site[5].array().any())
    if is_soft and site[5].is_constant and site[5].array().min() < 0:
        raise ModelError(f"{site} cannot have a negative sigma")
    kept, scores = _soft_nms.suppress(site, limit) if is_soft else _suppress(site, limit)
    lists = [kept, scores] if has_scores else [kept]
    padded = (site.add(ops.Pad(), x, site.vector([0, limit])) for x in lists)
    filled = [site.reshape(site.slice(x, 0, 0, limit), [limit]) for x in padded]
    return [*filled, site.add(ops.Size(), kept)]


CONVERTERS: dict[str, Converter] = {
    "NON_MAX_SUPPRESSION_V4": _non_max_suppression,
    "NON_MAX_SUPPRESSION_V5": _non_max_suppression,
    "TFLite_Detection_PostProcess": _post_process,
}
