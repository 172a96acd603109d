"""Filters of every type and shape, beside OpenCV's and NumPy's."""

from functools import partial

import cv2
import numpy as np
import pytest
from filter_cases import CROSS, DISC, KERNEL, RAGGED, assert_agree
from numpy.lib.stride_tricks import sliding_window_view
from test_image_templates import assert_one_template
from vision_harness import noise

import lanewise as lw
from lanewise import vision

TYPES = ["uint8", "uint16", "float32"]


@pytest.mark.opencl
@pytest.mark.oclgrind
def test_the_device_sums_uint16_exactly_and_ranks_floats():
    blur = partial(vision.gaussian, size=7, sigma=1.3, border="constant", border_value=60001)
    assert_agree(lambda x: [blur(x)], noise(9, 14, dtype="uint16"), ["cl"])
    image = noise(9, 14, dtype="float32") - 0.5
    image[0, 0] = np.nan
    assert_agree(lambda x: [vision.median(x, 3), vision.median(x, RAGGED)], image, ["cl"])


@pytest.mark.parametrize("shape", [(270, 481), (5, 7, 3)])
@pytest.mark.parametrize(("dtype", "tolerance"), [("uint16", 1), ("float32", 1e-5)])
def test_wide_filters_agree_with_opencv(dtype, tolerance, shape):
    x, edge = noise(*shape, dtype=dtype), {"borderType": cv2.BORDER_REPLICATE}
    for ours, theirs in [
        (vision.gaussian(x, 5), cv2.GaussianBlur(x, (5, 5), 0, **edge)),
        (vision.gaussian(x, 9), cv2.GaussianBlur(x, (9, 9), 0, **edge)),
        (vision.gaussian(x, 13), cv2.GaussianBlur(x, (13, 13), 0, **edge)),
        (vision.gaussian(x, 7, 1.3), cv2.GaussianBlur(x, (7, 7), 1.3, **edge)),
        (vision.box(x, (5, 31)), cv2.blur(x, (31, 5), **edge)),
        (vision.convolve(x, KERNEL), cv2.filter2D(x, -1, KERNEL / KERNEL.sum(), **edge)),
        (vision.sobel(x)[0], cv2.Sobel(x.astype(float), -1, 1, 0, **edge)),
        (vision.scharr(x)[1], cv2.Scharr(x.astype(float), -1, 0, 1, **edge)),
    ]:
        np.testing.assert_allclose(ours, theirs.astype(float), 0, tolerance)
    assert vision.sobel(x)[0].dtype == {"uint16": "int32", "float32": "float32"}[dtype]


@pytest.mark.parametrize("dtype", TYPES)
def test_rank_filters_agree_with_opencv_and_numpy(dtype):
    x, edge = noise(23, 70, dtype=dtype), {"borderType": cv2.BORDER_REPLICATE}
    for mask in DISC, RAGGED:
        np.testing.assert_array_equal(vision.erode(x, mask), cv2.erode(x, mask.astype(np.uint8), **edge))
        np.testing.assert_array_equal(vision.dilate(x, mask), cv2.dilate(x, mask.astype(np.uint8), **edge))
    for size in 3, 5:
        np.testing.assert_array_equal(vision.median(x, size), cv2.medianBlur(x, size), strict=True)
    for mask in RAGGED, DISC, np.random.default_rng(0).random((21, 19)) < 0.8:
        ordered = np.sort(sliding_window_view(x, mask.shape)[..., mask])
        np.testing.assert_array_equal(vision.median(x, mask, border="valid"), ordered[..., mask.sum() // 2])


def test_scharr_and_large_boxes_of_bytes_agree_with_opencv():
    x, edge = noise(300, 270), {"borderType": cv2.BORDER_REPLICATE}
    expected = [cv2.Scharr(x, cv2.CV_16S, 1 - dy, dy, **edge) for dy in (0, 1)]
    np.testing.assert_array_equal(vision.scharr(x), expected, strict=True)
    for size in (31, 31), (255, 255), (255, 1), (1, 255):
        np.testing.assert_allclose(vision.box(x, size), cv2.blur(x, size[::-1], **edge).astype(int), 0, 1)
        assert (vision.box(np.full_like(x, 255), size) == 255).all()


def test_nan_reaches_only_the_results_that_weigh_or_rank_it():
    x = noise(9, 9, dtype="float32")
    x[4, 4] = np.nan
    found = vision.median(x, CROSS), vision.erode(x, 3), vision.sobel(x)[0]
    assert [np.isnan(each).sum() for each in found] == [5, 9, 6]


def test_one_template_serves_many_sizes():
    def chain(image):
        wide = vision.box(lw.ops.cast(vision.erode(vision.box(image, 9), DISC), to="uint16"), 5)
        return vision.scharr(vision.median(wide, RAGGED))

    assert_one_template(chain, 3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: vision.erode(noise(4, 4), np.zeros((3, 3), bool)), "true somewhere"),
        (lambda: vision.erode(noise(4, 4), np.ones((2, 3), bool)), "must be odd"),
        (lambda: vision.median(noise(4, 4), [[1, 2, 1]]), "only bools"),
        (lambda: vision.dilate(noise(4, 4), [[True], [True, False]]), "size must be"),
        (lambda: vision.box(noise(4, 4), 3, border_value=256), "from 0 to 255, not 256"),
        (lambda: vision.box(noise(4, 4, dtype="uint16"), 3, border_value=0.5), "from 0 to 65535, not 0.5"),
        (lambda: vision.convolve(noise(4, 4, dtype="float32"), [[1]], dtype="uint8"), "must be float32"),
    ],
)
def test_an_error_names_its_cause(call, cause):
    with pytest.raises(lw.Error, match=cause):
        call()


@pytest.mark.parametrize("scale", [3, 25, 63, 65, 255])
def test_uint16_quotients_are_exact_at_every_level(scale):
    levels = np.arange(65536, dtype=np.uint16)[None]
    for weight in scale - 1, scale:
        expected = levels.astype(int) * weight // scale
        np.testing.assert_array_equal(vision.convolve(levels, [[weight]], scale), expected)
