"""Lists the entry points of a group.

`importlib.metadata` takes longer to import than a small model takes to load. So where packages are plain
folders, as pip leaves them, this reads their `entry_points.txt` itself.
"""

from __future__ import annotations

import importlib
import os
import re
import sys
from collections.abc import Iterator
from functools import reduce
from importlib.machinery import PathFinder

_METADATA_SUFFIXES = (".dist-info", ".egg-info")


def entry_points(group: str) -> list[tuple[str, str]]:
    """The name of each, and its target, such as "package.module:attribute"."""
    if _needs_importlib():
        from importlib import metadata

        return [(point.name, point.value) for point in metadata.entry_points(group=group)]
    return [point for folder in _metadata_folders() for point in _listed(folder, group)]


def load_target(target: str) -> object:
    module, _, attributes = target.partition("[")[0].partition(":")  # Extras may follow, in brackets.
    names = filter(None, attributes.strip().split("."))
    return reduce(getattr, names, importlib.import_module(module.strip()))


def _needs_importlib() -> bool:
    """Whether packages may also be in an archive, in an egg, or with a finder such as a frozen program's."""
    finders = (it for it in sys.meta_path if it is not PathFinder and hasattr(it, "find_distributions"))
    return any(finders) or any(os.path.isfile(path) or str(path).endswith(".egg") for path in sys.path)


def _metadata_folders() -> Iterator[str]:
    """One for each distribution. Of two that share a name, the first on the path counts."""
    seen = set()
    for path in sys.path:
        try:
            children = os.listdir(path or ".")
        except OSError:
            continue
        for child in children:
            if child.lower().endswith(_METADATA_SUFFIXES):
                name = re.sub(r"[_.]+", "_", child.rpartition(".")[0].partition("-")[0]).lower()
                if name not in seen:
                    seen.add(name)
                    yield os.path.join(path, child)


def _listed(folder: str, group: str) -> Iterator[tuple[str, str]]:
    try:
        with open(os.path.join(folder, "entry_points.txt"), "rb", buffering=0) as file:
            text = file.read().decode(errors="replace")
    except OSError:
        return
    section = None
    for line in map(str.strip, text.splitlines()):
        if line.startswith("[") and line.endswith("]"):
            section = line.strip("[]")
        elif section == group and "=" in line and not line.startswith("#"):
            name, _, target = line.partition("=")
            yield name.strip(), target.strip()
