"""Sparse optical flow. Windows hold grey levels and gradients in 32nds, as integers."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.image import expanded
from lanewise_ref._registry import implements

Point: TypeAlias = tuple[float, float]

_REFLECTED = ops.Erode((1, 1), border="reflect")
_ONE = 1 << 15  # Fractions have 15 bits.


def _pixels(image: Array, left: int, top: int, side: int) -> Array:
    rows = _REFLECTED.repeated(top + np.arange(side), image.shape[0])
    columns = _REFLECTED.repeated(left + np.arange(side), image.shape[1])
    return np.asarray(image[np.ix_(rows, columns)], np.int64)


def _blend(a: Array, b: Array, fraction: float) -> Array:
    return np.asarray(a + (((b - a) * int(fraction * _ONE) + _ONE // 2) >> 15))


def _scharr(pixels: Array) -> Array:
    slopes = pixels[:, 2:] - pixels[:, :-2]
    return np.asarray(3 * slopes[:-2] + 10 * slopes[1:-1] + 3 * slopes[2:])


def _window(image: Array, x: float, y: float, side: int) -> Iterator[Array]:
    """Bilinear samples from `(x, y)` on: of the image, and of its two gradients, which are 0 outside it."""
    left, top, (height, width) = math.floor(x), math.floor(y), image.shape
    pixels = _pixels(image, left - 1, top - 1, side + 3)
    rows, columns = np.ogrid[top : top + side + 1, left : left + side + 1]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    for plane in 32 * pixels[1:-1, 1:-1], inside * _scharr(pixels), inside * _scharr(pixels.T).T:
        across = _blend(plane[:, :-1], plane[:, 1:], x - left)
        yield _blend(across[:-1], across[1:], y - top)


def _mismatch(image: Array, x: float, y: float, samples: Array, gradient: Array) -> float:
    """The sum of `gradient` times how much brighter the window from `(x, y)` is than `samples`."""
    left, top, side = math.floor(x), math.floor(y), len(samples)
    pixels = 32 * _pixels(image, left, top, side + 1)
    windows = (pixels[j : j + side, i : i + side] for j in (0, 1) for i in (0, 1))
    a, b, c, d = (float(np.vdot(window - samples, gradient)) for window in windows)
    upper, lower = a + (b - a) * (x - left), c + (d - c) * (x - left)
    return upper + (lower - upper) * (y - top)


def _refined(
    op: ops.TrackPoints, previous: Array, current: Array, point: Point, guess: Point
) -> Point | None:
    """A better guess of where `point` has gone in one level, or None if its window is too flat."""
    half, (height, width) = (op.window - 1) / 2, current.shape
    samples, gx, gy = _window(previous, point[0] - half, point[1] - half, op.window)
    xx, xy, yy = float(np.vdot(gx, gx)), float(np.vdot(gx, gy)), float(np.vdot(gy, gy))
    eigenvalue = (xx + yy - math.sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)) / 2
    if eigenvalue < op.MIN_EIGENVALUE * (32 * op.window) ** 2:
        return None
    inverse = 1 / (xx * yy - xy * xy)
    x, y, last_x, last_y = guess[0] - half, guess[1] - half, math.inf, math.inf
    for _ in range(op.iterations):
        if not (-op.window <= x < width and -op.window <= y < height):
            break
        along_x, along_y = (_mismatch(current, x, y, samples, gradient) for gradient in (gx, gy))
        dx, dy = (xy * along_y - yy * along_x) * inverse, (xy * along_x - xx * along_y) * inverse
        is_short = dx * dx + dy * dy < op.epsilon * op.epsilon
        # Where a step undoes the last, the answer lies halfway.
        turns_back = not is_short and max(abs(dx + last_x), abs(dy + last_y)) < op.MIN_SWING
        x, y = (x + dx / 2, y + dy / 2) if turns_back else (x + dx, y + dy)
        if is_short or turns_back:
            break
        last_x, last_y = dx, dy
    return x + half, y + half


def _tracked(op: ops.TrackPoints, images: Sequence[Array], x: float, y: float) -> Point | None:
    def is_in_image(x: float, y: float) -> bool:
        return -0.5 <= x < images[0].shape[1] - 0.5 and -0.5 <= y < images[0].shape[0] - 0.5

    if not is_in_image(x, y):
        return None
    guess, better = (x, y), None
    for level in reversed(range(len(images) // 2)):
        previous, current, scale = images[2 * level], images[2 * level + 1], 2**level
        if level == 0 or min(previous.shape) > op.window:
            better = _refined(
                op, previous, current, (x / scale, y / scale), (guess[0] / scale, guess[1] / scale)
            )
            guess = (better[0] * scale, better[1] * scale) if better else guess
    return better if better and is_in_image(*better) else None


@implements(ops.TrackPoints)
def track_points(op: ops.TrackPoints, points: Array, *levels: Array) -> Iterator[Array]:
    images = [image.reshape(image.shape[:2]) for image in levels]
    moved, found = points.copy(), np.zeros(len(points), bool)
    for index, (x, y) in enumerate(points.tolist()):
        if place := _tracked(op, images, x, y):
            moved[index], found[index] = place, True
    yield from (moved, found)


@implements(ops.OpticalFlow)
def optical_flow(op: Op, points: Array, previous: Array, current: Array) -> Iterator[Array]:
    return expanded(op, points, previous, current)
