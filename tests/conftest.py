"""What every test shares: real files, a private cache, and peers that do not phone home."""

import functools
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent

os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")
# PoCL otherwise compiles every kernel a second time, for its work-group size.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
sys.modules["openvino_telemetry"] = None


class Folder(type(Path())):
    """A folder of files that are not in the repository. `folder / name` skips the test if one is missing."""

    def __truediv__(self, name):
        path = Path(self) / name
        if not path.exists():
            pytest.skip(f"{path} is missing; CONTRIBUTING.md says where test files come from")
        return path


def _folder(variable, default):
    path = Path(os.environ.get(variable, default)).resolve()
    if not path.is_dir():
        pytest.skip(f"{path} is missing; set {variable} as CONTRIBUTING.md says")
    return Folder(path)


@pytest.fixture(scope="session")
def corpus():
    """Real models and photos."""
    return _folder("LANEWISE_CORPUS", ROOT / "build" / "corpus")


@pytest.fixture(scope="session")
def shared():
    """The folder whose `cases/` are small models with their inputs and expected outputs."""
    return _folder("LANEWISE_SHARED", ROOT.parent / "shared")


def pytest_configure(config):
    cache = tempfile.TemporaryDirectory(prefix="lanewise-cache-")
    config.add_cleanup(cache.cleanup)
    os.environ["LANEWISE_CACHE"] = cache.name


def pytest_itemcollected(item):
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    names_it = any(isinstance(value, str) and value == "cl" for value in parameters.values())
    if names_it or item.path.parent.name == "cl" or "::TestCl::" in item.nodeid:
        item.add_marker("opencl")


@functools.cache
def _why_opencl_cannot_run():
    """PyPI's PoCL offers a device even on a CPU that is too new for its compiler."""
    import lanewise as lw

    try:
        lw.jit(lw.ops.neg, backends=["cl"])(np.ones(1, np.float32))
    except lw.BackendError as error:
        return str(error)


def pytest_runtest_setup(item):
    if item.get_closest_marker("opencl") and (reason := _why_opencl_cannot_run()):
        pytest.skip(reason)


def _fail_skip_in_ci(report):
    """CI has every backend, emulator and model, so a skip there would hide a hole."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skips. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))
