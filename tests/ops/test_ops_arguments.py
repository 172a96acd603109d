"""Each function of `lw.ops` hands each argument to the attribute or the input of that name."""

import dataclasses
import inspect
import sys

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise.plugin import operators

# These are more than one operator's attributes and inputs, so they are tested by their results.
LAYERS = {"batch_to_space", "channel_shuffle", "flip", "space_to_batch", "stack"}  # In test_ops_layers.py.
FUNCTIONS = sorted({*ops.__all__} - LAYERS - {"apply", "dequantize", "if_", "loop", "quantize", "scan"})
OPERATORS = {name.lower(): operators.find(name) for name in operators.names()} | {
    "attentionwithcache": operators.Attention,
    "maxpoolwithindices": operators.MaxPool,
}
# Functions use ONNX's names for inputs, where the operators have plainer ones.
SYNONYMS = {
    "b": {"bias"}, "data": {"x"}, "i": {"indices"}, "input": {"x", "shape"}, "input_mean": {"mean"},
    "input_var": {"variance"}, "p": {"peepholes"}, "w": {"weights"}, "x": {"a"}, "x_scale": {"scale"},
    "x_zero_point": {"zero_point"}, "y": {"b"}, "y_scale": {"scale"}, "y_zero_point": {"zero_point"},
    "past_cache": {"cache"},
}  # fmt: skip


def operator_of(function):
    return OPERATORS[function.__name__.replace("_", "")]


def parameters(function, *kinds):
    return [it for it in inspect.signature(function).parameters.values() if it.kind in kinds]


def attributes_of(function):
    return parameters(function, inspect.Parameter.KEYWORD_ONLY)


def inputs_of(function):
    return parameters(function, inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)


@pytest.fixture
def node_of(monkeypatch):
    """Calls a function, and gives the operator and the inputs that it would apply, unchecked."""

    def node_of(function, *inputs, **attributes):
        module = sys.modules[function.__module__]
        monkeypatch.setattr(module, "apply", lambda op, *inputs: (op, inputs), raising=False)
        monkeypatch.setattr(module, "apply_all", lambda op, inputs, count=None: (op, inputs), raising=False)
        return function(*inputs, **attributes)

    return node_of


def distinct(parameter, index):
    """A value of the parameter's kind that is neither its default nor another parameter's value."""
    if "DTypeLike" in parameter.annotation:
        return np.dtype(f"u{2 ** (index % 4)}")
    return (
        (100 + index,) * 2
        if "Sequence" in parameter.annotation or "PerAxis" in parameter.annotation
        else 100 + index
    )


def arrays_for(function):
    graph = lw.Graph()
    counts = {it.name: 3 if it.kind is it.VAR_POSITIONAL else 1 for it in inputs_of(function)}
    return [graph.input(f"{name}{at}", (1, 1, 1, 1)) for name, count in counts.items() for at in range(count)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_argument_reaches_its_own_place(name, node_of):
    function = getattr(ops, name)
    given = arrays_for(function)
    attributes = {it.name: distinct(it, index) for index, it in enumerate(attributes_of(function))}
    op, inputs = node_of(function, *given, **attributes)
    assert op == operator_of(function)(**attributes)
    assert list(map(id, inputs)) == list(map(id, given))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_defaults_are_the_operators(name, node_of):
    function = getattr(ops, name)
    fields = dataclasses.fields(operator_of(function))
    required = {it.name: distinct(it, 0) for it in attributes_of(function) if it.default is it.empty}
    assert set(required) == {it.name for it in fields if it.default is dataclasses.MISSING}
    given = [
        x for x, it in zip(arrays_for(function), inputs_of(function), strict=False) if it.default is it.empty
    ]
    op, inputs = node_of(function, *given, **required)
    assert op == operator_of(function)(**required)
    assert all(x is None for x in inputs[len(given) :])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_inputs_have_the_operators_names_in_its_order(name):
    function = getattr(ops, name)
    ours, theirs = inputs_of(function), inputs_of(operator_of(function).infer_shapes)[1:]
    if ours and ours[-1].kind is ours[-1].VAR_POSITIONAL:
        assert theirs[-1].kind is theirs[-1].VAR_POSITIONAL
        return
    for given, wanted in zip(ours, theirs, strict=True):
        assert wanted.name in {given.name, *SYNONYMS.get(given.name, ())}
        assert (given.default is None) == (wanted.default is None), f"only one {given.name} is optional"


def test_an_alias_is_the_function_of_the_same_letters():
    for name in ops.__all__:
        assert getattr(ops, name).__name__.replace("_", "") == name.replace("_", "")


def test_if_takes_the_branch_that_it_names():
    branches = {"then_branch": lambda a, b: a - b, "else_branch": lambda a, b: a / b}
    results = [ops.if_(np.array(cond), np.float32(6), np.float32(2), **branches) for cond in (True, False)]
    assert results == [(4,), (3,)]


@pytest.mark.parametrize(
    ("most", "cond", "total"), [(2, True, 21), (9, True, 31), (9, False, 1), (None, True, 31)]
)
def test_loop_takes_its_count_its_condition_and_its_values(most, cond, total):
    def body(iteration, _, carried, step):
        return ops.less(iteration, 2), carried + step

    assert ops.loop(most, np.array(cond), np.float32(1), body=body, captured=[np.float32(10)]) == (total,)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[1, 2, 3], [5, 7, 9]]),
        ({"scan_input_axes": [1]}, [[1, 4], [3, 9], [6, 15]]),
        ({"scan_input_directions": [1]}, [[4, 5, 6], [5, 7, 9]]),
        ({"scan_output_axes": [1]}, [[1, 5], [2, 7], [3, 9]]),
        ({"scan_output_directions": [1]}, [[5, 7, 9], [1, 2, 3]]),
    ],
)
def test_scan_takes_each_of_its_options(options, expected):
    def body(total, row, factor):
        return total + row, (total + row) * factor

    start = np.zeros(2 if "scan_input_axes" in options else 3, np.float32)
    rows, factor = np.float32([[1, 2, 3], [4, 5, 6]]), np.float32(-1)
    _, sums = ops.scan(start, rows, body=body, num_scan_inputs=1, captured=[factor], **options)
    assert (-sums).tolist() == expected


def test_quantize_and_dequantize_take_each_of_their_options():
    x, parameters = np.float32([[1, 2], [3, 4]]), ([0.5, 0.25], [1, 2])
    for axis, expected in {0: [[3, 5], [14, 18]], -1: [[3, 10], [7, 18]]}.items():
        stored = ops.quantize(x, *parameters, dtype="uint8", axis=axis)
        assert (stored.dtype, stored.tolist()) == (np.uint8, expected)
        np.testing.assert_array_equal(ops.dequantize(stored, *parameters, axis=axis), x)
    stored = ops.quantize(x, 0.5)
    assert (stored.dtype, stored.tolist()) == (np.int8, [[2, 4], [6, 8]])
    np.testing.assert_array_equal(ops.dequantize(stored, 0.5), x)
