"""Reads the docs' code blocks. One whose first line is a comment such as `# name.py` belongs in that file."""

import re
import shutil
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])

_BLOCK = re.compile(
    r"^```(python|toml)\n(?:# (\w+\.(?:py|toml))(?:, under (\[[\w.-]+\]))?\n)?(.*?)^```$", re.M | re.S
)


def files_of(page):
    """The files that a reader has at the end of the page, by name."""
    files = {}
    for _, name, table, code in _BLOCK.findall(page.read_text()):
        if table:
            files[name] = files[name].replace(f"{table}\n", f"{table}\n{code}")
        elif name:
            files[name] = f"{files[name]}\n\n{code}" if name in files else code
    return files


def script_of(page):
    """The page's Python as one script, on the page's own line numbers. A file is imported in its place."""
    text, script = page.read_text(), ""
    for block in _BLOCK.finditer(text):
        language, name, _, code = block.groups()
        if language == "python":
            script += "\n" * (text.count("\n", 0, block.start()) + 1 - script.count("\n"))
            script += f"import {Path(name).stem}\n" if name else code
    return script


def write_files(page, folder):
    """The page's own files, and those that it tells the reader to copy."""
    for target in re.findall(r"\bCopy [^.]*\[\w+\.py\]\(([^)]+)\)", page.read_text()):
        shutil.copy(page.parent / target, folder)
    for name, text in files_of(page).items():
        (folder / name).write_text(text)


def register_plugins(folder):
    """Do for a process that runs in `folder` what `pip install -e` would, in no time."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    metadata = folder / f"{project['name'].replace('-', '_')}-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0\n")
    entries = (f"{name} = {module}\n" for name, module in project["entry-points"]["lanewise"].items())
    (metadata / "entry_points.txt").write_text("".join(["[lanewise]\n", *entries]))
