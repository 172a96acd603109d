"""The geometric kernels give the reference's results."""

from functools import partial

import numpy as np
import pytest
from geometry_cases import TYPES, picture, resizes_and_turns, warp_inputs, warps
from vision_harness import assert_matches_reference, cropped, results

import lanewise_cl._programs

LAYOUTS = {"uint8": ((3,), "constant"), "uint16": ((), "replicate"), "float32": ((4,), "reflect")}


@pytest.mark.parametrize("dtype", [pytest.param("uint8", marks=pytest.mark.oclgrind), *TYPES[1:]])
def test_warps(dtype):
    channels, border = LAYOUTS[dtype]
    for interpolation, shape in ("bilinear", (23, 90)), ("nearest", (5, 1)):
        function = partial(warps, interpolation=interpolation, border=border, border_value=200)
        assert_matches_reference(
            function, warp_inputs(cropped(picture(*shape, *channels, dtype=dtype))), "cl"
        )


@pytest.mark.parametrize("dtype", ["uint8", pytest.param("uint16", marks=pytest.mark.oclgrind), "float32"])
def test_resizes_and_turns(dtype):
    assert_matches_reference(resizes_and_turns, [picture(13, 19, *LAYOUTS[dtype][0], dtype=dtype)], "cl")


def test_without_float64_a_run_time_matrix_moves_a_result_by_a_level_at_most(monkeypatch):
    read_file, arrays = lanewise_cl._programs._read_file, warp_inputs(picture(23, 90, 3))
    monkeypatch.setattr(
        lanewise_cl._programs, "_read_file", lambda name: read_file(name).replace("cl_khr_fp64", "ABSENT")
    )
    monkeypatch.setattr(lanewise_cl._programs.Programs, "_kernel", _built_afresh)
    for ours, expected in zip(results(warps, arrays, "cl"), results(warps, arrays, "ref"), strict=True):
        np.testing.assert_allclose(ours, expected.astype(int), rtol=0, atol=1)


def _built_afresh(programs, launch):
    return lanewise_cl._programs.cl.Kernel(programs._load_or_compile(launch), launch.function)
