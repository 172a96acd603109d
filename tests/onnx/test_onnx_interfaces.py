"""Inputs and outputs that are more than tensors, and retired operators, against ONNX Runtime."""

import pickle

import numpy as np
import onnx
import pytest
from onnx_models import assert_agrees, assert_close, floats, graph, node, save, session

import lanewise as lw
from lanewise_onnx import InferenceSession

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")

X = floats(2, 3)


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {text}').SerializeToString()


WEIGHTED = parsed("""test (float[3] w, float[2, 3] x, int64[n] shape) => (float[?, ?] y)
    <float[3] w = {1, 2, 3}, int64[2] shape = {3, 2}>
    { weighted = Mul(x, w) y = Reshape(weighted, shape) }""")


def test_a_feed_replaces_an_initializer_that_is_an_input():
    assert_agrees(WEIGHTED, {"x": X}, {"w": X[0], "x": X}, {"x": X, "shape": np.int64([1, 6])}, {"x": X})
    model = lw.compile(WEIGHTED)
    assert [info.name for info in model.inputs] == ["x"]
    assert_close(model(X, w=X[1]), (X * X[1]).reshape(3, 2))
    assert [it.name for it in InferenceSession(WEIGHTED).get_overridable_initializers()] == ["w", "shape"]


def test_an_initializer_made_an_input_survives_saving():
    model = pickle.loads(pickle.dumps(lw.compile(lw.load(WEIGHTED, inputs=["w"]))))
    assert_close(model(X), (X * np.float32([1, 2, 3])).reshape(3, 2))
    assert_close(model(X, X[0]), (X * X[0]).reshape(3, 2))
    with pytest.raises(lw.InputError, match="no initialiser 'x'"):
        lw.load(WEIGHTED, inputs=["x"])


@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [
        ("Affine", {"alpha": 2.0, "beta": -0.5}),
        ("Crop", {"border": [1, 2, 0, 1]}),
        ("Crop", {"border": [2, 1, 1, 1], "scale": [2, 3]}),
        ("ParametricSoftplus", {"alpha": 2.0, "beta": 0.5}),
        ("ScaledTanh", {"alpha": 2.0, "beta": 0.5}),
    ],
)
def test_retired_operators(op_type, attributes):
    feed = {"x": floats(1, 2, 5, 6)}
    assert_agrees(save(graph([node(op_type, "x", **attributes)], feed), opset=7), feed)


SHIFTED = parsed("""test (seq(float[n]) items, optional(float[1]) shift) => (seq(float[n]) y, int64 count) {
    is_given = OptionalHasElement(shift)
    amount = If(is_given) <
        then_branch = given () => (float[1] value) { value = OptionalGetElement(shift) },
        else_branch = absent () => (float[1] one) { one = Constant<value_floats = [1.0]>() }>
    y = SequenceMap(items, amount) <body = each (float[n] a, float[1] b) => (float[n] c) { c = Add(a, b) }>
    count = SequenceLength(y) }""")


def test_sessions_take_and_give_lists_and_optionals():
    ours, theirs = InferenceSession(SHIFTED), session(SHIFTED)
    assert [it.type for it in ours.get_inputs()] == [it.type for it in theirs.get_inputs()]
    for feed in ({"items": [floats(2), floats(5)]}, {"items": [floats(3)], "shift": floats(1)}):
        (items, count), (expected, expected_count) = ours.run(None, feed), theirs.run(None, feed)
        for pair in zip([*items, count], [*expected, expected_count], strict=True):
            assert_close(*pair)
    assert ours.run(["y"], {"items": [], "shift": None}) == [[]]
    with pytest.raises(lw.InputError, match="'items' must be a list"):
        ours.run(None, {"items": X})


def test_a_model_has_a_tensor_for_each_item():
    model = lw.compile(lw.load(SHIFTED, lengths={"items": 2, "shift": None}))
    assert list(model.run({"items[0]": X[0], "items[1]": X[1]})) == ["y[0]", "y[1]", "count"]
    with pytest.raises(lw.UnsupportedError, match="'items' is a sequence: give its length"):
        lw.compile(SHIFTED)


def test_outputs_of_open_length_or_with_no_value():
    text = """test (float[n, 3] x, optional(float[1]) a) => (seq(float[3]) rows, optional(float[1]) b) {
        rows = SplitToSequence<keepdims = 0>(x) b = Identity(a) }"""
    rows, absent = InferenceSession(parsed(text)).run(None, {"x": X})
    assert absent is None and isinstance(rows, list)
    np.testing.assert_array_equal(rows, X)
