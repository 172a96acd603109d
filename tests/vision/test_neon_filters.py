"""Filters and pyramids give the reference's results on every instruction set, in strips and in templates."""

from functools import partial

import numpy as np
import pytest
from filter_cases import CROSS, DISC, KERNEL, RAGGED, assert_agree
from test_image_templates import assert_one_template
from vision_harness import BASE_SETS, assert_matches_reference, cropped, noise

import lanewise_neon._device
from lanewise import vision


def filters(image, **border):
    """Between them, these reach every stage for the image's type."""
    wide = None if image.dtype == np.float32 else "int32"
    yield from (vision.gaussian(image, *size, **border) for size in [(5,), ((7, 3), 1.3)])
    yield from (vision.box(image, size, **border) for size in (3, 5, (3, 11), (19, 17)))
    yield vision.convolve(image, KERNEL, **border)
    yield vision.convolve(image, (KERNEL - 3) * 6000, 7, wide, **border)
    yield from (*vision.scharr(image, **border), vision.sobel(image, 7, **border)[1])
    yield from (vision.erode(image, size, **border) for size in (3, CROSS, DISC))
    yield from (vision.dilate(image, size, **border) for size in (3, (5, 1), RAGGED))
    yield from (vision.median(image, size, **border) for size in (3, 5, RAGGED, CROSS, (9, 13)))


def neon_on_each_set(monkeypatch):
    for isa in BASE_SETS:
        monkeypatch.setenv("LANEWISE_ISA", isa)
        yield "neon"


@pytest.mark.parametrize(
    ("dtype", "shape", "border", "value"),
    [
        pytest.param("uint8", (7, 110, 3), "constant", 9, marks=pytest.mark.emulated),
        pytest.param("uint16", (6, 331), "constant", 60000, marks=pytest.mark.emulated),
        pytest.param("float32", (7, 110, 3), "constant", -0.25, marks=pytest.mark.emulated),
        ("uint8", (21, 331), "valid", 0),
        ("uint16", (1, 1, 4), "replicate", 0),
        ("float32", (35, 2), "reflect", 0),
    ],
)
def test_every_instruction_set_filters_as_the_reference(dtype, shape, border, value, monkeypatch):
    image = noise(*shape, dtype=dtype)
    if dtype == "float32":
        image -= 0.5
        image[3, -1], image[0, 0], image[-1, shape[1] // 2] = np.nan, np.inf, -np.inf
    function = partial(filters, border=border, border_value=value)
    assert_agree(function, cropped(image), neon_on_each_set(monkeypatch))


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_every_instruction_set_halves_and_doubles_as_the_reference(dtype, monkeypatch):
    def steps(image):
        height, width = image.shape[:2]
        return vision.pyr_down(image), vision.pyr_up(image, (2 * height - 1, 2 * width))

    for shape in (71, 134), (2, 1, 4), (9, 141, 3):
        assert_agree(steps, cropped(noise(*shape, dtype=dtype)), neon_on_each_set(monkeypatch))


def round_trip(image):
    pyramid = vision.laplacian_pyramid(vision.gaussian(image, 3), 4)
    return *pyramid[1:], vision.collapse_pyramid(pyramid), *vision.gaussian_pyramid(image, 3)


@pytest.mark.emulated
@pytest.mark.parametrize("strips", [True, False])
def test_levels_share_strips_and_threads(strips, monkeypatch):
    monkeypatch.setattr(lanewise_neon._device, "_level2_bytes", lambda: 16 << 10)
    options = {"neon": {"strips": strips}}
    assert_matches_reference(round_trip, [noise(301, 150)], "neon", threads=2, options=options)


def test_one_template_serves_pyramids_of_many_sizes():
    assert_one_template(round_trip, 3)
