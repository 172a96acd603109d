"""The bodies that the standard gives for operators that Lanewise has no class for. They come from `onnx`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Limits, ModelFile, Value
from lanewise_onnx._dtypes import code_of
from lanewise_onnx._proto import FunctionProto, GraphProto, NodeProto
from lanewise_onnx._site import NO_SUCH_OPERATOR, Site
from lanewise_onnx._wire import Source

if TYPE_CHECKING:
    import onnx

_STANDARD_DOMAINS = ("", "ai.onnx.preview")


def has_body(node: NodeProto) -> bool:
    return _schema(node) is not None


def standard_function(site: Site) -> FunctionProto:
    schema = _schema(site.node, site.opset)
    if schema is None:
        raise UnsupportedError(NO_SUCH_OPERATOR)
    if unknown := site.attributes.keys() - schema.attributes.keys():
        raise UnsupportedError(f"the attribute {min(unknown)!r} is not known")
    if schema.has_context_dependent_function:
        version = _nearest(schema.context_dependent_function_opset_versions, site.opset)
        body = _body_for_types(schema, version, site)
    else:
        body = schema.get_function_with_opset_version(_nearest(schema.function_opset_versions, site.opset))
    if not body:
        raise UnsupportedError("the standard has no body for these inputs and attributes")
    function = FunctionProto.parse(Source(ModelFile(body)).root(), site.scope.importing.limits)
    return function._replace(defaults=_defaults(schema))


def _schema(node: NodeProto, opset: int = 2**31 - 1) -> Any:
    if node.domain not in _STANDARD_DOMAINS or not 0 < opset < 2**31:
        return None
    import onnx

    try:
        schema: Any = onnx.defs.get_schema(node.op_type, opset, node.domain)
    except onnx.defs.SchemaError:
        return None
    return schema if schema.has_function or schema.has_context_dependent_function else None


def _nearest(versions: list[int], opset: int) -> int:
    """A body names its own opset, so any version's will do where none is old enough."""
    return max((version for version in versions if version <= opset), default=min(versions))


def _body_for_types(schema: Any, version: int, site: Site) -> bytes:
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    ours = site.node
    node = onnx.helper.make_node(ours.op_type, ours.inputs, ours.outputs, domain=ours.domain)
    try:
        for name, value in site.attributes.items():
            if isinstance(value, GraphProto):
                value = onnx.GraphProto.FromString(value.message.serialized())
            kind: Any = int(schema.attributes[name].type)
            node.attribute.append(onnx.helper.make_attribute(name, value, attr_type=kind))
        context = onnx.checker.C.CheckerContext()
        context.ir_version, context.opset_imports = onnx.IR_VERSION, dict(site.scope.opsets)
        onnx.checker.check_node(node, context)  # ONNX builds the body without checking the node.
        types = [_type_proto(value).SerializeToString() for value in site.inputs]
        build_body = schema.get_context_dependent_function_with_opset_version
        return bytes(build_body(version, node.SerializeToString(), types))
    except (onnx.checker.ValidationError, DecodeError, RuntimeError, TypeError, ValueError) as error:
        raise ModelError(f"{site} is malformed: {error}") from error


def _type_proto(value: Value | None) -> onnx.TypeProto:
    import onnx

    if value is None:
        return onnx.TypeProto()
    return onnx.helper.make_tensor_type_proto(code_of(value.dtype), value.type.shape)


def _defaults(schema: Any) -> dict[str, Any]:
    import onnx

    defaults = [entry.default_value for entry in schema.attributes.values() if entry.default_value.type]
    holder = onnx.FunctionProto(attribute_proto=defaults).SerializeToString()
    return dict(FunctionProto.parse(Source(ModelFile(holder)).root(), Limits()).defaults)
