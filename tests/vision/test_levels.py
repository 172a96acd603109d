"""Colour formats, blends, angles and statistics beside OpenCV, and their edge cases."""

import cv2
import numpy as np
import pytest
from test_levels_kernels import BAYER, numbers
from vision_cases import frame
from vision_harness import noise, results

import lanewise as lw
from lanewise import ops, vision

FULL_HD = (1080, 1920)


def assert_levels_near(errors):
    assert errors.max() <= 1 and errors.mean() <= 0.3


@pytest.mark.parametrize("size", [(6, 34), FULL_HD])
@pytest.mark.parametrize("format", ["uyvy", "yv12"])
def test_yuv_agrees_with_opencv(format, size):
    rgb, yuv = noise(*size, 3), frame(format, *size)
    for image, source, target, code in [(rgb, "rgb", format, "RGB2YUV"), (yuv, format, "bgr", "YUV2BGR")]:
        theirs = cv2.cvtColor(image, getattr(cv2, f"COLOR_{code}_{format.upper()}"))
        assert_levels_near(cv2.absdiff(vision.convert_color(image, source, target), theirs))


def test_the_planes_of_yv12_come_with_v_first():
    y, v, u = noise(4, 6), noise(2, 3), noise(2, 3, seed=1)
    expected = vision.convert_color((y, u, v), "i420", "rgb")
    np.testing.assert_array_equal(vision.convert_color((y, v, u), "yv12", "rgb"), expected)


@pytest.mark.parametrize("order", ["rgb", "bgr"])
def test_hsv_agrees_with_opencv(order):
    image = noise(1079, 1919, 3)
    errors = cv2.absdiff(
        vision.convert_color(image, order, "hsv"),
        cv2.cvtColor(image, getattr(cv2, f"COLOR_{order.upper()}2HSV")),
    )
    assert np.isin(errors[..., 0], (0, 1, 179)).all() and errors[..., 1:].max() <= 1
    theirs = cv2.cvtColor(image, getattr(cv2, f"COLOR_HSV2{order.upper()}"))
    assert cv2.absdiff(vision.convert_color(image, "hsv", order), theirs).max() <= 1


@pytest.mark.parametrize("size", [(3, 3), (7, 35), FULL_HD])
@pytest.mark.parametrize("source, target", list(zip(BAYER, ["rgb", "rgb", "bgr", "rgb"], strict=True)))
def test_bayer_agrees_with_opencv(source, target, size):
    mosaic, code = noise(*size), getattr(cv2, f"COLOR_Bayer{source[-4:].upper()}2{target.upper()}")
    assert_levels_near(cv2.absdiff(vision.convert_color(mosaic, source, target), cv2.cvtColor(mosaic, code)))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
def test_add_weighted_agrees_with_opencv(dtype):
    a, b = (numbers(37, 131, 3, dtype=dtype, seed=seed) for seed in (0, 1))
    for other in b, noise(*b.shape):
        theirs = cv2.addWeighted(a, 1.3, other.astype(dtype), -0.45, 7)
        errors = cv2.absdiff(vision.add_weighted(a, 1.3, other, -0.45, 7), theirs)
        assert errors.max() <= (1e-3 if dtype == np.float32 else 1) and errors.mean() < 0.05


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_phase_agrees_with_opencv(dtype):
    gx, gy = (noise(37, 131, dtype=np.int8, seed=seed).astype(dtype) for seed in (0, 1))
    angles = vision.phase(gx, gy)
    errors = np.abs(angles - cv2.phase(gx.astype(np.float32), gy.astype(np.float32)))
    assert np.minimum(errors, 2 * np.pi - errors).max() < 1e-3
    assert angles.min() >= 0 and angles.max() <= 2 * np.pi


@pytest.mark.parametrize("backend", ["ref", "neon", pytest.param("cl", marks=pytest.mark.opencl)])
def test_phase_of_zeros_infinities_and_nan(backend):
    gx = np.float32([[0, -0.0, -1, np.inf, -np.inf, np.nan, 1]])
    gy = np.float32([[0, -0.0, -0.0, np.inf, 1, 1, np.nan]])
    expected = np.pi * np.array([[0, 0, 1, 0.25, 1, np.nan, np.nan]])
    np.testing.assert_allclose(results(vision.phase, [gx, gy], backend)[0], expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (37, 131), (37, 131, 3), FULL_HD])
