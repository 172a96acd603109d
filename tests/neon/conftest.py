import pytest

from lanewise_neon._device import instruction_sets


@pytest.fixture(params=instruction_sets())
def isa(request, monkeypatch):
    """Caps the instruction set at each one that the machine has."""
    monkeypatch.setenv("LANEWISE_ISA", request.param)
    return request.param


@pytest.fixture(params=[name for name in instruction_sets() if "-" not in name])
def base_isa(request, monkeypatch):
    """Like `isa`, without the extensions that only quantised kernels use."""
    monkeypatch.setenv("LANEWISE_ISA", request.param)
    return request.param
