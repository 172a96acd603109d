"""Edges, corners, optical flow, HOG and connected components. The tests use these checks too."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from benchmarks.vision import scanner
from benchmarks.vision.case import Case, Photo
from lanewise import vision

FLOW_POINTS = 1000
DETECTION_THRESHOLD = -1.5  # Low enough for a photo without people to have some windows.


def check_corners(ours: Any, keypoints: Sequence[Any], has_strengths: bool = True) -> None:
    """OpenCV gives strengths only with suppression."""
    np.testing.assert_array_equal(np.lexsort((ours[:, 0], ours[:, 1], -ours[:, 2])), np.arange(len(ours)))
    columns = 3 if has_strengths else 2
    theirs = np.array([(*it.pt, it.response) for it in keypoints], np.float32).reshape(-1, 3)
    ours, theirs = (it[np.lexsort((it[:, 0], it[:, 1])), :columns] for it in (ours, theirs))
    np.testing.assert_array_equal(ours, theirs, strict=True)


def known_motion(image: Any, count: int) -> tuple[Any, Any, Any, Any]:
    """The image, itself a little turned and moved, its best points to track, and where those really go."""
    height, width = image.shape
    motion = cv2.getRotationMatrix2D((width / 2, height / 2), 0.5, 1.005)
    motion[:, 2] += 2.3, -1.6
    moved = cv2.warpAffine(image, motion, (width, height), borderMode=cv2.BORDER_REFLECT)
    points = cv2.goodFeaturesToTrack(image, count, 0.001, 5).reshape(-1, 2)
    truth = points @ motion[:, :2].T + motion[:, 2]
    stays = ((truth >= 0) & (truth <= (width - 1, height - 1))).all(1)
    return image, moved, points[stays], truth[stays]


def check_flow(truth: Any, ours: Sequence[Any], theirs: Sequence[Any]) -> None:
    (moved, found), (their_moved, status, _) = ours, theirs
    tracked = (status.ravel() == 1) & (np.linalg.norm(their_moved - truth, axis=1) < 0.5)
    agrees = found & (np.linalg.norm(moved - their_moved, axis=1) < 0.1)
    assert tracked.any() and agrees[tracked].mean() >= 0.95, f"{agrees[tracked].mean():.1%} agree"


def hog_of_windows(shape: Sequence[int], cell: int = 8) -> Any:
    """OpenCV's descriptor for windows whose `vision.hog` has `shape`."""
    rows, columns, _, _, bins = shape
    window, cells = ((columns + 1) * cell, (rows + 1) * cell), (cell, cell)
    return cv2.HOGDescriptor(window, (2 * cell, 2 * cell), cells, cells, bins, _gammaCorrection=True)


def as_blocks(descriptor: Any, shape: Sequence[int]) -> Any:
    """OpenCV puts columns before rows."""
    rows, columns, *block = shape
    return np.ascontiguousarray(descriptor.reshape(columns, rows, *block).transpose(1, 0, 3, 2, 4))


def check_hog(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(ours, as_blocks(theirs, ours.shape), 0, 0.01)


def people_detector() -> tuple[Any, Any, float]:
    """OpenCV's detector of people in windows of 128x64, and its weights and bias for `vision.hog_detect`."""
    shape, svm = (15, 7, 2, 2, 9), np.ravel(cv2.HOGDescriptor.getDefaultPeopleDetector())
    detector = hog_of_windows(shape)
    detector.setSVMDetector(svm)
    return detector, as_blocks(svm[:-1], shape), float(svm[-1])


def check_detections(threshold: float, ours: Sequence[Any], theirs: Sequence[Any]) -> None:
    boxes, scores = ours
    assert (np.diff(scores) <= 0).all() and (boxes[:, 2:] - boxes[:, :2] == (64, 128)).all()
    our_scores, their_scores = (
        dict(zip(map(tuple, np.reshape(corners, (-1, 2)).tolist()), np.ravel(found), strict=True))
        for corners, found in ((boxes[:, :2], scores), theirs)
    )
    for corner in our_scores | their_scores:
        assert abs(our_scores.get(corner, threshold) - their_scores.get(corner, threshold)) <= 0.01, corner


def check_components(ours: Sequence[Any], theirs: Sequence[Any]) -> None:
    count, labels, stats, centres = theirs
    present, firsts = np.unique(labels, return_index=True)
    order = present[present > 0][np.argsort(firsts[present > 0])]
    renumbered = np.zeros(count, np.int32)
    renumbered[order] = np.arange(1, count)
    corners, sides, areas = stats[order, :2], stats[order, 2:4], stats[order, 4]
    for actual, wanted in zip(
        ours, (renumbered[labels], np.hstack([corners, corners + sides]), areas), strict=False
    ):
        np.testing.assert_array_equal(actual, wanted, strict=True)
    np.testing.assert_allclose(ours[3], centres[order].astype(np.float32), 0, 0.001, strict=True)


def cases(photo: Photo) -> Iterator[Case]:
    gray = photo.gray
    yield Case("canny", lambda x: vision.canny(x, 50, 150), lambda x, y: cv2.Canny(x, 50, 150, y), [gray], 0)
    fast = cv2.FastFeatureDetector.create(20)
    yield Case("fast_corners", lambda x: vision.fast_corners(x, 20), fast.detect, [gray], check=check_corners)
    *frames_and_points, truth = known_motion(gray, FLOW_POINTS)
    yield Case(
        f"optical_flow, {FLOW_POINTS:,} points",
        vision.optical_flow,
        lambda previous, current, points: cv2.calcOpticalFlowPyrLK(previous, current, points, points.copy()),
        frames_and_points,
        check=partial(check_flow, truth),
    )
    whole_image = hog_of_windows((photo.height // 8 - 1, photo.width // 8 - 1, 2, 2, 9))
    yield Case("hog", vision.hog, whole_image.compute, [gray], check=check_hog)
    detector, weights, bias = people_detector()
    yield Case(
        "hog_detect, 128x64",
        lambda x: vision.hog_detect(x, weights, bias, threshold=DETECTION_THRESHOLD),
        lambda x: detector.detect(x, DETECTION_THRESHOLD, (8, 8)),
        [gray],
        check=partial(check_detections, DETECTION_THRESHOLD),
    )
    yield Case(
        "connected_components",
        vision.connected_components,
        cv2.connectedComponentsWithStats,
        [(gray > 128).view(np.uint8)],
        check=check_components,
    )
    yield from scanner.cases(photo)
