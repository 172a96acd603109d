"""The chain of examples/scanner.py, beside the same steps in OpenCV. Both choose the corners in NumPy."""

import runpy
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from benchmarks import corpus
from benchmarks.vision.case import Case, Photo

EXAMPLE = SimpleNamespace(**runpy.run_path(str(corpus.ROOT / "examples" / "scanner.py")))
_CORNERS = np.array([(0.33, 0.07), (0.68, 0.12), (0.72, 0.94), (0.25, 0.88)])  # As parts of the sides.


def scan_with_opencv(grey: Any) -> tuple[Any, Any]:
    reduced, halvings = grey, EXAMPLE.halvings_for(grey)
    for _ in range(halvings):
        reduced = cv2.pyrDown(reduced)
    edges = cv2.dilate(cv2.Canny(reduced, *EXAMPLE.EDGE_LEVELS), np.ones((3, 3), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.bitwise_not(edges), connectivity=4)
    boxes = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])
    corners = EXAMPLE.page_corners(labels, boxes) * 2**halvings
    matrix, size, window = EXAMPLE.flattening(corners)
    page = cv2.warpPerspective(grey, matrix, size[::-1], borderMode=cv2.BORDER_REPLICATE)
    method, contrast = cv2.ADAPTIVE_THRESH_MEAN_C, EXAMPLE.INK_CONTRAST
    return corners, cv2.adaptiveThreshold(page, 255, method, cv2.THRESH_BINARY, window, contrast)


def check_scan(ours: Sequence[Any], theirs: Sequence[Any]) -> None:
    np.testing.assert_array_equal(ours[0], theirs[0])
    assert (ours[1] == theirs[1]).mean() >= 0.997


def cases(photo: Photo) -> Iterator[Case]:
    grey = EXAMPLE.drawn_photo(photo.gray // 2, _CORNERS * photo.size[::-1])
    yield Case("the scanner chain", EXAMPLE.scan, scan_with_opencv, [grey], check=check_scan, eager=True)
