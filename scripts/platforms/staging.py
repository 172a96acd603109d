"""Lays out our packages, and those that they need, for a Python that cannot run pip itself."""

import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scripts.platforms.tools import BUILD, ROOT, run

PURE_PYTHON = ("core", "backend_ref", "plugins/onnx", "plugins/tflite")
WITH_KERNELS = (*PURE_PYTHON, "backend_neon")

# An editable install has an import hook, which would win over PYTHONPATH.
_DROP_EDITABLE_INSTALL = """import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "ScikitBuild" not in type(finder).__name__]
"""


def _project(folder: str) -> dict[str, Any]:
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]


def names(folders: Iterable[str]) -> list[str]:
    return [_project(folder)["name"] for folder in folders]


def requirements(folders: Iterable[str]) -> set[str]:
    """What those projects need from other people."""
    needed = {each for folder in folders for each in _project(folder).get("dependencies", ())}
    return {each for each in needed if not each.startswith("lanewise")}


def install_wheels(wanted: set[str], site: Path, platform: str, python_version: str) -> None:
    """`platform` is as uv names it. Does nothing if `site` has them all."""
    record = site / "requirements.txt"
    installed = set(record.read_text().splitlines()) if record.exists() else set()
    if not wanted <= installed:
        target = ["--target", site, "--python", sys.executable]
        foreign = ["--python-platform", platform, "--python-version", python_version]
        options = ["--quiet", "--no-config", "--compile-bytecode", "--only-binary", ":all:"]
        run("uv", "pip", "install", *options, *target, *foreign, *wanted)
        record.write_text("\n".join(sorted(installed | wanted)))


def stage_sources(folders: Iterable[str], site: Path) -> None:
    """Lays the projects out as pip would, which is much quicker than building their wheels."""
    shutil.rmtree(site, ignore_errors=True)
    for folder in folders:
        project = _project(folder)
        shutil.copytree(
            ROOT / folder / "src", site, ignore=shutil.ignore_patterns("*.so"), dirs_exist_ok=True
        )
        name, version = project["name"], project["version"]
        metadata = site / f"{name.replace('-', '_')}-{version}.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        lines = []
        for group, entries in project.get("entry-points", {}).items():
            lines += [f"[{group}]", *(f"{key} = {target}" for key, target in entries.items())]
        (metadata / "entry_points.txt").write_text("\n".join(lines))
    run(sys.executable, "-m", "compileall", "-qq", site)


def build_kernels(objects: Path, site: Path, settings: Mapping[str, object]) -> None:
    """Builds the native module with CMake's `settings`, and puts it into `site`."""
    record = objects / "settings.txt"
    if not record.exists() or record.read_text() != str(settings):
        defaults = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_C_COMPILER_LAUNCHER": shutil.which("ccache") or "",
            "LANEWISE_WERROR": "ON",
            "Python_EXECUTABLE": sys.executable,
        }
        defines = (f"-D{key}={value}" for key, value in {**defaults, **settings}.items())
        folders = ["-S", ROOT / "backend_neon", "-B", objects]
        run("cmake", "-G", "Ninja", *folders, *defines, quiet=True)
        record.write_text(str(settings))
    run("ninja", "--quiet", "-j", len(os.sched_getaffinity(0)), "-C", objects)
    run("cmake", "--install", objects, "--prefix", site, quiet=True)


def build_in_front(name: str, settings: Mapping[str, object]) -> dict[str, str]:
    """Builds `neon` for this machine. Returns the variables that put it before the installed one."""
    site = BUILD / name / "site"
    stage_sources(["backend_neon"], site)
    (site / "sitecustomize.py").write_text(_DROP_EDITABLE_INSTALL)
    build_kernels(BUILD / name / "objects", site, settings)
    return {"PYTHONPATH": str(site), "OPENBLAS_NUM_THREADS": "1"}


def check_in_front(python: Sequence[object], name: str) -> None:
    """`python` is a command that should load what `build_in_front` made."""
    script = "import lanewise_neon._native as it; print(it.__file__)"
    loaded = subprocess.check_output([*map(str, python), "-c", script], text=True).strip()
    if not Path(loaded).is_relative_to(BUILD / name):
        sys.exit(f"Python loaded {loaded}, not the build in {BUILD / name}")
