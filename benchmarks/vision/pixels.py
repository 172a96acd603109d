"""Plain array code, colour, pointwise functions and statistics."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np

from benchmarks.vision.case import Case, Photo
from lanewise import ops, vision


def cases(photo: Photo) -> Iterator[Case]:
    for some_cases in _moves, _array_arithmetic, _colors, _pointwise, _statistics:
        yield from some_cases(photo)


def _moves(photo: Photo) -> Iterator[Case]:
    for kind, image in photo.both.items():
        yield Case(f"image[::-1], {kind}", lambda x: x[::-1], lambda x, y: cv2.flip(x, 0, y), [image], 0)
        yield Case(
            f"image[:, ::-1], {kind}", lambda x: x[:, ::-1], lambda x, y: cv2.flip(x, 1, y), [image], 0
        )
    rgb = [photo.rgb]
    yield Case(
        "image[..., ::-1]", lambda x: x[..., ::-1], lambda x, y: cv2.cvtColor(x, cv2.COLOR_RGB2BGR, y), rgb, 0
    )
    yield Case("one channel", lambda x: x[..., 1], lambda x, y: cv2.extractChannel(x, 1, y), rgb, 0)
    yield Case(
        "all three channels", lambda x: [x[..., at] for at in range(3)], lambda x, *y: cv2.split(x, y), rgb, 0
    )
    yield Case(
        "ops.stack of three channels",
        lambda *channels: ops.stack(channels, axis=2),
        lambda *arrays: cv2.merge(arrays[:3], arrays[3]),
        cv2.split(photo.rgb),
        0,
    )


def _array_arithmetic(photo: Photo) -> Iterator[Case]:
    mask = cv2.compare(photo.gray, 100, cv2.CMP_GT)
    yield Case(
        "masked ops.where, RGB",
        lambda x, mask: ops.where((mask > 0)[..., None], x, 0),
        lambda x, mask: cv2.bitwise_and(x, x, mask=mask),  # With a buffer, it would keep old pixels.
        [photo.rgb, mask],
        check=np.testing.assert_array_equal,
    )
    yield Case(
        "blend in arithmetic, RGB",
        lambda a, b: (a * 0.7 + b * 0.3 + 0.5).astype(np.uint8),
        lambda a, b, y: cv2.addWeighted(a, 0.7, b, 0.3, 0, y),
        [photo.rgb, photo.rgb[::-1].copy()],
    )
    yield Case(
        "ops.resize from 256x256, float32",
        lambda x: ops.resize(x, sizes=photo.size, mode="linear"),
        lambda x, y: cv2.resize(x, photo.size[::-1], y),
        [cv2.resize(photo.gray, (256, 256)) / np.float32(255)],
        5e-4,
    )


def _conversion(image: Any, source: str, target: str, code: int) -> Case:
    ours = partial(vision.convert_color, source=source, target=target)
    return Case(f"convert_color, {source} to {target}", ours, lambda x, y: cv2.cvtColor(x, code, y), [image])


def _colors(photo: Photo) -> Iterator[Case]:
    for format, encode, decode in [
        ("uyvy", cv2.COLOR_RGB2YUV_UYVY, cv2.COLOR_YUV2RGB_UYVY),
        ("yv12", cv2.COLOR_RGB2YUV_YV12, cv2.COLOR_YUV2RGB_YV12),
    ]:
        yield _conversion(photo.rgb, "rgb", format, encode)
        yield _conversion(cv2.cvtColor(photo.rgb, encode), format, "rgb", decode)
    hsv = cv2.cvtColor(photo.rgb, cv2.COLOR_RGB2HSV)
    yield _conversion(photo.rgb, "rgb", "hsv", cv2.COLOR_RGB2HSV)._replace(
        theirs=lambda x: cv2.cvtColor(x, cv2.COLOR_RGB2HSV, hsv), check=_check_hsv
    )
    yield _conversion(hsv.copy(), "hsv", "rgb", cv2.COLOR_HSV2RGB)
    yield _conversion(photo.gray, "bayer_rggb", "rgb", cv2.COLOR_BayerRGGB2RGB)


def _check_hsv(ours: Any, theirs: Any) -> None:
    errors = cv2.absdiff(ours, theirs)
    assert np.isin(errors[..., 0], (0, 1, 179)).all() and errors[..., 1:].max() <= 1


def _pointwise(photo: Photo) -> Iterator[Case]:
    yield Case(
        "add_weighted, RGB",
        lambda a, b: vision.add_weighted(a, 0.7, b, 0.3),
        lambda a, b, y: cv2.addWeighted(a, 0.7, b, 0.3, 0, y),
        [photo.rgb, photo.rgb[::-1].copy()],
    )
    total = photo.gray[::-1].astype(np.float32)
    running = total.copy()
    yield Case(
        "add_weighted to a float32 total, in place",
        lambda total, x: vision.add_weighted(total, 0.9, x, 0.1),
        lambda total, x: cv2.accumulateWeighted(x, running, 0.1),
        [total, photo.gray],
        check=partial(np.testing.assert_allclose, atol=1e-3),
        in_place=True,
    )
    gradients = cv2.spatialGradient(photo.gray)
    floats = [each.astype(np.float32) for each in gradients]
    angles = np.empty_like(floats[0])

    def phase_of_int16(*gradients: Any) -> Any:
        for converted, gradient in zip(floats, gradients, strict=True):
            np.copyto(converted, gradient)
        return cv2.phase(*floats, angles)

    yield Case(
        "phase, float32", vision.phase, lambda *xy: cv2.phase(*xy, angles), floats, check=_check_angles
    )
    yield Case("phase, int16", vision.phase, phase_of_int16, gradients, check=_check_angles)


def _check_angles(ours: Any, theirs: Any) -> None:
    errors = np.abs(ours - theirs)
    assert np.minimum(errors, 2 * np.pi - errors).max() < 1e-3


def _statistics(photo: Photo) -> Iterator[Case]:
    for kind, image in photo.both.items():
        yield Case(f"histogram, {kind}", vision.histogram, _histograms, [image], check=_check_numbers)
        yield Case(f"mean_std, {kind}", vision.mean_std, cv2.meanStdDev, [image], check=_check_numbers)
    yield Case("equalize_histogram", vision.equalize_histogram, cv2.equalizeHist, [photo.gray])
    yield Case("integral", vision.integral, cv2.integral, [photo.gray], 0)
    for kind, image in ("grey", photo.gray), ("float32", photo.gray / np.float32(255)):
        yield Case(
            f"min_max_location, {kind}", vision.min_max_location, cv2.minMaxLoc, [image], check=_check_numbers
        )


def _histograms(image: Any) -> list[Any]:
    return [cv2.calcHist([image], [at], None, [256], [0, 256]) for at in range(np.atleast_3d(image).shape[2])]


def _check_numbers(ours: Any, theirs: Any) -> None:
    """The same numbers in the same order, whatever holds them."""
    ours, theirs = (np.concatenate([np.ravel(part) for part in answer]) for answer in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, 0, 1e-4)
