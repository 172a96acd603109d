"""Warps, crops, turns, resizes of wider types, and the suppression of boxes."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from benchmarks.vision.case import Case, Photo
from lanewise import vision

CROPS, CROP_SIZE, DETECTOR_SIZE, BOXES = 16, (256, 128), (640, 640), 2000
TOLERANCES = {"uint8": 1, "uint16": 32, "float32": 0.0005}


def cases(photo: Photo) -> Iterator[Case]:
    wide = {"uint16": photo.gray * np.uint16(257), "float32": photo.gray / np.float32(255)}
    turn = cv2.getRotationMatrix2D((photo.width / 2, photo.height / 2), 15, 1.1)
    for name, image in photo.both.items():
        yield _warp_affine(f"run-time matrix, {name}", image, turn)
        yield _nearest(name, image, turn)
        yield _warp_perspective(name, image)
        yield _remap(name, image)
    for name, image in wide.items():
        yield _warp_affine(name, image, turn)
        yield _warp_perspective(name, image)
        yield _remap(name, image)
        yield from (_resize(name, image, interpolation) for interpolation in ("bilinear", "area"))
    yield _turned_crops(photo)
    yield _crop_and_resize(photo)
    yield _letterbox(photo)
    yield from (_rotate90(name, image, 1) for name, image in photo.both.items())
    yield _rotate90("RGB", photo.rgb, 2)
    yield from _suppressions()
    yield _boxes_to_crops(photo)


def _warp_affine(name: str, image: Any, matrix: Any) -> Case:
    size = image.shape[:2]
    return Case(
        f"warp_affine, {name}",
        lambda x, matrix: vision.warp_affine(x, matrix, size),
        lambda x, matrix, y: cv2.warpAffine(x, matrix, size[::-1], y),
        [image, matrix],
        TOLERANCES[image.dtype.name],
    )


def _nearest(name: str, image: Any, matrix: Any) -> Case:
    size, result = image.shape[:2], np.zeros_like(image)

    def check(ours: Any, theirs: Any) -> None:
        assert np.mean(ours == theirs) >= 0.997

    return Case(
        f"warp_affine, nearest, {name}",
        lambda x: vision.warp_affine(x, matrix, size, interpolation="nearest"),
        lambda x: cv2.warpAffine(x, matrix, size[::-1], result, cv2.INTER_NEAREST),
        [image],
        check=check,
    )


def _warp_perspective(name: str, image: Any) -> Case:
    """From a slanted page to the whole result."""
    height, width = image.shape[:2]
    page, whole = [[0.1, 0.05], [0.85, 0.12], [0.95, 0.97], [0.03, 0.88]], [[0, 0], [1, 0], [1, 1], [0, 1]]
    matrix = cv2.getPerspectiveTransform(*(np.multiply([page, whole], (width, height)).astype(np.float32)))
    return Case(
        f"warp_perspective, {name}",
        lambda x, matrix: vision.warp_perspective(x, matrix, (height, width)),
        lambda x, matrix, y: cv2.warpPerspective(x, matrix, (width, height), y),
        [image, matrix],
        TOLERANCES[image.dtype.name],
    )


def _remap(name: str, image: Any) -> Case:
    """Undoes a lens's distortion."""
    height, width = image.shape[:2]
    camera = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    maps = cv2.initUndistortRectifyMap(camera, (-0.3, 0.1, 0, 0), None, camera, (width, height), cv2.CV_32F)
    return Case(
        f"remap, {name}",
        vision.remap,
        lambda x, across, down, y: cv2.remap(x, across, down, cv2.INTER_LINEAR, y),
        [image, *maps],
        TOLERANCES[image.dtype.name],
    )


