import numpy as np
import pytest
from vision_cases import families
from vision_harness import BASE_SETS, assert_matches_reference, noise

import lanewise_neon._device
from lanewise import vision

FAMILIES = families(stencil_count=12)


@pytest.mark.emulated
@pytest.mark.parametrize("isa", BASE_SETS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_instruction_set_gives_the_references_bytes(family, isa, monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", isa)
    for function, arrays in FAMILIES[family]():
        assert_matches_reference(function, arrays, "neon", function, threads=2)


@pytest.mark.emulated
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("cache_bytes", [1 << 10, 64 << 10])
def test_results_of_several_heights_share_strips(cache_bytes, threads, monkeypatch):
    """The blur's readers move at different rates, and one often needs no row in a strip."""

    def readers(image):
        blurred = vision.gaussian(image, 3)
        taller, shorter = vision.resize(blurred, (331, 40)), vision.resize(blurred, (7, 50), "area")
        return vision.erode(taller, 3), shorter, vision.median(blurred, 3)

    monkeypatch.setattr(lanewise_neon._device, "_level2_bytes", lambda: cache_bytes)
    assert_matches_reference(readers, [noise(97, 150)], "neon", threads=threads)


@pytest.mark.emulated
def test_a_product_of_two_sides_may_pass_32_bits():
    tall = noise(70_000, 2)
    np.testing.assert_array_equal(vision.resize(tall, (70_000, 1), "nearest"), tall[:, :1])
    levels = np.full((70_000, 3), 255, np.uint8)
    assert (vision.resize(levels, (69_999, 2), "area") == 255).all()


@pytest.mark.emulated
@pytest.mark.parametrize("border", ["reflect", "valid"])
def test_each_output_of_a_stage_may_be_a_result_a_buffer_or_unused(border, monkeypatch):
    def uses(image):
        gx, gy = vision.sobel(image, border=border)
        _, only_gy = vision.sobel(vision.erode(image, 3))
        return gx, vision.threshold(gy, 40), only_gy, *vision.sobel(vision.dilate(image, 3))

    monkeypatch.setattr(lanewise_neon._device, "_level2_bytes", lambda: 64 << 10)
    assert_matches_reference(uses, [noise(53, 70, 3)], "neon", threads=2)
    assert_matches_reference(lambda image: vision.sobel(image, border=border)[1], [noise(9, 70)], "neon")
