"""Lays out our packages, and those that they need, for a Python that cannot run pip itself."""

import os
import shutil
import sys
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from scripts.platforms.tools import ROOT, run

PURE_PYTHON = ("core", "backend_ref", "plugins/onnx", "plugins/tflite")
WITH_KERNELS = (*PURE_PYTHON, "backend_neon")


def _project(folder: str) -> dict[str, Any]:
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]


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
        entries = project.get("entry-points", {}).get("lanewise", {})
        lines = ["[lanewise]", *(f"{key} = {target}" for key, target in entries.items())]
        (metadata / "entry_points.txt").write_text("\n".join(lines))
    run(sys.executable, "-m", "compileall", "-qq", site)


def build_kernels(objects: Path, site: Path, settings: Mapping[str, object]) -> None:
    """Builds the native module with CMake's `settings`, and puts it into `site`."""
    if not (objects / "build.ninja").exists():
        defaults = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_C_COMPILER_LAUNCHER": shutil.which("ccache") or "",
            "LANEWISE_WERROR": "ON",
            "Python_EXECUTABLE": sys.executable,
        }
        defines = (f"-D{key}={value}" for key, value in {**defaults, **settings}.items())
        folders = ["-S", ROOT / "backend_neon", "-B", objects]
        run("cmake", "-G", "Ninja", *folders, *defines, quiet=True)
    run("ninja", "--quiet", "-j", len(os.sched_getaffinity(0)), "-C", objects)
    run("cmake", "--install", objects, "--prefix", site, quiet=True)
