"""Each neutral rewrite fires, leaves a near miss alone, and keeps the answer."""

import numpy as np
import pytest
from core_fakes import FakeBackend
from core_graphs import assert_agrees, graph_of, operators_of, randoms

import lanewise as lw
from lanewise import ops

IMAGE = (2, 4, 6, 5)
PER_CHANNEL = randoms(4, 1, 1)


def conv(x, seed=0, **attributes):
    return ops.conv(x, randoms(4, 4, 3, 3, seed=seed), **{"pads": (1, 1, 1, 1), **attributes})


def batch_norm(x):
    return ops.batch_normalization(x, *(randoms(4, seed=seed) for seed in range(3)), randoms(4) ** 2 + 0.1)


def twice_read(x):
    y = conv(x)
    return batch_norm(y), y


def pad(x, *amounts, **attributes):
    return ops.pad(x, amounts or (0, 0, 1, 2, 0, 0, 0, 1), **attributes)


REWRITES = {
    "constants": (lambda x: x + ops.sin(ops.shape(x)[1] * 2.0), ["Add"]),
    "repeats": (lambda x: ops.sin(x * 2) + ops.sin(x * 2), ["Mul", "Sin", "Add"]),
    "dead code": (lambda x: [ops.sin(x), ops.cos(x)][1], ["Cos"]),
    "batch norm": (lambda x: batch_norm(conv(x)), ["Conv"]),
    "batch norm, transposed": (
        lambda x: batch_norm(ops.conv_transpose(x, randoms(4, 2, 3, 3), randoms(4), group=2)),
        ["ConvTranspose"],
    ),
    "batch norm alone": (batch_norm, ["Mul", "Add"]),
    "batch norm of a shared value": (twice_read, ["Conv", "Mul", "Add"]),
    "scale and shift": (lambda x: (PER_CHANNEL + 3 * conv(x) - 1) / PER_CHANNEL, ["Conv"]),
    "constant first": (lambda x: 2 - conv(x), ["Conv", "Sub"]),
    "scale along a row": (lambda x: conv(x) * randoms(5), ["Conv", "Mul"]),
    "zero padding": (lambda x: conv(pad(x), strides=(2, 1)), ["Conv"]),
    "padding with one": (lambda x: conv(pad(x, constant_value=np.float32(1))), ["Pad", "Conv"]),
    "reflected padding": (lambda x: conv(pad(x, mode="reflect")), ["Pad", "Conv"]),
    "padding of the batch": (lambda x: conv(pad(x, 1, 0, 0, 0, 0, 0, 0, 0)), ["Pad", "Conv"]),
    "padding before SAME": (lambda x: conv(pad(x), pads=(), auto_pad="SAME_UPPER"), ["Pad", "Conv"]),
}


@pytest.mark.parametrize(("function", "expected"), REWRITES.values(), ids=REWRITES)
def test_rewrite(function, expected):
    graph = graph_of(function, x=("n", *IMAGE[1:]))
    model = lw.compile(graph, backends=["ref"])
    assert operators_of(model) == expected
    assert_agrees(model, graph, randoms(*IMAGE))


def halves(x):
    a, b = ops.split(x, num_outputs=2, axis=1)
    return ops.concat([b, a], axis=-3)


BETWEEN_CONVOLUTIONS = {
    "pointwise": lambda y, x: ops.relu(y) * PER_CHANNEL + randoms(6, 5),
    "the input again": lambda y, x: ops.relu(y) + x,
    "squeeze and excite": lambda y, x: y * ops.sigmoid(ops.reduce_mean(y, (2, 3))),
    "concat and split": lambda y, x: halves(y),
    "slice": lambda y, x: y[:, ::-1, 1:, :4],
    "pad": lambda y, x: pad(y, mode="edge"),
    "resize": lambda y, x: ops.resize(y, scales=(1, 1, 2, 3), mode="linear"),
    "softmax": lambda y, x: ops.softmax(y, axis=1),
    "shape": lambda y, x: ops.relu(y) * ops.cast(ops.shape(y)[2], to="float32"),
    "regrouped pixels": lambda y, x: ops.reshape(y, (0, 4, -1, 3)),
}


@pytest.mark.parametrize("between", BETWEEN_CONVOLUTIONS.values(), ids=BETWEEN_CONVOLUTIONS)
@pytest.mark.parametrize("height", [6, "height"])
def test_a_channels_last_backend_needs_transposes_only_at_the_ends(install, between, height):
    install(FakeBackend("last", channels_last=True))
    graph = graph_of(lambda x: conv(between(conv(x), x), seed=1), x=("n", 4, height, 5))
    model = lw.compile(graph, backends=["last"])
    found = operators_of(model)
    assert found.count("Transpose") == 2 and found[0] == found[-1] == "Transpose"
    assert_agrees(model, graph, randoms(*IMAGE))


@pytest.mark.parametrize("axes", [(1,), (2,), (0, 3), (2, 3), (0, 1, 2, 3)], ids=str)
def test_axes_that_a_reduction_removes_leave_the_others_in_order(install, axes):
    install(FakeBackend("last", channels_last=True))

    def reduced(x):
        y = conv(x)
        return ops.reduce_max(y, axes, keepdims=False), ops.arg_max(y, axis=axes[0], keepdims=False)

    graph = graph_of(reduced, x=IMAGE)
    assert_agrees(lw.compile(graph, backends=["last"]), graph, randoms(*IMAGE))


def test_a_change_of_layout_leaves_a_lookups_table_flat(install):
    install(FakeBackend("last", channels_last=True))

    def looked_up(x):
        codes = ops.quantize(conv(x), 0.25)
        return conv(ops.dequantize(ops.quantize(ops.tanh(ops.dequantize(codes)), 0.01)), seed=1)

    graph = graph_of(looked_up, x=IMAGE)
    model = lw.compile(graph, backends=["last"])
    assert operators_of(model)[1:-1] == ["Conv", "Quantize", "Tanh", "Dequantize", "Conv"]
    assert_agrees(model, graph, randoms(*IMAGE))


def test_a_graph_in_the_backends_layout_has_no_transposes(install):
    install(FakeBackend("last", channels_last=True))

    def wrapped(x):
        return ops.transpose(ops.relu(conv(ops.transpose(x, perm=(0, 3, 1, 2)))), perm=(0, 2, 3, 1))

    graph = graph_of(wrapped, x=(2, 6, 5, 4))
    model = lw.compile(graph, backends=["last"])
    assert operators_of(model) == ["Conv", "Relu"]
    assert_agrees(model, graph, randoms(2, 6, 5, 4))


def test_backends_of_both_layouts_share_a_graph(install):
    install(FakeBackend("last", ["Conv"], channels_last=True), FakeBackend("first", channels_last=False))
    graph = graph_of(lambda x: conv(ops.max_pool(conv(x), kernel_shape=(2, 2)), seed=1), x=IMAGE)
    model = lw.compile(graph, backends=["last", "first"])
    assert operators_of(model) == [
        "Transpose",
        "Conv",
        "Transpose",
        "MaxPool",
        "Transpose",
        "Conv",
        "Transpose",
    ]
    assert_agrees(model, graph, randoms(*IMAGE))


def test_equal_labels_are_no_promise_of_equal_sizes():
    graph = graph_of(lambda x, y: ops.reshape(x, ops.shape(y)), x=("n", "m"), y=("n", "m"))
    assert lw.compile(graph, backends=["ref"])(randoms(2, 3), randoms(3, 2)).shape == (3, 2)
