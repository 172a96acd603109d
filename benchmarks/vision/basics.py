"""The commonest filters and resizes of uint8 images, each in grey and in RGB."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

import lanewise as lw
from benchmarks.vision.case import REPLICATE, Case, Photo
from lanewise import vision

_FLAGS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}


def cases(photo: Photo) -> Iterator[Case]:
    for gray, rgb in zip(_cases_on(photo.gray), _cases_on(photo.rgb), strict=True):
        yield gray._replace(name=f"{gray.name}, grey")
        yield rgb._replace(name=f"{rgb.name}, RGB")


def _cases_on(image: Any) -> Iterator[Case]:
    height, width = image.shape[:2]
    yield from (_convolution(size, image) for size in (3, 5))
    yield Case(
        "gaussian 5x5",
        lambda x: vision.gaussian(x, 5),
        lambda x, y: cv2.GaussianBlur(x, (5, 5), 0, y, **REPLICATE),
        [image],
    )
    yield Case("sobel, both directions", vision.sobel, _sobel, [image])
    yield Case(
        "box 5x5", lambda x: vision.box(x, 5), lambda x, y: cv2.blur(x, (5, 5), y, **REPLICATE), [image]
    )
    yield Case("median 3x3", lambda x: vision.median(x, 3), lambda x, y: cv2.medianBlur(x, 3, y), [image])
    yield Case("median 5x5", lambda x: vision.median(x, 5), lambda x, y: cv2.medianBlur(x, 5, y), [image])
    square = np.ones((3, 3), np.uint8)
    yield Case("erode 3x3", lambda x: vision.erode(x, 3), lambda x, y: cv2.erode(x, square, y), [image])
    yield Case(
        "subtract, saturating",
        lambda a, b: lw.ops.sub(a, b, overflow="saturate"),
        cv2.subtract,
        [image, image[::-1].copy()],
    )
    yield from (_resize((height * sixths // 6, width * sixths // 6), image) for sixths in (8, 4, 3))
    yield _resize((224, 224), image)
    yield from (_resize((height // 3, width // 3), image, each) for each in ("nearest", "area"))
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 15, 1.1)
    yield Case(
        "warp_affine, 15 degrees",
        lambda x: vision.warp_affine(x, turn, (height, width)),
        lambda x, y: cv2.warpAffine(x, turn, (width, height), y),
        [image],
    )


def _convolution(size: int, image: Any) -> Case:
    kernel = np.random.default_rng(size).integers(-2, 8, (size, size))  # Not separable.
    weights = (kernel / kernel.sum()).astype(np.float32)
    return Case(
        f"convolve {size}x{size}",
        lambda x: vision.convolve(x, kernel),
        lambda x, y: cv2.filter2D(x, -1, weights, y, **REPLICATE),
        [image],
    )


def _resize(size: tuple[int, int], image: Any, interpolation: Any = "bilinear") -> Case:
    return Case(
        f"resize to {size[1]}x{size[0]}, {interpolation}",
        lambda x: vision.resize(x, size, interpolation),
        lambda x, y: cv2.resize(x, size[::-1], y, interpolation=_FLAGS[interpolation]),
        [image],
    )


def _sobel(x: Any, gx: Any, gy: Any) -> None:
    cv2.Sobel(x, cv2.CV_16S, 1, 0, gx, **REPLICATE)
    cv2.Sobel(x, cv2.CV_16S, 0, 1, gy, **REPLICATE)
