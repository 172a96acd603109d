"""The feature functions on each instruction set, in strips and in templates, against the reference."""

from functools import cache, partial

import numpy as np
import pytest
from feature_scenes import scene
from vision_harness import BASE_SETS, cropped, noise, results

import lanewise as lw
import lanewise_neon._device
from lanewise import vision

WEIGHTS = np.random.default_rng(0).normal(0, 1, (2, 3, 2, 2, 5)).astype(np.float32)
POINTS = np.float32([[0, 0], [20.3, 17.9], [47.5, 3.2], [62.4, 40.4], [126.7, 22], [np.nan, 1], [-9, 1e30]])


def flow(image, **options):
    return vision.optical_flow(image[2:, :-1], image[:-2, 1:], POINTS, **options)


def components(image, connectivity):
    return vision.connected_components(vision.threshold(image, 128), connectivity=connectivity)


EXACT = {
    "canny": partial(vision.canny, low=60, high=400),
    "canny l2": partial(vision.canny, low=500, high=4000, size=5, norm="l2"),
    "fast": partial(vision.fast_corners, threshold=10),
    "fast unsuppressed": partial(vision.fast_corners, threshold=0, suppress=False),
    "flow": partial(flow, window=15, iterations=5),
    "wide flow": partial(flow, window=40, levels=1, iterations=3),
    "components 4": partial(components, connectivity=4),
    "components 8": partial(components, connectivity=8),
}
ROUNDED = {
    "hog": vision.hog,
    "detector": lambda image: vision.hog_detect(image, WEIGHTS, threshold=-99, cell=3)[1],
}
FUNCTIONS = EXACT | ROUNDED
# Widths around a word of bits, and past a chunk of HOG's cells.
IMAGES = [cropped(scene(43, 64)), noise(30, 129), scene(25, 191), noise(35, 63) // 128 * 255]


@cache
def expected(name, at):
    return results(FUNCTIONS[name], [IMAGES[at]], "ref")


@pytest.mark.emulated
@pytest.mark.parametrize("isa", BASE_SETS)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_one_template_gives_the_references_results_at_each_size(name, isa, monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", isa)
    monkeypatch.setattr(lanewise_neon._device, "_level2_bytes", lambda: 16 << 10)
    graph = lw.Graph()
    outputs = FUNCTIONS[name](graph.input("image", (None, None), "uint8"))
    for at, output in enumerate(outputs if isinstance(outputs, tuple) else [outputs]):
        graph.output(f"output {at}", output)
    model = lw.compile(graph, backends=["neon"], threads=2)
    for at, image in enumerate(IMAGES):
        for actual, wanted in zip(model.run({"image": image}).values(), expected(name, at), strict=True):
            np.testing.assert_allclose(actual, wanted, 0, 2e-5 * (name in ROUNDED), strict=True)
    assert model._executor.first_stage.history.planned <= 2  # The crop has a template of its own.


@pytest.mark.parametrize(
    "name, stage",
    [
        ("canny", "edge_peaks"),
        ("fast", "list_byte_corners"),
        ("components 8", "pack_bits"),
        ("hog", "hog_blocks"),
    ],
)
def test_local_steps_share_strips_with_what_comes_before_and_change_nothing(name, stage):
    def chain(rgb):
        return FUNCTIONS[name](vision.convert_color(rgb, "rgb", "gray"))

    rgb = noise(90, 140, 3)
    fused = results(chain, [rgb], "neon", threads=2)
    np.testing.assert_equal(
        fused, results(chain, [rgb], "neon", threads=1, options={"neon": {"strips": False}})
    )
    first = lw.jit(chain, backends=["neon"]).compile(rgb).explain().nodes[0]
    assert "ConvertColor" in str(first) and stage in str(first)
