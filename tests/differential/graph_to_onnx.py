"""Writes a program as ONNX: quantised types as QDQ pairs, and channels-last operators between Transposes."""

import dataclasses

import numpy as np
from onnx import TensorProto, defs, helper, numpy_helper

from lanewise.plugin import Spatial, is_a
from lanewise.plugin import operators as ops

OPSET = 24
_ATTRIBUTE_NAMES = {"trans_a": "transA", "trans_b": "transB"}
# Where each operator on integers takes its two factors, each with its zero point.
_FACTORS = {
    **dict.fromkeys((ops.ConvInteger, ops.MatMulInteger), ((0, 2), (1, 3))),
    **dict.fromkeys((ops.QLinearConv, ops.QLinearMatMul), ((0, 2), (3, 5))),
}


class NotInOnnx(Exception):
    """The program uses one of Lanewise's own operators or attributes."""


class _Writer:
    def __init__(self, program, unsigned_factors, opset):
        self.unsigned_factors, self.opset = unsigned_factors, opset
        self.names = {value: f"x{index}" for index, value in enumerate(program.inputs)}
        self.nodes, self.constants = [], []

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, op_type, inputs, count=1, **attributes):
        outputs = [f"t{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(op_type, inputs, outputs, **attributes))
        return outputs

    def stored(self, value):
        if value not in self.names:
            self.names[value] = self.constant(value.array())
        return self.names[value]

    def linear(self, op_type, name, element):
        if element is None:
            return name
        scale, zero_point = np.float32(element.scale), np.array(element.zero_point, element.storage)
        parameters = [self.constant(scale), self.constant(zero_point)]
        return self.add(op_type, [name, *parameters], axis=element.axis)[0]

    def unsigned(self, name):
        (wide,) = self.add("Cast", [name], to=TensorProto.INT32)
        (shifted,) = self.add("Add", [wide, self.constant(np.int32(128))])
        return self.add("Cast", [shifted], to=TensorProto.UINT8)[0]

    def write(self, node):
        op = node.op
        inputs = [
            self.linear("DequantizeLinear", self.stored(v), v.quantization) if v else "" for v in node.inputs
        ]
        if self.unsigned_factors:
            for at in _signed_factor(node):
                inputs += [""] * (at + 1 - len(inputs))
                inputs[at] = self.unsigned(inputs[at] or self.constant(np.int8(0)))
        if is_a(op, ops.Quantize, ops.Dequantize):
            outputs = inputs
        elif is_a(op, Spatial) and op.channels_last:
            rank = node.inputs[0].rank
            inputs[:1] = self.add("Transpose", inputs[:1], perm=[0, rank - 1, *range(1, rank - 1)])
            outputs = self.add(op.full_name, inputs, **_attributes(op, self.opset))
            outputs = self.add("Transpose", outputs, perm=[0, *range(2, rank), 1])
        else:
            outputs = self.add(op.full_name, inputs, len(node.outputs), **_attributes(op, self.opset))
        for value, name in zip(node.outputs, outputs, strict=True):
            self.names[value] = self.linear("QuantizeLinear", name, value.quantization)


def _signed_factor(node):
    """The positions of the int8 factor and its zero point, if `node` multiplies one by a uint8 factor."""
    signed = [at for at in _FACTORS.get(type(node.op), ()) if node.inputs[at[0]].dtype == np.int8]
    return signed[0] if len(signed) == 1 else ()


def _attributes(op, opset):
    if not defs.has(op.full_name, opset):
        raise NotInOnnx(op.full_name)
    if is_a(op, ops.ConstantOfShape):
        return {"value": numpy_helper.from_array(np.full(1, op.value, op.dtype))}
    known, attributes = defs.get_schema(op.full_name, opset).attributes, {}
    for field in dataclasses.fields(op):
        name, value = _ATTRIBUTE_NAMES.get(field.name, field.name), getattr(op, field.name)
        is_default = type(value) is type(field.default) and value == field.default
        if name == "channels_last" or is_default:
            continue
        if name not in known:
            raise NotInOnnx(name)
        attributes[name] = helper.np_dtype_to_tensor_dtype(value) if isinstance(value, np.dtype) else value
    return attributes


def to_onnx(program, unsigned_factors=False, opset=OPSET):
    """The file's bytes. Its inputs are x0, x1, ... and its outputs y0, y1, ...

    `unsigned_factors` writes a multiplication of uint8 and int8 as the equal one of two uint8 factors.
    Without VNNI, ONNX Runtime saturates where their signs differ.
    """
    writer = _Writer(program, unsigned_factors, opset)
    for node in program.nodes:
        writer.write(node)
    for index, value in enumerate(program.outputs):
        writer.nodes.append(helper.make_node("Identity", [writer.stored(value)], [f"y{index}"]))
    inputs, outputs = (
        [
            helper.make_tensor_value_info(
                f"{letter}{i}", helper.np_dtype_to_tensor_dtype(v.dtype), v.type.shape
            )
            for i, v in enumerate(values)
        ]
        for letter, values in (("x", program.inputs), ("y", program.outputs))
    )
    graph = helper.make_graph(writer.nodes, "random", inputs, outputs, writer.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=11)
    return model.SerializeToString()
