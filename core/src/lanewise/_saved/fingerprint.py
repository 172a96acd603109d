"""Tells whether packed weights were made by this very code, for this very program."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from lanewise._backends import Backend
from lanewise._ir.constant import Constant
from lanewise._lowering.lowered import Lowered

_CODE_SUFFIXES = (".py", ".so", ".cl")
_PACKING_NOTHING = {"__pycache__", "_frontend", "testing"}  # Folders whose code packs no weights.


class Fingerprint:
    """The code is compared by its checksum, as a version number would miss local builds.

    Reading all of it takes milliseconds. So, as in a build system, files whose sizes and times of
    modification are still those of the saving are taken to be unchanged.
    """

    def __init__(
        self, lowered: Lowered, numbers: Mapping[Constant, int], backends: Sequence[Backend]
    ) -> None:
        devices = [[it.id, it.description] for it in backends]
        self._program = [_nodes_checksum(lowered, numbers), devices]
        modules = [sys.modules["lanewise"], *(it.plugin.module for it in backends)]
        self._code = tuple(path for module in modules for path in _code_paths(module))

    def stored(self) -> dict[str, Any]:
        return {"program": self._program, "times": _times(self._code), "code": _contents(self._code)}

    def matches(self, stored: object) -> bool:
        if not isinstance(stored, dict) or stored.get("program") != self._program:
            return False
        return stored.get("times") == _times(self._code) or stored.get("code") == _contents(self._code)


def backend_build(backend: Backend) -> str:
    """The part of a fingerprint that is one backend's own: its device and its code."""
    code = _contents(tuple(_code_paths(backend.plugin.module)))
    return f"{backend.description} (code {code:08x})".lstrip()


def _nodes_checksum(lowered: Lowered, numbers: Mapping[Constant, int]) -> int:
    """Sizes of activations are left out, as a form's name already says how it depends on them."""
    nodes = [
        (
            node.name,
            [part.full_name for part in node.op.parts()],
            lowered.placement(node).backend.id,
            [(numbers[it.constant], it.sizes) if it and it.constant else None for it in node.inputs],
        )
        for node in lowered.program.walk()
    ]
    return zlib.crc32(ascii(nodes).encode())


def _code_paths(module: object) -> list[str]:
    """The folders of the package that holds `module`, or else its own file."""
    package = sys.modules.get(getattr(module, "__package__", None) or "", module)
    paths = getattr(package, "__path__", None) or [getattr(module, "__file__", None) or ""]
    return [path for path in paths if os.path.exists(path)]


def _code_files(paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        if path.endswith(_CODE_SUFFIXES):
            yield path
        elif os.path.isdir(path):
            names = sorted(set(os.listdir(path)) - _PACKING_NOTHING)
            yield from _code_files([path + os.sep + name for name in names])


@cache
def _times(paths: tuple[str, ...]) -> int:
    """The time of the last change of status counts too, since some installers give every file one time."""
    statuses = map(os.stat, _code_files(paths))
    return zlib.crc32(ascii([(it.st_size, it.st_mtime_ns, it.st_ctime_ns) for it in statuses]).encode())


@cache
def _contents(paths: tuple[str, ...]) -> int:
    checksum = 0
    for name in _code_files(paths):
        with open(name, "rb", buffering=0) as file:
            checksum = zlib.crc32(file.read(), checksum)
    return checksum
