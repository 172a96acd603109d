"""What every test shares: real files, a private cache, and peers that do not phone home."""

import functools
import importlib.util
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from benchmarks.corpus import FOLDER, OUT_OF_REACH, SHARED

LEFT_OUT = "left out"  # Starts the reason of a skip that only the shared folder could have prevented.

os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")
# PoCL otherwise compiles every kernel a second time, for its work-group size.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
sys.modules["openvino_telemetry"] = None


class Corpus(type(Path())):
    """Files that are not in the repository. `corpus / name` skips the test if one is missing."""

    def __truediv__(self, name):
        path = Path(self) / name
        if not path.exists():
            if reason := self._out_of_reach().get(name):
                pytest.skip(f"{LEFT_OUT}: {name}, as {reason}")
            pytest.skip(f"{path} is missing; `python -m benchmarks.corpus` fetches it")
        return path

    def link_into(self, folder, example):
        """Give `folder` all the files. Skips if the text `example` names one that is out of reach."""
        for name in [*os.listdir(self), *(name for name in self._out_of_reach() if name in example)]:
            if not (folder / name).exists():
                (folder / name).symlink_to(self / name)

    def _out_of_reach(self):
        record = Path(self) / OUT_OF_REACH
        return json.loads(record.read_text()) if record.exists() else {}


@pytest.fixture(scope="session")
def corpus():
    """Real models and photos."""
    if not FOLDER.is_dir():
        pytest.skip(f"{FOLDER} is missing; `python -m benchmarks.corpus` makes it")
    return Corpus(FOLDER.resolve())


@pytest.fixture(scope="session")
def shared():
    """The folder whose `cases/` are small models with their inputs and expected outputs."""
    if not SHARED.is_dir():
        pytest.skip(f"{LEFT_OUT}: the cases, as {SHARED} is missing")
    return SHARED.resolve()


def pytest_configure(config):
    cache = tempfile.TemporaryDirectory(prefix="lanewise-cache-")
    config.add_cleanup(cache.cleanup)
    os.environ["LANEWISE_CACHE"] = cache.name


def pytest_terminal_summary(terminalreporter):
    """Names the microkernels that no test on this machine can have run."""
    if not importlib.util.find_spec("lanewise_neon"):  # As on Windows.
        return
    from lanewise_neon._microkernels import MICROKERNELS

    stand_ins = {(row.format, row.name) for row in MICROKERNELS if row.is_stand_in and row.can_run}
    missed = [
        f"{row.format} {row.name}"
        + " (tested with its one instruction written in C)" * ((row.format, f"{row.name}-in-c") in stand_ins)
        for row in MICROKERNELS
        if not row.can_run and not row.is_stand_in
    ]
    terminalreporter.write_line(f"Microkernels that this machine cannot run: {', '.join(missed)}")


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
    """A skip in CI would hide a hole. Only a clone without the shared folder may lack what that holds."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1].removeprefix("Skipped: ")
        if SHARED.is_dir() or not reason.startswith(LEFT_OUT):
            report.outcome, report.longrepr = "failed", f"CI allows no skips: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))
