"""What it means for a real model to agree with its oracle."""

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType

ESPRESSO = 967


def onnx_runtime(path, feed, entries=None):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    for entry in (entries or {}).items():
        options.add_session_config_entry(*entry)
    return onnxruntime.InferenceSession(path, options).run(None, feed)


def litert(path, reference=False):
    """A function from a model's one input to its outputs."""
    resolver = OpResolverType.BUILTIN_REF if reference else OpResolverType.AUTO
    interpreter = Interpreter(str(path), experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()

    def run(x):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]

    return run


def assert_floats_agree(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3 * np.abs(theirs).max() + 1e-5)


def cosine(a, b):
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


def heavy_nodes_on_ref(model):
    heavy = ("Conv", "MatMul", "Gemm", "Attention", "LSTM")
    return [
        it.name for it in model.explain().nodes if it.backend == "ref" and any(op in it.op for op in heavy)
    ]
