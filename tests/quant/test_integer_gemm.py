"""Integer GEMMs give the reference's integers on every instruction set, on both sides of each tile."""

import itertools

import numpy as np
import pytest
from quant_harness import Case, bytes_type, sums_type

import lanewise as lw
from lanewise.plugin import Quantized, Value, operators

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("isa")]

SIGNS = ("uint8", "int8")


def dense(case, rows, depth, columns, storage="uint8", **weights):
    x = case.input((rows, depth), bytes_type(storage))
    w = case.weights((columns, depth), **weights)
    op = operators.Gemm(trans_b=True)
    return case.add(op, x, w, case.bias(x, w, columns), element=sums_type(storage, x, depth))


@pytest.mark.parametrize("storage", SIGNS)
def test_matrix_tile_edges(storage):
    case = Case()
    sizes = [(1, 1, 1), (3, 4, 3), (5, 7, 4), (9, 8, 8), (13, 16, 12), (17, 20, 16), (8, 33, 17),
             (16, 24, 32), (7, 12, 33), (25, 8, 48), (6, 4, 63), (13, 40, 64), (2, 19, 65),
             (50, 8, 100)]  # fmt: skip
    case.check(*(dense(case, *each, storage) for each in sizes), kernels=["gemm_i8"] * len(sizes))


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("storage", SIGNS)
def test_weights_with_zero_points(storage, per_channel):
    case = Case()
    weights = {"storage": storage, "per_channel": per_channel, "zero_points": True}
    x = case.input((1, 5, 6, 3), bytes_type())
    case.check(
        case.conv(x, 70, (3, 3), pads=(1, 1, 1, 1), weights=weights),
        case.conv(case.input((1, 1, 3, 520), bytes_type("int8")), 5, (1, 1), weights=weights),
    )


def test_each_group_removes_its_own_zero_points():
    case, weights = Case(), {"storage": "uint8", "zero_points": True}
    x = case.input((2, 7, 9, 12), bytes_type())
    outputs = [case.conv(x, 3 * 70, kernel, group=3, weights=weights) for kernel in [(1, 1), (3, 2)]]
    case.check(*outputs, kernels=["conv_i8"] * 2, threads=2)


def test_a_stack_of_constant_weights():
    case = Case()
    x = case.input((2, 1, 5, 9), bytes_type())
    w = case.weights((3, 9, 70), axis=2, zero_points=True)
    case.check(case.add(operators.MatMul(), x, w, element=sums_type("uint8", x, 9)), kernels=["gemm_i8"])


@pytest.mark.parametrize(("data", "weight"), [(255, -128), (255, 127), (0, -128)])
def test_extreme_products_do_not_saturate(data, weight):
    case = Case()
    x = case.input((7, 64), "uint8", np.full((7, 64), data))
    w = Value.of(np.full((64, 20), weight), np.int8)
    (sums,) = case.check(
        case.add(operators.MatMulInteger(), x, w, Value.of(1, np.uint8)), kernels=["gemm_i8"]
    )
    assert np.all(sums == 64 * (data - 1) * weight)


def test_halves_round_to_even_and_huge_results_saturate():
    case = Case()
    x = case.input((6, 1), Quantized.of("int8", 1), [[-3], [-1], [1], [3], [5], [0]])
    w = Value.of([[1, 100]], Quantized.of("int8", [0.5, 1e9], 0, 1))
    (y,) = case.check(case.add(operators.MatMul(), x, w, element=Quantized.of("int8", 1, 1)))
    assert y.T.tolist() == [[-1, 1, 1, 3, 3, 1], [-128, -128, 127, 127, 127, 1]]


@pytest.mark.parametrize(
    ("shape", "columns", "kernel", "attributes"),
    [
        ((1, 11, 10, 3), 8, (3, 3), {"strides": (2, 2), "auto_pad": "SAME_UPPER"}),
        ((2, 6, 5, 8), 20, (3, 3), {"pads": (1, 1, 1, 1)}),
        ((2, 6, 7, 8), 16, (2, 3), {}),
        ((2, 5, 5, 16), 16, (1, 1), {"strides": (2, 2)}),
        ((1, 7, 7, 5), 6, (3, 3), {"dilations": (2, 3), "pads": (2, 0, 1, 4)}),
        ((1, 5, 4, 12), 18, (3, 2), {"group": 3, "pads": (0, 1, 1, 0)}),
        ((1, 4, 4, 3), 6, (3, 3), {"group": 3}),
        ((1, 2, 2, 4), 4, (1, 1), {"pads": (3, 3, 3, 3), "strides": (1, 8)}),
        ((2, 30, 6), 9, (5,), {"strides": (2,), "pads": (2, 2)}),
        ((1, 47, 43, 1), 4, (3, 3), {"pads": (1, 1, 1, 1)}),  # Blocks that start within a row.
    ],
)
def test_convolutions(shape, columns, kernel, attributes):
    case = Case()
    outputs = [
        case.conv(case.input(shape, bytes_type(each)), columns, kernel, **attributes) for each in SIGNS
    ]
    case.check(*outputs, kernels=["conv_i8"] * 2, threads=2)


@pytest.mark.parametrize("storage", SIGNS)
def test_clamps_and_residuals_are_fused(storage):
    case = Case()
    x = case.input((1, 5, 6, 8), bytes_type(storage))
    other = case.input((1, 5, 6, 70), bytes_type("int8", 0.07))
    total = case.add(
        operators.Add(), other, case.clip(case.conv(x, 70, (1, 1)), -4, 6), element=bytes_type(storage, 0.1)
    )
    result = case.add(operators.Relu(), total, element=total.element)
    case.check(result, case.clip(case.conv(x, 9, (1, 1)), -1, 2.5), kernels=["conv_i8"] * 2)


