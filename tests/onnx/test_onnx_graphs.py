"""Scopes, subgraphs and functions, and what a malformed or unsupported graph is told."""

from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_models import assert_agrees, floats, graph, model, node, save, typed

import lanewise as lw
from lanewise.plugin import Op, operators

X = floats(2, 3)
F32, COUNTERS = np.float32, {"i": (np.int64, ()), "go": (bool, ())}


def function(name, inputs, outputs, nodes, **keywords):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs.split(), outputs.split(), nodes, opsets, **keywords)


def test_nodes_may_be_unsorted_even_through_subgraphs():
    branches = {f"{side}_branch": graph([node("Neg", "b", side)], outputs=side) for side in ("then", "else")}
    nodes = [node("If", "c", **branches), node("Add", "a x", "b"), node("Relu", "x", "a")]
    compiled = lw.compile(save(graph(nodes, {"x": X, "c": np.True_})))
    np.testing.assert_array_equal(compiled(X, True), -(X.clip(0) + X))


def test_values_keep_their_names():
    nodes = [node("Relu", "x", "a"), node("Dropout", "a", "b"), node("Neg", "b")]
    results = lw.compile(save(graph(nodes, {"x": X})), outputs=["b", "a"]).run({"x": X})
    assert list(results) == ["b", "a"]
    np.testing.assert_array_equal(list(results.values()), [X.clip(0)] * 2)


def test_an_output_may_be_an_input_or_a_constant():
    assert_agrees(save(graph([node("Relu", "x")], {"x": X}, "y x w", w=X + 1)), {"x": X})


def test_an_initializer_that_is_also_an_input_is_a_constant():
    loaded = lw.load(save(graph([node("Add", "x w")], {"x": X, "w": X}, w=X)))
    assert [info.name for info in loaded.inputs] == ["x"]


def test_names_of_dimensions_are_only_labels():
    inputs = {"a": (F32, ("n", -1)), "b": (F32, ("n", "?"))}
    nodes = [
        node("Concat", "a b", "c", axis=0),
        node("Shape", "b", "s", end=1),
        node("Shape", "a", "t", end=1),
    ]
    compiled = lw.compile(save(graph([*nodes, node("Equal", "s t", "same")], inputs, "c same")))
    assert [info.shape for info in compiled.inputs] == [("n", None)] * 2
    joined, same = compiled(X, floats(5, 3))
    assert joined.shape == (7, 3) and not same


def test_a_branch_that_is_never_taken_need_not_fit_the_shapes():
    squeeze = graph([node("Squeeze", "x axes", "s")], outputs="s", axes=[1])
    keep = graph([node("Identity", "x", "k")], outputs="k")
    nodes = [
        node("Shape", "x", "width", start=1),
        node("Equal", "width one", "is_thin"),
        node("If", "is_thin", then_branch=squeeze, else_branch=keep),
    ]
    np.testing.assert_array_equal(lw.compile(save(graph(nodes, {"x": X}, one=[1])))(X), X)
    compiled = lw.compile(save(graph(nodes, {"x": (F32, (2, "width"))}, one=[1])))
    assert [compiled(x).shape for x in (X, X[:, :1])] == [(2, 3), (2,)]


def test_a_loop_captures_through_a_branch_and_carries_a_growing_value():
    longer = graph([node("Concat", "rows x", "more", axis=0)], outputs="more")
    shifted = graph([node("Add", "rows w", "moved")], outputs="moved")
    steps = [
        node("Less", "i two", "early"),
        node("If", "early", "next", then_branch=longer, else_branch=shifted),
        node("Identity", "go", "again"),
        node("ReduceSum", "next", "total", keepdims=0),
    ]
    body = graph(steps, {**COUNTERS, "rows": (F32, (None, 3))}, "again next total", two=2)
    content = save(
        graph([node("Loop", "n - x", "y totals", body=body)], {"x": X, "n": np.array(0)}, "y totals", w=X[0])
    )
    assert_agrees(content, *({"x": X, "n": np.array(count)} for count in (1, 4)))


def test_a_loop_may_take_its_iteration_as_a_vector():
    body = graph(
        [node("Identity", "go", "again"), node("Neg", "i", "z")],
        {**COUNTERS, "i": (np.int64, (1,))},
        "again z",
    )
    compiled = lw.compile(save(graph([node("Loop", "n -", body=body)], {"n": np.array(0)})))
    assert compiled(3).tolist() == [[0], [-1], [-2]]


