"""The file of measured tilings. Later releases must read it, so no name in it is taken from the code's."""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path

from lanewise_cl import _cache
from lanewise_cl._device import Device
from lanewise_cl._kernels.gemm.driver import Addressing, GemmShape, Tiling
from lanewise_cl._kernels.gemm.tiling import candidates

_FORMAT = 1
_ADDRESSING_NAMES = {
    Addressing.MATRIX: "matrix",
    Addressing.CONVOLUTION: "convolution",
    Addressing.TRANSPOSED_CONVOLUTION: "transposed_convolution",
}


def recall(gemm: GemmShape, device: Device) -> Tiling | None:
    """An entry counts only if it names one of today's candidates, so no file can launch anything else."""
    entries = _entries(_cache.folder(), _name(device))
    # Making the key pins traced sizes, so first compare them. Those that are most often fixed go first.
    wanted = (_ADDRESSING_NAMES[gemm.addressing], gemm.channels, gemm.depth, gemm.cols, gemm.rows, gemm.batch)
    if wanted not in map(_parts_of, entries):
        return None
    known = entries.get(_key(gemm))
    return next((it for it in candidates(gemm, device.hardware) if _value(it) == known), None)


def store(gemm: GemmShape, device: Device, tiling: Tiling) -> None:
    name = _name(device)
    entries = {**_read(name), _key(gemm): _value(tiling)}  # Another process may have added some.
    _entries(_cache.folder(), name).update(entries)
    _cache.write(name, json.dumps({"format": _FORMAT, "tilings": entries}, indent=1).encode())


def _name(device: Device) -> str:
    return f"{device.programs.identity}.tuning.json"


def _key(gemm: GemmShape) -> str:
    sizes = f"{gemm.batch}x{gemm.rows}x{gemm.cols}x{gemm.depth}x{gemm.channels}"
    return f"{_ADDRESSING_NAMES[gemm.addressing]} {sizes}"


@cache
def _parts_of(key: str) -> tuple[str | int, ...]:
    """The addressing, and then the sizes from last to first."""
    return (key.partition(" ")[0], *map(int, re.findall(r"\d{1,18}", key)[::-1]))


def _value(tiling: Tiling) -> str:
    tile, parts = tiling
    return f"{tile.item_rows} {tile.item_cols} {tile.rows} {tile.cols} {tile.depth} {tile.teams} {parts}"


@cache
def _entries(folder: Path, name: str) -> dict[str, object]:
    """Read once for each cache `folder`."""
    return _read(name)


def _read(name: str) -> dict[str, object]:
    try:
        contents = json.loads(_cache.read(name) or b"")
        return dict(contents["tilings"]) if contents["format"] == _FORMAT else {}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
