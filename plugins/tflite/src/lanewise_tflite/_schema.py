"""TFLite's schema as plain, checked data, copied out of the file. The numbers are the fields' slots."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Array, Limits, ModelFile, Shape
from lanewise_tflite._builtins import BUILTINS
from lanewise_tflite._options import Options
from lanewise_tflite._sparsity import Sparsity
from lanewise_tflite._table import BOOL, BYTE, INT, UBYTE, UINT, ULONG, Source, Table

ABSENT = -1  # The index of an optional input that is left out.

_T = TypeVar("_T")


_BLOCKWISE = 2  # In the union QuantizationDetails.


class Blocks(NamedTuple):
    """Blockwise quantisation. The scales and the zero points are other tensors, given by their indices."""

    scales: int
    zero_points: int
    size: int


class Quantization(NamedTuple):
    scales: Array
    zero_points: Array
    axis: int
    is_affine: bool = True  # The others are blockwise and custom.
    blocks: Blocks | None = None

    @classmethod
    def parse(cls, table: Table | None) -> Quantization:
        if table is None:
            return cls(np.empty(0, np.float32), np.empty(0, np.int64), 0)
        scales, zero_points = table.array(2, np.float32), table.array(3, np.int64)
        kind = table.scalar(4, UBYTE)
        details = table.table(5) if kind == _BLOCKWISE else None
        blocks = Blocks(*(details.scalar(field, INT) for field in range(3))) if details else None
        return cls(scales, zero_points, table.scalar(6, INT), not kind, blocks)


class Tensor(NamedTuple):
    name: str
    type_code: int
    sizes: tuple[int, ...]
    signature: tuple[int, ...]  # The sizes, with -1 for those that may change. Empty if none may.
    quantization: Quantization
    is_variable: bool
    data: tuple[int, int]  # The offset and the length of its contents in the file.
    sparsity: Sparsity | None
    is_external: bool

    @classmethod
    def parse(cls, table: Table, buffers: Sequence[tuple[int, int]], limits: Limits) -> Tensor:
        name, sizes, signature = table.text(3), table.ints(0), table.ints(7)
        limits.check("rank", max(len(sizes), len(signature)), f"tensor {name!r}")
        if min(sizes, default=0) < 0 or math.prod(filter(None, sizes)) >= 2**56:
            raise ModelError(f"tensor {name!r} cannot have the shape {list(sizes)}")
        buffer, sparsity = table.scalar(2, UINT), table.table(6)
        return cls(
            name=name,
            type_code=table.scalar(1, BYTE),
            sizes=sizes,
            signature=signature,
            quantization=Quantization.parse(table.table(4)),
            is_variable=table.scalar(5, BOOL, False),
            data=pick(buffers, buffer, "buffer") if buffer else (0, 0),
            sparsity=Sparsity.parse(sparsity) if sparsity else None,
            is_external=bool(table.scalar(10, UINT)),
        )

    @property
    def shape(self) -> Shape:
        if len(self.signature) != len(self.sizes):
            return self.sizes
        return tuple(None if self.signature[axis] < 0 else size for axis, size in enumerate(self.sizes))


class OperatorCode(NamedTuple):
    name: str  # A builtin's, such as "CONV_2D", or a custom operator's own.
    is_custom: bool

    @classmethod
    def parse(cls, table: Table) -> OperatorCode:
        # Old files have only the one-byte field, and codes above 127 fit only the new one.
        code = max(table.scalar(0, BYTE), table.scalar(3, INT))
        name = BUILTINS.get(code, f"builtin operator {code}")
        return cls(table.text(1) or name, True) if name == "CUSTOM" else cls(name, False)


class Operator(NamedTuple):
    name: str
    is_custom: bool
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: Options | None
    custom_options: bytes
    intermediates: tuple[int, ...]  # Tensors that only state how an integer LSTM quantises inside.

    @classmethod
    def parse(cls, table: Table, codes: Sequence[OperatorCode]) -> Operator:
        options = Options.parse(table.scalar(3, UBYTE), table.table(4))
        options = options or Options.parse(-table.scalar(11, UBYTE), table.table(12))
        name, is_custom = pick(codes, table.scalar(0, UINT), "operator code")
        return cls(
            name, is_custom, table.ints(1), table.ints(2), options, _custom_options(table), table.ints(8)
        )


class Subgraph(NamedTuple):
    tensors: Sequence[Tensor]
    names: Sequence[str]  # A unique one for each tensor.
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    operators: Sequence[Operator]

    @classmethod
    def parse(
        cls, table: Table, codes: Sequence[OperatorCode], buffers: Sequence[tuple[int, int]], limits: Limits
    ) -> Subgraph:
        limits.check("nodes", table.span(3)[1], "the graph")
        tensors = [Tensor.parse(child, buffers, limits) for child in table.tables(0)]
        operators = [Operator.parse(child, codes) for child in table.tables(3)]
        subgraph = cls(tensors, _unique_names(tensors), table.ints(1), table.ints(2), operators)
        indices = [*subgraph.inputs, *subgraph.outputs]
        for operator in operators:
            indices += [*operator.outputs, *(index for index in operator.inputs if index != ABSENT)]
        for index in indices:
            pick(tensors, index, "tensor")
        return subgraph


class Signature(NamedTuple):
    subgraph: int
    inputs: Mapping[str, int]  # Indices of tensors.
    outputs: Mapping[str, int]

    @classmethod
    def parse(cls, table: Table, subgraphs: Sequence[Subgraph]) -> Signature:
        inputs, outputs = ({e.text(0): e.scalar(1, UINT) for e in table.tables(slot)} for slot in (0, 1))
        signature = cls(table.scalar(4, UINT), inputs, outputs)
        tensors = pick(subgraphs, signature.subgraph, "subgraph").tensors
        for index in (*inputs.values(), *outputs.values()):
            pick(tensors, index, "tensor")
        return signature


class Model(NamedTuple):
    file: ModelFile
    subgraphs: Sequence[Subgraph]
    signatures: Mapping[str, Signature]
    description: str

    @classmethod
    def parse(cls, file: ModelFile, limits: Limits) -> Model:
        source = Source(file)
        if source.data[4:8] != b"TFL3":
            raise ModelError(f"{file} is not a TFLite model: it lacks the identifier TFL3")
        root = source.root()
        if (version := root.scalar(0, UINT)) != 3:
            raise ModelError(f"{file} has version {version} of TFLite's schema, not 3")
        codes = [OperatorCode.parse(table) for table in root.tables(1)]
        buffers = [_buffer(table) for table in root.tables(4)]
        subgraphs = [Subgraph.parse(table, codes, buffers, limits) for table in root.tables(2)]
        if not subgraphs:
            raise ModelError(f"{file} holds no graph")
        signatures = {table.text(2): Signature.parse(table, subgraphs) for table in root.tables(7)}
        return cls(file, subgraphs, signatures, root.text(3))


def pick(items: Sequence[_T], index: int, kind: str) -> _T:
    if not 0 <= index < len(items):
        raise ModelError(f"the model is damaged: it refers to {kind} {index}, but has {len(items)} of them")
    return items[index]


def _unique_names(tensors: Sequence[Tensor]) -> list[str]:
    """Converters repeat names, and stripped models have none."""
    names: dict[str, None] = {}
    for index, tensor in enumerate(tensors):
        name = tensor.name or f"tensor_{index}"
        while name in names:
            name += f"_{index}"
        names[name] = None
    return list(names)


def _custom_options(table: Table) -> bytes:
    """Like buffers, they may lie after the flatbuffer."""
    offset, size_bytes = table.scalar(9, ULONG), table.scalar(10, ULONG)
    if offset <= 1:
        return table.data(5)
    if offset + size_bytes > table.source.file.size_bytes:
        raise table.source.damaged(offset)
    table.source.spend(size_bytes)
    return bytes(table.source.data[offset : offset + size_bytes])


def _buffer(table: Table) -> tuple[int, int]:
    """Files past 2 GB keep their buffers after the flatbuffer. Offsets 0 and 1 mean that this is not one."""
    offset, size_bytes = table.scalar(1, ULONG), table.scalar(2, ULONG)
    if offset <= 1:
        return table.span(0)
    if offset + size_bytes > table.source.file.size_bytes:
        raise table.source.damaged(offset)
    return offset, size_bytes
