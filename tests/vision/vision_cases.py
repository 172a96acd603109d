"""Functions and awkward inputs that reach every path of the image kernels."""

import itertools
from functools import partial

import numpy as np
from vision_harness import BORDERS, cropped, noise

from lanewise import ops, vision

# Around vectors of 16, 32 and 64 bytes, an edge tile of 32 rows, and a stencil wider than the image.
SHAPES = [(1, 1), (2, 3, 3), (35, 65), (7, 16, 4), (9, 47, 3), (5, 330), (12, 64), (3, 1, 4), (11, 131, 1)]
PACKED = {"gray": (), "rgb": (3,), "bgr": (3,), "rgba": (4,), "bgra": (4,)}
FORMATS = ["nv12", "nv21", "i420", "yuyv", *PACKED]


def _weights(height, width, limit):
    return np.random.default_rng(limit).integers(-limit, limit + 1, (height, width))


def _convolution(kernel, scale=None, dtype=None):
    return partial(vision.convolve, kernel=kernel, scale=scale, dtype=dtype)


STENCILS = {
    "small weights": _convolution(_weights(3, 3, 9), 7),
    "unscaled int16": _convolution(_weights(5, 5, 5), 1, "int16"),
    "scaled int16": _convolution(_weights(3, 7, 300), 11, "int16"),
    "halved int16": _convolution(_weights(3, 3, 8), 2, "int16"),
    "int32": _convolution(_weights(9, 3, 32767), 3, "int32"),
    "one heavy tap": _convolution([[0, 250, 1], [0, 2, 0], [1, 0, 3]]),
    "one negative tap": _convolution([[-128]], 1, "int16"),
    "zeros": _convolution(np.zeros((3, 3), int)),
    "column": _convolution([[1], [5], [2]]),
    "separable": _convolution(np.outer([1, -2, 3, 0, 1], [2, 1, 4, 1, -1]), 9),
    "separable, wide sums": _convolution(np.outer([90, -70, 3, 0, 1], [100, 1, -130, 1, -1]), 5, "int16"),
    "separable, wide rows": _convolution(np.outer([1, 2, 1], [300, 301, 300])),
    "gaussian 3": partial(vision.gaussian, size=3),
    "gaussian 5": partial(vision.gaussian, size=5),
    "gaussian with sigma": partial(vision.gaussian, size=(7, 11), sigma=1.3),
    "box 3": partial(vision.box, size=3),
    "box 15": partial(vision.box, size=15),
    "box 17": partial(vision.box, size=(17, 19)),
    **{f"sobel {size}": partial(vision.sobel, size=size) for size in (3, 5, 7)},
    **{f"median {size}": partial(vision.median, size=size) for size in (1, 3, 5, 7, (1, 3), 13)},
    "erode": partial(vision.erode, size=3),
    "dilate": partial(vision.dilate, size=(5, 9)),
}


def stencil_cases(stencil, count):
    """Each border with each shape, or an even sample of `count` of those."""
    pairs = zip(itertools.cycle(BORDERS), itertools.cycle(SHAPES))
    for index, (border, shape) in enumerate(itertools.islice(pairs, count)):
        image = noise(*shape)
        yield partial(stencil, border=border, border_value=9), [cropped(image) if index % 3 else image]


