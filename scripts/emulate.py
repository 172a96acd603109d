"""Cross-build the native backend for aarch64, and run tests or a script on it under qemu.

    python scripts/emulate.py                                  the tests marked `emulated`, on three CPUs
    python scripts/emulate.py --cpu cortex-a76 tests/neon -x   other arguments go to pytest
    python scripts/emulate.py --cpu max --python script.py     or to the emulated Python

Needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, and uv, cmake, ninja and cffi.
An aarch64 Python is unpacked into $LANEWISE_SYSROOT (default build/aarch64/sysroot) without touching
the system's packages. Emulated runs show what is right, never what is fast.
"""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from scripts.platforms import staging
from scripts.platforms.guest import AARCH64
from scripts.platforms.tools import PYTEST, ROOT, small_test_files

BUILD = ROOT / "build" / "aarch64"
SITE = BUILD / "site"
PYTHON = AARCH64.python

CPUS = ("cortex-a53", "cortex-a76", "max")  # Armv8.0; with dot product and half precision; with i8mm too.
_OF_NEWER_SETS = {f"test_neon_{name}" for name in ("fixed_point", "fp16", "microkernels", "small_weights")}


def prepare(extra_requirements: Sequence[str] = ()) -> None:
    """Bring the sysroot and the aarch64 build up to date. Only what has changed is done again."""
    AARCH64.prepare({"pytest", *staging.requirements(staging.WITH_KERNELS), *extra_requirements})
    # The scalar kernels are the same C everywhere, and run natively.
    AARCH64.build(BUILD, {"CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc", "LANEWISE_LEFT_OUT": "scalar"})


def environment(cpu: str) -> dict[str, str]:
    """The environment in which `PYTHON` runs the aarch64 build as `cpu`."""
    return AARCH64.environment(cpu, SITE)


def pytest_runs(given: Sequence[str], *, is_first_cpu: bool) -> list[list[str]]:
    """The arguments of each process. Unless files are named, only marked ones are collected."""
    if any(".py" in word for word in given):
        return [[*PYTEST, *given]]
    folders = [word for word in given if word.startswith("tests") and Path(word).is_dir()]
    if not (marked := small_test_files(*folders)):
        sys.exit("no test there is marked `emulated`")
    if given:
        parts = [marked]
    elif is_first_cpu:
        parts = [marked[::2], marked[1::2]]  # It has most of the work, which two cores can share.
    else:
        parts = [list(filter(depends_on_the_cpu, marked))]
    options = [word for word in given if word not in folders]
    return [[*PYTEST, "-m", "emulated", *files, *options] for files in parts]


def depends_on_the_cpu(file: str) -> bool:
    """Only the kernels that multiply bytes or halves use newer instructions. The rest are the same code."""
    path = Path(file)
    return path.parent.name == "quant" or (path.parent.name == "neon" and path.stem in _OF_NEWER_SETS)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--cpu", default=",".join(CPUS), help="qemu's CPU models (default: %(default)s)")
    parser.add_argument("--install", action="append", default=[], help="add a wheel to the sysroot")
    parser.add_argument("--build-only", action="store_true")
    parser.add_argument("--python", nargs=argparse.REMAINDER, help="run Python with the remaining arguments")
    options, rest = parser.parse_known_args()
    try:
        prepare(options.install)
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        sys.exit(f"the aarch64 build failed: {error}")
    if options.build_only:
        return 0
    cpus = options.cpu.split(",")

    runs = [
        (cpu, arguments)
        for cpu in cpus
        for arguments in (
            [options.python] if options.python else pytest_runs(rest, is_first_cpu=cpu == cpus[0])
        )
    ]

    def run_as(cpu: str, arguments: list[str]) -> int:
        """Several run side by side, so each holds its output back until it ends."""
        held = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} if len(runs) > 1 else {}
        result = subprocess.run([PYTHON, *arguments], env=environment(cpu), text=True, **held)
        print(f"{result.stdout or ''}== {cpu} ended with status {result.returncode}", flush=True)
        return result.returncode

    with ThreadPoolExecutor(len(runs)) as pool:
        return int(any(list(pool.map(run_as, *zip(*runs, strict=True)))))


if __name__ == "__main__":
    sys.exit(main())