def _resize(name: str, image: Any, interpolation: Any) -> Case:
    height, width = (side * 2 // 3 for side in image.shape[:2])
    flag = cv2.INTER_AREA if interpolation == "area" else cv2.INTER_LINEAR
    return Case(
        f"resize to 2/3, {interpolation}, {name}",
        lambda x: vision.resize(x, (height, width), interpolation),
        lambda x, y: cv2.resize(x, (width, height), y, interpolation=flag),
        [image],
        TOLERANCES[image.dtype.name],
    )


def _turned_crops(photo: Photo) -> Case:
    side, random = 192, np.random.default_rng(0)
    centres = random.uniform(0.2, 0.8, (CROPS, 2)) * (photo.width, photo.height)
    matrices = np.stack(
        [cv2.getRotationMatrix2D(at, random.uniform(-30, 30), random.uniform(0.5, 1.2)) for at in centres]
    )
    matrices[:, :, 2] += side / 2 - centres

    def theirs(x: Any, matrices: Any, crops: Any) -> None:
        for matrix, crop in zip(matrices, crops, strict=True):
            cv2.warpAffine(x, matrix, (side, side), crop)

    return Case(
        f"warp_affine, {CROPS} crops of {side}x{side}, RGB",
        lambda x, matrices: vision.warp_affine(x, matrices, (side, side)),
        theirs,
        [photo.rgb, matrices],
    )


def _crop_and_resize(photo: Photo) -> Case:
    """Whole boxes that shrink, which OpenCV can resize as slices."""
    random = np.random.default_rng(0)
    sides = (random.uniform(1, 2.2, (CROPS, 2)) * CROP_SIZE[::-1]).astype(int)
    corners = random.integers(0, (photo.width, photo.height) - sides)

    def theirs(x: Any, boxes: Any, crops: Any) -> None:
        for (x0, y0, x1, y1), crop in zip(boxes.astype(int).tolist(), crops, strict=True):
            cv2.resize(x[y0:y1, x0:x1], CROP_SIZE[::-1], crop)

    return Case(
        f"crop_and_resize, {CROPS} boxes to {CROP_SIZE[1]}x{CROP_SIZE[0]}, RGB",
        lambda x, boxes: vision.crop_and_resize(x, boxes, CROP_SIZE),
        theirs,
        [photo.rgb, np.hstack([corners, corners + sides]).astype(np.float32)],
    )


def _letterbox(photo: Photo) -> Case:
    side = DETECTOR_SIZE[1]
    inner = np.empty((round(photo.height * side / photo.width), side, 3), np.uint8)
    top = (side - len(inner)) // 2

    def theirs(x: Any, y: Any) -> None:
        cv2.resize(x, inner.shape[1::-1], inner)
        cv2.copyMakeBorder(inner, top, side - len(inner) - top, 0, 0, cv2.BORDER_CONSTANT, y, (114,) * 3)

    return Case(
        f"letterbox to {side}x{side}, RGB",
        lambda x: vision.letterbox(x, DETECTOR_SIZE, border_value=114),
        theirs,
        [photo.rgb],
    )


def _rotate90(name: str, image: Any, turns: int) -> Case:
    code = cv2.ROTATE_180 if turns == 2 else cv2.ROTATE_90_COUNTERCLOCKWISE
    return Case(
        f"rotate90, {'half' if turns == 2 else 'quarter'} turn, {name}",
        lambda x: vision.rotate90(x, turns),
        lambda x, y: cv2.rotate(x, code, y),
        [image],
        tolerance=0,
    )


def _detections() -> tuple[Any, Any, Any]:
    """Boxes in the detector's letterbox, in clusters around 100 objects; their scores; and five classes."""
    random = np.random.default_rng(0)
    objects = random.uniform((60, 220, 20, 40), (580, 420, 50, 70), (100, 4))
    centres, halves = np.hsplit(objects[random.integers(0, 100, BOXES)] + random.normal(0, 3, (BOXES, 4)), 2)
    boxes = np.hstack([centres - halves, centres + halves]).astype(np.float32)
    return boxes, random.uniform(0.01, 1, BOXES).astype(np.float32), random.integers(0, 5, BOXES, np.int32)


def _rectangles(boxes: Any) -> Any:
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)


def _suppressions() -> Iterator[Case]:
    boxes, scores, classes = _detections()
    rectangles = _rectangles(boxes)
    yield Case(
        f"nms, {BOXES:,} boxes",
        vision.nms,
        lambda _, scores: cv2.dnn.NMSBoxes(rectangles, scores, 0, 0.5),
        [boxes, scores],
        check=np.testing.assert_array_equal,
    )
    yield Case(
        f"nms, {BOXES:,} boxes of five classes",
        lambda boxes, scores, classes: vision.nms(boxes, scores, classes=classes),
        lambda _, scores, classes: cv2.dnn.NMSBoxesBatched(rectangles, scores, classes, 0, 0.5),
        [boxes, scores, classes],
        check=np.testing.assert_array_equal,
    )


def _boxes_to_crops(photo: Photo) -> Case:
    """From a detector's boxes to a second model's input."""
    (height, width), scale, threshold = CROP_SIZE, photo.width / DETECTOR_SIZE[1], 0.5
    top = (DETECTOR_SIZE[0] - round(photo.height / scale)) // 2
    crop, batch = np.empty((*CROP_SIZE, 3), np.uint8), np.empty((CROPS, 3, *CROP_SIZE), np.float32)

    def ours(x: Any, boxes: Any, scores: Any) -> Any:
        kept = vision.nms(boxes, scores, score_threshold=threshold, limit=CROPS)
        found = vision.unletterbox(boxes[kept], photo.size, DETECTOR_SIZE)
        return (vision.crop_and_resize(x, found, CROP_SIZE) / np.float32(255)).transpose(0, 3, 1, 2)

    def theirs(x: Any, boxes: Any, scores: Any) -> Any:
        kept = cv2.dnn.NMSBoxes(_rectangles(boxes), scores, threshold, 0.5)[:CROPS]
        for (x0, y0, x1, y1), planes in zip(
            ((boxes[kept] - (0, top, 0, top)) * scale).tolist(), batch, strict=True
        ):
            across, down = (x1 - x0) / width, (y1 - y0) / height
            matrix = np.array([[across, 0, x0 + (across - 1) / 2], [0, down, y0 + (down - 1) / 2]])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            cv2.warpAffine(x, matrix, (width, height), crop, flags, cv2.BORDER_REPLICATE)
            for channel, plane in zip(cv2.split(crop), planes, strict=True):
                np.multiply(channel, np.float32(1 / 255), plane)
        return batch

    return Case(
        f"nms, unletterbox, {CROPS} crops and scaling",
        ours,
        theirs,
        [photo.rgb, *_detections()[:2]],
        check=lambda ours, theirs: np.testing.assert_allclose(ours, theirs, 0, 1.01 / 255),
    )
