"""Fourier transforms, complex tensors and the front ends of speech models, against LiteRT."""

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_models import Net, assert_agrees, floats, int32, options

import lanewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")

Z = floats(2, 3) + 1j * floats(2, 3, seed=1)


@pytest.mark.parametrize(
    ("shape", "lengths"),
    [
        ((3, 1, 16), (1, 16)),
        ((2, 1, 11), (1, 16)),
        ((4, 8), (4, 8)),
        ((2, 3, 9), (4, 8)),
        ((2, 5, 4), (2, 8)),
    ],
)
def test_rfft_2d_cuts_or_pads(shape, lengths):
    net = Net()
    z = net.op("RFFT2D", [net.input(floats(*shape)), int32(lengths)], dtype=np.complex64)
    parts = [net.op(name, [z], dtype=np.float32) for name in ("REAL", "IMAG", "COMPLEX_ABS", "CAST")]
    assert_agrees(net.returns(z, *parts))


def test_rfft_2d_of_any_number_of_frames():
    net = Net()
    z = net.op("RFFT2D", [net.input(floats(1, 1, 8), free=[0]), int32([1, 8])], dtype=np.complex64)
    net.returns(
        net.op("COMPLEX_ABS", [net.op("SQUEEZE", [z], options("Squeeze", squeezeDims=[1]))], dtype=np.float32)
    )
    assert_agrees(net, {"t0": floats(5, 1, 8)})


def test_complex_inputs_and_constants():
    net = Net()
    z = net.input(Z)
    product = net.op("MUL", [z, Z[::-1]], options("Mul"))
    widened = net.op("CAST", [net.input(floats(2, 3))], dtype=np.complex64)
    flat = net.op("RESHAPE", [product, int32([-1])])
    shape = net.op("SHAPE", [flat], options("Shape", outType=2), dtype=np.int32)
    assert_agrees(net.returns(flat, shape, widened, net.op("IMAG", [z], dtype=np.float32)))


def test_complex_tensors_are_moved_and_added():
    """LiteRT's own kernels lack most of these."""
    net = Net()
    z = net.op("TRANSPOSE", [net.op("SUB", [net.input(Z), Z[0]]), int32([1, 0])])
    net.returns(net.op("SPLIT", [int32(1), z], options("Split", numSplits=2), dtype=np.complex64, count=2))
    np.testing.assert_array_equal(lw.compile(net.save())(Z), np.split((Z - Z[0]).T, 2, axis=1))


def spectrogram(net, x, size=60, stride=25, squared=True):
    table = flexbuffers.Dumps({"window_size": size, "stride": stride, "magnitude_squared": squared})
    return net.op("AudioSpectrogram", [x], table)


@pytest.mark.parametrize(
    ("size", "stride", "squared"), [(60, 25, True), (64, 64, False), (7, 11, True), (200, 1, False)]
)
def test_audio_spectrogram(size, stride, squared):
    net = Net()
    assert_agrees(net.returns(spectrogram(net, net.input(floats(200, 2)), size, stride, squared)))


@pytest.mark.parametrize(("rate", "low", "high"), [(16000, 20, 4000), (8000, 300, 3999), (44100, 0, 7600)])
@pytest.mark.parametrize("is_constant", [True, False])
def test_mfcc(rate, low, high, is_constant):
    net = Net()
    table = {"lower_frequency_limit": low, "upper_frequency_limit": high}
    table |= {"filterbank_channel_count": 12, "dct_coefficient_count": 7}
    power = spectrogram(net, net.input(floats(700, 2)), size=400, stride=100)
    sample_rate = (net.constant if is_constant else net.input)(int32([rate]))
    assert_agrees(net.returns(net.op("Mfcc", [power, sample_rate], flexbuffers.Dumps(table))))


@pytest.mark.parametrize(
    ("table", "message"), [(b"\xff", "damaged options"), (flexbuffers.Dumps({"stride": 1}), "window_size")]
)
def test_bad_custom_options(table, message):
    net = Net()
    net.returns(net.op("AudioSpectrogram", [net.input(floats(200, 1))], table))
    with pytest.raises(lw.ModelError, match=message):
        lw.compile(net.save())
