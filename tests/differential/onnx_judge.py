"""ONNX Runtime as a second oracle, which shares no code with the reference backend."""

import contextlib
import functools
import operator

import numpy as np
import onnxruntime
from onnx import defs
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

import lanewise_onnx
from lanewise import UnsupportedError
from lanewise.plugin import Builder, Value, is_a, rewrite, rule
from lanewise.plugin import operators as ops
from lanewise.testing._reference import network_of

_PARTIAL_FUNCTIONS = (
    ops.Acos, ops.Acosh, ops.Asin, ops.Atanh, ops.Div, ops.Log, ops.Log1p, ops.Mod, ops.Pow, ops.ReduceLogSum,
    ops.Sqrt,
)  # fmt: skip
_FOLLOW_IEEE = (*_PARTIAL_FUNCTIONS, ops.Arithmetic, ops.Neg, ops.MatMul, ops.Softmax, ops.Where, ops.IsNaN)
_ONLY_COPY = (ops.Concat, ops.Split, ops.Slice, ops.Transpose, ops.Reshape)
_LACKS_THE_TYPE = (runtime.NotImplemented, runtime.InvalidGraph)
_REFUSALS = (*_LACKS_THE_TYPE, runtime.Fail, runtime.InvalidArgument, runtime.RuntimeException)
_OLDEST_OPSET = 21
_GRAPHS_OPSET = 24  # It has Attention and the like, which ONNX Runtime then runs with kernels of its own.


def to_onnx(program, opset=_GRAPHS_OPSET):
    return lanewise_onnx.export(network_of(program), opset=opset)


def with_unsigned_factors(program):
    """Without VNNI, ONNX Runtime saturates where uint8 multiplies int8. Two uint8 give the same products."""
    return rewrite(program, [_shift_signed_factor], sweeps=1)


@rule(ops.ConvInteger, ops.MatMulInteger, ops.QLinearConv, ops.QLinearMatMul)
def _shift_signed_factor(node, graph):
    # The position of each factor, and of its zero point.
    factors = ((0, 2), (3, 5)) if is_a(node, ops.QLinearConv, ops.QLinearMatMul) else ((0, 2), (1, 3))
    signed = [at for at in factors if node.inputs[at[0]].dtype == np.int8]
    if len(signed) != 1:
        return None
    inputs = [*node.inputs, None, None]
    for at in signed[0]:
        wide = graph.add(ops.Cast(np.dtype(np.int32)), inputs[at] or Value.of(0, np.int8))
        inputs[at] = graph.add(
            ops.Cast(np.dtype(np.uint8)), graph.add(ops.Add(), wide, Value.of(128, np.int32))
        )
    return graph.add(node.op, *inputs)


