"""An operator is its domain and its name, so a custom one never stands in for a built-in namesake."""

import copy
import pickle
from dataclasses import dataclass

import numpy as np
import onnx
import pytest

import lanewise as lw
from lanewise._ir import registry
from lanewise.plugin import Builder, Op, Pointwise, TensorType, Value, operators, rewrite, rule

X = np.float32([[1, -2], [3, 4]])


@pytest.fixture(autouse=True)
def forgets_custom_operators(monkeypatch):
    for table in ("_DEFINED", "_OFFERED"):
        monkeypatch.setattr(registry, table, copy.deepcopy(getattr(registry, table)))


def multiplier(name, factor, base=Op, origin="acme", **keywords):
    """Define a custom operator that multiplies by `factor`."""
    body = {
        "__module__": origin,
        "infer_shapes": lambda self, x: [x.shape],
        "expand": lambda self, builder, x: [builder.add(operators.Mul(), x, Value.of(factor, "float32"))],
    }
    return type(name, (base,), body, **keywords)


def compiled(body, backend="neon", result="float[?, ?]"):
    text = f"""
    <ir_version: 10, opset_import: ["" : 21, "com.example" : 1, "org.other" : 1]>
    net (float[2, 2] x) => ({result} y) {{ {body} }}
    """
    return lw.compile(onnx.parser.parse_model(text).SerializeToString(), backends=[backend, "ref"])


@pytest.mark.parametrize("backend", ["neon", "ref"])
@pytest.mark.parametrize("base", [Op, Pointwise])
def test_no_namesake_of_any_operator_reaches_a_built_in_rule_or_kernel(backend, base):
    for name in [*registry.BUILT_IN, "ChannelLookup", "PlanarConv", "LayerGroup", "ImageGroup", "Pointwise"]:
        multiplier(name, -3, base)
        model = compiled(f"a = Neg(x) b = com.example.{name}(a) y = Abs(b)", backend)
        np.testing.assert_array_equal(model(X), abs(3 * X), err_msg=name)


@pytest.mark.parametrize("keywords", [{}, {"domain": ""}, {"domain": "ai.onnx"}, {"domain": "lanewise"}])
def test_a_namesake_never_replaces_a_built_in_operator(keywords):
    built_in = operators.Det
    registry.offer([multiplier("Det", 2, **keywords), multiplier("Softsign", 2, **keywords)])
    assert operators.find("Det") is operators.Det is built_in
    assert compiled("y = Det(x)", result="float")(X) == pytest.approx(10)
    assert lw.ops.softsign(np.float32([3])) == 0.75


def test_a_subclass_of_a_built_in_operator_is_custom():
    multiplier("Relu", 2, operators.Relu)
    np.testing.assert_array_equal(compiled("y = com.example.Relu(x)")(X), 2 * X)


def test_a_class_with_a_domain_serves_that_domain_alone():
    scale = multiplier("Times", 2, domain="com.example")
    assert (scale.name, scale.full_name) == ("Times", "com.example.Times")
    with pytest.raises(lw.UnsupportedError, match=r"org\.other\.Times"):
        compiled("y = org.other.Times(x)")

    multiplier("Times", 5, origin="another")
    np.testing.assert_array_equal(compiled("a = com.example.Times(x) y = org.other.Times(a)")(X), 10 * X)
    assert {"com.example.Times", "*.Times"} <= set(operators.names())


def test_a_class_without_a_domain_serves_any_node_that_is_not_standard():
    times = multiplier("Times", 2)
    multiplier("Median", 3)  # Lanewise has one, but ONNX does not.
    np.testing.assert_array_equal(compiled("a = Times(x) b = org.other.Times(a) y = Median(b)")(X), 12 * X)
    assert operators.find("Times") is operators.Times is times
    assert "Times" in operators.names()


def test_rival_classes_are_an_error_unless_a_hook_returns_just_one():
    first, _ = multiplier("Times", 2, origin="first"), multiplier("Times", 3, origin="second")
    with pytest.raises(lw.ModelError, match=r"first\.Times.* or .*second\.Times"):
        compiled("y = com.example.Times(x)")

    registry.offer([first])
    np.testing.assert_array_equal(compiled("y = com.example.Times(x)")(X), 2 * X)


def test_a_definition_that_runs_again_replaces_itself():
    multiplier("Times", 2)
    multiplier("Times", 3)
    np.testing.assert_array_equal(compiled("y = com.example.Times(x)")(X), 3 * X)


def test_a_class_with_slots_keeps_its_domain():
    @dataclass(frozen=True, slots=True)
    class Times(Op, domain="com.example"):
        factor: float = 1

    assert operators.find("Times", domain="com.example") is Times
    assert operators.find("Times", domain="org.other") is None


def test_a_saved_namesake_stays_custom():
    class Sqrt(Op):
        def infer_shapes(self, x):
            return [x.shape]

        def expand(self, builder, x):
            return [builder.add(operators.Neg(), x)]

    np.testing.assert_array_equal(pickle.loads(pickle.dumps(compiled("y = com.example.Sqrt(x)")))(X), -X)


@pytest.mark.parametrize(
    ("name", "root", "matches"), [("Times", "Times", True), ("Abs", "Abs", False), ("Abs", "*.Abs", True)]
)
def test_a_rule_may_name_a_custom_operator_briefly_unless_it_is_a_namesake(name, root, matches):
    x, builder = Value(TensorType(X.dtype, X.shape)), Builder()
    program = builder.program([x], [builder.add(multiplier(name, 2)(), x)])
    rewritten = rewrite(program, [rule(root)(lambda node, graph: node.inputs[0])])
    assert (not rewritten.nodes) == matches
