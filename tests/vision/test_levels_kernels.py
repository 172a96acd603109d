"""Colour formats, blends, angles and statistics on each backend and instruction set, beside `ref`."""

from functools import partial

import numpy as np
import pytest
from test_image_templates import check
from vision_cases import frame
from vision_harness import BASE_SETS, assert_matches_reference, cropped, noise, results

from lanewise import vision

BAYER = ["bayer_rggb", "bayer_bggr", "bayer_grbg", "bayer_gbrg"]
NUMBERS = [np.uint8, np.uint16, np.int16, np.int32, np.float32]


def numbers(*shape, dtype, seed=0):
    if dtype != np.float32:
        return noise(*shape, dtype=dtype, seed=seed)
    return np.random.default_rng(seed).uniform(0, 255, shape).astype(dtype)


def converter(source, target, **options):
    return partial(vision.convert_color, source=source, target=target, **options)


def color_cases():
    sources = ["uyvy", "yv12", "uyvy", "uyvy", "yv12", "bgr", "rgba", "gray"]
    targets = ["rgb", "bgra", "gray", "yv12", "nv21", "uyvy", "yv12", "uyvy"]
    for source, target in zip(sources, targets, strict=True):
        yield converter(source, target, full_range=source == "bgr"), [cropped(frame(source, 6, 134))]
    for source, target in [("rgb", "hsv"), ("bgr", "hsv"), ("hsv", "rgb"), ("hsv", "bgr")]:
        yield converter(source, target), [cropped(noise(20, 131, 3))]
    for source, size in zip(BAYER, [(3, 3), (4, 66), (5, 131), (6, 18)], strict=True):
        yield converter(source, "bgr" if size[0] % 2 else "rgb"), [cropped(noise(*size))]


def blend_cases():
    for dtype, other in [(np.uint8, np.uint8), (np.int16, np.int16), (np.float32, np.uint8)]:
        images = [numbers(3, 45, 3, dtype=dtype), numbers(3, 45, 3, dtype=other, seed=1)]
        yield lambda a, b: vision.add_weighted(a, 1.5, b, -0.3, 0.5), images


def statistics_cases():
    for image in noise(1, 1), cropped(noise(70, 131)), noise(35, 23, 3), cropped(noise(3, 65, 4)):
        yield lambda x: (vision.histogram(x, 37), vision.integral(x)), [image]
    yield vision.equalize_histogram, [noise(70, 131) // 3 + 9]
    for dtype in NUMBERS:
        yield vision.min_max_location, [cropped(numbers(70, 300, dtype=dtype))]


def _camera(mosaic):
    rgb = vision.convert_color(vision.box(mosaic, 3), "bayer_grbg", "rgb")
    hsv = vision.convert_color(vision.add_weighted(rgb, 2, vision.gaussian(rgb, 3), -1), "rgb", "hsv")
    return vision.histogram(hsv), vision.convert_color(vision.convert_color(hsv, "hsv", "bgr"), "bgr", "yv12")


def chain_cases():
    yield _camera, [noise(74, 70)]
    yield lambda x: vision.resize(vision.convert_color(x, "uyvy", "rgb"), (5, 9)), [frame("uyvy", 38, 134)]


@pytest.mark.emulated
@pytest.mark.parametrize("isa", BASE_SETS)
@pytest.mark.parametrize("cases", [color_cases, blend_cases, statistics_cases, chain_cases])
def test_every_instruction_set_gives_the_references_bytes(cases, isa, monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", isa)
    for function, arrays in cases():
        assert_matches_reference(function, arrays, "neon", function, threads=2)


@pytest.mark.emulated
@pytest.mark.parametrize("isa", BASE_SETS)
def test_every_instruction_set_gives_the_references_floats(isa, monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", isa)
    shapes = [(35, 131, 3), (3, 70), (2, 9, 4), (35, 50, 1), (35, 131, 3)]
    cases = [
        (vision.mean_std, [numbers(*shape, dtype=dtype)])
        for shape, dtype in zip(shapes, NUMBERS, strict=True)
    ]
    cases.append((vision.phase, [noise(3, 301, dtype=np.int16, seed=seed) for seed in (0, 1)]))
    for function, arrays in cases:
        np.testing.assert_allclose(
            results(function, arrays, "neon"), results(function, arrays, "ref"), 1e-6, 3e-5
        )


@pytest.mark.opencl
@pytest.mark.oclgrind
@pytest.mark.parametrize("cases", [color_cases, blend_cases])
def test_the_device_gives_the_references_bytes(cases):
    for function, arrays in cases():
        assert_matches_reference(function, arrays, "cl", function)


def test_one_template_serves_many_sizes():
    def everything(image):
        places = vision.min_max_location(image)[2:]
        return *_camera(image), vision.equalize_histogram(image), vision.integral(image), *places

    assert check(everything, [noise(*size) for size in [(42, 70), (24, 132), (150, 38)]]) == 1
