"""The tuner, and the file in which it keeps its results."""

import hashlib
import json

import pytest
from cl_checks import agree, whole

from lanewise import ops
from lanewise_cl._driver import usable_devices
from lanewise_cl._kernels.gemm import tuner, tuning_file


def test_the_tuners_results_are_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path))
    x, weights = whole(20, 24), whole(24, 16)
    tuned = agree(lambda x: x @ weights, x, options={"cl": {"tune": True}})
    (file,) = tmp_path.glob("cl/*.tuning.json")
    assert len(json.loads(file.read_text())["tilings"]) == 1

    tuning_file._entries.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(tuner, "Timer", None)
        patch.setattr(tuner, "estimated_best", None)
        assert agree(lambda x: x @ weights, x, options={"cl": {"tune": True}}) == tuned

    tuning_file._entries.cache_clear()
    file.write_text('{"format": 1, "tilings": [')
    assert agree(lambda x: x @ weights, x)


@pytest.mark.parametrize(
    ("function", "shapes", "key", "value", "kernel"),
    [
        (
            ops.matmul,
            [(2, 5, 256), (2, 256, 12)],
            "matrix 2x5x12x256x256",
            "4 8 0 0 0 1 2",
            "direct_4x8_2_parts",
        ),
        (
            ops.conv,
            [(1, 4, 5, 6), (8, 4, 3, 2)],
            "convolution 1x15x8x24x4",
            "8 4 64 32 16 2 1",
            "tiled_64x32_2_teams",
        ),
        (
            ops.conv_transpose,
            [(1, 4, 5, 6), (4, 8, 3, 2)],
            "transposed_convolution 1x49x8x24x4",
            "1 4 0 0 0 1 1",
            "direct_1x4",
        ),
    ],
)
def test_a_file_of_format_1_is_found_and_used(
    function, shapes, key, value, kernel, pose_as, tmp_path, monkeypatch
):
    """Users have such files, so the name, the keys and the values here must never change."""
    pose_as("discrete")
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path))
    device = usable_devices()[0]
    identity = "\0".join([device.name, device.driver_version, device.version, device.platform.version])
    file = tmp_path / "cl" / f"{hashlib.sha256(identity.encode()).hexdigest()[:40]}.tuning.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"format": 1, "tilings": {key: value}}))
    monkeypatch.setattr(tuner, "estimated_best", None)
    names = agree(function, *(whole(*shape) for shape in shapes))
    assert f"{key.split()[0]}_f32_{kernel}" in names
