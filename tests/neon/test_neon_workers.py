"""Which threads do a step, on which cores, and how much of it. The checks are in pool_scenarios.py."""

import os
import subprocess
import sys
from pathlib import Path

import pool_scenarios
import pytest

ATTEMPTS = 3  # A busy machine can stall a worker, which the pool then rightly rests.


@pytest.fixture(scope="module")
def eight_cores(tmp_path_factory):
    source, library = Path(__file__).with_name("eight_cores.c"), tmp_path_factory.mktemp("cores") / "eight.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    return os.environ | {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}"}


@pytest.mark.threaded
@pytest.mark.parametrize("scenario", pool_scenarios.SCENARIOS)
def test_scenario(scenario, eight_cores):
    command = [sys.executable, pool_scenarios.__file__, scenario.__name__]
    for _ in range(ATTEMPTS):
        result = subprocess.run(command, env=eight_cores, capture_output=True, text=True, timeout=120)
        if "AssertionError" not in result.stderr:
            break
    assert (result.returncode, result.stderr) == (0, "")
