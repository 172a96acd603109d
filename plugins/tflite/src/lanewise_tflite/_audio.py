"""The custom operators with which TensorFlow's speech models begin."""

from __future__ import annotations

import math

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_tflite._site import Converter, Site, scalar

_MEL_BREAK_HERTZ = 700
_MIN_ENERGY = 1e-12


def _spectrogram(site: Site) -> Value:
    """From `(samples, channels)` to `(channels, frames, bins)`. Frames are padded to a power of two."""
    options = site.custom_numbers("window_size", "stride", "magnitude_squared")
    size, stride = int(options["window_size"]), int(options["stride"])
    if size < 2 or stride < 1:
        raise ModelError(f"{site} cannot have a window of {size} and a stride of {stride}")
    site.scope.importing.limits.check("folding_bytes", 16 * size, str(site))
    padding = (1 << (size - 1).bit_length()) - size
    window = Value.of(np.pad(np.hanning(size + 1)[:-1], (0, padding)), np.float32)
    signal = site.add(ops.Pad(), site.transpose(site[0], (1, 0)), site.vector([0, 0, 0, padding]))
    last = site.vector([-1])
    spectrum = site.add(ops.STFT(), site.add(ops.Unsqueeze(), signal, last), site.number(stride), window)
    power = site.add(ops.ReduceSumSquare(keepdims=False), spectrum, last)
    return power if options.get("magnitude_squared") else site.add(ops.Sqrt(), power)


def _mfcc(site: Site) -> Value:
    """Mel-frequency cepstral coefficients: the cosine transform of the logarithms of mel bands."""
    names = (
        "lower_frequency_limit",
        "upper_frequency_limit",
        "filterbank_channel_count",
        "dct_coefficient_count",
    )
    options = site.custom_numbers(*names)
    low, high, bands, coefficients = (int(options[name]) for name in names)
    if not (0 <= low < high and 0 < coefficients <= bands):
        raise ModelError(f"{site} cannot have the options {options}")
    site.scope.importing.limits.check("folding_bytes", 8 * bands * max(bands, site.size(0, 2)), str(site))
    energies = site.add(ops.MatMul(), site.add(ops.Sqrt(), site[0]), _mel_filters(site, low, high, bands))
    logarithms = site.add(ops.Log(), site.add(ops.Max(), energies, scalar(_MIN_ENERGY, energies)))
    angles = np.outer(np.arange(bands) + 0.5, np.arange(coefficients)) * math.pi / bands
    return site.add(ops.MatMul(), logarithms, Value.of(math.sqrt(2 / bands) * np.cos(angles), np.float32))


def _mel_filters(site: Site, low: int, high: int, bands: int) -> Value:
    """Triangles, `(bins, bands)`, evenly spaced in mels. The sample rate may be a model's input."""
    x, bins = site[0], site.size(0, 2)
    rate = site.add(ops.Cast(x.dtype), site.reshape(site[1], []))
    hertz_per_bin = site.add(ops.Div(), rate, scalar(2 * (bins - 1), x))
    indices = np.arange(bins, dtype=x.dtype)[:, None]

    # Mels are proportional to log(1 + hertz / 700).
    first, last = (math.log1p(edge / _MEL_BREAK_HERTZ) for edge in (low, high))
    peaks, spacing = np.linspace(first, last, bands + 2, retstep=True)
    scaled = site.add(ops.Mul(), Value.of(indices / _MEL_BREAK_HERTZ), hertz_per_bin)
    mels = site.add(ops.Log(), site.add(ops.Add(), scaled, scalar(1, x)))
    distances = site.add(ops.Abs(), site.add(ops.Sub(), mels, Value.of(peaks[1:-1], x.dtype)))
    slopes = site.add(ops.Sub(), scalar(1, x), site.add(ops.Div(), distances, scalar(float(spacing), x)))

    # TensorFlow leaves out a bin that reaches down to the lower limit.
    lower_edges = site.add(ops.Mul(), Value.of(indices - 0.5), hertz_per_bin)
    is_used = site.add(ops.Greater(), lower_edges, scalar(low, x))
    return site.add(ops.Where(), is_used, site.add(ops.Relu(), slopes), scalar(0, x))


CONVERTERS: dict[str, Converter] = {"AudioSpectrogram": _spectrogram, "Mfcc": _mfcc}