def test_a_broadcast_addend_is_added_apart():
    case = Case()
    y = case.conv(case.input((1, 3, 3, 4), bytes_type()), 5, (1, 1))
    case.check(case.add(operators.Add(), y, case.input((5,), bytes_type()), element=y.element))


def test_weights_may_be_inputs():
    case, outputs = Case(), []
    for left, right in [((2, 1, 5, 9), (3, 9, 18)), ((9,), (2, 9, 3)), ((4, 8), (8, 5))]:
        a, b = case.input(left, bytes_type("int8")), case.input(right, bytes_type("uint8", 0.01))
        outputs.append(case.add(operators.MatMul(), a, b, element=sums_type("int8", a, 9)))
    x = case.input((1, 4, 4, 3), bytes_type())
    case.check(*outputs, case.conv(x, 5, (3, 3), weights={"constant": False}))


def test_float_results():
    case = Case()
    x, w = case.input((27, 10), bytes_type()), case.weights((10, 70), axis=1)
    y = case.add(operators.Gemm(), x, w, case.constant((70,), "float32"))
    case.check(case.add(operators.Relu(), y), kernels=["gemm_i8"])
    y = case.add(operators.Add(), case.add(operators.MatMul(), x, w), case.constant((70,), "float32"))
    case.check(case.add(operators.Abs(), case.clip(y, -2, 1)), kernels=["gemm_i8"])


def test_an_addend_that_beta_magnifies_is_not_rounded_to_whole_sums():
    case, halves = Case(), Quantized.of("int8", 0.5)
    x, w = case.input((1, 1), halves, [[2]]), Value.of(np.int8([[2, 4, 6]]), halves)
    addend = Value.of(np.float32([1, 2, 3]) / 16)
    y = case.add(operators.Gemm(beta=64.0), x, w, addend, element=Quantized.of("int8", 1.0))
    assert lw.compile(case.network(y))(*case.feeds.values()).tolist() == [[5, 10, 15]]


@pytest.mark.parametrize(("per_row", "symmetric"), [(False, False), (True, False), (True, True)])
def test_dynamic_gemm(per_row, symmetric):
    case, scheme = Case(), {"per_row": per_row, "symmetric": symmetric}
    rows = case.data((2, 14, 11), "float32")
    rows[0, 3] = 0
    w = case.weights((11, 67), axis=1, storage="uint8", zero_points=True)
    product = case.add(operators.DynamicMatMul(**scheme), case.input(rows.shape, "float32", rows), w)
    images, bias = case.input((2, 5, 4, 3), "float32"), case.constant((6,), "float32")
    op = operators.DynamicConv(channels_last=True, pads=(1, 1, 1, 1), **scheme)
    convolved = case.add(op, images, case.weights((6, 3, 3, 3)), bias)
    case.check(product, convolved, kernels=["gemm_dynamic_i8", "conv_dynamic_i8"])


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("channels", [2, 8, 16, 24, 64, 70])
def test_depthwise_3x3(channels, stride):
    case, outputs = Case(), []
    for storage, pads in zip(SIGNS, [(1, 1, 1, 1), (0, 0, 1, 1)], strict=True):
        x = case.input((2, 5, 6, channels), bytes_type(storage))
        x = case.clip(x, -5, 5)  # A result, which may take the native sign.
        outputs.append(case.conv(x, channels, (3, 3), group=channels, strides=(stride, stride), pads=pads))
    case.check(*outputs)


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (7, 2)])
def test_depthwise_at_the_edges_of_tiles(size, stride):
    case, outputs, half = Case(), [], size // 2
    for storage in SIGNS:  # Only the native sign is read in place.
        for width, pads in [(1, (half,) * 4), (4 * stride + 1, (half, 4, 1, 5)), (16, (half, 0, half, 1))]:
            x = case.input((1, half + 1, width, 66), bytes_type(storage))
            outputs.append(case.conv(x, 66, (size, size), group=66, strides=(stride, stride), pads=pads))
    case.check(*outputs)


@pytest.mark.parametrize("channels", [4, 66])
@pytest.mark.parametrize(
    ("kernel", "attributes"),
    [
        ((5, 4), {"pads": (2, 2, 2, 2)}),
        ((3, 3), {"dilations": (2, 2)}),
        ((2, 1), {"strides": (1, 3)}),
        ((4,), {}),
    ],
)
def test_depthwise_windows(channels, kernel, attributes):
    case = Case()
    x = case.input((1, *(6, 7)[: len(kernel)], channels), bytes_type("int8"))
    y = case.conv(x, channels, kernel, group=channels, **attributes)
    case.check(case.clip(y, -3, 4), kernels=["depthwise_i8"])


@pytest.mark.parametrize("zero_point", [0, 131, 255])
def test_depthwise_weights_with_a_zero_point(zero_point):
    case, outputs = Case(), []
    for channels, storage, size in [(3, "uint8", 3), *itertools.product([64], SIGNS, [3, 5])]:
        stored = case.data((channels, 1, size, size), "uint8")
        stored[1, 0, 1, :3] = 0, 255, 7
        x = case.input((1, 3, 4, channels), bytes_type(storage))
        op = operators.Conv(channels_last=True, group=channels, pads=(size // 2,) * 4)
        w = Value.of(stored, Quantized.of("uint8", 0.005, zero_point))
        outputs.append(case.add(op, x, w, element=sums_type(storage, x, size * size)))
    case.check(*outputs)
