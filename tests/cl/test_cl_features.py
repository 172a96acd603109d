"""The stencils of Canny and FAST run on the device, and the sequential steps after them do not."""

from functools import partial

import pytest
from feature_scenes import scene
from vision_harness import assert_matches_reference, cropped, noise

import lanewise as lw
from lanewise import vision


@pytest.mark.oclgrind
@pytest.mark.parametrize("low, high, size, norm", [(60, 400, 3, "l1"), (500, 4000, 5, "l2")])
def test_canny_finds_its_peaks_on_the_device(low, high, size, norm):
    canny = partial(vision.canny, low=low, high=high, size=size, norm=norm)
    mixed = lw.jit(canny, backends=["cl", "neon"])
    for image in cropped(scene(21, 35)), noise(9, 14), noise(1, 1):
        assert mixed(image).tolist() == lw.jit(canny, backends=["ref"])(image).tolist()
    nodes = {node.op: node for node in mixed.compile(image).explain().nodes}
    assert nodes["EdgePeaks"].backend == "cl"
    assert nodes["TraceEdges"].backend == "neon"
    assert "sequential" in nodes["TraceEdges"].refusals["cl"]


@pytest.mark.oclgrind
@pytest.mark.parametrize("suppress", [True, False])
def test_fast_corners(suppress):
    for image in cropped(scene(21, 35)), noise(12, 19), noise(6, 9):
        assert_matches_reference(partial(vision.fast_corners, threshold=5, suppress=suppress), [image], "cl")
