"""Weights of 2 to 16 bits, which stay that small, against the reference backend at the edges of the tiles."""

import itertools

import numpy as np
import pytest
from neon_harness import run_node, run_program

import lanewise as lw
from lanewise.plugin import Builder, Quantized, TensorType, Value, operators
from lanewise.testing._reference import network_of
from lanewise_ref._kernel import NumpyKernel
from lanewise_ref._registry import evaluate

pytestmark = pytest.mark.emulated

RANDOM = np.random.default_rng(0)
ROWS = (1, 2, 3, 4, 6, 13, 25)
COLUMNS = (1, 7, 16, 33, 48, 64, 70, 131, 12)
DEPTHS_AND_BLOCKS = (
    (64, 32),
    (48, 16),
    (70, 32),
    (300, 128),
    (37, 37),
    (23, 5),
    (1, 16),
    (99, 33),
    (9, 64),
    (544, 32),
)


def random_bytes(*shape):
    return RANDOM.integers(0, 256, shape, dtype=np.uint8)


def floats(*shape, fitting="float32"):
    """Numbers that need all of a type's bits."""
    x = RANDOM.standard_normal(shape).astype(np.float32)
    if fitting == "bfloat16":
        return (x.view(np.uint32) & 0xFFFF0000).view(np.float32)
    return x.astype(fitting).astype(np.float32)


def matrices(kind, count, **fields):
    """Operators with their codes, scales and zero points. The lists' lengths mix their entries well."""
    lists = COLUMNS, DEPTHS_AND_BLOCKS, (4, 8, 4, 2), ("float32", "bfloat16", "float16", "float32", "float16")
    for columns, (depth, block_size), bits, fitting in itertools.islice(
        zip(*map(itertools.cycle, lists), strict=False), count
    ):
        op = kind(bits=bits, block_size=block_size, depth=depth, **fields)
        zero_points = [
            [],
            [random_bytes(columns, op.packed_bytes(op.blocks))],
            [floats(columns, op.blocks, fitting=fitting) + 1],
        ][RANDOM.integers(3)]
        scales = floats(columns, op.blocks, fitting=fitting)
        yield op, [random_bytes(columns, op.packed_bytes(depth)), scales, *zero_points]


def assert_close(actual, expected, case=""):
    np.testing.assert_allclose(actual, expected, 0, 2e-5 * np.abs(expected).max(), err_msg=str(case))


@pytest.mark.parametrize("input_ranges", ["none", "groups", "rows"])
def test_products_at_the_edges_of_the_tiles(isa, input_ranges):
    cases = matrices(operators.MatMulNBits, 42, input_ranges=input_ranges)
    for rows, (op, weights) in zip(itertools.cycle(ROWS), cases):
        x = floats(rows, op.depth)
        y = run_node(op, x, *map(Value.of, weights))
        assert_close(y, evaluate(op, [x, *weights])[0], (op, y.shape, len(weights)))


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("input_ranges", ["groups", "rows"])
def test_the_largest_products_do_not_saturate(isa, bits, input_ranges):
    op = operators.MatMulNBits(bits=bits, block_size=64, depth=64, input_ranges=input_ranges)
    codes = np.full((32, 8 * bits), 255, np.uint8)
    codes[::2] = 0
    x = np.float32([[1], [-1]] * 4).repeat(64, axis=1)
    y = run_node(op, x, Value.of(codes), Value.of(np.ones(32, np.float32)))
    assert_close(y, 64 * x[:, :1] * np.resize([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1], 32))


@pytest.mark.parametrize("input_ranges", ["none", "groups", "rows"])
def test_a_nan_spoils_only_its_own_row_and_zeros_give_zeros(isa, input_ranges):
    op = operators.MatMulNBits(bits=4, block_size=32, depth=64, input_ranges=input_ranges)
    x = floats(7, 64)
    x[1, 37], x[2] = np.nan, 0
    y = run_node(op, x, Value.of(random_bytes(64, 32)), Value.of(floats(64, 2)))
    assert np.isnan(y[1]).all() and not y[2].any() and np.isfinite(np.delete(y, 1, axis=0)).all()


def test_weights_may_be_inputs(base_isa):
    for op, weights in matrices(operators.MatMulNBits, 4, input_ranges="groups"):
        x = floats(3, op.depth)
        assert_close(run_node(op, x, *weights), evaluate(op, [x, *weights])[0], op)


