"""`precision="float16"` multiplies in half precision where the CPU can, and is float32 elsewhere."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise_neon._microkernels import MICROKERNELS

pytestmark = pytest.mark.emulated

RANDOM = np.random.default_rng(0)
HAS_FP16 = any(row.can_run for row in MICROKERNELS if row.format == "fp16")


def whole(*shape):
    """Their short sums are exact in half precision, so no tolerance can hide an indexing slip."""
    return RANDOM.integers(-3, 4, shape).astype(np.float32)


def in_fp16(function, *arrays):
    return lw.jit(function, backends=["neon"], precision="float16", threads=2)(*arrays)


@pytest.mark.parametrize(("rows", "depth", "cols"), [(32, 64, 16), (33, 65, 1), (39, 71, 21), (47, 1100, 38)])
def test_gemm_at_the_tiles_edges(rows, depth, cols):
    x, weights, bias, addend = whole(rows, depth), whole(depth, cols), whole(cols), whole(rows, cols)
    y = in_fp16(lambda x, addend: ops.relu(x @ weights + bias + addend), x, addend)
    np.testing.assert_array_equal(y, np.maximum(x @ weights + bias + addend, 0))


@pytest.mark.parametrize(("channels", "kernel", "stride"), [(3, 7, 2), (18, 2, 1), (70, 3, 2)])
def test_convolutions(channels, kernel, stride):
    x, weights = whole(2, channels, 13, 11), whole(19, channels, kernel, kernel)

    def layer(x):
        return ops.conv(x, weights, strides=(stride, stride), pads=(1, 1, 1, 1))

    np.testing.assert_array_equal(in_fp16(layer, x), lw.jit(layer, backends=["ref"])(x))


def test_operands_are_rounded_to_fp16_only_where_the_cpu_has_it():
    x, weights = np.full((32, 64), 2049, np.float32), np.eye(64, dtype=np.float32)
    assert in_fp16(lambda x: x @ weights, x)[0, 0] == (2048 if HAS_FP16 else 2049)
    assert lw.jit(lambda x: x @ weights)(x)[0, 0] == 2049


def test_weights_are_packed_once_for_any_number_of_rows():
    weights, graph = whole(256, 140), lw.Graph()
    graph.output("y", graph.input("x", ("rows", 256), "float32") @ weights)
    model = lw.compile(graph, backends=["neon"], precision="float16")
    for rows in (1, 40, 5):
        x = whole(rows, 256)
        np.testing.assert_array_equal(model(x), x @ weights)
    (form,) = model._executor.resources.weights.forms.values()
    assert form.operand.type.size_bytes < 3 * weights.size


def test_groups_and_weights_that_change():
    x, weights, matrix = whole(1, 32, 9, 8), whole(10, 16, 2, 3), whole(2, 72, 12)

    def layers(x, weights, matrix):
        return ops.conv(x, weights, group=2), ops.reshape(x, (2, 16, 72)) @ matrix

    expected = lw.jit(layers, backends=["ref"])(x, weights, matrix)
    for actual, wanted in zip(in_fp16(layers, x, weights, matrix), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)
