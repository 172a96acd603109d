"""When `jit` traces again, and how jitted functions and graphs are pickled and copied."""

import copy
import gc
import multiprocessing
import operator
import pickle
import pickletools
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from core_graphs import graph_of, randoms
from onnx import TensorProto, helper, numpy_helper

import lanewise as lw

X = np.float32([1, -2, 3])
WEIGHTS = randoms(3, 4096)  # Too large for an importer to read at once.


@lw.jit
def doubled(x):
    return x * 2


def triple(x):
    return x * 3


tripled = lw.jit(triple, backends=["ref"])


class Amplifier:
    def __init__(self, gain):
        self.gain = gain

    @lw.jit
    def decorated(self, x):
        return x * self.gain

    def plain(self, x):
        return x * self.gain


@dataclass(frozen=True)
class Settings:
    gain: float


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda it: it, lambda it: it),
        (lambda it: (None, (it,)), lambda it: it[1][0]),
        (lambda it: {"gain": it}, operator.itemgetter("gain")),
        (lambda it: {it: None}, min),
        (lambda it: frozenset([it]), min),
        (Settings, operator.attrgetter("gain")),
    ],
)
def test_numbers_that_python_calls_equal_have_a_trace_each(wrap, unwrap):
    def scale(x, gain):
        return x * unwrap(gain)

    jitted, x = lw.jit(scale), np.int8([1, 2])
    for gain in 1, 1.0, True, 0.0, -0.0:
        actual, expected = jitted(x, gain=wrap(gain)), lw.jit(scale)(x, wrap(gain))
        assert (actual.dtype, actual.tobytes()) == (expected.dtype, expected.tobytes())


def test_an_operator_on_arrays_tells_zeros_apart():
    for zero in 0.0, -0.0:
        assert np.signbit(lw.ops.constant_of_shape([1], value=zero)) == np.signbit(zero)


def test_a_container_is_read_at_each_call():
    jitted = lw.jit(lambda x, how: x * how["gain"] + how["bias"])
    how = {"gain": 2, "bias": [0.0, 0.0, 1.0]}
    assert jitted(X, how).tolist() == [2, -4, 7]
    how["gain"], how["bias"][0] = 3, 1.0
    assert jitted(X, how).tolist() == [4, -6, 10]


def test_keywords_in_another_order_keep_their_meaning():
    subtract = lw.jit(lambda a, b: a - b)
    assert subtract(a=X, b=2 * X).tolist() == subtract(b=2 * X, a=X).tolist() == (-X).tolist()


def test_each_instance_has_its_own_trace():
    assert [Amplifier(gain).decorated(X)[0] for gain in (2, 5)] == [2, 5]


def test_a_type_is_an_argument_and_a_mask_passes_between_jitted_functions():
    convert = lw.jit(lambda x, dtype: x.astype(dtype))
    assert convert(X, np.int8).dtype == np.int8
    assert lw.jit(lambda x: convert(x == abs(x), np.int8))(X).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda n: (X, n / 2), "argument 'gain' keeps changing, last from 7.0 to 7.5"),
        (
            lambda n: (randoms(n + 1), 1),
            r"argument 'x' keeps changing, last from float32\[15\] to float32\[16\]",
        ),
    ],
)
def test_many_traces_give_one_warning_with_the_cause(arguments, cause):
    jitted = lw.jit(lambda x, gain: x * gain / x.shape[0], backends=["ref"])
    with pytest.warns(RuntimeWarning, match=cause) as caught:
        for n in range(40):
            jitted(*arguments(n))
    assert [warning.filename for warning in caught] == [__file__]


def test_many_calls_give_no_warning():
    jitted = lw.jit(lambda x, gain, fill: x * gain + fill)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for n in range(40):
            jitted(X[: n % 3], np.float32(n), float("nan"))


def pickled(it):
    data = pickle.dumps(it)
    texts = [text for _, text, _ in pickletools.genops(data) if isinstance(text, str)]
    assert not [text for text in texts if text.startswith("lanewise.")]
    return pickle.loads(data)


JITTED = [doubled, tripled, Amplifier(4).decorated, lw.jit(Amplifier(5).plain)]


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy, copy.copy])
def test_jitted_functions_are_duplicated(duplicate):
    for gain, jitted in enumerate(JITTED, 2):
        assert jitted(X)[0] == duplicate(jitted)(X)[0] == gain
    assert duplicate(doubled) is doubled
    assert {node.backend for node in duplicate(tripled).compile(X).explain().nodes} == {"ref"}


def test_jitted_functions_and_graphs_run_in_a_spawned_process():
    functions = [*JITTED, graph_of(lambda x: x * 6, x=(3,))]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert [pool.submit(function, X).result()[0] for function in functions] == [2, 3, 4, 5, 6]


def write_onnx(path):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 3])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 4096])
    nodes = [helper.make_node("MatMul", ["x", "w"], ["inner"]), helper.make_node("Relu", ["inner"], ["y"])]
    model = helper.make_model(
        helper.make_graph(nodes, "g", [x], [y], [numpy_helper.from_array(WEIGHTS, "w")])
    )
    helper.set_model_props(model, {"labels": "cat,dog"})
    path.write_bytes(model.SerializeToString())
    return path


def load_saved(path):
    lw.compile(write_onnx(path)).save(path.with_suffix(".lw"))
    return lw.load(path.with_suffix(".lw"))


def build(_):
    graph = lw.Graph()
    weights = graph.constant(lambda array: np.copyto(array, WEIGHTS), shape=WEIGHTS.shape)
    graph.output("y", lw.ops.relu(graph.input("x", ("batch", 3)) @ weights))
    return graph


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
@pytest.mark.parametrize(
    "make",
    [lambda it: lw.load(write_onnx(it)), lambda it: lw.load(write_onnx(it).read_bytes()), load_saved, build],
)
def test_a_graphs_duplicate_outlives_it_and_its_file(tmp_path, make, duplicate):
    graph, x = make(tmp_path / "model.onnx"), randoms(2, 3)
    expected, facts = graph(x), (graph.inputs, graph.outputs, graph.metadata)
    twin = duplicate(graph)
    del graph
    gc.collect()
    for path in tmp_path.iterdir():
        path.unlink()
    assert (twin.inputs, twin.outputs, twin.metadata) == facts
    np.testing.assert_array_equal(twin(x), expected)


def test_a_pickled_graph_keeps_its_inner_names(tmp_path):
    twin = pickled(lw.load(write_onnx(tmp_path / "model.onnx")))
    np.testing.assert_allclose(lw.compile(twin, outputs=["inner"])(X[None]), X[None] @ WEIGHTS, 1e-5, 1e-5)


def test_a_graph_copied_with_its_values_grows_apart():
    graph = lw.Graph()
    x = graph.input("x", (3,))
    twin, twin_x = copy.deepcopy((graph, x))
    twin.output("y", -twin_x)
    assert twin(X).tolist() == [-1, 2, -3] and not graph.outputs


def test_a_graph_that_the_first_release_pickled_opens():
    graph = pickle.loads(Path(__file__).with_name("graph_0_1_0.pickle").read_bytes())
    assert graph(X).tolist() == [2, -1, 4]
