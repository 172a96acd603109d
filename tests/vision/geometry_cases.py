"""Awkward calls of the geometric functions, for comparing a backend with the reference."""

import numpy as np
from vision_harness import noise

from lanewise import vision

TYPES = ("uint8", "uint16", "float32")
AFFINE = np.array([
    [[0.9, 0.3, -4.2], [-0.3, 0.9, 11.7]],
    [[1, 0, 0], [0, 1, 0]],
    [[7.3, 0, -40], [0, 5, -9]],
    [[-2.5, 0.1, 200], [0, -3, 40]],
    [[1, 0, 2**21], [0, 1, 0.5]],
    [[1, 0, 2**31], [0, 1, 0]],
    [[1, 2, 0], [2, 4, 0]],
    [[1, 0, np.nan], [0, 1, 0]],
])  # fmt: skip
PERSPECTIVE = np.float32([
    [[1.1, 0.1, -3], [0.05, 1.2, -2], [0.001, 0.002, 1]],
    [[1, 0, 0], [0, 1, 0], [0.125, 0, 1]],  # Its horizon is column 8 of the result.
    [[1, 2, 3], [2, 4, 6], [0, 0, 1]],
    [[np.inf, 0, 0], [0, 1, 0], [0, 0, 1]],
])  # fmt: skip
BOXES = np.float32([
    [3, 2, 80, 20], [0, 0, 90, 23], [10.3, 4.6, 19.1, 7.2], [-30, -9, 120, 40], [70, 20, 5, 1], [4, 4, 4, 4],
    [500, 0, 600, 9], [0, 0, 1e30, 9], [0, np.nan, 9, 9],
])  # fmt: skip


def picture(*shape, dtype="uint8"):
    """Noise. Floats are from 0 to 1."""
    if dtype == "float32":
        return noise(*shape, dtype=np.uint16) / np.float32(65535)
    return noise(*shape, dtype=dtype)


def maps(image):
    """A row that is all inside, one at the very end, and others with ties and wild values."""
    height, width = image.shape[:2]
    random = np.random.default_rng(0)
    x, y = (random.integers(-12, 4 * side + 12, (5, 131)) / np.float32(4) for side in (width, height))
    x[0], y[0] = random.uniform(0, width / 2, 131), random.uniform(0, height / 2, 131)
    x[1], y[1] = np.linspace(width - 3, width - 1, 131), np.linspace(height - 2, height - 1, 131)
    x[2, :5] = y[3, -5:] = np.nan, np.inf, -np.inf, 3e38, -1e10
    return x.astype(np.float32), y.astype(np.float32)


def warps(image, affine, perspective, boxes, x, y, **options):
    return (
        vision.warp_affine(image, affine, (7, 70), **options),
        vision.warp_perspective(image, perspective, (9, 65), **options),
        vision.crop_and_resize(image, boxes, (6, 75), **options),
        vision.remap(image, x, y, **options),
    )


def warp_inputs(image):
    return [image, AFFINE, PERSPECTIVE, BOXES, *maps(image)]


def resizes_and_turns(image):
    sizes = [(30, 47), (3, 5), (50, 200)]
    return (
        *(vision.resize(image, size, how) for size in sizes for how in ("nearest", "bilinear", "area")),
        *(vision.letterbox(image, size, border_value=114) for size in [(40, 40), (9, 70)]),
        *(vision.rotate90(image, turns) for turns in range(4)),
    )


def detections(count, seed=0):
    """Crowded boxes, scores with ties, and classes."""
    random = np.random.default_rng(seed)
    corners, sides = random.uniform(0, 300, (count, 2)), random.uniform(20, 120, (count, 2))
    boxes = np.hstack([corners, corners + sides]).astype(np.float32)
    return boxes, random.integers(1, 200, count).astype(np.float32) / 200, random.integers(0, 5, count)
