"""A fused chain is right at every size, whichever of its operands turns out to be broadcast."""

import itertools

import numpy as np
import pytest
from pattern_checks import weights

import lanewise as lw
import lanewise_neon._device
from lanewise import ops
from lanewise._model.compile import compile_unoptimized

MATRIX, FILTERS = weights(8, 8), weights(8, 8, 3, 3) / 8
BYTES, STEP, ZERO = np.int8(MATRIX * 20), np.float32(1 / 16), np.int8(0)
IMAGE = (8, 12, 12)


def through_bytes(x):
    return ops.dequantize_linear(ops.quantize_linear(x, STEP, ZERO), STEP, ZERO)


def conv(x):
    return ops.conv(x, FILTERS, pads=(1, 1, 1, 1))


def depthwise(x):
    return ops.conv(x, FILTERS[:, :1], pads=(1, 1, 1, 1), group=8)


def integer_gemm(x, matrix):
    return through_bytes(x) @ ops.dequantize_linear(matrix, STEP / 2)


def residual_of_bytes(x, other, matrix):
    return through_bytes(through_bytes(integer_gemm(x, matrix)) + through_bytes(other))


# The shape of one item of the batch, and what is computed.
CHAINS = {
    "gemm": ((8,), lambda x, other: x @ MATRIX - other),
    "later link": ((8,), lambda x, other: ops.relu(ops.abs(x @ MATRIX) * other)),
    "pointwise": ((8,), lambda x, other: other - ops.relu(x)),
    "norm": ((8,), lambda x, other: ops.layer_normalization(x, MATRIX[0]) - other),
    "convolution": (IMAGE, lambda x, other: conv(x) + other),
}
INTEGER_CHAINS = {
    "to floats": lambda x, other, matrix: integer_gemm(x, matrix) - other,
    "to bytes": residual_of_bytes,
}


def graph_of(chain, item, constants, x_rows, other_rows):
    graph = lw.Graph()
    inputs = graph.input("x", (x_rows, *item)), graph.input("other", (other_rows, *item))
    graph.output("y", chain(*inputs, *map(graph.constant, constants)))
    return graph


def check_every_size(chain, item, tolerance=1e-4, constants=(), **options):
    """Returns the model whose two batch sizes are both open."""
    for declared in [("n", 5), (5, "m"), ("n", "m")]:
        graph = graph_of(chain, item, constants, *declared)
        model, oracle = lw.compile(graph, threads=1, **options), compile_unoptimized(graph)
        for rows in itertools.product(*([5] if size == 5 else [0, 1, 5] for size in declared)):
            arrays = [weights(count, *item) for count in rows]
            if set(rows) == {0, 5}:
                with pytest.raises(lw.InputError, match="do not broadcast"):
                    model(*arrays)
            else:
                np.testing.assert_allclose(model(*arrays), oracle(*arrays), tolerance, tolerance, strict=True)
    return model


@pytest.mark.parametrize("backend", ["neon", "cl"])
@pytest.mark.parametrize("name", CHAINS)
def test_either_operand_may_be_broadcast(name, backend):
    item, chain = CHAINS[name]
    model = check_every_size(chain, item, backends=[backend, "ref"])
    assert any({"Add", "Sub", "Mul"}.intersection(node.fused) for node in model.explain().nodes)


@pytest.mark.parametrize("backend", ["neon", "cl"])
@pytest.mark.parametrize("name", INTEGER_CHAINS)
def test_after_an_integer_gemm(name, backend):
    model = check_every_size(INTEGER_CHAINS[name], (8,), constants=[BYTES], backends=[backend, "ref"])
    assert any(node.op == "MatMul" and {"Add", "Sub"} & set(node.fused) for node in model.explain().nodes)


@pytest.mark.parametrize("grows", ["first", "last"])
def test_a_chain_inside_strips(monkeypatch, grows):
    def chain(x, other):
        return depthwise(depthwise(x) + other) if grows == "first" else depthwise(depthwise(x)) + other

    monkeypatch.setattr(lanewise_neon._device, "_level2_bytes", lambda: 8 << 10)
    model = check_every_size(chain, IMAGE, backends=["neon"])
    assert any({"Conv", "Add"} == set(node.fused) for node in model.explain().nodes)


@pytest.mark.parametrize("backend", ["cl"])
def test_a_chain_stored_as_fp16(backend):
    def chain(x, other):
        return (x @ MATRIX - other) @ MATRIX

    check_every_size(chain, (8,), 3e-2, backends=[backend], precision="float16")


@pytest.mark.parametrize("backend", ["neon", "cl"])
@pytest.mark.parametrize("shape", [(), (1, 1, 1), (3, 1, 8), (3, 2, 1)])
def test_an_operand_of_unknown_rank_may_add_axes(backend, shape):
    graph = lw.Graph()
    graph.output("y", graph.input("x", (2, 8)) @ MATRIX - graph.input("other", None))
    x, other = weights(2, 8), weights(*shape)
    actual = lw.compile(graph, backends=[backend])(x, other)
    np.testing.assert_allclose(actual, x @ MATRIX - other, atol=1e-5, strict=True)
