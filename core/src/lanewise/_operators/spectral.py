"""Fourier transforms, and the windows and filters that go with them.

A signal's last axis has size 1 for real numbers, or 2 for the parts of complex ones.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, TRAIT, Builder, Dim, DType, Op, Shape, Value, function, one_type
from .checks import FLOAT32
from .elementwise import Add, scaled


@function(rename={"x": "input"})
class DFT(Op, domain=ONNX):
    """The discrete Fourier transform along `axis`, by default -2, of `x` cut or padded to `dft_length`.

    `onesided` gives half the spectrum of a real signal, or with `inverse` the real signal of such a half.
    """

    inverse: bool = False
    onesided: bool = False

    shape_inputs = (1, 2)
    infer_dtypes = one_type(checks.float_type, dft_length=1, axis=2)

    def infer_shapes(
        self, x: Value, dft_length: Value | None = None, axis: Value | None = None
    ) -> Sequence[Shape]:
        checks.expect_single(dft_length=dft_length, axis=axis)
        gives_real = self.inverse and self.onesided
        allowed = (2,) if gives_real else (1,) if self.onesided else (1, 2)
        checks.expect_size("the size of the last axis", checks.expect_min_rank("x", x, 2)[-1], allowed)
        parts = 1 if gives_real else 2
        if axis and not axis.is_constant:
            return [(*(None,) * (x.rank - 1), parts)]
        along = checks.normal_axis(axis.ints()[0] if axis else -2, x.rank)
        if along == x.rank - 1:
            raise ModelError("the last axis holds the parts of complex numbers, and cannot be transformed")
        length = x.shape[along]
        if dft_length:
            length = dft_length.dims()[0]
        elif gives_real:
            length = 2 * (length - 1) if isinstance(length, int) else None
        bins = _bins(length, self.onesided and not self.inverse)
        return [(*checks.replace_dim(x.shape[:-1], along, bins), parts)]


class STFT(Op, domain=ONNX):
    """The Fourier transform of each frame of `(batch, samples, parts)`, as `(batch, frames, bins, 2)`.

    A frame has `frame_length` samples, or as many as `window`, which weights them, or as the signal.
    """

    onesided: bool = True

    shape_inputs = (1, 3)
    infer_dtypes = one_type(checks.float_type, frame_step=1, frame_length=3)

    def infer_shapes(
        self, signal: Value, frame_step: Value, window: Value | None = None, frame_length: Value | None = None
    ) -> Sequence[Shape]:
        checks.expect_single(frame_step=frame_step, frame_length=frame_length)
        batch, samples, parts = checks.expect_rank("signal", signal, 3)
        checks.expect_size("the size of the last axis", parts, (1,) if self.onesided else (1, 2))
        length = frame_length.dims()[0] if frame_length else None if window else samples
        if window:
            length = checks.merge(
                "the lengths of a frame and the window", length, *checks.expect_rank("window", window, 1)
            )
        frames, step = None, frame_step.dims()[0]
        if isinstance(samples, int) and isinstance(length, int) and isinstance(step, int):
            checks.expect_at_least(1, frame_step=step)
            checks.expect_at_least(length, **{"the signal's length": samples})
            frames = (samples - length) // step + 1
        return [(batch, frames, _bins(length, self.onesided), 2)]


def _bins(length: Dim, onesided: bool) -> Dim:
    if not isinstance(length, int):
        return None if onesided else length
    checks.expect_at_least(1, **{"the length of the transform": length})
    return length // 2 + 1 if onesided else length


class CosineWindow(Op, domain=TRAIT, kw_only=True):
    """A `periodic` window is the symmetric one of `size + 1` samples, without its last."""

    periodic: bool = True
    output_datatype: DType = FLOAT32

    shape_inputs = (0,)

    def infer_dtypes(self, size: DType) -> Sequence[DType]:
        checks.expect_indices(size=size)
        return [checks.number_type(self.output_datatype)]

    def infer_shapes(self, size: Value) -> Sequence[Shape]:
        checks.expect_single(size=size)
        return [size.dims()]


class HannWindow(CosineWindow, domain=ONNX):
    """`0.5 - 0.5 * cos(t)`, as `t` goes once round the circle."""


class HammingWindow(CosineWindow, domain=ONNX, kw_only=True):
    """`alpha - beta * cos(t)`, as `t` goes once round the circle."""

    alpha: float = 0.54
    beta: float = 0.46

    def expand(self, builder: Builder, size: Value) -> Sequence[Value] | None:
        dtype = self.output_datatype
        if dtype not in (FLOAT32, np.float64):
            return None
        hann = builder.add(HannWindow(periodic=self.periodic, output_datatype=dtype), size)
        lowest = Value.of(self.alpha - self.beta, dtype)
        return [builder.add(Add(), scaled(builder, hann, 2 * self.beta), lowest)]


class BlackmanWindow(CosineWindow, domain=ONNX):
    """`0.42 - 0.5 * cos(t) + 0.08 * cos(2 * t)`, as `t` goes once round the circle."""


@function(lower_edge_hertz="as_floats", upper_edge_hertz="as_floats")
class MelWeightMatrix(Op, domain=ONNX):
    """Triangular filters, `(dft_length // 2 + 1, num_mel_bins)`, that are evenly spaced on the mel scale."""

    output_datatype: DType = FLOAT32

    shape_inputs = (0, 1)

    def infer_dtypes(self, bins: DType, length: DType, rate: DType, *edges: DType) -> Sequence[DType]:
        checks.expect_indices(num_mel_bins=bins, dft_length=length, sample_rate=rate)
        checks.float_type(*edges)
        return [checks.number_type(self.output_datatype)]

    def infer_shapes(
        self,
        num_mel_bins: Value,
        dft_length: Value,
        sample_rate: Value,
        lower_edge_hertz: Value,
        upper_edge_hertz: Value,
    ) -> Sequence[Shape]:
        checks.expect_single(num_mel_bins=num_mel_bins, dft_length=dft_length, sample_rate=sample_rate)
        checks.expect_single(lower_edge_hertz=lower_edge_hertz, upper_edge_hertz=upper_edge_hertz)
        return [(_bins(dft_length.dims()[0], onesided=True), num_mel_bins.dims()[0])]
