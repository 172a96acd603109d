"""One template of an image function serves other sizes, with the bytes of an exact plan."""

from functools import partial

import numpy as np
import pytest
from vision_cases import CHAINS, FORMATS, STENCILS, frame, prepare
from vision_harness import BASE_SETS, BORDERS, cropped, noise

import lanewise as lw
import lanewise_neon._device
from lanewise import ops, vision

pytestmark = pytest.mark.emulated

ORDINARY = [(41, 70), (23, 131), (150, 37), (36, 255)]
TINY = [(2, 2), (3, 17), (1, 9), (8, 1), (1, 1)]


def open_model(function, image, **options):
    graph = lw.Graph()
    results = function(graph.input("image", (None, None, *image.shape[2:]), image.dtype))
    for at, result in enumerate(results if isinstance(results, tuple) else [results]):
        graph.output(f"output {at}", result)
    return lw.compile(graph, **{"backends": ["neon"], "threads": 2} | options)


def check(function, images, exact_backend="neon", **options):
    """Returns how often the first stage was planned."""
    model, exact = (
        open_model(function, images[0], **options),
        open_model(function, images[0], backends=[exact_backend]),
    )
    exact._executor.first_stage.traces = False
    for image in images:
        for actual, wanted in zip(*(it.run({"image": image}).values() for it in (model, exact)), strict=True):
            np.testing.assert_array_equal(actual, wanted, f"at {image.shape}", strict=True)
    first, *later = sorted(
        model._executor.planner.stages, key=lambda it: it is not model._executor.first_stage
    )
    assert all(stage.history.planned <= first.history.planned for stage in later)
    return first.history.planned


def images(sizes, *channels):
    return [noise(*size, *channels) for size in sizes]


def assert_one_template(function, *channels, **options):
    assert check(function, images(ORDINARY, *channels), **options) == 1
    check(function, [*images(TINY, *channels), *map(cropped, images(ORDINARY[:2], *channels))], **options)


@pytest.mark.parametrize("at, name", list(enumerate(STENCILS)))
def test_stencils(at, name):
    channels = [(), (3,), (4,)][at % 3]
    assert_one_template(partial(STENCILS[name], border=BORDERS[at % 4], border_value=9), *channels)


@pytest.mark.parametrize("isa", BASE_SETS)
@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "area"])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_resizing_at_any_ratio_matches_the_reference(channels, interpolation, isa, monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", isa)
    resize = partial(vision.resize, size=(12, 64), interpolation=interpolation)
    sizes = [
        (23, 500),
        (12, 100),
        (25, 128),
        (3, 64),
        (100, 1100),
        (2, 2),
        (24, 5),
        (37, 192),
        (7, 897),
        (5, 80),
        (5, 230),
    ]
    assert check(resize, list(map(cropped, images(sizes, *channels))), "ref") == 1
    check(resize, images([(12, 64), (24, 128), (24, 64), (36, 320), (1, 70), (9, 1)], *channels), "ref")


@pytest.mark.parametrize("border", BORDERS[:3])
def test_warps(border):
    matrix = [[0.9, 0.3, -4.2], [-0.3, 0.9, 11.7]]
    assert_one_template(partial(vision.warp_affine, matrix=matrix, size=(13, 90), border=border), 3)


@pytest.mark.parametrize("source", FORMATS)
def test_colours(source):
    frames = [frame(source, *size) for size in [(6, 134), (38, 66), (4, 64), (2, 2)]]
    for target in "gray", "bgr", "nv12", "yuyv":
        assert check(partial(vision.convert_color, source=source, target=target), frames) == 1


@pytest.mark.parametrize("source", ["nv12", "i420", "yuyv", "bgra"])
@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_a_camera_chain_has_a_template_that_converts_all_pixels_and_one_that_picks(source, interpolation):
    frames = [frame(source, *size) for size in [(38, 134), (4, 6), (90, 40), (10, 14), (2, 600), (64, 64)]]
    chain = partial(prepare, source=source, size=(5, 9), interpolation=interpolation)
    assert check(chain, frames, "ref") == 2


def test_pointwise_stages():
    def pointwise(image):
        mask = vision.threshold(image, 99)
        shifted = ops.add(
            vision.abs_diff(image, mask), np.int16([300, -2, 3]), overflow="saturate", dtype="uint8"
        )
        return mask, vision.lookup(shifted, np.arange(256, dtype=np.float32) ** 2)

    assert_one_template(pointwise, 3)
    check(pointwise, images(ORDINARY[:1], 3), "ref")


@pytest.mark.parametrize("border", BORDERS)
def test_corners(border):
    assert_one_template(partial(vision.harris_corners, threshold=1e-6, border=border, border_value=30))


@pytest.mark.parametrize("at, chain", list(enumerate(CHAINS)))
def test_chains_in_many_strips(at, chain, monkeypatch):
    monkeypatch.setattr(lanewise_neon._device, "_level2_bytes", lambda: 16 << 10)
    assert_one_template(partial(chain, border=BORDERS[at % 3]), 3)


def test_unfused_stages_with_planned_padding():
    unfused = {"options": {"neon": {"strips": False}}}
    assert check(CHAINS[0], images([*ORDINARY, (9, 256)]), **unfused) <= 2  # One width needs no padding.
    assert check(partial(vision.harris_corners, threshold=1e-6), images(ORDINARY), **unfused) <= 2
