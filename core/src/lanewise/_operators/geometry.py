"""Where a sliding window lies: the arithmetic that convolutions and pools share, for every backend."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from lanewise._errors import ModelError
from lanewise._ir.size import max_size

from . import checks
from .base import TRAIT, Dim, Shape, Spatial, Value, function

_MAX_ATTRIBUTE = 2**31 - 1  # So that a kernel's index arithmetic cannot overflow.


class WindowAxis(NamedTuple):
    """How a window slides along one axis. `Geometry` defines the fields. The default is the identity."""

    input: int = 1
    output: int = 1
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def extent(self) -> int:
        """How many inputs lie from the first tap to the last."""
        return (self.kernel - 1) * self.dilation + 1

    def inputs_for(self, outputs: int) -> int:
        """How many inputs, padding included, so many outputs in a row read."""
        return (outputs - 1) * self.stride + self.extent

    @property
    def is_padded(self) -> bool:
        """Whether a window reaches outside the input."""
        return self.before != 0 or self.inputs_for(self.output) > self.input


class Geometry(NamedTuple):
    """A window at concrete shapes. Each field has an entry for each spatial axis.

    Tap `k` of output `o` reads input `o * stride + k * dilation - before`. In a transposed convolution,
    tap `k` of input `i` adds to output `i * stride + k * dilation - before`, and pads may be negative.
    `after` is the declared padding: with `ceil_mode` the last window may reach beyond it, and an average
    never counts what lies there.
    """

    input: tuple[int, ...]
    output: tuple[int, ...]
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    before: tuple[int, ...]
    after: tuple[int, ...]

    @property
    def axes(self) -> list[WindowAxis]:
        """The same numbers, axis by axis."""
        return list(map(WindowAxis, *self))


# For `function`: one number may stand for all axes.
PER_AXIS: dict[str, Any] = {
    "kernel_shape": "per_axis(x)",
    "strides": "per_axis(x)",
    "dilations": "per_axis(x)",
    "pads": "per_axis(x, times=2)",
}


@function(**PER_AXIS)
class Sliding(Spatial, domain=TRAIT, kw_only=True):
    """A window slides over the spatial axes. An empty tuple means 1 for each axis, or no padding.

    `pads` lists the amounts before each spatial axis, then those after. It counts only if `auto_pad` is
    "NOTSET". "SAME_UPPER" and "SAME_LOWER" pad for one output per stride, with any odd element after or
    before; "VALID" does not pad.
    """

    kernel_shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    dilations: tuple[int, ...] = ()
    pads: tuple[int, ...] = ()
    auto_pad: str = "NOTSET"

    def place(self, index: int, axis: WindowAxis, size: int) -> tuple[int, int, int]:
        """The output size and the padding before and after, along spatial axis `index`."""
        if self.auto_pad.startswith("SAME"):
            output = -(-size // axis.stride)
            return output, *self.share_padding(max_size((output - 1) * axis.stride + axis.extent - size, 0))
        return self.count_windows(axis, size), axis.before, axis.after

    def count_windows(self, axis: WindowAxis, size: int) -> int:
        """How many windows fit along an axis of `size`, with its declared padding."""
        padded = axis.before + size + axis.after
        if padded < axis.extent:
            raise ModelError(f"a window of {axis.extent} does not fit an axis of {padded}, padding included")
        return (padded - axis.extent) // axis.stride + 1

    def share_padding(self, total: int) -> tuple[int, int]:
        """The parts of `total` that go before and after, under a "SAME" `auto_pad`."""
        half = total // 2
        return (half, total - half) if self.auto_pad == "SAME_UPPER" else (total - half, half)

    def window_axes(self, kernel: Sequence[int]) -> list[WindowAxis]:
        """The attributes, checked and with their defaults filled in. `place` gives the sizes."""
        count = len(kernel)
        checks.expect_choice("auto_pad", self.auto_pad, ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"))
        kernel = per_axis("kernel_shape", kernel, count, minimum=1)
        strides = per_axis("strides", self.strides, count, minimum=1)
        dilations = per_axis("dilations", self.dilations, count, minimum=1)
        pads = per_axis("pads", self.pads if self.auto_pad == "NOTSET" else (), 2 * count, minimum=0)
        fields = zip(kernel, strides, dilations, pads[:count], pads[count:], strict=True)
        return [WindowAxis(1, 1, *each) for each in fields]

    def output_dims(self, spatial: Shape, kernel: Sequence[Dim]) -> list[Dim]:
        """The output's spatial sizes, given the input's and the window's. Those not yet known are None."""
        if len(kernel) != len(spatial):
            raise ModelError(f"a window of {len(kernel)} axes cannot slide over {len(spatial)} spatial axes")
        sizes = [size for size in kernel if isinstance(size, int)]
        if len(sizes) < len(kernel):
            return [None] * len(spatial)
        dims: list[Dim] = []
        for index, (axis, dim) in enumerate(zip(self.window_axes(sizes), spatial, strict=True)):
            if isinstance(dim, int):
                dims.append(self.place(index, axis, dim)[0])
            else:
                dims.append(dim if self.keeps_size(axis) else None)
        return dims

    def keeps_size(self, axis: WindowAxis) -> bool:
        """Whether the output is as long as the input along `axis`, whatever that length is."""
        return axis.stride == 1 and (
            self.auto_pad.startswith("SAME") or axis.before + axis.after == axis.extent - 1
        )

    def resolve(self, x: Value, kernel: Sequence[int]) -> Geometry:
        """Where a window of shape `kernel` lies on `x`, whose shape is concrete."""
        return self.slide(x.sizes[1:-1] if self.channels_last else x.sizes[2:], kernel)

    def slide(self, sizes: tuple[int, ...], kernel: Sequence[int]) -> Geometry:
        """Where a window of shape `kernel` lies on an input of these spatial sizes."""
        axes = self.window_axes(kernel)
        output, before, after = zip(*map(self.place, range(len(axes)), axes, sizes), strict=True)
        _, _, taps, strides, dilations, _, _ = zip(*axes, strict=True)
        return Geometry(sizes, output, taps, strides, dilations, before, after)


def per_axis(name: str, given: Sequence[int], count: int, *, minimum: int) -> Sequence[int]:
    """An attribute with `count` entries, each of which defaults to its `minimum` value."""
    if not given:
        return (minimum,) * count
    if len(given) != count:
        raise ModelError(f"{name} must have {count} entries, not {len(given)}")
    if min(given) < minimum or max(given) > _MAX_ATTRIBUTE:
        raise ModelError(f"{name} must be from {minimum} to {_MAX_ATTRIBUTE}, not {tuple(given)}")
    return given
