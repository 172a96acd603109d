"""Cross-build the native backend for aarch64, and run tests or a script on it under qemu.

    python scripts/emulate.py                                  the tests marked `emulated`, on every CPU
    python scripts/emulate.py --cpu cortex-a76 tests/neon -x   other arguments go to pytest
    python scripts/emulate.py --cpu max --python script.py     or to the emulated Python

Needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, and uv, cmake, ninja and cffi.
An aarch64 Python is unpacked into $LANEWISE_SYSROOT (default build/aarch64/sysroot) without touching
the system's packages. Emulated runs show what is right, never what is fast.
"""

import argparse
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "aarch64"
SITE = BUILD / "site"
SYSROOT = Path(os.environ.get("LANEWISE_SYSROOT", BUILD / "sysroot")).resolve()
PYTHON = SYSROOT / "usr" / "bin" / "emulated-python"

CPUS = ("cortex-a53", "cortex-a76", "max")  # Armv8.0; with dot product and half precision; with i8mm too.
PROJECTS = ("core", "backend_ref", "backend_neon", "plugins/onnx", "plugins/tflite")
DEBIAN_PACKAGES = ("python3", "libpython3-dev", "libstdc++6")

# ONNX Runtime and LiteRT crash on an x86 /proc/cpuinfo. We read the auxiliary vector, which qemu sets.
CPUINFO = """processor\t: {index}
Features\t: fp asimd
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1

"""


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True)


def projects() -> dict[Path, dict[str, Any]]:
    files = (ROOT / folder / "pyproject.toml" for folder in PROJECTS)
    return {file.parent: tomllib.loads(file.read_text())["project"] for file in files if file.exists()}


def guest_version() -> str:
    return (SYSROOT / "usr/bin/python3").readlink().name.removeprefix("python")


def unpack_sysroot() -> None:
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder)
        state.chmod(0o755)  # apt downloads as a user of its own.
        (state / "lists/partial").mkdir(parents=True)
        (state / "archives/partial").mkdir(parents=True)
        (state / "status").touch()
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
            "Debug::NoLocking": 1,
        }
        apt = ["apt-get", "-qqy", *(f"-o{key}={value}" for key, value in settings.items())]
        run(*apt, "update")
        run(*apt, "--download-only", "--no-install-recommends", "install", *DEBIAN_PACKAGES)
        for package in (state / "archives").glob("*.deb"):
            run("dpkg-deb", "--extract", package, SYSROOT)
    (SYSROOT / "proc").mkdir(exist_ok=True)
    (SYSROOT / "proc/cpuinfo").write_text(
        "".join(CPUINFO.format(index=i) for i in range(os.cpu_count() or 1))
    )
    # Compiling the standard library under emulation would add seconds to the first runs.
    run(
        sys.executable, "-m", "compileall", "-qq", "-x", "/test", SYSROOT / f"usr/lib/python{guest_version()}"
    )
    # `-0` makes this wrapper the guest's sys.executable, so that the guest can start subprocesses.
    PYTHON.write_text(
        f'#!/bin/sh\nexec qemu-aarch64 -L "{SYSROOT}" -0 "$0" "{SYSROOT}/usr/bin/python3" "$@"\n'
    )
    PYTHON.chmod(0o755)


def install_wheels(requirements: set[str]) -> None:
    record = SYSROOT / "requirements.txt"
    installed = set(record.read_text().splitlines()) if record.exists() else set()
    if not requirements <= installed:
        target = ["--target", SYSROOT / "usr/lib/python3/dist-packages", "--python", sys.executable]
        platform = ["--python-platform", "aarch64-manylinux_2_28", "--python-version", guest_version()]
        options = ["--quiet", "--no-config", "--compile-bytecode", "--only-binary", ":all:"]
        run("uv", "pip", "install", *options, *target, *platform, *requirements)
        record.write_text("\n".join(sorted(installed | requirements)))


