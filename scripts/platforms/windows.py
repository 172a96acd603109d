"""Windows, under Wine: core, `ref`, the importers and the command line."""

import os
import subprocess

from benchmarks.corpus import FOLDER as CORPUS
from scripts.platforms import staging
from scripts.platforms.tools import BUILD, PYTEST, ROOT, conda_environment

_FOLDER = BUILD / "windows"
_VERSION = "3.11"  # In later ones, `platform` makes a query that Wine 8 does not implement.
_PLATFORM = "x86_64-pc-windows-msvc"
_PROJECTS = (*staging.PURE_PYTHON, "plugins/cli")
_CLI_TESTS = [f"tests/cli/test_cli{name}.py" for name in ("", "_outputs", "_series")]
_TESTS = ("tests/models/test_cases.py", "tests/core/test_core_system.py", *_CLI_TESTS)
_ASK_THE_PEER = "import onnxruntime; print(onnxruntime.get_build_info())"
_WINE = {
    "WINEPREFIX": str(_FOLDER / "wine"),
    "WINEDEBUG": "-all",
    # Wine's own C library lacks functions that NumPy calls, so it takes the one that Python comes with.
    "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",
    "PYTHONPATH": f"Z:{_FOLDER / 'site'}",
}


def check() -> None:
    _check_that_neon_is_left_out()
    home = conda_environment(_FOLDER / "python", f"python={_VERSION}", platform="win-64")
    wanted = {"pytest", *staging.requirements(_PROJECTS)}
    staging.install_wheels(wanted, home / "Lib/site-packages", _PLATFORM, _VERSION)
    staging.stage_sources(_PROJECTS, _FOLDER / "site")
    photo = [CORPUS / "resnet18.onnx", CORPUS / "coffee.png", "--labels", CORPUS / "imagenet_labels.txt"]
    try:
        assert "espresso" in _python("-m", "lanewise", "run", *photo, "--top", "1")
        assert "Lanewise" in _python("-m", "lanewise", "exec", "-c", _ASK_THE_PEER)
        _python(*PYTEST, "-m", "not opencl", "-k", "not neon", *_TESTS)
    finally:
        subprocess.run(["wineserver", "--wait"], env=os.environ | _WINE)


def _python(*arguments: object) -> str:
    """Shows and returns what it prints. Wine gives it working streams only if they are pipes."""
    command = ["wine", _FOLDER / "python/python.exe", *arguments]
    streams = {"input": "", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    result = subprocess.run(command, cwd=ROOT, env=os.environ | _WINE, text=True, errors="replace", **streams)
    print(result.stdout, flush=True)
    result.check_returncode()
    return result.stdout


def _check_that_neon_is_left_out() -> None:
    foreign = ["--python-platform", _PLATFORM, "--python-version", _VERSION]
    command = ["uv", "pip", "compile", "--quiet", "--no-annotate", "--no-sources", *foreign, "-"]
    resolved = subprocess.check_output(command, input=str(ROOT), text=True)
    assert "lanewise-ref" in resolved and "lanewise-neon" not in resolved, resolved
