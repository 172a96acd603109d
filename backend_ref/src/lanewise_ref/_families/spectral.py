"""Fourier transforms, and the windows and filters that go with them."""

import numpy as np

from lanewise.plugin import Array, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements


def _to_complex(x: Array) -> Array:
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]


def _to_parts(z: Array) -> Array:
    return np.stack([z.real, z.imag], axis=-1)


def _spectrum(signal: Array, count: int, axis: int, onesided: bool) -> Array:
    """The forward transform of `count` samples.

    A real signal's first and middle bins are real. PyTorch's export of atan2 gives a negative one the phase
    -pi unless its imaginary part is above zero, and vocoders are trained on pi. They work in ONNX Runtime as
    its rounding error is mostly positive where `count` is no power of two, so we leave such an error too.
    """
    bins = (np.fft.rfft if onesided else np.fft.fft)(signal, count, axis)
    if not np.iscomplexobj(signal) and count.bit_count() > 1:
        real_bins = [0] if count % 2 else [0, count // 2]
        lines = np.moveaxis(bins, axis, 0)
        lines.imag[real_bins] = np.abs(lines.real[real_bins]) * np.finfo(np.float64).eps
    return bins


@implements(ops.DFT)
def dft(op: ops.DFT, x: Array, length: Array | None = None, axis: Array | None = None) -> Array:
    dimension = (-2 if axis is None else axis.item()) % x.ndim
    count, z = None if length is None else length.item(), _to_complex(x)
    if op.onesided and op.inverse:
        if not z.shape[dimension]:  # NumPy would read memory that it has not filled.
            z = np.insert(z, 0, 0, dimension)
        return np.fft.irfft(z, count, dimension)[..., None]
    if op.inverse:
        return _to_parts(np.fft.ifft(z, count, dimension))
    return _to_parts(_spectrum(z, z.shape[dimension] if count is None else count, dimension, op.onesided))


@implements(ops.STFT)
def stft(
    op: ops.STFT, signal: Array, step: Array, window: Array | None = None, length: Array | None = None
) -> Array:
    if window is None:
        window = np.ones(signal.shape[1] if length is None else length.item())
    frames = np.lib.stride_tricks.sliding_window_view(_to_complex(signal), len(window), axis=1)
    # In float32 a faint bin can round to exactly zero, and models take its phase by dividing.
    weighted = frames[:, :: step.item()] * window.astype(np.float64)
    return _to_parts(_spectrum(weighted, len(window), -1, op.onesided))


@implements(ops.HannWindow, ops.HammingWindow, ops.BlackmanWindow)
def cosine_window(op: ops.CosineWindow, size: Array) -> Array:
    angles = np.linspace(0, 2 * np.pi, int(size.item()), endpoint=not op.periodic)
    if is_a(op, ops.BlackmanWindow):
        return np.asarray(0.42 - 0.5 * np.cos(angles) + 0.08 * np.cos(2 * angles))
    alpha, beta = (op.alpha, op.beta) if is_a(op, ops.HammingWindow) else (0.5, 0.5)
    return np.asarray(alpha - beta * np.cos(angles))


@implements(ops.MelWeightMatrix)
def mel_weight_matrix(op: Op, filters: Array, length: Array, rate: Array, *edges_hertz: Array) -> Array:
    # Mels are proportional to this logarithm, so even steps in it are even steps in them.
    low, high = (np.log1p(np.float64(edge.item()) / 700) for edge in edges_hertz)
    hertz = 700 * np.expm1(np.linspace(low, high, filters.item() + 2, endpoint=False))
    corners = (length.item() + 1) * hertz // rate.item()
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(length.item() // 2 + 1)[:, None]
    slopes = np.where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
    return np.where(bins == peak, 1, np.where((left < bins) & (bins < right), slopes, 0))
