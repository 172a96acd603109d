"""Builds manylinux wheels into build/wheels, installs each on an emulated machine, and tries it there."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.platforms import staging
from scripts.platforms.guest import AARCH64, Guest
from scripts.platforms.tools import BUILD, PYTEST, ROOT, conda_environment, run

WHEELS = BUILD / "wheels"
_X86_64 = Guest("x86_64", "amd64", BUILD / "x86_64/sysroot")
# For each machine: its name in conda-forge, a version of GCC there, and the sets that qemu's best CPU has.
_TARGETS = {
    _X86_64: ("linux-64", 14, {"scalar", "avx2"}),
    AARCH64: ("linux-aarch64", 15, {"scalar", "neon", "neon-dot", "neon-i8mm"}),
}
_OLDEST_GLIBC = "2.28"
_REPORT = """from lanewise_neon import _device, _microkernels
rows = _microkernels.MICROKERNELS
built = {row.vec for row in rows if row.function}
assert all(row.function for row in rows if row.vec in built), "the compiler left a microkernel out"
print(*_device.instruction_sets())
"""


def build_all() -> None:
    shutil.rmtree(WHEELS, ignore_errors=True)
    for folder in (*staging.PURE_PYTHON, "plugins/cli", "backend_cl"):
        run("uv", "build", "--quiet", "--wheel", "--out-dir", WHEELS, ROOT / folder)
    # From its sdist, so that it names its parts by version and not by their folders here.
    run("uv", "build", "--quiet", "--out-dir", WHEELS, ROOT)
    for guest, (platform, version, sets) in _TARGETS.items():
        guest.prepare({"pytest", *staging.requirements(staging.WITH_KERNELS)})
        _build(guest, _compiler(guest.machine, platform, version))
        _try(guest, sets)
    print(f"The wheels are in {WHEELS}.")


def _compiler(machine: str, platform: str, version: int) -> Path:
    """A GCC that links against an old C library, which every later one can stand in for."""
    packages = f"gcc_impl_{platform}={version}", f"sysroot_{platform}={_OLDEST_GLIBC}"
    home = conda_environment(BUILD / machine / "gcc", *packages)
    for specs in home.glob("lib/gcc/*/*/specs"):  # They would write this folder's path into the wheel.
        rules = re.sub(r"-rpath [^ }\n]*", "", specs.read_text())
        specs.unlink()  # It may be a hard link into micromamba's cache.
        specs.write_text(rules)
    return home / f"bin/{machine}-conda-linux-gnu-gcc"


def _build(guest: Guest, compiler: Path) -> None:
    settings = {**guest.cmake_settings, "CMAKE_C_COMPILER": compiler}
    options = {
        "build-dir": BUILD / guest.machine / "wheel",
        "wheel.tags": f"cp311-abi3-linux_{guest.machine}",
        **{f"cmake.define.{key}": value for key, value in settings.items()},
    }
    with tempfile.TemporaryDirectory() as folder:
        configured = (f"-C{key}={value}" for key, value in options.items())
        run("uv", "build", "--wheel", "--out-dir", folder, *configured, ROOT / "backend_neon")
        (wheel,) = Path(folder).glob("*.whl")
        run(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", WHEELS, wheel, quiet=True)


def _try(guest: Guest, expected_sets: set[str]) -> None:
    with tempfile.TemporaryDirectory() as site:
        foreign = ["--python-platform", guest.platform, "--python-version", guest.version]
        ours = ["--no-index", "--no-deps", "--find-links", WHEELS, *staging.names(staging.WITH_KERNELS)]
        run("uv", "pip", "install", "--quiet", "--no-config", "--no-cache", "--target", site, *foreign, *ours)
        variables = guest.environment("max", Path(site))
        sets = subprocess.check_output([guest.python, "-c", _REPORT], env=variables, text=True).split()
        print(f"The wheel for {guest.machine} runs {', '.join(sets)} under qemu.", flush=True)
        assert expected_sets <= {*sets}, f"it should run {', '.join(expected_sets)}"
        run(guest.python, *PYTEST, "tests/models/test_cases.py", "-k", "neon and not open", env=variables)
