"""32-bit Arm Linux, which gets the scalar kernels."""

from scripts.platforms.guest import Guest
from scripts.platforms.tools import BUILD, PYTEST, run

# PyPI has no compiled wheels for it, and older releases of Debian have no NumPy 2.
_FROM_DEBIAN = ("python3-numpy", "python3-cffi")
_ARMHF = Guest("arm", "armhf", BUILD / "armhf/sysroot", "trixie", _FROM_DEBIAN)
_CPU = "cortex-a7"


def check() -> None:
    _ARMHF.prepare({"flatbuffers", "pluggy", "pytest"})
    settings = {
        "CMAKE_C_COMPILER": "arm-linux-gnueabihf-gcc",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",  # As the usual kernel of 32-bit Raspberry Pi OS reports.
        "Python_EXECUTABLE": _ARMHF.python,  # CMake refuses headers of another version than its Python's.
    }
    site = _ARMHF.build(BUILD / "armhf", settings)
    cases = ["tests/models/test_cases.py", "-k", "not cl"]
    run(_ARMHF.python, *PYTEST, *cases, env=_ARMHF.environment(_CPU, site))
    _ARMHF.run_small_tests(_CPU, site, "not templates_of_graphs")  # They take too long there.
