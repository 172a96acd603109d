"""Operators that work along lines: reductions, softmax, normalisations and rankings."""

from collections.abc import Iterator

import numpy as np

from benchmarks.sweep.case import Case, Fed, floats, integers, single, weights

_LINES = {  # A shape, and the axis along which the lines lie.
    "rows of 2": ((36864, 2), 1),
    "rows of 21": ((3234, 21), 1),
    "rows of 384": ((128, 384), 1),
    "one row": ((1, 50000), 1),
    "21 planes": ((1, 21, 64, 64), 1),
    "columns of a matrix of 4": ((8400, 4), 0),
}


def along_lines() -> Iterator[Case]:
    for note, (shape, axis) in _LINES.items():
        for op in ("Softmax", "LogSoftmax", "ArgMax"):
            yield single(op, note, floats(*shape), axis=axis)
        for op in ("ReduceMax", "ReduceMean", "ReduceL2"):
            yield single(op, note, floats(*shape), axes=[axis])
        yield single("CumSum", note, floats(*shape), np.int64(axis))
    yield single("ReduceSum", "taps of attention", floats(8, 32, 300, 12), [3])
    yield single("ReduceSum", "int64", integers(128, 384, below=2), [1])
    yield single("ReduceMin", "all", floats(1, 96, 511))
    yield single("ReduceProd", "rows of 2", floats(8400, 2), axes=[1])


def normalisations() -> Iterator[Case]:
    for rows, width in (128, 384), (3136, 48), (4096, 8):
        yield single("LayerNormalization", f"rows of {width}", floats(rows, width), *weights(2, width))
    yield single("SimplifiedLayerNormalization", "rows of 576", floats(64, 576), weights(576))
    yield single("BatchNormalization", "image", floats(1, 64, 56, 56), *np.abs(weights(4, 64)))
    for shape in (64, 56, 56), (8, 32, 32, 32), (3, 224, 224), (512, 100):
        yield single(
            "InstanceNormalization", f"{shape[0]} channels", floats(1, *shape), *weights(2, shape[0])
        )

    case = Case("InstanceNormalization, as PyTorch's GroupNorm")
    x = case.add("Reshape", case.add("Conv", floats(1, 16, 32, 32), weights(128, 16, 1, 1)), [0, 32, -1])
    x = case.add("Reshape", case.add("InstanceNormalization", x, np.ones(32), np.zeros(32)), [1, 128, 32, 32])
    x = case.add("Add", case.add("Mul", x, weights(128, 1, 1)), weights(128, 1, 1))
    case.add("Conv", x, weights(16, 128, 1, 1))
    yield case


def rankings() -> Iterator[Case]:
    yield single("TopK", "300 of 672,000", floats(672000), [300], outputs=2)
    yield single("TopK", "5 of each 80", floats(2100, 80), [5], outputs=2)
    yield single("TopK", "a whole sort", floats(3000), [3000], outputs=2)
    yield single("TopK", "int64", integers(50000, below=2**40), [100], outputs=2)
    yield single("TopK", "float64", Fed(floats(50000).array.astype(np.float64)), [100], outputs=2)
    for note, classes, count, floor in ("80 classes", 80, 8400, 0.999), ("2000 boxes", 1, 2000, 0.0):
        centres, sides = floats(1, count, 2, low=0, high=640), floats(1, count, 2, low=30, high=130)
        boxes, scores = Fed(np.dstack([centres.array, sides.array])), floats(1, classes, count, low=0)
        yield single("NonMaxSuppression", note, boxes, scores, [300], [0.45], [floor], center_point_box=1)


def cases() -> Iterator[Case]:
    yield from along_lines()
    yield from normalisations()
    yield from rankings()
