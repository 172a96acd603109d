"""Protobuf lets a field occur many times. Such a file must mean what the `onnx` package reads in it."""

import random

import numpy as np
import onnx
import pytest
from google.protobuf.descriptor import FieldDescriptor
from onnx import helper
from onnx_models import floats, graph, model, node

import lanewise as lw


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def delimited(number, *contents):
    data = b"".join(it if isinstance(it, bytes) else it.SerializeToString() for it in contents)
    return varint(number << 3 | 2) + varint(len(data)) + data


def scattered(message, choice):
    """The fields of `message`, written with each freedom that the format gives."""
    fields = []
    for field, value in message.ListFields():
        number, is_list = (
            field.number,
            not isinstance(value, int | float | str | bytes) and hasattr(value, "extend"),
        )
        if field.type == FieldDescriptor.TYPE_MESSAGE and is_list:
            fields += [delimited(number, *scattered(each, choice)) for each in value]
        elif field.type == FieldDescriptor.TYPE_MESSAGE:
            inner = scattered(value, choice)
            cut = choice.randint(0, len(inner))
            fields += [delimited(number, *inner[:cut]), delimited(number, *inner[cut:])]
        elif field.type == FieldDescriptor.TYPE_INT64 and is_list:
            fields += [
                choice.choice([delimited(number, varint(it)), varint(number << 3) + varint(it)])
                for it in value
            ]
        else:
            if isinstance(value, int | str | bytes):  # The later value replaces this one.
                stale = 1 if isinstance(value, int) else value + value
                fields.append(type(message)(**{field.name: stale}).SerializeToString())
            fields.append(type(message)(**{field.name: value}).SerializeToString())
    return fields


@pytest.mark.parametrize("seed", range(20))
def test_a_model_whose_messages_are_all_written_in_pieces(seed):
    branch = graph([node("Neg", "t", "n"), node("Mul", "n w", "z")], outputs="z", w=floats(4, 2, 3))
    nodes = [
        node("Transpose", "x", "t", perm=[2, 0, 1]),
        node("If", "c", "i", then_branch=branch, else_branch=branch),
        node("Constant", "", "s", value=helper.make_tensor("s", onnx.TensorProto.INT64, [3], [3, -1, 2])),
        node("Reshape", "i s"),
    ]
    plain = model(graph(nodes, {"x": ("float32", ["n", 3, 4]), "c": ("bool", [])}))
    content = b"".join(scattered(plain, random.Random(seed)))
    assert onnx.load_from_string(content) == plain
    ours, x = lw.compile(content), floats(2, 3, 4)
    assert [info.shape for info in ours.inputs] == [("n", 3, 4), ()]
    np.testing.assert_array_equal(ours(x, True), (-x.transpose(2, 0, 1) * floats(4, 2, 3)).reshape(3, 4, 2))


def test_two_files_joined_are_one_model():
    first = model(graph([node("Relu", "x", "r")], {"x": floats(3)}, "r"))
    content = first.SerializeToString() + model(graph([node("Neg", "r")])).SerializeToString()
    assert [it.name for it in onnx.load_from_string(content).graph.output] == ["r", "y"]
    results = lw.compile(content).run({"x": np.float32([-1, 2, 3])})
    assert {name: array.tolist() for name, array in results.items()} == {"r": [0, 2, 3], "y": [0, -2, -3]}


def with_input_type(*pieces):
    """A model whose input's type is written as `pieces`, and the type that `onnx` reads there."""
    declared = delimited(11, onnx.ValueInfoProto(name="x"), *(delimited(2, piece) for piece in pieces))
    content = model(graph([node("Relu", "x")])).SerializeToString() + delimited(7, declared)
    return content, onnx.load_from_string(content).graph.input[0].type


def tensor(*shape):
    return helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape)


SEQUENCE, OPTIONAL = helper.make_sequence_type_proto(tensor(9)), helper.make_optional_type_proto(tensor(9))
SIZE, NAME = onnx.TensorShapeProto.Dimension(dim_value=5), onnx.TensorShapeProto.Dimension(dim_param="n")


def one_axis(*members):
    return tensor().SerializeToString() + delimited(1, delimited(2, delimited(1, *members)))


@pytest.mark.parametrize(
    ("pieces", "shape"),
    [
        ([tensor(2), tensor(3)], (2, 3)),
        ([SEQUENCE, tensor(3)], (3,)),
        ([tensor(2), SEQUENCE, tensor(3), tensor(4)], (3, 4)),
        ([one_axis(SIZE, NAME)], ("n",)),
        ([one_axis(NAME, SIZE)], (5,)),
        ([one_axis(NAME, SIZE, NAME)], ("n",)),
    ],
)
def test_the_last_member_of_a_oneof_wins(pieces, shape):
    content, type = with_input_type(*pieces)
    assert tuple(dim.dim_param or dim.dim_value for dim in type.tensor_type.shape.dim) == shape
    assert lw.load(content).inputs[0].shape == shape


def test_a_tensor_type_that_is_replaced_is_gone():
    content, type = with_input_type(SEQUENCE, tensor(2), OPTIONAL)
    assert type.WhichOneof("value") == "optional_type"
    assert lw.load(content).inputs[0].shape == (9,)
