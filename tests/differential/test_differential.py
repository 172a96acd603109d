"""Random graphs give the same answers on every backend, instruction set and mix, and on ONNX Runtime.

The run is seeded and short. `make fuzz` sets LANEWISE_FUZZ_GRAPHS for a long one, with a new seed each time.
"""

import operator
import os
import pickle
import zlib
from unittest import mock

import numpy as np
import onnxruntime
import pytest
from graph_to_onnx import NotInOnnx, to_onnx
from hypothesis import HealthCheck, assume, given, note, settings
from hypothesis import strategies as st
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors
from random_graphs import RandomGraph, distance, seeded_spec, specs
from tests.neon.neon_harness import fenced

import lanewise as lw
from lanewise._backends import Backend
from lanewise._model.compile import compile_unoptimized
from lanewise.plugin import Builder, Value
from lanewise.testing._reference import network_of
from lanewise_neon.device import instruction_sets

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")

_LONG_RUN = int(os.environ.get("LANEWISE_FUZZ_GRAPHS", 0))
_PARTIAL_FUNCTIONS = (
    "Acos",
    "Acosh",
    "Asin",
    "Atanh",
    "Div",
    "Log",
    "Log1p",
    "Mod",
    "Pow",
    "ReduceLogSum",
    "Sqrt",
)


def fuzz(share, *others):
    """Runs a test on `share` of the run's graphs, each with arguments drawn from `others`."""
    count = max(1, round(share * (_LONG_RUN or 400)))
    # What Hypothesis draws changes with its version, so the short run picks from a list that does not.
    cases = specs if _LONG_RUN else st.sampled_from([seeded_spec(f"{share} {at}") for at in range(count)])
    configure = settings(
        max_examples=count,
        derandomize=not _LONG_RUN,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: configure(given(cases, *others)(test))


def network_for(graph):
    if not graph.spec.symbolic:
        return network_of(graph.program)
    inputs = [
        Value(x.type._replace(shape=tuple(_dim(graph, x, axis) for axis in range(x.rank))))
        for x in graph.inputs
    ]
    builder = Builder()
    return network_of(builder.program(inputs, builder.inline(graph.program, inputs)))


def _dim(graph, x, axis):
    """Names are only labels, so the same one may stand for different sizes."""
    return (x.sizes[axis], "n", None)[zlib.crc32(f"{graph.spec.seed} {x.sizes} {axis}".encode()) % 3]


def feeds_for(graph):
    """Each input ends at an unmapped page, and is read-only."""
    feeds = {}
    for index, value in enumerate(graph.inputs):
        feeds[f"x{index}"] = array = fenced(value.sizes, value.dtype)
        array[...] = graph.arrays[value]
        array.flags.writeable = False
    return feeds


def check(graph, label, results, exact_sums=True):
    for index, (value, actual) in enumerate(zip(graph.outputs, results, strict=True)):
        expected, tolerance = graph.arrays[value], graph.tolerance(value, exact_sums)
        error = distance(actual, expected)
        assert actual.dtype == expected.dtype, f"{label}: output {index} is {actual.dtype}"
        assert error <= tolerance, (
            f"{label}: output {index} is off by {error:.3g}; {tolerance:.3g} is allowed"
        )


def check_model(graph, label, model, exact_sums=True):
    feeds = feeds_for(graph)
    for _ in range(2):  # The second run has the first one's leavings in its arena.
        check(graph, label, model.run(feeds).values(), exact_sums)
    for name, value in zip(feeds, graph.inputs, strict=True):
        assert feeds[name].tobytes() == graph.arrays[value].tobytes(), f"{label} wrote to an input"


def picky(seed):
    """Has each backend but the reference refuse a random third of the nodes, which forces crossings."""
    honest = Backend.refusal

    def refusal(backend, node):
        refuses = backend.id != "ref" and zlib.crc32(f"{seed} {backend.id} {node.name}".encode()) % 3 == 0
        return "picked at random" if refuses else honest(backend, node)

    return mock.patch.object(Backend, "refusal", refusal)


def build(spec):
    graph = RandomGraph(spec)
    assume(graph.nodes)
    note(str(graph))
    return graph


def check_on_the_cpu(graph, threads):
    network = network_for(graph)
    check_model(graph, "ref, unoptimised", compile_unoptimized(network))
    for isa in instruction_sets():
        with mock.patch.dict(os.environ, LANEWISE_ISA=isa):
            check_model(graph, isa, model := lw.compile(network, backends=["neon", "ref"], threads=threads))
    check_model(graph, "saved and opened", pickle.loads(pickle.dumps(model)))
    with picky(graph.spec.seed):
        check_model(
            graph, "neon and ref, mixed", lw.compile(network, backends=["neon", "ref"], threads=threads)
        )


def has_negative_same_padding(node):
    """ONNX Runtime crops where a window is shorter than its stride. We pad by nothing, as TensorFlow does."""
    is_same = getattr(node.op, "auto_pad", "").startswith("SAME")
    return is_same and any(map(operator.lt, node.op.kernel_shape, node.op.strides))


def check_through_onnx(graph):
    """Returns whether ONNX Runtime could judge the graph."""
    try:
        file = to_onnx(graph.program)
    except NotInOnnx:
        return False
    check_model(graph, "imported from ONNX", lw.compile(file, backends=["neon", "ref"]), exact_sums=False)
    # ONNX leaves much open about NaN, empty tensors and division by zero, and ONNX Runtime traps on the last.
    arrays = [graph.arrays[v] for node in graph.nodes for v in (*node.present_inputs, *node.outputs)]
    divides = any(n.op.name in ("Div", "Mod") and n.output.dtype.kind in "iu" for n in graph.nodes)
    # Nor does it say what a quantised NaN is, which the integers here would hide.
    hides_nan = any(n.op.name in _PARTIAL_FUNCTIONS and n.output.quantization for n in graph.nodes)
    is_short = any(map(has_negative_same_padding, graph.nodes))
    if (
        divides
        or hides_nan
        or is_short
        or not all(array.size and np.isfinite(array).all() for array in arrays)
    ):
        return False
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        results = onnxruntime.InferenceSession(file, options).run(None, feeds_for(graph))
    except (ort_errors.NotImplemented, ort_errors.InvalidGraph):  # Mostly a type that it lacks.
        return False
    except ort_errors.Fail as error:
        # Some modes, and broadcast masks.
        if "only support" in str(error) or "attention_helper" in str(error):
            return False
        raise
    check(graph, "ONNX Runtime", results, exact_sums=False)
    return True


def check_with_opencl(graph, backends):
    network = network_for(graph)
    check_model(graph, "cl", lw.compile(network, backends=["cl", "ref"]))
    with picky(graph.spec.seed):
        check_model(graph, f"{backends}, mixed", lw.compile(network, backends=[*backends, "ref"]))


@fuzz(0.7, st.sampled_from([1, 2]))
def test_the_native_backend_agrees_with_the_reference(spec, threads):
    check_on_the_cpu(build(spec), threads)


@fuzz(0.27)
def test_the_reference_and_the_importer_agree_with_onnx_runtime(spec):
    assume(check_through_onnx(build(spec)))


@pytest.mark.opencl
@fuzz(0.03, st.permutations(["cl", "neon"]))  # Building programs takes a hundred times as long as the rest.
def test_opencl_agrees_with_the_reference(spec, backends):
    check_with_opencl(build(spec), backends)
