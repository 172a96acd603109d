"""Steps of a camera loop: a frame into a network's input, corners, and eager calls on crops."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

import lanewise as lw
from benchmarks.vision.case import Case, Photo
from lanewise import vision

CROPS = 200  # More sizes than a model keeps plans for, so each is new when its turn comes.
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)


def cases(photo: Photo) -> Iterator[Case]:
    frame = vision.convert_color(photo.rgb, "rgb", "nv12")
    yield Case(
        "NV12 to RGB",
        lambda x: vision.convert_color(x, "nv12", "rgb"),
        lambda x, y: cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12, y),
        [frame],
    )
    yield _network_input(frame, photo)
    yield _harris(photo.gray)
    random = np.random.default_rng(0)
    corners, sizes = random.integers(0, 680, (CROPS, 2)), random.integers(40, 400, (CROPS, 2))
    yield _crops("220x220", photo.rgb, corners, np.full_like(sizes, 220))
    yield _crops("random sizes", photo.rgb, corners, sizes)


def _network_input(frame: Any, photo: Photo) -> Case:
    full, small = np.empty_like(photo.rgb), np.empty((224, 224, 3), np.uint8)
    gain, offset = (1 / (255 * DEVIATION))[:, None, None], (MEAN / DEVIATION)[:, None, None]

    def ours(x: Any) -> Any:
        resized = vision.resize(vision.convert_color(x, "nv12", "rgb"), (224, 224))
        return lw.ops.transpose((resized / 255 - MEAN) / DEVIATION, perm=(2, 0, 1))

    def theirs(x: Any, y: Any) -> None:
        cv2.resize(cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12, full), (224, 224), small)
        np.subtract(np.multiply(small.transpose(2, 0, 1), gain, y), offset, y)

    return Case("NV12 to a normalised 3x224x224", ours, theirs, [frame], tolerance=0.04)


def _harris(gray: Any) -> Case:
    """OpenCV's threshold is a share of the strongest response, so ours is set to the same."""
    threshold = 0.01 * cv2.cornerHarris(gray, 3, 3, 0.04).max()

    def check(ours: Any, theirs: Any) -> None:
        found, wanted = ({(x, y) for x, y in each.tolist()} for each in (ours[:, :2], theirs.reshape(-1, 2)))
        assert len(found & wanted) > 0.9 * len(found | wanted)

    return Case(
        "Harris corners",
        lambda x: vision.harris_corners(x, threshold, border="reflect"),
        lambda x: cv2.goodFeaturesToTrack(x, 0, 0.01, 5, blockSize=3, useHarrisDetector=True),
        [gray],
        check=check,
    )


def _crops(name: str, rgb: Any, corners: Any, sizes: Any) -> Case:
    """Eager calls on crops all over a picture, as after a detector. Only the last result is kept."""

    def ours(crops: list[Any]) -> Any:
        for crop in crops:
            result = vision.resize(crop, (128, 64))
        return result

    def theirs(crops: list[Any]) -> Any:
        for crop in crops:
            result = cv2.resize(crop, (64, 128))
        return result

    boxes = np.hstack([corners, sizes]).tolist()
    return Case(
        f"{CROPS} crops of {name} to 64x128",
        ours,
        theirs,
        [[rgb[y : y + height, x : x + width] for y, x, height, width in boxes]],
        check=lambda ours, theirs: np.testing.assert_allclose(ours, theirs * 1.0, 0, 1),
        eager=True,
    )
