"""What a session says of its model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from lanewise.plugin import Dim, ModelFile, TensorInfo
from lanewise_onnx._dtypes import type_name
from lanewise_onnx._proto import FIRST_IR_WITH_OVERRIDES, ValueInfo
from lanewise_onnx._tensors import Tensor
from lanewise_onnx._wire import VARINT, Source


@dataclass(frozen=True)
class NodeArg:
    """An input or an output."""

    name: str
    type: str  # Such as "tensor(float)".
    shape: list[Dim]  # Empty where the rank is unknown.


@dataclass(frozen=True)
class ModelMetadata:
    """What a file says of itself, under the names that ONNX gives those fields."""

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def node_arg(info: TensorInfo | ValueInfo, named_sizes: Mapping[str, int]) -> NodeArg:
    shape = [named_sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in info.shape or ()]
    return NodeArg(info.name, _type_name(info), shape)


def _type_name(info: TensorInfo | ValueInfo) -> str:
    if isinstance(info, TensorInfo):
        return type_name(info.dtype)
    if content := info.inside_optional:
        return f"optional({_type_name(content)})"
    return f"seq({_type_name(item)})" if (item := info.inside_sequence) else type_name(info.type.dtype)


def read_overridable(file: ModelFile) -> list[NodeArg]:
    model = Source(file).root()
    if model.integer(1) < FIRST_IR_WITH_OVERRIDES:
        return []
    names = {Tensor(message).name for message in model.child(7).children(5)}
    return [node_arg(it, {}) for it in map(ValueInfo.parse, model.child(7).children(11)) if it.name in names]


def read_metadata(file: ModelFile) -> ModelMetadata:
    model = Source(file).root()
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
