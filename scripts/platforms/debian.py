"""Unpacks Debian's packages into a folder, without touching the system's own."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from scripts.platforms.tools import run


def unpack(root: Path, packages: Sequence[str], architecture: str, suite: str | None = None) -> None:
    """Their dependencies come too. With no `suite`, they are those of the system's own release."""
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder)
        state.chmod(0o755)  # apt downloads as a user of its own.
        (state / "lists/partial").mkdir(parents=True)
        (state / "archives/partial").mkdir(parents=True)
        (state / "status").touch()
        settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
            "Debug::NoLocking": 1,
        }
        if suite:
            (state / "sources.list").write_text(f"deb {_mirror()} {suite} main\n")
            settings |= {"Dir::Etc::SourceList": state / "sources.list", "Dir::Etc::SourceParts": "-"}
        apt = ["apt-get", "-qqy", *(f"-o{key}={value}" for key, value in settings.items())]
        run(*apt, "update")
        run(*apt, "--download-only", "--no-install-recommends", "install", *packages)
        for package in (state / "archives").glob("*.deb"):
            run("dpkg-deb", "--extract", package, root)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")  # Newer releases leave this link to the installer.


def _mirror() -> str:
    """The one that this system's apt uses."""
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    for address in subprocess.check_output(command, text=True).split():
        if address.endswith("/debian/"):
            return address
    raise FileNotFoundError("apt knows no mirror of Debian, so another release of it cannot be fetched")
