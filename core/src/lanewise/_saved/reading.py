"""Opens a saved model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from lanewise._api.files import ModelFile
from lanewise._api.host import aligned_empty
from lanewise._backends import Backend
from lanewise._errors import Error, ModelError
from lanewise._ir.types import Array
from lanewise._lowering.lowered import Lowered
from lanewise._planning.weights import FormKey, WeightStore
from lanewise._saved.container import Section, read_index, verified
from lanewise._saved.decode import decode_dtype, decode_network
from lanewise._saved.fingerprint import fingerprint

_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class SavedModel:
    def __init__(self, file: ModelFile) -> None:
        self._file = file
        try:
            index = read_index(file)
            self.network = decode_network(index["network"], file)
            self.options: dict[str, Any] = dict(index["options"])
            self._packed = index["packed"]
        except Error:
            raise
        except _MALFORMED as error:
            raise ModelError(f"{file} is damaged: {type(error).__name__}: {error}") from error

    def offer_packed_forms(self, store: WeightStore, lowered: Lowered, backends: Sequence[Backend]) -> None:
        """Let `store` take forms from the mapped file, if this code on this machine would make the same."""
        packed = self._packed
        if not isinstance(packed, dict) or packed.get("fingerprint") != fingerprint(
            lowered, store.numbers, backends
        ):
            return
        memory = np.frombuffer(self._file.map(), np.uint8)
        forms: dict[FormKey, Callable[[], Array]] = {}
        for backend, form, sources, *stored in packed["forms"]:
            forms[FormKey(backend, form, tuple(sources))] = partial(_mapped, self._file, memory, *stored)
        store.saved = forms


def _mapped(file: ModelFile, memory: Array, dtype: str, shape: list[int], fields: list[int]) -> Array:
    section = Section(*fields)
    file.check_unchanged()
    data = verified(file, section, memory[section.offset : section.offset + section.size_bytes])
    if file.path is None:  # Bytes lie wherever Python put them.
        data, unaligned = aligned_empty(data.shape, np.uint8), data
        data[...] = unaligned
    return data.view(decode_dtype(dtype)).reshape(shape)
