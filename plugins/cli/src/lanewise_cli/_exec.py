"""`lanewise exec`, which runs Python with the stand-ins for other runtimes at the front of its path.

A fresh interpreter treats the script exactly as `python` does, and the processes that it starts inherit the
stand-ins with their environment.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points

import lanewise as lw

_USAGE = "%(prog)s [-h] (SCRIPT | -m MODULE | -c CODE) [ARGUMENTS ...]"
_DESCRIPTION = "Run a Python program with Lanewise in the place of ONNX Runtime, LiteRT and tflite_runtime."


def run_program(words: Sequence[str], *, owns_process: bool) -> int:
    """With `owns_process` the program replaces this process, and so gets its signals."""
    _check_start(words)
    command = [sys.executable, *words]
    path = [*_stand_ins(), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(path)}
    if owns_process and os.name == "posix":
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)


def _check_start(words: Sequence[str]) -> None:
    """Python's other options are refused, since some, such as -I, would hide the stand-ins."""
    parser = argparse.ArgumentParser("lanewise exec", _USAGE, _DESCRIPTION)
    if not words:
        parser.error("name a script to run")
    if words[0].startswith("-") and words[0] not in ("-m", "-c", "-"):
        parser.parse_args(words[:1])  # It prints the help or an error, and exits.


def _stand_ins() -> list[str]:
    """Each entry point of this group is the path of a folder of packages."""
    folders = [str(point.load()) for point in entry_points(group="lanewise_stand_ins")]
    if not folders:
        raise lw.UnsupportedError("there is no stand-in; install lanewise-onnx or lanewise-tflite")
    return folders
