"""The liberties that ONNX Runtime allows in a feed, and `Model.run` does not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lanewise_onnx._drop_in.values import OrtValue


def needs_tidying(feed: Mapping[str, ArrayLike], scalar_inputs: Sequence[str]) -> bool:
    return isinstance(feed, Mapping) and any(
        value is None or (name in scalar_inputs and _as_scalar(value) is not value)
        for name, value in feed.items()
    )


def tidied(feed: Mapping[str, ArrayLike], scalar_inputs: Sequence[str]) -> Mapping[str, ArrayLike]:
    """An entry of None is left out, and one element of any rank, such as `[16000]`, serves as a scalar."""
    if not isinstance(feed, Mapping):  # `Model.run` has the message for that.
        return feed
    tidy = {name: value for name, value in feed.items() if value is not None}
    for name in scalar_inputs:
        if name in tidy:
            tidy[name] = _as_scalar(tidy[name])
    return tidy


def _as_scalar(value: ArrayLike) -> ArrayLike:
    if isinstance(value, np.ndarray):
        return value.reshape(()) if value.ndim and value.size == 1 else value
    if isinstance(value, OrtValue):
        return _as_scalar(value.numpy())
    if isinstance(value, list | tuple) and len(value) == 1:
        return _as_scalar(value[0])
    return value
