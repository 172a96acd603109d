"""Running programs, and fetching those that Debian lacks."""

import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def run(*command: object, env: dict[str, str] | None = None, quiet: bool = False) -> None:
    output = subprocess.DEVNULL if quiet else None
    words = [str(word) for word in command]
    subprocess.run(words, check=True, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, stdout=output)


def write_script(path: Path, *command: object) -> Path:
    """Makes `path` a program that runs `command` with its own arguments after it. `$0` stands for itself."""
    words = ('"$0"' if word == "$0" else shlex.quote(str(word)) for word in command)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {" ".join(words)} "$@"\n')
    path.chmod(0o755)
    return path


def conda_environment(folder: Path, *packages: str, platform: str | None = None) -> Path:
    """Installs packages from conda-forge, unless `folder` has them already. Needs micromamba."""
    if not (folder / "conda-meta/history").exists():
        foreign = ["--platform", platform] if platform else []
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge", *foreign]
        run("micromamba", "create", *options, "--prefix", folder, *packages)
    return folder


def small_test_files(*folders: str) -> list[str]:
    """Those with tests marked `emulated`. They import no peer, so any platform can collect them."""
    files = sorted(file for folder in folders or ["tests"] for file in (ROOT / folder).rglob("test_*.py"))
    return [str(file) for file in files if "mark.emulated" in file.read_text()]


PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")
