import pytest
from vision_cases import families
from vision_harness import assert_matches_reference

FAMILIES = families(stencil_count=12)
SMALL = families(stencil_count=5)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_device_gives_the_references_bytes(family):
    for function, arrays in FAMILIES[family]():
        assert_matches_reference(function, arrays, "cl", function)


@pytest.mark.oclgrind
@pytest.mark.parametrize(
    "family",
    ["small weights", "separable", "dilate", "color nv12", "resize area", "warp reflect", "harris valid"],
)
def test_the_edges_stay_in_bounds(family):
    for function, arrays in SMALL[family]():
        if arrays[0].size < 3000:
            assert_matches_reference(function, arrays, "cl", function)
