"""Writes a program of standard nodes as ONNX's protobuf messages."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, ValueInfoProto, defs, helper, numpy_helper

import lanewise
from lanewise import UnsupportedError
from lanewise.plugin import DType, Network, Node, Op, Program, Shape, Spatial, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_onnx._dtypes import code_of
from lanewise_onnx._export.interface import Names
from lanewise_onnx._export.schemas import attributes_of, onnx_name, own_inputs, schema_of

_MAX_WEIGHT_BYTES = 2_100_000_000  # A protobuf message ends at 2**31 bytes, and the nodes need some of those.


def write_model(network: Network, program: Program, opset: int) -> bytes:
    """`program` stands in for the network's own."""
    _check_size(network, program)
    opsets = [helper.make_opsetid("", opset)]
    model = ModelProto(
        ir_version=helper.find_min_ir_version_for(opsets),
        opset_import=opsets,
        producer_name="lanewise",
        producer_version=lanewise.__version__,
    )
    helper.set_model_props(model, {str(key): str(text) for key, text in network.metadata.items()})
    graph = model.graph
    graph.name = "main"
    graph.input.extend(_declaration(it.name, it.dtype, it.shape) for it in network.inputs)
    graph.output.extend(_declaration(it.name, it.dtype, it.shape) for it in network.outputs)
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in network.defaults.items())
    inputs, outputs = [it.name for it in network.inputs], [it.name for it in network.outputs]
    _Writer(graph, opset, Names(inputs + outputs)).add_nodes(graph, program, inputs, outputs)
    content: bytes = model.SerializeToString()
    return content


def _check_size(network: Network, program: Program) -> None:
    """Before any weight is read."""
    read = {value for node in program.walk() for value in node.present_inputs}.union(program.outputs)
    size = sum(value.type.size_bytes for value in read if value.is_constant)
    size += sum(array.nbytes for array in network.defaults.values())
    if size > _MAX_WEIGHT_BYTES:
        raise UnsupportedError(f"the weights take {size / 1e9:.2f} GB, and one ONNX file holds about 2 GB")


class _Writer:
    """Knows the name of each value that has been written. All constants go into the main graph."""

    def __init__(self, main: GraphProto, opset: int, names: Names) -> None:
        self._main, self._opset = main, opset
        self._tensor_names, self._node_names = names, Names()
        self._written: dict[Value, str] = {}

    def add_nodes(
        self, graph: GraphProto, program: Program, inputs: Sequence[str], outputs: Sequence[str]
    ) -> None:
        """`inputs` and `outputs` name those of `program`."""
        self._written.update(zip(program.inputs, inputs, strict=True))
        reserved = {
            _origin(value, program): name for value, name in zip(program.outputs, outputs, strict=True)
        }
        for node in program.nodes:
            if _only_relabels(node):
                self._written[node.output] = self._name(node.inputs[0])
                continue
            for value in node.outputs:
                wanted = value.name or f"{node.name or node.op.name}/{node.op.name}"
                self._written[value] = reserved.get(value) or self._tensor_names.new(wanted)
            self._add_node(graph, node)
        for value, name in zip(program.outputs, outputs, strict=True):
            if self._name(value) != name:  # It is an input, a constant, or listed twice.
                graph.node.append(helper.make_node("Identity", [self._name(value)], [name]))

    def _add_node(self, graph: GraphProto, node: Node[Op]) -> None:
        op, outputs = node.op, [self._written[value] for value in node.outputs]
        if is_a(op, Spatial) and op.channels_last:
            raise UnsupportedError(f"{node} has its channels last, and its rank is needed to transpose it")
        inputs = ["" if value is None else self._name(value) for value in node.inputs]
        own, schema = own_inputs(node), schema_of(onnx_name(op), self._opset)
        assert schema is not None
        inputs += [""] * (schema.min_inputs - len(inputs))
        count = 3 if _needs_three_outputs(node) else schema.min_outputs
        outputs += [self._tensor_names.new("unused") for _ in range(count - len(outputs))]
        written = graph.node.add(op_type=onnx_name(op), input=inputs[:own], output=outputs)
        written.name = self._node_names.new(node.name or op.name)
        for name, value in attributes_of(node).items():
            if isinstance(value, Program):
                value = self._body(name, value, captured=inputs[own:])
            written.attribute.append(_attribute(name, value, schema.attributes[name]))

    def _body(self, name: str, body: Program, captured: Sequence[str]) -> GraphProto:
        """ONNX's subgraphs read what they capture by its outer name."""
        own = body.inputs[: len(body.inputs) - len(captured)]
        graph = GraphProto(name=name)
        graph.input.extend(self._inner_declaration(value, f"{name}_input") for value in own)
        graph.output.extend(self._inner_declaration(value, f"{name}_output") for value in body.outputs)
        outer = dict(self._written)
        inputs = [*(it.name for it in graph.input), *captured]
        self.add_nodes(graph, body, inputs, [it.name for it in graph.output])
        self._written.update(outer)
        return graph

    def _inner_declaration(self, value: Value, name: str) -> ValueInfoProto:
        """The name of a size holds for one turn only, so it is left out."""
        shape = value.type.shape and tuple(dim if isinstance(dim, int) else None for dim in value.shape)
        return _declaration(self._tensor_names.new(value.name or name), value.dtype, shape)

    def _name(self, value: Value) -> str:
        """A constant is written when it is first read.

        Equal ones stay apart, since ONNX Runtime fails to convert weights that share a zero point.
        """
        if value not in self._written:
            self._written[value] = name = self._tensor_names.new(value.name or "constant")
            self._main.initializer.append(numpy_helper.from_array(value.array(), name))
        return self._written[value]


def _only_relabels(node: Node[Op]) -> bool:
    """Such a node changes only what Lanewise knows of a tensor, and leaves nothing in the file."""
    return is_a(node, ops.Reinterpret, ops.Checked)


def _needs_three_outputs(node: Node[Op]) -> bool:
    """ONNX gives a running mean only with its variance, and cached keys only with their values."""
    return is_a(node, ops.TrainingBatchNormalization) or (is_a(node, ops.Attention) and len(node.outputs) > 1)


def _origin(value: Value, program: Program) -> Value:
    while (node := program.producers.get(value)) and _only_relabels(node):
        value = node.inputs[0]
    return value


def _attribute(name: str, value: object, kind: defs.OpSchema.AttrType) -> AttributeProto:
    """Python lets a whole number stand for a float and the reverse, and ONNX does not."""
    kinds = defs.OpSchema.AttrType
    if isinstance(value, np.dtype):
        value = code_of(value)
    elif isinstance(value, np.ndarray):
        value = numpy_helper.from_array(value)
    elif kind in (kinds.FLOAT, kinds.FLOATS):
        value = np.asarray(value, np.float64).tolist()
    elif kind in (kinds.INT, kinds.INTS):
        value = np.asarray(value, np.int64).tolist()
    # An empty list, such as the shape of a scalar, does not show its kind.
    return helper.make_attribute(name, value, attr_type=AttributeProto.INTS if kind == kinds.INTS else None)


def _declaration(name: str, dtype: DType, shape: Shape | None) -> ValueInfoProto:
    dims = shape and [int(dim) if isinstance(dim, int) else dim for dim in shape]
    return helper.make_tensor_value_info(name, code_of(dtype), dims)
