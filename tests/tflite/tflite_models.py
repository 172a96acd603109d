"""Writes small TFLite files with LiteRT's own schema classes, and runs them on its reference kernels."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import lanewise as lw
import lanewise_tflite

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def integers(*shape, dtype=np.int8, low=None, high=None, seed=0):
    low, high = np.iinfo(dtype).min if low is None else low, np.iinfo(dtype).max if high is None else high
    return np.random.default_rng([seed, *shape]).integers(low, high, shape, dtype, endpoint=True)


def int32(values):
    return np.array(values, np.int32)


def options(kind, **fields):
    return getattr(schema, f"{kind}OptionsT")(**fields)


class Net:
    """A subgraph that is being written. Tensors are indices, and `q` is (scales, zero points[, axis])."""

    def __init__(self, parent=None):
        self.model = (
            parent.model if parent else schema.ModelT(3, [], [], buffers=[schema.BufferT()], signatureDefs=[])
        )
        self.graph = schema.SubGraphT([], [], [], [])
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)
        self.feed = {}

    def tensor(self, dtype, shape=(), q=None, **fields):
        code = getattr(schema.TensorType, dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper())
        tensor = schema.TensorT(list(shape), code, name=f"t{len(self.graph.tensors)}", **fields)
        if q:
            tensor.quantization = parameters = schema.QuantizationParametersT(scale=np.ravel(q[0]).tolist())
            parameters.zeroPoint = np.broadcast_to(q[1], len(parameters.scale)).tolist()
            parameters.quantizedDimension = q[2] if len(q) > 2 else 0
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, array, q=None, free=()):
        """`free` lists the axes whose sizes the file leaves open."""
        signature = [-1 if axis in free else size for axis, size in enumerate(array.shape)] if free else None
        index = self.tensor(array.dtype, array.shape, q, shapeSignature=signature)
        self.graph.inputs.append(index)
        self.feed[f"t{index}"] = array
        return index

    def constant(self, array, q=None, **fields):
        self.model.buffers.append(schema.BufferT(np.frombuffer(array.tobytes(), np.uint8)))
        fields = {"dtype": array.dtype, "shape": array.shape, "buffer": len(self.model.buffers) - 1} | fields
        return self.tensor(q=q, **fields)

    def op(self, name, inputs, table=None, *, dtype=None, q=None, shape=(), count=1):
        """Arrays become constants. `dtype` may list one for each output, or is the first input's."""
        inputs = [
            -1 if x is None else x if isinstance(x, int) else self.constant(np.asarray(x)) for x in inputs
        ]
        dtypes = dtype if isinstance(dtype, list) else [dtype or np.float32] * count
        outputs = [self.tensor(each, shape, q) for each in dtypes]
        for index in outputs if dtype is None else ():
            first, tensor = self.graph.tensors[inputs[0]], self.graph.tensors[index]
            tensor.type, tensor.quantization = first.type, tensor.quantization or first.quantization
        number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        operator = schema.OperatorT(len(self.model.operatorCodes), inputs, outputs)
        code = schema.OperatorCodeT(
            min(number, 127), builtinCode=number, version=2 if name == "BROADCAST_TO" else 1
        )
        if number == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = name, list(table or b"")
        elif table and hasattr(schema.BuiltinOptions, kind := type(table).__name__[:-1]):
            operator.builtinOptionsType, operator.builtinOptions = getattr(schema.BuiltinOptions, kind), table
        elif table:
            operator.builtinOptions2Type, operator.builtinOptions2 = (
                getattr(schema.BuiltinOptions2, kind),
                table,
            )
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return outputs[0] if len(outputs) == 1 else outputs

    def returns(self, *outputs):
        self.graph.outputs = np.hstack(outputs).tolist()
        return self

    def sign(self, key, inputs, outputs):
        maps = ([schema.TensorMapT(*entry) for entry in indices.items()] for indices in (inputs, outputs))
        self.model.signatureDefs.append(schema.SignatureDefT(*maps, key, self.index))

    def save(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def reference(**source):
    interpreter = Interpreter(**source, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    return interpreter


def invoke(interpreter, inputs):
    """Works on LiteRT's interpreters and on ours."""
    pairs = list(zip(interpreter.get_input_details(), inputs, strict=True))
    if resized := [(details, array) for details, array in pairs if tuple(details["shape"]) != array.shape]:
        for details, array in resized:
            interpreter.resize_tensor_input(details["index"], array.shape)
        interpreter.allocate_tensors()
    for details, array in pairs:
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def assert_close(actual, expected, quantized=False, steps=1):
    """Floats to rounding error; quantised integers within `steps`, mostly equal; other integers exactly."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max(initial=0))
    elif quantized:
        errors = np.abs(actual.astype(int) - expected)
        assert errors.max() <= steps and np.mean(errors > 0) <= 0.3
    else:
        np.testing.assert_array_equal(actual, expected)


def assert_agrees(net, feed=None, steps=1):
    """With LiteRT, on the reference backend and on the default ones."""
    content, feed = net.save(), feed or net.feed
    expected = invoke(reference(model_content=content), list(feed.values()))
    for backends in (["ref"], None):
        model = lw.compile(content, backends=backends)
        outputs = list(model.run(feed).values())
        for index, wanted in enumerate(expected):
            assert_close(outputs[index], wanted, model.outputs[index].quantization is not None, steps)


def assert_streams_agree(net, runs=3):
    """State is carried from one run to the next, and the first run needs none."""
    content = net.save()
    ours, theirs = lanewise_tflite.Interpreter(model_content=content), reference(model_content=content)
    for run in range(runs):
        inputs = [floats(*array.shape, seed=run) for array in net.feed.values()]
        expected = invoke(theirs, inputs)
        for actual, wanted in zip(invoke(ours, inputs), expected, strict=True):
            assert_close(actual, wanted)
        if run == 0:
            assert_close(lw.compile(content, backends=["ref"])(*inputs)[0], expected[0])
