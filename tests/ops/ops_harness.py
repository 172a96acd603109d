"""Runs one operator on the reference backend, or on ONNX Runtime."""

import dataclasses

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from lanewise.plugin import Builder, TensorType, Value
from lanewise_ref import lanewise_create_kernel

_ONNX_NAMES = {"trans_a": "transA", "trans_b": "transB"}


def constants(arrays):
    return [None if array is None else Value.of(array) for array in arrays]


def variable(dtype, *shape):
    return Value(TensorType(np.dtype(dtype), shape))


def run_nodes(nodes, outputs, known=()):
    known = dict(known)

    def read(value):
        return value and (known[value] if value in known else value.array())

    for node in nodes:
        results = lanewise_create_kernel(node).compute(list(map(read, node.inputs)))
        for value, result in zip(node.outputs, results, strict=True):
            assert result.ndim == value.rank, node
            assert all(dim in (None, size) for dim, size in zip(value.shape, result.shape, strict=True)), node
            known[value] = result
    return list(map(read, outputs))


def run(op, *arrays):
    """Every output. Each is checked against the shape that the operator's rule gives."""
    builder = Builder()
    outputs = builder.add_all(op, constants(arrays))
    return run_nodes(builder.nodes, outputs)


def run_onnxruntime(op, arrays, count, opset=25):
    schema = onnx.defs.get_schema(op.name, opset)
    attributes = {}
    for field in dataclasses.fields(op):
        value, name = getattr(op, field.name), _ONNX_NAMES.get(field.name, field.name)
        if isinstance(value, np.dtype) and name in schema.attributes:
            attributes[name] = helper.np_dtype_to_tensor_dtype(value)
        elif value != field.default or (name in schema.attributes and schema.attributes[name].required):
            attributes[name] = value
    feeds = {f"in{at}": array for at, array in enumerate(arrays) if array is not None}
    names = ["" if array is None else f"in{at}" for at, array in enumerate(arrays)]
    while names and not names[-1]:
        names.pop()
    outputs = [f"out{at}" for at in range(count)]
    graph = helper.make_graph(
        [helper.make_node(op.name, names, outputs, **attributes)],
        op.name,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def assert_same(actual, expected, tolerance=2e-5):
    """Integers are equal. Floats are within `tolerance`, which covers the order of a short float32 sum."""
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if ours.dtype.kind in "iub":
            np.testing.assert_array_equal(ours, theirs)
        else:
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), tolerance, tolerance)
