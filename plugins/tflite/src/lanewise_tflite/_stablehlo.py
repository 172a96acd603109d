"""StableHLO's arithmetic, padding and windows, which the converters from PyTorch and JAX leave in a file."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Op, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options
from lanewise_tflite._schema import pick
from lanewise_tflite._site import Converter, Site


class Reduction(NamedTuple):
    name: str  # As a scatter's attribute.
    of_pair: type[Op]
    of_axes: type[ops.Reduce]


_SUM, _PRODUCT = Reduction("add", ops.Add, ops.ReduceSum), Reduction("mul", ops.Mul, ops.ReduceProd)
_MIN, _MAX = Reduction("min", ops.Min, ops.ReduceMin), Reduction("max", ops.Max, ops.ReduceMax)
_ALL, _ANY = Reduction("min", ops.And, ops.ReduceMin), Reduction("max", ops.Or, ops.ReduceMax)
_REDUCTIONS = {
    "ADD": _SUM, "MUL": _PRODUCT, "MULTIPLY": _PRODUCT, "MINIMUM": _MIN, "MAXIMUM": _MAX,
    "AND": _ALL, "LOGICAL_AND": _ALL, "OR": _ANY, "LOGICAL_OR": _ANY,
}  # fmt: skip
_REDUCE_WINDOW_FUNCTIONS = dict(enumerate((_SUM, _PRODUCT, _MIN, _MAX, _ALL, _ANY), 1))
_ON_BOOLS = {_SUM: _ANY, _MAX: _ANY, _PRODUCT: _ALL, _MIN: _ALL}


def reduction_in(site: Site, index: int) -> Reduction | None:
    """What the subgraph `index` does with its two scalars. None means that it gives the second."""
    subgraph = pick(site.scope.importing.model.subgraphs, index, "subgraph")
    if not subgraph.operators and subgraph.outputs == subgraph.inputs[1:]:
        return None
    if len(subgraph.operators) == 1:
        (operator,) = subgraph.operators
        is_whole = set(operator.inputs) == set(subgraph.inputs) and operator.outputs == subgraph.outputs
        reduction = _REDUCTIONS.get(operator.name.removeprefix("STABLEHLO_"))
        if reduction and is_whole and (site[0].dtype == bool or reduction not in (_ALL, _ANY)):
            return _for_operand(site, reduction)
    raise UnsupportedError("its subgraph must be one sum, product, minimum or maximum of its inputs")


def _for_operand(site: Site, reduction: Reduction) -> Reduction:
    return _ON_BOOLS.get(reduction, reduction) if site[0].dtype == bool else reduction


def _binary(site: Site, reduction: Reduction) -> Value:
    return site.result(_for_operand(site, reduction).of_pair(), site[0], site[1])


def _and(site: Site) -> Value:
    return site.add(ops.And() if site[0].dtype == bool else ops.BitwiseAnd(), site[0], site[1])


def _shift_left(site: Site) -> Value:
    return site.add(ops.BitShift("LEFT"), site[0], site[1])


def _pad(site: Site) -> Value:
    options, filler = site.options(_options.HloPad), _filler(site, 1)
    return _pad_edges(
        site, _dilated(site, site[0], options.interior, filler), options.low, options.high, filler
    )


def _dilate(site: Site) -> Value:
    return _dilated(site, site[0], [dilation - 1 for dilation in site.ints(1)], _filler(site, 2))


def _filler(site: Site, position: int) -> Value:
    return site.reshape(site.as_element(site[position], site[0].element), [])


def _dilated(site: Site, x: Value, gaps: Sequence[int], filler: Value) -> Value:
    """`x` with `gaps[axis]` fillers between each two elements."""
    if min(gaps, default=0) < 0:
        raise ModelError(f"{site} cannot put {gaps} elements between each two")
    for axis, gap in enumerate(gaps):
        if gap:
            sizes, added = site.shape(x), site.vector([axis + 1])
            rows = site.add(
                ops.Pad(), site.add(ops.Unsqueeze(), x, added), site.vector([0, gap]), filler, added
            )
            sizes[axis] = site.combine(ops.Mul(), sizes[axis], gap + 1)
            x = site.slice(site.reshape(rows, sizes), axis, 0, -gap)
    return x


def _pad_edges(site: Site, x: Value, low: Sequence[int], high: Sequence[int], filler: Value) -> Value:
    """A negative amount cuts, and may cut into the other end's padding."""
    for amounts in ([max(it, 0) for it in (*low, *high)], [min(it, 0) for it in (*low, *high)]):
        if any(amounts):
            x = site.add(ops.Pad(), x, site.vector(amounts), filler)
    return x


def _hlo_reduce_window(site: Site) -> Value:
    options, initial, ones = site.options(_options.HloReduceWindow), _filler(site, 1), (1,) * site[0].rank
    reduction = reduction_in(site, options.body_subgraph)
    if reduction is None or len(site.operator.outputs) != 1:
        raise UnsupportedError("it must give the sum, product, minimum or maximum of one tensor")
    x = _dilated(site, site[0], [dilation - 1 for dilation in options.base_dilations], initial)
    x = _pad_edges(site, x, options.padding[0::2], options.padding[1::2], initial)
    return _reduce_windows(
        site, x, reduction, options.window, options.strides or ones, options.dilations or ones
    )


def _reduce_window(site: Site) -> Value:
    reduction = _for_operand(site, _REDUCE_WINDOW_FUNCTIONS[site.options(_options.ReduceWindow).function])
    return _reduce_windows(site, site[0], reduction, site.ints(2), site.ints(3), site.ints(4))


def _reduce_windows(
    site: Site,
    x: Value,
    reduction: Reduction,
    window: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> Value:
    """One axis after the other, the taps of each window are gathered and reduced."""
    if min((*window, *strides, *dilations), default=1) < 1:
        raise ModelError(f"{site} needs a window, strides and dilations of at least 1")
    for axis, (size, taps, stride, dilation) in enumerate(
        zip(site.shape(x), window, strides, dilations, strict=True)
    ):
        if (taps, stride) != (1, 1):
            reach = (taps - 1) * dilation
            starts = site.range(site.combine(ops.Sub(), size, reach), stride)
            indices = site.add(ops.Add(), site.reshape(site.range(reach + 1, dilation), [-1, 1]), starts)
            gathered = site.add(ops.Gather(axis=axis), x, indices)
            x = site.add(reduction.of_axes(keepdims=False), gathered, site.vector([axis]))
    return site.result(reduction.of_pair(), x, _filler(site, 1))


CONVERTERS: dict[str, Converter] = {
    "DILATE": _dilate,
    "REDUCE_WINDOW": _reduce_window,
    "STABLEHLO_ADD": partial(_binary, reduction=_SUM),
    "STABLEHLO_AND": _and,
    "STABLEHLO_MAXIMUM": partial(_binary, reduction=_MAX),
    "STABLEHLO_MINIMUM": partial(_binary, reduction=_MIN),
    "STABLEHLO_MULTIPLY": partial(_binary, reduction=_PRODUCT),
    "STABLEHLO_PAD": _pad,
    "STABLEHLO_REDUCE_WINDOW": _hlo_reduce_window,
    "STABLEHLO_SHIFT_LEFT": _shift_left,
}
