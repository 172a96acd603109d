"""Pointwise operators, with the ways in which networks broadcast them."""

from collections.abc import Iterator

import numpy as np
from onnx import TensorProto

from benchmarks.sweep.case import Case, flags, floats, integers, single, weights

IMAGE = (1, 32, 56, 56)
_UNARY = "Ceil Cos Erf Exp Floor HardSigmoid HardSwish LeakyRelu Neg Relu Sigmoid Sin Softplus Tanh"


def cases() -> Iterator[Case]:
    for op in _UNARY.split():
        yield single(op, "image", floats(*IMAGE, low=-4, high=4))
    for op in ("Log", "Reciprocal", "Sqrt"):
        yield single(op, "image", floats(*IMAGE, low=0.1))
    yield single("Clip", "image", floats(*IMAGE), 0.0, 0.5)
    yield single("PRelu", "by channel", floats(*IMAGE), weights(32, 1, 1))
    for exponent in (2.0, 0.3):
        yield single("Pow", f"to {exponent}", floats(*IMAGE, low=0.1), exponent)
    for op in ("Add", "Sub", "Mul", "Div", "Min", "Max", "Equal", "Less", "LessOrEqual", "GreaterOrEqual"):
        yield single(op, "images", floats(*IMAGE), floats(*IMAGE, low=0.1))
    for op in ("Mul", "Greater"):
        yield single(op, "by a number", floats(*IMAGE), 0.5)
        yield single(op, "by channel", floats(1, 960, 7, 7), floats(1, 960, 1, 1))
        yield single(op, "rows of 2 by a row", floats(20000, 2), weights(2))
        yield single(op, "rows of 4 by a column", floats(10000, 4), floats(10000, 1))
        yield single(op, "rows of 21 by a row", floats(3234, 21), weights(21))
        yield single(op, "a column by a row", floats(300, 1), floats(1, 300))
    yield single("Add", "points and offsets", floats(320, 1, 1, 2), floats(1, 7, 7, 2))
    yield single("Max", "pairs of boxes", floats(200, 1, 2), floats(1, 200, 2))
    yield normalised_points()

    for op in ("Add", "Mul", "Div", "Mod", "Equal"):
        yield single(op, "int64", integers(20000, below=10000), np.int64(80))
    yield single("And", "masks", flags(*IMAGE), flags(*IMAGE))
    yield single("Not", "mask", flags(*IMAGE))
    yield single("Where", "images", flags(*IMAGE), floats(*IMAGE), floats(*IMAGE))
    yield single("Where", "mask of scores", flags(1, 1, 128, 128), floats(1, 8, 128, 128), -1e4)
    yield single("Where", "rows of 4", flags(10000, 1), floats(10000, 4), 0.0)
    yield single(
        "Cast", "uint8 to float32", integers(*IMAGE, below=256, dtype=np.uint8), to=TensorProto.FLOAT
    )
    yield single("Cast", "int64 to float32", integers(*IMAGE, below=256), to=TensorProto.FLOAT)
    yield single("Cast", "float32 to int64", floats(*IMAGE, high=100), to=TensorProto.INT64)
    yield single("Cast", "bool to float32", flags(*IMAGE), to=TensorProto.FLOAT)
    yield single("RandomNormalLike", "noise", floats(1, 192, 300))


def normalised_points() -> Case:
    """As before a GridSample."""
    case = Case("Mul, Div and Sub, rows of 2")
    case.add("Sub", case.add("Div", case.add("Mul", floats(320, 7, 7, 2), 2.0), [19.0, 15.0]), 1.0)
    return case
