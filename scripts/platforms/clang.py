"""Clang, which Macs use too."""

import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.platforms import staging
from scripts.platforms.guest import AARCH64
from scripts.platforms.tools import BUILD, PYTEST, ROOT, run, small_test_files

_CLANG = {"CMAKE_C_COMPILER": "clang", "LANEWISE_LEFT_OUT": "scalar"}  # The macOS build compiles those.
_OF_C = "not templates"  # The tests of templates are mostly of Python.
_OLD_COMPILER = """#!/bin/sh
case "$*" in *vnni* | *i8mm*) echo "error: unknown option" >&2; exit 1 ;; esac
exec clang "$@"
"""


def check_native() -> None:
    variables = staging.build_in_front("clang", _CLANG)
    python = ["env", *(f"{key}={value}" for key, value in variables.items()), sys.executable]
    staging.check_in_front(python, "clang")
    run(*python, *PYTEST, "-n", "2", "-m", "emulated and not opencl", "-k", _OF_C, *small_test_files())


def check_aarch64() -> None:
    AARCH64.prepare({"pytest", *staging.requirements(staging.WITH_KERNELS)})
    site = AARCH64.build(BUILD / "clang-aarch64", {**_CLANG, "CMAKE_C_COMPILER_TARGET": "aarch64-linux-gnu"})
    AARCH64.run_small_tests("max", site, _OF_C)


def check_old_compiler() -> None:
    """One that lacks the newest instructions must still configure, and name the sets that it leaves out."""
    with tempfile.TemporaryDirectory() as folder:
        compiler = Path(folder, "cc")
        compiler.write_text(_OLD_COMPILER)
        compiler.chmod(0o755)
        settings = [f"-DCMAKE_C_COMPILER={compiler}", f"-DPython_EXECUTABLE={sys.executable}"]
        command = ["cmake", "-G", "Ninja", "-S", ROOT / "backend_neon", "-B", folder, *settings]
        warnings = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        rules = Path(folder, "build.ninja").read_text()
    assert "too old for the i8 microkernel" in warnings, warnings
    assert not any(flag in rules for flag in ("-mavx512vnni", "-mavxvnni", "+i8mm"))
    print("The sets that an old compiler lacks are left out, with a message.")
