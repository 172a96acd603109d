"""Opens a saved model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise._api.files import ModelFile
from lanewise._backends import Backend
from lanewise._errors import Error, ModelError
from lanewise._lowering.lowered import Lowered
from lanewise._planning.weights import WeightStore
from lanewise._saved.container import read_index
from lanewise._saved.decode import decode_network
from lanewise._saved.fingerprint import Fingerprint
from lanewise._saved.packed import mapped_forms

_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class SavedModel:
    def __init__(self, file: ModelFile) -> None:
        self._file = file
        try:
            index = read_index(file)
            self.network = decode_network(index["network"], file)
            self.options: dict[str, Any] = dict(index["options"])
            self._packed = index["packed"]
            self._blobs = index.get("blobs")
        except Error:
            raise
        except _MALFORMED as error:
            raise ModelError(f"{file} is damaged: {type(error).__name__}: {error}") from error

    def offer_blobs(self, store: WeightStore) -> None:
        """Let `store` take blobs from the mapped file. Each has a key of its own, so none can be misused."""
        if self._blobs:
            from lanewise._saved.blobs import BlobReader, Entry  # Few models need it.

            store.blobs.saved = BlobReader(self._file, [Entry(*it) for it in self._blobs])

    def offer_packed_forms(self, store: WeightStore, lowered: Lowered, backends: Sequence[Backend]) -> None:
        """Let `store` take forms from the mapped file, if this code on this machine would make the same."""
        packed = self._packed
        stored = packed.get("fingerprint") if isinstance(packed, dict) else None
        if stored and Fingerprint(lowered, store.numbers, backends).matches(stored):
            store.saved = mapped_forms(self._file, packed)
