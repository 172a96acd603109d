"""The native kernels on bytes other than GEMM, against the reference."""

import numpy as np
import pytest
from quant_harness import Case, bytes_type

from lanewise.plugin import Quantized, Value, operators

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("isa")]

SIGNS = ("uint8", "int8")
LENGTHS = (1, 15, 33, 64, 131)


@pytest.mark.parametrize("storage", SIGNS)
def test_conversions(storage):
    case, outputs = Case(), []
    for length in LENGTHS:
        x = case.input((length,), bytes_type(storage))
        outputs += [
            case.add(
                operators.Quantize(), case.input((length,), "float32"), element=bytes_type(storage, 0.01)
            ),
            case.add(operators.Dequantize(), x),
            case.add(operators.Quantize(), x, element=bytes_type("int8", 0.1, 3)),
            case.add(operators.Quantize(), x, element=bytes_type("int8")),
            case.clip(x, -1, 2),
            case.add(operators.QuantizedLookup(), x, case.constant((256,), bytes_type(storage))),
        ]
    case.check(*outputs)


def test_quantize_divides_rounds_to_even_and_takes_any_float():
    case = Case()
    x = case.input((8,), "float32", [0.25, 0.75, -0.25, 1e30, -1e30, np.inf, -np.inf, np.nan])
    (y,) = case.check(case.add(operators.Quantize(), x, element=Quantized.of("uint8", 0.5, 11)))
    assert y.tolist() == [11, 13, 11, 255, 0, 255, 0, 11]


@pytest.mark.parametrize("spoiler", [None, 0.0, np.nan])
def test_dynamic_quantize_linear(spoiler):
    case = Case()
    data = case.data((3, 3001), "float32")
    data[1, 5] = spoiler or 1
    x = case.input(data.shape, "float32", data * (spoiler != 0))
    case.check(*case.add_all(operators.DynamicQuantizeLinear(), [x]), threads=2)


@pytest.mark.parametrize("name", ["Add", "Sub", "Mul"])
def test_arithmetic_with_broadcasting(name):
    case, outputs = Case(), []
    for left, right in [((2, 67), (2, 67)), ((3, 5, 19), (19,)), ((3, 1), (2, 1, 70)), ((), ())]:
        a, b = case.input(left, bytes_type("uint8", 0.03)), case.input(right, bytes_type("int8", 0.06, 30))
        outputs.append(
            case.clip(case.add(getattr(operators, name)(), a, b, element=bytes_type(scale=0.12)), -9, 11)
        )
    case.check(*outputs, kernels=[f"{name.lower()}_i8"] * 4)


@pytest.mark.parametrize("storage", SIGNS)
@pytest.mark.parametrize(
    "window",
    [
        {"kernel_shape": (2, 2), "strides": (2, 2)},
        {"kernel_shape": (3, 3), "strides": (2, 2), "pads": (1, 1, 1, 1), "ceil_mode": True},
        {"kernel_shape": (2, 3), "dilations": (2, 2), "pads": (1, 2, 0, 1)},
    ],
)
def test_pooling(storage, window):
    case = Case()
    x = case.input((2, 6, 5, 67), bytes_type(storage))
    window = {"channels_last": True, **window}
    case.check(
        case.add(operators.MaxPool(**window), x),
        case.add(operators.MaxPool(**window), case.input((1, 6, 5, 3), storage)),
        case.add(operators.IntegerAveragePool(**window), x),
        case.add(operators.AveragePool(**window), x, element=x.element),
        case.add(operators.AveragePool(count_include_pad=True, **window), x, element=bytes_type(scale=0.03)),
    )


def test_tflite_pooling_rounds_ties_away_from_zero():
    case = Case()
    x = case.input((1, 2, 4), Quantized.of("int8", 0.1, -77), [[[0, 0, 2, -2], [1, -1, 3, -3]]])
    (y,) = case.check(case.add(operators.IntegerAveragePool(kernel_shape=(2,), channels_last=True), x))
    assert y.ravel().tolist() == [1, -1, 3, -3]


def test_means():
    case, result = Case(), bytes_type("uint8", 0.011)
    x = case.input((2, 7, 5, 70), bytes_type("int8"))
    case.check(
        case.add(operators.GlobalAveragePool(channels_last=True), x, element=result),
        case.add(operators.ReduceMean(keepdims=False), x, Value.of([1], np.int64), element=result),
        kernels=["mean_i8"] * 2,
    )


@pytest.mark.parametrize("storage", SIGNS)
def test_softmax(storage):
    case, result = Case(), bytes_type(storage, 1 / 256, -128)
    inputs = [case.input((5, length), bytes_type(storage, 0.1)) for length in LENGTHS]
    case.check(*(case.add(operators.Softmax(axis=-1), x, element=result) for x in inputs), steps=1)
