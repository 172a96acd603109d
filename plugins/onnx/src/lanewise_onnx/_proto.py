"""The parts of onnx.proto that running a model needs. The numbers are its field numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Dim, Limits, Shape, TensorType
from lanewise_onnx._dtypes import dtype_of
from lanewise_onnx._tensors import Tensor
from lanewise_onnx._wire import FIXED32, VARINT, Message

FIRST_IR_WITH_OVERRIDES = 4  # Before this IR version, every initialiser had to be listed as an input.

# AttributeProto.AttributeType
_FLOAT, _INT, _STRING, _TENSOR, _GRAPH, _FLOATS, _INTS, _STRINGS, _SPARSE_TENSOR = 1, 2, 3, 4, 5, 6, 7, 8, 11
# TypeProto is a oneof of a tensor's type, which is its field 1, and these.
_SEQUENCE, _OPTIONAL = 4, 9
_OTHER_TYPES = {_SEQUENCE: "sequence", 5: "map", 7: "opaque", 8: "sparse tensor", _OPTIONAL: "optional"}


class Reference(NamedTuple):
    """In a function's body, an attribute that takes its value from one of the call's."""

    name: str


class NodeProto(NamedTuple):
    name: str
    domain: str
    op_type: str
    overload: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: Mapping[str, Any]  # Numbers, text, tuples of those, `Tensor`, `GraphProto` or `Reference`.
    reads: Sequence[str]  # The inputs that are present, and whatever its subgraphs capture.

    @classmethod
    def parse(cls, message: Message, limits: Limits, depth: int) -> NodeProto:
        inputs, attributes = message.texts(1), _attributes(message.children(5), limits, depth)
        reads = [name for name in inputs if name]
        for attribute in attributes.values():
            if isinstance(attribute, GraphProto):
                reads += attribute.captures
        domain, op_type, overload = _domain(message.text(7)), message.text(4), message.text(8)
        return cls(message.text(3), domain, op_type, overload, inputs, message.texts(2), attributes, reads)

    @property
    def label(self) -> str:
        """Nodes need no name. One without goes by its first output."""
        return self.name or next(iter(self.outputs), "")

    @property
    def title(self) -> str:
        return f"{self.domain}.{self.op_type}" if self.domain else self.op_type


class ValueInfo(NamedTuple):
    name: str
    type_proto: Message

    @classmethod
    def parse(cls, message: Message) -> ValueInfo:
        return cls(message.text(1), message.child(2))

    @property
    def _tensor_type(self) -> Message | None:
        last = self.type_proto.after(*_OTHER_TYPES)
        return last.child(1) if last.has(1) else None

    @property
    def inside_sequence(self) -> ValueInfo | None:
        """If this is a sequence, the same name with the type of its items."""
        return self._inside(_SEQUENCE)

    @property
    def inside_optional(self) -> ValueInfo | None:
        return self._inside(_OPTIONAL)

    def _inside(self, kind: int) -> ValueInfo | None:
        if not self.type_proto.has(kind):
            return None
        last = self.type_proto.after(1, *_OTHER_TYPES.keys() - {kind})
        return self._replace(type_proto=last.child(kind).child(1)) if last.has(kind) else None

    @property
    def shape(self) -> Shape | None:
        return _shape(self._tensor_type)

    @property
    def written_shape(self) -> Shape | None:
        """`shape`, but with the names that only mean an unknown size, such as "?"."""
        return _written_shape(self._tensor_type)

    @property
    def type(self) -> TensorType:
        if tensor := self._tensor_type:
            return TensorType(dtype_of(tensor.integer(1)), _shape(tensor))
        if others := list(filter(self.type_proto.has, _OTHER_TYPES)):
            last = max(others, key=lambda field: self.type_proto.spans(field)[-1])
            raise UnsupportedError(f"{_OTHER_TYPES[last]} inputs are not supported")
        raise ModelError(f"input {self.name!r} has no type")


class GraphProto(NamedTuple):
    nodes: Sequence[NodeProto]
    initializers: Mapping[str, Tensor]
    inputs: Sequence[ValueInfo]
    outputs: Sequence[ValueInfo]
    captures: Sequence[str]  # The names that it reads but does not define.
    message: Message

    @classmethod
    def parse(cls, message: Message, limits: Limits, depth: int = 0) -> GraphProto:
        limits.check("nesting", depth, "a subgraph")
        nodes = _nodes(message, 1, limits, depth)
        tensors = [*map(Tensor, message.children(5)), *(Tensor(m, True) for m in message.children(15))]
        initializers = {tensor.name: tensor for tensor in tensors}
        inputs = [ValueInfo.parse(child) for child in message.children(11)]
        outputs = [ValueInfo.parse(child) for child in message.children(12)]
        defined = {name for node in nodes for name in node.outputs}
        defined.update(initializers, (info.name for info in inputs))
        read = [name for node in nodes for name in node.reads] + [info.name for info in outputs]
        captures = list(dict.fromkeys(name for name in read if name not in defined))
        return cls(nodes, initializers, inputs, outputs, captures, message)


class FunctionProto(NamedTuple):
    key: tuple[str, str, str]  # Domain, name and overload.
    nodes: Sequence[NodeProto]
    inputs: Sequence[str]
    outputs: Sequence[str]
    defaults: Mapping[str, Any]
    opsets: Mapping[str, int]

    @classmethod
    def parse(cls, message: Message, limits: Limits) -> FunctionProto:
        return cls(
            key=(_domain(message.text(10)), message.text(1), message.text(13)),
            nodes=_nodes(message, 7, limits, 0),
            inputs=message.texts(4),
            outputs=message.texts(5),
            defaults=_attributes(message.children(11), limits, 0),
            opsets=_opsets(message, 9),
        )


class ModelProto(NamedTuple):
    graph: GraphProto
    opsets: Mapping[str, int]
    functions: Sequence[FunctionProto]
    metadata: Mapping[str, str]
    ir_version: int

    @classmethod
    def parse(cls, message: Message, limits: Limits) -> ModelProto:
        if not message.has(7):
            raise ModelError(f"{message.source.file} is empty, truncated or not ONNX: it holds no graph")
        if not message.has(8):
            raise ModelError(f"{message.source.file} is truncated or not ONNX: it names no opset")
        functions = [FunctionProto.parse(child, limits) for child in message.children(25)]
        graph = GraphProto.parse(message.child(7), limits)
        return cls(graph, _opsets(message, 8), functions, message.pairs(14), message.integer(1))


def _nodes(message: Message, field: int, limits: Limits, depth: int) -> list[NodeProto]:
    limits.check("nodes", len(message.spans(field)), "the graph")
    return [NodeProto.parse(child, limits, depth) for child in message.children(field)]


def _opsets(message: Message, field: int) -> dict[str, int]:
    return {_domain(entry.text(1)): entry.integer(2) for entry in message.children(field)}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _shape(tensor_type: Message | None) -> Shape | None:
    written = _written_shape(tensor_type)
    return None if written is None else tuple(None if dim in ("?", "-1") else dim for dim in written)


def _written_shape(tensor_type: Message | None) -> Shape | None:
    return tuple(map(_dim, tensor_type.child(2).children(1))) if tensor_type and tensor_type.has(2) else None


def _dim(message: Message) -> Dim:
    if message.after(2).has(1, VARINT):  # A size and a name are a oneof.
        size = message.integer(1)
        return size if size >= 0 else None
    return message.text(2) or None


def _attributes(messages: Sequence[Message], limits: Limits, depth: int) -> dict[str, Any]:
    return {message.text(1): _attribute(message, limits, depth) for message in messages}


def _attribute(message: Message, limits: Limits, depth: int) -> Any:
    if reference := message.text(21):
        return Reference(reference)
    kind = message.integer(20)
    if kind == _INT:
        return message.integer(3)
    if kind == _INTS:
        return message.integers(8)
    if kind == _TENSOR:
        return Tensor(message.child(5))
    if kind == _FLOAT:
        return message.floats(2)[-1] if message.has(2, FIXED32) else 0.0
    if kind == _FLOATS:
        return message.floats(7)
    if kind == _STRING:
        return message.text(4)
    if kind == _STRINGS:
        return tuple(message.texts(9))
    if kind == _GRAPH:
        return GraphProto.parse(message.child(6), limits, depth + 1)
    if kind == _SPARSE_TENSOR:
        return Tensor(message.child(22), is_sparse=True)
    return message  # No operator that we run takes the other kinds, so its node will be refused.
