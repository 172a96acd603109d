import dataclasses

import pytest

from lanewise_cl._device import Hardware

_KINDS = {
    "discrete": {"compute_units": 16, "local_bytes": 32 << 10, "shares_memory": False},
    "mobile": {"compute_units": 1, "local_bytes": 0, "shares_memory": True},
}


@pytest.fixture
def pose_as(monkeypatch):
    """Makes the backend treat whatever device there is as a "discrete" or a "mobile" GPU.

    Keywords change other fields of its `Hardware`.
    """
    real = Hardware.of

    def pose(kind, **more):
        fields = _KINDS[kind] | more
        monkeypatch.setattr(Hardware, "of", lambda device: dataclasses.replace(real(device), **fields))

    return pose


@pytest.fixture(params=list(_KINDS))
def gpu_kind(request, pose_as):
    pose_as(request.param)
    return request.param