def _run(file, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(file, options).run(None, feeds)


def verdict(graph, file, feeds):
    """ONNX Runtime's outputs, or None where it has no authority or refuses, mostly for a type it lacks."""
    trial = graph.trial
    if any(_is_left_open(node, trial) or _departs(node, trial.array) for node in graph.program.nodes):
        return None
    with contextlib.suppress(*_REFUSALS):
        return _run(file, feeds)


@functools.cache
def _newest_kernels():
    kernels = (it for it in runtime.get_all_opkernel_def() if not it.domain)
    return dict(sorted((it.op_name, it.version_range[0]) for it in kernels))


def opset_for(op_type):
    """The opset in which ONNX Runtime runs an operator, by a kernel or by ONNX's function, or None."""
    if not defs.has(op_type.name) or (schema := defs.get_schema(op_type.name)).deprecated:
        return None
    has_function = schema.has_function or schema.has_context_dependent_function
    version = _newest_kernels().get(op_type.name, schema.since_version if has_function else None)
    return max(version, _OLDEST_OPSET) if version and version <= max(_newest_kernels().values()) else None


def run_operator(op, inputs, count=None):
    """The outputs of `op` on constants. None where ONNX Runtime lacks a type or an attribute, or departs."""
    builder = Builder()
    program = builder.program([], builder.add_all(op, inputs, count=count))
    (node,) = program.nodes
    if _is_unimplemented(node) or _departs(node, Value.array):
        return None
    with contextlib.suppress(UnsupportedError, *_LACKS_THE_TYPE):
        return _run(to_onnx(with_unsigned_factors(program), opset_for(type(op))), {})


def second_opinion(file, feeds):
    """The outputs of ONNX's own slow evaluator, which settles a dispute. None if it cannot run the file."""
    with contextlib.suppress(Exception), np.errstate(all="ignore"):
        return ReferenceEvaluator(file).run(None, feeds)


def _is_left_open(node, trial):
    """ONNX says little of NaN, empty tensors and division by zero, and ONNX Runtime traps on the last."""
    if is_a(node, ops.Div, ops.Mod) and node.output.dtype.kind in "iu":
        return True
    if is_a(node, *_PARTIAL_FUNCTIONS) and node.output.quantization:  # Its integers would hide a NaN.
        return True
    arrays = map(trial.array, (*node.present_inputs, *node.outputs))
    return not is_a(node, *_ONLY_COPY) and not all(
        array.size and (is_a(node, *_FOLLOW_IEEE) or np.isfinite(array).all()) for array in arrays
    )


def _is_unimplemented(node):
    """Whether ONNX Runtime is known to fail on a valid node, for another reason than a kernel's type."""
    op, x = node.op, node.inputs[0]
    if is_a(op, ops.Attention) and (mask := node.input(3)):  # A mask must span the queries and the keys.
        return mask.shape[-2:] != (
            x.shape[-2],
            sum(k.shape[-2] for k in (node.inputs[1], node.input(4)) if k),
        )
    return (
        (is_a(op, ops.Cast) and op != ops.Cast(op.to))
        or (is_a(op, ops.ConvTranspose, ops.Pad) and 0 in node.output.shape)
        or (is_a(op, ops.Pad) and op.mode == "reflect" and _reflects_too_far(node))
        or (
            is_a(op, ops.QuantizeLinear, ops.DequantizeLinear)
            and op.block_size
            and node.inputs[1].sizes == (1,)
        )
        or (is_a(op, ops.Recurrent) and (op.layout == 1 or x.dtype == np.float64))
        or (is_a(op, ops.Resize) and op.mode == "cubic" and x.rank != 4)
        or (is_a(op, ops.Scatter) and x.dtype == bool)
    )


def _reflects_too_far(pad):
    pairs = zip(pad.inputs[0].sizes, pad.op.widths(*pad.inputs), strict=True)
    return any(max(widths) >= size + min(*widths, 0) for size, widths in pairs)


def _departs(node, array_of):
    """Whether ONNX Runtime is known to answer otherwise than Lanewise means to."""
    op, x = node.op, node.inputs[0]
    if is_a(op, ops.Div, ops.Mod):  # It traps on an integer division by zero.
        return x.real_dtype.kind in "iu" and not array_of(node.inputs[1]).all()
    if is_a(op, ops.Sliding):  # It crops where a window is shorter than its stride. TensorFlow does not.
        return op.auto_pad.startswith("SAME") and any(map(operator.lt, op.kernel_shape, op.strides))
    if is_a(op, ops.Attention) and op.qk_matmul_output_mode == 2:  # Its masked scores are finite.
        return True
    if is_a(op, ops.Attention):  # It lets a single query after a past attend every key.
        return op.is_causal and node.input(4) is not None and x.shape[-2] == 1 < node.inputs[1].shape[-2]
    if is_a(op, ops.Resize) and op.coordinate_transformation_mode == "tf_crop_and_resize":
        # It ignores the region along an axis that keeps its size.
        return any(x.shape[axis] == node.output.shape[axis] for axis in op.taps(*node.inputs))
    if is_a(op, ops.Resize) and op.coordinate_transformation_mode == "half_pixel_symmetric":
        return op.mode == "nearest"  # Its whole coordinates come out just below.
    if is_a(op, ops.DFT):  # It cuts and pads half a spectrum unlike NumPy and PyTorch.
        return op.inverse and op.onesided and node.input(1) is not None
    return is_a(op, ops.HammingWindow)  # It takes 25/46 for alpha, where the textbooks have 0.54.
