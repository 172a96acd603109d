"""Operators on complex tensors, spelt on their real and imaginary parts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from lanewise import UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _tensors
from lanewise_tflite._parts import COMPLEX64, FLOAT32, Parts
from lanewise_tflite._schema import ABSENT
from lanewise_tflite._site import Converter, Site

# These treat the real and the imaginary parts alike, and each apart from the other.
_LINEAR = {
    "ADD", "BROADCAST_TO", "CONCATENATION", "EXPAND_DIMS", "GATHER", "GATHER_ND", "MEAN", "NEG",
    "PACK", "PAD", "PADV2", "RESHAPE", "REVERSE_V2", "SELECT", "SELECT_V2", "SLICE", "SPLIT", "SPLIT_V",
    "SQUEEZE", "STRIDED_SLICE", "SUB", "SUM", "TILE", "TRANSPOSE", "UNPACK",
}  # fmt: skip


def is_involved(site: Site) -> bool:
    """Whether the operator gives a complex tensor, or reads one."""
    indices = (*site.operator.inputs, *site.operator.outputs)
    return any(_tensors.is_complex64(site.scope.subgraph.tensors[at]) for at in indices if at != ABSENT)


def convert(site: Site, converters: Mapping[str, Converter]) -> Sequence[Value | Parts]:
    """`converters` are those for real tensors."""
    name = site.operator.name
    if name in CONVERTERS:
        return [CONVERTERS[name](site)]
    if name not in _LINEAR:
        return site.convert(converters[name])
    real, imaginary = (_on_part(site, part).convert(converters[name]) for part in range(2))
    return list(map(Parts, real, imaginary))


def _on_part(site: Site, part: int) -> Site:
    """The same operator, but with the real parts of its complex inputs, or with the imaginary ones."""
    values = {
        index: _parts(site, position)[part]
        if _tensors.is_complex64(site.declared(position))
        else site[position]
        for position, index in enumerate(site.operator.inputs)
        if index != ABSENT
    }
    return replace(site, scope=replace(site.scope, values=values, parts={}))


def _parts(site: Site, position: int) -> Parts:
    if parts := site.scope.parts.get(site.operator.inputs[position]):
        return parts
    z = site[position]
    if z.dtype != COMPLEX64:
        raise UnsupportedError(f"input {position} must be complex64, not {z.element}")
    return Parts.of(site.scope.builder, z)


def _rfft_2d(site: Site) -> Parts:
    """The last two axes are cut or padded to the lengths given. Audio models have a height of 1."""
    x, (height, width) = site[0], site.entries(site[1])
    signal = site.add(ops.Unsqueeze(), x, site.vector([-1]))
    spectrum = site.add(ops.DFT(onesided=True), signal, site.number(width), site.number(-2))
    if height != 1 or x.shape[-2] != 1:
        spectrum = site.add(ops.DFT(), spectrum, site.number(height), site.number(-3))
    return Parts(*(site.add(ops.Gather(axis=-1), spectrum, site.number(part)) for part in range(2)))


def _part(site: Site, part: int) -> Value:
    return _parts(site, 0)[part]


def _abs(site: Site) -> Value:
    squares = (site.add(ops.Mul(), part, part) for part in _parts(site, 0))
    return site.add(ops.Sqrt(), site.add(ops.Add(), *squares))


def _cast(site: Site) -> Value | Parts:
    """A cast to a real type keeps the real part."""
    if not _tensors.is_complex64(site.declared_output):
        return site.add(ops.Cast(_tensors.dtype_of(site.declared_output)), _parts(site, 0).real)
    if _tensors.is_complex64(site.declared(0)):
        return _parts(site, 0)
    zeros = site.add(ops.ConstantOfShape(dtype=FLOAT32), site.add(ops.Shape(), site[0]))
    return Parts(site.add(ops.Cast(FLOAT32), site.stored(site[0])), zeros)


def _mul(site: Site) -> Parts:
    (a, b), (c, d) = _parts(site, 0), _parts(site, 1)
    ac, bd, ad, bc = (site.add(ops.Mul(), *pair) for pair in ((a, c), (b, d), (a, d), (b, c)))
    return Parts(site.add(ops.Sub(), ac, bd), site.add(ops.Add(), ad, bc))


def _shape(site: Site) -> Value:
    return site.add(ops.Shape(), _parts(site, 0).real)


CONVERTERS: dict[str, Callable[[Site], Value | Parts]] = {
    "CAST": _cast,
    "COMPLEX_ABS": _abs,
    "IMAG": partial(_part, part=1),
    "MUL": _mul,
    "REAL": partial(_part, part=0),
    "RFFT2D": _rfft_2d,
    "SHAPE": _shape,
}
