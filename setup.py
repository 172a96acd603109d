"""Point the `lanewise` distribution at its parts: in the checkout, in its git origin, or on an index."""

import subprocess
import sys
import tomllib
from pathlib import Path

from setuptools import setup

ROOT = Path(__file__).resolve().parent
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", "-C", ROOT, *arguments], text=True).strip()


def part(name: str, folder: str) -> str:
    if "sdist" in sys.argv or not (ROOT / folder).is_dir():
        return f"{name}=={VERSION}"
    in_pips_clone = ROOT.name.startswith("pip-req-build-") or ROOT.parent.name.startswith(
        ("pip-install-", "pip-wheel-")
    )
    if in_pips_clone and (ROOT / ".git").exists():
        # pip deletes its clone, so a path into it would break later installs. pip 23 wants a host.
        origin = git("remote", "get-url", "origin").replace("file:///", "file://localhost/")
        return f"{name} @ git+{origin}@{git('rev-parse', 'HEAD')}#subdirectory={folder}"
    return f"{name} @ {(ROOT / folder).as_uri()}"


setup(
    install_requires=[
        part("lanewise-core", "core"),
        part("lanewise-ref", "backend_ref"),
        part("lanewise-neon", "backend_neon") + " ; sys_platform != 'win32'",  # Its C needs POSIX.
        part("lanewise-onnx", "plugins/onnx"),
        part("lanewise-tflite", "plugins/tflite"),
        part("lanewise-cli", "plugins/cli"),
    ],
    extras_require={"cl": [part("lanewise-cl", "backend_cl")]},
)
