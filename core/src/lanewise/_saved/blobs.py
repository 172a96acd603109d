"""The blobs in a saved model. Nothing in a blob's key depends on the CPU, or on another backend."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from lanewise._api.files import ModelFile
from lanewise._ir.digest import digest
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._lowering.lowered import Lowered
from lanewise._planning.blobs import BlobStore, CompileRequest, PackRequest, Request
from lanewise._planning.forms import Form
from lanewise._saved.container import Section, Writer
from lanewise._saved.decode import decode_dtype
from lanewise._saved.fingerprint import backend_build
from lanewise._saved.packed import mapped_bytes, quick_checksum

_MAX_FOR_A_NODE = 128  # Or else a file that is opened and saved again and again could grow for ever.


class Entry(NamedTuple):
    """One blob in the index, or one refusal by the compiler."""

    backend: str
    compiler: str  # As `Weights.compiled` was told it, or the backend's build for `Weights.packed`.
    key: str
    refusal: str | None = None
    dtype: str = ""  # A name. For strings or fields, the literal that a .npy file would have.
    shape: Sequence[int] = ()
    section: Sequence[int] = ()


class BlobReader:
    """Gives a model the blobs of the file that it was opened from."""

    def __init__(self, file: ModelFile, entries: Sequence[Entry]) -> None:
        self.entries = {(it.backend, it.compiler, it.key): it for it in entries}
        self._file, self._memory = file, np.frombuffer(file.map(), np.uint8)
        self._keys = _Keys()

    def find(self, request: Request) -> Array | str | None:
        backend, compiler = request.backend.id, _compiler(request)
        for is_refusal in False, True:
            if entry := self.entries.get((backend, compiler, self._keys.of(request, is_refusal))):
                return self.read(entry) if entry.refusal is None else entry.refusal
        return None

    def mismatch(self, request: Request) -> str | None:
        compilers = sorted({it.compiler for it in self.entries.values() if it.backend == request.backend.id})
        if not compilers or _compiler(request) in compilers:
            return None
        return f"the saved model's blobs are from {compilers[0]!r}, not {_compiler(request)!r}"

    def read(self, entry: Entry) -> Array:
        data = mapped_bytes(self._file, self._memory, Section(*entry.section))
        name = entry.dtype
        dtype = decode_dtype(name) if name.isidentifier() else descr_to_dtype(ast.literal_eval(name))
        return np.frombuffer(data.data, dtype).reshape(entry.shape)


def write_blobs(store: BlobStore, lowered: Lowered, writer: Writer) -> list[Entry]:
    """Add the blobs of the model's plans to `writer`, and then those that it was opened with."""
    keys, entries = _Keys(), {}
    written: dict[Form, Entry | None] = {}
    for answer in store.answers():
        request, outcome = answer.request, answer.outcome
        name = request.backend.id, _compiler(request), keys.of(request, isinstance(outcome, str))
        if isinstance(outcome, str):
            entries[name] = Entry(*name, refusal=outcome)
            continue
        if outcome not in written and name not in entries:
            written[outcome] = _with_array(Entry(*name), outcome.read(), writer)
        if stored := written.get(outcome):
            entries[name] = stored._replace(key=name[2])
    if not isinstance(store.saved, BlobReader):
        return [*entries.values()]
    return [*entries.values(), *_carried_over(store.saved, entries.values(), lowered, writer)]


def _carried_over(
    reader: BlobReader, live: Collection[Entry], lowered: Lowered, writer: Writer
) -> Iterator[Entry]:
    """The old file's blobs that no plan holds now, except those of a compiler that has been replaced."""
    nodes = Counter(lowered.placement(node).backend.id for node in lowered.program.walk())
    counts, in_use = Counter(it.backend for it in live), {(it.backend, it.compiler) for it in live}
    busy, known = set(counts), {(it.backend, it.key) for it in live}
    written: dict[tuple[int, ...], Entry | None] = {}
    for entry in reader.entries.values():
        backend, section = entry.backend, tuple(entry.section)
        is_stale = backend in busy and (backend, entry.compiler) not in in_use
        if is_stale or (backend, entry.key) in known or counts[backend] >= _MAX_FOR_A_NODE * nodes[backend]:
            continue
        counts[backend] += 1
        if entry.refusal is None and section not in written:
            written[section] = _with_array(entry, reader.read(entry), writer)
        stored = written.get(section)
        yield entry._replace(section=stored.section) if stored else entry


def _with_array(entry: Entry, array: Array, writer: Writer) -> Entry | None:
    """None for an array of Python objects, which no file can hold."""
    if array.dtype.hasobject:
        return None
    is_described = array.dtype.names or array.dtype.kind in "SU" or not array.dtype.isnative
    dtype = repr(dtype_to_descr(array.dtype)) if is_described else array.dtype.name
    return entry._replace(dtype=dtype, shape=array.shape, section=writer.add(array, quick_checksum))


def _compiler(request: Request) -> str:
    return request.compiler if isinstance(request, CompileRequest) else backend_build(request.backend)


class _Keys:
    def __init__(self) -> None:
        self._nodes: dict[Value, tuple[str, int]] = {}  # By first output. A run is digested once for all.

    def of(self, request: Request, is_refusal: bool) -> str:
        """A refusal holds only for the shapes that met it, whatever the form's name says."""
        if isinstance(request, CompileRequest):
            return request.digest
        shapes = [it.type.shape for it in request.node.present_inputs] if is_refusal else None
        return digest([request.form, request.sources, self._node_of(request), shapes])

    def _node_of(self, request: PackRequest) -> tuple[str, int]:
        """A form's name need be unique only within one model. So the run that the backend was given counts
        too, with the node's position in what it made of that.
        """
        node, rewrite = request.source.node, request.source.rewrite
        if rewrite is None:
            return digest([node.op, node.inputs], with_sizes=False), 0
        if node.output not in self._nodes:
            run = digest(rewrite.original, with_sizes=False)
            self._nodes.update((it.output, (run, at)) for at, it in enumerate(rewrite.rewritten.nodes))
        return self._nodes[node.output]
