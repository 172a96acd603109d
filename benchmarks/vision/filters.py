"""Filters of wider types and other shapes, and pyramids."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from benchmarks.vision.case import REPLICATE, Case, Photo
from lanewise import vision

_LEVELS = 4


def cases(photo: Photo) -> Iterator[Case]:
    yield Case("scharr, both directions", vision.scharr, _scharr, [photo.gray], 0)
    yield _shaped_erosion("3x3 cross", cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), photo.gray)
    yield _shaped_erosion("11x11 disc", cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11)), photo.gray)
    yield from _wide_filters(photo.gray.astype(np.uint16) * 257, 1)
    yield from _wide_filters(photo.gray.astype(np.float32) / 255, 1e-5)
    for name, image in photo.both.items():
        yield Case(f"pyr_down, {name}", vision.pyr_down, cv2.pyrDown, [image], 0)
        yield Case(f"pyr_up, {name}", vision.pyr_up, cv2.pyrUp, [image[::2, ::2].copy()], 0)
    yield from _pyramids(photo.gray)


def _scharr(x: Any, gx: Any, gy: Any) -> None:
    cv2.Scharr(x, cv2.CV_16S, 1, 0, gx, **REPLICATE)
    cv2.Scharr(x, cv2.CV_16S, 0, 1, gy, **REPLICATE)


def _shaped_erosion(name: str, shape: Any, image: Any) -> Case:
    mask = shape.astype(bool)
    return Case(
        f"erode, {name}", lambda x: vision.erode(x, mask), lambda x, y: cv2.erode(x, shape, y), [image], 0
    )


def _wide_filters(image: Any, tolerance: float) -> Iterator[Case]:
    kernel = np.random.default_rng(5).integers(-2, 8, (5, 5))  # Not separable.
    weights, square = (kernel / kernel.sum()).astype(np.float32), np.ones((3, 3), np.uint8)
    gradients = [np.empty(image.shape, np.float32) for _ in range(2)]  # OpenCV gives no int32 ones.

    def sobel(x: Any) -> list[Any]:
        return [cv2.Sobel(x, cv2.CV_32F, 1 - dy, dy, it, **REPLICATE) for dy, it in enumerate(gradients)]

    def check_sobel(ours: Any, theirs: Any) -> None:
        np.testing.assert_allclose(ours, theirs, 0, tolerance)

    yield Case(f"sobel, {image.dtype}", vision.sobel, sobel, [image], check=check_sobel)
    rivals: dict[str, tuple[Any, Any]] = {
        "gaussian 5x5": (
            lambda x: vision.gaussian(x, 5),
            lambda x, y: cv2.GaussianBlur(x, (5, 5), 0, y, **REPLICATE),
        ),
        "gaussian 7x7, sigma 1.5": (
            lambda x: vision.gaussian(x, 7, 1.5),
            lambda x, y: cv2.GaussianBlur(x, (7, 7), 1.5, y, **REPLICATE),
        ),
        "box 5x5": (lambda x: vision.box(x, 5), lambda x, y: cv2.blur(x, (5, 5), y, **REPLICATE)),
        "convolve 5x5": (
            lambda x: vision.convolve(x, kernel),
            lambda x, y: cv2.filter2D(x, -1, weights, y, **REPLICATE),
        ),
        "median 3x3": (lambda x: vision.median(x, 3), lambda x, y: cv2.medianBlur(x, 3, y)),
        "erode 3x3": (lambda x: vision.erode(x, 3), lambda x, y: cv2.erode(x, square, y)),
    }
    for name, (ours, theirs) in rivals.items():
        yield Case(f"{name}, {image.dtype}", ours, theirs, [image], tolerance)


def _pyramids(image: Any) -> Iterator[Case]:
    """OpenCV gets a buffer for every intermediate image too."""
    blurred = [image]
    while len(blurred) < _LEVELS:
        blurred.append(cv2.pyrDown(blurred[-1]))
    doubled = [np.empty_like(level) for level in blurred[:-1]]
    totals = [np.empty(level.shape, np.int16) for level in blurred[:-1]]

    def halve(x: Any, *smaller: Any) -> None:
        for level in smaller:
            x = cv2.pyrDown(x, level)

    def split(x: Any, *details: Any) -> None:
        halve(x, *blurred[1:])
        for fine, coarse, up, detail in zip([x, *blurred[1:]], blurred[1:], doubled, details, strict=False):
            cv2.subtract(fine, cv2.pyrUp(coarse, up, up.shape[::-1]), detail, dtype=cv2.CV_16S)
        details[-1][...] = blurred[-1]

    def collapse(*arrays: Any) -> None:
        *details, total, result = arrays
        for detail, up in zip(reversed(details), reversed(totals), strict=True):
            target, depth = (result, cv2.CV_8U) if up is totals[0] else (up, cv2.CV_16S)
            total = cv2.add(detail, cv2.pyrUp(total, up, up.shape[::-1]), target, dtype=depth)

    pyramid = [np.empty(level.shape, np.int16) for level in blurred]
    split(image, *pyramid)
    # The first level is the image itself, which neither side copies.
    yield Case("gaussian_pyramid", lambda x: vision.gaussian_pyramid(x, _LEVELS)[1:], halve, [image], 0)
    yield Case("laplacian_pyramid", lambda x: vision.laplacian_pyramid(x, _LEVELS), split, [image], 0)
    yield Case("collapse_pyramid", lambda *levels: vision.collapse_pyramid(levels), collapse, pyramid, 0)