def frame(format, height, width):
    if format in PACKED:
        return noise(height, width, *PACKED[format])
    return noise(height, width, 2) if format in ("yuyv", "uyvy") else noise(height * 3 // 2, width)


def color_cases(source):
    settings = itertools.cycle([("bt601", False), ("bt709", True), ("bt709", False), ("bt601", True)])
    sizes = itertools.cycle([(6, 134), (2, 2), (38, 66), (4, 64)])
    for target, (matrix, full), size in zip(FORMATS, settings, sizes, strict=False):
        convert = partial(vision.convert_color, source=source, target=target, matrix=matrix, full_range=full)
        yield convert, [frame(source, *size)]
        yield convert, [cropped(frame(source, 10, 70))]


def resize_cases(interpolation):
    sizes = [(1, 1), (5, 64), (6, 32), (17, 90), (70, 131), (4, 7)]
    for index, (shape, size) in enumerate(
        itertools.product([(1, 1), (12, 64), (10, 128), (9, 47, 3), (12, 64, 4)], sizes)
    ):
        image = noise(*shape)
        yield (
            partial(vision.resize, size=size, interpolation=interpolation),
            [cropped(image) if index % 2 else image],
        )


def warp_cases(border):
    matrices = [
        [[0.9, 0.3, -4.2], [-0.3, 0.9, 11.7]],
        [[1, 0, 0], [0, 1, 0]],
        [[-2.5, 0.1, 200], [0, -3, 40]],
        [[1e-3, 0, 9], [0, 1e-3, 2]],
        [[1, 0, 2**21], [0, 1, 0.5]],
    ]
    for matrix, shape in itertools.product(matrices, [(1, 1), (30, 150), (30, 130, 3), (25, 90, 4)]):
        yield (
            partial(vision.warp_affine, matrix=matrix, size=(13, 140), border=border, border_value=200),
            [cropped(noise(*shape))],
        )


def pointwise_cases(_):
    for shape in [(1, 1), (5, 131), (3, 23, 3), (70,)]:

        def pair(dtype, shape=shape):
            return [noise(*shape, dtype=dtype, seed=seed) for seed in (0, 1)]

        yield from ((vision.abs_diff, pair(dtype)) for dtype in (np.uint8, np.int16))
        yield from (
            (vision.magnitude, [x // by for x in pair(dtype)])
            for dtype in (np.int16, np.int32)
            for by in (1, 100)
        )
        for dtype, level in [(np.uint8, 99.5), (np.uint8, -1), (np.int16, -3), (np.int32, 1e20)]:
            yield partial(vision.threshold, level=level, above=7, below=3), pair(dtype)[:1]
        yield partial(vision.threshold, level=0.1), [pair(np.int8)[0] / np.float32(10)]
        for dtype in (np.uint8, np.int16, np.float32):
            yield vision.lookup, [noise(*shape), noise(256, seed=2).astype(dtype)]


def harris_cases(border):
    for shape, gradient, block, distance in [
        ((1, 1), 3, 3, 5),
        ((40, 70), 3, 3, 0),
        ((37, 131), 5, 7, 3.5),
        ((30, 64, 1), 7, 5, 12),
    ]:
        options = {"min_distance": distance, "gradient_size": gradient, "block_size": block, "border": border}
        yield (
            partial(vision.harris_corners, threshold=1e-6, border_value=30, **options),
            [cropped(noise(*shape))],
        )
    yield (
        partial(vision.harris_corners, threshold=-1, sensitivity=0.3, min_distance=1e9, border=border),
        [noise(20, 20)],
    )


def edges(image, border="replicate"):
    """Five stages."""
    gx, gy = vision.sobel(vision.gaussian(image, 5, border=border), border=border)
    return vision.dilate(vision.threshold(vision.magnitude(gx, gy), 60), 3, border=border)


def _branches(image, border):
    smooth = vision.box(image, 3, border=border, border_value=50)
    return smooth, vision.erode(smooth, 5, border="constant"), vision.median(smooth, 3, border="reflect")


def _integers(image, border):
    gx, gy = vision.sobel(image, border=border)
    strength = ops.clip(ops.add(ops.abs(gx), ops.mul(ops.abs(gy), 40, overflow="saturate")), 3, 20000)
    narrowed = ops.sub(strength, ops.cast(gx, to="int8"), overflow="saturate", dtype="uint8")
    return vision.box(ops.max(narrowed, ops.cast(gy, to="uint8")), 3, border=border)


def _pyramid(image, border):
    half = vision.resize(vision.gaussian(image, 3, border=border), (23, 50))
    return vision.dilate(vision.resize(half, (90, 77)), 3, border=border), vision.resize(half, (2, 3), "area")


def _warped(image, border):
    moved = vision.warp_affine(vision.box(image, 3), [[1, 0.2, 0], [0, 1, 3]], (40, 70), border=border)
    return vision.lookup(vision.gaussian(moved, 5, border=border), range(255, -1, -1))


CHAINS = (edges, _branches, _integers, _pyramid, _warped)


def chain_cases(border):
    for chain in CHAINS:
        yield partial(chain, border=border), [noise(75, 70)]
        yield partial(chain, border=border), [cropped(noise(7, 23, 3))]


MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def prepare(frame, source="nv12", size=(224, 224), interpolation="bilinear"):
    """From a camera's frame to a network's input."""
    small = vision.resize(vision.convert_color(frame, source, "rgb"), size, interpolation)
    return ops.transpose((small / 255 - MEAN) / DEVIATION, perm=(2, 0, 1))[None]


def camera_cases(source):
    for size, interpolation in [
        ((5, 9), "bilinear"),
        ((7, 70), "nearest"),
        ((30, 90), "bilinear"),
        ((4, 4), "area"),
    ]:
        yield (
            partial(prepare, source=source, size=size, interpolation=interpolation),
            [cropped(frame(source, 38, 134))],
        )


def families(stencil_count):
    """Each family's name, with a function that yields its cases."""
    found = {name: partial(stencil_cases, stencil, stencil_count) for name, stencil in STENCILS.items()}
    for cases, variants in [
        (color_cases, FORMATS),
        (resize_cases, ("nearest", "bilinear", "area")),
        (warp_cases, BORDERS[:3]),
        (pointwise_cases, ["all"]),
        (harris_cases, BORDERS),
        (chain_cases, BORDERS),
        (camera_cases, FORMATS),
    ]:
        found |= {
            f"{cases.__name__.removesuffix('_cases')} {each}": partial(cases, each) for each in variants
        }
    return found
