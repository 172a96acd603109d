"""What a session says of its model."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from lanewise.plugin import Dim, Shape, TensorInfo
from lanewise_onnx._dtypes import type_name
from lanewise_onnx._proto import FIRST_IR_WITH_OVERRIDES, ValueInfo
from lanewise_onnx._wire import VARINT, Message


@dataclass(frozen=True)
class NodeArg:
    """An input or an output."""

    name: str
    type: str  # Such as "tensor(float)".
    shape: list[Dim] = field(hash=False)  # Empty where the rank is unknown.


@dataclass(frozen=True)
class ModelMetadata:
    """What a file says of itself, under the names that ONNX gives those fields."""

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str] = field(hash=False)


def node_arg(info: TensorInfo | ValueInfo, shape: Shape | None) -> NodeArg:
    return NodeArg(info.name, _type_name(info), list(shape or ()))


def reported_shapes(
    model: Message, known: Iterable[TensorInfo | ValueInfo], named_sizes: Mapping[str, int]
) -> dict[str, Shape]:
    """The shapes of inputs and outputs, by name. Where a size is open, they have the file's own word for it.

    Programs ask whether a dimension is a string, and optimum even evaluates it.
    """
    graph = model.child(7)
    declared = map(ValueInfo.parse, (*graph.children(12), *graph.children(11)))
    written = {it.name: it.written_shape or () for it in declared}
    shapes = {}
    for info in known:
        shape, stated = info.shape or (), written.get(info.name, ())
        if len(stated) == len(shape):
            shape = tuple(map(_reported_dim, shape, stated))
        shapes[info.name] = tuple(named_sizes.get(it, it) if isinstance(it, str) else it for it in shape)
    return shapes


def _reported_dim(inferred: Dim, stated: Dim) -> Dim:
    return inferred if isinstance(inferred, int) or stated is None else stated


def _type_name(info: TensorInfo | ValueInfo) -> str:
    if isinstance(info, TensorInfo):
        return type_name(info.dtype)
    if content := info.inside_optional:
        return f"optional({_type_name(content)})"
    return f"seq({_type_name(item)})" if (item := info.inside_sequence) else type_name(info.type.dtype)


def read_overridable(model: Message, required: Collection[str]) -> list[NodeArg]:
    """The file's inputs that are not `required`, since an initialiser gives them a value."""
    if model.integer(1) < FIRST_IR_WITH_OVERRIDES:
        return []
    listed = map(ValueInfo.parse, model.child(7).children(11))
    return [node_arg(it, it.shape) for it in listed if it.name not in required]


def read_metadata(model: Message) -> ModelMetadata:
    graph = model.child(7)
    return ModelMetadata(
        producer_name=model.text(2),
        graph_name=graph.text(2),
        graph_description=graph.text(10),
        domain=model.text(4),
        description=model.text(6),
        version=model.integer(5) if model.has(5, VARINT) else 2**63 - 1,  # ONNX Runtime's "none".
        custom_metadata_map=model.pairs(14),
    )
