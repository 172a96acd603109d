import dataclasses

import pytest

from lanewise_cl._device import Traits

_TRAITS = {
    "discrete": {"compute_units": 16, "local_bytes": 32 << 10, "shares_memory": False},
    "mobile": {"compute_units": 1, "local_bytes": 0, "shares_memory": True},
}


@pytest.fixture
def pose_as(monkeypatch):
    """Makes the backend treat whatever device there is as a "discrete" or a "mobile" GPU."""
    real = Traits.of

    def pose(kind):
        monkeypatch.setattr(Traits, "of", lambda device: dataclasses.replace(real(device), **_TRAITS[kind]))

    return pose


@pytest.fixture(params=list(_TRAITS))
def gpu_kind(request, pose_as):
    pose_as(request.param)
    return request.param