def stage_sources() -> None:
    """Lay our packages out as pip would, which is much quicker than building their wheels."""
    shutil.rmtree(SITE, ignore_errors=True)
    for folder, project in projects().items():
        shutil.copytree(folder / "src", SITE, ignore=shutil.ignore_patterns("*.so"), dirs_exist_ok=True)
        name, version = project["name"], project["version"]
        metadata = SITE / f"{name.replace('-', '_')}-{version}.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        entries = project.get("entry-points", {}).get("lanewise", {})
        lines = ["[lanewise]", *(f"{key} = {target}" for key, target in entries.items())]
        (metadata / "entry_points.txt").write_text("\n".join(lines))
    run(sys.executable, "-m", "compileall", "-qq", SITE)


def cross_build() -> None:
    objects = BUILD / "objects"
    if not (objects / "build.ninja").exists():
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": "aarch64",
            "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
            "CMAKE_C_COMPILER_LAUNCHER": shutil.which("ccache") or "",
            "CMAKE_C_FLAGS": f"-idirafter {SYSROOT}/usr/include",
            "LANEWISE_WERROR": "ON",
            "Python_EXECUTABLE": sys.executable,
            "Python_INCLUDE_DIR": SYSROOT / f"usr/include/python{guest_version()}",
        }
        defines = (f"-D{key}={value}" for key, value in settings.items())
        run(
            "cmake",
            "--log-level=WARNING",
            "-G",
            "Ninja",
            "-S",
            ROOT / "backend_neon",
            "-B",
            objects,
            *defines,
        )
    run("ninja", "--quiet", "-j", len(os.sched_getaffinity(0)), "-C", objects)
    subprocess.run(["cmake", "--install", objects, "--prefix", SITE], check=True, stdout=subprocess.DEVNULL)


def prepare(extra_requirements: Sequence[str] = ()) -> None:
    """Bring the sysroot and the aarch64 build up to date. Only what has changed is done again."""
    SYSROOT.mkdir(parents=True, exist_ok=True)
    needed = {each for project in projects().values() for each in project.get("dependencies", ())}
    with (SYSROOT / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Several checkouts may share one sysroot.
        if not PYTHON.exists():
            unpack_sysroot()
        third_party = {each for each in needed if not each.startswith(("lanewise", "onnx"))}
        install_wheels({"pytest", *third_party, *extra_requirements})
    stage_sources()
    cross_build()


def environment(cpu: str) -> dict[str, str]:
    """The environment in which `PYTHON` runs the aarch64 build as `cpu`."""
    ours = {"QEMU_CPU": cpu, "PYTHONPATH": str(SITE), "OPENBLAS_NUM_THREADS": "1"}
    return {**os.environ, **ours}


def pytest_arguments(given: Sequence[str]) -> list[str]:
    """Named files run whole. Otherwise only marked files are collected, as the others import peers."""
    if any(".py" in word for word in given):
        return ["-m", "pytest", "-q", *given]
    folders = [word for word in given if word.startswith("tests") and Path(word).is_dir()]
    files = sorted(file for folder in folders or [ROOT / "tests"] for file in Path(folder).rglob("test_*.py"))
    marked = [str(file) for file in files if "mark.emulated" in file.read_text()]
    if not marked:
        sys.exit("no test there is marked `emulated`")
    # The scalar kernels are the same C everywhere, and run natively.
    return [
        "-m",
        "pytest",
        "-q",
        "-m",
        "emulated",
        "-k",
        "not scalar",
        "-p",
        "no:cacheprovider",
        *marked,
        *(word for word in given if word not in folders),
    ]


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
    arguments = options.python or pytest_arguments(rest)
    cpus = options.cpu.split(",")

    def run_as(cpu: str) -> int:
        """Several run side by side, so each holds its output back until it ends."""
        held = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} if len(cpus) > 1 else {}
        # The tests of templates are mostly Python, which is slow here and the same on every CPU.
        own = [
            it
            for it in arguments
            if cpu == cpus[0] or rest or options.python or "templates" not in Path(it).name
        ]
        result = subprocess.run([PYTHON, *own], env=environment(cpu), text=True, **held)
        print(f"{result.stdout or ''}== {cpu} ended with status {result.returncode}", flush=True)
        return result.returncode

    with ThreadPoolExecutor(len(cpus)) as pool:
        return int(any(list(pool.map(run_as, cpus))))


if __name__ == "__main__":
    sys.exit(main())
