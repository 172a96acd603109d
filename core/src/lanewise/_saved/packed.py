"""The disposable part of a saved model: weights in the forms that this build's kernels read."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from lanewise._api.files import ModelFile
from lanewise._api.host import aligned_empty
from lanewise._backends import Backend
from lanewise._ir.types import Array
from lanewise._lowering.lowered import Lowered
from lanewise._planning.forms import Form
from lanewise._planning.weights import FormKey, FormUse, WeightStore
from lanewise._saved.container import Section, Writer, verified
from lanewise._saved.decode import decode_dtype
from lanewise._saved.fingerprint import Fingerprint

# How many bytes of forms a file may hold for each durable byte. Winograd's form is up to four times its
# weights, and reading that from a disk takes longer than making it again.
_MAX_GROWTH = 1.4
_ALWAYS_ALLOWED_BYTES = 1 << 20  # Padding makes a small model's forms grow too, but that costs little.
_COLUMNS = 509  # A prime, so that moving or swapping pages changes the columns that their words fall in.


def write_forms(
    store: WeightStore, lowered: Lowered, backends: Sequence[Backend], writer: Writer
) -> dict[str, Any]:
    """Add the forms to `writer`, which holds the durable part so far, and return their part of the index."""
    room_bytes = max(int(_MAX_GROWTH * writer.size_bytes), _ALWAYS_ALLOWED_BYTES)
    arrays = ((key, form.read()) for key, form in _worth_saving(store, room_bytes).items())
    forms = [
        [*key, array.dtype.name, array.shape, writer.add(array, quick_checksum)]
        for key, array in arrays
        if not array.dtype.names
    ]
    return {"fingerprint": Fingerprint(lowered, store.numbers, backends).stored(), "forms": forms}


def mapped_forms(file: ModelFile, packed: dict[str, Any]) -> dict[FormKey, Callable[[], Array]]:
    """For each form that `write_forms` listed, a function that checks it and gives it without a copy."""
    memory = np.frombuffer(file.map(), np.uint8)
    return {
        FormKey(backend, form, tuple(sources)): partial(_mapped, file, memory, *stored)
        for backend, form, sources, *stored in packed["forms"]
    }


def _worth_saving(store: WeightStore, room_bytes: int) -> dict[FormKey, Form]:
    """The forms in use, in their order. Where there is too little room, those that grew most are left out."""
    forms, kept = store.packed_forms(), set()
    in_use = _latest([*forms], store.uses)
    for key in sorted(in_use, key=lambda key: forms[key].size_bytes / max(store.uses[key].source_bytes, 1)):
        if forms[key].size_bytes <= room_bytes:
            room_bytes -= forms[key].size_bytes
            kept.add(key)
    return {key: form for key, form in forms.items() if key in kept}


def _latest(keys: Sequence[FormKey], uses: Mapping[FormKey, FormUse]) -> list[FormKey]:
    """Where plans for different shapes have packed the same constants differently, the last plan's forms."""
    last = {
        (key.backend, key.sources): uses[key].plan for key in sorted(keys, key=lambda key: uses[key].plan)
    }
    return [key for key in keys if uses[key].plan == last[key.backend, key.sources]]


def _mapped(file: ModelFile, memory: Array, dtype: str, shape: list[int], fields: list[int]) -> Array:
    return mapped_bytes(file, memory, Section(*fields)).view(decode_dtype(dtype)).reshape(shape)


def mapped_bytes(file: ModelFile, memory: Array, section: Section) -> Array:
    """A section of the disposable part, checked and aligned. `memory` is the whole file."""
    file.check_unchanged()
    data = memory[section.offset : section.offset + section.size_bytes]
    if file.path is None:  # Bytes lie wherever Python put them.
        data, unaligned = aligned_empty(data.shape, np.uint8), data
        data[...] = unaligned
    return verified(file, section, data, quick_checksum)


def quick_checksum(data: Array) -> int:
    """The CRC32 of the sums of columns of 64-bit words, which is several times quicker than that of all."""
    whole_bytes = data.size - data.size % (8 * _COLUMNS)
    sums = np.add.reduce(data[:whole_bytes].view(np.uint64).reshape(-1, _COLUMNS))
    return zlib.crc32(data[whole_bytes:].data, zlib.crc32(sums.data))
