import pytest
from vision_cases import families
from vision_harness import BASE_SETS, assert_matches_reference

FAMILIES = families(stencil_count=12)


@pytest.mark.emulated
@pytest.mark.parametrize("isa", BASE_SETS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_instruction_set_gives_the_references_bytes(family, isa, monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", isa)
    for function, arrays in FAMILIES[family]():
        assert_matches_reference(function, arrays, "neon", function, threads=2)
