"""Pyramids beside OpenCV's, on every backend."""

from functools import partial
from itertools import pairwise

import cv2
import numpy as np
import pytest
from vision_harness import cropped, noise, results

import lanewise as lw
from lanewise import vision

TYPES = ["uint8", "uint16", "float32"]
ON_DEVICE = [pytest.mark.opencl, pytest.mark.oclgrind]


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6, strict=True)


def steps(image):
    height, width = image.shape[:2]
    return vision.pyr_down(image), vision.pyr_up(image), vision.pyr_up(image, (2 * height - 1, 2 * width - 1))


def opencv_laplacian(image, levels):
    blurred = [image]
    while len(blurred) < levels:
        blurred.append(cv2.pyrDown(blurred[-1]))
    doubled = (cv2.pyrUp(it, dstsize=fine.shape[1::-1]) for fine, it in pairwise(blurred))
    return [fine.astype(np.int16) - it for fine, it in zip(blurred, [*doubled, 0], strict=True)]


@pytest.mark.parametrize(
    ("backend", "dtype"),
    [*(("ref", dtype) for dtype in TYPES), pytest.param("cl", "float32", marks=ON_DEVICE)],
)
def test_halving_and_doubling_agree_with_opencv(backend, dtype):
    for shape in (1, 1), (2, 3, 3), (23, 14), (6, 17, 4):
        x = noise(*shape, dtype=dtype)
        down, up, cut = results(steps, [cropped(x)], backend)
        assert_close(down, cv2.pyrDown(x))
        assert_close(up, cv2.pyrUp(x))
        assert_close(cut, cv2.pyrUp(x)[:-1, :-1])


@pytest.mark.parametrize("shape", [(1080, 1920), (37, 51, 3), (1, 1)])
def test_a_laplacian_pyramid_is_opencvs_and_collapses_to_the_image(shape):
    x = noise(*shape)
    for pyramid in (
        vision.laplacian_pyramid(x, 4),
        results(partial(vision.laplacian_pyramid, levels=4), [x], "neon"),
    ):
        for ours, theirs in zip(pyramid, opencv_laplacian(x, 4), strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)
        np.testing.assert_array_equal(vision.collapse_pyramid(pyramid), x, strict=True)


@pytest.mark.parametrize("backend", ["ref", "neon"])
def test_collapsing_saturates_as_opencv_does(backend):
    levels = [noise(*size, 3, dtype="int16") for size in [(9, 70), (5, 35), (3, 18)]]
    levels[0] //= 128
    total = cv2.add(levels[1], cv2.pyrUp(levels[2], dstsize=(35, 5)))
    total = cv2.add(levels[0], cv2.pyrUp(total, dstsize=(70, 9)))
    for pyramid, expected in (levels, total), (levels[:1], levels[0]):
        (found,) = results(lambda *images: vision.collapse_pyramid(images), pyramid, backend)
        np.testing.assert_array_equal(found, expected.clip(0, 255).astype(np.uint8), strict=True)


def test_the_first_gaussian_level_is_the_image():
    x = cropped(noise(5, 7))
    first, _, last = vision.gaussian_pyramid(x, 3)
    assert first.flags.c_contiguous and np.array_equal(first, x) and last.shape == (2, 2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: vision.pyr_up(noise(4, 4), (8, 9)), "twice that of the smaller level"),
        (lambda: vision.pyr_down(np.zeros((0, 4), np.uint8)), "must have pixels"),
        (lambda: vision.gaussian_pyramid(noise(4, 4), 0), "levels must be from 1 to 32"),
        (lambda: vision.laplacian_pyramid(noise(4, 4, dtype="uint16"), 1), "must be uint8, not uint16"),
        (lambda: vision.collapse_pyramid(()), "one or more images"),
        (lambda: vision.collapse_pyramid([noise(4, 4), noise(2, 2)]), "must be int16, not uint8"),
        (lambda: vision.collapse_pyramid([noise(4, 4, dtype="int16")] * 2), "twice that of the smaller"),
    ],
)
def test_an_error_names_its_cause(call, cause):
    with pytest.raises(lw.Error, match=cause):
        call()
