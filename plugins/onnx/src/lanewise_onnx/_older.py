"""Operators whose spelling or meaning in an older opset differs from the newest, which is ours."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_onnx._site import Converter, Site

_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")

# Attributes that later became inputs, in the inputs' order after the first.
_NOW_INPUTS = {
    "Clip": ("min", "max"),
    "Pad": ("pads", "value"),
    "Reshape": ("shape",),
    "Slice": ("starts", "ends", "axes"),
    "Squeeze": ("axes",),
    "TopK": ("k",),
    "Unsqueeze": ("axes",),
    **{f"Reduce{kind}": ("axes",) for kind in _REDUCTIONS},
}


def _attributes_to_inputs(site: Site, names: Sequence[str]) -> Sequence[Value]:
    if site.attributes.keys() & names:
        x = site.required(0)
        site.inputs[1:] = [_as_input(site.attributes.pop(name, None), x) for name in names]
    return site.emit()


def _as_input(attribute: float | tuple[int, ...] | None, x: Value) -> Value | None:
    if attribute is None or attribute == ():
        return None
    if not isinstance(attribute, float):
        return Value.of(np.array(attribute, np.int64, ndmin=1))
    with np.errstate(all="ignore"):  # The largest float32 stands for "no bound" in float16 too.
        return Value.of(np.array(attribute).astype(x.dtype))


def _softmax(site: Site) -> Sequence[Value]:
    """Before opset 13, all the axes from `axis` on count as one."""
    if site.opset >= 13:
        return site.emit()
    x, axis = site.required(0), site.take("axis", int, 1)
    op = site.make(axis=-1)
    if axis == -1 or (x.type.shape is not None and axis == x.rank - 1):
        return [site.add(op, x)]
    rows = site.add(op, site.add(ops.Flatten(axis=axis), x))
    return [site.add(ops.Reshape(allowzero=True), rows, site.add(ops.Shape(), x))]


def _upsample(site: Site) -> Sequence[Value]:
    if "scales" in site.attributes:
        site.inputs[1:] = [Value.of(site.take("scales", tuple), np.float32)]
    return [_resize_from_corner(site, site.required(0), site.required(1), "floor")]


def _resize(site: Site) -> Sequence[Value]:
    if site.opset >= 11:
        return site.emit()
    x, scales = site.required(0), site.required(1)
    if site.attributes.get("mode", "nearest") != "nearest" or (
        scales.is_constant and scales.array().min() >= 1
    ):
        return [_resize_from_corner(site, x, scales, "floor")]
    # In opset 10, "nearest" rounds up along the axes that shrink, and down along those that grow.
    one = Value.of(1, scales.dtype)
    x = _resize_from_corner(site, x, site.add(ops.Min(), scales, one), "ceil")
    return [_resize_from_corner(site, x, site.add(ops.Max(), scales, one), "floor")]


def _resize_from_corner(site: Site, x: Value, scales: Value, nearest_mode: str) -> Value:
    if site.attributes.get("mode") == "bilinear":
        site.attributes["mode"] = "linear"
    op = site.make(ops.Resize, coordinate_transformation_mode="asymmetric", nearest_mode=nearest_mode)
    return site.add(op, x, None, scales)


def _roi_align(site: Site) -> Sequence[Value]:
    if site.opset < 16:
        site.attributes.setdefault("coordinate_transformation_mode", "output_half_pixel")
    return site.emit()


def grid_sample(site: Site) -> Sequence[Value]:
    mode = site.take("mode", str, "linear")
    return site.emit(mode={"bilinear": "linear", "bicubic": "cubic"}.get(mode, mode))


def _dft(site: Site) -> Sequence[Value]:
    if site.opset < 20:
        site.inputs[1:] = [site.input(1), Value.of(site.take("axis", int, 1), np.int64)]
    return site.emit()


def _hamming_window(site: Site) -> Sequence[Value]:
    return site.emit(alpha=25 / 46, beta=21 / 46) if site.opset < 29 else site.emit()


def _group_normalization(site: Site) -> Sequence[Value]:
    """Before opset 21, the scale and the bias have an entry for each group, not for each channel."""
    if site.opset < 21:
        x, axis = site.required(0), Value.of([1], np.int64)
        channels = site.add(ops.Shape(start=1, end=2), x)
        width = site.add(ops.Div(), channels, Value.of([site.attributes["num_groups"]], np.int64))
        for index in (1, 2):
            column = site.add(ops.Unsqueeze(), site.required(index), axis)
            repeated = site.add(ops.Expand(), column, width)
            site.inputs[index] = site.add(ops.Reshape(), repeated, channels)
    return site.emit()


def batch_normalization_of_each_element(site: Site) -> Sequence[Value]:
    """With `spatial=0`, of opsets 7 and 8, the parameters have the shape of one item of the batch."""
    x, scale, bias, mean, variance = map(site.required, range(5))
    padded = site.add(ops.Add(), variance, Value.of(site.take("epsilon", float, 1e-5), variance.dtype))
    factor = site.add(ops.Div(), scale, site.add(ops.Sqrt(), padded))
    scaled = site.add(ops.Mul(), site.add(ops.Sub(), x, mean), factor)
    return [site.add(ops.Add(), scaled, bias)]


CONVERTERS: dict[str, Converter] = {
    "DFT": _dft,
    "GridSample": grid_sample,
    "GroupNormalization": _group_normalization,
    "HammingWindow": _hamming_window,
    "Resize": _resize,
    "RoiAlign": _roi_align,
    "Scatter": partial(Site.emit, op_type=ops.ScatterElements),
    "Upsample": _upsample,
    **dict.fromkeys(("Hardmax", "LogSoftmax", "Softmax"), _softmax),
    **{op_type: partial(_attributes_to_inputs, names=names) for op_type, names in _NOW_INPUTS.items()},
}
