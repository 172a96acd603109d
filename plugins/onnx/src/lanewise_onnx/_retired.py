"""Experimental operators that the standard has dropped. Old files still have them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Op, Value
from lanewise.plugin import operators as ops
from lanewise_onnx._site import Converter, Site

_END = 2**63 - 1


def _times(site: Site, x: Value, attribute: str) -> Value:
    return site.add(ops.Mul(), x, Value.of(site.take(attribute, float, 1.0), x.dtype))


def _affine(site: Site) -> Sequence[Value]:
    x = _times(site, site.required(0), "alpha")
    return [site.add(ops.Add(), x, Value.of(site.take("beta", float, 0.0), x.dtype))]


def _crop(site: Site) -> Sequence[Value]:
    """`scale` is the height and the width to keep. Without it, the borders on all four sides are cut."""
    (left, top, right, bottom), sizes = site.take("border", tuple), site.take("scale", tuple, ())
    if min(left, top, right, bottom, *sizes) < 0:
        raise ModelError(f"{site} cannot have a negative border or scale")
    ends = np.add((top, left), sizes) if sizes else (-bottom or _END, -right or _END)
    bounds = (Value.of(it, np.int64) for it in ((top, left), ends, (2, 3)))
    return [site.add(ops.Slice(), site.required(0), *bounds)]


def _scaled(site: Site, function: type[Op]) -> Sequence[Value]:
    """`alpha * function(beta * x)`."""
    return [_times(site, site.add(function(), _times(site, site.required(0), "beta")), "alpha")]


CONVERTERS: dict[str, Converter] = {
    "Affine": _affine,
    "Crop": _crop,
    "DynamicSlice": partial(Site.emit, op_type=ops.Slice),
    "ParametricSoftplus": partial(_scaled, function=ops.Softplus),
    "ScaledTanh": partial(_scaled, function=ops.Tanh),
}