def test_local_functions_nest_and_pass_attributes_on():
    def referring(node, name, reference):
        node.attribute.append(onnx.AttributeProto(name=name, ref_attr_name=reference, type="FLOAT"))
        return node

    steps = [referring(node("LeakyRelu", "a", "t"), "alpha", "slope"), node("Clip", "t low", "b")]
    inner = function("Inner", "a low", "b", steps, attribute_protos=[helper.make_attribute("slope", 0.5)])
    steps = [referring(node("local.Inner", "a", "t"), "slope", "k"), node("local.Inner", "t low", "b")]
    outer = function("Outer", "a low", "b", steps, attributes=["k"])
    nodes = [node("local.Outer", "x low", "t", k=2.0), node("local.Outer", "x", "b")]
    t, b = lw.compile(save(graph(nodes, {"x": X}, "t b", low=F32(-0.3)), functions=[inner, outer]))(X)
    np.testing.assert_array_equal(t, X.clip(F32(-0.3)))
    np.testing.assert_array_equal(b, np.where(X < 0, X / 4, X))


def test_a_plugins_operator_is_filled_from_the_attributes():
    @dataclass(frozen=True)
    class RepeatedNeg(Op):
        how_often: int
        labels: tuple[str, ...] = ()

        def infer_shapes(self, x):
            return [x.shape]

        def expand(self, builder, x):
            assert self.labels == ("a", "b")
            return [builder.add(operators.Neg() if self.how_often % 2 else operators.Identity(), x)]

    content = save(graph([node("local.RepeatedNeg", "x", howOften=3, labels=["a", "b"])], {"x": X}))
    np.testing.assert_array_equal(lw.compile(content)(X), -X)


def test_one_error_lists_everything_that_is_unsupported():
    branch = graph([node("local.Deep", "c", "d")], outputs="d")
    nodes = [
        node("local.Relu", "x", "a", name="borrowed name"),
        node("Unheard", "a", "b", name="first"),
        node("Unheard", "x", "c", name="second"),
        node("Relu", "x", "e", name="odd", flavour=1),
        node("If", "b", "f", then_branch=branch, else_branch=branch),
        node("Sum", "f e"),
    ]
    with pytest.raises(lw.UnsupportedError) as raised:
        lw.load(save(graph(nodes, {"x": X})))
    for part in ("local.Relu", "'borrowed name'", "Unheard", "'first', 'second'", "'flavour'", "local.Deep"):
        assert part in str(raised.value)


def test_an_unsupported_node_that_no_output_needs_is_ignored():
    assert lw.load(save(graph([node("Unheard", "x", "a"), node("Relu", "x")], {"x": X}))).outputs


def test_an_opset_from_the_future_is_refused():
    with pytest.raises(lw.UnsupportedError, match="opset 99 is newer"):
        lw.load(save(graph([node("Relu", "x")], {"x": X}), 99))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Relu", "lost")], "reads 'lost', which nothing computes"),
        ([node("Relu", "x", "z")], "nothing computes the output 'y'"),
        ([node("Relu", "z"), node("Relu", "y", "z")], "has a cycle"),
        ([node("Relu", "x"), node("Neg", "x")], "given to two values"),
        ([node("Relu", "x", "y z")], "1 outputs, not 2"),
        ([node("Add", "x")], "'b' is missing"),
        ([node("Concat", "x x")], "axis"),
        ([node("Softmax", "x", axis=0.5)], "'axis' cannot be 0.5"),
        ([node("MatMul", "x x", name="product")], "'product'"),
        ([node("local.Again", "x")], "nesting limit"),
    ],
)
def test_a_malformed_graph_is_a_model_error(nodes, message):
    again = function("Again", "a", "b", [node("local.Again", "a", "b")])
    with pytest.raises(lw.ModelError, match=message):
        lw.load(save(graph(nodes, {"x": X}), functions=[again]))


def test_functions_that_multiply_stop_at_the_node_limit():
    functions = [function("F30", "a", "b", [node("Neg", "a", "b")])]
    for level in range(30):
        calls = [node(f"local.F{level + 1}", "a", "t"), node(f"local.F{level + 1}", "t", "b")]
        functions.append(function(f"F{level}", "a", "b", calls))
    with pytest.raises(lw.ModelError, match="nodes limit"):
        lw.load(save(graph([node("local.F0", "x")], {"x": X}), functions=functions), limits={"nodes": 2000})


def test_metadata_and_declared_shapes_are_kept():
    proto = model(graph([node("NonZero", "x")], {"x": X}))
    proto.graph.output[0].CopyFrom(typed("y", (np.int64, ("axes", "found"))))
    helper.set_model_props(proto, {"character": "é\n漢"})
    loaded = lw.load(proto.SerializeToString())
    assert (dict(loaded.metadata), loaded.outputs[0].shape) == ({"character": "é\n漢"}, (2, "found"))
