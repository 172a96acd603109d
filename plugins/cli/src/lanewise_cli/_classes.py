"""Which of a model's outputs are the scores of classes, and the best of those."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from lanewise.plugin import Array, TensorInfo

_NAME_OF_SCORES = re.compile("logit|softmax", re.IGNORECASE)
_NAME_OF_OTHERS = re.compile("emb|feat|hidden|pool|box|landmark|point|audio|wav|state", re.IGNORECASE)
_ROUNDING = 0.01  # How far from 1 a sum of probabilities may be.


def rows_of_floats(outputs: Mapping[str, Array]) -> dict[str, Array]:
    """The outputs that could be scores of classes. A detector's rows, with one number a box, cannot."""
    box_counts = {it.shape[-2] for it in outputs.values() if it.ndim > 1 and it.shape[-1] == 4}
    rows = {name: it for name, it in outputs.items() if it.dtype.kind == "f" and it.size in it.shape}
    return {name: it for name, it in rows.items() if it.size > 1 and it.size not in box_counts}


def evident_scores(rows: Mapping[str, Array], infos: Collection[TensorInfo]) -> set[str]:
    """Those that need no --labels or --top to be shown as classes."""
    return {it.name for it in infos if it.name in rows and _is_scores(rows[it.name], it, len(infos) == 1)}


def _is_scores(row: Array, info: TensorInfo, is_only_output: bool) -> bool:
    if row.min() >= 0 and abs(row.sum(dtype=np.float64) - 1) < _ROUNDING:
        return True
    if info.shape is not None and row.size not in info.shape:  # Its length follows the input, as a sound's.
        return False
    return bool(_NAME_OF_SCORES.search(info.name)) or (
        is_only_output and not _NAME_OF_OTHERS.search(info.name)
    )


def best(scores: Array, labels: Sequence[str] | None, count: int) -> list[dict[str, Any]]:
    return [
        {"index": index, "score": float(scores[index])} | ({"label": labels[index]} if labels else {})
        for index in np.argsort(-scores, kind="stable")[:count].tolist()
    ]