def test_counts_and_sums_agree_with_opencv(shape):
    image = noise(*shape) // 2 + 40
    for bins in 256, 100:
        channels = range(np.atleast_3d(image).shape[2])
        theirs = [cv2.calcHist([image], [channel], None, [bins], [0, 256]) for channel in channels]
        np.testing.assert_array_equal(vision.histogram(image, bins), np.reshape(theirs, (*shape[2:], bins)))
    np.testing.assert_array_equal(vision.integral(image), cv2.integral(image), strict=True)
    if image.ndim == 2:
        assert_levels_near(cv2.absdiff(vision.equalize_histogram(image), cv2.equalizeHist(image)))


@pytest.mark.parametrize("shape", [(1, 1), (37, 131), (37, 131, 3), FULL_HD])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_means_and_extremes_agree_with_opencv(dtype, shape):
    image = numbers(*shape, dtype=dtype)
    for ours, theirs in zip(vision.mean_std(image), cv2.meanStdDev(image), strict=True):
        np.testing.assert_allclose(
            ours, theirs.reshape(shape[2:]).astype(np.float32), 1e-6, 1e-4, strict=True
        )
    if image.ndim == 2:
        for ours, theirs in zip(vision.min_max_location(image), cv2.minMaxLoc(image), strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_a_large_mean_costs_the_deviation_no_digits():
    image = np.int32(2**30) + noise(70, 50) % 2
    assert vision.mean_std(image)[1] == pytest.approx(image.std(), rel=1e-6)


def test_sums_of_a_large_white_image():
    white = np.full((33, 300_000), 255, np.uint8)
    assert vision.mean_std(white) == (255, 0)
    assert vision.integral(white)[-1, -1] == white.size * 255 - 2**32


@pytest.mark.parametrize("backend", ["ref", "neon"])
def test_extremes_pass_over_nan(backend):
    image = np.full((70, 90), np.nan, np.float32)
    least, greatest, *places = results(vision.min_max_location, [image], backend)
    assert np.isnan([least, greatest]).all() and not np.any(places)
    image[40, 3] = image[69, 1] = np.inf
    least, greatest, *places = results(vision.min_max_location, [image], backend)
    assert least == greatest == np.inf and np.array_equal(places, [[3, 40], [3, 40]])


def test_a_fade_compiles_once(monkeypatch):
    a, b = noise(5, 7), noise(5, 7, seed=1)
    vision.add_weighted(a, 0.5, b, 0.5)
    monkeypatch.delattr("lanewise._frontend.eager.compile")
    np.testing.assert_array_equal(vision.add_weighted(a, 0, b, 1), b)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: vision.convert_color(noise(2, 9), "bayer_rggb", "rgb"), "at least 3x3"),
        (lambda: vision.convert_color(noise(4, 4), "bayer_rggb", "gray"), "must be rgb or bgr, not gray"),
        (lambda: vision.convert_color(noise(4, 4, 3), "rgb", "bayer_rggb"), "target must be .* or hsv"),
        (lambda: vision.convert_color(noise(4, 4, 4), "rgb", "hsv"), "channels must be 3, not 4"),
        (lambda: vision.convert_color(noise(4, 5, 2), "uyvy", "rgb"), "even width"),
        (lambda: vision.add_weighted(noise(4, 4), np.nan, noise(4, 4), 1), "must be finite"),
        (lambda: vision.add_weighted(noise(4, 4), 1, noise(4, 5), 1), "shapes must be equal"),
        (
            lambda: vision.add_weighted(noise(4, 4), 1, ops.cast(noise(4, 4), to="float32"), 1),
            "must be uint8",
        ),
        (lambda: vision.histogram(noise(4, 4), 257), "from 1 to 256"),
        (lambda: vision.mean_std(noise(0, 4)), "at least one pixel"),
        (lambda: vision.equalize_histogram(noise(4, 4, 3)), "channels must be 1, not 3"),
    ],
)
def test_an_error_names_its_cause(call, cause):
    with pytest.raises(lw.Error, match=cause):
        call()
