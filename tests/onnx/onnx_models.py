"""Writes small ONNX models, and runs them on ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import lanewise as lw


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def node(op_type, inputs, outputs="y", **attributes):
    """Names are separated by spaces, and "-" is an absent one."""
    inputs, outputs = ([name.strip("-") for name in names.split()] for names in (inputs, outputs))
    domain, _, op_type = op_type.rpartition(".")
    return helper.make_node(op_type, inputs, outputs, domain=domain, **attributes)


def typed(name, example):
    """`example` is an array, or a dtype and a shape."""
    dtype, shape = example if isinstance(example, tuple) else (example.dtype, example.shape)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def graph(nodes, inputs=None, outputs="y", **constants):
    initializers = [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()]
    inputs = [typed(*item) for item in (inputs or {}).items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in outputs.split()]
    return helper.make_graph(nodes, "test", inputs, outputs, initializers)


def model(graph, opset=21, functions=()):
    opsets = [helper.make_opsetid(*entry) for entry in {"": opset, "com.microsoft": 1, "local": 1}.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10, functions=functions)


def save(*arguments, **keywords):
    return model(*arguments, **keywords).SerializeToString()


def session(source, optimize=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(source, options)


def assert_close(actual, expected):
    """Floats to rounding error, 8-bit integers to one step on few elements, and the rest exactly."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max(initial=0))
    elif expected.dtype in (np.int8, np.uint8):
        errors = np.abs(actual.astype(int) - expected)
        assert errors.max() <= 1 and np.mean(errors > 0) <= 0.3
    else:
        np.testing.assert_array_equal(actual, expected)


def assert_agrees(content, *feeds):
    """With ONNX Runtime, on the reference backend and on the default ones."""
    oracle = session(content, optimize=False)
    for backends in (["ref"], None):
        compiled = lw.compile(content, backends=backends)
        for feed in feeds:
            for actual, expected in zip(compiled.run(feed).values(), oracle.run(None, feed), strict=True):
                assert_close(actual, expected)
