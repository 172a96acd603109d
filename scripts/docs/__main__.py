"""Lays the pages out as they are in the repository, so that their links hold, and gives them to Zensical."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.docs import ANNOTATIONS, PUBLIC_MODULES, ROOT

PAGES, CONFIG = ROOT / "build/site-pages", ROOT / "build/mkdocs.yml"
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def write(name: str | Path, text: str) -> None:
    (PAGES / name).parent.mkdir(parents=True, exist_ok=True)
    (PAGES / name).write_text(text, encoding="utf-8")


def add_page(page: Path) -> None:
    def link(target: re.Match[str]) -> str:
        file = Path(os.path.normpath(page.parent / target[0]))
        if not file.is_file():
            sys.exit(f"{page.relative_to(ROOT)} links to {target[0]}, which is not a file")
        if file.suffix in (".md", ".png", ".svg"):
            return target[0]
        add_source(file)
        return f"{target[0]}.md"

    text = RELATIVE_LINK.sub(link, page.read_text(encoding="utf-8"))
    # Unlike GitHub, Python-Markdown wants no backslash before a bar in a table's code.
    write(page.relative_to(ROOT), text.replace(r"\|", "|"))


def add_source(file: Path) -> None:
    """A source file that a page links to becomes a page, since a browser would only download it."""
    name, code = file.relative_to(ROOT).as_posix(), file.read_text(encoding="utf-8")
    settings = "---\nsearch: { exclude: true }\n---"
    write(f"{name}.md", f"{settings}\n# `{name}`\n\n````{file.suffix[1:]}\n{code}````\n")


def add_reference(module: str) -> dict[str, str]:
    write(page := f"reference/{module}.md", f"# `{module}`\n\n::: {module}\n")
    return {module: page}


def add_hooks() -> dict[str, str]:
    write(page := "reference/hooks.md", "# Hooks\n\n::: lanewise._api.hookspecs.Hooks\n")
    return {"Hooks": page}


def add_annotations() -> dict[str, str]:
    title, options = "Names in signatures", "{ show_root_heading: true, show_root_full_path: false }"
    entries = "".join(f"::: lanewise.{name}\n    options: {options}\n" for name in ANNOTATIONS)
    write(
        page := "reference/annotations.md",
        f"# {title}\n\nThese are private: do not import them.\n\n{entries}",
    )
    return {title: page}


def listed_pages() -> list[dict[str, str]]:
    """The README's table of pages is the navigation too."""
    _, table = (ROOT / "README.md").read_text(encoding="utf-8").split("## Documentation")
    return [{title: page} for title, page in re.findall(r"^\| \[(.+?)\]\((.+?)\)", table, re.M)]


shutil.rmtree(PAGES, ignore_errors=True)
shutil.copytree(ROOT / "docs/images", PAGES / "docs/images")
for page in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md")]:
    add_page(page)
reference = [*map(add_reference, PUBLIC_MODULES), add_hooks(), add_annotations()]
nav = [{"Overview": "README.md"}, *listed_pages(), {"Reference": reference}]
settings = {"INHERIT": "../scripts/docs/mkdocs.yml", "docs_dir": PAGES.name, "site_dir": "site", "nav": nav}
CONFIG.write_text(json.dumps(settings))  # JSON is YAML too.
sys.exit(
    subprocess.call(
        [sys.executable, "-m", "zensical", "build", "--strict", "--clean", "-f", CONFIG], cwd=ROOT
    )
)
