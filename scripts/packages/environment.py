"""The virtual environment of the packages.

It has Lanewise but neither peer, so whatever a program computes there, Lanewise computed. The peers lie in a
folder of their own, which is on the path only for the run that gives the expected results.
"""

import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from benchmarks.corpus import ROOT

FOLDER = ROOT / "build" / "packages"

_PYTHON = FOLDER / "venv" / "bin" / "python"
_PEERS = FOLDER / "peers"
_PROGRAMS = Path(__file__).parent / "programs"
# The headless OpenCV takes the place of the one that needs a screen's libraries.
_LEFT_OUT = ("onnxruntime", "tflite-runtime", "opencv-python")
_OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
_CHECK_FOR_PEERS = """
import importlib.util, sys
for name in "onnxruntime", "tflite_runtime", "ai_edge_litert":
    if importlib.util.find_spec(name):
        sys.exit(f"{name} is in the environment, so a run would not prove that Lanewise computed")
"""


def install(requirements: Collection[str]) -> None:
    if not _PYTHON.exists():
        _uv("venv", "--python", sys.executable, _PYTHON.parents[1])
    overrides = FOLDER / "overrides.txt"
    overrides.write_text("".join(f"{name}; sys_platform == 'never'\n" for name in _LEFT_OUT))
    _uv("pip", "install", "--python", _PYTHON, "--overrides", overrides, "--editable", ROOT, *requirements)
    _uv(
        "pip",
        "install",
        "--python",
        _PYTHON,
        "--target",
        _PEERS,
        "--no-deps",
        "onnxruntime",
        "ai-edge-litert",
    )
    # The last tflite_runtime does not run on NumPy 2. LiteRT is its successor.
    (_PEERS / "tflite_runtime").mkdir(exist_ok=True)
    (_PEERS / "tflite_runtime" / "interpreter.py").write_text("from ai_edge_litert.interpreter import *\n")
    _run(["-c", _CHECK_FOR_PEERS])


def run_on_peer(program: str, *arguments: Path) -> None:
    _run([_PROGRAMS / program, *arguments], PYTHONPATH=str(_PEERS))


def run_on_lanewise(program: str, *arguments: Path) -> None:
    _run(["-m", "lanewise", "exec", _PROGRAMS / program, *arguments])


def _run(arguments: list[str | Path], **variables: str) -> None:
    environment = {**os.environ, **_OFFLINE, "PYTHONPATH": "", **variables}
    subprocess.run([_PYTHON, *arguments], check=True, cwd=FOLDER, env=environment, stdin=subprocess.DEVNULL)


def _uv(*arguments: str | Path) -> None:
    # uv does not read pip's folders of wheels, which may hold a PyTorch without its gigabytes for GPUs.
    links = ",".join(os.environ.get("PIP_FIND_LINKS", "").split())
    environment = {"UV_FIND_LINKS": links, **os.environ} if links else None
    subprocess.run(["uv", "--quiet", *arguments], check=True, cwd=ROOT, env=environment)
