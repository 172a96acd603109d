"""Python without the global interpreter lock."""

from scripts.platforms import staging
from scripts.platforms.tools import BUILD, PYTEST, ROOT, conda_environment, run, small_test_files

_LOCK_STAYS_OFF = """import sys, lanewise as lw, lanewise_onnx, lanewise_tflite
assert any(it.id == "neon" and it.available for it in lw.backends()) and not sys._is_gil_enabled()
"""
_OF_CORE = ("allocators", "budget", "jit", "output_pool", "process", "session", "stop", "templates")
_TESTS = (
    "tests/models/test_cases.py",
    "tests/neon/test_neon_stop.py",
    *(f"tests/core/test_core_{name}.py" for name in _OF_CORE),
)


def check() -> None:
    python = conda_environment(BUILD / "free-threaded", "python-freethreading=3.14") / "bin/python"
    projects = [ROOT / folder for folder in staging.WITH_KERNELS]
    afresh = [f"--reinstall-package={name}" for name in staging.names(staging.WITH_KERNELS)]
    run("uv", "pip", "install", "--quiet", "--no-sources", "--python", python, *afresh, *projects, "pytest")
    run(python, "-c", _LOCK_STAYS_OFF)
    run(python, *PYTEST, "-m", "not opencl", *_TESTS)
    run(python, *PYTEST, "-m", "emulated and not opencl", *small_test_files())