def test_lookups_are_exact(base_isa):
    for op, weights in matrices(operators.GatherNBits, 20):
        indices = RANDOM.integers(-len(weights[0]), len(weights[0]), (2, 5))
        y = run_node(op, indices, *map(Value.of, weights))
        np.testing.assert_array_equal(y, evaluate(op, [indices, *weights])[0], str(op))
    with pytest.raises(lw.InputError, match="index 999 is out of range"):
        run_node(op, np.int32([999]), *map(Value.of, weights))


def layer(op, x, *weights, threads=1, kernels=None):
    """With a bias, an addend, a clamp and one more link: the result, and what it should be."""
    graph, value = Builder(), Value(TensorType(x.dtype, x.shape))
    y = graph.add(op, value, *map(Value.of, weights))
    bias, addend, gate = floats(y.sizes[-1]), floats(*y.sizes), floats(*y.sizes)
    for link, other in (
        (operators.Add, bias),
        (operators.Add, addend),
        (operators.Relu, None),
        (operators.Mul, gate),
    ):
        y = graph.add(link(), y, *([] if other is None else [Value.of(other)]))
    program = graph.program([value], [y])
    (result,) = run_program(program, x, kernels=kernels)
    np.testing.assert_array_equal(run_program(program, x, threads=threads)[0], result)
    return result, np.maximum(evaluate(op, [x, *weights])[0] + bias + addend, 0) * gate


@pytest.mark.parametrize("rows", [1, 2, 31])
@pytest.mark.parametrize("input_ranges", ["none", "groups"])
def test_epilogues_and_threads(base_isa, input_ranges, rows):
    op, kernels = operators.MatMulNBits(bits=4, block_size=32, depth=800, input_ranges=input_ranges), []
    weights = random_bytes(330, 400), floats(330, 25) / 99
    assert_close(*layer(op, floats(rows, 800), *weights, threads=2, kernels=kernels))
    assert len(kernels) == 1


@pytest.mark.parametrize("fitting", ["bfloat16", "float16"])
@pytest.mark.parametrize(("rows", "is_transposed"), [(1, False), (2, True), (5, True), (26, False)])
def test_floats_that_fit_16_bits_are_held_in_16(base_isa, fitting, rows, is_transposed):
    w, kernels = floats(*(229, 291)[:: 1 if is_transposed else -1], fitting=fitting), []
    w[3, :2] = 2.0**-24, -0.0  # The least that float16 holds.
    assert_close(
        *layer(operators.Gemm(trans_b=is_transposed), floats(rows, 291), w, threads=2, kernels=kernels)
    )
    assert kernels == ["matmul_f32_by_16_bits"]


@pytest.mark.parametrize("misfit", [1 + 2.0**-11, 2.0**-25, 2.0**17 + 128])
def test_one_float_that_does_not_fit_keeps_all_in_32_bits(base_isa, misfit):
    w, x, kernels = floats(257, 257, fitting="float16"), np.eye(1, 257, 256, np.float32), []
    w[-1, -1] = misfit
    np.testing.assert_array_equal(run_node(operators.MatMul(), x, Value.of(w), kernels=kernels), w[-1:])
    assert kernels == ["matmul_f32"]


@pytest.mark.parametrize(
    ("rows", "storage", "zero_point", "limit"),
    [(1, np.int8, 0, 127), (6, np.uint8, 120, 120), (3, np.int8, 0, 15)],
)
def test_dynamic_int8_weights_stay_bytes(isa, rows, storage, zero_point, limit):
    x, w = floats(rows, 261), (RANDOM.integers(-limit, limit + 1, (261, 259)) + zero_point).astype(storage)
    op, weights = operators.DynamicMatMul(), Value.of(w, Quantized.of(storage, 0.5, zero_point))
    graph, value = Builder(), Value(TensorType(x.dtype, x.shape))
    graph.add(op, value, weights)
    assert_close(run_node(op, x, weights), NumpyKernel(graph.nodes[0]).compute([x, w])[0])
    if isa != "scalar":
        model = lw.compile(network_of(graph.program([value], graph.nodes[0].outputs)), backends=["neon"])
        model(x)
        assert model.explain().weight_bytes < 1.3 * w.nbytes
