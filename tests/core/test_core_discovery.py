"""A broken plugin is listed with its reason, and harms nothing else."""

import json
import os
import subprocess
import sys

BACKEND = """
from lanewise.plugin import BackendInfo, hookimpl
LANEWISE_API = {version}

@hookimpl
def lanewise_backend():
    return BackendInfo(id={id!r}, priority=1000)
"""
PLUGINS = {
    "raises": ("raise ImportError('libnpu.so is missing')", "libnpu.so is missing"),
    "exits": ("raise SystemExit(3)", "SystemExit"),
    "newer": (BACKEND.format(version=99, id="newer"), "newer hook API 99"),
    "unversioned": ("", "LANEWISE_API"),
    "a_repeat": (BACKEND.format(version=1, id="ref"), "repeats the id 'ref'"),
    "misspelt": (
        BACKEND.format(version=1, id="misspelt") + "@hookimpl\ndef lanewise_suports(): ...",
        "suports",
    ),
    "deviceless": (
        BACKEND.format(version=1, id="deviceless")
        + "@hookimpl\ndef lanewise_open_device(): return 'unplugged'",
        "unplugged",
    ),
}
PROGRAM = """
import json, lanewise as lw
print(json.dumps([lw.ops.relu([-1.0, 2.0]).tolist(), lw.backends()]))
"""


def run(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout


def test_broken_plugins_are_unavailable_and_the_others_work(tmp_path):
    for name, (source, _) in PLUGINS.items():
        (tmp_path / f"{name}.py").write_text(source)
    (info := tmp_path / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[lanewise]\n" + "".join(f"{it} = {it}\n" for it in PLUGINS))

    result, backends = json.loads(run(PROGRAM, PYTHONPATH=str(tmp_path)))

    assert result == [0, 2]
    listed = {id: (available, reason) for id, available, reason, _ in backends}
    assert listed["ref"] == (True, None)
    for name, (_, reason) in PLUGINS.items():
        assert listed[name][0] is False
        assert reason in listed[name][1]


def test_importing_loads_no_driver_parser_or_rare_operator():
    loaded = set(run("import sys, lanewise; print(*sys.modules)").decode().split())
    assert not loaded & {
        "onnx",
        "pyopencl",
        "ml_dtypes",
        "cffi",
        "lanewise.ops",
        "lanewise._operators.recurrent",
    }
